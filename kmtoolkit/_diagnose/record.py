"""A series seen from a set of anchor samples, each with its own past and future."""

from collections.abc import Callable
from functools import cached_property, wraps
from weakref import WeakKeyDictionary

import numpy as np

from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

LEAST_PAIRS = 20
# Longer series are examined at this many evenly spread samples, which bounds time and memory.
# They show a correlation of 0.009 between steps, and less than that does a fit no harm.
MOST_ANCHORS = 125_000
_SAMPLE = 8192


class Record:
    """The samples that have a successor `lag` samples later, in steps that do not overlap.

    Values are shifted and divided by `scale`, so that no check depends on their units. `now` and
    `next` are the two ends of each step. `rounding` is the step to which the readings are rounded.
    """

    def __init__(
        self, series: Series, lag: int = 1, most: int = MOST_ANCHORS, rounding: float = 0.0
    ) -> None:
        self.series, self.lag, self.rounding = series, lag, rounding
        size = len(series.flat)
        stride = max(1, -(-size // (most * lag)))
        index = np.arange(0, size - lag * (stride - 1), lag * stride)
        if stride > 1:
            # Unequal strides, since equal ones could keep meeting a gap or the end of a run.
            index += lag * np.random.default_rng(0).integers(stride, size=len(index))
            if lag == 1 and most == MOST_ANCHORS:
                # A single jump would most likely fall between the anchors.
                longest = int(np.fmax(np.abs(np.diff(series.flat)), 0).argmax())
                index[min(longest // stride, len(index) - 1)] = longest
        counts = np.diff(np.searchsorted(index, series.starts))
        self.index = index
        self.first, self.end = (
            np.repeat(v, counts) for v in (series.starts[:-1], series.starts[1:])
        )
        now, after = series.flat[index], self._read(series.flat, 1)
        keep = np.isfinite(now + after)
        self.index, self.first, self.end = index[keep], self.first[keep], self.end[keep]
        self.size = len(self.index)
        self.pairs = min(self.size * stride, size // lag)
        self.centre, self.scale, self.period = 0.0, 1.0, series.period
        now, after = now[keep], after[keep]
        if self.size:
            self._normalise(now, after)
        self.now, self.next = self._scaled(now), self._scaled(after)
        if self.period and self.size and np.abs(self.next - self.now).max() < np.pi:
            # No step crosses the seam, so the series is an ordinary one on a cut circle.
            self.period = None

    def _read(self, source: Floats, offset: int) -> Floats:
        wanted = self.index + offset * self.lag
        values = source.take(wanted, mode="clip").astype(float, copy=False)
        values[wanted >= self.end if offset > 0 else wanted < self.first] = np.nan
        return values

    def _normalise(self, now: Floats, after: Floats) -> None:
        both = np.concatenate([now, after])
        if self.period:
            # Put the seam where the fewest samples are.
            half = self.period / 2
            counts, edges = np.histogram(wrap(both, self.period), 64, (-half, half))
            crowding = sum(np.roll(counts, k) / (1 + k * k) for k in range(-16, 17))
            self.centre = edges[np.argmin(crowding)] + self.period * (1 / 128 + 1 / 2)
            self.scale, self.period = self.period / (2 * np.pi), 2 * np.pi
        else:
            self.centre = float(np.median(sampled(both)))
            self.scale = float(np.mean(np.abs(both - self.centre))) or 1.0

    def _scaled(self, values: Floats) -> Floats:
        values = values - self.centre
        return (wrap(values, self.series.period) if self.series.period else values) / self.scale

    def at(self, offset: int) -> Floats:
        """The value `offset` steps after each anchor; NaN in a gap or outside its run."""
        if offset in (0, 1):
            return self.next if offset else self.now
        return self._scaled(self._read(self.series.flat, offset))

    def interval(self, start: int = 0, stop: int = 1) -> Floats:
        """The time between two offsets."""
        if self.series.times is None or self.series.dt:
            return np.full(self.size, abs(stop - start) * self.lag * (self.series.dt or 1.0))
        return np.abs(self._read(self.series.times, stop) - self._read(self.series.times, start))

    def difference(self, after: Floats, before: Floats) -> Floats:
        """A change of value, taken the short way round on a circle."""
        return wrap(after - before, self.period) if self.period else after - before

    @cached_property
    def tau(self) -> float:
        return float(self.series.dt * self.lag if self.series.dt else self.interval().mean())

    def rounding_share(self) -> float:
        """The share of the variance of a step that is due to the rounding of its two ends."""
        variance = np.mean(self.difference(self.next, self.now) ** 2) * self.scale**2
        return float(self.rounding**2 / 6 / variance) if variance else 1.0


def sampled(values: Floats) -> Floats:
    """Enough of the values, from all over, to find their quantiles. NaNs are left out."""
    # An odd stride cannot keep meeting the gaps of every second sample.
    some = values[:: (len(values) // _SAMPLE + 1) | 1]
    some = some[~np.isnan(some)]
    return some if len(some) else values[~np.isnan(values)]


def wrap(values: Floats, period: float) -> Floats:
    return values - period * np.round(values / period)


def ranks(values: Floats, seed: int = 0) -> Floats:
    """Map to (0, 1), uniformly. Ties are ordered at random, so that time leaves no trace."""
    # Far above the rounding of the arithmetic, and far below any real difference.
    jitter = 1e-11 * np.random.default_rng(seed).random(len(values))
    result = np.empty(len(values))
    result[np.argsort(values + jitter * (1 + np.abs(values)))] = np.arange(0.5, len(values))
    return result / len(values)


def checked_record(series: Series) -> Record:
    """The record at lag 1, or an error if nothing can be learnt from it."""
    record = Record(series)
    if record.size < LEAST_PAIRS:
        raise InputError(
            f"The series has {record.size} pairs of successive values, which is too few. "
            f"At least {LEAST_PAIRS} are needed."
        )
    if np.array_equal(record.now, record.next):
        raise InputError("The series is constant. Give one whose values change.")
    return record


def once_per_series[T](check: Callable[[Series], T]) -> Callable[[Series], T]:
    """Keep a check's result while its series lives, so that many fits pay for it once."""
    results: WeakKeyDictionary[Series, T] = WeakKeyDictionary()

    @wraps(check)
    def remembered(series: Series) -> T:
        if series not in results:
            results[series] = check(series)
        return results[series]

    return remembered
