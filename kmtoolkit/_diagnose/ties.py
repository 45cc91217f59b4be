"""Repeated values, which a diffusion never has: the marks of rounding or of a saturated sensor."""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._diagnose.record import Record
from kmtoolkit._likelihood.rounding import rounding_step

FEWEST_LEVELS = 10  # To draw a curve through.
_PILE_FACTOR = 20  # Over the next most common value, since rounding crowds its neighbours too.
_HIDING_SHARE = 1 / 12  # A step is then shorter than 1.4 steps of the rounding.
_LEAST_PAIRS = 200  # A longer lag is of no use if it leaves the tests fewer.


@dataclass(frozen=True)
class Ties:
    """The number of distinct values, their spacing if even, and the `share` that lie at `pile`."""

    levels: int
    rounding: float
    pile: float
    share: float

    @property
    def discrete(self) -> bool:
        return self.levels < FEWEST_LEVELS


def ties(record: Record) -> Ties:
    # Runs may share their first value, so only the ends of steps count.
    ends = record.series.flat[record.index + record.lag]
    values, counts = np.unique(ends, return_counts=True)
    top, second = np.sort(np.append(counts, 0))[[-1, -2]]
    piled = top > max(_PILE_FACTOR * second, record.size / 100)
    share = top / record.size if piled else 0.0
    return Ties(len(values), rounding_step(ends), float(values[counts.argmax()]), share)


def past_rounding(record: Record, correlation_time: float) -> Record:
    """Lengthen the lag until a step shows through the rounding, while memory and data last."""
    while record.rounding_share() > _HIDING_SHARE and 4 * record.tau < correlation_time:
        longer = Record(record.series, 2 * record.lag, rounding=record.rounding)
        if longer.size < _LEAST_PAIRS:
            break
        record = longer
    return record
