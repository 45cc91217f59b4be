"""The transition density where it is nearly Gaussian in y: at short times or at weak noise.

The first four cumulants are integrated along the mean path, and a Cornish-Fisher transformation
turns them into a density that is normalised exactly. A linear mu gives the exact result.
"""

import math

import numpy as np

from kmtoolkit._likelihood.interpolation import stencil
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import inlined, kernel

type Four = tuple[float, float, float, float]

# The columns of `LampertiMap.drift`: y, then mu and its derivatives in order.
_Y, _MU = 0, 1
# The columns that describe a step.
_SHIFT, _WIDTH, _SKEW, _EXCESS, _ERROR = range(5)

_STEP = 0.1  # In units of the fastest local time. Runge-Kutta then errs by about 1e-6.
_MOST_STEPS = 400  # Forty local times, by which a chain of cells is the better method.
_SETTLED = 1e-7  # Cumulants that change this slowly have reached the steady state.
# Beyond these, Cornish and Fisher's polynomial turns round within the bulk of the density.
_MOST_SKEW, _MOST_EXCESS = 0.6, 0.5


@inlined
def _drift(table: Floats, y: float, i: int) -> tuple[int, float, float, float, float, float]:
    """The knot below `y`, found by walking from knot `i`, and mu with its derivatives."""
    while i > 0 and table[i, _Y] > y:
        i -= 1
    while i < len(table) - 2 and table[i + 1, _Y] < y:
        i += 1
    h = table[i + 1, _Y] - table[i, _Y]
    t = (y - table[i, _Y]) / h
    s = 1 - t
    a, b, c, d = s * s * (1 + 2 * t), t * t * (1 + 2 * s), h * t * s * s, -h * t * t * s
    return (
        i,
        a * table[i, _MU]
        + b * table[i + 1, _MU]
        + c * table[i, _MU + 1]
        + d * table[i + 1, _MU + 1],
        a * table[i, _MU + 1]
        + b * table[i + 1, _MU + 1]
        + c * table[i, _MU + 2]
        + d * table[i + 1, _MU + 2],
        s * table[i, _MU + 2] + t * table[i + 1, _MU + 2],
        s * table[i, _MU + 3] + t * table[i + 1, _MU + 3],
        s * table[i, _MU + 4] + t * table[i + 1, _MU + 4],
    )


@kernel
def _rates(table: Floats, state: Four, i: int) -> tuple[int, float, Four]:
    mean, v, k3, k4 = state
    i, mu, d1, d2, d3, d4 = _drift(table, mean, i)
    stiffness = abs(d1) + math.sqrt(abs(mu * d2)) / 2
    return (
        i,
        stiffness,
        (
            mu + v * d2 / 2 + k3 * d3 / 6 + v * v * d4 / 8,
            1 + 2 * v * d1 + v * v * d3 + k3 * d2,
            3 * (k3 * d1 + v * v * d2) + 1.5 * (k4 * d2 + 3 * v * k3 * d3 + v**3 * d4),
            4 * (k4 * d1 + 3 * v * k3 * d2 + v**3 * d3),
        ),
    )


@inlined
def _moved(a: Four, b: Four, step: float) -> Four:
    return a[0] + step * b[0], a[1] + step * b[1], a[2] + step * b[2], a[3] + step * b[3]


@kernel
def _cumulants(table: Floats, y0: float, i: int, tau: float) -> tuple[int, Four, bool]:
    """Runge-Kutta steps that vary continuously with the coefficients, so scores stay smooth."""
    state, left, stiffness = (y0, 0.0, 0.0, 0.0), tau, 0.0
    for _ in range(_MOST_STEPS):
        i, stiffness, first = _rates(table, state, i)
        step = min(left, _STEP / stiffness)
        second = _rates(table, _moved(state, first, step / 2), i)[2]
        third = _rates(table, _moved(state, second, step / 2), i)[2]
        fourth = _rates(table, _moved(state, third, step), i)[2]
        total = _moved(_moved(_moved(first, second, 2.0), third, 2.0), fourth, 1.0)
        new = _moved(state, total, step / 6)
        if not (table[0, _Y] < new[0] < table[-1, _Y] and new[2] ** 2 < new[1] ** 3):
            break
        state, left = new, left - step
        settled = abs(first[1]) + abs(first[0]) * math.sqrt(state[1]) < _SETTLED
        if left <= 0 or settled:
            return i, state, True
    return i, (state[0], state[1] + min(left, 0.5 / stiffness), 0.0, 0.0), False


