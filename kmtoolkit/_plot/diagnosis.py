"""The evidence behind a diagnosis: correlation, its rate of decay, memory and step sizes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from kmtoolkit._plot import canvas
from kmtoolkit._plot.series import time_label
lazy from kmtoolkit._diagnose import Diagnosis

PANELS = 4
_UNKNOWN = "The data cannot tell"


def draw(axes: Sequence[Axes], d: Diagnosis) -> None:
    """Markers are the data. A black line is what a simple diffusion would give."""
    correlation, rates, memory, steps = axes
    data = canvas.markers(0)
    lag = time_label("lag", d.time_unit)
    decays = 0 < d.correlation_time < np.inf

    correlation.set(title=f"Sampling: {d.regime}", xlabel=lag, ylabel="autocorrelation")
    rates.set(title="Rate of decay", xlabel=lag, ylabel="−ln(autocorr.) / lag")
    if len(d.lags):
        correlation.plot(d.lags, d.autocorrelation, **data)
        correlation.set(xscale="log", ylim=(min(np.nanmin(d.autocorrelation), 0) - 0.08, 1.08))
    if decays and len(d.lags):
        lags = np.geomspace(d.lags[0], d.lags[-1], 200)
        correlation.plot(lags, np.exp(-lags / d.correlation_time), "k", label="exponential")
    if decays and np.isfinite(d.rates).any():
        rates.plot(d.lags, d.rates, **data)
        rates.axhline(1 / d.correlation_time, color="k", label="1 / correlation time")
        top = 1.15 * max(np.nanmax(d.rates), 1 / d.correlation_time)
        rates.set(xscale="log", xlim=correlation.get_xlim(), ylim=(0, top))
    else:
        canvas.blank(rates, "No decay can be measured")

    for ax in (correlation, rates):
        if ax.get_xscale() == "log":
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1, 0.4)))

    found = {True: "none seen", False: "found", None: "undecided"}
    memory.set(title=f"Memory: {found[d.markov]}")
    memory.set(xlabel="previous step (s.d.)", ylabel="mean step (s.d.)")
    if len(d.memory):
        memory.errorbar(d.memory_steps, d.memory, d.memory_errors, elinewidth=0.9, **data)
        memory.axhline(0, color="k", label="Markov")
        reach = 1.15 * np.nanmax(np.abs(d.memory) + d.memory_errors)
        memory.set_ylim(-reach, reach)
    else:
        canvas.blank(memory, _UNKNOWN)

    steps.set(title=f"Jumps: {found[None if d.jumps is None else not d.jumps]}")
    steps.set(xlabel="step (s.d.)", ylabel="density")
    if (seen := d.step_density > 0).any():
        steps.plot(d.step_sizes[seen], d.step_density[seen], **data)
        z = np.linspace(-6, 6, 121)
        steps.plot(z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), "k", label="Gaussian")
        steps.set(
            yscale="log",
            ylim=(d.step_density[seen].min() / 3, 1.5 * max(d.step_density.max(), 0.4)),
        )
    else:
        canvas.blank(steps, "Steps differ backwards in time" if d.jumps else _UNKNOWN)

    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        if handles:
            canvas.legend_above(ax, handles, labels)
