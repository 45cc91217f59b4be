"""Reads a column of times: numbers, dates in their usual spellings, or times of day."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from kmtoolkit._read.cells import CLOCK, DATE, MONTH, is_time
from kmtoolkit._read.numbers import Spelling, absent, bad_cell, to_numbers
from kmtoolkit._series import units
from kmtoolkit._support.checks import Floats

_REST = r"(?:[ t,].*)?$"
_DAY_AND_MONTH = r"^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)(" + _REST + ")"
_SHORT_YEAR = rf"(?:\d\d?[-/.] ?\d\d?|(?:\d\d?[-/ ]?)?{MONTH}(?: \d\d?,)?)[-/. ]?\d\d(?: {CLOCK})?"
_END_OF_DAY = r"[ t]24:00"
_TO_ISO = (
    *(
        (rf"^(?:(\d{{4}})[-: ]?q{q}|q{q}[-/ ]?(\d{{4}}))$", rf"\1\2-{3 * q - 2}")
        for q in (1, 2, 3, 4)
    ),
    (r"^(\d{4})[-: ]?m(\d\d?)$", r"\1-\2"),
    (r"^(\d\d?)[-/](\d{4})$", r"\2-\1"),
    (rf"^({MONTH})[-/ ]?(\d\d)$", r"1 \1 \2"),
    (r"(:\d\d),(\d)", r"\1.\2"),
)


def holds_dates(cells: pd.Series) -> bool:
    """Whether the column holds dates or times of day."""
    if not pd.api.types.is_string_dtype(cells):
        return cells.dtype.kind in "mM" or isinstance(cells.dtype, pd.PeriodDtype)
    sample = [cell for cell in cells.iloc[:: len(cells) // 20 + 1].tolist() if cell]
    return 2 * sum(map(is_time, sample)) > len(sample)


def to_times(cells: pd.Series, spelling: Spelling, dayfirst: bool | None) -> pd.Index:
    """Return numbers, dates or durations, missing where the cell is."""
    if not pd.api.types.is_string_dtype(cells):
        return pd.Index(cells) if holds_dates(cells) else _compact_dates(cells.to_numpy(float))
    if not holds_dates(cells):
        return _compact_dates(to_numbers(cells, spelling))
    with suppress(pa.ArrowInvalid):
        # Plain ISO dates need none of the work below.
        return pd.Index(pa.array(cells).cast(pa.timestamp("us")).to_pandas())
    blank = absent(cells, spelling)
    text = cells.str.lower()[~blank]
    if text.str.fullmatch(CLOCK).mean() > 0.5:
        times = _times_of_day(text)
    else:
        times = _dates(cells, text, dayfirst)
    if times.isna().any():
        raise bad_cell(cells, times.isna(), "is not a valid date or time. Correct it.")
    return pd.Index(times.reindex(cells.index))


def _compact_dates(numbers: Floats) -> pd.Index:
    """Dates, if the numbers are like 20240131 or 202401; else the numbers."""
    for fields in range(1, 6):
        first, last = 1700 * 100**fields, 2200 * 100**fields
        if np.all((numbers >= first) & (numbers < last) & (numbers == np.floor(numbers))):
            digits, spelling = (
                numbers.astype(np.int64).astype(str),
                "%Y%m%d%H%M%S"[: 2 * fields + 2],
            )
            dates = pd.to_datetime(digits, format=spelling, errors="coerce")
            if not dates.hasnans:
                return dates
    return pd.Index(numbers)


def serial_dates(numbers: pd.Index, name: str, unit: str | None) -> tuple[pd.Index, str] | None:
    """Dates and their kind, if name, unit and size suggest a spreadsheet's days or Unix time."""
    name, low, high = name.lower(), numbers.min(), numbers.max()
    days = "date" in name or (name == "timestamp" and high - low < len(numbers) / 2)
    if days and low > 10_000 and high < 60_000 and not re.search("julian|jd", name):
        dates = pd.to_datetime(numbers, unit="D", origin="1899-12-30").round("ms")
        return dates, "a spreadsheet's dates"
    if (plain := bool(re.search("date|timestamp|epoch|unix", name))) or name == "time":
        # A bare "time" may count from anywhere, so it must fall between 2001 and 2039.
        first, last = (3e8, 4e9) if plain else (1e9, 2.2e9)
        for short, per_second in (("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)):
            if low > first * per_second and high < last * per_second:
                agrees = unit in (None, units.recognise(short))
                return (pd.to_datetime(numbers, unit=short), "Unix time") if agrees else None
    return None


def _times_of_day(text: pd.Series) -> pd.Series:
    days = pd.to_numeric(text.str.extract(r"^(\d+) day")[0]).fillna(0)
    text = text.str.replace(r"^\d+ days? ", "", regex=True)
    parts = text.str.replace(",", ".").str.extract(r"^(\d+):([\d.]+)(?::([\d.]+))? ?([ap]m)?$")
    first, second, third = (pd.to_numeric(parts[j], errors="coerce") for j in range(3))
    if third.isna().all() and (second % 1 > 0).any():
        seconds = 60 * first + second
    else:
        hours = first.where(parts[3].isna(), first % 12 + 12 * (parts[3] == "pm"))
        seconds = 3600 * hours + 60 * second + third.fillna(0)
    seconds += 86400 * days
    if seconds.notna().all() and seconds.max() < 86400:
        seconds[:] = np.unwrap(seconds, period=86400)
    return pd.to_timedelta(seconds.astype(float), unit="s")


def _dates(cells: pd.Series, text: pd.Series, dayfirst: bool | None) -> pd.Series:
    # Parsers make a date of almost anything, "May" and "12" included.
    text = text.where(text.str.fullmatch(DATE), "")
    short_years = text.str.fullmatch(_SHORT_YEAR).any()
    if not text.str.match(r"\d{4}-\d\d-").all():
        for pattern, replacement in _TO_ISO:
            text = text.str.replace(pattern, replacement, regex=True)
        text = _year_first(cells, text, dayfirst)
    # Hourly records often end their day at 24:00.
    late = text.str.contains(_END_OF_DAY)
    text = text.str.replace(_END_OF_DAY, " 00:00", regex=True).str.upper()
    dates = _parse(text, "ISO8601")
    with warnings.catch_warnings(action="ignore"):
        for guess in (True, False):
            if len(left := text[dates.isna() & (text != "")]):
                spelling = guess_datetime_format(left.iloc[0]) if guess else "mixed"
                # Given 2024-13-01, pandas would guess that the day comes before the month.
                left = left[~left.str.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)")]
                dates = dates.fillna(_parse(left, spelling or "mixed"))
    dates += pd.to_timedelta(late.astype(int), unit="D")
    if short_years and dates.notna().all():
        return _with_centuries(dates)
    offsets = text.str.extract(r":\d\d[.\d]* ?([-+]\d\d):?(\d\d)?$") if _zoned(text) else None
    if offsets is not None and dates.sort_values().diff().median() > pd.Timedelta(hours=22):
        # Daily and slower records follow the local calendar.
        minutes = 60 * offsets[0].astype(float)
        minutes += np.copysign(offsets[1].astype(float).fillna(0), minutes)
        dates += pd.to_timedelta(minutes.fillna(0), unit="min")
    return dates


def _zoned(text: pd.Series) -> bool:
    return bool(text.str.contains(r":\d\d[.\d]* ?[-+]\d\d").any())


def _parse(text: pd.Series, spelling: str) -> pd.Series:
    return pd.to_datetime(text, format=spelling, errors="coerce", utc=True).dt.tz_localize(None)


def _year_first(cells: pd.Series, text: pd.Series, dayfirst: bool | None) -> pd.Series:
    """Rewrite 31/01/2024 and 1/31/24 as 2024-01-31, in one and the same way for all rows."""
    found = text[text.str.match(_DAY_AND_MONTH)]
    if found.empty:
        return text
    first, second = (found.str.replace(_DAY_AND_MONTH, rf"\{j}", regex=True) for j in (1, 3))
    day_first, month_first = first.astype(int) > 12, second.astype(int) > 12
    if dayfirst is None:
        dayfirst = bool(day_first.sum() >= month_first.sum())
        differ = first.astype(int) != second.astype(int)
        dotted = found.str.match(r"\d+\.").all()
        if not (day_first.any() or month_first.any() or dotted) and differ.any():
            raise bad_cell(
                cells,
                differ,
                "is ambiguous: either number may be the day or the month. Give dayfirst=True "
                "or dayfirst=False.",
            )
    if (wrong := month_first if dayfirst else day_first).any():
        order = "day, then month" if dayfirst else "month, then day"
        raise bad_cell(cells, wrong, f"is not a date in the order {order}. Correct it.")
    text = text.str.replace(
        _DAY_AND_MONTH, r"\4-\3-\1\5" if dayfirst else r"\4-\1-\3\5", regex=True
    )
    return text.str.replace(r"^(\d\d-\d\d?-\d)", r"20\1", regex=True)


def _with_centuries(dates: pd.Series) -> pd.Series:
    """Let years of two digits run on across a century, and end them in the recent past."""
    years = np.unwrap(dates.dt.year.to_numpy(float) % 100, period=100)
    years += 100 * ((pd.Timestamp.today().year + 10 - years.max()) // 100)
    days = pd.DataFrame({"year": years, "month": dates.dt.month, "day": dates.dt.day})
    return pd.to_datetime(days, errors="coerce") + (dates - dates.dt.normalize())
