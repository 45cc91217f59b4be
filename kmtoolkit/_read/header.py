"""Finds the row that names a table's columns."""

import re
from collections.abc import Sequence

import pandas as pd

from kmtoolkit._read.cells import is_missing, is_value
from kmtoolkit._series import units
from kmtoolkit._series.stamps import TIME_NAME

type Row = Sequence[str]

_RULE = re.compile(r"[-=:+_ ]{3,}")
_SPOILT = re.compile(r"^#|(?<![\w.])\d+[.,．]\d+\W*$|^[\d\W]+[a-z]?$")
_UNIT = re.compile(r"[\[(].*[\])]|[-%]?|°.?")


def find_header(
    rows: Sequence[Row], columns: list[int], asked: set[str]
) -> tuple[int | None, list[str], int]:
    """The header's row, the names, and the first row of data. `columns` are those with values."""
    if _is_numbering(rows):
        return 0, list(rows[0]), 1
    values = [sum(is_value(row[j]) for j in columns) for row in rows]
    worded = [any(not (is_value(row[j]) or is_missing(row[j])) for j in columns) for row in rows]
    # A line of the preamble may hold a number too, but is seldom as full as a row of data.
    usual = sorted(v for v in values if v)[sum(map(bool, values)) // 2]
    full = next((i for i, v in enumerate(values) if v >= usual and not worded[i]), len(rows) - 1)
    above = [i for i in range(full) if worded[i]]
    complete = [i for i in above if not values[i] and _names_all(rows[i], columns)]
    # A first value such as #DIV/0! is no name.
    named = [i for i in complete if not any(_SPOILT.search(rows[i][j]) for j in columns)]
    named = named or complete[:1]
    if chosen := [i for i in above if asked & {cell.lower() for cell in rows[i]}]:
        header = max(chosen, key=lambda i: (i in named, i))
    elif named:
        header = named[-2 if len(named) > 1 and _holds_units(rows[named[-1]], columns) else -1]
        # Units, tickers and the like may follow the names.
        block = [i for i in (header, header - 1, header - 2) if i in named]
        timed = [i for i in block if any(map(TIME_NAME.fullmatch, rows[i]))]
        header = (timed or [i for i in block if len(set(rows[i])) == len(rows[i])] or block)[0]
    else:
        first = next(i for i, row in enumerate(rows) if i == full or is_value(row[columns[0]]))
        return None, [str(j) for j in range(len(rows[0]))], first
    names, first = list(rows[header]), header + 1
    for row in rows[first:full]:
        subtitle = worded[first] and not values[first] and len(columns) > 1
        if len(columns) > 1 and TIME_NAME.fullmatch(row[0]) and not any(row[1:]):
            # pandas names the index below a header of several rows.
            names[0] = row[0]
        elif not (subtitle or _is_rule(row) or _holds_units(row, columns)):
            break
        elif first == header + 1 and not _is_rule(row):
            names = list(map(_with_unit, names, row, strict=True))
        first += 1
    return header, names, first


def _is_rule(row: Row) -> bool:
    return all(_RULE.fullmatch(cell) for cell in row if cell)


def _names_all(row: Row, columns: list[int]) -> bool:
    """Whether each column of values has a name here. An index need not."""
    return all(row[j] for j in columns if j) and not _is_rule(row)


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
    # "Year" and "Day" are names of columns, where "s" and "days" are units.
    timed = units.recognise(cells[0]) and not re.fullmatch("(?i)year|quarter|month|day", cells[0])
    return not any(map(is_value, cells)) and (bool(timed) or all(map(_UNIT.fullmatch, cells)))


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit.strip('[]()')})" if unit.strip("-") else name
