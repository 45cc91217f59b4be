"""`read`: from a file to a `Series`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmtoolkit._read import columns, formats
from kmtoolkit._read.columns import Column
from kmtoolkit._read.numbers import Spelling, to_numbers, usual_mark
from kmtoolkit._read.readings import bad_cell
from kmtoolkit._read.table import Sheet
from kmtoolkit._read.times import to_times
from kmtoolkit._series import Sensor, Series, units
from kmtoolkit._support import checks
from kmtoolkit._support.errors import BadTimes, InputError, UnknownName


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
    clock: str | None = None,
    time_zone: str | None = None,
    time_format: str | None = None,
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
        needed if it is obvious. `time` may be several, such as ``("Year", "Month")``,
        or ``()`` to ignore the times.
    dt
        The sampling interval, for a file without times. If the file has times, they still
        order the rows and show the gaps, and `dt` names the length of their step.
    missing
        A number or word, or several, that stands for a missing value.
    encoding
        The encoding of a text file.
    time_unit, period, age, clock, time_zone, sensor
        As for `Series`.
    time_format
        How the times are written: a `strptime` format such as ``"%y-%m-%d"`` or ``"%M:%S"``,
        or one of ``"number"``, ``"unix"`` and ``"spreadsheet"``.
    dayfirst
        Whether 01/02/2024 is in February. Needed only if no date in the file settles it.
    decimal
        ``"."`` or ``","``. Needed only if every number is like 1,234 or 1.234.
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
    options |= {"clock": clock, "time_zone": time_zone, "sensor": sensor}
    times: Any = None if time is None else list(time) if isinstance(time, list | tuple) else [time]
    asked = [name for name in (column, *(times or ()), run) if isinstance(name, str)]
    try:
        match file.suffix.lower():
            case ".npy":
                array = formats.open_array(file)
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
        sample = pd.Series(table.frame.head(100).to_numpy().ravel(), dtype=str)
        spelling = Spelling(decimal, usual_mark(sample, table.delimiter), words)
        needs_time = dt is None or time_format is not None
        value, timers, label = _choose(table, column, times, run, spelling, needs_time)
        stamps, notes = None, [f"Read {len(table.frame):,} rows of column {table[value].name!r}."]
        if timers:
            cells = columns.joined([table[j] for j in timers], spelling, time_format is not None)
            stamps, remarks = to_times(cells, spelling, dayfirst, time_format)
            if times is None and dt is not None and label is None and _too_coarse(table, stamps):
                stamps, remarks = None, ["The times repeat, so the rows were taken in order."]
            elif stamps.dtype.kind in "fi":
                stamps, options["time_unit"], remarks = _in_unit(stamps, str(cells.name), options)
            names = " and ".join(repr(table[j].name) for j in timers)
            notes = [f"{notes[0][:-1]}, timed by {names}.", *remarks]
        series = _series(table, value, stamps, label, spelling, options)
        return series._with(_notes=(*notes, *table.notes, *series._notes))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from None
    except UnknownName as error:
        error.args = (f"{file.name}: {error}",)
        raise
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def _codes_and_words(missing: Any) -> tuple[list[Any] | None, list[str]]:
    if missing is None:
        return None, []
    codes, words = [], []
    for item in checks.several(missing):
        if isinstance(item, str):
            words.append(item)
            item = pd.to_numeric(item, errors="coerce")
        if item == item:
            codes.append(item)
    return None if words and not codes else codes, words


def _choose(
    table: Sheet,
    column: Column | None,
    times: list[Column] | None,
    run: Column | None,
    spelling: Spelling,
    needs_time: bool,
) -> tuple[int, list[int], int | None]:
    """The positions of the values, the times, and the labels of the runs."""
    value, label = (None if name is None else columns.find(table, name) for name in (column, run))
    if label is None and "run" in table.names and value != table.names.index("run"):
        label = table.names.index("run")
    taken = [j for j in (value, label) if j is not None]
    timers = [columns.find(table, name) for name in times or ()]
    if len(timers) == 1:
        timers = columns.with_time_of_day(table, *timers)
    timers = timers or columns.find_time(table, taken, spelling, needs_time)
    if value is None:
        value = columns.find_value(table, taken + timers)
    if value in timers:
        raise InputError(f"column {table.names[value]!r} cannot be both the values and the times.")
    if needs_time and (times == [] or not timers):
        raise InputError("no column gives the time. Name one with time=, or give dt=.")
    return value, [] if times == [] else timers, label


def _too_coarse(table: Sheet, times: pd.Index) -> bool:
    """Whether the times repeat as years do beside monthly values, and not as separate runs do."""
    if not times.is_monotonic_increasing or times.nunique() > len(times) / 2:
        return False
    # Interleaved records have a column of labels, each of which occurs once at each time.
    most = times.value_counts().max()
    return any(columns.unit_in(name) == "year" for name in table.names) or not any(
        labels.nunique() == most and pd.MultiIndex.from_arrays([times, labels]).is_unique
        for _, labels in table.frame.items()
    )


def _in_unit(times: pd.Index, name: str, options: dict[str, Any]) -> tuple[pd.Index, Any, list]:
    """Numbers in the unit asked for, if their column's name says which they are in; and notes."""
    stated, wanted, notes = columns.unit_in(name), units.label(options["time_unit"]), []
    if options["dt"] is not None:
        stated = None
    elif stated in units.SECONDS and units.recognise(wanted or "") in units.SECONDS:
        times = times if times.dtype.kind == "f" else times - times.min()
        times = times * units.SECONDS[str(stated)] / units.length(str(wanted), units.SECONDS)
    elif wanted and wanted != stated:
        notes = [f"The numbers in {name!r} were not converted: {wanted} labels them."]
    return times.rename(name), wanted or stated, notes


def _series(
    table: Sheet,
    value: int,
    stamps: pd.Index | None,
    label: int | None,
    spelling: Spelling,
    options: dict[str, Any],
) -> Series:
    cells = table[value]
    typed = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f"
    # Single precision stays so until the codes for missing values have been found in it.
    values = cells.to_numpy() if typed else to_numbers(cells, spelling)
    if np.isinf(values).any() and not np.isinf(options["missing"] or 0).any():
        raise bad_cell(cells, np.isinf(values), "is infinite. Correct it, or give missing='inf'.")
    if label is not None:
        runs = pd.Series(pd.factorize(table[label])[0])
        stamps = pd.Index(runs.groupby(runs).cumcount()) if stamps is None else stamps
        stamps = pd.MultiIndex.from_arrays([runs, stamps])
    try:
        return Series(pd.Series(values, stamps, copy=False), name=cells.name, **options)
    except BadTimes as error:
        message = error.naming("row", cells.index[list(error.positions)])
        message = message.replace("as a list of runs", "their own label, with run=")
        raise InputError(message) from None
