"""Finds the table among rows of text: below the title and the header, above the footnotes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from kmtoolkit._read.cells import is_missing, is_time, is_value
from kmtoolkit._read.header import Row, find_header
from kmtoolkit._support.errors import InputError

ROWS = pa.list_(pa.large_string())
HEAD_ROWS = 300
_MOST_RECORDS = 30
_MAX_COLUMNS = 10_000
# A few rows, each this many times as long as their number, hold a series each.
_WIDE, _MOST_WIDE_ROWS = 10, 4
_TOO_WIDE = "has more cells than the others. Remove the extra, or quote its delimiter."
_TOO_SHORT = "lacks a cell, and spaces do not show which. Write NaN there."
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average|min|max|count|std)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """Columns by position, their names, and notes. The index holds the rows' numbers."""

    frame: pd.DataFrame
    names: list[str]
    notes: tuple[str, ...] = ()
    delimiter: str | None = None

    def __getitem__(self, j: int) -> pd.Series:
        return self.frame.iloc[:, j].rename(self.names[j] or str(j))


def find_table(
    rows: pa.Array, numbers: np.ndarray, asked: Sequence[str], delimiter: str | None = None
) -> Sheet:
    """Cut the table out of lists of stripped cells. `asked` are column names that the user gave."""
    grid, lengths = _grid(rows, numbers)
    filled = (grid != "").to_numpy()
    used = np.flatnonzero(filled.any(axis=1))
    grid = grid.loc[:, filled.any(axis=0)]
    grid = grid.set_axis(range(grid.shape[1]), axis=1)
    head = grid.iloc[used[:HEAD_ROWS]].to_numpy().tolist()
    if not (columns := _value_columns(head)):
        raise InputError("no column of numbers was found. Is it the right file?")
    header, names, first = find_header(head, columns, {name.lower() for name in asked})
    shape = _Shape.of(head[first:] or head, columns, int(np.median(lengths[used[:HEAD_ROWS]])))

    def passes(test: Callable[[Row, int], bool], i: int) -> bool:
        return last - first > 2 and test(grid.iloc[used[i]].tolist(), lengths[used[i]])

    last = len(used)
    while header is None and first < _MOST_RECORDS and passes(shape.opens, first):
        first += 1
    while len(used) - last < _MOST_RECORDS and passes(shape.closes, last - 1):
        last -= 1
    if last - first < 2:
        raise InputError("it has one row of data. Put the series in a column, a sample a row.")
    left_out = {
        "a title": grid.index[used[: first if header is None else header]],
        "a footnote or summary": grid.index[used[last:]],
    }
    notes = [f"Left out as {what}: {_rows(n)}." for what, n in left_out.items() if len(n)]
    kept = np.zeros(len(grid), dtype=bool)
    # An empty cell is a gap, but a blank line in a wider table or in a double-spaced one is not.
    if len(used) <= 5 or np.diff(used[first:last]).min() == 1:
        kept[used[first] : used[last - 1]] = True
        kept &= (lengths > 1) | (shape.width == 1)
    kept[used[first:last]] = True
    if header is not None and not any(map(is_value, head[header])):
        # Loggers write the header again when they restart, and so do joined files.
        kept &= np.any([grid[j] != head[header][j] for j in columns], axis=0)
    if delimiter is not None:
        width = max(shape.width, 0 if header is None else lengths[used[header]])
        spills = kept & filled[:, width:].any(axis=1)
        # The last row of a year's months may well be unfinished.
        short = kept & (lengths > 1) & (lengths < shape.width) & (delimiter == " ")
        short[used[last - 1]] &= shape.width < 13
        for wrong, complaint in ((spills, _TOO_WIDE), (short, _TOO_SHORT)):
            if wrong.any():
                raise InputError(f"row {grid.index[wrong.argmax()]} {complaint}")
    rows_kept = slice(used[first], used[last - 1] + 1)
    body = grid.iloc[rows_kept] if kept[rows_kept].all() else grid[kept]
    return Sheet(body, names, tuple(notes), delimiter)


def _grid(rows: pa.Array, numbers: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """The cells, with "" where a row is short, under the rows' numbers; and each row's length."""
    lengths = np.asarray(compute.list_value_length(rows))
    starts, cells = np.cumsum(lengths) - lengths, rows.flatten()
    long = lengths > lengths.max(initial=0) / 2
    if np.count_nonzero(lengths > 1) <= _MOST_WIDE_ROWS and 0 < _WIDE * long.sum() <= lengths.max():
        lying = [rows[int(i)].values.to_pandas() for i in np.flatnonzero(long)]
        grid = pd.concat(lying, axis=1).fillna("").set_axis(range(1, lengths.max() + 1))
        return grid, np.full(len(grid), len(lying))
    if lengths.max(initial=0) > _MAX_COLUMNS:
        raise InputError(f"it has {lengths.max():,} columns. Put each series in a column.")
    # A few overlong rows must not make every row as long.
    width = min(lengths.max(initial=0), lengths[:HEAD_ROWS].max(initial=0) + 1)
    cells = pa.concat_arrays([cells, pa.array([""], cells.type)])
    columns = (cells.take(np.where(j < lengths, starts + j, len(cells) - 1)) for j in range(width))
    grid = pd.DataFrame({j: column.to_pandas() for j, column in enumerate(columns)})
    return grid.set_axis(numbers[: len(grid)]), lengths


def _value_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that mostly hold numbers or times, judged by the later rows with any."""
    data = [row for row in rows if any(map(is_value, row))]
    return [
        j
        for j, cells in enumerate(zip(*data[len(data) // 2 :][-40:], strict=True))
        if sum(map(is_value, cells)) > sum(not (is_value(c) or is_missing(c)) for c in cells)
    ]


@dataclass(frozen=True)
class _Shape:
    """What the rows of data have in common, by which the records around them are told."""

    columns: list[int]
    width: int
    dated: bool
    label: str | None

    @classmethod
    def of(cls, rows: Sequence[Row], columns: list[int], width: int) -> _Shape:
        leads = [row[0] for row in rows[len(rows) // 4 : len(rows) * 3 // 4 + 1]]
        labelled = 0 not in columns and len(set(leads)) == 1 and len(leads) > 10
        return cls(columns, width, all(map(is_time, leads)), leads[0] if labelled else None)

    def opens(self, row: Row, length: int) -> bool:
        return 2 * length < self.width or self.closes(row, length)

    def closes(self, row: Row, length: int) -> bool:
        lead = next(cell for cell in row if cell)
        if is_missing(lead) or is_value(lead):
            return length == 1 < self.width and (self.width > 2 or self.dated != is_time(lead))
        values = sum(is_value(row[j]) for j in self.columns)
        if self.width == 1:
            # In a lone column, one stray word may as well be a spoilt value.
            return " " in lead or bool(_SUMMARY.match(lead))
        in_place_of_value = 0 in self.columns and row[0] == lead
        relabelled = self.label not in (None, row[0]) and (length != self.width or lead.isupper())
        return in_place_of_value or relabelled or not values or bool(_SUMMARY.match(lead))


def _rows(numbers: pd.Index) -> str:
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {numbers[0]} to {numbers[-1]}"
