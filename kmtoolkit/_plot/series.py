"""A series against time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from kmtoolkit._plot import canvas
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

_COLUMNS = 2000
_RUNS_SHOWN = 24
_DOTTED_UP_TO = 300


def time_label(what: str, unit: str | None) -> str:
    """An axis label with the data's unit of time."""
    return canvas.literal(f"{what} ({unit})" if unit else what)


def _outline(values: Floats) -> tuple[Any, Floats]:
    """Positions and values that look like the whole run: the extremes of each column of pixels."""
    if len(values) <= 2 * _COLUMNS:
        return np.arange(len(values)), values
    starts = np.linspace(0, len(values), _COLUMNS, endpoint=False).astype(np.int64)
    extremes = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return np.repeat(starts, 2), np.column_stack(extremes).ravel()


def show(results: Sequence[Any], options: canvas.Options) -> list[Axes]:
    """One series or several, in one panel."""
    if not all(isinstance(result, Series) for result in results):
        raise InputError("A series is drawn against time. Plot the other results apart.")
    axes = canvas.panels(1, options.ax, wide=True)
    lines = [draw(axes[0], result, number) for number, result in enumerate(results)]
    if len(results) > 1:
        names = (f"{n}. {s.name or 'series'}" for n, s in enumerate(results, 1))
        entries = {canvas.literal(name): [line] for name, line in zip(names, lines, strict=True)}
        canvas.legend(axes, entries, options.ax)
        axes[0].set_ylabel("x")
    return axes


def draw(ax: Axes, series: Series, first_colour: int) -> Any:
    """Draw the runs, and return one of their lines. Gaps stay gaps."""
    runs = len(series.starts) - 1
    stamps = series.dates
    for number in range(min(runs, _RUNS_SHOWN)):
        start, stop = series.starts[number : number + 2]
        positions, values = _outline(series.flat[start:stop])
        times = (series.flat_times if stamps is None else stamps)[start + positions]
        present = np.pad(np.isfinite(values), 1)
        lone = present[1:-1] & ~present[:-2] & ~present[2:]
        (line,) = ax.plot(
            times,
            values,
            color=canvas.colour(first_colour),
            linewidth=0.8,
            alpha=1 if runs == 1 else 0.5,
            marker=".",
            markersize=3,
            markevery=1 if series.size <= _DOTTED_UP_TO else lone,
        )
    dated = stamps is not None and stamps.dtype.kind == "M"
    ax.set_xlabel("date" if dated else time_label("time", series.time_unit))
    ax.set_ylabel(canvas.literal(series.name or "x"))
    if dated:
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    if runs > _RUNS_SHOWN:
        ax.set_title(f"The first {_RUNS_SHOWN} of {runs:,} runs")
    ax.margins(x=0.01)
    return line
