"""Splits text at a known delimiter into a grid of cells. Rows may differ in length."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from kmtoolkit._support.errors import InputError

SPACE = " "
NONE = "\x1f"
TOO_WIDE = "row {} has more cells than the others. Remove the extra, or quote its delimiter."
_MAX_COLUMNS = 10_000


def grid_of(text: str, delimiter: str, width: int) -> pd.DataFrame:
    """Return the stripped cells, indexed by line number."""
    if width > _MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns. Put the series in a column, not in a row.")
    # One more column, for a delimiter at the end of a line.
    grid = (_quoted if '"' in text else _plain)(text, delimiter, width + 1)
    return grid.set_axis(grid.index + 1)


def _plain(text: str, delimiter: str, width: int) -> pd.DataFrame:
    """Without quotes, two splits do what a parser does, in half the time."""
    lines = compute.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    if delimiter == SPACE:
        rows = compute.ascii_split_whitespace(compute.ascii_trim_whitespace(lines))
    else:
        rows = compute.split_pattern(lines, delimiter)
    starts, cells = np.asarray(rows.offsets), compute.utf8_trim_whitespace(rows.flatten())
    lengths = np.diff(starts)
    if lengths.max() > width:
        raise InputError(TOO_WIDE.format(np.argmax(lengths > width) + 1))
    columns = (cells.take(pa.array(starts[:-1] + j, mask=lengths <= j)) for j in range(width))
    return pd.DataFrame(dict(enumerate(column.fill_null("").to_pandas() for column in columns)))


def _quoted(text: str, delimiter: str, width: int) -> pd.DataFrame:
    if delimiter == NONE:
        # This is how pandas writes a missing value in a lone column.
        text = re.sub(r'(?m)^""$', "nan", text)
    try:
        grid = pd.read_csv(
            io.StringIO(text),
            sep=r"\s+" if delimiter == SPACE else delimiter,
            names=range(width),
            index_col=False,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+)", str(error)):
            raise InputError(TOO_WIDE.format(found[1])) from None
        found = re.search(r"starting at row (\d+)", str(error))
        where = f" in row {int(found[1]) + 1}" if found else ""
        raise InputError(f"a quotation mark{where} is never closed. Remove it.") from None
    return grid.fillna("").apply(lambda column: column.str.strip())
