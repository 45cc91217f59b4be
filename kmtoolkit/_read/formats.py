"""Opens each kind of file as a `Sheet`."""

import datetime
import warnings
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import openpyxl

from kmtoolkit._read import columns, delimited
from kmtoolkit._read.table import ROWS, Sheet, find_table
from kmtoolkit._support.errors import InputError, UnknownName

MAX_TEXT_BYTES = 10**9
_OTHER_FORMATS = (".xls", ".ods", ".npz", ".json", ".h5", ".hdf5", ".nc", ".mat", ".gz", ".zip")


def open_text(path: Path, encoding: str, decimal: str | None, asked: Sequence[Any]) -> Sheet:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            f"{path.suffix} files are not read. Save it as CSV, .xlsx, .npy or Parquet."
        )
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(f"{size:,} bytes of text are past the limit of 1 GB. Use .npy or Parquet.")
    try:
        text = path.read_text(encoding=encoding)
    except UnicodeError as error:
        raise InputError(
            f"it is not {encoding} text ({error}). Name its encoding, as in encoding='cp1252' or "
            "encoding='utf-16'."
        ) from None
    except LookupError, TypeError:
        raise InputError(f"the encoding {encoding!r} is unknown. Try encoding='cp1252'.") from None
    return delimited.text_table(text, decimal, asked)


def open_workbook(path: Path, sheet: str | None, asked: Sequence[Any]) -> Sheet:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            titles = [page.title for page in book.worksheets]
            grids = {t: _grid(book[t]) for t in titles if sheet in (None, t)}
    except OSError:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile and the XML parser raise.
        raise InputError(f"it is not a readable workbook ({error}). Save it again.") from None
    if not grids:
        raise UnknownName("sheet", sheet, titles)
    if len(grids) == 1:
        return find_table(*grids.popitem()[1], asked)
    tables = {}
    for title, grid in grids.items():
        with suppress(InputError):
            table = find_table(*grid, asked)
            if all(columns.find(table, name) >= 0 for name in asked):
                tables[title] = table
    if len(tables) != 1:
        raise InputError(
            f"it has the sheets {', '.join(map(repr, titles))}. Choose one with sheet=."
        )
    return next(iter(tables.values()))


def _grid(page: Any) -> tuple[pa.Array, np.ndarray]:
    # Some writers record a wrong size, which would cut the table short.
    page.reset_dimensions()
    rows = [[_text(cell) for cell in row] for row in page.iter_rows(values_only=True)]
    width = max(map(len, rows), default=0) if len(rows) > 10 else 0
    rows = [row + [""] * (width - len(row)) for row in rows]
    return pa.array(rows, ROWS), np.arange(1, len(rows) + 1)


def _text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return "" if cell is None else str(cell).strip().removesuffix(" 00:00:00")


def open_parquet(path: Path) -> Sheet:
    try:
        frame = pd.read_parquet(path)
    except ValueError as error:
        raise InputError(f"it is not a readable Parquet file ({error}).") from None
    counts_rows = frame.index.dtype.kind in "iu" and frame.index.name is None
    return typed_sheet(frame.reset_index(drop=counts_rows, allow_duplicates=True))


def open_array(path: Path) -> Any:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"it is not a .npy file of numbers ({error}).") from None
    return array.T if _first_row_is_time(array) else array


def _first_row_is_time(array: Any) -> bool:
    """Whether this was saved as ``[t, x]``, and is not a set of runs."""
    if array.ndim != 2 or array.dtype.kind not in "fiu" or not 1 < len(array) < array.shape[1]:
        return False
    rising = np.all(array[:2, 1:1000] > array[:2, : min(array.shape[1], 1000) - 1], axis=1)
    return array.shape[1] > 10 and rising.tolist() == [True, False]


def typed_sheet(frame: pd.DataFrame) -> Sheet:
    """A table whose columns have types already. Those of mixed objects are read as text."""
    if frame.empty:
        raise InputError("it is empty.")
    names = [str(name) for name in frame.columns]
    frame = frame.set_axis(range(len(names)), axis=1).set_axis(range(1, len(frame) + 1))
    for j in frame:
        if frame[j].dtype.kind == "O" and not isinstance(frame[j].dtype, pd.PeriodDtype):
            frame[j] = frame[j].astype(str).str.strip().where(frame[j].notna(), "")
    return Sheet(frame, names)
