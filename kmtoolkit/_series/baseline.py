"""A trend and cycles that are added to a process: ``reading(t) = baseline(t) + x(t)``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander

from kmtoolkit._series import units
from kmtoolkit._series.series import Series
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

NAMED_PERIODS = ("day", "week", "year")
# A polynomial of a higher degree follows the process itself, and swings wildly at the ends.
MAX_TREND = 10
MAX_PERIODS = 16
# A term is dropped if the others leave less than this of its amplitude at the sampled times.
_LEAST_AMPLITUDE = 0.05
_TIMES_CHECKED = 2048
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Baseline:
    """The form of a slow change and of regular cycles that lie under a process.

    A fit finds their sizes and the shapes of the cycles. The mean level belongs to the process.

    Parameters
    ----------
    trend
        The degree of a polynomial in time: 0 for none, 1 for a straight line, 2 for a parabola.
    periods
        The length of each cycle, in the series' unit of time. If the series has dates or a known
        unit of time, a period may be ``"day"``, ``"week"`` or ``"year"``.

    Examples
    --------
    >>> km.fit("ou", s, baseline=km.Baseline(trend=1, periods=["year"]))
    """

    trend: int = 0
    periods: Sequence[float | str] = ()

    def __post_init__(self) -> None:
        periods = tuple(dict.fromkeys(_period(period) for period in checks.several(self.periods)))
        checks.whole("The number of periods", len(periods), 0, MAX_PERIODS)
        object.__setattr__(self, "periods", periods)
        object.__setattr__(self, "trend", checks.whole("trend", self.trend, 0, MAX_TREND))

    def terms(self, series: Series, harmonics: int | Sequence[int] = 1) -> Terms:
        """The functions of time whose weighted sum is this baseline, for one series.

        `harmonics` is the number of sine waves that shape a cycle, for all periods or for each.
        Those that the sampling cannot show, or that another period has already, are left out.
        """
        times = series.flat_times
        gaps = np.isnan(series.flat)
        times = times[~gaps] if gaps.any() else times
        start, span = float(times.min()), float(np.ptp(times))
        periods = [_length(period, series, span) for period in self.periods]
        counts = np.broadcast_to(harmonics, len(periods))
        shortest = 2 * (series.dt or 0) * (1 - _ROUNDING)
        waves = [
            Wave(period, harmonic, sine)
            for harmonic in range(1, max(counts, default=0) + 1)
            for period, count in zip(periods, counts, strict=True)
            if harmonic <= count and period / harmonic >= shortest
            for sine in (False, True)
        ]
        terms = Terms(start, span, self.trend, tuple(waves))
        if len(times) > _TIMES_CHECKED:
            times = np.random.default_rng(0).choice(times, _TIMES_CHECKED, replace=False)
        distinct = _distinct_columns(terms(times))
        if not all(distinct[: self.trend]):
            raise InputError(
                f"The series has too few distinct times for trend={self.trend}. Use a lower degree."
            )
        kept = [wave for wave, new in zip(waves, distinct[self.trend :], strict=True) if new]
        for given, period in zip(self.periods, periods, strict=True):
            if not any(wave.period == period and wave.harmonic == 1 for wave in kept):
                raise InputError(
                    f"At the times of this series, a cycle of period {given!r} cannot be told from "
                    "the mean level, the trend or another of the cycles. Leave it out."
                )
        return replace(terms, waves=tuple(kept))


@dataclass(frozen=True)
class Wave:
    """The cosine or the sine that makes `harmonic` turns in each `period`."""

    period: float
    harmonic: int
    sine: bool


@dataclass(frozen=True)
class Terms:
    """Legendre polynomials of degrees 1 to `trend` over the record, and then the `waves`.

    Called with times on the clock of `Series.flat_times`, it gives the design matrix, with a term
    in each column. Within the record, every term lies between -1 and 1. None is constant.
    """

    start: float
    span: float
    trend: int
    waves: tuple[Wave, ...]

    @property
    def size(self) -> int:
        return self.trend + len(self.waves)

    def __call__(self, times: Any) -> Floats:
        return self._matrix(times, np.float64)

    def rough(self, times: Any) -> Floats:
        """The same to seven digits, which is several times quicker."""
        return self._matrix(times, np.float32)

    def _matrix(self, times: Any, precision: type[np.floating]) -> Floats:
        elapsed = np.atleast_1d(times) - self.start
        rows = np.empty((self.size, *elapsed.shape), precision)
        if self.trend:
            position = (2 * elapsed / self.span - 1).astype(precision)
            rows[: self.trend] = np.moveaxis(legvander(position, self.trend)[..., 1:], -1, 0)
        angles = {}
        for period in {wave.period for wave in self.waves}:
            turns = elapsed / period
            angles[period] = (2 * np.pi * (turns - np.rint(turns))).astype(precision)
        for row, wave in zip(rows[self.trend :], self.waves, strict=True):
            (np.sin if wave.sine else np.cos)(wave.harmonic * angles[wave.period], out=row)
        return np.moveaxis(rows, 0, -1).reshape(*np.shape(times), self.size)


def as_baseline(value: object) -> Baseline:
    """Check a ``baseline=`` argument. None stands for no trend and no cycle."""
    if value is not None and not isinstance(value, Baseline):
        raise InputError(
            f"baseline must be a km.Baseline, such as km.Baseline(trend=1), not {value!r:.80}."
        )
    return value or Baseline()


def _period(period: Any) -> float | str:
    if not isinstance(period, str):
        return checks.positive("A period", period)
    return checks.choice("period", units.recognise(period) or period, units.SECONDS)


def _length(period: float | str, series: Series, span: float) -> float:
    """The period in the series' unit of time, if the record can show such a cycle."""
    length, unit = series.duration(period), series.time_unit
    if series.dt and length <= 2 * series.dt * (1 + _ROUNDING):
        raise InputError(
            f"The period {period!r} is too short for samples {units.duration(series.dt, unit)} "
            "apart: the cycle would pass for a slower one (aliasing). It must be longer than two "
            "intervals. Check its unit, or leave it out."
        )
    if length > (span + (series.dt or 0)) * (1 + _ROUNDING):
        raise InputError(
            f"The period {period!r} is longer than the record, which spans "
            f"{units.duration(span, unit)}. Check its unit, or describe the change with trend=."
        )
    return length


def _distinct_columns(matrix: Floats) -> list[bool]:
    """Whether each column adds to a constant and to the columns before it (Gram-Schmidt)."""
    basis = np.full((1, len(matrix)), len(matrix) ** -0.5)
    distinct = []
    for column in matrix.T:
        rest = column - basis @ column @ basis
        distinct.append(bool(rest.std() > _LEAST_AMPLITUDE))
        if distinct[-1]:
            basis = np.vstack([basis, rest / np.linalg.norm(rest)])
    return distinct
