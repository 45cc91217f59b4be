"""Kalman's filter, which holds a mean and a variance of x from one reading to the next.

It is exact for a linear drift with constant noise. Other processes are made linear across the
width of x, which is accurate while that width is small against their features. A jump is one of
several scenarios for a step, and the filter then follows two Gaussians: jumped, and not.

The formulas go on smoothly to a slightly negative noise or exposure, for slopes at zero.
"""

import math

import numpy as np

from kmtoolkit._likelihood.cumulants import cornish_fisher
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import kernel

type Three = tuple[float, float, float]
# The means of x and of its average over the exposure, their variances, and their covariance.
type Joint = tuple[float, float, float, float, float]

# The columns of the table of coefficients.
X, D1, D2, RATE, SIZE, MEAN = range(6)

_LOG_TWO_PI = math.log(2 * math.pi)
_SERIES_BELOW = 0.02  # The closed forms of the phi functions lose digits nearer to zero.
_STEP = 0.2  # In local relaxation times: x is made linear again after so long.
_MOST_STEPS = 40
_JUMP_TIMES = 4  # A jump may come at so many times in the exposure, and as many before it.


@kernel
def _phi(u: float) -> Three:
    """``(e^u - 1) / u``, and the next two remainders of the exponential series."""
    if abs(u) < _SERIES_BELOW:
        third = 1 / 6 + u * (1 / 24 + u * (1 / 120 + u * (1 / 720 + u / 5040)))
        return 1 + u * (0.5 + u * third), 0.5 + u * third, third
    first = math.expm1(min(u, 50.0)) / u
    second = (first - 1) / u
    return first, second, (second - 0.5) / u


@kernel
def _evolve(mean: float, variance: float, linear: Three, time: float, phi: Three) -> Joint:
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
    waiting, exposing = _phi(0.0), _phi(0.0)
    log_total, precision = 0.0, 0.0
    for n in range(len(values)):
        if intervals[n] != interval:
            interval = intervals[n]
            window, wait = _split(intervals, n, exposure)
            waiting, exposing = _phi(slope * wait), _phi(slope * window)
        if interval == np.inf:
            mean, variance, interval = 0.0, start[1], -1.0
        here = drift + slope * mean, slope, diffusion
        mean, _, variance, _, _ = _evolve(mean, variance, here, wait, waiting)
        here = drift + slope * mean, slope, diffusion
        mean, expected, variance, own, shared = _evolve(mean, variance, here, window, exposing)
        if own + noise != total:  # It soon settles, and the logarithm is the dearest part.
            total = own + noise
            log_total, precision = math.log(total), 1 / math.sqrt(total)
        gain = shared * precision**2 if total > 0 else 1.0
        surprise = values[n] - start[0] - expected
        mean, variance = mean + gain * surprise, variance - gain * shared
        score[n] = surprise * precision
        log_density[n] = -(_LOG_TWO_PI + log_total + score[n] ** 2) / 2
    return log_density, score, (start[0] + mean, variance)


@kernel
def _split(intervals: Floats, n: int, exposure: float) -> tuple[float, float]:
    """The exposure of a reading, and the wait before it. A run's first takes after its second."""
    if intervals[n] < np.inf:
        window = min(exposure, intervals[n]) if exposure == np.inf else exposure
        return window, intervals[n] - window
    following = intervals[min(n + 1, len(intervals) - 1)]
    window = following if exposure == np.inf else exposure
    return (window if window < np.inf else 0.0), 0.0


@kernel
def _locate(table: Floats, x: float, i: int) -> tuple[int, float]:
    """The row below `x`, found by walking from row `i`, and how far on towards the next it is."""
    while i > 0 and table[i, X] > x:
        i -= 1
    while i < len(table) - 2 and table[i + 1, X] < x:
        i += 1
    return i, min(max((x - table[i, X]) / (table[i + 1, X] - table[i, X]), 0.0), 1.0)


