"""Steps with the part that the present value explains taken out."""

from functools import cached_property

import numpy as np
from scipy.linalg import solveh_banded

from kmtoolkit._diagnose.record import Record
from kmtoolkit._support.checks import Floats

# The mean of |z| for a unit Gaussian.
MEAN_SIZE = np.sqrt(2 / np.pi)
_BOUND = 3.0  # Standard deviations at which a step is cut off: few Gaussian steps are longer.
_NOISE_SAMPLE = 2048  # Steps enough to see whether there is any noise in them.
_LEAST_CORRELATION, MOST_CORRELATION = 0.02, 0.995  # Formulas in it divide by 0 at 0 and 1.
EARLIER = ((0, -1), (-1, -2), (-2, -3), (-3, -6))  # Earlier steps, by the offsets of their ends.


def spread_knots(x: Floats, count: int) -> Floats:
    """Points spaced half by rank and half by value, which covers crowds and barriers alike."""
    spare = min(5 / len(x), 0.05)
    share = np.linspace(spare, 1 - spare, 1024)
    quantiles = np.sort(x)[(share * len(x)).astype(int)]
    position = share + (quantiles - quantiles[0]) / (np.ptp(quantiles) or 1.0)
    knots = np.interp(np.linspace(position[0], position[-1], count), position, quantiles)
    knots[[0, -1]] = x.min(), x.max()
    knots = np.unique(knots)
    return knots if len(knots) > 1 else knots[0] + np.array([0.0, 1.0])


def _shifted(sums: Floats) -> Floats:
    """Sums over cells, each moved from the knot at the cell's start to the one at its end."""
    return np.concatenate([[0.0], sums[:-1]])


def _under_hats(total: Floats, upper: Floats) -> Floats:
    """Share each cell's `total` between its two knots, of which the second gets `upper`."""
    return total - upper + _shifted(upper)


