"""Kalman's filter for any process, made linear across the width of x.

That is accurate while the width is small against the process's features, so at fine sampling. A
step has several *scenarios*: no jump, one at any of a few times, or more. The filter then follows a
Gaussian for each scenario of the last step (generalised pseudo-Bayes of the second order).
"""

import math

import numpy as np

from kmtoolkit._likelihood.cumulants import cornish_fisher
from kmtoolkit._likelihood.kalman import (
    LOG_TWO_PI,
    Joint,
    Three,
    evolve,
    phi_functions,
    split_interval,
)
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import kernel

# The columns of the table of coefficients.
_X, _D1, _D2, _RATE, _SIZE, _MEAN = range(6)
# The columns of a scenario: its chance, and what its jumps add to the `Joint`.
_CHANCE, _ON_X, _ON_READING, _X_VARIANCE, _READING_VARIANCE, _SHARED = range(6)

_STEP = 0.2  # In local relaxation times: x is made linear again after so long.
_MOST_STEPS = 40
# The shares of the exposure that a jump may still be seen for. A late jump says least about x.
_LATE = np.array([0, 0.06, 0.14, 0.25, 0.38, 0.52, 0.67, 0.83, 1])
_EARLY = 3  # A jump may also come at so many times before the exposure.
LONG_EXPOSURE = 0.1  # Few jumps fall within a smaller share of the interval.
_NEGLIGIBLE = 1e-13  # A Gaussian of less weight is dropped.


@kernel
def _locate(table: Floats, x: float, i: int) -> tuple[int, float]:
    """The row below `x`, found by walking from row `i`, and how far on towards the next it is."""
    while i > 0 and table[i, _X] > x:
        i -= 1
    while i < len(table) - 2 and table[i + 1, _X] < x:
        i += 1
    return i, min(max((x - table[i, _X]) / (table[i + 1, _X] - table[i, _X]), 0.0), 1.0)


@kernel
def _at(table: Floats, i: int, part: float, column: int) -> float:
    return table[i, column] + part * (table[i + 1, column] - table[i, column])


@kernel
def _linearise(table: Floats, mean: float, variance: float, i: int) -> tuple[int, Three, float]:
    """The mean drift, slope and diffusion over a Gaussian, and the diffusion's relative slope."""
    i, part = _locate(table, mean, i)
    reach = math.sqrt(3 * abs(variance)) + 1e-3 * (table[i + 1, _X] - table[i, _X])
    low, low_part = _locate(table, mean - reach, i)
    high, high_part = _locate(table, mean + reach, i)
    drifts = _at(table, low, low_part, _D1), _at(table, high, high_part, _D1)
    diffusions = _at(table, low, low_part, _D2), _at(table, high, high_part, _D2)
    drift = (drifts[0] + 4 * _at(table, i, part, _D1) + drifts[1]) / 6
    diffusion = (diffusions[0] + 4 * _at(table, i, part, _D2) + diffusions[1]) / 6
    slope = (drifts[1] - drifts[0]) / (2 * reach)
    return i, (drift, slope, diffusion), (diffusions[1] - diffusions[0]) / (2 * reach * diffusion)


@kernel
def _follow(
    table: Floats, mean: float, variance: float, time: float, i: int, longest: float
) -> tuple[int, Joint, Three, float]:
    """`evolve` with the coefficients of each step's middle. No step is longer than `longest`."""
    joint = mean, mean, variance, variance, variance
    i, linear, tilt = _linearise(table, mean, variance, i)
    for done in range(_MOST_STEPS):
        if time == 0:
            break
        step = time if done == _MOST_STEPS - 1 else min(time, longest / abs(linear[1]))
        half = evolve(mean, variance, linear, step / 2, phi_functions(linear[1] * step / 2))
        i, middle, tilt = _linearise(table, half[0], half[2], i)
        drift, slope, diffusion = middle
        linear = drift + slope * (mean - half[0]), slope, diffusion
        joint = evolve(mean, variance, linear, step, phi_functions(slope * step))
        mean, variance, time = joint[0], joint[2], time - step
        linear = drift + slope * (mean - half[0]), slope, diffusion
    return i, joint, linear, tilt


@kernel
def _add_jump(row: Floats, share: float, on_x: float, on_reading: float, jump: Three) -> None:
    """Add a `share` of one jump, which has these effects for each unit of its length."""
    _, size, mean = jump
    row[_ON_X] += share * mean * on_x
    row[_ON_READING] += share * mean * on_reading
    row[_X_VARIANCE] += share * (size * on_x) ** 2
    row[_READING_VARIANCE] += share * (size * on_reading) ** 2
    row[_SHARED] += share * size**2 * on_x * on_reading


