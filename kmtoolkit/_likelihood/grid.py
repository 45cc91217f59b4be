"""The plan of a filter on cells: how many cells and steps, and at which nodes readings are tabled.

Each reading sits in the middle of a *window* that is at least a few steps of the walk long, so
that even an exact reading is spread over several cells. Between two windows lies a *wait*.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.exposure import Division, bridges
from kmtoolkit._likelihood.forward import NEW_RUN, NO_WAIT, Matrices, forward
from kmtoolkit._likelihood.interpolation import interpolate
from kmtoolkit._likelihood.lamperti import LampertiMap
from kmtoolkit._likelihood.readings import Blur, Filtered, Readings
from kmtoolkit._likelihood.start import deconvolved
from kmtoolkit._likelihood.tables import chances_below, nodes_between, tabulate
from kmtoolkit._likelihood.walk import STEP_RATIO, Cells, Walk, powers, steps_in
from kmtoolkit._support.checks import Floats

# The cell width over the narrowest feature: as wanted, and at worst. Errors go as its fourth power.
FINE, COARSE = 0.28, 0.5
_FEWEST_CELLS = 24
# More cells mean such fine sampling that Kalman's filter is as good. Jumps in a window fill all
# of every table, so they allow fewer.
_MOST_CELLS, _MOST_CELLS_FOR_JUMPS = 320, 110
# In squared cell widths: the shortest window whose readings leave no trace of the cells.
_LEAST_WINDOW = 2.0
# Noise of this many cell widths does that with a window of one step.
_SMOOTHING_NOISE = 0.8
# The cells reach beyond the readings until the log of the steady density has fallen this far.
_FALL = 6.0
# A cell holds so many nodes, and so does a standard deviation of the noise or of a long mean.
_NODES_PER_CELL, _NODES_PER_NOISE, _NODES_PER_MEAN = 3, 8, 4
# Irregular waits are rounded to this many binary digits if there are more than so many kinds.
_WAIT_DIGITS, _MOST_WAITS = 4, 48
# So many first readings show the shape of the distribution in which runs start.
_RUNS_FOR_A_SHAPE = 200


def choose_cells(
    dynamics: Dynamics, lamperti: LampertiMap, readings: Readings, blur: Blur
) -> Cells | None:
    """The cells for these readings, or None if too many are needed."""
    low, high = lamperti.x[[0, -1]]
    sample = lamperti.position(readings.sample[(low < readings.sample) & (readings.sample < high)])
    if len(sample) < 2:
        return None
    amplitude = np.exp(interpolate(lamperti.log_amplitude, sample))
    noise = math.sqrt(blur.variance)
    step = math.sqrt(readings.short)
    # In a parabolic well these quantiles of the drift give the width of the steady state.
    pull = np.abs(interpolate(np.ascontiguousarray(lamperti.drift[:, 1]), sample))
    well = float(np.min([0.34, 0.82] / np.quantile(pull, [0.5, 0.9])))
    feature = min(math.sqrt(step * (step + noise / amplitude.max())), well)
    margin, fall = 3 * step + 5 * noise / np.median(amplitude), _FALL
    if dynamics.jumps:
        _, size, mean = dynamics.jumps(interpolate(lamperti.x, sample))
        margin, fall = 3 * min(step, well) + np.median(np.hypot(size, mean) / amplitude), np.inf
    extent = readings.extent.drawn_in(2 * noise, dynamics.bounds)
    lowest, highest = lamperti.position(np.array([extent.low, extent.high]))
    cuts = lamperti.cuts(lowest, highest, margin, fall)
    length = cuts[1].y - cuts[0].y
    jumps_in_window = dynamics.jumps and blur.exposure > _LEAST_WINDOW * (FINE * feature) ** 2
    most: float = _MOST_CELLS_FOR_JUMPS if jumps_in_window else _MOST_CELLS
    # Kalman's filter is no good where the drift or the rounding matters within a step.
    if well < 2 * step or readings.rounding > step * np.median(amplitude):
        most = max(most, min(length / (COARSE * feature), 2 * most))
    if not length / (COARSE * feature) <= most:
        return None
    count = math.ceil(np.clip(length / (FINE * feature), _FEWEST_CELLS, most))
    return Cells((cuts[0].x, cuts[1].x), count)


@dataclass(frozen=True, eq=False)
class Waits:
    """The waits between windows: the shortest interval less a window, and so many `units` more."""

    shortest: float
    steps: int
    unit: float
    units: list[int]
    kinds: NDArray[np.int32]

    @classmethod
    def of(cls, readings: Readings, window: float, h: float) -> Waits:
        shortest = max(readings.shortest, window)
        # Gaps in a regular series must be whole numbers of units, and short waits not too rough.
        unit = readings.short / max(steps_in(readings.short, h), 2**_WAIT_DIGITS)
        longer = np.flatnonzero((readings.intervals > shortest) & (readings.intervals < np.inf))
        counts = np.minimum(np.rint((readings.intervals[longer] - shortest) / unit), 2.0**60)
        if len(np.unique(counts)) > _MOST_WAITS:
            fraction, exponent = np.frexp(counts)
            counts = np.ldexp(np.rint(np.ldexp(fraction, _WAIT_DIGITS)), exponent - _WAIT_DIGITS)
        units, which = np.unique(np.append(0, counts), return_inverse=True)
        kinds = np.zeros(len(readings), np.int32)
        kinds[longer], kinds[readings.firsts] = which[1:], NEW_RUN
        steps = steps_in(shortest - window, h)
        return cls(shortest, steps, unit, [int(n) for n in units], kinds)

    def matrices(self, walk: Walk, window: float, with_jumps: bool) -> Floats:
        """The chance of each move in each wait. It takes the window's jumps, if that has none."""
        first = walk.transitions(self.shortest - window, self.steps)
        rest = powers(walk.step(self.unit), self.units[1:]) if len(self.units) > 1 else []
        waits = np.array([first, *(first @ more for more in rest)])
        if walk.dynamics.jumps and not with_jumps:
            half = walk.jumps(window / 2)
            return half @ waits @ half
        return waits


