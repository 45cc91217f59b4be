"""A steady state: its density, and the potential with its wells and barriers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kmtoolkit._plot import canvas
from kmtoolkit._plot.series import histogram, value_label
from kmtoolkit._series import Series
from kmtoolkit._support.errors import InputError
from kmtoolkit._theory.stationary import Stationary

# The share of the probability that is left out at each end.
_TAIL = 0.001


def show(results: Sequence[Any], options: canvas.Options) -> list[Axes]:
    """Steady states, over the histogram of any series among them."""
    states = [result for result in results if isinstance(result, Stationary)]
    records = [result for result in results if isinstance(result, Series)]
    if len(states) + len(records) < len(results):
        raise InputError("A steady state goes with others or with a series. Plot the rest apart.")
    axes = density, landscape = canvas.panels(2, options.ax)
    ends = options.window or _range(states)
    entries: dict[str, list[Any]] = {}
    for series in records:
        bars = density.stairs(*histogram(series), fill=True, color="0.82", linewidth=0)
        entries["data"] = [bars]
    for number, state in enumerate(states):
        low, high = state.process.bounds
        x = np.union1d(np.linspace(ends[0], ends[1], 500), [*state.wells, *state.barriers])
        x = x[(max(low, ends[0]) < x) & (x < min(high, ends[1]))]
        colour = canvas.colour(number)
        name = f"{number + 1}. " * (len(states) > 1) + state.process.name
        entries[canvas.literal(name)] = density.plot(x, state.pdf(x), color=colour)
        floor = state.potential(x).min(initial=np.inf)
        landscape.plot(x, state.potential(x) - floor, color=colour)
        for label, places, face in ("well", state.wells, "black"), ("barrier", state.barriers, "w"):
            if len(places := places[np.isin(places, x)]):
                heights = state.potential(places) - floor
                entries[label] = landscape.plot(places, heights, "ko", markerfacecolor=face, ms=5)
    label = value_label(records[0]) if records else "$x$"
    density.set(xlabel=label, ylabel="density", xlim=ends, ylim=(0, None))
    landscape.set(xlabel=label, ylabel="potential, −ln density", xlim=ends)
    canvas.legend(axes, entries, options.ax)
    return axes


def _range(states: Sequence[Stationary]) -> tuple[float, float]:
    """Nearly all of the probability, and every well however rarely it is visited."""
    places = np.concatenate([[*s.quantile([_TAIL, 1 - _TAIL]), *s.wells] for s in states])
    margin = np.ptp(places) / 20
    return places.min() - margin, places.max() + margin