@kernel
def _scenarios(jump: Three, slope: float, wait: float, window: float, rows: Floats) -> None:
    """Write the scenarios for jumps of this rate, size and mean. The last two have several."""
    rows.fill(0.0)
    interval = wait + window
    expected = jump[0] * interval
    none = math.exp(-expected)
    rows[0, _CHANCE], rows[-2, _CHANCE] = none, none * expected**2 / 2
    rows[-1, _CHANCE] = max(-math.expm1(-expected) - none * expected * (1 + expected / 2), 0.0)
    many = math.hypot(3 + expected / 4, expected * 0.9)  # Roughly their mean number, if over two.
    for k in range(len(rows) - 3):
        if k < _EARLY:
            begin, length = window + k * wait / _EARLY, wait / _EARLY
        else:
            begin = window * _LATE[k - _EARLY]
            length = window * _LATE[k - _EARLY + 1] - begin
        if not length > 0:
            continue
        rows[k + 1, _CHANCE] = none * jump[0] * length
        for node in (0.5 - 12**-0.5, 0.5 + 12**-0.5):
            ago = begin + node * length
            seen = min(ago, window)
            on_x = math.exp(slope * ago)
            on_reading = (
                on_x * phi_functions(-slope * seen)[0] * (seen / window if k >= _EARLY else 1.0)
            )
            _add_jump(rows[k + 1], 0.5, on_x, on_reading, jump)
            _add_jump(rows[-2], length / interval, on_x, on_reading, jump)
            _add_jump(rows[-1], many * length / (2 * interval), on_x, on_reading, jump)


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
    jumps = table.shape[1] > _RATE
    scenarios = np.zeros((2 + _EARLY + len(_LATE) if jumps else 1, 6))
    # For each Gaussian, its weight and the first two moments of x less the last reading, weighted.
    old, new = np.zeros((len(scenarios), 3)), np.zeros((len(scenarios), 3))
    i, total_weight = len(table) // 2, 1.0
    for n in range(len(values)):
        first = intervals[n] == np.inf
        origin = start[0] if first else values[n - 1]
        window, wait = split_interval(intervals, n, exposure)
        old, new = new, old
        new.fill(0.0)
        if first:
            old.fill(0.0)
            old[0, 0], old[0, 2], total_weight = 1.0, start[1], 1.0
        planned, peak = not jumps or first, -np.inf
        if planned:
            scenarios.fill(0.0)
            scenarios[0, _CHANCE] = 1.0
        for state in range(len(old)):
            weight = old[state, 0] / total_weight
            if not weight > _NEGLIGIBLE:
                continue
            offset = old[state, 1] / old[state, 0]
            mean, variance = origin + offset, old[state, 2] / old[state, 0] - offset**2
            i, joint, linear, tilt = _follow(table, mean, variance, wait, i, _STEP)
            joint = joint[0], joint[0], joint[2], joint[2], joint[2]
            if window != 0:
                i, joint, linear, tilt = _follow(table, joint[0], joint[2], window, i, np.inf)
            if not planned:
                i, part = _locate(table, mean, i)
                rate, size = _at(table, i, part, _RATE), _at(table, i, part, _SIZE)
                jump = rate, size, _at(table, i, part, _MEAN)
                _scenarios(jump, linear[1], wait, window, scenarios)
                planned = True
            third_cumulant = 1.5 * tilt * (2 * linear[2] * (wait + window / 2)) ** 2
            for k in range(len(scenarios)):
                chance = weight * scenarios[k, _CHANCE]
                if not chance > 0:
                    continue
                spread = joint[3] + noise + scenarios[k, _READING_VARIANCE] + 1e-300
                surprise = values[n] - joint[1] - scenarios[k, _ON_READING]
                narrow = 1 / math.sqrt(spread)
                score, steepness = surprise * narrow, 1.0
                if third_cumulant:
                    score, steepness = cornish_fisher(score, third_cumulant * narrow**3, 0.0)
                if with_cdf:
                    below[n] += chance * math.erfc(-score / math.sqrt(2)) / 2
                # Densities are kept relative to the highest so far, so that none underflows.
                exponent = 0.0 if first else -(score**2) / 2
                if exponent > peak:
                    _scale(new, math.exp(peak - exponent))
                    peak = exponent
                chance *= math.exp(exponent - peak) * steepness * narrow
                gain = (joint[4] + scenarios[k, _SHARED]) * narrow**2
                offset = joint[0] + scenarios[k, _ON_X] + gain * surprise - values[n]
                variance = joint[2] + scenarios[k, _X_VARIANCE] - gain**2 * spread
                # Once x is read after the jump, it no longer matters when that came.
                row = k if window > LONG_EXPOSURE * (wait + window) else min(k, 1)
                new[row, 0] += chance
                new[row, 1] += chance * offset
                new[row, 2] += chance * (variance + offset**2)
        total_weight = _column_sum(new, 0)
        log_density[n] = math.log(total_weight) + peak - LOG_TWO_PI / 2
    offset = _column_sum(new, 1) / total_weight
    return log_density, below, (values[-1] + offset, _column_sum(new, 2) / total_weight - offset**2)


@kernel
def _scale(sums: Floats, factor: float) -> None:
    for row in range(len(sums)):
        for column in range(3):
            sums[row, column] *= factor


@kernel
def _column_sum(sums: Floats, column: int) -> float:
    total = 0.0
    for row in range(len(sums)):
        total += sums[row, column]
    return total
