"""A forecast as a fan, after the readings that it continues."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
lazy import pandas as pd

from kmtoolkit._fit.forecast import Forecast
from kmtoolkit._plot import canvas
from kmtoolkit._plot.series import label_axes, time_label, value_label
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats

# The share of all futures in each band, and how dark it is.
_BANDS = {"9 in 10 futures": (0.9, 0.2), "half of them": (0.5, 0.4)}
# The past is shown for so many horizons, but with no fewer and no more readings than these.
_HORIZONS_BACK, _FEWEST_BACK, _MOST_BACK = 2, 20, 1000


def show(results: Sequence[Any], options: canvas.Options) -> list[Axes]:
    """One forecast, in one panel."""
    ahead: Forecast = canvas.alone(results, "A forecast")
    axes = canvas.panels(1, options.ax, wide=True)
    ax, series = axes[0], ahead.fit.series if ahead.fit else None
    entries: dict[str, list[Any]] = {}
    times = ahead.times
    if series is not None and len(past := _past(series, ahead)):
        times = _on_clock(series, ahead.origin + times)
        before = _on_clock(series, series.flat_times[past])
        entries["readings"] = ax.plot(
            before, series.flat[past], ".-", color="0.3", linewidth=0.8, markersize=3
        )
        label_axes(ax, series)
    else:
        ax.set_xlabel(time_label("time ahead", None if series is None else series.time_unit))
        ax.set_ylabel("$x$" if series is None else value_label(series))
    colour = canvas.colour(0)
    entries["median"] = ax.plot(times, ahead.band(0.5), color=colour)
    for name, (share, alpha) in _BANDS.items():
        limits = ahead.band([(1 - share) / 2, (1 + share) / 2])
        entries[name] = [ax.fill_between(times, *limits, color=colour, alpha=alpha, linewidth=0)]
    ax.margins(x=0)
    canvas.legend(axes, entries, options.ax)
    return axes


def _past(series: Series, ahead: Forecast) -> Any:
    """The indices of the last readings, if the forecast starts from them."""
    last = np.flatnonzero(~np.isnan(series.flat))[-1]
    if not (ahead.readings and ahead.origin == series.flat_times[last]):
        return []
    first = series.starts[np.searchsorted(series.starts, last, "right") - 1]
    index = np.arange(max(first, last - _MOST_BACK), last + 1)
    recent = series.flat_times[index] >= ahead.origin - _HORIZONS_BACK * ahead.horizon
    return index[-max(int(recent.sum()), _FEWEST_BACK) :]


def _on_clock(series: Series, times: Floats) -> Any:
    """Times as the series shows them. Future dates follow at the mean pace of its own."""
    if series.dates is None:
        return times
    known = ~series.dates.isna()
    dates, own = series.dates[known], series.flat_times[known]
    seconds = (dates - dates[-1]).total_seconds()
    order = np.argsort(own)
    beyond = np.maximum(times - own.max(), 0) * np.ptp(seconds) / np.ptp(own)
    return dates[-1] + pd.to_timedelta(np.interp(times, own[order], seconds[order]) + beyond, "s")
