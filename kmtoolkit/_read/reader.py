"""`read`: from a file to a `Series`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmtoolkit._read import columns, formats
from kmtoolkit._read.assemble import assemble
from kmtoolkit._read.columns import Column
from kmtoolkit._read.numbers import DECIMAL_COMMA, Spelling
from kmtoolkit._read.table import Sheet
from kmtoolkit._series import Sensor, Series
from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError, UnknownName


def read(
    path: str | os.PathLike[str],
    column: Column | None = None,
    time: Column | Sequence[Column] | None = None,
    dt: Any = None,
    *,
    missing: Any = None,
    encoding: str = "utf-8-sig",
    time_unit: str | None = None,
    period: float | None = None,
    age: bool | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    run: Column | None = None,
    sensor: Sensor | None = None,
) -> Series:
    """Read a series from delimited text, ``.xlsx``, ``.parquet`` or ``.npy``.

    The delimiter, decimal mark, title lines, header and spelling of dates are recognised.
    Whatever is ambiguous is an error that names the row and the option that settles it.
    The result's ``notes`` say what was read and what was left out.

    Parameters
    ----------
    path
        The file. A ``.npy`` file is memory-mapped.
    column, time
        The columns of the values and the times, by name or by position from 0. Neither is
        needed if it is obvious. `time` may be several, such as ``("Year", "Month")``.
    dt
        The sampling interval, for a file without times. If the file has times, they still
        order the rows and show the gaps, and `dt` names the length of their step.
    missing
        A number or word, or several, that stands for a missing value.
    encoding
        The encoding of a text file.
    time_unit, period, age, sensor
        As for `Series`.
    dayfirst
        Whether 01/02/2024 is in February. Needed only if no date in the file settles it.
    decimal
        ``"."`` or ``","``. Needed only if every number is like 1,234.
    sheet
        The sheet of a workbook that has several tables.
    run
        A column that labels independent runs.

    Examples
    --------
    >>> s = km.read("rates.csv", column="Rate", time="Date", time_unit="year")
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read needs a file's path, not {path!r:.80}. For arrays, use km.Series.")
    file = Path(os.path.expanduser(path))
    if decimal is not None:
        checks.choice("decimal mark", decimal, ".,")
    codes, words = _codes_and_words(missing)
    options = {"dt": dt, "missing": codes, "time_unit": time_unit, "period": period, "age": age}
    options["sensor"] = sensor
    several: Any = time if isinstance(time, list | tuple) else [time]
    times = [name for name in several if name is not None]
    asked = [name for name in (column, *times, run) if isinstance(name, str)]
    try:
        match file.suffix.lower():
            case ".npy":
                array = formats.open_array(file)
                array = array.T if _first_row_is_time(array) else array
                in_columns = array.ndim == 2 and 1 < array.shape[1] < array.shape[0]
                if not (in_columns or array.dtype.names or times or column is not None):
                    return Series(array, **options)
                table = formats.typed_sheet(pd.DataFrame(np.asarray(array), copy=False))
            case ".xlsx" | ".xlsm":
                table = formats.open_workbook(file, sheet, asked)
            case ".parquet" | ".pq":
                table = formats.open_parquet(file)
            case _:
                table = formats.open_text(file, encoding, decimal, asked)
        table = columns.months_in_rows(table) if column is None else table
        spelling = Spelling(decimal, _likely_decimal(table), words)
        chosen = _choose(table, column, times, run, spelling, needs_time=dt is None)
        return assemble(table, *chosen, spelling, dayfirst, options, guessed_time=not times)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from None
    except UnknownName as error:
        error.args = (f"{file.name}: {error}",)
        raise
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def _first_row_is_time(array: Any) -> bool:
    """Whether this was saved as ``[t, x]``, and is not a set of runs."""
    if array.ndim != 2 or array.dtype.kind not in "fiu" or not 1 < len(array) < array.shape[1]:
        return False
    rising = np.all(array[:2, 1:1000] > array[:2, : min(array.shape[1], 1000) - 1], axis=1)
    return array.shape[1] > 10 and rising.tolist() == [True, False]


def _codes_and_words(missing: Any) -> tuple[list[Any] | None, list[str]]:
    if missing is None:
        return None, []
    given = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    codes, words = [], []
    for item in given:
        if isinstance(item, str):
            words.append(item)
            item = pd.to_numeric(item, errors="coerce")
        if item == item:
            codes.append(item)
    return None if words and not codes else codes, words


def _likely_decimal(table: Sheet) -> str | None:
    """A comma, if the delimiter or another column suggests it."""
    if table.delimiter in (None, ","):
        return None
    head = table.frame.head(100).to_numpy().ravel()
    seen = pd.Series(head).str.fullmatch(DECIMAL_COMMA).any()
    return "," if seen or table.delimiter == ";" else None


def _choose(
    table: Sheet,
    column: Column | None,
    times: list[Column],
    run: Column | None,
    spelling: Spelling,
    needs_time: bool,
) -> tuple[int, list[int], int | None]:
    value, label = (None if name is None else columns.find(table, name) for name in (column, run))
    if label is None and "run" in table.names and value != table.names.index("run"):
        label = table.names.index("run")
    taken = [j for j in (value, label) if j is not None]
    clock = [columns.find(table, name) for name in times]
    if len(clock) == 1:
        clock = columns.with_time_of_day(table, *clock)
    clock = clock or columns.find_time(table, taken, spelling, needs_time)
    if value is None:
        value = columns.find_value(table, taken + clock)
    if value in clock:
        raise InputError(f"column {table.names[value]!r} cannot be both the values and the times.")
    if not clock and needs_time:
        raise InputError("no column gives the time. Name one with time=, or give dt=.")
    return value, clock, label
