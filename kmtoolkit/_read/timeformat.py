"""Parses text by a strptime format, and works out the format from a cell."""

import calendar
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from kmtoolkit._read.cells import MONTH
from kmtoolkit._series import dates, units
from kmtoolkit._support.errors import InputError

# Years of two digits run on across centuries, and the last of them is at most this one.
_LAST_SHORT_YEAR = 2049
# A column may mix spellings: 1st and 2nd, or midnight without its time of day.
_MOST_SPELLINGS = 12
# Arrow parses these directives 20 times as fast as pandas does. %q is a quarter.
_FAST = re.compile(r"([^%]|%[YymdHIMSpbBaAq])*([.,]%f)?")
_TOKEN = re.compile(
    r"(?P<clock>\d+:\d\d(?P<seconds>:\d\d)?(?P<fraction>[.,]\d+)?(?P<half> ?[ap]m)?)"
    r"|(?P<weekday>mon|tues|wednes|thurs|fri|satur|sun)day|(?P<short>mon|tue|wed|thu|fri|sat|sun)"
    rf"|(?P<field>{MONTH}|q?\d+)",
    re.IGNORECASE,
)
_DIGITS = {6: "%H%M%S", 4: "%H%M"}


def format_like(cell: str, order: str) -> str | None:
    """The format of a date whose fields come in `order`, such as "dmy"; None if they cannot."""
    if packed := re.match(r"\d{8}(?:(T)(\d{6}|\d{4}))?(?!\d)", cell):
        start = "%Y%m%d" + (f"T{_DIGITS[len(packed[2])]}" if packed[1] else "")
        return start + (format_like(cell[packed.end() :], "") or "") if order == "ymd" else None
    fields = iter(order)

    def directive(token: re.Match[str]) -> str:
        if token["clock"]:
            # Hourly records often end their day at 24:00, which `parse` allows for.
            hour = "%I" if token["half"] else "24" if token[0].startswith("24:") else "%H"
            seconds = ":%S" * bool(token["seconds"])
            fraction = f"{token['fraction'][0]}%f" if token["fraction"] else ""
            return f"{hour}:%M{seconds}{fraction}{(token['half'] or '')[:-2]}" + "%p" * (
                hour == "%I"
            )
        if not (text := token["field"]):
            return "%a"
        match next(fields, None), text.isdigit() and len(text):
            case "y", 4:
                return "%Y"
            case "y", 2:
                return "%y"
            case ("d" | "m") as field, 1 | 2:
                return f"%{field}"
            case "m", False if text[0] in "qQ":
                return f"{text[0]}%q"
            case "m", False:
                return "%b" if text.title() in calendar.month_name else f"%b{text[3:]}"
        return "\0"

    found = _TOKEN.sub(directive, cell.replace("%", "%%"))
    return None if "\0" in found or next(fields, None) else found


def parse_dates(format_of: Callable[[str], str | None], text: pd.Series) -> pd.Index:
    """Parse each cell by the format that `format_of` gives for it, or for a cell like it."""
    text, offsets = dates.split_offsets(text.reset_index(drop=True))
    parts, left, short_years = [], text, False
    for _ in range(_MOST_SPELLINGS):
        if left.empty:
            break
        found = format_of(left.iloc[0]) or "%Y-%m-%d"
        parsed = _parse(left, found)
        parts.append(parsed.dropna())
        short_years |= "%y" in found
        left = left.iloc[1:][parsed.isna().to_numpy()[1:]]
    local = pd.DatetimeIndex(pd.concat(parts).reindex(text.index), copy=False)
    if local.hasnans:
        return local
    return dates.with_offsets(_in_their_centuries(local) if short_years else local, offsets)


def _parse(text: pd.Series, time_format: str) -> pd.Series:
    if not _FAST.fullmatch(time_format):
        try:
            parsed = pd.to_datetime(text, format=time_format, errors="coerce", utc=True)
        except (ValueError, re.PatternError) as error:
            raise InputError(f"time_format={time_format!r} cannot be used: {error}.") from None
        return parsed.dt.tz_localize(None)
    if time_format.endswith("%f"):
        mark = time_format[-3]
        halves = pa.array(text.where(text.str.contains(rf"\d[{mark}]\d{{1,9}}$"), f"{mark}0"))
        halves = compute.split_pattern(halves, mark, max_splits=1, reverse=True)
        whole = compute.list_element(halves, 0).to_pandas().set_axis(text.index)
        nanoseconds = compute.utf8_rpad(compute.list_element(halves, 1), 9, "0").cast(pa.int64())
        return _parse(whole, time_format[:-3]) + np.asarray(nanoseconds).astype("m8[ns]")
    seconds = compute.strptime(pa.array(text), time_format.replace("%q", "%m"), "s", True)
    parsed = seconds.cast(pa.timestamp("us")).to_pandas().set_axis(text.index)
    if "%q" in time_format:
        months = np.where(parsed.dt.month <= 4, 2 * parsed.dt.month - 2, np.nan)
        parsed = pd.Series(parsed.to_numpy().astype("M8[M]") + months.astype("m8[M]"), text.index)
    # %Y would take the 24 of 1/2/24 for a year.
    parsed = parsed.where(parsed > "0100-01-01")
    return parsed + pd.Timedelta(days=1) if "24:%M" in time_format else parsed


def with_centuries(short_years: np.ndarray) -> np.ndarray:
    years = np.unwrap(short_years, period=100)
    return years + 100 * ((_LAST_SHORT_YEAR - years.max()) // 100)


def _in_their_centuries(index: pd.DatetimeIndex) -> pd.DatetimeIndex:
    years = with_centuries(index.year.to_numpy() % 100)
    months = index.values.astype("M8[M]")
    shift = (12 * (years - index.year.to_numpy())).astype("m8[M]")
    return pd.DatetimeIndex(months + shift + (index.values - months))


def parse_clock(leading: str, text: pd.Series) -> pd.Index:
    """Parse the likes of 10:30:05 and "2 days 10:30". `leading` is the unit of the first field."""
    fields = compute.extract_regex(
        pa.array(text.str.lower().str.replace(",", ".")),
        r"^(?:(?P<days>\d+) days? )?(?P<first>\d+):(?P<second>[0-5]\d(?:\.\d+)?)"
        r"(?::(?P<third>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?$",
    )
    *numbers, half = fields.flatten()
    days, first, second, third = (
        np.asarray(compute.utf8_lpad(field, 1, "0").cast(pa.float64())) for field in numbers
    )
    half = half.to_pandas()
    first = np.where(half == "", first, first % 12 + 12 * (half == "pm"))
    seconds = units.SECONDS[leading] * (first + second / 60 + third / 3600) + units.DAY * days
    return since_midnight(seconds, turn=units.DAY if leading == "hour" else units.SECONDS["hour"])


def since_midnight(seconds: np.ndarray, turn: float = units.DAY) -> pd.Index:
    """Durations from the readings of a clock that starts again after each `turn`."""
    if np.max(seconds) < turn:
        seconds = np.unwrap(seconds, period=turn)
    return pd.to_timedelta(np.rint(1e9 * seconds), unit="ns")
