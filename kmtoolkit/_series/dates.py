"""Turns dates into numbers on the clock that suits them: calendar, trading or plain time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kmtoolkit._series import units
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

_MONTH_IN_DAYS = units.SECONDS["month"] / units.DAY
_LONGEST_HOLIDAY = 3
_MOST_HOLIDAYS = 0.08


@dataclass(frozen=True)
class Reading:
    """Times as `ticks` of a clock, each `tick` units of time long."""

    ticks: Floats
    tick: float
    unit: str | None
    notes: tuple[str, ...] = ()


def as_index(times: Any) -> pd.Index:
    """Return dates or durations in any of their usual types as a pandas index."""
    index = pd.Index(times)
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return index
    try:
        # Text is taken only in the one spelling that cannot be misread.
        return pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601"))
    except ValueError, TypeError:
        raise InputError(
            f"The times must be numbers or dates, not {list(index[:3])!r:.100}. Convert them with "
            "pandas.to_datetime, or load the file with km.read."
        ) from None


def read_clock(index: pd.Index, joins: Any, unit: str | None) -> Reading:
    """Read dates that rise within each run. `joins` marks the steps from one run to the next."""
    seconds = np.asarray((index - index[0]) / pd.Timedelta(seconds=1), dtype=float)
    step = float(np.median(np.diff(seconds)[~joins]))
    if isinstance(index, pd.DatetimeIndex) and step > 0.9 * units.DAY:
        # On the wall clock a day stays a day when summer time begins.
        local = index.tz_localize(None)
        if reading := _months(local, joins, unit) or _trading_days(local, joins, unit):
            return reading
        seconds = np.asarray((local - local[0]) / pd.Timedelta(seconds=1), dtype=float)
    unit = unit or units.natural(step)
    return Reading(seconds, 1 / units.length(unit, units.SECONDS), unit)


def _months(dates: pd.DatetimeIndex, joins: Any, unit: str | None) -> Reading | None:
    months = np.asarray(12 * dates.year + dates.month, dtype=float)
    steps = np.diff(months)[~joins]
    days = (np.diff(dates.to_numpy()) / np.timedelta64(1, "D"))[~joins]
    same_day = dates.day.nunique() == 1 or dates.is_month_end.all()
    # The first or last working day of each month wanders by a few days.
    wanders = np.ptp(days) > 0 and np.abs(days - steps * _MONTH_IN_DAYS).max() < 6
    if steps.min() < 1 or not (same_day or wanders):
        return None
    unit = unit or ("month" if (steps % 12).any() else "year")
    tick = units.SECONDS["month"] / units.length(unit, units.SECONDS)
    note = "The dates follow the calendar, so every month counts as a twelfth of a year."
    return Reading(months - months[0], tick, unit, (note,))


def _trading_days(dates: pd.DatetimeIndex, joins: Any, unit: str | None) -> Reading | None:
    days = dates.to_numpy().astype("datetime64[D]")
    steps = np.busday_count(days[:-1], days[1:])
    within, calendar = steps[~joins], np.diff(days).astype(int)[~joins]
    weekends = np.count_nonzero((calendar > within) & (within == 1))
    if (dates.day_of_week > 4).any() or within.min() < 1 or np.median(within) > 1 or weekends < 2:
        return None
    short = ~joins & (steps <= 1 + _LONGEST_HOLIDAY)
    holidays = int((steps[short] - 1).sum())
    closed = "weekends"
    if 0 < holidays <= _MOST_HOLIDAYS * len(days):
        steps[short] = 1
        closed = f"weekends and {holidays:,} absent weekdays, taken for holidays,"
    unit = unit or units.TRADING_DAY
    size = units.length(unit, units.TRADING_DAYS)
    note = f"The dates are trading days: {closed} take no time, so Friday to Monday is one step."
    if size > 1:
        note += f" The unit, {unit}, is {size} trading days."
    return Reading(np.concatenate([[0.0], np.cumsum(steps)]), 1 / size, unit, (note,))
