"""Coefficients against x0, a panel for each order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator

from kmtoolkit._plot import canvas
from kmtoolkit._plot.traces import EXPANSIONS, Trace, absence, orders_of, span, traces, y_range

_INSET_WIDTH, _INSET_BOTTOM = 0.44, 0.62
_DECADES = 6
_WORDS = {1: "drift ", 2: "diffusion "}


def _look(trace: Trace) -> dict[str, Any]:
    if trace.style == "estimate":
        return canvas.markers(trace.colour or 0)
    dot = {"marker": "_", "markersize": 14} if np.size(trace.result.x0) == 1 else {}
    return {"color": canvas.colour(trace.colour), **canvas.LINES[trace.style], **dot}


def _draw(ax: Axes, found: Sequence[Trace], order: int, small: bool = False) -> None:
    for trace in found:
        x, y, bars = trace.points(order)
        look = _look(trace)
        if small:
            look.update(markersize=1.8, markeredgewidth=0.6, linewidth=0.9)
        if trace.band and order in trace.band and not small:
            ax.fill_between(trace.result.x0, *trace.band[order], color=look["color"], **canvas.BAND)
        if small or bars is None:
            ax.plot(x, y, **look)
        else:
            ax.errorbar(x, y, np.where(np.isfinite(bars), bars, np.nan), elinewidth=0.9, **look)
            # A marker with no bar would look exact, so an unknown error spans the panel.
            for place in x[np.isinf(bars) & np.isfinite(y)]:
                ax.axvline(place, color=look["color"], linewidth=0.9, alpha=0.3)


def _logarithmic(ax: Axes, found: Sequence[Trace], order: int) -> None:
    def positive(chosen: Sequence[Trace]) -> tuple[float, float] | None:
        return span(*(y[y > 0] for _, y, _ in (trace.points(order) for trace in chosen)))

    # The deterministic limit touches zero, so it must not set the floor.
    main = [trace for trace in found if trace.sets_scale]
    low, high = positive(main) or positive(found) or (0.1, 1.0)
    ax.set_ylim(max(low, high / 10**_DECADES) / 3, high * 3)
    ax.set_yscale("log", nonpositive="mask")


def _inset(ax: Axes, found: Sequence[Trace], order: int) -> None:
    """Put the log-linear view where the data are lowest, and make room for it above them."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    points = [trace.points(order) for trace in found if trace.sets_scale]

    def height(start: float) -> float:
        low, high = left + (right - left) * np.array([start - 0.15, start + _INSET_WIDTH])
        beneath = span(*(y[(low <= x) & (x <= high)] for x, y, _ in points))
        return min(beneath[1], top) if beneath else bottom

    start = min((0.34, 0.17, 0.54), key=height)
    ax.set_ylim(bottom, max(top, bottom + (height(start) - bottom) / (_INSET_BOTTOM - 0.09)))
    inset = ax.inset_axes((start, _INSET_BOTTOM, _INSET_WIDTH, 0.98 - _INSET_BOTTOM), zorder=6)
    _draw(inset, found, order, small=True)
    _logarithmic(inset, found, order)
    inset.set_xlim(left, right)
    inset.grid(False)
    inset.spines[:].set_visible(True)
    inset.yaxis.set_major_locator(LogLocator(numticks=4))
    inset.yaxis.set_minor_locator(NullLocator())
    inset.tick_params(labelsize=8, length=2, pad=1.5)


def show(results: Sequence[Any], options: canvas.Options) -> list[Axes]:
    """Estimates and theory, each in the look that `traces` gives it."""
    return draw(traces(results), options)


def draw(
    found: Sequence[Trace], options: canvas.Options, name: str | None = None, title: str = ""
) -> list[Axes]:
    """A panel for each order, and one legend. `name` is that of the data's column."""
    if options.window:
        found = [replace(trace, window=options.window) for trace in found]
    orders = orders_of(found, options.orders)
    inset, log = (_chosen(option, found, orders) for option in (options.inset, options.log))
    axes = canvas.panels(len(orders), options.ax)
    for ax, order in zip(axes, orders, strict=True):
        held = [trace for trace in found if order in trace.result.orders]
        _draw(ax, held, order)
        ax.set_xlabel(canvas.literal(name) if name else "$x_0$")
        ax.set_ylabel(_WORDS.get(order, "") * bool(name) + rf"$\tilde{{D}}_{{{order}}}$")
        if held and np.isfinite(held[0].window[0]):
            ax.set_xlim(held[0].window)
        if order in log:
            _logarithmic(ax, held, order)
        elif extent := y_range(held, order):
            low, high = extent
            size = max(abs(low), abs(high))
            margin = 0.06 * (high - low) if high - low > 1e-9 * size else 0.1 * size or 1.0
            ax.set_ylim(low - margin, high + margin)
        if order in inset:
            _inset(ax, held, order)
        if missing := absence(held, order):
            canvas.remark(ax, canvas.literal(missing))
    if title:
        axes[0].set_title(title)
    canvas.legend(axes, _legend_entries(found), options.ax)
    return axes


def _chosen(option: Any, found: Sequence[Trace], shown: tuple[int, ...]) -> tuple[int, ...]:
    if option is None or isinstance(option, bool):
        return tuple(k for k in shown if option and k % 2 == 0)
    return orders_of(found, option)


def _legend_entries(found: Sequence[Trace]) -> dict[str, list[Any]]:
    """An entry for each colour and each limit, and one to explain each kind of expansion."""
    entries: dict[str, list[Any]] = {}
    exact = {trace.label for trace in found if trace.style == "theory"}
    keys: dict[str, list[Any]] = {}
    for trace in sorted(found, key=lambda trace: trace.colour is None):
        if trace.style == "expansion":
            key = Line2D([], [], color="0.45", **canvas.LINES["expansion"])
            keys[EXPANSIONS[trace.result.method]] = [key]
        if trace.band:
            shade = canvas.colour(None if "95% band" in keys else trace.colour)
            keys["95% band"] = [Patch(color=shade, **canvas.BAND)]
        if trace.style != "expansion" or trace.label not in exact:
            entries.setdefault(canvas.literal(trace.label), []).append(
                Line2D([], [], **_look(trace))
            )
    return entries | keys