@kernel
def _unseen(table: Floats, mean: float, i: int, sigma: float) -> float:
    """How far mu leaves its Taylor cubic within the bulk of the density, as at kinks."""
    i, mu, d1, d2, d3, _ = _drift(table, mean, i)
    worst = 0.0
    for d in (-3.5 * sigma, 3.5 * sigma):
        cubic = mu + d * (d1 + d * (d2 / 2 + d * d3 / 6))
        worst = max(worst, abs(_drift(table, mean + d, i)[1] - cubic))
    return worst * sigma


@kernel
def _describe(table: Floats, y0: float, i: int, tau: float, judge: bool, row: Floats) -> None:
    """Write the shift, width, skewness and excess kurtosis of a step, and their error, to `row`."""
    i, (mean, variance, k3, k4), reached = _cumulants(table, y0, i, tau)
    sigma = math.sqrt(variance)
    skew, excess, error = k3 / sigma**3, k4 / variance**2, np.inf
    room = min(min(mean, y0) - table[0, _Y], table[-1, _Y] - max(mean, y0))
    if judge and reached and room > 5 * sigma:
        error = abs(skew) ** 3 + abs(excess) * (abs(skew) + abs(excess))
        error += _unseen(table, mean, i, sigma) / 70
    row[:] = mean - y0, sigma, skew, excess, error


@kernel
def _steps(table: Floats, position: Floats, y0: Floats, tau: Floats, judge: bool) -> Floats:
    """A description of each step. With one tau for all, only steps from knots are integrated."""
    rows, knots = np.zeros((len(y0), 5)), np.zeros((len(table), 5))
    regular = True
    for n in range(1, len(tau)):
        regular &= tau[n] == tau[0]
    for n in range(len(y0)):
        i = min(max(int(position[n]), 2), len(table) - 4)
        if not regular:
            _describe(table, y0[n], i, tau[n], judge, rows[n])
            continue
        weights = stencil(position[n] - i)
        for k in range(6):
            j = i - 2 + k
            if knots[j, _WIDTH] == 0:
                _describe(table, table[j, _Y], min(j, len(table) - 2), tau[n], judge, knots[j])
            for column in range(_ERROR):
                rows[n, column] += weights[k] * knots[j, column]
            rows[n, _ERROR] = max(rows[n, _ERROR], knots[j, _ERROR])
        rows[n, _WIDTH] = max(rows[n, _WIDTH], knots[i, _WIDTH] / 2)
    return rows


@inlined
def cornish_fisher(z: float, skew: float, excess: float) -> tuple[float, float]:
    """The normal score of a value `z` standard deviations from the mean, and its slope by z."""
    skew = min(max(skew, -_MOST_SKEW), _MOST_SKEW)
    excess = min(max(excess, -_MOST_EXCESS), _MOST_EXCESS)
    # The polynomial is continued as a straight line before it can turn round.
    limit = min(0.9 / abs(skew), math.sqrt(2 / abs(excess)), 12.0)
    c = min(max(z, -limit), limit)
    score = c - skew * (c * c - 1) / 6 - excess * c * (c * c - 3) / 24
    score += skew * skew * c * (4 * c * c - 7) / 36
    slope = 1 - skew * c / 3 - excess * (c * c - 1) / 8 + skew * skew * (12 * c * c - 7) / 36
    return score + slope * (z - c), slope


@kernel
def expand(
    table: Floats, position: Floats, y0: Floats, y1: Floats, tau: Floats, judge: bool
) -> tuple[Floats, Floats, Floats]:
    """The log density in y, the normal score, and if `judge` an estimate of the former's error."""
    log_density, score, error = np.empty(len(y0)), np.empty(len(y0)), np.empty(len(y0))
    rows = _steps(table, position, y0, tau, judge)
    for n in range(len(y0)):
        sigma = rows[n, _WIDTH]
        z = (y1[n] - y0[n] - rows[n, _SHIFT]) / sigma
        error[n] = rows[n, _ERROR] * max(1.0, (z / 6) ** 4)
        score[n], slope = cornish_fisher(z, rows[n, _SKEW], rows[n, _EXCESS])
        log_density[n] = math.log(slope / (sigma * math.sqrt(2 * math.pi))) - score[n] ** 2 / 2
    return log_density, score, error
