"""Turns dates into numbers on the clock that suits them: months, trading days or plain time."""

from datetime import timezone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kmtoolkit._series import units
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import BadTimes, InputError

_ZONE = r" ?(?:z|utc|gmt|(?:utc|gmt)?[-+]\d\d:?(?:\d\d)?)$"
_DAILY = 0.9 * units.DAY
_LONGEST_HOLIDAY = 3
_MOST_HOLIDAYS = 0.08
# Most weekday records are of markets, so the calendar must be e times as likely to be taken.
_EVIDENCE_FOR_CALENDAR = 1
_CLEAR_EVIDENCE = 3


class Clock(NamedTuple):
    """Times as `ticks`, each `tick` units of time long."""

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
        local, offsets = split_offsets(pd.Series(index.astype(str)))
        return with_offsets(pd.DatetimeIndex(pd.to_datetime(local, format="ISO8601")), offsets)
    except ValueError, TypeError:
        raise InputError(
            f"The times must be numbers or dates, not {list(index[:3])!r:.100}. Convert them with "
            "pandas.to_datetime, or load the file with km.read."
        ) from None


def split_offsets(text: pd.Series) -> tuple[pd.Series, pd.TimedeltaIndex | None]:
    """Split the likes of "10:00+02:00" into the local time and its offset from UTC."""
    if not text.head(1).str.contains(r"(?i)(?::\d\d|t\d{4})[\d.,apm ]*" + _ZONE).all():
        return text, None
    codes, tails = text.str[-6:].fillna("").factorize()
    found = tails.str.extract(r"([-+])(\d\d):?(\d\d)?$").fillna("0")
    minutes = (60 * (found[0] + found[1]).astype(int) + (found[0] + found[2]).astype(int)).values
    local = text.str.replace(f"(?i){_ZONE}", "", regex=True)
    return local, pd.to_timedelta(minutes[codes], unit="min")


def with_offsets(local: pd.DatetimeIndex, offsets: pd.TimedeltaIndex | None) -> pd.DatetimeIndex:
    """The moments that local times stand for. A daily record needs its local dates only."""
    if offsets is None or is_daily(local):
        return local
    return (local - offsets).tz_localize("UTC").tz_convert(timezone(offsets[0]))


def seconds_since(index: pd.Index, origin: Any) -> Floats:
    return (pd.Series(index) - origin).to_numpy() / np.timedelta64(1, "s")


def is_daily(dates: pd.DatetimeIndex) -> bool:
    """Whether these are about a day apart, or more."""
    return bool(dates.dropna().unique().sort_values().diff().median().total_seconds() > _DAILY)


def in_zone(dates: pd.DatetimeIndex, zone: str | None) -> pd.DatetimeIndex:
    """Dates as their spacing needs them. On the wall clock a day stays a day in summer time."""
    if (zone or dates.tz) and is_daily(dates):
        return dates.tz_localize(None)
    if zone is None:
        return dates
    forwards = slice(None, None, -1 if dates[0] > dates[-1] else 1)
    try:
        if dates.tz:
            return dates.tz_convert(zone)
        return dates[forwards].tz_localize(zone, ambiguous="infer")[forwards]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The times do not fit time_zone={zone!r} ({error}). Name one like 'Europe/Berlin'."
        ) from None


def refuse_repeated_hour(dates: pd.DatetimeIndex, order: Any) -> None:
    """Raise if the dates, in this order, go back by an hour early on a Sunday."""
    steps = np.diff(seconds_since(dates[order], dates[order[0]])) / units.SECONDS["hour"]
    after, usual = dates[order[1:]] + pd.Timedelta(hours=1), np.median(steps)
    back = (steps <= 0) & (steps > -1) & (steps + 1 <= 20 * usual) & (usual < 1.1)
    if (back := back & (after.day_of_week == 6) & (after.hour < 5) & (dates.tz is None)).any():
        raise BadTimes(
            "The clock goes back an hour at @, as it does when summer time ends. Name the time "
            "zone, as in time_zone='Europe/Berlin', or correct the time.",
            int(order[back.argmax() + 1]),
        )


