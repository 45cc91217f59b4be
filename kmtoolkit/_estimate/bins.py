"""Where the bins lie."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._estimate import kernels
from kmtoolkit._series.samples import read_only
from kmtoolkit._series.survey import Survey
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

MAX_BINS = 10_000
_CELLS = 2**15
_KNOTS = 65
_TABLED = 0.002, 0.998  # The quantiles that the table spans, before its margins.
_MARGIN = 0.2  # Of that span, on each side. It spares all but the farthest values a search.


class Bins:
    """Edges, and a table over a fine uniform grid that finds most values' bins without a search.

    Positions are summed from each bin's anchor, so that a large offset costs no digits.
    """

    def __init__(self, edges: Floats, found: Survey) -> None:
        self.edges = edges
        reached = np.clip(edges, found.low, found.high)
        self.anchors = np.minimum(np.maximum(reached[:-1], np.median(found.sample)), reached[1:])
        # As in numpy.histogram, the last bin includes its upper edge.
        self._open_edges = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
        low, high = np.quantile(found.sample, _TABLED)
        span = high - low or found.high - found.low
        self._grid = low - _MARGIN * span, _CELLS / (span + 2 * _MARGIN * span), _CELLS - 1.0
        cells = self._cells(self._open_edges)
        self._table = np.searchsorted(cells, np.arange(_CELLS)).astype(np.int16) - 1
        self._table[self._table == len(self.anchors)] = kernels.OUTSIDE
        self._table[[0, *cells]] = kernels.UNDECIDED

    def _cells(self, x: Floats) -> NDArray[np.int16]:
        cells = np.empty(len(x), dtype=np.int16)
        kernels.to_cells(read_only(x), *self._grid, cells)
        return cells

    def locate(self, x: Floats) -> NDArray[np.int16]:
        """The bin of each value, or -1."""
        bins = self._cells(x)
        kernels.to_bins(x, self._open_edges, self._table, bins)
        return bins


def checked(bins: Any) -> int | Floats | None:
    """Return a count, edges or None."""
    if bins is None or not np.iterable(bins) or isinstance(bins, str):
        return None if bins is None else checks.whole("bins", bins, 1, MAX_BINS)
    if isinstance(bins, Sized):
        checks.whole("bins", len(bins) - 1, -1, MAX_BINS)
    edges = checks.reals("bins", bins)
    if edges.ndim != 1 or len(edges) < 2 or not np.all(edges[1:] > edges[:-1]):
        raise InputError(f"bins must be a count, or two or more rising edges, not {bins!r:.80}.")
    return edges


def default_count(samples: int) -> int:
    """Enough bins to keep their bias below their noise, and few enough to fill them."""
    return int(np.clip(samples ** (1 / 3), 3, max(50, 2.5 * samples**0.2)))


def balanced_edges(found: Survey, count: int) -> Floats:
    """Edges over the whole range that give every bin about the same ratio of bias to noise.

    Averaging over a width w shifts a curved coefficient by (w / L)^2, where L is the scale on
    which it bends, and the noise is (p w)^(-1/2) at density p. So w grows as (L^4 / p)^(1/5).
    L is taken as the distance from the median, or the spread if that is larger. The bins come
    out nearly even in the bulk and nearly logarithmic in a heavy tail.
    """
    ordered = np.sort(found.sample)
    reach = np.log(max(found.present, 3))
    levels = 1 / (1 + np.exp(-np.linspace(-reach, reach, _KNOTS)))
    ranks = np.unique((levels * len(ordered)).astype(int))
    knots = np.concatenate([[found.low], ordered[ranks], [found.high]])
    shares = np.diff(np.concatenate([[0], ranks + 0.5, [len(ordered)]]))
    lower, centre, upper = ordered[(np.array([0.16, 0.5, 0.84]) * len(ordered)).astype(int)]
    spread = (upper - lower) / 2 or found.high - found.low
    stretched = np.arcsinh((knots - centre) / spread)
    progress = np.concatenate([[0], np.cumsum(shares**0.2 * np.diff(stretched) ** 0.8)])
    inner = np.interp(np.linspace(0, progress[-1], count + 1)[1:-1], progress, stretched)
    inner = np.clip(centre + spread * np.sinh(inner), found.low, found.high)
    return np.concatenate([[found.low], inner, [found.high]])
