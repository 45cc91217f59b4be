"""Finds the time stamps in what the user hands over: ``times=``, or a pandas index."""

import datetime
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from kmtoolkit._series import units
from kmtoolkit._series.runs import holds_runs, is_a, one_column
from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError


def interval(dt: Any, unit: str | None) -> tuple[float | None, str | None]:
    """Return `dt`, which may be a duration, as a number and its unit."""
    if isinstance(dt, datetime.timedelta | np.timedelta64):
        try:
            seconds = pd.Timedelta(dt) / pd.Timedelta(seconds=1)
        except ValueError:
            raise InputError(
                f"dt = {dt} has no fixed length. Give a number and time_unit=."
            ) from None
        seconds = checks.positive("dt", seconds)
        unit = unit or units.natural(seconds)
        return seconds / units.length(unit, units.SECONDS), unit
    return None if dt is None else checks.positive("dt", dt), unit


def index_of(values: Any, has_dt: bool = False) -> Any:
    """The index of a pandas Series, or of each in a list; None if it only counts the rows."""
    if holds_runs(values):
        indexes = [index_of(one_column(run), has_dt) for run in values]
        return None if any(index is None for index in indexes) else indexes
    if not is_a(values, "pandas", "Series"):
        return None
    index = values.index
    # Sorting or joining tables leaves their row numbers in any order.
    row_labels = index.dtype.kind in "iu" and index.name is None
    if has_dt and row_labels and not (index.is_monotonic_increasing and index.is_unique):
        return None
    if has_dt and index.inferred_type in ("string", "mixed", "categorical"):
        return index if re.match(r"\d{4}-\d\d-", str(index[0])) else None
    if index.nlevels > 1:
        raise InputError("The index has several levels. Give a list of runs, each indexed by time.")
    counts_rows = is_a(index, "pandas", "RangeIndex") and index.step == 1 and index.start == 0
    return None if counts_rows and index.name is None else index


def flat_stamps(times: Any, starts: NDArray[np.int64]) -> Any:
    """One stamp a sample: a float array, or a pandas index of dates or durations."""
    lengths = np.diff(starts)
    if holds_runs(times) or np.ndim(times) == 2:
        parts = [_stamps(part) for part in times]
    else:
        parts = [_stamps(times)]
        if len(parts[0]) != starts[-1] and np.all(lengths == len(parts[0])):
            parts *= len(lengths)
    given = [len(part) for part in parts]
    if given not in (lengths.tolist(), [starts[-1]]):
        raise InputError(
            f"There are {sum(given):,} times for {starts[-1]:,} values. Give one time for each "
            "value, run by run."
        )
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if len({(type(part), getattr(part, "tz", None)) for part in parts}) > 1:
        raise InputError("The runs have different kinds of times. Give them all the same kind.")
    return parts[0].append(parts[1:])


def _stamps(times: Any) -> Any:
    if np.ndim(times) != 1:
        raise InputError(f"times must be a sequence with a time for each value, not {times!r:.80}.")
    typed = times if hasattr(getattr(times, "dtype", None), "kind") else np.asarray(times)
    if typed.dtype.kind in "iu" and len(typed) and typed.max() > 2**53:
        # Floats cannot hold nanoseconds since 1970.
        return np.asarray(typed - typed.min(), dtype=float)
    if typed.dtype.kind in "fiu":
        return np.asarray(typed, dtype=float)
    from kmtoolkit._series.dates import as_index

    return as_index(times)
