"""Builds a `Series` from the chosen columns of a table."""

import calendar
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kmtoolkit._read import columns
from kmtoolkit._read.numbers import Spelling, bad_cell, to_numbers
from kmtoolkit._read.table import Sheet
from kmtoolkit._read.times import holds_dates, serial_dates, to_times
from kmtoolkit._series import Series, units
from kmtoolkit._series.clock import BadTimes, names_an_age
from kmtoolkit._support.errors import InputError

_FIELDS = ("year", "month", "day", "hour", "minute", "second")


def assemble(
    table: Sheet,
    value: int,
    clock: list[int],
    label: int | None,
    spelling: Spelling,
    dayfirst: bool | None,
    options: dict[str, Any],
    guessed_time: bool,
) -> Series:
    """Return the series in column `value`, timed by the columns `clock`, in runs by `label`."""
    cells = columns.cells(table, value)
    values = _numbers(cells, spelling, optional=True)
    if np.isinf(values).any() and not np.isinf(options["missing"] or 0).any():
        infinite = pd.Series(np.isinf(values), cells.index)
        raise bad_cell(cells, infinite, "is infinite. Correct it, or give missing='inf'.")
    timers = " and ".join(repr(columns.cells(table, j).name) for j in clock)
    read = f"Read {len(cells):,} rows of column {cells.name!r}"
    notes = [f"{read}, timed by {timers}." if clock else f"{read}.", *table.notes]
    data, rows = pd.Series(values, name=cells.name, copy=False), cells.index.to_numpy()
    groups = None if label is None else pd.factorize(columns.cells(table, label), sort=False)[0]
    implied: dict[str, Any] = {}
    if clock:
        data.index, implied, remarks = _index(table, clock, spelling, dayfirst, options)
        notes += remarks
        if (empty := data.index.isna() & np.isnan(values)).any():
            data, rows, groups = (
                data[~empty],
                rows[~empty],
                groups if groups is None else groups[~empty],
            )
    runs: Any = data
    if groups is not None:
        order = np.argsort(groups, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        runs, rows = [data.iloc[part] for part in parts], rows[order]
        runs = runs if clock else [run.to_numpy() for run in runs]
    try:
        series = Series(runs, name=cells.name, **options | implied)
    except BadTimes as error:
        if guessed_time and options["dt"] is not None and _too_coarse(table, data.index, clock):
            note = f"The times in {timers} repeat, so the rows were taken in order, dt apart."
            table = replace(table, notes=(*table.notes, note))
            return assemble(table, value, [], label, spelling, dayfirst, options, False)
        message = error.naming("row", rows[list(error.positions)])
        raise InputError(
            message.replace("as a list of runs", "their own label, with run=")
        ) from None
    return series._with(_notes=(*notes, *series._notes))


def _too_coarse(table: Sheet, times: pd.Index, clock: list[int]) -> bool:
    """Whether the times repeat as years do beside monthly values, and not as separate runs do."""
    if not times.is_monotonic_increasing or times.nunique() > len(times) / 2:
        return False
    if times.dtype.kind == "f" and columns.unit_in(table.names[clock[0]]) == "year":
        return True
    # Interleaved records have a column of labels, each of which occurs once at each time.
    most = times.value_counts().max()
    return not any(
        labels.nunique() == most and pd.MultiIndex.from_arrays([times, labels]).is_unique
        for _, labels in table.frame.items()
        if len(labels) == len(times)
    )


def _numbers(cells: pd.Series, spelling: Spelling, optional: bool = False) -> Any:
    if pd.api.types.is_string_dtype(cells):
        return to_numbers(cells, spelling, optional)
    if cells.dtype.kind not in "fiub":
        raise InputError(f"column {cells.name!r} holds {cells.dtype}, not numbers. Choose another.")
    return (
        cells.to_numpy()
        if isinstance(cells.dtype, np.dtype)
        else cells.to_numpy(float, na_value=np.nan)
    )


def _index(
    table: Sheet,
    clock: list[int],
    spelling: Spelling,
    dayfirst: bool | None,
    options: dict[str, Any],
) -> tuple[pd.Index, dict[str, Any], list[str]]:
    """The times, the options that the column's name implies, and notes."""
    first, *others = (columns.cells(table, j) for j in clock)
    if others and not holds_dates(first):
        return _from_fields([first, *others], spelling), {}, []
    if others:
        time_of_day = others[0].astype(str).str.replace(r"^(\d\d?)$", r"\1:00", regex=True)
        first = (first.astype(str) + " " + time_of_day).str.strip().rename(first.name)
    index, name = to_times(first, spelling, dayfirst), str(first.name)
    if index.dtype.kind != "f":
        return index, {}, []
    stated, wanted = columns.unit_in(name), units.label(options["time_unit"])
    if serial := serial_dates(index, name, stated and units.recognise(stated)):
        return serial[0], {}, [f"The numbers in {name!r} were read as {serial[1]}."]
    implied = {"age": names_an_age(name) if options["age"] is None else options["age"]}
    if options["dt"] is not None or not (stated or wanted):
        return index, implied, []
    if stated and wanted and units.recognise(stated) and units.recognise(wanted):
        index = index * units.length(stated, units.SECONDS) / units.length(wanted, units.SECONDS)
    elif wanted and wanted != stated:
        return (
            index,
            implied,
            [f"The numbers in {name!r} were not converted: {wanted} labels them."],
        )
    return index, implied | {"time_unit": wanted or stated}, []


def _from_fields(fields: list[pd.Series], spelling: Spelling) -> pd.Index:
    """Dates from columns of the year, the month or quarter, the day, and so on."""
    months = {name.lower(): str(i) for i, name in enumerate(calendar.month_abbr) if name}
    second = str(fields[1].name).lower().replace("_", " ")
    by_day = second in columns.DAY_OF_YEAR
    parts = dict.fromkeys(("month", "day"), np.ones(len(fields[0])))
    for field, cells in zip(("year", *_FIELDS[1 + by_day :]), fields, strict=False):
        if field == "month" and pd.api.types.is_string_dtype(cells):
            cells = cells.str[:3].str.lower().map(months).fillna(cells).str.lstrip("Qq")
        parts[field] = _numbers(cells, spelling)
    if second == "quarter":
        parts["month"] = 3 * parts["month"] - 2
    later = parts["day"] - 1 if by_day else 0
    parts["day"] = parts["day"] - later
    dates = pd.to_datetime(pd.DataFrame(parts), errors="coerce").set_axis(fields[0].index)
    dates += pd.to_timedelta(later, unit="D")
    if dates.isna().any():
        raise bad_cell(fields[1], dates.isna(), "is not part of a valid date. Correct the row.")
    return pd.Index(dates)
