"""A series against time. A long one also gets a close-up and its distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.patches import Patch

from kmtoolkit._plot import canvas
from kmtoolkit._series import Baseline, Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
lazy from kmtoolkit._fit.baseline import FittedBaseline, remove_baseline
lazy from kmtoolkit._likelihood.rounding import rounding_step

# The whole record, a close-up and the distribution.
PANELS = 3
# A run with more values than this is a solid block if it is drawn as a line.
_LONG = 2500
_COLUMNS, _LEAST_IN_COLUMN = 400, 12
_CLOSE_UP = 250
_BASELINE_POINTS = 8000
_RUNS_SHOWN = 24
_DOTTED_UP_TO = 300
_MOST_BARS, _MOST_COUNTED = 60, 1_000_000
_ALONE = "A series is drawn against time, with other series or a baseline. Plot the rest apart."
_RANGE = canvas.BAND
_MIDDLE: dict[str, Any] = canvas.BAND | {"alpha": 0.55}


def time_label(what: str, unit: str | None) -> str:
    """An axis label with the data's unit of time."""
    return canvas.literal(f"{what} ({unit})" if unit else what)


def column_name(series: Series) -> str | None:
    """What was measured, if the series says."""
    return None if series._simulated else series.name


def value_label(series: Series) -> str:
    """The name of the series' column, as an axis label."""
    return "$x$" if series._simulated else canvas.literal(series.name or "value")


def times_of(series: Series, index: Any) -> Any:
    """The dates or times of some entries of `Series.flat`."""
    return (series.flat_times if series.dates is None else series.dates)[index]


def show(results: Sequence[Any], options: canvas.Options) -> list[Axes]:
    """One series or several. Given one Axes, only the whole record is drawn."""
    if len(results) == 2 and not isinstance(results[1], Series):
        return show_baseline(results, options)
    if not all(isinstance(result, Series) for result in results):
        raise InputError(_ALONE)
    if len(results) == 1:
        return show_one(results[0], options.ax)
    axes = canvas.panels(1, options.ax, wide=True)
    lines = [draw(axes[0], result, number) for number, result in enumerate(results)]
    names = (f"{n}. {s.name or 'series'}" for n, s in enumerate(results, 1))
    entries = {canvas.literal(name): [line] for name, line in zip(names, lines, strict=True)}
    canvas.legend(axes, entries, options.ax)
    if len(set(map(value_label, results))) > 1:
        axes[0].set_ylabel("value")
    return axes


def show_baseline(results: Sequence[Any], options: canvas.Options) -> list[Axes]:
    """A fitted baseline over its series, or a series and whatever has a baseline for it."""
    *before, source = results
    if isinstance(source, Baseline) and len(before) == 1:
        source = remove_baseline(before[0], source)[1]
    baseline = getattr(source, "baseline", source)
    if len(before) > 1 or not all(isinstance(series, Series) for series in before):
        raise InputError(_ALONE)
    if not isinstance(baseline, FittedBaseline):
        raise InputError(_ALONE)
    series = before[0] if before else baseline.series
    return show_one(series, options.ax, baseline)


def show_one(series: Series, target: Any, baseline: FittedBaseline | None = None) -> list[Axes]:
    """One series, and its baseline if there is one."""
    long = np.diff(series.starts).max() > _LONG
    detailed = np.size(target) == PANELS if canvas.borrowed(target) else long
    axes = (
        canvas.panels(PANELS, target, layout="AAAA;BBBC")
        if detailed
        else canvas.panels(1, target, wide=True)
    )
    draw(axes[0], series, 0)
    entries = {}
    if long:
        shades = {"all values": _RANGE, "middle half": _MIDDLE}
        entries = {name: [Patch(color=canvas.colour(0), **look)] for name, look in shades.items()}
    if baseline:
        entries["baseline"] = [draw_baseline(axes[0], series, baseline)]
    if detailed:
        shown = _close_up(axes[1], series)
        _distribution(axes[2], series)
        axes[0].axvspan(
            *times_of(series, [shown[0], shown[-1]]),
            facecolor=(0, 0, 0, 0.08),
            edgecolor="0.3",
            linewidth=1,
        )
        axes[2].set_ylim(axes[0].get_ylim())
    canvas.legend(axes[:1], entries, target)
    return axes


