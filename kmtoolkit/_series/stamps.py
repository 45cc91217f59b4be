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
lazy from kmtoolkit._series import dates

TIME_NAME = re.compile(
    r"(date.?)?time(.?stamp)?|date|(time|date)[_ /].*|.*[_ ](date|time)", re.IGNORECASE
)
# "BP" alone may be a blood pressure, and "Myr" alone the time in a simulation.
_BACKWARDS = re.compile(
    r"(y|yr|year|a|kyr|age|cal)s?\W*b\.?(p|ce?)\b|b2k|before present|\bago\b|\bage\W*[kmg](a|yr)\b"
)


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


def names_an_age(name: object) -> bool | None:
    """Whether times with this name count backwards from the present. None if they may or not."""
    words = str(name).lower().replace("_", " ")
    if _BACKWARDS.search(words):
        return True
    return None if re.search(r"\bage\b", words) else False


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
    if has_dt and index.nlevels == 1 and index.inferred_type in ("string", "mixed", "categorical"):
        return index if re.match(r"\d{4}-\d\d-", str(index[0])) else None
    counts_rows = is_a(index, "pandas", "RangeIndex") and index.step == 1 and index.start == 0
    return None if counts_rows and index.name is None else index


def flat_stamps(
    times: Any, starts: NDArray[np.int64], age: bool | None, zone: str | None
) -> tuple[Any, NDArray[np.int64], list[str]]:
    """One stamp a sample, as floats or a pandas index of dates or durations; its run; and notes."""
    lengths = np.diff(starts)
    run = np.repeat(np.arange(len(lengths)), lengths)
    if is_a(times, "pandas", "MultiIndex"):
        level = _level_of_time(times)
        times, run = times.get_level_values(level), times.droplevel(level).factorize()[0]
    given = list(times) if holds_runs(times) or np.ndim(times) == 2 else [times]
    parts, name = [_stamps(part) for part in given], getattr(given[0], "name", None)
    if len(parts) == 1 and np.all(lengths == len(parts[0])):
        parts *= len(lengths)
    if [len(part) for part in parts] not in (lengths.tolist(), [starts[-1]]):
        raise InputError(
            f"There are {sum(map(len, parts)):,} times for {starts[-1]:,} values. Give one time "
            "for each value, run by run."
        )
    if len({(type(part), getattr(part, "tz", None)) for part in parts}) > 1:
        raise InputError("The runs have different kinds of times. Give them all the same kind.")
    if not isinstance(parts[0], np.ndarray):
        if age:
            raise InputError("age=True needs times that are numbers, not dates. Remove it.")
        index = parts[0].append(parts[1:])
        return dates.in_zone(index, zone) if index.dtype.kind == "M" else index, run, []
    numbers = np.concatenate(parts)
    if numbers.dtype.kind in "iu" and numbers.max() > 2**53:
        # Floats cannot hold nanoseconds since 1970.
        numbers = numbers - numbers.min()
    if (age := names_an_age(name) if age is None else age) is None:
        raise InputError(
            f"The times {name!r} may run either way. Give age=True if they count back from the "
            "present, as in an ice core, or age=False if they grow with time, as an animal's do."
        )
    notes = ["The times are ages: time runs from the largest to the smallest."] if age else []
    return numbers * (-1.0 if age else 1.0), run, notes


def _level_of_time(index: pd.MultiIndex) -> int:
    """The level of an index such as (track, frame) that is the time. The others label runs."""
    timed = [
        i
        for i, (level, name) in enumerate(zip(index.levels, map(str, index.names), strict=True))
        if level.inferred_type.startswith(("date", "timedelta", "period"))
        or TIME_NAME.fullmatch(name)
        or name.lower() in ("t", "frame", "step")
        or units.recognise(name)
    ]
    if len(timed) > 1:
        raise InputError(f"Several levels of the index {index.names} are times. Join them in one.")
    return timed[0] if timed else index.nlevels - 1


def _stamps(times: Any) -> Any:
    if np.ndim(times) != 1:
        raise InputError(f"times must be a sequence with a time for each value, not {times!r:.80}.")
    typed = times if hasattr(getattr(times, "dtype", None), "kind") else np.asarray(times)
    return np.asarray(typed) if typed.dtype.kind in "fiu" else dates.as_index(times)
