"""Kalman's filter for a linear drift with constant noise, for which it is exact.

The formulas go on smoothly to a slightly negative noise or exposure, for slopes at zero.
"""

import math

import numpy as np

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import kernel

type Three = tuple[float, float, float]
# The means of x and of its average over the exposure, their variances, and their covariance.
type Joint = tuple[float, float, float, float, float]

LOG_TWO_PI = math.log(2 * math.pi)
_SERIES_BELOW = 0.02  # The closed forms of the phi functions lose digits nearer to zero.


@kernel
def phi_functions(u: float) -> Three:
    """``(e^u - 1) / u``, and the next two remainders of the exponential series."""
    if abs(u) < _SERIES_BELOW:
        third = 1 / 6 + u * (1 / 24 + u * (1 / 120 + u * (1 / 720 + u / 5040)))
        return 1 + u * (0.5 + u * third), 0.5 + u * third, third
    first = math.expm1(min(u, 50.0)) / u
    second = (first - 1) / u
    return first, second, (second - 0.5) / u


@kernel
def evolve(mean: float, variance: float, linear: Three, time: float, phi: Three) -> Joint:
    """x and its average over `time`, under a drift at the mean, its slope, and a diffusion."""
    drift, slope, diffusion = linear
    u, spread = slope * time, diffusion * time
    first, second, third = phi
    growth = 1 + u * first
    return (
        mean + drift * time * first,
        mean + drift * time * second,
        variance * growth**2 + spread * first * (1 + growth),
        variance * first**2 + 2 * spread * (second + u * second**2 / 2 - third),
        variance * growth * first + spread * first**2,
    )


@kernel
def linear_filter(
    values: Floats,
    intervals: Floats,
    linear: Three,
    start: tuple[float, float],
    noise: float,
    exposure: float,
) -> tuple[Floats, Floats, tuple[float, float]]:
    """`Filtered`, with normal scores for its chances. The drift is given at the start's mean."""
    log_density, score = np.zeros(len(values)), np.zeros(len(values))
    drift, slope, diffusion = linear
    mean, variance = 0.0, 0.0
    interval, wait, window, total = -1.0, 0.0, 0.0, -1.0
    waiting, exposing = phi_functions(0.0), phi_functions(0.0)
    log_total, precision = 0.0, 0.0
    for n in range(len(values)):
        if intervals[n] != interval:
            interval = intervals[n]
            window, wait = split_interval(intervals, n, exposure)
            waiting, exposing = phi_functions(slope * wait), phi_functions(slope * window)
        if interval == np.inf:
            mean, variance, interval = 0.0, start[1], -1.0
        here = drift + slope * mean, slope, diffusion
        mean, _, variance, _, _ = evolve(mean, variance, here, wait, waiting)
        here = drift + slope * mean, slope, diffusion
        mean, expected, variance, own, shared = evolve(mean, variance, here, window, exposing)
        if own + noise != total:  # It soon settles, and the logarithm is the dearest part.
            total = own + noise
            log_total, precision = math.log(total), 1 / math.sqrt(total)
        gain = shared * precision**2 if total > 0 else 1.0
        surprise = values[n] - start[0] - expected
        mean, variance = mean + gain * surprise, variance - gain * shared
        score[n] = surprise * precision
        log_density[n] = -(LOG_TWO_PI + log_total + score[n] ** 2) / 2
    return log_density, score, (start[0] + mean, variance)


@kernel
def split_interval(intervals: Floats, n: int, exposure: float) -> tuple[float, float]:
    """The exposure of a reading, and the wait before it. A run's first takes after its second."""
    if intervals[n] < np.inf:
        window = min(exposure, intervals[n]) if exposure == np.inf else exposure
        return window, intervals[n] - window
    following = intervals[min(n + 1, len(intervals) - 1)]
    window = following if exposure == np.inf else exposure
    return (window if window < np.inf else 0.0), 0.0
