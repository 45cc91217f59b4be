"""Finds the regular grid, if there is one, on which times lie."""

from typing import NamedTuple

import numpy as np

from kmtoolkit._series.timeline import Indices
from kmtoolkit._support.checks import Floats

# An interval within this share of a step of a whole number of steps is on the grid.
_JITTER = 0.1
# Once the user has said that there is a grid, its stamps may be much worse.
_DECLARED_JITTER = 0.35
_DECLARED_MOST_OFF_GRID = 0.2
# With fewer single steps, or more odd ones, any fine enough grid would seem to fit.
_FEWEST_SINGLE_STEPS = 0.25
_MOST_OFF_GRID = 0.02
# So many short and long intervals are needed to see that they alternate as rounding makes them.
_FEWEST_ROUNDED = 30
_MOST_STEPS = 2.0**53


class Grid(NamedTuple):
    """The length of a step, and the steps in each interval: 0 for one that is off the grid."""

    step: float
    steps: Indices


def find_grid(intervals: Floats, declared: bool) -> Grid | None:
    """The grid of the `intervals`. If `declared`, the user has said that there is one."""
    grid = _rounded(intervals) or _even(intervals, _JITTER, _MOST_OFF_GRID)
    if grid is None and declared:
        grid = _even(intervals, _DECLARED_JITTER, _DECLARED_MOST_OFF_GRID)
        return grid and Grid(
            grid.step, np.rint(intervals / grid.step).clip(1, _MOST_STEPS).astype(int)
        )
    return grid


def _even(intervals: Floats, jitter: float, most_off_grid: float) -> Grid | None:
    step = float(np.quantile(intervals, _FEWEST_SINGLE_STEPS, method="lower"))
    for _ in range(2):
        step = float(intervals[np.abs(intervals / step - 1) < jitter + 0.15].mean())
    ratio = np.minimum(intervals / step, _MOST_STEPS)
    steps = np.rint(ratio)
    on_grid = (np.abs(ratio - steps) <= jitter) & (steps > 0)
    single = on_grid & (steps == 1)
    if single.mean() < _FEWEST_SINGLE_STEPS or (~on_grid).mean() > most_off_grid:
        return None
    step = float(intervals[on_grid].sum() / steps[on_grid].sum())
    # The stamps' rounding limits the digits of the step; a shorter number within that is meant.
    doubt = max(np.ptp(intervals[single]) / np.count_nonzero(single), 1e-14 * step)
    simple = (float(f"{step:.{digits}g}") for digits in range(1, 5))
    step = next((value for value in simple if abs(value - step) <= doubt), step)
    # An odd interval amid single steps is a pause, as when a logger restarts.
    return Grid(step, np.where(on_grid, steps, 0).astype(np.int64))


def _rounded(intervals: Floats) -> Grid | None:
    """The grid of stamps with so few decimals that a step is 3 or 4 of the last, say.

    Rounding errors do not add up, which tells them from gaps and from uneven sampling.
    """
    least = intervals.min()
    longer = intervals[intervals > 1.05 * least]
    if len(longer) < _FEWEST_ROUNDED:
        return None
    digit = 10.0 ** np.rint(np.log10(longer.min() - least))
    counts = np.rint(intervals / digit)
    single = counts <= counts.min() + 1
    rarer = min(np.count_nonzero(counts == counts.min() + k) for k in (0, 1))
    if rarer < _FEWEST_ROUNDED or single.mean() < 0.9 or np.ptp(intervals / digit - counts) > 0.01:
        return None
    step = counts[single].mean()
    errors = np.cumsum(np.where(single, counts - step, 0))
    stretches = np.append(0, np.flatnonzero(~single))
    if np.max(np.maximum.reduceat(errors, stretches) - np.minimum.reduceat(errors, stretches)) > 2:
        return None
    steps = np.where(single, 1, np.clip(np.rint(counts / step), 2, _MOST_STEPS))
    return Grid(float(step * digit), steps.astype(np.int64))
