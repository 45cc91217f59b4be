"""Repeated values, which a diffusion never has: the marks of rounding or of a saturated sensor."""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._diagnose.record import Record

FEWEST_LEVELS = 10  # To draw a curve through.
_PILE_FACTOR = 20  # Over the next most common value, since rounding crowds its neighbours too.
_LEAST_PAIRS = 200  # A longer lag is of no use if it leaves the tests fewer.


@dataclass(frozen=True)
class Ties:
    """The number of distinct values, and the share of the samples that pile up at `pile`."""

    levels: int
    pile: float
    share: float

    @property
    def discrete(self) -> bool:
        return self.levels < FEWEST_LEVELS


def ties(record: Record) -> Ties:
    # Runs may share their first value, so only the ends of steps count.
    values, counts = np.unique(record.series.flat[record.index + record.lag], return_counts=True)
    top, second = np.sort(np.append(counts, 0))[[-1, -2]]
    piled = top > max(_PILE_FACTOR * second, record.size / 100)
    return Ties(len(values), float(values[counts.argmax()]), top / record.size if piled else 0.0)


def past_rounding(record: Record, correlation_time: float) -> Record:
    """Lengthen the lag until a step shows through the rounding, while memory and data last."""
    while record.rounding_dominates() and 4 * record.tau < correlation_time:
        longer = Record(record.series, 2 * record.lag)
        if longer.size < _LEAST_PAIRS:
            break
        record = longer
    return record
