"""The readings of a column of times: numbers, dates, or the times on a clock."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from kmtoolkit._read import timeformat
from kmtoolkit._read.cells import CLOCK, holds, is_number, is_text, is_time
from kmtoolkit._read.columns import unit_in
from kmtoolkit._read.numbers import Spelling, to_numbers
from kmtoolkit._read.readings import Reading, Results, allowed, settle, spread
from kmtoolkit._series import units
from kmtoolkit._series.dates import split_offsets
from kmtoolkit._support.errors import InputError

_WORDS = {"d": "day", "m": "month", "y": "year"}
_PACKED = (
    "%Y%m",
    "%Y%j",
    "%Y%m%d",
    "%Y%m%d%H",
    "%Y%m%d%H%M",
    "%Y%m%d%H%M%S",
    "%Y.%m",
    "%Y.%q",
    "%m.%Y",
)
# These fit too many plain numbers to be tried unless the column is called a date.
_PACKED_IF_NAMED = ("%Y%q", "%y%m", "%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%m%d%Y")
_PACKED_YEARS = (1500, 2200)
# Numbers of which this share are dates are dates with a mistake in them.
_NEARLY_ALL = 0.98
_WIDTHS = {"%Y": 4, "%j": 3, "%q": 1}
# Fewer times than this can be regular, or in order, by chance.
_FEWEST_TO_JUDGE = 13
_NUMBERS = "plain numbers"
_ISO = Reading(partial(timeformat.parse_dates, lambda _: "%Y-%m-%d"), "dates", "")


def to_times(
    cells: pd.Series, spelling: Spelling, dayfirst: bool | None, time_format: str | None
) -> tuple[pd.Index, list[str]]:
    """Return numbers, dates or durations, missing where the cell is; and notes."""
    if not is_text(cells) and holds(is_time, cells):
        return pd.Index(cells), []
    present = ~(spelling.absent(cells) if is_text(cells) else cells.isna()).to_numpy()
    given = cells if present.all() else cells[present]
    if given.empty:
        raise InputError(f"column {cells.name!r} holds no times. Name another with time=.")
    if time_format is not None:
        results = allowed(given, [_as_told(time_format, spelling)])
    elif holds(is_time, given):
        results = _iso(given) or _likeliest(allowed(given, [*_spelt(given, dayfirst)] or [_ISO]))
    else:
        results = _likeliest(_numeric(given, spelling, dayfirst))
    reading, times = settle(given, results, _complaint)
    if not present.all():
        times = pd.Index(times.to_series(np.flatnonzero(present)).reindex(range(len(cells))))
    plain = reading.meaning in (_NUMBERS, "dates")
    return times, [] if plain else [f"The times were read as {reading.meaning}."]


def _complaint(reading: Reading, _: str) -> str:
    return (
        f"is not a valid date or time, if these are {reading.meaning}. Correct it, or describe "
        "the times, as in time_format='%d/%m/%Y %H:%M'."
    )


def _likeliest(results: Results) -> Results:
    """Drop a reading if another puts the rows in order, or fills its span, and it does not."""
    if len(results) == 1:
        return results
    ordered, filled = {}, {}
    for reading, times in results.items():
        keys = np.asarray(pd.to_numeric(times.dropna().unique()), dtype=float)
        if len(keys) < _FEWEST_TO_JUDGE:
            return results
        ordered[reading] = bool(np.all(np.diff(keys) > 0) or np.all(np.diff(keys) < 0))
        steps = np.diff(np.sort(keys))
        filled[reading] = min(np.median(steps) / np.mean(steps), 1)
    least = max(filled.values()) / 2 if max(filled.values()) > 0.5 else 0
    kept = [r for r in results if ordered[r] == any(ordered.values()) and filled[r] > least]
    return {reading: results[reading] for reading in kept or results}


def _as_told(time_format: str, spelling: Spelling) -> Reading:
    told = re.sub(" ?(%z|(?<!%)Z|UTC|GMT)$", "", str(time_format).replace("%-", "%"))
    told = told if "%" in told else _named_format(told) or told
    if told == "number":
        return Reading(partial(_plain, spelling), _NUMBERS, "time_format='number'")
    if told in ("unix", "spreadsheet"):
        meaning = "Unix time" if told == "unix" else "a spreadsheet's day numbers"
        parse = partial(_unix if told == "unix" else _spreadsheet, spelling)
    elif clock := re.fullmatch(r"(%H:%M(:%S)?|%M:%S)([.,]%f)?", told):
        leading = "hour" if clock[0].startswith("%H") else "minute"
        meaning, parse = f"{leading}s and their parts", partial(timeformat.parse_clock, leading)
    else:
        meaning, parse = f"times like {told}", partial(_formatted, told)
    return Reading(parse, meaning, f"time_format={time_format!r}")


def _formatted(time_format: str, cells: pd.Series) -> pd.Index:
    """Parse cells that may have been stored as numbers, and so have lost some zeros."""
    text = cells if is_text(cells) else cells.astype(str).str.removesuffix(".0")
    if re.fullmatch(r"(%[YymdjqHMS])+", time_format):
        width = sum(_WIDTHS.get(field, 2) for field in re.findall("%.", time_format))
        text = text.str.removesuffix(".0")
        shortest = 1 if time_format.startswith("%H") else width - 1
        text = text.where(text.str.len().between(shortest, width), "?").str.zfill(width)
    elif time_format == "%Y.%m" and text.str.contains(r"[.,]0\d$").any():
        text = text.str.replace(",", ".").str.ljust(7, "0")
    found = timeformat.parse_dates(lambda _: time_format, text)
    if re.search("%[YyGmbBdjcx]", time_format):
        return found
    return timeformat.since_midnight((found - found.normalize()).total_seconds().to_numpy())


def _named_format(name: str) -> str | None:
    """The format that a name like "Date (dd/mm/yyyy)" or "mm:ss" spells out."""
    field = "(?:yyyy|yy|mm|dd|hh|ss)"
    if not (found := re.search(rf"(?<![a-z]){field}(?:[-/.: ]?{field})+(?![a-z])", name.lower())):
        return None
    spelt = re.sub(r"(?<=hh)(.?)mm|mm(?=.?ss)", r"\1%M", found[0]).replace("yyyy", "%Y")
    return re.sub(r"([ymd])\1", r"%\1", spelt).replace("hh", "%H").replace("ss", "%S")


def _iso(text: pd.Series) -> Results:
    """The likes of 2024-01-31 10:30 have one reading, and Arrow is quick at it."""
    for unit in ("us", "ns"):
        with suppress(pa.ArrowInvalid):
            # A cast goes on to the end of a column before it fails.
            pa.array(spread(text)).cast(pa.timestamp(unit))
            dates = pd.Index(pa.array(text).cast(pa.timestamp(unit)).to_pandas())
            return {_ISO: dates}
    return {}


def _spelt(text: pd.Series, dayfirst: bool | None) -> Iterator[Reading]:
    """The readings of dates and clock times that are written out."""
    named = _named_format(str(text.name)) or ""
    if spread(text).str.fullmatch(CLOCK, case=False).mean() > 0.5:
        yield from _clock_readings(text, named)
        return
    text = split_offsets(spread(text))[0]
    first, last = (re.split(r"[ T]\d+:", cell)[0] for cell in text.iloc[[0, -1]])
    stated = "".join(re.findall("%([dmy])", named.replace("%Y", "%y")))
    # Dates with dots or a month's name have their year last, and so has a lone date with slashes.
    year_last = re.search(r"\d\.|[a-zA-Z]", first) or (first == last and "/" in first)
    told = {None: (), True: ("dmy",), False: ("mdy",)}[dayfirst]
    usual = told or ((stated,) if stated else ("dmy", "my") if year_last else ())
    usual += ("mdy",) if usual and "/" in first and not (told or stated) else ()
    if text.str[:3].head(2).nunique() == 1:
        # "Jan 05, Jan 06" are days sooner than years.
        usual = tuple(order for order in usual if order != "my")
    year_last_orders = told or ("dmy", "mdy")
    for order in (*year_last_orders, "ymd", "my", "ym", "md"):
        if any(timeformat.format_like(cell, order) for cell in spread(text, 20)):
            # A cell that can be read in one order only, as 2024-01-31, may stand among the others.
            formats = partial(
                _first_format, (order, "ymd") if order in year_last_orders else (order,)
            )
            option = f"time_format={formats(text.iloc[0])!r}"
            yield Reading(
                partial(timeformat.parse_dates, formats),
                f"dates in the order {', then '.join(_WORDS[field] for field in order)}",
                {"dmy": "dayfirst=True", "mdy": "dayfirst=False"}.get(order, option),
                order in usual,
            )


def _first_format(orders: tuple[str, ...], cell: str) -> str | None:
    return next(filter(None, (timeformat.format_like(cell, order) for order in orders)), None)


def _clock_readings(text: pd.Series, named: str) -> list[Reading]:
    """10:30 may be hours and minutes, or minutes and seconds."""
    sample = spread(text)
    leading = pd.to_numeric(sample.str.extract(r"^(\d+):")[0])
    hours = sample.str.contains(r"(?i):.*:|[ap]m|day").any()
    minutes = sample.str.contains("[.,]").any() or re.search(r"(?i)m:s|min|sec", str(text.name))
    if "%H" in named or not (hours or minutes):
        # A stopwatch starts at zero and passes 24, and a time of day seldom does either.
        hours = "%H" in named or (leading.max() <= 24 and leading.iloc[[0, -1]].min() > 0)
        hours = (hours or leading.max() == 23) and not re.search("(?i)elapsed", str(text.name))
    formats = ["%H:%M"] if hours else ["%M:%S"] if minutes else ["%H:%M", "%M:%S"]
    return [_as_told(time_format, Spelling()) for time_format in formats]


def _numeric(cells: pd.Series, spelling: Spelling, dayfirst: bool | None) -> Results:
    """The readings of numbers that the column's name and unit allow, as well as its cells."""
    name, unit = str(cells.name).lower(), unit_in(str(cells.name))
    plain, named = _as_told("number", spelling), _named_format(name)
    if named or not holds(is_number, cells):
        return allowed(cells, [_as_told(named, spelling) if named else _ISO])
    numbers = plain.parse(cells)
    low, high, dated = numbers.min(), numbers.max(), re.search("date|datum|month|period", name)
    counted = []
    if (stamp := re.search("date|timestamp|epoch|unix", name)) or re.match(r"time\b|time_", name):
        # A bare "time" may count from anywhere, so it must fall between 2001 and 2039.
        first, last = (3e8, 4e9) if stamp else (1e9, 2.2e9)
        size = _unix_unit(high)
        agrees = unit is None or units.SECONDS.get(unit) == size
        counted += ["unix"] * bool(agrees and first < low * size <= high * size < last)
    days = "date" in name or (name == "timestamp" and high - low < len(numbers) / 2)
    if days and unit is None and 10_000 < low <= high < 60_000 and not re.search("julian|jd", name):
        counted.append("spreadsheet")
    results = allowed(cells, [_as_told(kind, spelling) for kind in counted]) or {plain: numbers}
    measured = unit is not None and (units.SECONDS.get(unit, 0) < units.DAY or "(" in name)
    if measured or re.search("frame|step|sample", name):
        return results
    sample, skipped = spread(cells), {None: "?", True: "%m%d", False: "%d%m"}[dayfirst]
    for time_format in _PACKED + (_PACKED_IF_NAMED if dated else ()):
        dates = _formatted(time_format, sample)
        within = (dates.year >= _PACKED_YEARS[0]) & (dates.year < _PACKED_YEARS[1])
        if within.mean() >= _NEARLY_ALL and not time_format.startswith(skipped):
            usual = time_format in _PACKED and (bool(dated) or "%d" in time_format)
            reading = replace(_as_told(time_format, spelling), usual=usual)
            results[reading] = reading.parse(cells)
    return results


