"""Standard errors of the bins' means.

The textbook error, a bin's own spread over the root of its count, fails in sparse bins: powers of
the increment are so skewed that a low mean comes with a low spread, and for D4 a 95% interval
from 50 pairs covers about 80%. So sparse bins borrow the spread from their neighbours. A
well-filled bin has only itself as a neighbour, and gets the textbook error.

With heavy tails a few large increments carry the spread, so it is borrowed from as far as it takes
to gather enough of them. If the whole record holds too few, the error is infinite.
"""

from collections.abc import Callable
from math import ceil, comb, perm

import numpy as np

from kmtoolkit._estimate.sums import Sums
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import Z95

MIN_COUNT = 10
_MIN_INDEPENDENT = 5
# The independent pairs that are pooled to fix the width of the increments, and then their shape.
_POOL_FOR_WIDTH = 200
_POOL_FOR_SHAPE = 150
# benchmarks/estimate_coverage.py holds the next three to their purpose.
_HEAVY_TAIL = 1.5  # Tails are heavy if a power's variance is this ** order times the Gaussian one.
_POOL_OF_LARGE = 30  # Then a pool must hold this many of the increments that carry that variance,
_FEWEST_LARGE = 2  # and the record this * order ** 2 of those that carry the mean.
# Beyond a bias of one error, a 95% interval must reach this many errors past the bias.
_ONE_TAIL = 1.7


class Neighbours:
    """For each bin, the stretch of bins around it that holds `size` pairs."""

    def __init__(self, counts: Floats, size: float) -> None:
        ends = np.cumsum(counts)
        low = np.clip(ends - counts / 2 - size / 2, 0, max(ends[-1] - size, 0))
        own = np.arange(len(counts))
        self.first = np.minimum(np.searchsorted(ends, low, side="right"), own)
        self.last = np.clip(np.searchsorted(ends, low + size), own, own[-1])

    def total(self, values: Floats) -> Floats:
        stretches = np.column_stack([self.first, self.last + 1]).ravel()
        return np.add.reduceat(np.append(values, 0), stretches)[::2]

    def trend(self, values: Floats, weights: Floats) -> Floats:
        """The weighted straight line through each bin's neighbours, at the bin."""
        place = np.arange(len(values), dtype=float)
        total = self.total(weights)
        centre, mean = self.total(weights * place) / total, self.total(weights * values) / total
        spread = self.total(weights * place**2) / total - centre**2
        mixed = self.total(weights * place * values) / total - centre * mean
        return mean + mixed / (spread + 1e-3) * (place - centre)