def read_clock(
    index: pd.Index, values: Floats, within: Any, unit: str | None, clock: str | None
) -> Clock:
    """Read dates that rise within each run. `within` marks the steps that stay in their run."""
    seconds = seconds_since(index, index[0])
    step, notes = float(np.median(np.diff(seconds)[within])), ()
    daily = isinstance(index, pd.DatetimeIndex) and step > _DAILY
    if clock == "trading" and not (daily and step < 2 * units.DAY):
        raise InputError("clock='trading' needs one sample a day. Leave it out.")
    if daily and (months := _months(index, within, unit)):
        return months
    if daily and clock != "calendar":
        trading, notes = _choose_clock(index, values, within, clock)
        if trading:
            return _trading_days(index, within, unit, notes)
    unit = unit or units.natural(step)
    return Clock(seconds, 1 / units.length(unit, units.SECONDS), unit, notes)


def _months(dates: pd.DatetimeIndex, within: Any, unit: str | None) -> Clock | None:
    months = np.asarray(12 * dates.year + dates.month, dtype=float)
    steps = np.diff(months)[within]
    days = np.diff(dates.values)[within] / np.timedelta64(1, "D")
    same_day = dates.day.nunique() == 1 or dates.is_month_end.all()
    # The first or last working day of each month wanders by a few days.
    wanders = np.ptp(days) > 0 and np.abs(days - steps * 365.25 / 12).max() < 6
    if steps.min() < 1 or not (same_day or wanders):
        return None
    unit = unit or ("month" if (steps % 12).any() else "year")
    tick = units.SECONDS["month"] / units.length(unit, units.SECONDS)
    note = "The dates follow the calendar, so every month counts as a twelfth of a year."
    return Clock(months - months[0], tick, unit, (note,))


def _open_days(dates: pd.DatetimeIndex) -> Any:
    return np.bincount(dates.day_of_week, minlength=7) > 0


def _choose_clock(
    dates: pd.DatetimeIndex, values: Floats, within: Any, clock: str | None
) -> tuple[bool, Any]:
    """Whether the process rests on the days of the week that have no samples, and why we say so.

    If it does, a step across a weekend is the size of a day's step. If not, it is the size of a
    step as many days long within the week. The sizes are taken to be exponentially distributed,
    so that one crash on a Monday does not decide.
    """
    days, closed = dates.values.astype("datetime64[D]").astype(int), 7 - _open_days(dates).sum()
    run = np.append(0, np.cumsum(~within))

    def sizes(rows: int, length: int) -> Floats:
        chosen = (days[rows:] - days[:-rows] == length) & (run[rows:] == run[:-rows])
        steps = np.abs(values[rows:] - values[:-rows])[chosen]
        return steps[~np.isnan(steps)]

    long = int(closed) + 1
    daily, weekend, as_long = sizes(1, 1), sizes(1, long), sizes(long, long)
    if clock or closed not in (1, 2) or len(weekend) < 2 or not (daily.any() and as_long.any()):
        return bool(clock), ()
    rest, motion = daily.mean(), as_long.mean()
    evidence = np.sum(weekend / rest - weekend / motion - np.log(motion / rest))
    trading = bool(evidence < _EVIDENCE_FOR_CALENDAR)
    taken, other = ("trading", "calendar") if trading else ("calendar", "trading")
    verdict = "which fits" if abs(evidence) > _CLEAR_EVIDENCE else "too close to be sure of"
    return trading, (
        f"Steps across weekends are {weekend.mean() / rest:.2f} times a day's step, against "
        f"{motion / rest:.2f} for {long} weekdays, {verdict} the {taken} clock that was taken. "
        f"For the other, give clock={other!r}.",
    )


def _trading_days(dates: pd.DatetimeIndex, within: Any, unit: str | None, why: Any) -> Clock:
    days = dates.values.astype("datetime64[D]")
    steps = np.busday_count(days[:-1], days[1:], weekmask=_open_days(dates))
    short = within & (steps <= 1 + _LONGEST_HOLIDAY)
    holidays, closed = int((steps[short] - 1).sum()), "weekends"
    if 0 < holidays <= _MOST_HOLIDAYS * len(days):
        steps[short] = 1
        closed = f"weekends and {holidays:,} absent weekdays, taken for holidays,"
    unit = unit or units.TRADING_DAY
    size = units.length(unit, units.TRADING_DAYS)
    note = f"The dates are trading days: {closed} take no time."
    if size > 1:
        note += f" The unit, {unit}, is {size} trading days."
    return Clock(np.append(0.0, np.cumsum(steps)), 1 / size, unit, (note, *why))
