"""Fisher scoring of the likelihood times a prior, with the prior chosen on the way."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kmtoolkit._fit.objective import Evaluation
from kmtoolkit._reconstruct.objective import Objective
from kmtoolkit._reconstruct.priors import Prior, Priors, Quadratic
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable

_MOST_STEPS = 25
_MOST_PRIORS = 6
# Gains in log-likelihood: the first is a fraction of a standard error, the second about one.
_SETTLED, _CONVERGED = 0.3, 5.0
# With less than this to gain, the quadratic is good enough to choose a prior by.
_NEAR = 100.0
# A point where the search converged is preferred to one with up to this much more log evidence.
_CONVERGED_BONUS = 3.0
# No trial changes log D2 anywhere by more than this: a factor of 20.
_LARGEST_CHANGE = 3.0
# The information is kept across a step that changes D2 by less than this share.
_SMALL_CHANGE = 0.1


@dataclass(frozen=True)
class Iterate:
    """A point judged under one prior. `step` leads to the peak, and should bring `gain`."""

    prior: Prior
    point: Evaluation
    at: Quadratic
    evidence: float
    step: Floats
    gain: float

    @property
    def converged(self) -> bool:
        return self.gain < _CONVERGED

    @property
    def merit(self) -> float:
        return self.evidence + (_CONVERGED_BONUS if self.converged else 0.0)


class Climb:
    """Climbs `objective` under some of the `priors`. `values` span the data."""

    def __init__(
        self, priors: Priors, objective: Objective, values: Floats, tick: Callable[[], object]
    ) -> None:
        self.priors, self.objective, self.model = priors, objective, priors.model
        self._tick, self._noise_slopes = tick, self.model.columns(values)

    def under(self, prior: Prior, starts: Sequence[Floats]) -> Iterate:
        """The peak under one prior. It is cheap if the prior leaves few directions free."""
        start = self.best_start(prior, starts)
        way = self._way_up(prior, start, self.priors.directions(prior), most_priors=1)
        return max(way, key=lambda iterate: iterate.merit)

    def choosing(self, prior: Prior, theta: Floats, simpler: Prior) -> Iterate:
        """The peak and the prior with most evidence, found by starting with `prior`.

        The start also competes under a `simpler` prior, so that nothing ends below it.
        """
        start = self.best_start(prior, [theta])
        way = list(self._way_up(prior, start, np.eye(self.model.size), _MOST_PRIORS))
        return max(self.judge(simpler, start, way[0].at), *way, key=lambda it: it.merit)

    def best_start(self, prior: Prior, starts: Sequence[Floats]) -> Evaluation:
        points = map(self.objective, starts)
        best = max(points, key=lambda point: point.loglik - self.priors.penalty(prior, point.theta))
        if not np.isfinite(best.loglik):
            raise NotAvailable(
                "No smooth diffusion gives these data a likelihood. See km.diagnose."
            )
        return best

    def judge(self, prior: Prior, point: Evaluation, at: Quadratic) -> Iterate:
        """The evidence of `prior` at a point, and the step that its quadratic calls for."""
        (evidence,), (free,), (root,) = self.priors.posteriors([prior], at)
        peak = self.model.sensor_terms.allowed(free, root @ root.T)

        def gain(theta: Floats) -> float:
            penalties = [self.priors.penalty(prior, t) for t in (point.theta, theta)]
            return at.rise(theta) + penalties[0] - penalties[1]

        # The gain is only a promise, so it is left out of the evidence.
        evidence += point.loglik - gain(free)
        return Iterate(prior, point, at, evidence, peak - point.theta, gain(peak))

    def _way_up(
        self, prior: Prior, point: Evaluation, directions: Floats, most_priors: int
    ) -> Iterator[Iterate]:
        at, tried, near = self.objective.quadratic(point, directions), {prior}, False
        for _ in range(_MOST_STEPS):
            self._tick()
            yield (here := self.judge(prior, point, at))
            # Far from the peak the quadratic is wrong, and its errors would pass for rough curves.
            near = near or here.gain < _NEAR
            # Two priors can each look better from the other's peak, so none is returned to.
            if (
                near
                and len(tried) < most_priors
                and (best := self.priors.best(prior, at)) not in tried
            ):
                tried.add(prior := best)
                yield (here := self.judge(prior, point, at))
            if here.gain < _SETTLED:
                return
            there = self._line_search(here)
            if there is None:
                if near:
                    return
                near = True
            elif self._foreseen(here, there):
                point, at = there, at.seen_from(there.theta)
            else:
                point, at = there, self.objective.quadratic(there, directions)

    def _noise_change(self, step: Floats) -> float:
        return float(np.abs(self._noise_slopes @ step[self.model.noise]).max())

    def _foreseen(self, here: Iterate, there: Evaluation) -> bool:
        """Whether the quadratic held so well over a short step that it need not be found again."""
        step = there.theta - here.point.theta
        surprise = there.loglik - here.point.loglik - here.at.rise(there.theta)
        short = step @ here.at.information @ step < _NEAR and abs(step[0]) < _SMALL_CHANGE
        return bool(short and abs(surprise) < _SETTLED)

    def _moved(self, at: Quadratic, step: Floats) -> Floats:
        """The end of a step that follows the ridges of the likelihood.

        The drift is the rate times a shape. Coarse samples fix the shape, while runs from far away
        fix the product. Both ridges are straight if the size of the shape changes by a factor.
        """
        own, theta = self.model.drift, at.theta + step
        shape, information = at.theta[own], at.information[own, own]
        growth = shape @ information @ step[own] / (shape @ information @ shape + _NEAR)
        if abs(growth) < 0.5:
            theta[own] *= np.exp(growth) / (1 + growth)
        sensor = theta[self.model.sensor]
        sensor[:] = np.clip(sensor, 0, self.model.sensor_terms.largest)
        return theta

    def _line_search(self, here: Iterate) -> Evaluation | None:
        """The best of a few points along the step, or None if none is higher than the start."""
        theta, step, gain = here.point.theta, here.step, here.gain
        base = here.point.loglik - self.priors.penalty(here.prior, theta)

        def trial(length: float) -> tuple[float, Evaluation]:
            there = self.objective(self._moved(here.at, length * step))
            penalty = self.priors.penalty(here.prior, theta + length * step)
            return there.loglik - penalty - base, there

        longest = _LARGEST_CHANGE / max(self._noise_change(step), 1e-9)
        length = min(1.0, longest)
        rise, there = trial(length)
        while not rise > 0:
            length /= 3
            if length < 0.003 or gain * length < _SETTLED / 10:
                return None
            rise, there = trial(length)
        # Far from the peak the scores overstate the curvature, so go to the top of the parabola
        # that has the promised slope and the rise found.
        for _ in range(4):
            slope = 2 * gain * length
            factor = min(np.clip(slope / max(2 * (slope - rise), 1e-9), 0.3, 3.0), longest / length)
            if abs(factor - 1) < 0.2 or not (other := trial(length * factor))[0] >= rise:
                break
            length, (rise, there) = length * factor, other
        return there