class ErrorModel:
    """The errors of all orders for one set of sums, whose bins have their means at `x0`.

    `higher_sums` passes over the series again, for three times the orders. Only heavy tails
    need that.
    """

    def __init__(self, sums: Sums, x0: Floats, lag: int, higher_sums: Callable[[], Sums]) -> None:
        self._sums, self._used, self._lag = sums, sums.counts >= 3, lag
        self._x0, self._x_variance = x0[self._used], sums.position()[1][self._used]
        self._n, self._overlaps = sums.counts[self._used], sums.overlap_counts[self._used]
        self.filled = sums.counts >= MIN_COUNT
        self._tail_sums: Sums | None = None
        if not self.filled.any():
            return
        self._drift, scatter, _ = self._moments(1)
        self._independent = self._n**2 / (self._n + self._overlaps)
        self._width = self._smooth(scatter)
        self._independent = self._variance(1)[1]
        self._width = self._smooth(scatter)
        self.filled[self._used] &= self._independent >= _MIN_INDEPENDENT
        if any(self._over_gaussian(k) > _HEAVY_TAIL**k for k in (2, 4)):
            self._tail_sums = higher_sums()
            self._width = self._smooth(scatter)

    def errors(self, order: int) -> Floats:
        """The error of each bin's mean of this power of the increment."""
        result = np.full(len(self.filled), np.nan)
        if self.filled.any():
            variance, independent = self._variance(order)
            noise = np.sqrt(variance / independent) * self._allowance_for_unseen(order)
            result[self._used] = _widened(noise, self._curvature_bias(order, noise))
        return np.where(self.filled, np.inf if self.unknown(order) else result, np.nan)

    def unknown(self, order: int) -> bool:
        """Whether the record holds too few of the increments that carry this power's mean."""
        return self._allowance_for_unseen(order) > 2

    def _allowance_for_unseen(self, order: int) -> float:
        """A record with few large increments has probably missed still larger ones."""
        if order == 1:
            return 1.0  # Those up and those down cancel, and show in the spread if they do not.
        return 1 + _FEWEST_LARGE * order**2 / self._large_increments(ceil(order / 2))

    def _large_increments(self, order: int) -> float:
        """How many increments carry this power's variance: Kish's effective number.

        It is infinite unless the tails are heavy.
        """
        if self._tail_sums is None:
            return np.inf
        sums, weights = self._tail_sums, self._per_gaussian(order)
        m1, variance, _ = (column[self._used] for column in sums.power(order))
        m2, spread, _ = (column[self._used] for column in sums.power(2 * order))
        m3 = sums.power(3 * order)[0][self._used]
        fourth = spread + m2**2 - 4 * m3 * m1 + 6 * m2 * m1**2 - 3 * m1**4
        pairs = (self._n @ (variance * weights)) ** 2 / (self._n @ (fourth * weights * weights))
        # One large move lies in as many pairs as the lag, though in some of them only in part.
        return float(np.fmax(pairs / ((self._lag + 1) / 2), 1))

    def _neighbours(self, pairs: float, order: int) -> Neighbours:
        """Pools of so many independent `pairs`, or more if this power has heavy tails."""
        share = _POOL_OF_LARGE / self._large_increments(order)
        return Neighbours(self._independent, max(pairs, share * self._independent.sum()))

    def _per_gaussian(self, order: int) -> Floats:
        """One over the variance that this power would have if the increments were Gaussian."""
        gaussian = _gaussian_variance(order, self._drift, self._width)
        return np.where(gaussian > 0, 1 / gaussian, 0)

    def _over_gaussian(self, order: int) -> float:
        ratios = self._moments(order)[1] * self._per_gaussian(order)
        return float(np.average(ratios, weights=self._n))

    def _moments(self, order: int) -> tuple[Floats, Floats, Floats]:
        """The mean, the variance about the bin's own slope, and the overlaps' summed covariance.

        The slope is removed because x0 moves with the sample, and the truth along with it.
        """
        mean, variance, mixed = (column[self._used] for column in self._sums.power(order))
        explained = np.where(self._x_variance > 0, mixed**2 / self._x_variance, 0)
        scatter = np.maximum(variance - explained, 0) * (self._n - 1) / (self._n - 2)
        return mean, scatter, self._sums.overlap_covariance(order)[self._used]

    def _smooth(self, scatter: Floats) -> Floats:
        """The variance of the increments, from a local line through its logarithm."""
        freedom = np.maximum(self._independent - 1, 1)
        unbiased = np.log(scatter * (1 + 1 / freedom)) + 1 / freedom
        weights = np.where(scatter > 0, freedom, 0)
        near = self._neighbours(_POOL_FOR_WIDTH, order=1)
        return np.nan_to_num(np.exp(near.trend(np.where(scatter > 0, unbiased, 0), weights)))

    def _variance(self, order: int) -> tuple[Floats, Floats]:
        """The variance of this power, and the number of independent pairs that each bin is worth.

        Dividing by the variance that Gaussian increments would give makes bins comparable.
        """
        _, scatter, covariance = self._moments(order)
        n, overlaps = self._n, self._overlaps
        per_gaussian = self._per_gaussian(order)
        near = Neighbours(self._independent, _POOL_FOR_WIDTH)
        wide = self._neighbours(_POOL_FOR_SHAPE * order**2, order)
        squares, independent = n * scatter * per_gaussian, self._independent
        # Deviations were taken from the bin's own mean, which costs one independent pair.
        for _ in range(3 if overlaps.any() else 0):
            level = near.total(squares) / near.total(n - n / independent)
            shared = near.total(covariance * per_gaussian) / level
            shared += near.total(overlaps / independent)
            correlation = np.clip(np.nan_to_num(shared / near.total(overlaps)), 0, 1)
            independent = n**2 / (n + 2 * correlation * overlaps)
        shape = wide.total(squares) / wide.total(n - n / independent)
        # Like Student's t, this allows for the pooled variance being uncertain itself.
        allowance = np.minimum(1 + order**3 * np.sqrt(shape) / wide.total(independent), 2)
        variance = allowance**2 * shape * _gaussian_variance(order, self._drift, self._width)
        return np.where(np.isfinite(shape), variance, scatter), independent

    def _curvature_bias(self, order: int, noise: Floats) -> Floats:
        """How far averaging over the bin moves a curved coefficient from its value at x0."""
        bias, known = np.zeros(len(noise)), np.flatnonzero(self.filled[self._used])
        if len(known) >= 3:
            three = np.clip(np.arange(len(known)), 1, len(known) - 2) + np.array([[-1], [0], [1]])
            x, y = self._x0[known][three], self._moments(order)[0][known][three]
            weights = 1 / ((x - np.roll(x, 1, axis=0)) * (x - np.roll(x, 2, axis=0)))
            bend, doubt = (weights * y).sum(0), ((weights * noise[known][three]) ** 2).sum(0)
            bias[known] = np.sqrt(np.maximum(bend**2 - doubt, 0)) * self._x_variance[known]
        return bias


def _widened(noise: Floats, bias: Floats) -> Floats:
    """The error whose 95% interval still holds the truth when the estimate is off by `bias`."""
    # Up to a bias of one error the sum in quadrature is exact to 1%; beyond, one tail counts.
    return np.where(bias < noise, np.hypot(noise, bias), (bias + _ONE_TAIL * noise) / Z95)


def _gaussian_variance(order: int, mean: Floats, variance: Floats) -> Floats:
    """The variance of a Gaussian variable's power, as a sum of positive terms."""
    moments = [np.ones_like(mean), mean]
    for k in range(2, order):
        moments.append(mean * moments[-1] + (k - 1) * variance * moments[-2])
    terms = [
        comb(order, j) * perm(order, j) * variance**j * moments[order - j] ** 2
        for j in range(1, order + 1)
    ]
    return np.sum(terms, axis=0)