@kernel
def _at(table: Floats, i: int, part: float, column: int) -> float:
    return table[i, column] + part * (table[i + 1, column] - table[i, column])


@kernel
def _linearise(table: Floats, mean: float, variance: float, i: int) -> tuple[int, Three, float]:
    """The mean drift, slope and diffusion over a Gaussian, and the diffusion's relative slope."""
    i, part = _locate(table, mean, i)
    reach = math.sqrt(3 * abs(variance)) + 1e-3 * (table[i + 1, X] - table[i, X])
    low, low_part = _locate(table, mean - reach, i)
    high, high_part = _locate(table, mean + reach, i)
    drifts = _at(table, low, low_part, D1), _at(table, high, high_part, D1)
    diffusions = _at(table, low, low_part, D2), _at(table, high, high_part, D2)
    drift = (drifts[0] + 4 * _at(table, i, part, D1) + drifts[1]) / 6
    diffusion = (diffusions[0] + 4 * _at(table, i, part, D2) + diffusions[1]) / 6
    slope = (drifts[1] - drifts[0]) / (2 * reach)
    return i, (drift, slope, diffusion), (diffusions[1] - diffusions[0]) / (2 * reach * diffusion)


@kernel
def _follow(
    table: Floats, mean: float, variance: float, time: float, i: int, longest: float
) -> tuple[int, Joint, Three, float]:
    """`_evolve` with the coefficients of each step's middle. No step is longer than `longest`."""
    joint = mean, mean, variance, variance, variance
    i, linear, tilt = _linearise(table, mean, variance, i)
    for done in range(_MOST_STEPS):
        if time == 0:
            break
        step = time if done == _MOST_STEPS - 1 else min(time, longest / abs(linear[1]))
        half = _evolve(mean, variance, linear, step / 2, _phi(linear[1] * step / 2))
        i, middle, tilt = _linearise(table, half[0], half[2], i)
        drift, slope, diffusion = middle
        linear = drift + slope * (mean - half[0]), slope, diffusion
        joint = _evolve(mean, variance, linear, step, _phi(slope * step))
        mean, variance, time = joint[0], joint[2], time - step
        linear = drift + slope * (mean - half[0]), slope, diffusion
    return i, joint, linear, tilt


@kernel
def _write(rows: Floats, k: int, a: float, b: float, c: float, d: float) -> None:
    # Assigning the whole row would take numba seconds to compile.
    rows[k, 0], rows[k, 1], rows[k, 2], rows[k, 3] = a, b, c, d


@kernel
def _scale(sums: Floats, factor: float) -> None:
    for row in range(2):
        for column in range(3):
            sums[row, column] = sums[row, column] * factor if factor else 0.0


@kernel
def _scenarios(rate: float, slope: float, wait: float, window: float, rows: Floats) -> None:
    """Write each scenario's chance, its number of jumps, and a jump's effect on x and reading."""
    interval = wait + window
    expected = rate * interval
    none = math.exp(-expected)
    several = max(-math.expm1(-expected) - expected * none, 1e-300)
    _write(rows, 0, none, 0.0, 0.0, 0.0)
    mean_on_x = mean_on_reading = 0.0
    for k in range(2 * _JUMP_TIMES):
        inside = k < _JUMP_TIMES
        length = (window if inside else wait) / _JUMP_TIMES
        ago = (k % _JUMP_TIMES + 0.5) * length + (0.0 if inside else window)
        on_x = math.exp(slope * ago)
        if inside:
            on_reading = (k + 0.5) / _JUMP_TIMES * _phi(slope * ago)[0]
        else:
            on_reading = on_x * _phi(-slope * window)[0]
        _write(rows, k + 1, none * rate * max(length, 0.0), 1.0, on_x, on_reading)
        mean_on_x += on_x * length / interval
        mean_on_reading += on_reading * length / interval
    number = max(expected * (1 - none) / several, 2.0)
    _write(rows, len(rows) - 1, several, number, mean_on_x, mean_on_reading)


