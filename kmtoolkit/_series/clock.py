"""Puts time-stamped samples in order and, where the stamps allow it, on a regular grid."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

type Indices = NDArray[np.int64]

# Stamps that are rounded or that jitter by this share of a step still count as regular.
_JITTER = 0.1
_FEWEST_SINGLE_STEPS = 0.25
_MOST_OFF_GRID = 0.02
_FEWEST_ROUNDED = 30
_AGE = re.compile(r"(?<![a-z])(age|bp|b2k|before present|ago)(?![a-z])", re.IGNORECASE)


class BadTimes(InputError):
    """Times that cannot be used. `positions` lets a reader of files name the rows."""

    def __init__(self, template: str, *positions: int) -> None:
        self.template, self.positions = template, positions
        super().__init__(self.naming("position", positions))

    def naming(self, word: str, places: Any) -> str:
        """The message, with the places called by `word`."""
        return self.template.replace("@", " and ".join(f"{word} {place}" for place in places))

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.template, *self.positions)


@dataclass(frozen=True)
class Layout:
    """Sample ``order[i]`` of the input goes to place ``slots[i]``, and has stamp ``stamps[i]``."""

    order: Indices | slice
    slots: Indices
    starts: Indices
    stamps: NDArray[Any]
    dt: float | None
    times: Floats | None
    unit: str | None
    notes: tuple[str, ...]
    clock: Floats


def names_an_age(name: object) -> bool:
    """Whether a column with this name counts backwards from the present."""
    return isinstance(name, str) and bool(_AGE.search(name))


def arrange(stamps: Any, starts: Indices, dt: float | None, unit: str | None, age: bool) -> Layout:
    """Lay out samples with `stamps`: floats, or a pandas index of dates or durations.

    A given `dt` names the length of the grid's step, whatever the stamps say.
    """
    dated = not isinstance(stamps, np.ndarray)
    if age and dated:
        raise InputError("age=True needs times that are numbers, not dates. Remove it.")
    joins = np.zeros(len(stamps) - 1, dtype=bool)
    joins[starts[(starts > 0) & (starts < len(stamps))] - 1] = True
    if joins.all():
        raise InputError("Every run has one sample only, so there is no step in time.")
    order, notes = _order(stamps, starts, joins, age)
    stamps = stamps[order]
    if dated:
        from kmtoolkit._series.dates import read_clock

        reading = read_clock(stamps, joins, unit if dt is None else None)
        ticks, tick, notes = reading.ticks, reading.tick, notes + reading.notes
        unit = reading.unit if dt is None else unit
        stamps = (stamps.tz_localize(None) if getattr(stamps, "tz", None) else stamps).to_numpy()
    else:
        ticks, tick = -stamps if age else stamps.copy(), 1.0
    intervals = np.diff(ticks)
    if grid := _rounded_grid(intervals[~joins]):
        notes += ("The times are those of a regular grid, rounded to too few digits.",)
    grid = grid or _grid(intervals[~joins])
    if grid is None:
        slots = np.arange(len(ticks))
        if dt is not None:
            note = f"The times are irregular, but the samples were taken as dt = {dt:g} apart."
            return Layout(order, slots, starts, stamps, dt, None, unit, (*notes, note), dt * slots)
        low, high = tick * intervals[~joins].min(), tick * intervals[~joins].max()
        note = f"The times are irregular: the intervals run from {low:.4g} to {high:.4g}."
        return Layout(
            order, slots, starts, stamps, None, ticks * tick, unit, (*notes, note), ticks * tick
        )
    steps = np.zeros(len(intervals), dtype=np.int64)
    steps[~joins] = grid[1]
    slots, starts, more = _place(steps, joins)
    if dt is not None and not np.isclose(dt, grid[0] * tick, rtol=1e-3, atol=0):
        notes += (f"As given, one step of the times counts as dt = {dt:g}.",)
        tick = dt / grid[0]
    dt = dt or float(f"{grid[0] * tick:.15g}")
    return Layout(order, slots, starts, stamps.copy(), dt, None, unit, notes + more, ticks * tick)


def _order(
    stamps: Any, starts: Indices, joins: NDArray[np.bool_], age: bool
) -> tuple[Indices | slice, tuple[str, ...]]:
    numeric = isinstance(stamps, np.ndarray)
    if (absent := ~np.isfinite(stamps) if numeric else stamps.isna()).any():
        raise BadTimes("The time at @ is missing. Fill it in, or drop it.", int(absent.argmax()))
    keys = (-stamps if age else stamps) if numeric else stamps.asi8
    notes = ["The times are ages: time runs from the largest to the smallest."] if age else []
    rises = np.diff(keys)[~joins] > 0
    if rises.all():
        return slice(None), tuple(notes)
    order = np.lexsort((keys, np.repeat(np.arange(len(starts) - 1), np.diff(starts))))
    if (repeated := (np.diff(keys[order]) == 0) & ~joins).any():
        first, second = order[repeated.argmax() :][:2].tolist()
        shown = f"{stamps[first]:.15g}" if numeric else str(stamps[first]).removesuffix(" 00:00:00")
        raise BadTimes(
            f"Duplicate time {shown} at @. Keep one value for each time, or give separate "
            "records as a list of runs.",
            first,
            second,
        )
    if rises.any():
        notes.append("The samples were out of order, and were sorted by time.")
    else:
        hint = " If the times are ages, give age=True." if numeric and not age else ""
        notes.append(f"The samples came newest first, and were reversed into time order.{hint}")
    return order, tuple(notes)


def _grid(intervals: Floats) -> tuple[float, Indices] | None:
    """The step of the grid and each interval in steps, 0 if off it; None if there is no grid."""
    rough = np.quantile(intervals, _FEWEST_SINGLE_STEPS, method="lower")
    step = float(intervals[np.abs(intervals / rough - 1) < 2.5 * _JITTER].mean())
    ratio = np.minimum(intervals / step, 2.0**53)
    steps = np.rint(ratio)
    on_grid = (np.abs(ratio - steps) <= _JITTER) & (steps > 0)
    single = on_grid & (steps == 1)
    # An odd interval amid single steps is a pause, as when a logger restarts.
    odd = np.count_nonzero(~on_grid)
    if single.mean() < _FEWEST_SINGLE_STEPS or odd > _MOST_OFF_GRID * len(intervals):
        return None
    step = float(intervals[on_grid].sum() / steps[on_grid].sum())
    # The stamps' rounding limits the digits of the step; a shorter number within that is meant.
    doubt = max(np.ptp(intervals[single]) / np.count_nonzero(single), 1e-14 * step)
    simple = (float(f"{step:.{digits}g}") for digits in range(1, 5))
    step = next((value for value in simple if abs(value - step) <= doubt), step)
    return step, np.where(on_grid, steps, 0).astype(np.int64)


def _rounded_grid(intervals: Floats) -> tuple[float, Indices] | None:
    """As `_grid`, for stamps with so few decimals that a step is 3 or 4 of the last, say.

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
    offsets = np.cumsum(np.where(single, counts - step, 0))
    stretches = np.concatenate([[0], np.flatnonzero(~single)])
    if (
        np.maximum.reduceat(offsets, stretches) - np.minimum.reduceat(offsets, stretches)
    ).max() > 2:
        return None
    steps = np.where(single, 1, np.clip(np.rint(counts / step), 2, 2.0**53))
    return float(step * digit), steps.astype(np.int64)


def _place(steps: Indices, joins: NDArray[np.bool_]) -> tuple[Indices, Indices, tuple[str, ...]]:
    notes = []
    if odd := np.count_nonzero((steps == 0) & ~joins):
        notes.append(f"Intervals off the regular grid: {odd:,}. No pair of samples spans them.")
    if gaps := np.count_nonzero(steps > 1):
        absent = (steps[steps > 1] - 1.0).sum()
        notes.append(f"Gaps in the regular grid of times: {gaps:,}, lacking {absent:,.0f} samples.")
    if steps.sum(dtype=float) > 10 * len(steps) + 10**5:
        # Filling such gaps would take more memory than the data, so they end a run.
        steps = np.where(steps > 10, 0, steps)
    slots = np.concatenate([[0], np.cumsum(np.maximum(steps, 1))])
    return slots, np.concatenate([[0], slots[1:][steps == 0], [slots[-1] + 1]]), tuple(notes)
