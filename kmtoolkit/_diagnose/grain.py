"""Repeated values, which a diffusion never has: the marks of a counter or a saturated sensor."""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._diagnose.record import Record

FEWEST_LEVELS = 10


@dataclass(frozen=True)
class Grain:
    """The number of distinct values, and the share of the samples that pile up at `pile`."""

    levels: int
    pile: float
    share: float

    @property
    def discrete(self) -> bool:
        """Whether there are too few levels to draw a curve through."""
        return self.levels < FEWEST_LEVELS


def grain(record: Record) -> Grain:
    # Runs may share their first value, so only the ends of steps count.
    values, counts = np.unique(record.series.flat[record.index + record.lag], return_counts=True)
    top, second = np.sort(np.append(counts, 0))[[-1, -2]]
    # Rounding crowds neighbouring levels too.
    piled = top > max(20 * second, record.size / 100)
    return Grain(len(values), float(values[counts.argmax()]), top / record.size if piled else 0.0)
