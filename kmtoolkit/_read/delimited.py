"""Works out how a text file is laid out: its delimiter, comments and the width of its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

import pandas as pd

from kmtoolkit._read.cells import TIME_NAME, is_number, is_time, is_value
from kmtoolkit._read.grid import NONE, SPACE, TOO_WIDE, grid_of
from kmtoolkit._read.table import HEAD_ROWS, Row
from kmtoolkit._support.errors import InputError

# A spreadsheet's #N/A and #DIV/0! are cells, not comments, and so is a column named "#".
_COMMENT = re.compile(r'^[ \t]*"?(?:#(?!N/A|[A-Z/0]+[!?]|"?[,;]"?\w)|[%@]|//).*', re.MULTILINE)
_DATE_AND_CLOCK = re.compile(r'(?<!\S)([-/.\d]{6,10} \d\d?:[^\s"]+(?: [AP]M)?)(?!\S)')


def split(text: str, decimal: str | None, asked: Sequence[str]) -> tuple[pd.DataFrame, str]:
    """Return the stripped cells, indexed by line number, and the delimiter."""
    if "\0" in text:
        raise InputError("it is not plain text. If it is UTF-16, give encoding='utf-16'.")
    comments = _comments_above_data(text)
    if any(mark in text for mark in ("#", "%", "@", "//")):
        text = _COMMENT.sub("", text)
    lines = _head(text)
    if not lines:
        raise InputError("it is empty.")
    delimiter = _find_delimiter(lines, decimal)
    if delimiter == SPACE:
        text = _quote_spaced_cells(text, lines)
        lines = _head(text)
    rows = _rows(lines, delimiter)
    grid = grid_of(text, delimiter, max(map(len, rows)))
    _check_widths(grid, rows, delimiter)
    if _has_row_names(rows, delimiter):
        top = grid.index[(grid != "").any(axis=1)][0]
        grid.loc[top] = ["", *grid.loc[top]][:-1]
    if any(map(is_value, rows[0])):
        for number, names in _commented_header(comments, delimiter, len(rows[0]), asked):
            grid.loc[number, : len(names) - 1] = names
    return grid, delimiter


def _has_row_names(rows: Sequence[Row], delimiter: str) -> bool:
    """Whether the header lacks the first name, as R and pandas leave it out above row labels."""
    header, *body = rows
    one_short = all(len(row) == len(header) + 1 and row[-1] for row in body)
    if len(body) < 2 or not one_short or any(map(is_value, header)):
        return False
    labels = [row[0] for row in body]
    split_numbers = all(re.fullmatch(r"-?\d+,\d+", ",".join(row[-2:])) for row in body)
    if delimiter == "," and split_numbers and len(header) > 1:
        raise InputError(
            f"its rows have more cells than the header, as in {','.join(body[0])!r:.60}. If the "
            "last comma is a decimal mark, save it with semicolons between the cells."
        )
    return (
        len(set(labels)) == len(labels)
        and all(label.isdecimal() or not is_number(label) for label in labels)
        and not (is_time(labels[0]) and TIME_NAME.fullmatch(header[0]))
    )


def _commented_header(
    comments: dict[int, str], delimiter: str, width: int, asked: Sequence[str]
) -> Sequence[tuple[int, Row]]:
    """The line, if any, that names the columns from within a comment, as numpy.savetxt does."""
    wanted = {name.lower() for name in asked}
    split = [(n, _rows([line], d)[0]) for n, line in comments.items() for d in (delimiter, *", ")]
    fitting = [(n, names) for n, names in split if len(names) == width]
    named = [(n, names) for n, names in fitting if wanted & {name.lower() for name in names}]
    return (named or [(n, names) for n, names in fitting if n == max(comments)])[:1]


def _head(text: str) -> list[str]:
    lines = (found[0] for found in re.finditer(".+", text))
    return list(islice(filter(str.strip, lines), HEAD_ROWS))


def _comments_above_data(text: str) -> dict[int, str]:
    """The opening comments by line number. Those that hold a value are blank."""
    found = {}
    for number, line in enumerate(io.StringIO(text[: 10**5]), 1):
        if _COMMENT.match(line):
            words = line.strip().lstrip("#%/! ").removeprefix("FIELDS ")
            found[number] = "" if any(map(is_value, re.split(r"[\s,;]+", words))) else words
        elif line.strip():
            break
    return found


def _rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    if delimiter == SPACE:
        lines = [line.replace("\t", SPACE).strip() for line in lines]
    try:
        # Line by line, so that a stray quote in a title spoils no other.
        rows = [
            next(csv.reader([s], delimiter=delimiter, skipinitialspace=True), []) for s in lines
        ]
    except csv.Error as error:
        raise InputError(f"it is not a table of text: {error}.") from None
    return [[cell.strip() for cell in row] for row in rows]


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(map(is_value, row)))
    return widths.most_common(1)[0][0] if widths else 0


def _find_delimiter(lines: list[str], decimal: str | None) -> str:
    data = [line for line in lines if any(map(str.isdigit, line))]
    later = data[len(data) // 2 :][-20:]

    def value_share(delimiter: str) -> float:
        rows = _rows(later, delimiter)
        cells = [cell for row in rows for cell in row if cell]
        splits = _usual_width(rows) > 1 or delimiter == NONE
        return sum(map(is_value, cells)) / len(cells) if cells and splits else 0

    if not any(map(value_share, (*";\t|,", SPACE))):
        return NONE
    for delimiter in (";", "\t", "|"):
        if value_share(delimiter) and (delimiter != "\t" or value_share("\t") >= value_share(",")):
            return SPACE if delimiter == "\t" and _aligned_by_tabs(lines) else delimiter
    if value_share(SPACE) < 1 and value_share(",") and _commas_in_header(lines):
        return ","
    best = max([*([] if decimal == "," else [","]), SPACE, NONE], key=value_share)
    if best == "," and decimal is None and value_share(NONE) >= value_share(","):
        return _comma_in_lone_column(lines)
    return best


def _commas_in_header(lines: list[str]) -> bool:
    rows = _rows(lines, ",")
    return len(rows[0]) == _usual_width(rows) and not any(map(is_value, rows[0]))


def _aligned_by_tabs(lines: list[str]) -> bool:
    rows = [row for row in _rows(lines, "\t") if any(row)]
    ragged = len({len(row) for row in rows[len(rows) // 2 :] + rows[:1] if sum(map(bool, row)) > 1})
    return ragged > 1 and len({sum(map(bool, row)) for row in rows[len(rows) // 2 :]}) == 1


def _comma_in_lone_column(lines: list[str]) -> str:
    """Tell one column of numbers like 1,25 from two columns of whole numbers."""
    rows = _rows(lines, ",")
    first = next(i for i, row in enumerate(rows) if is_value(row[0]))
    data = [row for row in rows[first:] if len(row) > 1]
    if first and len(rows[first - 1]) > 1:
        return ","
    if first or any(row[0] == "-0" or re.match(r"0\d", row[1]) for row in data):
        return NONE
    counts = [int(row[0]) for row in data if row[0].isdigit()]
    if len(counts) == len(data) and all(a < b for a, b in pairwise(counts)):
        return ","
    raise InputError(
        f"{','.join(data[0])!r} may be one number or two. Give decimal=',' for one, or "
        "decimal='.' for two."
    )


def _quote_spaced_cells(text: str, lines: list[str]) -> str:
    """Keep a name of several words, or a date with its time of day, in one cell."""
    rows = _rows(lines, SPACE)
    width = _usual_width(rows)
    first = next(i for i, row in enumerate(rows) if len(row) == width and any(map(is_value, row)))
    if first and len(rows[first - 1]) == width:
        return text
    if ":" in lines[first]:
        text = _DATE_AND_CLOCK.sub(r'"\1"', text)
    if first and '"' not in (header := lines[first - 1].strip()):
        apart = r"\s{2,}|\t" if re.search(r"\s{2}|\t", header) else r"\s(?![\[(])"
        text = text.replace(header, SPACE.join(f'"{name}"' for name in re.split(apart, header)), 1)
    return text


def _check_widths(grid: pd.DataFrame, rows: Sequence[Row], delimiter: str) -> None:
    """Refuse rows whose cells may have slipped into the wrong column."""
    width, filled = _usual_width(rows), grid != ""
    headers = [len(row) for row in rows if not any(map(is_value, row))]
    spills = filled.iloc[:, width:].any(axis=1) & (width + 1 not in headers[:1])
    short = ~filled[max(width - 1, 0)] & filled[1] & (delimiter == SPACE)
    for number in grid.index[spills | short][:HEAD_ROWS]:
        cells = [cell for cell in grid.loc[number] if cell]
        if all(map(is_value, cells)):
            raise InputError(
                TOO_WIDE.format(number)
                if spills[number]
                else f"row {number} lacks a cell, and spaces do not show which. Write NaN there."
            )
