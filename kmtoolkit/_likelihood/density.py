"""The transition density of any diffusion, from its drift and diffusion alone.

Each transition takes the cumulant expansion if that is accurate, and otherwise a lattice around
it. Those choices form a plan. Under one plan the density is smooth in the coefficients, so its
differences are good scores.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from kmtoolkit._likelihood.chain import STEP_RATIO, CellChain, Window, blend_of
from kmtoolkit._likelihood.cumulants import expand
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.interpolation import interpolate
from kmtoolkit._likelihood.lamperti import SPACINGS, Knots, LampertiMap
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats

type Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Effort:
    """The error allowed to the expansion, the gap allowed between two lattices, and their size."""

    expansion: float
    gap: float
    cells: int


SEARCH = Effort(expansion=3e-4, gap=6e-3, cells=100)
FINAL = Effort(expansion=1e-4, gap=1e-3, cells=220)


class _Located:
    """The transitions on the chart of one diffusion."""

    def __init__(self, chart: LampertiMap, positions: tuple[Floats, Floats], tau: Floats) -> None:
        self.chart, self.tau = chart, tau
        self.position0, self.position1 = (p - chart.start for p in positions)
        self.y0, self.y1 = (interpolate(chart.y, p) for p in (self.position0, self.position1))

    def expansion(self, at: Indices, judge: bool = False) -> tuple[Floats, Floats, Floats]:
        log_density, score, error = expand(
            self.chart.drift, self.position0[at], self.y0[at], self.y1[at], self.tau[at], judge
        )
        return log_density - interpolate(self.chart.log_amplitude, self.position1[at]), score, error

    def lattices(self, window: Window, at: Indices) -> tuple[Floats, Floats]:
        """The extrapolated log density, and the gap between the two lattices behind it."""
        points = self.y0[at], self.y1[at], blend_of(window, self.tau[at])
        pair = [CellChain(self.chart, window, level) for level in (0, 1)]
        coarse, fine = (lattice.log_kernel(*points) for lattice in pair)
        gap = fine - coarse
        # Extrapolation means nothing where the lattices are far apart, so it is faded out there.
        values = fine + gap / (3 + 3 * gap**2)
        values += interpolate(self.chart.log_speed, self.position1[at])
        return values, np.where(pair[1].underflows(fine, self.y1[at]), np.inf, gap)


class TransitionDensity:
    """The log density of each transition under `dynamics`, and under dynamics close to it.

    Attributes
    ----------
    values
        One for each transition. All are -inf if the domain or the noise does not cover the data.
    error
        A rough size of the numerical error of one value, averaged over the data.
    """

    def __init__(self, dynamics: Dynamics, data: Transitions, effort: Effort = SEARCH) -> None:
        self._data, self._effort = data, effort
        self._axis: Knots | None = None
        self._windows: list[tuple[Window, Indices]] = []
        self.values, self.error = np.full(len(data), -np.inf), 0.0
        with np.errstate(all="ignore"):
            for self._spacing in SPACINGS:
                self._located = self._locate(dynamics)
                if not self._located or self._located.chart.resolved:
                    break
            if self._located:
                self._plan(self._located)
        self.values[np.isnan(self.values)] = -np.inf

    @property
    def work(self) -> float:
        """Roughly the arithmetic in one evaluation, counted in products of 200 x 200 matrices."""
        sizes = ((w.cells / 100) ** 3 * (w.doublings + 2 + 6 * w.banded) for w, _ in self._windows)
        return 3 + len(self._data) / 2000 + sum(sizes)

    def nearby(self, dynamics: Dynamics) -> Floats:
        """The values for coefficients within a few per cent of the planned ones."""
        values = np.full(len(self._data), -np.inf)
        with np.errstate(all="ignore"):
            if self._located and (located := self._locate(dynamics)):
                if len(self._expanded):
                    values[self._expanded] = located.expansion(self._expanded)[0]
                for window, at in self._windows:
                    values[at] = located.lattices(window, at)[0]
        return np.where(np.isnan(values), -np.inf, values)

    def cdf(self) -> Floats:
        """The probability of ending below each observed end. It is uniform if the model is true."""
        result = np.full(len(self._data), np.nan)
        if located := self._located:
            with np.errstate(all="ignore"):
                result[self._expanded] = ndtr(located.expansion(self._expanded)[1])
                for window, at in self._windows:
                    points = located.y0[at], located.y1[at], located.position1[at]
                    lattice = CellChain(located.chart, window, 1)
                    result[at] = lattice.cdf(*points, blend_of(window, located.tau[at]))
        return np.clip(result, 0, 1)

    def _locate(self, dynamics: Dynamics) -> _Located | None:
        data, (low, high) = self._data, dynamics.bounds
        if not low <= data.extent.low <= data.extent.high <= high:
            return None
        key = dynamics.bounds, dynamics.kinks, self._spacing
        if self._axis is None or self._axis.key != key:
            self._axis = Knots(data.extent, *key)
            self._positions = self._axis.position(data.x0), self._axis.position(data.x1)
        chart = LampertiMap(dynamics, self._axis, data.extent)
        return _Located(chart, self._positions, data.tau) if chart.usable else None

    def _plan(self, located: _Located) -> None:
        weights = self._data.weights
        errors = np.full(len(weights), np.inf)
        expanded = np.ones(len(weights), dtype=bool)

        def try_expansion(at: Indices) -> None:
            self.values[at], _, error = located.expansion(at, judge=True)
            errors[at] = np.where(np.isnan(error), np.inf, error)

        for tau, banded, band in self._data.bands:
            # One small lattice for all is quicker than following each path for a long time.
            whole = _window(located, band, tau, banded, self._effort.cells)
            hard = band
            if not whole or whole.cells > 48:
                try_expansion(band)
                hard = band[errors[band] > self._effort.expansion]
                if weights[hard] @ errors[hard] < 50 * self._effort.expansion:
                    continue
            for at in [band] if hard is band else _clusters(located, hard, tau * 4**banded):
                window = _window(located, at, tau, banded, self._effort.cells)
                if not window:
                    continue
                window, values, gap = self._refined(located, window, at)
                error = gap**2
                reached = np.isfinite(values) & np.isfinite(gap)
                if hard is band and len(doubtful := at[~reached | (error > 0.003)]):
                    try_expansion(doubtful)
                better = reached & ((error < errors[at]) | (errors[at] > 0.3))
                at = at[better]
                self.values[at], errors[at], expanded[at] = values[better], error[better], False
                if len(at):
                    self._windows.append((window, at))
        self._expanded = np.flatnonzero(expanded)
        mean = float(np.average(np.minimum(errors, 1), weights=weights))
        self.error = mean if located.chart.resolved else 1.0

    def _refined(
        self, located: _Located, window: Window, at: Indices
    ) -> tuple[Window, Floats, Floats]:
        """Shrink the cells until the two lattices agree, or are as large as allowed."""
        weights = self._data.weights[at] / np.sqrt(self._data.count * self._data.weights[at].sum())
        while True:
            values, gap = located.lattices(window, at)
            excess = np.sqrt(weights @ np.fmin(gap**2, 0.01)) / self._effort.gap
            room = int(2 * np.log2(self._effort.cells / window.cells))
            if not excess > 1 or room < 1:
                return window, values, gap
            more = min(int(np.ceil(np.log2(excess))), room)
            cells = round(window.cells * 2 ** (more / 2))
            window = replace(window, cells=cells, doublings=window.doublings + more)


def _clusters(located: _Located, at: Indices, tau: float) -> Iterator[Indices]:
    """Groups of transitions that lie near enough to one another to share a lattice."""
    middle = (located.y0[at] + located.y1[at]) / (2 * np.sqrt(tau))
    order = np.argsort(middle)
    at, middle = at[order], middle[order]
    # The number of groups is bounded, so that no wild trial value can take long.
    span = middle[-1] - middle[0]
    for group in np.split(np.arange(len(at)), np.flatnonzero(np.diff(middle) > 8 + span / 8) + 1):
        offset = middle[group] - middle[group[0]]
        pieces = np.ceil(offset[-1] / max(36, span / 6))
        cuts = np.searchsorted(offset, np.arange(1, pieces) * offset[-1] / pieces)
        yield from (piece for piece in np.split(at[group], cuts) if len(piece))


def _window(located: _Located, at: Indices, tau: float, banded: bool, most: int) -> Window | None:
    """The coarsest useful lattice that holds the likely paths of these transitions, if any can."""
    chart, margin = located.chart, 3 * np.sqrt(tau * 4**banded)
    positions = np.concatenate([located.position0[at], located.position1[at]])
    last = len(chart.y) - 1
    ends, is_open, knots = [], [], []
    for outwards, edge in ((-1, np.floor(positions.min())), (1, np.ceil(positions.max()))):
        path = np.arange(min(max(int(edge), 0), last), last + 1 if outwards > 0 else -1, outwards)
        speed = chart.log_speed_in_y[path]
        far = np.abs(chart.y[path] - chart.y[path[0]]) > margin
        rare = speed < np.maximum.accumulate(speed) - 14
        stop = int(np.argmax(far | rare)) or len(path) - 1
        # A wall just beyond the cut is cheap to include, and its stencil is the right one.
        wall = abs(chart.y[path[-1]] - chart.y[path[stop]]) <= 0.2 * abs(
            chart.y[path[stop]] - chart.y[path[0]]
        )
        knots.append(path[-1] if wall else path[stop])
        ends.append(outwards * np.inf if wall else chart.x[path[stop]])
        is_open.append(bool(far[stop] and not wall and speed[stop] > speed.max() - 7))
    length = chart.y[knots[1]] - chart.y[knots[0]]

    # At least four steps, and eight if the size allows.
    cells = length * np.sqrt(STEP_RATIO / tau * 2.0 ** np.arange(64))
    doublings = max(3 if cells[3] < most else 2, int(np.searchsorted(cells, 20)))
    if doublings > 60 or not cells[doublings] < 2 * most:
        return None
    size = int(np.ceil(cells[doublings]))
    return Window((ends[0], ends[1]), (is_open[0], is_open[1]), tau, banded, size, doublings)
