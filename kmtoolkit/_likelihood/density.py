"""The transition density of any diffusion, from its drift and diffusion alone.

Each transition takes the cumulant expansion if that is accurate, and otherwise a chain of cells
around it. Those choices form a plan. Under one plan the density is smooth in the coefficients, so
its differences are good scores.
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
from kmtoolkit._likelihood.transitions import Band, Transitions
from kmtoolkit._support.checks import Floats

type Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Effort:
    """The error allowed to the expansion, the gap allowed between two chains, and their size."""

    expansion: float
    gap: float
    cells: int


SEARCH = Effort(expansion=3e-4, gap=6e-3, cells=100)
FINAL = Effort(expansion=1e-4, gap=1e-3, cells=220)

_FEWEST_CELLS = 20  # They resolve a steady state of one hump.
_MOST_DOUBLINGS = 61  # More would only lose digits.
_SMALL_CHAIN = 48  # Up to so many cells, one chain is quicker than following each path.
_FEW_TRANSITIONS = 50  # No chain is built to remove less than the error allowed to so many.
_DOUBTFUL_CHAIN = 0.003  # With a larger error, the expansion may be the better of the two.
_USELESS_EXPANSION = 0.3  # Its estimate of its own error means nothing above this.


class _Located:
    """The transitions on the Lamperti map of one diffusion."""

    def __init__(
        self, lamperti: LampertiMap, positions: tuple[Floats, Floats], tau: Floats
    ) -> None:
        self.lamperti, self.tau = lamperti, tau
        self.position0, self.position1 = (p - lamperti.start for p in positions)
        self.y0, self.y1 = (interpolate(lamperti.y, p) for p in (self.position0, self.position1))

    def expansion(self, at: Indices, judge: bool = False) -> tuple[Floats, Floats, Floats]:
        log_density, score, error = expand(
            self.lamperti.drift, self.position0[at], self.y0[at], self.y1[at], self.tau[at], judge
        )
        return (
            log_density - interpolate(self.lamperti.log_amplitude, self.position1[at]),
            score,
            error,
        )

    def chains(self, window: Window, at: Indices) -> tuple[Floats, Floats]:
        """The extrapolated log density, and the gap between the two chains behind it."""
        points = self.y0[at], self.y1[at], blend_of(window, self.tau[at])
        pair = [CellChain(self.lamperti, window, level) for level in (0, 1)]
        coarse, fine = (chain.log_kernel(*points) for chain in pair)
        gap = fine - coarse
        # Extrapolation means nothing where the chains are far apart, so it is faded out there.
        values = fine + gap / (3 + 3 * gap**2)
        values += interpolate(self.lamperti.log_speed, self.position1[at])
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
        self._knots: Knots | None = None
        self._windows: list[tuple[Window, Indices]] = []
        self.values, self.error = np.full(len(data), -np.inf), 0.0
        with np.errstate(all="ignore"):
            for self._spacing in SPACINGS:
                self._located = self._locate(dynamics)
                if not self._located or self._located.lamperti.resolved:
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
                    values[at] = located.chains(window, at)[0]
        return np.where(np.isnan(values), -np.inf, values)

    def cdf(self) -> Floats:
        """The probability of ending below each observed end. It is uniform if the model is true."""
        result = np.full(len(self._data), np.nan)
        if located := self._located:
            with np.errstate(all="ignore"):
                result[self._expanded] = ndtr(located.expansion(self._expanded)[1])
                for window, at in self._windows:
                    points = located.y0[at], located.y1[at], located.position1[at]
                    chain = CellChain(located.lamperti, window, 1)
                    result[at] = chain.cdf(*points, blend_of(window, located.tau[at]))
        return np.clip(result, 0, 1)

    def _locate(self, dynamics: Dynamics) -> _Located | None:
        data, (low, high) = self._data, dynamics.bounds
        if not low <= data.extent.low <= data.extent.high <= high:
            return None
        key = dynamics.bounds, dynamics.kinks, self._spacing
        if self._knots is None or self._knots.key != key:
            self._knots = Knots(data.extent, *key)
            self._positions = self._knots.position(data.x0), self._knots.position(data.x1)
        lamperti = LampertiMap(dynamics, self._knots, data.extent)
        return _Located(lamperti, self._positions, data.tau) if lamperti.usable else None

    def _plan(self, located: _Located) -> None:
        """Give each transition its method, its value and an estimate of the value's error."""
        weights, allowed = self._data.weights, self._effort.expansion
        self._errors = np.full(len(weights), np.inf)
        for band in self._data.bands:
            whole = _window(located, band.members, band, self._effort.cells)
            if whole and whole.cells <= _SMALL_CHAIN:
                self._try_chain(located, whole, band.members, expanded=False)
                continue
            self._try_expansion(located, band.members)
            hard = band.members[self._errors[band.members] > allowed]
            if weights[hard] @ self._errors[hard] < _FEW_TRANSITIONS * allowed:
                continue
            for at in _clusters(located, hard, band.longest):
                if window := _window(located, at, band, self._effort.cells):
                    self._try_chain(located, window, at, expanded=True)
        chained = np.zeros(len(weights), dtype=bool)
        for _, at in self._windows:
            chained[at] = True
        self._expanded = np.flatnonzero(~chained)
        mean = float(np.average(np.minimum(self._errors, 1), weights=weights))
        self.error = mean if located.lamperti.resolved else 1.0

    def _try_expansion(self, located: _Located, at: Indices) -> None:
        self.values[at], _, error = located.expansion(at, judge=True)
        self._errors[at] = np.where(np.isnan(error), np.inf, error)

    def _try_chain(self, located: _Located, window: Window, at: Indices, expanded: bool) -> None:
        """Use a chain wherever it beats the expansion, which may not have been tried yet."""
        window, values, gap = self._refined(located, window, at)
        error, reached = gap**2, np.isfinite(values) & np.isfinite(gap)
        if not expanded and len(doubtful := at[~reached | (error > _DOUBTFUL_CHAIN)]):
            self._try_expansion(located, doubtful)
        rival = self._errors[at]
        better = reached & ((error < rival) | (rival > _USELESS_EXPANSION))
        if better.any():
            self.values[at[better]], self._errors[at[better]] = values[better], error[better]
            self._windows.append((window, at[better]))

    def _refined(
        self, located: _Located, window: Window, at: Indices
    ) -> tuple[Window, Floats, Floats]:
        """Shrink the cells until the two chains agree, or are as large as allowed."""
        weights = self._data.weights[at] / np.sqrt(self._data.count * self._data.weights[at].sum())
        while True:
            values, gap = located.chains(window, at)
            excess = np.sqrt(weights @ np.fmin(gap**2, 0.01)) / self._effort.gap
            room = int(2 * np.log2(self._effort.cells / window.cells))
            if not excess > 1 or room < 1:
                return window, values, gap
            more = min(int(np.ceil(np.log2(excess))), room)
            cells = round(window.cells * 2 ** (more / 2))
            window = replace(window, cells=cells, doublings=window.doublings + more)


def _clusters(located: _Located, at: Indices, tau: float) -> Iterator[Indices]:
    """Groups of transitions that lie near enough to one another to share a chain."""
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


def _window(located: _Located, at: Indices, band: Band, most: int) -> Window | None:
    """The coarsest useful chain that holds the likely paths of these transitions, if any can."""
    positions = np.concatenate([located.position0[at], located.position1[at]])
    margin = 3 * np.sqrt(band.longest)
    low, high = located.lamperti.cuts(positions.min(), positions.max(), margin)
    cells = (high.y - low.y) * np.sqrt(STEP_RATIO / band.tau * 2.0 ** np.arange(_MOST_DOUBLINGS))
    # At least four steps, and eight if the size allows.
    doublings = max(3 if cells[3] < most else 2, int(np.searchsorted(cells, _FEWEST_CELLS)))
    if doublings == _MOST_DOUBLINGS or not cells[doublings] < 2 * most:
        return None
    size = int(np.ceil(cells[doublings]))
    return Window((low.x, high.x), (low.open, high.open), band.tau, band.varies, size, doublings)
