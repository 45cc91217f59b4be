"""Finds the table in a grid of text: below the title and the header, above the footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from kmtoolkit._read.cells import TIME_NAME, is_missing, is_value
from kmtoolkit._series import units
from kmtoolkit._support.errors import InputError

Row = Sequence[str]

HEAD_ROWS = 300
_FOOT_ROWS = 30
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average|min|max|count|std)\b", re.IGNORECASE)
_RULE = re.compile(r"[-=:+_ ]{3,}")
_SPOILT = re.compile(r"^#|(?<![\w.])\d+[.,．]\d+\W*$|^[\d\W]+[a-z]?$")
_UNIT = re.compile(r"[\[(].*[\])]|[-%]?|°.?")


@dataclass(frozen=True)
class Sheet:
    """Columns by position, their names, and notes. The index holds the rows' numbers."""

    frame: pd.DataFrame
    names: list[str]
    notes: tuple[str, ...] = ()
    delimiter: str | None = None


def value_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that mostly hold numbers or times, judged by the later rows with any."""
    data = [row for row in rows if any(map(is_value, row))]
    later = data[len(data) // 2 :][-40:]
    width = max(map(len, later), default=0)
    columns = [[row[j] for row in later if j < len(row) and row[j]] for j in range(width)]
    return [
        j
        for j, cells in enumerate(columns)
        if sum(map(is_value, cells)) > sum(not (is_value(c) or is_missing(c)) for c in cells)
    ]


def find_table(grid: pd.DataFrame, asked: Sequence[object], delimiter: str | None = None) -> Sheet:
    """Cut the table out of stripped text cells. `asked` are column names that the user gave."""
    filled = grid != ""
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    grid = grid.set_axis(range(grid.shape[1]), axis=1)
    rows = grid.head(HEAD_ROWS).to_numpy().tolist()
    columns = value_columns(rows)
    if not columns:
        raise InputError("no column of numbers was found. Is it the right file?")
    header, names, first = _find_header(rows, columns, {str(name).lower() for name in asked})
    last = len(grid) - _count_footnotes(grid.iloc[first:].tail(_FOOT_ROWS), columns)
    notes = [
        f"Left out as {what}: {_rows(numbers)}."
        for what, numbers in (
            ("a title", grid.index[: first if header is None else header]),
            ("a footnote or summary", grid.index[last:]),
        )
        if len(numbers)
    ]
    body = grid.iloc[first:last]
    if header is not None and not any(map(is_value, rows[header])):
        # Loggers write the header again when they restart, and so do joined files.
        body = body[(body.iloc[:, columns] != [rows[header][j] for j in columns]).any(axis=1)]
    if len(body) < 2:
        raise InputError("it has one row of data. Put the series in a column, a sample a row.")
    if blank := body.index[-1] - body.index[0] + 1 - len(body):
        notes.append(f"Blank, comment or header rows skipped within the table: {blank:,}.")
    return Sheet(body, names, tuple(notes), delimiter)


def _rows(numbers: pd.Index) -> str:
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {numbers[0]} to {numbers[-1]}"


def _find_header(
    rows: Sequence[Row], columns: list[int], asked: set[str]
) -> tuple[int | None, list[str], int]:
    """The header's row, the names, and the first row of data."""
    if _is_numbering(rows):
        return 0, list(rows[0]), 1
    values = [sum(is_value(row[j]) for j in columns) for row in rows]
    stray = [any(not (is_value(row[j]) or is_missing(row[j])) for j in columns) for row in rows]
    # A line of the preamble may hold a number too, but is seldom as full as a row of data.
    usual = sorted(v for v in values if v)[sum(map(bool, values)) // 2]
    full = next((i for i, v in enumerate(values) if v >= usual and not stray[i]), len(rows) - 1)
    words = [i for i in range(full) if not values[i] and stray[i]]
    named = [i for i in words if all(rows[i][j] for j in columns if j)]
    named = [i for i in named if not all(_RULE.fullmatch(c) for c in rows[i] if c)]
    named = [i for i in named if not any(_SPOILT.search(rows[i][j]) for j in columns)] or named[:1]
    if chosen := [
        i for i in range(full) if asked & {cell.lower() for cell in rows[i]} and stray[i]
    ]:
        header = max(chosen, key=lambda i: (i in named, i))
    elif named:
        has_units = len(named) > 1 and _holds_units(rows[named[-1]], columns)
        header = named[-2] if has_units else named[-1]
        # Units, tickers and the like may follow the names.
        block = [i for i in range(header - 2, header + 1) if i in named][::-1]
        timed = [i for i in block if any(map(TIME_NAME.fullmatch, rows[i]))]
        header = (timed or [i for i in block if len(set(rows[i])) == len(rows[i])] or block)[0]
    else:
        first = next(i for i, row in enumerate(rows) if i == full or is_value(row[columns[0]]))
        return None, [str(j) for j in range(len(rows[0]))], first
    names, first = list(rows[header]), header + 1
    for row in rows[first:full]:
        if all(_RULE.fullmatch(cell) for cell in row if cell):
            first += 1
        elif len(columns) > 1 and TIME_NAME.fullmatch(row[0]) and not any(row[1:]):
            # pandas names the index below a header of several rows.
            names[0], first = row[0], first + 1
        elif (first in words and len(columns) > 1) or _holds_units(row, columns):
            names = (
                list(map(_with_unit, names, row, strict=False)) if first == header + 1 else names
            )
            first += 1
        else:
            break
    return header, names, first


def _is_numbering(rows: Sequence[Row]) -> bool:
    """Whether the first row is the header 0, 1, 2 that pandas gives to columns without names.

    Data may start so too, but then the row joins on to the next as closely as the others do.
    """
    numbers = list(rows[0][1:] if rows[0][0] == "" else rows[0])
    if len(rows) < 10 or not numbers or numbers != list(map(str, range(len(numbers)))):
        return False
    steps = pd.DataFrame(rows).apply(pd.to_numeric, errors="coerce").diff().abs()
    first, others = steps.iloc[1], steps.iloc[2:]
    repeats_a_time = len(numbers) > 1 and first[0] == 0 < others[0].min()
    return rows[0][0] == "" or bool(repeats_a_time or (first > 2 * others.max()).any())


def _holds_units(row: Row, columns: list[int]) -> bool:
    cells = [row[j] for j in columns]
    timed = units.recognise(cells[0]) and cells[0].lower() not in (
        "year",
        "month",
        "day",
        "quarter",
    )
    return not any(map(is_value, cells)) and (bool(timed) or all(map(_UNIT.fullmatch, cells)))


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit.strip('[]()')})" if unit.strip("-") else name


def _count_footnotes(tail: pd.DataFrame, columns: list[int]) -> int:
    count = 0
    for row in tail.to_numpy().tolist()[:0:-1]:
        lead = next(cell for cell in row if cell)
        prose = not is_missing(lead) and not any(is_value(row[j]) for j in columns)
        # In a lone column, one stray word may as well be a spoilt value.
        if not (_SUMMARY.match(lead) or (prose and (len(columns) > 1 or " " in lead))):
            break
        count += 1
    return count
