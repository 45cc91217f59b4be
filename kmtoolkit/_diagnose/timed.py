"""The readings of a series with their times, and the least-squares fit of a baseline to them."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats

type Design = Callable[[Floats], Floats]

_SAMPLE = 4096  # Enough values to find a range or a typical interval from.
_CHUNK = 2**15  # Rows of a design matrix that are held at a time.
_TAIL = 0.005  # The share of the values at each end that may be wild.
# Sensor noise does not shrink with the interval, so a short step gets no more weight than this.
_MOST_WEIGHT = 2.0
# In pure differences a slope could not be told from the constant, so the filter forgets this often.
_FEWEST_RELAXATIONS = 10


class TimedReadings:
    """The values that are present, centred, divided by `scale` and with wild ones pulled in.

    `interval` is the typical time from one reading to the next.
    """

    def __init__(self, series: Series) -> None:
        self._series = series
        flat, times = series.flat, series.flat_times
        missing = np.isnan(flat)
        self.present = ~missing if missing.any() else slice(None)
        self.times, values = times[self.present], flat[self.present]
        self.size, self.start, self.span = len(values), self.times.min(), np.ptp(self.times)

        sample = np.sort(values[:: self.size // _SAMPLE + 1])
        spare = int(np.ceil(_TAIL * len(sample)))
        low, high = sample[spare], sample[-spare - 1]
        self.scale = float(high - low) or 1.0
        scaled = values - (low + high) / 2
        scaled /= self.scale
        self.values = np.clip(scaled, -1, 1, out=scaled).astype(np.float32)

        self.interval = series.dt or float(np.median(np.abs(np.diff(self.times[:_SAMPLE]))))
        self.even = bool(series.dt) and len(series.starts) == 2 and self.size == len(flat)
        self.overlap = False
        self._spacing = np.ones(())
        if not self.even:
            elapsed = np.diff(self.times)
            self.overlap = bool(elapsed.min() <= 0)
            run = np.repeat(np.arange(len(series.starts) - 1), np.diff(series.starts))
            self._spacing = np.where(np.diff(run[self.present]), np.inf, elapsed / self.interval)

    @cached_property
    def order(self) -> NDArray[np.intp] | slice:
        """What puts the readings in the order of their times, where runs overlap."""
        return np.argsort(self.times, kind="stable") if self.overlap else slice(None)

    def as_series(self, values: Floats) -> Series:
        """The series with these values in place of its readings."""
        flat = np.full(self._series.size, np.nan)
        flat[self.present] = values
        return self._series.with_values(flat)

    def whitener(self, values: Floats) -> Whitener:
        """The filter that takes out the correlation between successive `values`."""
        return self._whitener(values[self._pairs], values[self._pairs + 1])

    def _whitener(self, before: Floats, after: Floats) -> Whitener:
        forgotten = np.mean((after - before) ** 2) / (np.var(before) + np.var(after) or 1.0)
        correlation = np.clip(1 - forgotten, 1e-3, 1 - _FEWEST_RELAXATIONS / self.size)
        return Whitener(float(correlation), self._spacing)

    @cached_property
    def _pairs(self) -> NDArray[np.intp]:
        """The first readings of some steps of the usual length, from all over the record."""
        rng = np.random.default_rng(0)
        firsts = rng.choice(self.size - 1, min(self.size - 1, _SAMPLE), replace=False)
        usual = firsts if self.even else firsts[self._spacing[firsts] < 2]
        return usual if len(usual) else firsts

    def regress(self, design: Design) -> Floats:
        """The weight of each column of the design, beside a constant (Prais and Winsten).

        A plain fit to a sample shows how its residuals are correlated, and the fit to all the
        readings allows for that.
        """
        ends = np.concatenate([self._pairs, self._pairs + 1])
        columns = np.column_stack([np.ones(len(ends)), design(self.times[ends])])
        plain = np.linalg.lstsq(columns.T @ columns, columns.T @ self.values[ends], rcond=1e-10)[0]
        whiten = self._whitener(*np.split(self.values[ends] - columns @ plain, 2))
        gram: Floats = np.zeros(())
        for part in self._parts(overlap=1):
            values = self.values[part]
            rows = whiten(
                np.vstack([np.ones_like(values), design(self.times[part]).T, values]), part
            )
            rows = rows.astype(float)
            gram = gram + rows @ rows.T
        norms = np.sqrt(gram.diagonal()[:-1]) + 1e-300
        scaled = gram[:-1, :-1] / np.outer(norms, norms)
        return (np.linalg.lstsq(scaled, gram[:-1, -1] / norms, rcond=1e-10)[0] / norms)[1:]

    def curve(self, design: Design, weights: Floats) -> Floats:
        """The weighted sum of the columns at each reading."""
        columns = (design(self.times[part]) for part in self._parts())
        return np.concatenate([part @ weights.astype(part.dtype) for part in columns])

    def _parts(self, overlap: int = 0) -> Iterator[slice]:
        return (slice(i, i + _CHUNK + overlap) for i in range(0, self.size - overlap, _CHUNK))


class Whitener:
    """Turns readings into what each adds to the one before, if they relax at a single rate."""

    def __init__(self, correlation: float, spacing: Floats) -> None:
        self.correlation = correlation
        self._kept = np.asarray(correlation**spacing, dtype=np.float32)
        weight = np.sqrt((1 - correlation**2) / (1 - correlation ** (2 * spacing)))
        # A run may start anywhere, so its first value tells nothing.
        weight = np.where(np.isfinite(spacing), np.minimum(weight, _MOST_WEIGHT), 0.0)
        self._weight = weight.astype(np.float32)

    def __call__(self, values: Floats, part: slice | None = None) -> Floats:
        """Filter along the last axis, which holds all readings or those in `part`."""
        kept, weight = self._kept, self._weight
        if part is not None and kept.ndim:
            kept, weight = kept[part.start : part.stop - 1], weight[part.start : part.stop - 1]
        return (values[..., 1:] - kept * values[..., :-1]) * weight