def draw(ax: Axes, series: Series, colour: int) -> Any:
    """Draw the runs, and return what stands for them in a legend. Gaps stay gaps."""
    runs = len(series.starts) - 1
    look = {"color": canvas.colour(colour)}
    for number in range(min(runs, _RUNS_SHOWN)):
        start, stop = series.starts[number : number + 2]
        if stop - start > _LONG:
            drawn = _shaded(ax, series, start, stop, look)
        else:
            drawn = _line(
                ax, series, np.arange(start, stop), look | {"alpha": 1 if runs == 1 else 0.5}
            )
    label_axes(ax, series)
    if runs > _RUNS_SHOWN:
        ax.set_title(f"The first {_RUNS_SHOWN} of {runs:,} runs")
    return drawn


def draw_baseline(ax: Axes, series: Series, baseline: FittedBaseline) -> Any:
    """Draw the baseline at the mean level of the process, and return its line."""
    index = np.flatnonzero(~np.isnan(series.flat))
    index = index[np.argsort(series.flat_times[index], kind="stable")]
    index = index[np.unique(np.linspace(0, len(index) - 1, _BASELINE_POINTS).astype(int))]
    dated = series.dates is not None and baseline.series.dates is not None
    values = baseline(times_of(series, index) if dated else series.flat_times[index])
    values += np.mean(series.flat[index] - values)
    return ax.plot(times_of(series, index), values, color=canvas.colour(1), linewidth=1.3)[0]


def label_axes(ax: Axes, series: Series) -> None:
    """Name the time and the values of a series."""
    dated = series.dates is not None
    ax.set(xlabel="date" if dated else time_label("time", series.time_unit))
    ax.set(ylabel=value_label(series))
    if dated:
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.margins(x=0.01)


def _line(ax: Axes, series: Series, index: Any, look: dict[str, Any]) -> Any:
    values = series.flat[index]
    present = np.pad(np.isfinite(values), 1)
    lone = present[1:-1] & ~present[:-2] & ~present[2:]
    look = look | {"marker": ".", "markevery": 1 if len(index) <= _DOTTED_UP_TO else lone}
    return ax.plot(times_of(series, index), values, linewidth=0.8, markersize=3, **look)[0]


def _shaded(ax: Axes, series: Series, start: int, stop: int, look: dict[str, Any]) -> Any:
    """The range and the middle half of the values in each of many short stretches."""
    columns = min(_COLUMNS, (stop - start) // _LEAST_IN_COLUMN)
    edges = np.linspace(start, stop, columns + 1).astype(int)
    middles, levels = edges[:-1].copy(), np.full((columns, 4), np.nan)
    for column, values in enumerate(np.split(series.flat[start:stop], edges[1:-1] - start)):
        if len(present := np.flatnonzero(~np.isnan(values))):
            middles[column] += present[len(present) // 2]
            ranks = (len(present) - 1) * np.array([0, 1, 3, 4]) // 4
            levels[column] = np.partition(values[present], ranks)[ranks]
    times = times_of(series, middles)
    ax.fill_between(times, levels[:, 0], levels[:, 3], **look, **_RANGE)
    return ax.fill_between(times, levels[:, 1], levels[:, 2], **look, **_MIDDLE)


def _close_up(ax: Axes, series: Series) -> Any:
    """Draw single readings from the middle of the longest run, and return their indices."""
    longest = np.diff(series.starts).argmax()
    start, stop = series.starts[longest : longest + 2]
    present = start + np.flatnonzero(~np.isnan(series.flat[start:stop]))
    first = max(start, min(present[len(present) // 2], stop - _CLOSE_UP))
    index = np.arange(first, min(first + _CLOSE_UP, stop))
    _line(ax, series, index, {"color": canvas.colour(0)})
    label_axes(ax, series)
    ax.set_title("Close-up of the marked stretch")
    return index[~np.isnan(series.flat[index])]


def histogram(series: Series) -> tuple[Floats, Floats]:
    """The density of the values in bars that suit them, and the edges of the bars."""
    values = series.flat[:: 1 + series.size // _MOST_COUNTED]
    values = values[~np.isnan(values)]
    edges = np.histogram_bin_edges(values, min(_MOST_BARS, round(np.sqrt(len(values)))))
    if step := rounding_step(values):
        # Each bar holds equally many of the levels, or they would stand up like a comb.
        width = step * np.ceil((edges[1] - edges[0]) / step)
        edges = np.arange(values.min() - step / 2, values.max() + width, width)
    return np.histogram(values, edges, density=True)


def _distribution(ax: Axes, series: Series) -> None:
    ax.stairs(
        *histogram(series), orientation="horizontal", fill=True, color=canvas.colour(0), **_MIDDLE
    )
    ax.set(title="Distribution", xlabel="how often", ylabel=value_label(series), xticks=[])
