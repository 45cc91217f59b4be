"""Decides which columns hold the values and the times."""

import calendar
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from kmtoolkit._read.cells import CLOCK, TIME_NAME, is_missing, is_number
from kmtoolkit._read.numbers import Spelling, to_numbers
from kmtoolkit._read.table import Sheet
from kmtoolkit._read.times import holds_dates
from kmtoolkit._series import units
from kmtoolkit._series.clock import names_an_age
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, UnknownName

Column = str | int

DAY_OF_YEAR = ("doy", "day of year", "yday")
HOUR = ("hour", "hr", "hh")
_BRACKETED = re.compile(r"\s*[(\[]([^)\]]*)[)\]]$")
_ROW_NUMBER = re.compile(r"|unnamed: 0|index|id|row|no\.?|#|record|sample|sequence")
_CALENDAR = (
    ("year", "yr", "yyyy", "yy"),
    ("month", "mon", "mo", "mm", "quarter", *DAY_OF_YEAR),
    ("day", "dy", "dd"),
    HOUR,
    ("minute", "min", "mn", "mm"),
    ("second", "sec", "ss"),
)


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


def cells(sheet: Sheet, position: int) -> pd.Series:
    """A column, under its name."""
    return sheet.frame.iloc[:, position].rename(sheet.names[position] or str(position))


def unit_in(name: str) -> str | None:
    """The unit that a name such as "t (ms)", "time_s" or "Year" states."""
    if found := _BRACKETED.search(name):
        spelt_date = re.search("yy|mm|utc|gmt", found[1], re.IGNORECASE)
        return None if spelt_date else units.recognise(found[1]) or found[1].strip() or None
    return units.recognise(re.split(r"[_ /]", name)[-1]) if len(name) > 1 else None


def find_time(sheet: Sheet, taken: Sequence[int], spelling: Spelling, needed: bool) -> list[int]:
    """The columns that plainly give the time. Unless `needed`, a rising one is not enough."""
    free = [j for j in range(len(sheet.names)) if j not in taken]
    names = {j: _bare(sheet.names[j]) for j in free}
    for j in free:
        if holds_dates(cells(sheet, j)):
            return with_time_of_day(sheet, j)
    numeric = [j for j in free if _holds_numbers(cells(sheet, j))]
    if len(numeric) < 2 and not taken:
        return []
    fields: list[int] = []
    for words in _CALENDAR:
        if "day" in words and names[fields[1]] in DAY_OF_YEAR:
            continue
        if not (found := [j for j in free if names[j] in words and j not in fields]):
            break
        fields.append(found[0])
    if len(fields) > 1:
        return fields

    def in_order(j: int) -> float:
        return _share_in_order(_floats(cells(sheet, j), spelling))

    named = [j for j in numeric if TIME_NAME.fullmatch(names[j]) or sheet.names[j] == "t"]
    named += [j for j in numeric if names_an_age(sheet.names[j]) or names[j] in ("year", "seconds")]
    # "T" and "min" may as well be a temperature and a minimum, so their numbers must agree.
    hinted = [j for j in numeric if re.fullmatch("t|t[ /].*", names[j])]
    hinted += [j for j in numeric if len(names[j]) > 1 and units.recognise(names[j])]
    hinted += [j for j in numeric if names[j] in ("frame", "step")]
    if likely := [j for j in named + hinted if in_order(j) > 0.75] or named:
        return likely[:1]
    if not numeric or (taken and not needed):
        return []
    values = _floats(cells(sheet, numeric[0]), spelling)
    counts_rows = _ROW_NUMBER.fullmatch(names[numeric[0]]) and np.all(values % 1 == 0)
    monotone = np.all(np.diff(values) > 0) or np.all(np.diff(values) < 0)
    return numeric[:1] if monotone and not (counts_rows and needed) else []


def with_time_of_day(sheet: Sheet, position: int) -> list[int]:
    """The column, and the next one too if that completes its dates with a time of day."""

    def is_clock(j: int) -> bool:
        first = str(sheet.frame.iloc[0, j])
        return bool(re.fullmatch(CLOCK, first, re.IGNORECASE)) or _bare(sheet.names[j]) in HOUR

    dated = holds_dates(cells(sheet, position)) and ":" not in str(sheet.frame.iloc[0, position])
    if dated and position + 1 < len(sheet.names) and is_clock(position + 1):
        return [position, position + 1]
    return [position]


def _floats(column: pd.Series, spelling: Spelling) -> Floats:
    """The numbers in a column. Stray text is NaN here, and is reported if the column is used."""
    if pd.api.types.is_string_dtype(column):
        with suppress(InputError):
            return to_numbers(column, spelling)
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def _share_in_order(values: Floats) -> float:
    """The share of the changes that go the commoner way."""
    steps = np.diff(values[np.isfinite(values)])
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    return max(rises, falls) / max(rises + falls, 1)


def months_in_rows(sheet: Sheet) -> Sheet:
    """A table with a row a year and a column a month, unrolled. Any other is returned as it is."""
    names = [_bare(name) for name in sheet.names]
    spellings = zip(calendar.month_abbr[1:], calendar.month_name[1:], strict=True)
    months = [j for month in spellings for j, name in enumerate(names) if name.title() in month]
    if len(months) != 12 or names[0] not in _CALENDAR[0]:
        return sheet
    rows = sheet.frame.index.repeat(12)
    frame = pd.DataFrame({0: sheet.frame.iloc[:, 0].loc[rows], 1: np.arange(len(rows)) % 12 + 1})
    frame[2] = sheet.frame.iloc[:, months].to_numpy().ravel()
    note = "Each row is a year, and was unrolled into its twelve months."
    return Sheet(frame, ["year", "month", "value"], (*sheet.notes, note), sheet.delimiter)


def find_value(sheet: Sheet, taken: Sequence[int]) -> int:
    """The one column of numbers that is neither the time, a row number nor a constant."""
    free = [j for j in range(len(sheet.names)) if j not in taken]
    found = [j for j in free if _holds_numbers(cells(sheet, j))]
    for unlikely in (
        lambda j: _ROW_NUMBER.fullmatch(_bare(sheet.names[j])),
        lambda j: cells(sheet, j).nunique() == 1,
    ):
        found = [j for j in found if len(found) == 1 or not unlikely(j)] or found
    if len(found) == 1:
        return found[0]
    if not found:
        raise InputError("no column holds the values as numbers. Name one with column=.")
    names = ", ".join(repr(cells(sheet, j).name) for j in found[:40])
    raise InputError(f"several columns hold numbers: {names}. Choose one with column=.")


def _holds_numbers(column: pd.Series) -> bool:
    if not pd.api.types.is_string_dtype(column):
        return column.dtype.kind in "fiu"
    sample = [
        cell for cell in column.iloc[:: len(column) // 200 + 1].tolist() if not is_missing(cell)
    ]
    return bool(sample) and 2 * sum(map(is_number, sample)) >= len(sample)
