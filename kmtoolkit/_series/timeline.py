"""When each sample of a series was taken."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from kmtoolkit._series import units
from kmtoolkit._series.samples import read_only
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
lazy from kmtoolkit._series.dates import as_index, seconds_since

type Indices = NDArray[np.int64]

# Calendar months and years differ from their mean lengths by less than this share.
_CALENDAR_SLACK = 0.02


@dataclass(frozen=True)
class Timeline:
    """Runs that begin at `starts`, with samples `dt` apart from their `origins`, or at `times`."""

    starts: Indices
    unit: str | None
    dt: float | None
    origins: Floats
    times: Floats | None = None
    dates: pd.DatetimeIndex | None = None

    def run_numbers(self) -> Indices:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def places(self) -> Indices:
        """How far into its run each sample lies."""
        return np.arange(self.starts[-1]) - self.starts[self.run_numbers()]

    @cached_property
    def flat(self) -> Floats:
        if self.dt is None:
            return np.asarray(self.times)
        return read_only(self.origins[self.run_numbers()] + self.places() * self.dt)

    def subset(self, kept: NDArray[np.bool_], stride: int = 1) -> Timeline:
        """The `kept` samples, which lie `stride` apart."""
        firsts = np.flatnonzero(np.diff(self.run_numbers()[kept], prepend=-1))
        return replace(
            self,
            starts=read_only(np.append(firsts, np.count_nonzero(kept))),
            dt=self.dt and stride * self.dt,
            origins=self.flat[kept][firsts],
            times=None if self.times is None else read_only(self.times[kept]),
            dates=None if self.dates is None else self.dates[kept],
        )

    def time_of(self, when: Any) -> Any:
        if np.asarray(when).dtype.kind in "fiu":
            return np.asarray(when, dtype=float)[()]
        if self.dates is None:
            raise InputError(f"The series has no dates, so give a number, not {when!r:.80}.")
        dates = as_index(when if np.ndim(when) else [when])
        if dates.tz is None or self.dates.tz is None:
            dates = dates.tz_localize(None).tz_localize(self.dates.tz, True, "shift_forward")
        wanted, (seconds, times) = seconds_since(dates, self.dates.min()), self._calendar
        beyond = wanted - np.clip(wanted, seconds[0], seconds[-1])
        found = np.interp(wanted, seconds, times) + beyond * self.duration("second")
        return found if np.ndim(when) else float(found[0])

    def duration(self, length: float | str) -> float:
        if not isinstance(length, str):
            return checks.positive("A length of time", length)
        seconds, unit = units.length(length, units.SECONDS), units.recognise(self.unit or "")
        stated = seconds / units.SECONDS.get(unit or "", np.inf)
        if self.dates is not None:
            dates, times = self._calendar
            measured = seconds * float(np.ptp(times) / np.ptp(dates))
            return stated if abs(stated / measured - 1) < _CALENDAR_SLACK else measured
        if unit is None:
            raise InputError(
                f"The series has no dates and no known unit of time, so {length!r} has no length. "
                "Give a number, or give the series a time_unit= such as 'day'."
            )
        return stated or float(units.length(length, units.TRADING_DAYS))

    def span(self) -> str:
        """The first and the last time, in words."""
        if self.dates is None:
            return f"{self.flat.min():.12g} to {self.flat.max():.12g}"
        ends = [end.tz_localize(None).to_numpy() for end in (self.dates.min(), self.dates.max())]
        return " to ".join(np.datetime_as_string(ends, unit="auto")).replace("T", " ")

    @cached_property
    def _calendar(self) -> tuple[Floats, Floats]:
        """The distinct dates in seconds, and their times."""
        assert self.dates is not None
        seconds, first = np.unique(seconds_since(self.dates, self.dates.min()), return_index=True)
        return seconds[~np.isnan(seconds)], self.flat[first][~np.isnan(seconds)]