def _plain(spelling: Spelling, cells: pd.Series) -> pd.Index:
    """Numbers. Whole ones stay whole, since floats cannot hold nanoseconds since 1970."""
    if cells.dtype.kind in "iu":
        return pd.Index(cells.to_numpy(np.int64))
    if is_text(cells) and cells.head(1).str.fullmatch(r"\d{15,}").all():
        with suppress(pa.ArrowInvalid):
            return pd.Index(np.asarray(pa.array(cells).cast(pa.int64())))
    return pd.Index(to_numbers(cells, spelling))


def _unix_unit(largest: float) -> float:
    """The unit, in seconds, in which Unix time of this size falls before the year 2300."""
    return next((size for size in (1, 1e-3, 1e-6) if abs(largest) * size < 1e10), 1e-9)


def _unix(spelling: Spelling, cells: pd.Series) -> pd.Index:
    numbers = _plain(spelling, cells).to_numpy()
    nanoseconds = round(1e9 * _unix_unit(numbers.max()))
    whole = np.floor(numbers).astype(np.int64)
    # A float of this size is good to a microsecond; its further digits would look like jitter.
    rest = 1000 * np.rint((numbers - whole) * nanoseconds / 1000).astype(np.int64)
    return pd.Index((whole * nanoseconds + rest).astype("M8[ns]"))


def _spreadsheet(spelling: Spelling, cells: pd.Series) -> pd.Index:
    return pd.to_datetime(_plain(spelling, cells), unit="D", origin="1899-12-30").round("ms")
