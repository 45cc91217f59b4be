"""What the data say about the speed of the process, and what is left when they say nothing.

A process that forgets its start between two samples gives the same likelihood at any greater
speed. Only what does not change with the speed is then known, such as the ratio of two rates.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import KMError
from kmtoolkit._theory.stationary import stationary

# Memory is measured by what is lost when the process runs so many times as fast.
MUCH_FASTER = 4.0
# The fall in log-likelihood at the ends of a 95% interval.
LOSS_ALLOWED = 1.92
# A ratio that lies this many standard errors above zero is positive.
_CLEARLY_POSITIVE = 3


class SpeedProfile:
    """The log-likelihood of the fitted process at other speeds, relative to the fitted one."""

    def __init__(self, estimate: Estimate) -> None:
        self._objective, self._theta = estimate.objective, estimate.maximum.theta
        self._top = self._objective(self._theta).loglik

    def loss(self, speed: float) -> float:
        return self._top - self._objective(self._theta, speed).loglik

    def edge(self, slow: float, fast: float) -> float:
        """The speed between these at which a 95% interval ends."""
        return brentq(lambda k: min(self.loss(k), 1e3) - LOSS_ALLOWED, slow, fast, xtol=slow / 1e3)

    def slowest(self) -> float:
        """The least speed that the data allow."""
        for speed in 0.5 ** np.arange(1, 60):
            if self.loss(speed) > LOSS_ALLOWED:
                return self.edge(speed, 2 * speed)
        return 0.0


@dataclass(frozen=True, eq=False)
class WithoutTimeScale:
    """Which entries of theta are `lost` at independence, and what is still known."""

    lost: NDArray[np.bool_]
    ratios: dict[str, tuple[float, float]]
    lower_bounds: dict[str, float]
    slowest: float


def without_time_scale(estimate: Estimate, root: Floats, slowest: float) -> WithoutTimeScale:
    """`root` is a square root of the covariance, and `slowest` the least speed that is allowed."""
    top = estimate.maximum
    theta, names, coordinates = top.theta, top.family.free, top.coordinates
    growth = coordinates.basis @ coordinates.faster()[0]
    # The power of the speed by which each parameter grows. A linear one that is zero is a rate.
    linear_rate = np.isin(np.arange(len(theta)), top.family.linear) & _affects_rates(estimate)
    negligible = np.abs(theta) < 1e-6 * np.linalg.norm(root, axis=1)
    powers = np.round(np.where(negligible, linear_rate, growth / theta), 4)
    # The unit of all ratios is the parameter that carries most of D2.
    on_diffusion = coordinates.slopes.reshape(*coordinates.curves.shape, -1)[1]
    unit = int(np.argmax(np.linalg.norm(on_diffusion * growth, axis=0)))

    ratios, lower_bounds = {}, {}
    for i in np.flatnonzero(powers):
        power = powers[i] / powers[unit]
        below = theta[unit] ** power
        ratio = theta[i] / below
        error = float(np.linalg.norm(root[i] / below - power * ratio / theta[unit] * root[unit]))
        if not (2 * powers[i]).is_integer() or not np.isfinite(ratio):
            continue  # Not a power of time, as with the logarithm of a rate.
        if i != unit:
            exponent = "" if power == 1 else f"^{power:g}"
            ratios[f"{names[i]}/{names[unit]}{exponent}"] = (float(ratio), error)
        if powers[i] > 0 and ratio > _CLEARLY_POSITIVE * error and slowest:
            lower_bounds[names[i]] = float(theta[i] * slowest ** powers[i])
    if rate := slowest * _relaxation_rate(estimate):
        lower_bounds["relaxation rate"] = rate
    return WithoutTimeScale(powers != 0, ratios, lower_bounds, slowest)


def _affects_rates(estimate: Estimate) -> NDArray[np.bool_]:
    coordinates = estimate.maximum.coordinates
    slopes = coordinates.slopes.reshape(*coordinates.curves.shape, -1)
    return slopes[coordinates.family.per_time].any(axis=(0, 1))


def _relaxation_rate(estimate: Estimate) -> float:
    """The slowest rate of the fitted process, or 0 if it has none."""
    top = estimate.maximum
    try:
        return 1 / stationary(top.family.process_at(top.theta)).relaxation_time
    except KMError:
        return 0.0
