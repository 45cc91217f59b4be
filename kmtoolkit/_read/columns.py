"""Decides which columns hold the values and the times."""

import calendar
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from kmtoolkit._read.cells import CLOCK, holds, is_number, is_time
from kmtoolkit._read.numbers import Spelling, to_numbers
from kmtoolkit._read.readings import bad_cell, spread
from kmtoolkit._read.table import Sheet
from kmtoolkit._read.timeformat import with_centuries
from kmtoolkit._series import units
from kmtoolkit._series.stamps import TIME_NAME, names_an_age
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, UnknownName

type Column = str | int

_BRACKETED = re.compile(r"\s*[(\[]([^)\]]*)[)\]]$")
_ROW_NUMBER = re.compile(r"|unnamed: 0|index|id|row|no\.?|#|record|sample|sequence")
_DAY_OF_YEAR = ("doy", "day of year", "yday")
_CALENDAR = {
    "year": ("year", "yr", "yyyy", "yy"),
    "month": ("month", "mon", "mo", "mm", "quarter", *_DAY_OF_YEAR),
    "day": ("day", "dy", "dd"),
    "hour": ("hour", "hr", "hh"),
    "minute": ("minute", "min", "mn", "mm"),
    "second": ("second", "sec", "ss"),
}
_MONTHS = {name.lower(): str(i) for i, name in enumerate(calendar.month_abbr) if name}
# Times may start again with each run, but most of their changes go one way.
_MOSTLY_IN_ORDER = 0.75


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _bare(name: str) -> str:
    return _plain(_BRACKETED.sub("", name))


def find(sheet: Sheet, asked: Column) -> int:
    """The position of a column given by name, in any case, or by position from 0."""
    if isinstance(asked, str):
        for form in (str, _plain, _bare):
            wanted = asked if form is str else _plain(asked)
            found = [j for j, name in enumerate(sheet.names) if form(name) == wanted]
            if len(found) > 1:
                raise InputError(f"columns {found} are all named {asked!r}. Give the position.")
            if found:
                return found[0]
    if str(asked).isdecimal() and int(asked) < len(sheet.names):
        return int(asked)
    raise UnknownName("column", asked, [name or str(j) for j, name in enumerate(sheet.names[:40])])


def unit_in(name: str) -> str | None:
    """The unit that a name such as "t (ms)", "time_s" or "Year" states."""
    if found := _BRACKETED.search(name):
        spelt_date = re.search("yy|mm|utc|gmt", found[1], re.IGNORECASE)
        return None if spelt_date else units.recognise(found[1]) or found[1].strip() or None
    return units.recognise(re.split(r"[_ /]", name)[-1]) if len(name) > 1 else None


def find_time(sheet: Sheet, taken: Sequence[int], spelling: Spelling, needed: bool) -> list[int]:
    """The columns that plainly give the time. Unless `needed`, a rising one is not enough."""
    names = {j: _bare(name) for j, name in enumerate(sheet.names) if j not in taken}
    if dated := [j for j in names if holds(is_time, sheet[j])]:
        days = [j for j in dated if not _is_clock(sheet, j)]
        days += [j for j in names if names[j] == "date"]
        return with_time_of_day(sheet, (days or dated)[0])
    fields: list[int] = []
    for field, words in _CALENDAR.items():
        if field == "day" and names[fields[1]] in _DAY_OF_YEAR:
            continue
        if not (found := [j for j in names if names[j] in words and j not in fields]):
            break
        fields.append(found[0])
    if len(fields) > 1:
        return fields
    numeric = [j for j in names if holds(is_number, sheet[j])]
    named = [j for j in names if TIME_NAME.fullmatch(names[j]) or sheet.names[j] == "t"]
    if len(numeric) < 2 and not taken:
        return [j for j in named if needed and j not in numeric][:1]
    named = [j for j in named if needed or j in numeric]
    ages = [j for j in numeric if names_an_age(sheet.names[j]) is not False]
    named += ages + [j for j in numeric if names[j] in ("year", "seconds")]
    # "T" and "min" may as well be a temperature and a minimum, so their numbers must agree.
    hinted = [j for j in numeric if re.fullmatch("t|t[ /].*|frame|step", names[j])]
    hinted += [j for j in numeric if len(names[j]) > 1 and units.recognise(names[j])]
    candidates = named + hinted
    if len(candidates) > len(named) or len(named) > 1:
        candidates = [j for j in candidates if _in_order(sheet[j], spelling) > _MOSTLY_IN_ORDER]
    if candidates or named or not numeric or (taken and not needed):
        return (candidates or named)[:1]
    counts_rows = _ROW_NUMBER.fullmatch(names[numeric[0]]) and np.all(
        _floats(sheet[numeric[0]], spelling) % 1 == 0
    )
    steps = np.diff(_floats(sheet[numeric[0]], spelling))
    monotone = not (np.any(steps <= 0) and np.any(steps >= 0))
    return numeric[:1] if monotone and not (counts_rows and needed) else []


