"""Sums over the pairs in each bin. Those of separate stretches of a series add up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._estimate import kernels
from kmtoolkit._estimate.bins import Bins
from kmtoolkit._estimate.kernels import LANES
from kmtoolkit._series.samples import Block, read_only
from kmtoolkit._series.series import unwrapped
from kmtoolkit._series.survey import sample_positions
from kmtoolkit._support.checks import Floats


@dataclass(frozen=True)
class Sums:
    """The kernels' sums by bin, row and lane, and a fair sample of the pairs' two ends."""

    pairs: Floats
    overlaps: Floats
    sample: Floats
    outside: int

    def merge(self, other: Sums) -> Sums:
        with np.errstate(all="ignore"):
            return Sums(
                self.pairs + other.pairs,
                self.overlaps + other.overlaps,
                np.concatenate([self.sample, other.sample], axis=1),
                self.outside + other.outside,
            )

    @property
    def counts(self) -> Floats:
        return self.pairs[:, 0, 0]

    @property
    def overlap_counts(self) -> Floats:
        return self.overlaps[:, 0, 0]

    def position(self) -> tuple[Floats, Floats]:
        """The mean and variance of u, the starting point measured from its bin's anchor."""
        mean, square = self.pairs[:, 0, 1:3].T / self.counts
        return mean, np.maximum(square - mean**2, 0)

    def power(self, order: int) -> tuple[Floats, Floats, Floats]:
        """The mean and variance of the increment to this power, and its covariance with u."""
        group, lane = divmod(order - 1, LANES)
        mean, square, mixed = self.pairs[:, 1 + 3 * group : 4 + 3 * group, lane].T / self.counts
        return mean, np.maximum(square - mean**2, 0), mixed - mean * self.position()[0]

    def overlap_covariance(self, order: int) -> Floats:
        """The products of deviations from the bin's mean, summed over overlapping pairs."""
        group, lane = divmod(order - 1, LANES)
        product, total = self.overlaps[:, 1 + 2 * group : 3 + 2 * group, lane].T
        mean = self.power(order)[0]
        return product - mean * total + mean**2 * self.overlap_counts


@dataclass(frozen=True)
class Summation:
    """How to sum one block. Lengths are multiplied by `scale`, to keep high powers in range."""

    bins: Bins
    lag: int
    highest_order: int
    scale: float
    starts: NDArray[np.int64]
    period: float | None
    covers_all: bool

    def __call__(self, block: Block) -> Sums:
        x, lag = block.values, self.lag
        path = read_only(unwrapped(x, self.period)) if self.period else x
        first = block.start - block.offset
        stop = max(min(block.stop - block.offset, len(x) - lag), 0)
        bins = self.bins.locate(x[:stop])
        within = np.searchsorted(self.starts, [block.offset + 1, block.offset + len(x)])
        joins = self.starts[slice(*within)] - block.offset
        if joins.size:  # Most series have one run, and need not wait for this to compile.
            kernels.drop_joins(bins, joins, lag)

        count, groups = len(self.bins.anchors), -(-self.highest_order // LANES)
        pairs, overlaps = kernels.zeros(count, 1 + 3 * groups), kernels.zeros(count, 1 + 2 * groups)
        ends = path[first:], path[first + lag :]
        kernels.add_pairs(x[first:], *ends, bins[first:], self.bins.anchors, self.scale, pairs)
        if lag > 1:
            window = kernels.zeros(count, 1 + groups)
            kernels.add_overlaps(path, path[lag:], bins, first, lag, self.scale, window, overlaps)

        chosen = sample_positions(int(self.starts[-1]), block)
        chosen = chosen[chosen < stop]
        chosen = chosen[(bins[chosen] >= 0) & ~np.isnan(x[chosen + lag])]
        outside = 0
        if not self.covers_all:
            unbinned = ((bins < 0) & ~np.isnan(x[:stop] + x[lag : lag + stop])).astype(np.int16)
            kernels.drop_joins(unbinned, joins, lag)
            outside = int(np.count_nonzero(unbinned[first:] == 1))
        return Sums(pairs, overlaps, np.stack([x[chosen], x[chosen + lag]]), outside)