class GridFilter:
    """The filter on `cells`. It serves any process and sensor close to the ones it was made for.

    Attributes
    ----------
    crowding
        The share of the readings that lie in a cell at a wall, whose shape no noise smooths out.
    too_soon
        Whether each reading follows the one before too quickly for the cells to tell them apart.
    """

    def __init__(self, walk: Walk, cells: Cells, readings: Readings, blur: Blur) -> None:
        self.cells, self._readings = cells, readings
        noise = math.sqrt(blur.variance)
        seen = (readings.extent.low <= walk.x) & (walk.x <= readings.extent.high)
        smooth = noise > _SMOOTHING_NOISE * walk.dx[seen].max(initial=walk.dx.min())
        least = min((STEP_RATIO if smooth else _LEAST_WINDOW) * walk.h**2, readings.short)
        self._padded_window = least if blur.exposure <= least else None
        window = max(least, blur.exposure)
        with_jumps = bool(walk.dynamics.jumps) and self._padded_window is None
        self._division = Division.of(window, walk.h, with_jumps)
        self._waits = Waits.of(readings, window, walk.h)
        self.crowding = 0.0
        for end, wall in zip((0, -1), cells.ends, strict=True):
            if math.isinf(wall) and noise < walk.dx[end]:
                self.crowding += np.mean(np.abs(readings.sample - walk.x[end]) < walk.dx[end])
        self.too_soon = readings.intervals < window * (1 - 1e-9)

        share = 1 / _NODES_PER_CELL
        if self._division.doublings:
            share = max(share, _narrow_mean(walk, window, self._division) / _NODES_PER_MEAN)
        spacing = np.hypot(share * walk.dx, noise / _NODES_PER_NOISE)
        low = min(readings.extent.low, walk.x[0]) - 6 * noise - 4 * walk.dx[0]
        high = max(readings.extent.high, walk.x[-1]) + 6 * noise + 4 * walk.dx[-1]
        self._nodes = np.array(nodes_between(low, high, walk.x, spacing))
        step = readings.rounding
        self._rounded = high - low < step * len(self._nodes)
        if self._rounded:
            levels = np.rint((np.array([low, high]) - readings.extent.low) / step)
            self._nodes = readings.extent.low + step * np.arange(levels[0] - 1, levels[1] + 2)
        self._positions = self._place(readings.values, on_nodes=self._rounded)

    @property
    def work(self) -> float:
        """The arithmetic of the matrices, in products of 200 x 200 ones. A doubling takes 15."""
        return (20 + 15 * self._division.doublings) * (self.cells.count / 200) ** 3

    def _place(self, values: Floats, on_nodes: bool = False) -> Floats:
        """The fractional index of each value among the nodes."""
        last = len(self._nodes) - 1
        positions = np.interp(values, self._nodes, np.arange(last + 1.0))
        if on_nodes:
            np.rint(positions, out=positions)
        return np.minimum(positions, last - 1e-9, out=positions)

    def run(self, walk: Walk, blur: Blur, with_cdf: bool) -> Filtered:
        readings, with_jumps = self._readings, self._division.with_jumps
        window = blur.exposure if self._padded_window is None else self._padded_window
        noise = blur.variance + (0 if self._rounded else readings.rounding**2 / 12)
        moves, cells = bridges(walk, window, self._division), len(walk.x)
        if window != blur.exposure:
            moves = moves.shortened(blur.exposure / window)
        tables = tabulate(moves, cells, noise, self._nodes, self._rounded)
        waits, kinds = self._waits.matrices(walk, window, with_jumps), self._waits.kinds
        if window == self._waits.shortest and (with_jumps or not walk.dynamics.jumps):
            kinds = np.where(kinds == 0, np.int32(NO_WAIT), kinds)
        start = readings.start.without(noise).on_cells(walk, window)
        if readings.runs_seen >= _RUNS_FOR_A_SHAPE:
            at, rows = self._place(readings.start.sample), tables.row_sums(cells)
            node, part = at.astype(int), (at % 1)[:, None]
            start = deconvolved(start, (1 - part) * rows[node] + part * rows[node + 1])
        below = chances_below(tables, cells, self._nodes) if with_cdf else np.zeros((0, 0))
        density, lower, last = forward(
            self._positions, kinds, Matrices.of(waits), tables, start, below
        )
        if with_cdf and self._rounded:
            # A rounded reading is anywhere in its step. A random place in it keeps this uniform.
            places = np.random.default_rng(0).uniform(-0.5, 0.5, len(lower))
            lower += places * density * readings.rounding
        state = _state(walk, last, earlier=(window - blur.exposure) / 2)
        return Filtered(np.log(density, out=density), lower, state)


def _narrow_mean(walk: Walk, window: float, division: Division) -> float:
    """The standard deviation of a window's mean, in cells, for the moves that fix it best."""
    moves = bridges(walk, window, division)
    widths = np.sqrt(np.abs(moves.variance)) / np.interp(moves.mean, walk.x, walk.dx)
    return float(np.quantile(widths, 0.02, weights=moves.chance, method="inverted_cdf"))


def _state(walk: Walk, chances: Floats, earlier: float) -> tuple[float, float]:
    """The mean and the variance of x, a short time before it had these `chances`."""
    chances = chances / chances.sum()
    x = walk.x - earlier * walk.dynamics.D1(walk.x)
    variance = chances @ ((x - chances @ x) ** 2 - earlier * (walk.dx / walk.h) ** 2)
    return float(chances @ x), float(variance)
