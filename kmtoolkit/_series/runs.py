"""Turns what the user hands over into runs of numbers."""

import mmap
import sys
from collections.abc import Iterator, Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._series.samples import DaskSamples, Samples, as_floats
from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError

MAX_SAMPLES = 10**11
# Up to this many samples are copied, so that the caller's later changes cannot reach them.
COPY_LIMIT = 2**22
_SHORT_RUN = 256
_TALL = 50


def is_a(value: Any, module: str, kind: str) -> bool:
    """`isinstance` for a library that is slow to import, and may not be installed."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def missing_codes(missing: Any) -> tuple[float, ...]:
    """The numbers that stand for a missing value."""
    if missing is None:
        return ()
    return tuple(
        float(code) if code in (np.inf, -np.inf) else checks.number("missing", code)
        for code in checks.several(missing)
        if code == code
    )


def one_column(values: Any) -> Any:
    """A pandas Series in place of a table with one column, or of a labelled xarray."""
    if is_a(values, "xarray", "DataArray"):
        return values.to_series() if values.ndim == 1 and not values.chunks else values.data
    if not is_a(values, "pandas", "DataFrame"):
        return values
    if list(values.columns) in (["time", "value"], ["time", "value", "run"]):
        # This is what Series.to_frame gives.
        column = values.set_index(list(values.columns.drop("value")))["value"]
        return column.rename(values.attrs.get("name"))
    if values.shape[1] != 1:
        raise InputError(
            f"The table has {values.shape[1]} columns, {list(values.columns)!r:.120}. Pick one, "
            "as in frame.set_index(TIME)[COLUMN], or pass a list of runs."
        )
    return values.iloc[:, 0]


def holds_runs(values: Any) -> bool:
    """Whether this is a list of runs and not a list of numbers."""
    listed = isinstance(values, list | tuple) or (
        isinstance(values, np.ndarray) and values.dtype == object and values.ndim == 1
    )
    return listed and len(values) > 0 and np.iterable(values[0]) and not isinstance(values[0], str)


def numbers(values: Any, what: str = "values") -> Any:
    """Return an array of real numbers, with no copy if it is one already."""
    if is_a(values, "dask.array", "Array"):
        array = values.compute_chunk_sizes() if np.isnan(values.size) else values
    elif is_a(values, "pandas", "Series") and values.dtype.kind in "iub":
        array = values.to_numpy(dtype=float, na_value=np.nan)
    else:
        try:
            array = np.asanyarray(list(values) if isinstance(values, Iterator) else values)
        except ValueError:
            raise InputError(f"{what} mixes numbers and lists. Give one or the other.") from None
    if array.ndim == 0:
        hint = " To load a file, use km.read." if isinstance(values, str) else ""
        raise InputError(f"{what} must be a sequence of numbers, not {values!r:.80}.{hint}")
    if array.size > MAX_SAMPLES:
        raise InputError(f"{array.size:,} samples are past the limit of {MAX_SAMPLES:,}.")
    if array.dtype.kind in "OUT":
        cells = np.asarray(values if isinstance(values, list | tuple) else array, dtype=object)
        floats = [_number(cell, i, what) for i, cell in enumerate(cells.flat)]
        return np.array(floats, dtype=float).reshape(cells.shape)
    if array.dtype.kind not in "fiub":
        raise InputError(f"{what} must be real numbers, not of type {array.dtype}.")
    return np.asarray(array) if isinstance(array, np.matrix) else array


def _number(cell: Any, position: int, what: str) -> float:
    if cell is None or ("pandas" in sys.modules and cell is sys.modules["pandas"].NA):
        return np.nan
    if not isinstance(cell, Number) or isinstance(cell, complex):
        raise InputError(
            f"{what} must be real numbers, but item {position} is {cell!r:.40}. "
            "Convert it, or put NaN where a value is missing."
        )
    return float(cell)  # type: ignore[arg-type]


def as_runs(values: Any) -> Any:
    """Return a list of one-dimensional arrays, or a two-dimensional array with a run a row."""
    if holds_runs(values):
        runs = [numbers(one_column(run), f"Run {i}") for i, run in enumerate(values)]
        if any(run.ndim != 1 for run in runs):
            raise InputError("Each run must be a flat sequence of numbers: one variable only.")
        return runs
    array = numbers(values)
    if array.ndim > 2:
        raise InputError(
            f"values has shape {array.shape}. Give one variable: a flat array, or a run a row."
        )
    return [array.reshape(-1)] if array.ndim == 1 or array.shape[1] == 1 else array


def store(runs: Any, missing: Sequence[float]) -> tuple[Samples, NDArray[np.int64]]:
    """Return the samples and where each run starts, with the end."""
    listed = isinstance(runs, list)
    lengths = [len(run) for run in runs] if listed else np.full(runs.shape[0], runs.shape[1])
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    if starts[-1] < 2:
        raise InputError(f"A series needs at least 2 samples, not {starts[-1]}.")
    if is_a(runs[0], "dask.array", "Array"):
        return DaskSamples(np.concatenate(runs) if listed else runs.reshape(-1), missing), starts
    small = starts[-1] <= COPY_LIMIT and not _is_mapped(runs[0])
    if not listed and (small or runs.flags.c_contiguous or runs.shape[1] < _SHORT_RUN):
        runs = [runs.reshape(-1)]
    if small or starts[-1] < _SHORT_RUN * (len(runs) - 1):
        return Samples([np.concatenate([as_floats(run, missing) for run in runs])]), starts
    return Samples([run.view() for run in runs], missing), starts


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def column_notes(runs: Any) -> list[str]:
    """Refuse or remark on an array whose columns, not its rows, seem to be the series."""
    if isinstance(runs, list):
        return []
    if runs.shape[1] == 2 < runs.shape[0]:
        raise InputError(
            f"An array of shape {runs.shape} holds two variables. Pick one column, as in "
            "values[:, 1]; if the other is the time, give it as times=values[:, 0]. For runs of "
            "two samples each, give list(values)."
        )
    note = "Each row was taken as a short run. If time runs down the columns, transpose them."
    return [note] if runs.shape[0] > _TALL * runs.shape[1] else []
