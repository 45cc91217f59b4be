"""Averages whose errors need no model, and the level shift that two of them measure."""

from typing import NamedTuple

import numpy as np

from kmtoolkit._fit.derive import Derived
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import Z95

# Enough stretches to judge their scatter, and few enough that each outlasts the series' memory.
_STRETCHES = 20


class Shift(NamedTuple):
    """A lasting change of level: its time, the first place in `Series.flat` after it, its size."""

    time: float
    place: int
    size: Derived


def measured(value: float, error: float) -> Derived:
    return Derived(value, error, (value - Z95 * error, value + Z95 * error))


def average(values: Floats) -> Derived:
    """The mean, with its error from the scatter of the means of consecutive stretches."""
    values = values[~np.isnan(values)]
    means = [part.mean() for part in np.array_split(values, min(_STRETCHES, len(values)))]
    return measured(float(values.mean()), float(np.std(means, ddof=1) / np.sqrt(len(means))))


def without_shift(series: Series, time: float) -> tuple[Series, Shift]:
    """The series with all from `time` on moved back to the level before, and the shift."""
    later = series.flat_times >= time
    before, after = average(series.flat[~later]), average(series.flat[later])
    size = measured(after.value - before.value, float(np.hypot(before.error, after.error)))
    levelled = series.with_values(series.flat - size.value * later)
    return levelled, Shift(time, int(later.argmax()), size)
