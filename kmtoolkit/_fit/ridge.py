"""The ridge of the likelihood on which more averaging makes up for more noise.

It runs from the simplest sensor to the one with the longest exposure. For a linear process it is
level, and for others the data may favour one end. The process's parameters change along it, so
their errors must span the part of it that the data allow.
"""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._fit.optimise import Maximum
from kmtoolkit._fit.scaling import Coordinates
from kmtoolkit._fit.sensor import FilterObjective
from kmtoolkit._support.checks import Floats

# The far end is found on this many readings, or on this share of a longer record.
_FEWEST_READINGS, _LEAST_SHARE = 8000, 1 / 12
_MOST_STEPS = 8
# Gauss-Newton stops when a step would remove less than this share of the difference, or of 1.
_SETTLED = 0.05
_DIFFERENCE = 1e-6
# The simplest sensor lies at one end of the ridge. With this factor on the mean squared distance,
# 95% intervals hold nine times in ten if the truth lies at the other.
_FAR_END = 1.5
_PLACES = np.linspace(0, 1, 201)


@dataclass(frozen=True, eq=False)
class Ridge:
    """The log-likelihood is ``slope * s - curvature * s**2 / 2`` a share s of the way along.

    `near` and `far` are its ends: the process's parameters, the noise's variance and the exposure.
    """

    near: Floats
    far: Floats
    slope: float
    curvature: float

    @property
    def heights(self) -> Floats:
        return self.slope * _PLACES - self.curvature * _PLACES**2 / 2

    @property
    def highest(self) -> Floats:
        return self.near + _PLACES[self.heights.argmax()] * (self.far - self.near)

    @property
    def error(self) -> Floats:
        """What the ridge adds to the errors at its near end, as one change of the parameters."""
        weights = np.exp(self.heights - self.heights.max())
        return (self.far - self.near) * np.sqrt(_FAR_END * np.average(_PLACES**2, weights=weights))


def ridge_from(top: Maximum, simplest: FilterObjective, longest: FilterObjective) -> Ridge | None:
    """The ridge from the `top` of the `simplest` sensors to those with the `longest` exposure."""
    blur, exposure = simplest.blur(top.theta), longest.sensors.longest
    most = max(_FEWEST_READINGS, round(_LEAST_SHARE * len(simplest.readings)))
    target = simplest.shortened(most)(top.theta).values
    start = np.append(top.theta[:-1], longest.sensors.near(top.theta[-1]))
    far = _most_alike(longest.shortened(most), start, target, top)
    differences = longest(far).values - top.evaluation.values
    if not np.isfinite(differences).all():
        return None
    # The differences are the scores of s, and their sum is the height of the far end.
    curvature = float(differences.var() * len(differences))
    return Ridge(
        near=np.append(top.theta[:-1], [blur.variance, blur.exposure]),
        far=np.append(far, exposure),
        slope=float(differences.sum()) + curvature / 2,
        curvature=curvature,
    )


def _most_alike(objective: FilterObjective, theta: Floats, target: Floats, top: Maximum) -> Floats:
    """The theta whose terms come nearest to the `target` terms, by Gauss-Newton steps."""
    family, here = objective.family, objective(theta)

    def distance(values: Floats) -> float:
        return float(np.nan_to_num(np.var(values - target) * len(target), nan=np.inf))

    for _ in range(_MOST_STEPS):
        if (now := distance(here.values)) == np.inf:
            break
        coordinates = Coordinates(family, top.coordinates.scale, here.theta)
        scores = here.scores(coordinates.basis, _DIFFERENCE)
        scores -= scores.mean(axis=0)
        step = np.linalg.lstsq(scores, target - here.values)[0]
        expected = float(np.sum((scores @ step) ** 2))
        if expected < _SETTLED * max(now, _LEAST_SHARE):
            return family.within_extras(coordinates.moved(step))
        step /= max(1.0, 2 * float(np.linalg.norm(step)))
        thetas = (family.within_extras(coordinates.moved(step / 3**k)) for k in range(3))
        trials = map(objective, filter(family.allows, thetas))
        nearer = next((trial for trial in trials if distance(trial.values) < now), None)
        if nearer is None:
            break
        here = nearer
        if abs(now - expected - distance(here.values)) < _SETTLED * max(now - expected, 0.0):
            break
    return here.theta