@kernel
def local_filter(
    values: Floats,
    intervals: Floats,
    table: Floats,
    start: tuple[float, float],
    noise: float,
    exposure: float,
    with_cdf: bool,
) -> tuple[Floats, Floats, tuple[float, float]]:
    """The parts of `Filtered`, for a process given by a `table` of its coefficients."""
    log_density, below = np.zeros(len(values)), np.zeros(len(values) * with_cdf)
    jumps = table.shape[1] > RATE
    # A row for "has not just jumped" and one for "has": the weight, the mean and the variance.
    states, sums = np.zeros((2, 3)), np.zeros((2, 3))
    scenarios = np.zeros((2 * _JUMP_TIMES + 2, 4))
    i = len(table) // 2
    for n in range(len(values)):
        first = intervals[n] == np.inf
        if first:
            states[0, 0], states[0, 1], states[0, 2], states[1, 0] = 1.0, start[0], start[1], 0.0
        window, wait = _split(intervals, n, exposure)
        _scale(sums, 0.0)
        count, size, shift, peak = 1, 0.0, 0.0, -np.inf
        scenarios[0, 0] = 1.0
        for state in range(2):
            weight, mean, variance = states[state, 0], states[state, 1], states[state, 2]
            if not weight > 0:
                continue
            i, joint, linear, tilt = _follow(table, mean, variance, wait, i, _STEP)
            joint = joint[0], joint[0], joint[2], joint[2], joint[2]
            if window != 0:
                i, joint, linear, tilt = _follow(table, joint[0], joint[2], window, i, np.inf)
            if jumps and not first and count == 1:
                i, part = _locate(table, mean, i)
                count, size, shift = (
                    len(scenarios),
                    _at(table, i, part, SIZE),
                    _at(table, i, part, MEAN),
                )
                _scenarios(_at(table, i, part, RATE), linear[1], wait, window, scenarios)
            third_cumulant = 1.5 * tilt * (2 * linear[2] * (wait + window / 2)) ** 2
            for k in range(count):
                chance, number = weight * scenarios[k, 0], scenarios[k, 1]
                if not chance > 0:
                    continue
                on_x, on_reading = scenarios[k, 2], scenarios[k, 3]
                total = joint[3] + noise + number * (size * on_reading) ** 2 + 1e-300
                shared = joint[4] + number * size**2 * on_x * on_reading
                surprise = values[n] - joint[1] - number * shift * on_reading
                width = math.sqrt(total)
                score, steepness = cornish_fisher(surprise / width, third_cumulant / width**3, 0.0)
                if with_cdf:
                    below[n] += chance * math.erfc(-score / math.sqrt(2)) / 2
                # Densities are kept relative to the highest so far, so that none underflows.
                exponent = 0.0 if first else -(score**2) / 2
                if exponent > peak:
                    if peak > -np.inf:
                        _scale(sums, math.exp(peak - exponent))
                    peak = exponent
                else:
                    chance *= math.exp(exponent - peak)
                chance *= steepness / width
                offset = joint[0] + number * shift * on_x + shared / total * surprise - values[n]
                left = joint[2] + number * (size * on_x) ** 2 - shared**2 / total
                row = min(k, 1)
                sums[row, 0] += chance
                sums[row, 1] += chance * offset
                sums[row, 2] += chance * (left + offset**2)
        density = sums[0, 0] + sums[1, 0]
        log_density[n] = math.log(density) + peak - _LOG_TWO_PI / 2
        for row in range(2):
            offset = sums[row, 1] / sums[row, 0]
            states[row, 0], states[row, 1] = sums[row, 0] / density, values[n] + offset
            states[row, 2] = sums[row, 2] / sums[row, 0] - offset**2
    density = sums[0, 0] + sums[1, 0]
    offset = (sums[0, 1] + sums[1, 1]) / density
    variance = max((sums[0, 2] + sums[1, 2]) / density - offset**2, 0.0)
    return log_density, below, (values[-1] + offset, variance)
