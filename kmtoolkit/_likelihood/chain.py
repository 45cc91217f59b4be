"""The transition density at any tau, from a Markov chain on cells of equal width in y.

The cells hold their exact share of the speed density, so walls and steady states are right. The
time step cancels the chain's own fourth and sixth cumulants, and two chains are extrapolated.
Only positive numbers are multiplied and added, so small densities keep their digits.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._likelihood.interpolation import interpolate, stencil, value_at
from kmtoolkit._likelihood.lamperti import LampertiMap
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import kernel

# The time step over the squared cell width at which pure diffusion is of sixth order.
STEP_RATIO = 1 / math.sqrt(5)
# Products of two such numbers are not subnormal, which would slow many processors down.
FLOOR = 1e-150
# Irregular intervals are interpolated between these multiples of the shortest.
MULTIPLES = np.array([4, 5, 6, 8, 10, 12, 16]) / 4


@dataclass(frozen=True)
class Window:
    """A stretch of x with its chain. An infinite end stands for the end of the map.

    Paths are removed at an end that is `open`, and reflected at any other. The interval `tau` is
    ``2 ** doublings`` steps. If `banded`, intervals of up to four times `tau` are served.
    """

    ends: tuple[float, float]
    open: tuple[bool, bool]
    tau: float
    banded: bool
    cells: int
    doublings: int


@kernel
def log_masses(table: Floats, lower: Floats, upper: Floats) -> Floats:
    """Logs of the integrals of exp(table). Beyond its ends the table goes on as a power law."""
    result, last = np.empty(len(lower)), len(table) - 1
    for n in range(len(lower)):
        a, b = lower[n], upper[n]
        peak = max(value_at(table, a), value_at(table, b))
        for i in range(int(a) + 1, int(b) + 1):
            peak = max(peak, table[i])
        total = 1e-300
        for i in range(int(a) // 2 * 2, int(b) + 1, 2):
            left, right = max(a, i), min(b, i + 2)
            for node, weight in ((-(0.6**0.5), 5.0), (0.0, 8.0), (0.6**0.5, 5.0)):
                at = (left + right + node * (right - left)) / 2
                total += weight / 18 * (right - left) * math.exp(min(value_at(table, at) - peak, 9))
        for end, inwards, touched in ((0, 1, a <= 0), (last, -1, b >= last)):
            if touched:
                rise = table[end + 4 * inwards] - table[end], table[end + 8 * inwards] - table[end]
                decay = max((4 * rise[0] - rise[1]) / 8, 1e-9)
                total += math.exp(table[end] - peak) / decay
        result[n] = peak + math.log(total)
    return result


@kernel
def _one_step(log_mass: Floats, log_flow: Floats, theta: float) -> Floats:
    """The theta scheme's step. `log_flow` is each face's conductance times the time step."""
    n = len(log_mass)
    down = np.exp(np.minimum(log_flow[:-1] - log_mass, 200.0))
    up = np.exp(np.minimum(log_flow[1:] - log_mass, 200.0))
    # Where the drift is too steep for one step, slow both directions: that keeps detailed balance.
    allowed = np.minimum(1.0, 1 / ((1 - theta) * (down + up)))
    step, pivot = np.zeros((n, n)), np.empty(n)
    for i in range(n):
        down[i] *= min(allowed[i], allowed[max(i - 1, 0)])
        up[i] *= min(allowed[i], allowed[min(i + 1, n - 1)])
        step[i, i] = max(1 - (1 - theta) * (down[i] + up[i]), 0.0)
        pivot[i] = 1 + theta * (down[i] + up[i])
        if i < n - 1:
            step[i, i + 1] = (1 - theta) * up[i]
        if i > 0:
            step[i, i - 1] = (1 - theta) * down[i]
            factor = theta * down[i] / pivot[i - 1]
            pivot[i] -= factor * theta * up[i - 1]
            for j in range(i + 1):
                step[i, j] += factor * step[i - 1, j] + FLOOR
    for i in range(n - 1, -1, -1):
        factor, below = (theta * up[i], i + 1) if i < n - 1 else (0.0, i)
        for j in range(n):
            step[i, j] = (step[i, j] + factor * step[below, j]) / pivot[i] + FLOOR
    return step


@kernel
def _read(tables: Floats, row: Floats, column: Floats, blend: Floats) -> Floats:
    """Interpolate padded tables at fractional cell indices, and blend them for each point."""
    result, last = np.empty(len(row)), tables.shape[1] - 7
    for n in range(len(row)):
        i = min(max(math.floor(row[n]), -1), last)
        j = min(max(math.floor(column[n]), -1), last)
        across, along = stencil(row[n] - i), stencil(column[n] - j)
        total = 0.0
        for k in range(len(tables)):
            part = 0.0
            for a in range(6):
                line = 0.0
                for b in range(6):
                    line += along[b] * tables[k, np.uint64(i + 1 + a), np.uint64(j + 1 + b)]
                part += across[a] * line
            total += part * blend[n, k] if len(tables) > 1 else part
        result[n] = total
    return result


def product(a: Floats, b: Floats) -> Floats:
    result = a @ b
    result += FLOOR
    return result


def _mirrored(tables: Floats) -> Floats:
    cells = tables.shape[1]
    index = np.concatenate([[2, 1, 0], np.arange(cells), cells - np.arange(1, 4)])
    return tables.take(index, axis=1).take(index, axis=2)


def read_table(table: Floats, rows: Floats, columns: Floats) -> Floats:
    """Interpolate a square table, which is even at its edges, at fractional indices."""
    return _read(_mirrored(table[None]), rows, columns, np.ones((1, 1)))


def blend_of(window: Window, tau: Floats) -> Floats:
    """Lagrange weights in log tau of the `MULTIPLES`, a row for each interval."""
    if not window.banded:
        return np.ones((1, 1))
    nodes = np.log(MULTIPLES / 2)
    return np.vander(np.log(tau / (2 * window.tau)), len(nodes)) @ np.linalg.inv(np.vander(nodes))


class CellChain:
    """The chain on a window whose cells are halved `level` times."""

    def __init__(self, lamperti: LampertiMap, window: Window, level: int) -> None:
        self.lamperti, cells = lamperti, window.cells << level
        self.faces, self.origin, self.width = lamperti.divide(window.ends, cells)
        self.log_mass = log_masses(lamperti.log_speed_per_knot, self.faces[:-1], self.faces[1:])
        doublings = window.doublings + 2 * level
        step = window.tau / 2.0**doublings
        log_flow = interpolate(lamperti.log_speed_in_y, self.faces) + np.log(step / self.width / 2)
        log_flow[[0, -1]] = np.where(window.open, log_flow[[0, -1]], -np.inf)
        power = _one_step(self.log_mass, log_flow, max(0.5 - self.width**2 / (6 * step), 0.0))
        for done in range(doublings - 2 * window.banded):
            power = product(power, power)
            if done % 8 == 7 and not any(window.open):
                power /= power.sum(axis=1, keepdims=True)  # Each squaring doubles the rounding.
        self.steps = power[None]
        if window.banded:
            powers = {1: power}
            for a, b in ((1, 1), (2, 2), (4, 1), (4, 2), (4, 4), (8, 2), (8, 4), (8, 8)):
                powers[a + b] = product(powers[a], powers[b])
            self.steps = np.array([powers[round(4 * m)] for m in MULTIPLES])

    def _index(self, y: Floats) -> Floats:
        return (y - self.origin) / self.width - 0.5

    def log_kernel(self, y0: Floats, y1: Floats, blend: Floats) -> Floats:
        """The log of the density over the speed density, which is smooth and even at a wall."""
        tables = _mirrored(np.log(self.steps) - self.log_mass)
        return _read(tables, self._index(y0), self._index(y1), blend)

    def underflows(self, log_kernel: Floats, y1: Floats) -> NDArray[np.bool_]:
        """Whether each transition is so unlikely that the `FLOOR` stands in for it."""
        cells = np.clip(np.rint(self._index(y1)), 0, len(self.log_mass) - 1).astype(int)
        return log_kernel + self.log_mass[cells] < math.log(FLOOR) + 45

    def cdf(self, y0: Floats, y1: Floats, position1: Floats, blend: Floats) -> Floats:
        """The probability of ending below `y1`."""
        row, last = self._index(y0), len(self.log_mass) - 1
        cell = np.clip(np.rint(self._index(y1)), 0, last)
        index = cell.astype(int)
        inside = np.clip(position1, self.faces[index], self.faces[index + 1])
        part = log_masses(self.lamperti.log_speed_per_knot, self.faces[index], inside)
        share = np.minimum(np.exp(part - self.log_mass[index]), 1)
        up_to = _read(_mirrored(np.cumsum(self.steps, axis=2)), row, cell, blend)
        return up_to - (1 - share) * _read(_mirrored(self.steps), row, cell, blend)
