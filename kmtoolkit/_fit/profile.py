"""The profile likelihood: the most that an objective reaches while some parameters are held."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.optimize import brentq

from kmtoolkit._fit.objective import Evaluation, Objective
from kmtoolkit._fit.optimise import FisherScoring
from kmtoolkit._fit.scaling import Coordinates
from kmtoolkit._support.checks import Floats

# A climb stops at this gain, which moves the end of an interval by a thousandth of an error.
_TOLERANCE = 2e-3
# An end is found to this share of a standard error.
_PRECISION = 0.02
# An interval that reaches this many standard errors has no end.
_ENDLESS = 1000
# The `Evaluation.work` times the squared number of parameters up to which an interval can afford to
# climb: about a second for all the parameters.
_AFFORDABLE = 300


@dataclass(frozen=True, eq=False)
class _Held:
    """An objective of the `free` entries of theta. The others stay as they are in `theta`."""

    objective: Objective
    theta: Floats
    free: list[int]

    def whole(self, part: Floats) -> Floats:
        theta = self.theta.copy()
        theta[self.free] = part
        return theta

    def __call__(self, part: Floats, speed: float = 1.0) -> Evaluation:
        here = self.objective(self.whole(part), speed)
        return replace(here, theta=part, nearby=lambda other: here.nearby(self.whole(other)))


class Profile:
    """The profile of an objective in the entries `held` of theta, about its maximum.

    `coordinates` lie at that maximum, and `root` is a square root of the covariance there.
    """

    def __init__(
        self, objective: Objective, coordinates: Coordinates, root: Floats, held: Sequence[int]
    ) -> None:
        self._objective, self._coordinates, self._held = objective, coordinates, list(held)
        self._free = [i for i in range(len(root)) if i not in held]
        here = objective(coordinates.theta)
        self.top, self.climbs = here.loglik, here.work * len(root) ** 2 < _AFFORDABLE
        self._reached = [coordinates.theta]
        self._errors = np.linalg.norm(root[self._held], axis=1)
        # How all of theta follows the held entries, if the top is a parabola.
        self._following = root @ np.linalg.pinv(root[self._held] / self._errors[:, None])

    def at(self, values: Floats, *, climb: bool = True) -> tuple[float, Floats]:
        """The greatest log-likelihood with these values held, and the theta that gives it.

        Without a `climb`, the other entries only follow as they would if the top were a parabola.
        """
        family, scale = self._coordinates.family, self._coordinates.scale
        starts = [start for start in self._starts(values) if family.allows(start)]
        if not starts:
            return -np.inf, self._coordinates.theta
        held = _Held(self._objective, starts[0], self._free)
        trials = (held(start[self._free]) for start in starts)
        here = next((trial for trial in trials if np.isfinite(trial.loglik)), None)
        if here is None:
            return -np.inf, self._coordinates.theta
        if not climb:
            return here.loglik, held.whole(here.theta)
        names = [family.free[i] for i in self._held]
        others = family.holding(dict(zip(names, values.tolist(), strict=True)))
        top = FisherScoring(others, held, scale).climb(here, _TOLERANCE)
        self._reached.append(held.whole(top.theta))
        return top.loglik, self._reached[-1]

    def _starts(self, values: Floats) -> list[Floats]:
        """From the nearest point so far: with the others following, and with them staying."""

        def way(theta: Floats) -> Floats:
            return (values - theta[self._held]) / self._errors

        coordinates = self._coordinates
        nearest = min(self._reached, key=lambda theta: float(np.linalg.norm(way(theta))))
        about = Coordinates(coordinates.family, coordinates.scale, nearest)
        starts = [about.moved(about.step_for(self._following @ way(nearest))), nearest.copy()]
        for start in starts:
            start[self._held] = values
        return [coordinates.family.within_extras(start) for start in starts]

    def end(self, errors: float) -> float:
        """The value of the one held entry that the likelihood puts `errors` away from the top."""
        centre, error = self._coordinates.theta[self._held], np.sign(errors) * self._errors
        limit = self._coordinates.family.limit_of(self._coordinates.theta, self._held[0], errors)
        room = float(min(((limit - centre) / error).item(), _ENDLESS))

        @cache
        def excess(distance: float) -> float:
            values = centre + distance * error
            loss = self.top - self.at(values, climb=self.climbs)[0] if distance else 0.0
            return float(np.sqrt(np.clip(2 * loss, 0, 100))) - abs(errors)

        inside, outside = 0.0, min(abs(errors), room)
        while excess(outside) < -_PRECISION:
            if outside >= room:
                return limit
            # Were the top a parabola, this would be a little beyond the end.
            growth = 1.05 * abs(errors) / max(abs(errors) + excess(outside), 0.3 * abs(errors))
            inside, outside = outside, min(growth * outside, room)
        if excess(outside) > _PRECISION:
            outside = brentq(excess, inside, outside, xtol=_PRECISION)
        return (centre + outside * error).item()
