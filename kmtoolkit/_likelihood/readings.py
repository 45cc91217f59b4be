"""Readings in the order in which they were taken: the form in which a filter takes its data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kmtoolkit._likelihood.dynamics import Extent
from kmtoolkit._likelihood.rounding import rounding_step
from kmtoolkit._likelihood.start import Start
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import kernel

# So many values describe where the readings lie.
_SAMPLE = 256
_SHARES = (np.arange(_SAMPLE) + 0.5) / _SAMPLE
# With fewer runs, their first readings are too few to show where runs tend to start.
_MANY_RUNS = 16
# A shortened record keeps this many stretches from all over the whole.
_STRETCHES = 20
# A reading that crosses a level is likely to be noisy, so no run is started so soon after one.
_DELAY = 6


@dataclass(frozen=True)
class Blur:
    """A sensor in numbers: the variance of its noise, and the length of its exposure.

    No exposure reaches back past the reading before, so inf stands for each whole interval.
    """

    variance: float = 0.0
    exposure: float = 0.0


class Filtered(NamedTuple):
    """What a filter gives.

    For each reading, its log density given those before and, if asked for, the chance of a lower
    one. Then the mean and the variance of x at the last reading.
    """

    log_density: Floats
    below: Floats
    last_state: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Readings:
    """The values that are present, each with the time since the one before.

    That interval is inf for the first of a run. `rounding` is the step between the values that the
    instrument can show, or 0. With `weights`, each value stands for so many in the `sample`.
    If the runs were `cut` from a longer one, where they start says nothing.
    """

    values: Floats
    intervals: Floats
    rounding: float = 0.0
    weights: Floats | None = None
    cut: bool = False

    @classmethod
    def of(cls, series: Series) -> Readings:
        values, firsts = series.flat, np.asarray(series.starts[:-1])
        if series.dt and not np.isnan(values).any():
            intervals = np.full(len(values), series.dt)
        else:
            present = np.flatnonzero(~np.isnan(values))
            values, firsts = values[present], np.searchsorted(present, firsts)
            if series.dt:
                intervals = series.dt * np.diff(present, prepend=0)
            else:
                intervals = np.diff(series.flat_times[present], prepend=0)
        intervals[firsts[firsts < len(values)]] = np.inf
        if series.period:
            values = np.unwrap(values, period=series.period)
        # numba compiles once for arrays that it may write to, and again for any others.
        return cls(np.array(values, dtype=float), intervals, rounding_step(series.flat))

    def __len__(self) -> int:
        return len(self.values)

    def folded(self, period: float) -> Readings:
        """The same path moved by whole periods to stay near zero, with a new run at each move."""
        turns = _turns(self.values / period)
        moves = np.flatnonzero((np.diff(turns) != 0) & np.isfinite(self.intervals[1:])) + 1
        restarts = self.values[moves - 1] - period * turns[moves]
        values = np.insert(self.values - period * turns, moves, restarts)
        intervals = np.insert(self.intervals, moves, np.inf)
        return replace(self, values=values, intervals=intervals, cut=True)

    def leading_up_to(self, chosen: np.ndarray, history: int) -> tuple[Readings, np.ndarray]:
        """The `chosen` readings, each after so many before it, and their places among those."""
        kept = np.zeros(len(self), dtype=bool)
        kept[np.maximum(chosen[:, None] - np.arange(history + 1), 0)] = True
        at = np.flatnonzero(kept)
        intervals = np.where(np.diff(at, prepend=-2) > 1, np.inf, self.intervals[at])
        some = replace(self, values=self.values[at], intervals=intervals, weights=None, cut=True)
        return some, np.searchsorted(at, chosen)

    def latest(self, most: int) -> Readings:
        intervals = self.intervals[-most:].copy()
        intervals[0] = np.inf
        return replace(self, values=self.values[-most:], intervals=intervals)

    def shortened(self, most: int) -> Readings:
        """At most `most` readings, in stretches from all over the record."""
        if len(self) <= most:
            return self
        length = most // _STRETCHES
        firsts = np.linspace(0, len(self) - length, _STRETCHES).astype(int)
        at = (firsts[:, None] + np.arange(length)).ravel()
        intervals = self.intervals[at]
        intervals[::length] = np.inf
        cut = self.runs_seen < _MANY_RUNS
        return replace(self, values=self.values[at], intervals=intervals, cut=cut)

    @cached_property
    def firsts(self) -> np.ndarray:
        """The index of each run's first reading."""
        return np.flatnonzero(np.isinf(self.intervals))

    @property
    def runs_seen(self) -> int:
        """The number of first readings that show where runs start."""
        return 0 if self.cut else len(self.firsts)

    @property
    def count(self) -> int:
        """The number of readings that follow another."""
        return len(self) - len(self.firsts)

    @cached_property
    def shortest(self) -> float:
        return float(self.intervals.min())

    @cached_property
    def short(self) -> float:
        """An interval that three quarters of all reach."""
        some = _spread_out(self.intervals[np.isfinite(self.intervals)])
        return float(np.quantile(some, 0.25, method="lower"))

    @cached_property
    def sample(self) -> Floats:
        """Evenly spaced quantiles of the values."""
        if self.weights is None or np.ptp(self.weights) == 0:
            return _quantiles(self.values)
        return np.quantile(self.values, _SHARES, weights=self.weights, method="inverted_cdf")

    @cached_property
    def extent(self) -> Extent:
        centre = float(self.values.mean())
        spread = float(np.abs(self.values - centre).mean())
        return Extent(float(self.values.min()), float(self.values.max()), centre, spread)

    @cached_property
    def start(self) -> Start:
        """Runs start where many of them are seen to, or else wherever the readings lie."""
        firsts = self.values[self.firsts]
        if self.runs_seen >= _MANY_RUNS:
            return Start(_quantiles(firsts), float(firsts.mean()), float(firsts.var()))
        mean, variance = self.extent.centre, float(self.values.var())
        if (farthest := float(np.abs(firsts - mean).max())) ** 2 < 16 * variance:
            return Start(self.sample, mean, variance)
        # A run was released far from where it settles, so nothing is assumed of its start.
        return Start(mean + farthest * np.linspace(-5, 5, _SAMPLE), mean, 25 / 3 * farthest**2)


@kernel
def _turns(path: Floats) -> Floats:
    """A whole number near each value, which changes some readings after it is left behind."""
    turns, current, due = np.empty(len(path)), np.rint(path[0]), -1
    for n in range(len(path)):
        if due < n and abs(path[n] - current) > 1:
            due = n + _DELAY
        if n == due or abs(path[n] - current) > 4:
            current = np.rint(path[n])
        turns[n] = current
    return turns


def _spread_out(values: Floats) -> Floats:
    most = 64 * _SAMPLE
    if len(values) <= most:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=most)]


def _quantiles(values: Floats) -> Floats:
    ordered = np.sort(_spread_out(values))
    return ordered[(_SHARES * len(ordered)).astype(int)]
