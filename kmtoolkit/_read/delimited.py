"""Splits a text file into rows of cells, and works out its delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from kmtoolkit._read.cells import is_number, is_time, is_value
from kmtoolkit._read.header import Row
from kmtoolkit._read.table import HEAD_ROWS, ROWS, Sheet, find_table
from kmtoolkit._series.stamps import TIME_NAME
from kmtoolkit._support.errors import InputError

SPACE = " "
NONE = "\x1f"
# So much of a file, and of each line, shows how it is delimited.
_LINES_LOOKED_AT, _LINE_LOOKED_AT = 10_000, 2000
# A spreadsheet's #N/A and #DIV/0! are cells, not comments, and so is a column named "#".
_COMMENT = re.compile(r'[ \t]*"?(?:#(?!N/A|[A-Z/0]+[!?]|"?[,;]"?\w)|[%@]|//)')
_DATE_AND_CLOCK = r"(^|\s)([-/.\d]{6,10} \d\d?:[\d:.,+-]+(?: [AP]M)?)"


def text_table(text: str, decimal: str | None, asked: Sequence[str]) -> Sheet:
    if "\0" in text:
        raise InputError("it is not plain text. If it is UTF-16, give encoding='utf-16'.")
    lines = compute.split_pattern(pa.array([text], pa.large_string()), "\n").flatten().to_pandas()
    lines.index += 1
    marks = any(mark in text for mark in "#%@") or "//" in text
    marked = lines[lines.str.match(r'[ \t"]*(?:[#%@]|//)')] if marks else lines[:0]
    comments = marked[[bool(_COMMENT.match(line)) for line in marked]]
    lines = lines.drop(comments.index) if len(comments) else lines
    head = lines.head(_LINES_LOOKED_AT)
    head = head[head.str.strip() != ""].head(HEAD_ROWS).str[:_LINE_LOOKED_AT]
    if head.empty:
        raise InputError("it is empty.")
    delimiter = _find_delimiter(head.tolist(), decimal)
    if delimiter == SPACE:
        lines = _quote_spaced_cells(lines, head)
    rows = _rows(lines.loc[head.index].str[:_LINE_LOOKED_AT].tolist(), delimiter)
    if _has_row_names(rows, delimiter):
        lines[head.index[0]] = f'""{delimiter}{lines[head.index[0]]}'
    if len(comments) and any(map(is_value, rows[0])):
        above = comments.loc[: head.index[0]]
        if names := _commented_header(above.tolist(), delimiter, len(rows[0]), asked):
            lines = pd.concat([pd.Series([delimiter.join(names)], above.index[-1:]), lines])
    return find_table(*_split(lines, delimiter), asked, delimiter)


def _split(lines: pd.Series, delimiter: str) -> tuple[pa.Array, np.ndarray]:
    """The stripped cells of each row, and the number of its first line."""
    if delimiter == SPACE:
        rows = compute.ascii_split_whitespace(_array(lines.str.strip()))
    else:
        rows = compute.split_pattern(_array(lines), delimiter)
    cells, numbers = compute.utf8_trim_whitespace(rows.flatten()), lines.index.to_numpy()
    quoted = cells.filter(compute.starts_with(cells, '"'))
    # Unless a quotation runs across cells or lines, two splits do what a parser does, far faster.
    if compute.any(compute.invert(compute.match_substring_regex(quoted, '^"[^"]*"$'))).as_py():
        rows, numbers = _parse(lines, delimiter)
        cells = compute.utf8_trim_whitespace(rows.flatten())
    elif len(quoted):
        cells = compute.utf8_trim(cells, '" ')
    return pa.ListArray.from_arrays(rows.offsets, cells), numbers


def _array(lines: pd.Series) -> pa.Array:
    array = pa.array(lines)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _parse(lines: pd.Series, delimiter: str) -> tuple[pa.Array, np.ndarray]:
    if delimiter == SPACE:
        lines = lines.str.replace("\t", SPACE).str.strip()
    # A last line of our own shows whether the last quotation was closed.
    reader = csv.reader([*lines + "\n", NONE], delimiter=delimiter, skipinitialspace=True)
    ends = [0]

    def rows() -> Iterator[list[str]]:
        # An open quotation in a long file runs into the parser's limit on the size of a cell.
        with suppress(csv.Error):
            for row in reader:
                ends.append(reader.line_num)
                yield row

    batches = [pa.array(batch, ROWS) for batch in batched(rows(), 10**4, strict=False)]
    starts = ends[:-1] if ends[-1] > len(lines) else ends
    if starts[-1] < len(lines):
        row = lines.index[starts[-1]]
        raise InputError(f"a quotation mark in row {row} is never closed. Remove it.")
    return pa.concat_arrays(batches)[:-1], lines.index.to_numpy()[starts[:-1]]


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


def _commented_header(comments: list[str], delimiter: str, width: int, asked: Sequence[str]) -> Row:
    """The names of the columns, if a comment above them gives them, as numpy.savetxt does."""
    lines = [line.strip().lstrip("#%/! ").removeprefix("FIELDS ") for line in comments]
    split = [(line, _rows([line], mark)[0]) for line in lines for mark in (delimiter, *", ")]
    fitting = [pair for pair in split if len(pair[1]) == width and not any(map(is_value, pair[1]))]
    wanted = {name.lower() for name in asked}
    named = [names for _, names in fitting if wanted & {name.lower() for name in names}]
    return next(iter(named or [names for line, names in fitting if line == lines[-1]]), [])


def _rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    if delimiter == SPACE:
        lines = [line.replace("\t", SPACE).strip() for line in lines]
    # Line by line, so that a stray quote in a title spoils no other.
    rows = [next(csv.reader([s], delimiter=delimiter, skipinitialspace=True), []) for s in lines]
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


def _quote_spaced_cells(lines: pd.Series, head: pd.Series) -> pd.Series:
    """Keep a name of several words, or a date with its time of day, in one cell."""
    rows = _rows(head.tolist(), SPACE)
    width = _usual_width(rows)
    first = next(i for i, row in enumerate(rows) if len(row) == width and any(map(is_value, row)))
    if not first or len(rows[first - 1]) == width or any(map(is_value, rows[first - 1])):
        return lines
    if ":" in head.iloc[first]:
        lines = lines.str.replace(_DATE_AND_CLOCK, r'\1"\2"', regex=True)
    if '"' not in (header := head.iloc[first - 1].strip()):
        apart = r"\s{2,}|\t" if re.search(r"\s{2}|\t", header) else r"\s(?![\[(])"
        lines[head.index[first - 1]] = SPACE.join(f'"{name}"' for name in re.split(apart, header))
    return lines