def _is_clock(sheet: Sheet, j: int) -> bool:
    return bool(re.fullmatch(CLOCK, str(sheet[j].iloc[0]), re.IGNORECASE))


def with_time_of_day(sheet: Sheet, j: int) -> list[int]:
    """The column, and a neighbour too if that completes its dates with a time of day."""
    dated = holds(is_time, sheet[j]) or _bare(sheet.names[j]) == "date"
    if not dated or spread(sheet[j], 20).astype(str).str.contains(":").any():
        return [j]
    beside = (k for k in (j + 1, j - 1) if 0 <= k < len(sheet.names))
    clocks = [
        k for k in beside if _is_clock(sheet, k) or _bare(sheet.names[k]) in _CALENDAR["hour"]
    ]
    return [j, *clocks[:1]]


def _floats(column: pd.Series, spelling: Spelling) -> Floats:
    """The numbers in a column. Stray text is NaN here, and is reported if the column is used."""
    with suppress(InputError):
        return to_numbers(column, replace(spelling, usual=spelling.usual or "."))
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def _in_order(column: pd.Series, spelling: Spelling) -> float:
    """The share of the changes that go the commoner way."""
    steps = np.diff(_floats(column, spelling))
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    return max(rises, falls) / max(rises + falls, 1)


def find_value(sheet: Sheet, taken: Sequence[int]) -> int:
    """The one column of numbers that is neither the time, a row number nor a constant."""
    found = [j for j in range(len(sheet.names)) if j not in taken and holds(is_number, sheet[j])]
    for unlikely in (
        lambda j: _ROW_NUMBER.fullmatch(_bare(sheet.names[j])),
        lambda j: sheet[j][sheet[j] != ""].nunique() == 1,
    ):
        found = [j for j in found if len(found) == 1 or not unlikely(j)] or found
    if not found:
        raise InputError("no column holds the values as numbers. Name one with column=.")
    if len(found) > 1:
        names = ", ".join(repr(sheet[j].name) for j in found[:40])
        raise InputError(f"several columns hold numbers: {names}. Choose one with column=.")
    return found[0]


def joined(fields: Sequence[pd.Series], spelling: Spelling, as_text: bool) -> pd.Series:
    """One column from a date and a time of day, or from the year, the month, and so on."""
    first = fields[0]
    if len(fields) == 1:
        return first
    if as_text or holds(is_time, first) or _bare(str(first.name)) == "date":
        rest = [field.astype(str) for field in fields[1:]]
        rest = rest if as_text else [rest[0].str.replace(r"^(\d\d?)$", r"\1:00", regex=True)]
        return first.astype(str).str.cat(rest, " ").str.strip()
    second = _bare(str(fields[1].name))
    names = [name for name in _CALENDAR if name != "month" or second not in _DAY_OF_YEAR]
    parts = {"month": np.ones(len(first)), "day": np.ones(len(first))}
    for name, cells in zip(names, fields, strict=False):
        if name == "month":
            cells = cells.astype(str).str.lower().str.replace(r"^[qm](\d)", r"\1", regex=True)
            cells = cells.str[:3].map(_MONTHS).fillna(cells).astype(str)
        parts[name] = to_numbers(cells, spelling)
    if np.nanmax(parts["year"]) < 100:
        parts["year"] = with_centuries(parts["year"])
    parts["month"] = 3 * parts["month"] - 2 if second == "quarter" else parts["month"]
    later = parts["day"] - 1 if second in _DAY_OF_YEAR else 0
    dates = pd.to_datetime(pd.DataFrame(parts | {"day": parts["day"] - later}), errors="coerce")
    if (wrong := dates.isna() & ~np.isnan(parts["year"])).any():
        raise bad_cell(fields[1], wrong, "is not part of a valid date. Correct the row.")
    return (dates + pd.to_timedelta(later, unit="D")).set_axis(first.index).rename(first.name)


def months_in_rows(sheet: Sheet) -> Sheet:
    """A table with a row a year and a column a month, unrolled. Any other is returned as it is."""
    names = [_bare(name).title() for name in sheet.names]
    spellings = zip(calendar.month_abbr[1:], calendar.month_name[1:], strict=True)
    months = [j for month in spellings for j, name in enumerate(names) if name in month]
    if names[1:] == [str(month) for month in range(1, 13)]:
        months = list(range(1, 13))
    if len(months) != 12 or not sheet[0].astype(str).str.fullmatch(r"[12]\d{3}|").all():
        return sheet
    rows = sheet.frame.index.repeat(12)
    frame = pd.DataFrame({0: sheet[0].loc[rows], 1: np.arange(len(rows)) % 12 + 1})
    frame[2] = sheet.frame.iloc[:, months].to_numpy().ravel()
    # The months of the last year that are still to come are no gap.
    frame = frame.iloc[: np.flatnonzero(frame[2] != "")[-1] + 1]
    note = "Each row is a year, and was unrolled into its twelve months."
    return replace(sheet, frame=frame, names=["year", "month", "value"], notes=(*sheet.notes, note))
