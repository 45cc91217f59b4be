"""The one rule by which text is read.

List the ways to read a column. Keep those that the whole column allows. Take the one that is
left. If several are left, stop, and name the option that settles it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmtoolkit._support.errors import InputError

# Each reading is first tried on this many cells, which spares most of them the whole column.
_TRIED_FIRST = 200


@dataclass(frozen=True)
class Reading:
    """One way to read cells. `parse` gives NaN or NaT for a cell that does not allow it.

    `meaning` completes "The cells are ...", and `option` is what a user types to choose it.
    A `usual` reading is one that the column's name, the file or a firm convention speaks for.
    """

    parse: Callable[[pd.Series], pd.Index]
    meaning: str
    option: str
    usual: bool = False


type Results = dict[Reading, pd.Index]


def bad_cell(cells: pd.Series, wrong: object, complaint: str) -> InputError:
    """An error that names the first of the `wrong` cells."""
    i = np.argmax(np.asarray(wrong))
    cell = cells.iloc[i : i + 1].tolist()[0]
    return InputError(f"row {cells.index[i]}, column {cells.name!r}: {cell!r:.60} {complaint}")


def spread(cells: pd.Series, count: int = _TRIED_FIRST) -> pd.Series:
    """About `count` cells from all along the column."""
    return cells.iloc[:: len(cells) // count + 1]


def allowed(cells: pd.Series, readings: Sequence[Reading]) -> Results:
    """The readings that the most cells allow, with what each gives. Equal ones count once."""
    for part in (spread(cells), cells):
        results = {reading: reading.parse(part) for reading in readings}
        failures = {reading: result.isna().sum() for reading, result in results.items()}
        readings = [r for r in readings if failures[r] == min(failures.values())]
    distinct: Results = {}
    for reading in sorted(readings, key=lambda reading: not reading.usual):
        if not any(results[reading].equals(other) for other in distinct.values()):
            distinct[reading] = results[reading]
    return distinct


def settle(
    cells: pd.Series, results: Results, complaint: Callable[[Reading, str], str]
) -> tuple[Reading, pd.Index]:
    """The one reading that is left. `complaint` words the error for a cell that it fails on."""
    usual = {reading: result for reading, result in results.items() if reading.usual}
    (reading, result), *others = (usual or results).items()
    if result.hasnans:
        raise bad_cell(cells, result.isna(), complaint(reading, cells[result.isna()].iloc[0]))
    if not others:
        return reading, result
    differ = result.astype(object) != others[0][1].astype(object)
    choices = (
        f"{option} if it means {str(values[differ.argmax()]).removesuffix(' 00:00:00')}"
        for option, values in ((r.option, v) for r, v in (usual or results).items())
    )
    raise bad_cell(cells, differ, f"is ambiguous. Give {', or '.join(choices)}.")
