"""Finds the table among rows of text: below the title and the header, above the footnotes."""

import re
from collections.abc import Sequence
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
_FOOT_ROWS = 30
_MAX_COLUMNS = 10_000
# A few rows, each this many times as long as their number, hold a series each.
_WIDE, _MOST_WIDE_ROWS = 10, 4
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
    filled = grid != ""
    used = filled.any(axis=1)
    grid = grid.loc[:, filled.any(axis=0)]
    grid = grid.set_axis(range(grid.shape[1]), axis=1)
    top, foot = grid.loc[used.index[used][:HEAD_ROWS]], grid.loc[used.index[used][-_FOOT_ROWS:]]
    head = top.to_numpy().tolist()
    if not (columns := _value_columns(head)):
        raise InputError("no column of numbers was found. Is it the right file?")
    header, names, first = find_header(head, columns, {name.lower() for name in asked})
    shape = _Shape.of(head[first:] or head, columns, int(lengths[top.index].median()))
    while (
        header is None
        and first + 2 < len(head)
        and shape.opens(head[first], lengths[top.index[first]])
    ):
        first += 1
    tail = [(n, row) for n, row in zip(foot.index, foot.to_numpy().tolist(), strict=True)]
    while len(tail) > 2 and shape.closes(tail[-1][1], lengths[tail[-1][0]]):
        tail.pop()
    body = grid.loc[top.index[min(first, len(top) - 1)] : tail[-1][0]]
    left_out = {
        "a title": top.index[: first if header is None else header],
        "a footnote or summary": foot.index[len(tail) :],
    }
    notes = [f"Left out as {what}: {_rows(n)}." for what, n in left_out.items() if len(n)]
    if header is not None and not any(map(is_value, head[header])):
        # Loggers write the header again when they restart, and so do joined files.
        again = (body.iloc[:, columns] == [head[header][j] for j in columns]).all(axis=1)
        body = body[~again] if again.any() else body
    if used[body.index].sum() < 2:
        raise InputError("it has one row of data. Put the series in a column, a sample a row.")
    # An empty cell is a gap, but a blank line in a wider table or in a double-spaced one is not.
    blank = ~used[body.index] & ((lengths[body.index] < 2) & (shape.width > 1))
    double_spaced = len(head) > 5 and not (used & used.shift(fill_value=False))[body.index].any()
    if (skipped := ~used[body.index] if double_spaced else blank).any():
        body = body[~skipped]
    if delimiter is not None:
        width = max(shape.width, lengths[top.index[header]] if header is not None else 0)
        _check_widths(filled.loc[body.index], lengths[body.index], width, delimiter)
    return Sheet(body, names, tuple(notes), delimiter)


def _grid(rows: pa.Array, numbers: np.ndarray) -> tuple[pd.DataFrame, pd.Series]:
    """The cells, with "" where a row is short, and each row's length; both by the row's number."""
    lengths = np.asarray(compute.list_value_length(rows))
    starts, cells = np.cumsum(lengths) - lengths, rows.flatten()
    long = lengths > lengths.max(initial=0) / 2
    if np.count_nonzero(lengths > 1) <= _MOST_WIDE_ROWS and 0 < _WIDE * long.sum() <= lengths.max():
        lying = [rows[int(i)].values.to_pandas() for i in np.flatnonzero(long)]
        grid = pd.concat(lying, axis=1).fillna("").set_axis(range(1, lengths.max() + 1))
        return grid, pd.Series(len(lying), grid.index)
    if lengths.max(initial=0) > _MAX_COLUMNS:
        raise InputError(f"it has {lengths.max():,} columns. Put each series in a column.")
    # A few overlong rows must not make every row as long.
    width = min(lengths.max(initial=0), lengths[:HEAD_ROWS].max(initial=0) + 1)
    columns = (cells.take(pa.array(starts + j, mask=lengths <= j)) for j in range(width))
    grid = pd.DataFrame({j: column.fill_null("").to_pandas() for j, column in enumerate(columns)})
    return grid.set_axis(numbers[: len(grid)]), pd.Series(lengths, numbers)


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
        labelled = 0 not in columns and len(set(leads)) == 1 and len(leads) > _FOOT_ROWS // 3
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


def _check_widths(filled: pd.DataFrame, lengths: pd.Series, width: int, delimiter: str) -> None:
    """Refuse rows whose cells may have slipped into the wrong column."""
    if (spills := filled.iloc[:, width:].any(axis=1)).any():
        raise InputError(
            f"row {spills.idxmax()} has more cells than the others. Remove the extra, or quote "
            "its delimiter."
        )
    # The last row of a year's months may well be unfinished.
    whole = lengths.iloc[:-1] if width > 12 else lengths
    if delimiter == " " and (short := whole.between(2, lengths.median() - 1)).any():
        raise InputError(
            f"row {short.idxmax()} lacks a cell, and spaces do not show which. Write NaN there."
        )