class Smoother:
    """Piecewise-linear regression on x, apart for each class of sampling interval."""

    def __init__(self, x: Floats, intervals: Floats | None = None) -> None:
        self.classes, group = 1, np.zeros(len(x), dtype=np.intp)
        if intervals is not None and np.isfinite(intervals).any():
            self.classes = int(np.clip(len(x) // 200, 1, 8))
            edges = np.nanquantile(intervals, np.arange(1, self.classes) / self.classes)
            group = np.searchsorted(edges, intervals)
        self.knots = spread_knots(x, max(3, round(0.7 * (len(x) / self.classes) ** (1 / 3))))
        cell = np.searchsorted(self.knots[1:-1], x)
        self.weight = (x - self.knots[cell]) / np.diff(self.knots)[cell]
        self.cell = cell + len(self.knots) * group
        self.size = len(self.knots) * self.classes
        self._moments = [self._sum(w) for w in (None, self.weight, self.weight**2)]

    def _sum(self, values: Floats | None) -> Floats:
        return np.asarray(np.bincount(self.cell, values, self.size), dtype=float)

    def _project(self, values: Floats) -> tuple[Floats, list[Floats]]:
        """The sums of the known values under each hat function, and the moments of the hats."""
        moments = self._moments
        if len(unknown := np.flatnonzero(np.isnan(values))):
            values = values.copy()
            values[unknown] = 0.0
            cell, weight = self.cell[unknown], self.weight[unknown]
            moments = [m - np.bincount(cell, weight**k, self.size) for k, m in enumerate(moments)]
        return _under_hats(self._sum(values), self._sum(values * self.weight)), moments

    def _evaluate(self, nodes: Floats) -> Floats:
        # Indices that are known to be in range need no check, which would double the time.
        values = np.diff(nodes).take(self.cell, mode="clip")
        values *= self.weight
        return np.add(values, nodes.take(self.cell, mode="clip"), out=values)

    def nodes(self, values: Floats) -> Floats:
        """The least-squares fit at the knots. NaN values take no part."""
        sums, (m0, m1, m2) = self._project(values)
        gram = [_shifted(m1 - m2), m0 - 2 * m1 + m2 + _shifted(m2) + 1e-7]
        return solveh_banded(gram, sums, check_finite=False)

    def mean(self, values: Floats) -> Floats:
        """The least-squares fit at each sample."""
        return self._evaluate(self.nodes(values))

    def slopes(self, values: Floats) -> Floats:
        """The slope of the least-squares fit at each sample."""
        widths = np.diff(np.tile(self.knots, self.classes))
        return (np.diff(self.nodes(values)) / widths).take(self.cell)

    def level(self, values: Floats) -> Floats:
        """A local average at each sample, which unlike `mean` keeps positive values positive."""
        sums, (m0, m1, _) = self._project(values)
        return self._evaluate(sums / np.maximum(_under_hats(m0, m1), 1e-9))

    def residual(self, values: Floats) -> Floats:
        """What the fit leaves, with 0 in place of NaN."""
        left = values - self.mean(values)
        left[np.isnan(left)] = 0.0
        return left

    def standardise(self, values: Floats) -> tuple[Floats, Floats]:
        """The residuals in units of their local spread, and that spread."""
        left = values - self.mean(values)
        spread = np.maximum(self.level(np.abs(left)) / MEAN_SIZE, 1e-7)
        return left / spread, spread


class Steps:
    """The steps around each anchor of a record.

    They are measured in a coordinate that grows only logarithmically far from the centre. Such a
    change keeps a diffusion a diffusion, and stops one excursion from deciding a test.
    """

    def __init__(self, record: Record, correlation_time: float) -> None:
        self.record = record
        self._memory_time = correlation_time
        self._coordinates: dict[int, Floats] = {}
        self.x = self.coordinate(0)
        self.ahead = self.smoother(1)
        self.forward, self.spread = self.standardised(0, 1, self.ahead)

    def coordinate(self, offset: int) -> Floats:
        if offset not in self._coordinates:
            values = self.record.at(offset)
            self._coordinates[offset] = values if self.record.period else 3 * np.arcsinh(values / 3)
        return self._coordinates[offset]

    @cached_property
    def stretch(self) -> Floats | float:
        """How much longer a step from each anchor is in the values than in the coordinate."""
        return 1.0 if self.record.period else np.cosh(self.x / 3)

    def change(self, start: int, stop: int) -> Floats:
        return self.record.difference(self.coordinate(stop), self.coordinate(start))

    @cached_property
    def correlation(self) -> float:
        """That of successive samples within a well: the mean slope of one against the other."""
        slope = 1 + np.mean(self.ahead.slopes(self.change(0, 1)))
        return float(np.clip(slope, _LEAST_CORRELATION, MOST_CORRELATION))

    @cached_property
    def behind(self) -> Smoother:
        return self.ahead if self.record.series.dt else self.smoother(-1)

    @cached_property
    def earlier(self) -> list[tuple[Floats, Floats]]:
        """The `EARLIER` steps in standard deviations, each with that deviation."""
        return [self.standardised(start, stop, self.behind) for start, stop in EARLIER]

    def smoother(self, offset: int) -> Smoother:
        """Regression on the present value and on the time to the sample at `offset`."""
        return Smoother(self.x, None if self.record.series.dt else self.record.interval(0, offset))

    def growth(self, start: int, stop: int) -> Floats | float:
        """How the size of a step depends on its interval, as a multiple of the usual size."""
        if self.record.series.dt or not self._memory_time > 0:
            return 1.0
        rate = 2 / min(self._memory_time, 1e9 * self.record.tau)
        usual = np.expm1(-rate * self.record.tau * abs(stop - start))
        return np.sqrt(np.expm1(-rate * self.record.interval(start, stop)) / usual)

    def standardised(self, start: int, stop: int, smoother: Smoother) -> tuple[Floats, Floats]:
        """The change between two offsets in standard deviations, and that deviation."""
        growth = self.growth(start, stop)
        scores, spread = smoother.standardise(self.change(start, stop) / growth)
        return scores, spread * growth

    @cached_property
    def noiseless(self) -> bool:
        """Whether each value follows from the last, so that there are no random steps to test.

        A step then lies on the line through the steps from the two nearest values.
        """
        few = slice(None, None, self.record.size // _NOISE_SAMPLE + 1)
        order = np.argsort(self.record.now[few])
        x = self.record.now[few][order]
        change = self.record.difference(self.record.next[few][order], x)
        share = (x[1:-1] - x[:-2] + 1e-12) / (x[2:] - x[:-2] + 2e-12)
        off = change[1:-1] - (1 - share) * change[:-2] - share * change[2:]
        return bool(np.mean(np.abs(off)) < 1e-4 * np.mean(np.abs(change)))


def direction(scores: Floats) -> Floats:
    """A bounded measure of a step, so that heavy tails leave the tests calibrated."""
    return np.clip(scores, -_BOUND, _BOUND)


def size(scores: Floats) -> Floats:
    """A bounded measure of a step's length."""
    return np.minimum(np.abs(scores), _BOUND)
