"""The slowest and the fastest time on which the series forgets."""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._diagnose.record import LEAST_PAIRS, Record, sampled
from kmtoolkit._diagnose.steps import Smoother
from kmtoolkit._support.checks import Floats

# A random walk seldom passes for a stationary record of this many correlation times.
LEAST_CORRELATION_TIMES = 25
_ANCHORS = 30_000
_MANY_RUNS = 10
_ONE_TIME = np.exp(-1)


@dataclass(frozen=True)
class Autocorrelation:
    """The autocorrelation at roughly geometric lags. `returns` is False if it may never decay."""

    lags: Floats
    correlation: Floats
    rates: Floats
    time: float
    returns: bool


def autocorrelation(record: Record) -> Autocorrelation:
    """Follow the autocorrelation until it has vanished, and find where it falls to 1/e."""
    few = record if record.size <= _ANCHORS else Record(record.series, most=_ANCHORS)
    longest = int((few.end - few.first).max())
    offsets = np.unique(np.geomspace(1, longest, int(4 * np.log2(longest)) + 2).round().astype(int))
    rows: list[tuple[float, float, float]] = []
    crossed, many_runs = np.inf, len(record.series.starts) > _MANY_RUNS
    for offset in np.union1d([1, 2, 3], offsets).tolist():
        start, stop = few.now, few.at(offset)
        known = np.isfinite(stop)
        if offset > max(5 * crossed, 12) or (offset > 1 and known.sum() < few.size / 3):
            break
        if offset > 1 and known.sum() < LEAST_PAIRS:
            break
        value, error = _correlation(start[known], stop[known], few.period is not None, many_runs)
        intervals = few.interval(0, offset)[known]
        rows.append((intervals.mean(), _at_mean_interval(value, intervals), error))
        if rows[-1][1] < _ONE_TIME:
            crossed = min(crossed, offset)
    lags, values, errors = np.array(rows).T
    time = _correlation_time(lags, values)
    span = record.tau * record.pairs
    decays = crossed < np.inf or bool(np.any(1 - values > 4 * errors * np.sqrt(lags / lags[0])))
    noise = 2 * np.sqrt(max(min(time / span, 1.0), 1 / few.size))
    clear = np.logical_and.accumulate((values > min(noise, 0.3)) & (values < 1))
    rates = -np.log(np.where(clear, values, np.nan)) / lags
    # The first lag's rate (Dickey and Fuller's statistic) catches most of the walks that do. It
    # is too low for a smooth series, so it is not asked about a long record.
    count = span / time if time else np.inf
    if count < 4 * LEAST_CORRELATION_TIMES:
        count = min(count, span / lags[0] * (1 - values[0]) * 1.25)
    return Autocorrelation(lags, values, rates, time, decays and count > LEAST_CORRELATION_TIMES)


def _correlation(
    start: Floats, stop: Floats, circular: bool, relaxing: bool
) -> tuple[float, float]:
    """The slope of `stop` on `start`, and its error if the pairs were independent.

    In a steady state the slope is the autocorrelation, and unlike that it also holds for runs that
    are still relaxing. Weighting by a bounded function of `start` tames heavy tails, and changes
    nothing if the drift is linear.
    """
    x, y = (np.exp(1j * start), np.exp(1j * stop)) if circular else (start, stop)
    x, y = x - x.mean(), y - y.mean()
    weight = x.conj() if circular else np.clip(x, -4.0, 4.0)
    weight = weight - weight.mean()
    norm = abs(weight @ x)
    if norm < 1e-12 * len(x):
        return np.nan, np.nan
    slope = weight @ y / norm
    error = np.linalg.norm(weight * (y - slope * x)) / norm
    if not relaxing:
        # A wandering record may be more spread at the ends of the pairs than at their starts.
        slope /= max(1.0, float(np.abs(y).mean() / np.abs(x).mean()))
    return float(np.clip(abs(slope) if circular else slope, -1, 1)), float(error)


def _at_mean_interval(value: float, intervals: Floats) -> float:
    """Turn a mean of exp(-rate t) over unequal intervals into exp(-rate mean(t))."""
    if not 0 < value < 1 or np.ptp(intervals) == 0:
        return value
    t = intervals[:: len(intervals) // 4000 + 1]
    t = t / t.mean()
    rate = -np.log(value)
    for _ in range(30):
        terms = np.exp(-rate * (t - t.min()))
        rate += (np.log(terms.mean() / value) - rate * t.min()) * terms.sum() / (terms @ t)
    return float(np.exp(-rate))


def _correlation_time(lags: Floats, values: Floats) -> float:
    below = np.flatnonzero(values < _ONE_TIME)
    if len(below) == 0:
        return float(-lags[-1] / np.log(values[-1])) if values[-1] < 1 - 1e-9 else np.inf
    k = below[0]
    if k == 0:
        return float(-lags[0] / np.log(values[0])) if values[0] > 0 else 0.0
    logs = -np.log(np.maximum(values[k - 1 : k + 1], 0.05))
    return float(np.interp(1.0, logs, lags[k - 1 : k + 1]))


def local_relaxation(record: Record) -> float:
    """Tau times the rate of relaxation within a well, which a slow barrier crossing can hide.

    For a linear drift of rate a, the present value explains a share (1 - exp(-a tau)) / 2 of the
    variance of a step.
    """
    start, stop = record.now, record.next
    if not record.period:
        low, high = np.quantile(sampled(start), [0.002, 0.998])
        inside = (start >= low) & (start <= high)
        start, stop = start[inside], np.clip(stop[inside], 2 * low - high, 2 * high - low)
    change = record.difference(stop, start)
    change = change - change.mean()
    smoother = Smoother(start)
    fitted = smoother.mean(change)
    explained = fitted @ fitted / (change @ change or 1.0)
    chance = (smoother.size + 2 * np.sqrt(2 * smoother.size)) / len(start)
    # Far from the steady state the drift explains more than that, but it is no steeper.
    pulls = -smoother.slopes(change)
    # Hops between wells swell the variance and hide that share. The typical slope still shows.
    low, middle, high = np.quantile(sampled(pulls), [0.25, 0.5, 0.75])
    typical = middle - (high - low) / np.sqrt(smoother.size)
    shares = [2 * (explained - chance), np.abs(pulls).mean(), typical]
    by_share, by_steepness, by_slope = -np.log1p(-np.clip(shares, 0.0, 0.98))
    return float(max(min(by_share, 1.5 * by_steepness), by_slope))
