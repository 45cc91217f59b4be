"""Puts time-stamped samples in order and, where the stamps allow it, on a regular grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._series.grid import find_grid
from kmtoolkit._series.samples import read_only
from kmtoolkit._series.timeline import Indices, Timeline
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import BadTimes, InputError
lazy from kmtoolkit._series import dates

# Rows that stay in order for this long on average were not shuffled.
_SHORTEST_RECORD = 20
# Gaps are filled with NaN as long as that makes the series at most this many times longer.
_MOST_GROWTH = 10


def arrange(
    values: Floats, stamps: Any, run: Indices, dt: float | None, unit: str | None, clock: str | None
) -> tuple[Floats, Timeline, list[str]]:
    """Return the values in order with NaN in the gaps, their timeline, and notes.

    `stamps` are floats, or a pandas index of dates or durations. `run` numbers each one's run.
    A given `dt` names the length of the grid's step, whatever the stamps say.
    """
    numeric = isinstance(stamps, np.ndarray)
    order, notes = _order(values, stamps, run, clock)
    values, stamps, within = values[order], stamps[order], np.diff(run[order]) == 0
    if not within.any():
        raise InputError("Every run has one sample only, so there is no step in time.")
    ticks, tick = stamps, 1.0
    if not numeric:
        read = dates.read_clock(stamps, values, within, None if dt else unit, clock)
        ticks, tick, unit = read.ticks, read.tick, unit if dt else read.unit
        notes += read.notes
    intervals = np.diff(ticks)[within]
    grid = find_grid(intervals, declared=dt is not None)
    if grid is None or not grid.steps.all():
        _refuse_overlap(order, within)
    steps = within.astype(np.int64)
    if grid is None:
        spread = (
            f"the intervals run from {tick * intervals.min():.4g} to {tick * intervals.max():.4g}"
        )
        if dt is not None:
            raise InputError(
                f"The times are far from regular: {spread}. Leave out dt= to use each interval, "
                "or give time=() to km.read, or an array to km.Series, to ignore the times."
            )
        notes.append(f"The times are irregular: {spread}.")
    else:
        steps[within] = grid.steps
        notes += _describe_gaps(grid.steps)
        if dt is not None and not np.isclose(dt, grid.step * tick, rtol=1e-3, atol=0):
            notes.append(f"As given, one step of the times counts as dt = {dt:g}.")
            tick = dt / grid.step
        dt = dt or float(f"{grid.step * tick:.15g}")
    if steps.sum(dtype=float) > _MOST_GROWTH * len(steps) + 10**5:
        steps[steps > _MOST_GROWTH] = 0
    slots = np.append(0, np.cumsum(np.maximum(steps, 1)))
    firsts = np.append(0, 1 + np.flatnonzero(steps == 0))
    source = np.full(slots[-1] + 1, -1)
    source[slots] = np.arange(len(slots))
    dated = stamps.dtype.kind == "M"
    timeline = Timeline(
        starts=read_only(np.append(slots[firsts], len(source))),
        unit=unit,
        dt=dt,
        origins=tick * ticks[firsts],
        times=None if grid else read_only(tick * ticks),
        dates=stamps.take(source, allow_fill=True, fill_value=np.nan) if dated else None,
    )
    return np.where(source < 0, np.nan, values[source]), timeline, notes


def _order(values: Floats, stamps: Any, run: Indices, clock: str | None) -> tuple[Any, list[str]]:
    """The positions of the samples by run and time, without rows that hold nothing."""
    numeric = isinstance(stamps, np.ndarray)
    keys, timeless = (stamps, ~np.isfinite(stamps)) if numeric else (stamps.asi8, stamps.isna())
    if (lost := timeless & ~np.isnan(values)).any():
        raise BadTimes("The time at @ is missing. Fill it in, or drop it.", int(lost.argmax()))
    if clock == "trading" and stamps.dtype.kind == "M":
        timeless = timeless | (np.isnan(values) & (stamps.day_of_week > 4))
    order = np.flatnonzero(~timeless)
    order = order[np.argsort(run[order], kind="stable")]
    within = np.diff(run[order]) == 0
    rises = np.diff(keys[order])[within] > 0
    if rises.all():
        return order, []
    if stamps.dtype.kind == "M":
        dates.refuse_repeated_hour(stamps, order if rises.mean() > 0.5 else order[::-1])
    order = order[np.lexsort((keys[order], run[order]))]
    if (repeated := (np.diff(keys[order]) == 0) & within).any():
        first, second = order[repeated.argmax() :][:2].tolist()
        shown = f"{stamps[first]:.15g}" if numeric else str(stamps[first]).removesuffix(" 00:00:00")
        raise BadTimes(
            f"Duplicate time {shown} at @. Keep one value for each time, or give separate "
            "records as a list of runs.",
            first,
            second,
        )
    if rises.any():
        return order, ["The samples were out of order, and were sorted by time."]
    hint = " If the times are ages, give age=True." if numeric and keys[order[0]] >= 0 else ""
    return order, [f"The samples came newest first, and were reversed into time order.{hint}"]


def _refuse_overlap(order: Indices, within: NDArray[np.bool_]) -> None:
    """Raise if sorting has shuffled a few long records into each other, like two decks of cards."""
    given = np.sort(order)
    rank = np.argsort(order)
    falls = np.diff(rank) < 0
    turns = falls if falls.mean() < 0.5 else ~falls
    record = np.empty(len(order), dtype=int)
    record[rank] = np.append(0, np.cumsum(turns))
    switches = np.count_nonzero(np.diff(record)[within])
    if _SHORTEST_RECORD * turns.sum() < len(order) and switches > 2 * turns.sum() + 2:
        raise BadTimes(
            "The times turn back at @, and cover a stretch twice. If this is one record, sort it. "
            "If not, give separate records as a list of runs.",
            int(given[turns.argmax() + 1]),
        )


def _describe_gaps(steps: Indices) -> list[str]:
    notes = []
    if odd := np.count_nonzero(steps == 0):
        notes.append(f"Intervals off the regular grid: {odd:,}. No pair of samples spans them.")
    if gaps := np.count_nonzero(steps > 1):
        absent = (steps[steps > 1] - 1.0).sum()
        notes.append(f"Gaps in the regular grid of times: {gaps:,}, lacking {absent:,.0f} samples.")
    return notes
