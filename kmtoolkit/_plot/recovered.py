"""What a fit or a reconstruction recovered, beside the coefficients that the data show."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kmtoolkit._coefficients import Coefficients
from kmtoolkit._estimate import estimate
from kmtoolkit._plot import canvas
from kmtoolkit._plot.coefficients import draw
from kmtoolkit._plot.series import column_name, show_one
from kmtoolkit._plot.traces import Trace, span, tau_label, traces
from kmtoolkit._process import Process
from kmtoolkit._series import Series
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import KMError, NotAvailable
from kmtoolkit._theory.routes import coefficients
lazy from kmtoolkit._fit.compare import Comparison
lazy from kmtoolkit._fit.result import Fit
lazy from kmtoolkit._reconstruct import Reconstruction

# Irregular intervals within this share of the median give the markers.
_ALIKE = 0.1
_FITS_SHOWN = 4
# An exposure under this share of the interval moves the curves by 1%, and takes seconds to solve.
_BRIEF = 0.03


def show_recovered(results: Sequence[Any], options: canvas.Options) -> list[Axes]:
    """Fits, a comparison or a reconstruction, and any coefficients or process that follow."""
    orders = checks.orders((1, 2) if options.orders is None else options.orders)
    fits, curves, others = [], [], []
    for result in results:
        match result:
            case Comparison():
                rivals = [fit for fit in result.contenders if fit is not result.best]
                shown = [result.best, *rivals][:_FITS_SHOWN]
                more = list(result.outranked)[: _FITS_SHOWN - len(shown)]
                fits += [*shown, *(result[name] for name in more)]
            case Fit():
                fits.append(result)
            case Reconstruction():
                curves.append(result)
            case _:
                others.append(result)
    first = (curves or fits)[0]
    tau, data = _observed(first.fluctuations, orders)
    if curves:
        found = data + _side_by_side(curves, fits, tau, bool(data))
        known, independent = curves[0].identified, curves[0].diagnosis.regime == "independent"
    else:
        found = _fit_traces(fits, tau, data, orders)
        known, independent = not fits[0].independent, fits[0].independent
    why = "Independent samples: no time scale" if independent else "No curves can be recovered"
    options = replace(options, orders=orders)
    name, record = column_name(first.series), None
    if first.baseline:
        name = f"{name or 'value'} − baseline"
        if not canvas.borrowed(options.ax):
            figure, record = canvas.with_row_below(options.ax, math.ceil(len(orders) / 2))
            options = replace(options, ax=figure)
    axes = draw(_beside(found, others), options, name, "" if known else why)
    if record is not None:
        axes += show_one(first.series, record, first.baseline)
    return axes


def _observed(series: Series, orders: Sequence[int]) -> tuple[float, list[Trace]]:
    """The typical interval, and the data's coefficients there if they give any."""
    tau, about = series.dt, "="
    try:
        if tau is None:
            # Irregular pairs share no interval, so take those close to the median.
            x0, x1, taus = series.transitions()
            tau, about = float(np.quantile(taus, 0.5, method="nearest")), "≈"
            close = np.abs(np.divide(taus, tau) - 1) <= _ALIKE
            pairs = np.column_stack([x0[close], x1[close]])
            series = Series(pairs, tau, time_unit=series.time_unit, missing=())
        found = estimate(series, orders=orders)
    except KMError:
        return tau or np.nan, []
    label = f"data, {tau_label(tau, [found]).replace('=', about, 1)}"
    return tau, [Trace(found, "estimate", 0, label)]


def _across(series: Series, data: Sequence[Trace], bounds: tuple[float, float]) -> Floats:
    """Points that cover the markers, or most of the values if there are few markers."""
    x, y, _ = data[0].points(data[0].result.orders[0]) if data else (np.empty(0),) * 3
    low, high = span(x[np.isfinite(y)]) or (0, 0)
    if np.isfinite(y).sum() < 5:
        low, high = np.nanquantile(series.flat, [0.01, 0.99])
    points = np.linspace(low - (high - low) / 25, high + (high - low) / 25, 151)
    return points[(bounds[0] < points) & (points < bounds[1])]


def _beside(own: list[Trace], others: Sequence[Any]) -> list[Trace]:
    """Add the user's results. Black goes to a true process if one is among them."""
    if not others:
        return own
    added = traces(others, beside=[trace.result for trace in own])
    if any(trace.style == "intrinsic" for trace in added):
        own = [replace(t, style="theory", colour=1) if t.style == "intrinsic" else t for t in own]
    first = 1 + max(trace.colour or 0 for trace in own)
    return own + [t if t.colour is None else replace(t, colour=t.colour + first) for t in added]


def _fit_traces(
    fits: Sequence[Fit], tau: float, data: list[Trace], orders: Sequence[int]
) -> list[Trace]:
    """The data and each fit's finite-tau curves. A lone fit also shows its intrinsic ones."""
    found = list(data) if len(fits) == 1 else [replace(t, colour=len(fits)) for t in data]
    for number, fit in enumerate(fits):
        x = _across(fit.fluctuations, data, fit.process.bounds)
        curves = _as_read(fit, x, tau, orders)
        label = f"{fit.name} at that τ" if data else f"{fit.name} at {tau_label(tau, [])}"
        found.append(Trace(curves, "theory", number, label))
        if len(fits) == 1 and not fit.independent:
            found.append(_intrinsic(fit, x, tau, orders))
    return found


def _intrinsic(fit: Fit, x: Floats, tau: float, orders: Sequence[int]) -> Trace:
    """The fitted process's own coefficients."""
    curves = _own(fit.process, x, tau, orders)
    band = {}
    if len(x) and fit.free:
        limits = fit.derive(lambda p: list(map(_own(p, x, tau, orders).__getitem__, orders)))
        band = {
            k: (a, b) for k, a, b in zip(orders, *limits.interval, strict=True) if (a < b).any()
        }
    return Trace(curves, "intrinsic", None, "recovered intrinsic", leading=True, band=band)


def _own(process: Process, x: Floats, tau: float, orders: Sequence[int]) -> Coefficients:
    return coefficients(process, x, tau, orders, method="intrinsic")


def _as_read(fit: Fit, x: Floats, tau: float, orders: Sequence[int]) -> Coefficients:
    """The finite-tau coefficients that the fit expects of its readings."""
    sensor = fit.sensor
    if (sensor.exposure_for(tau) or 0) < _BRIEF * tau:
        sensor = replace(sensor, exposure=0.0)
    if sensor.known:
        with suppress(NotAvailable):  # Without a steady state, a reading does not say where x was.
            return coefficients(fit.process, x, tau, orders, sensor=sensor)
    return coefficients(fit.process, x, tau, orders)


def _side_by_side(
    reconstructions: Sequence[Reconstruction], fits: Sequence[Fit], tau: float, any_data: bool
) -> list[Trace]:
    """The drift and diffusion of each reconstruction, and of each fit that can tell them."""
    found = []
    for number, r in enumerate(reconstructions, 1):
        curves = Coefficients(r.x, tau, {1: r.drift(r.x), 2: r.diffusion(r.x)}, "intrinsic")
        band = {1: r.drift_band(r.x), 2: r.diffusion_band(r.x)} if r.identified else None
        label = "reconstructed" + f" ({number})" * (number > 1)
        if r.identified or not any_data:
            found.append(Trace(curves, "theory", number, label, band=band))
    for number, fit in enumerate(fits, len(reconstructions) + 1):
        if not fit.independent:
            x, (low, high) = reconstructions[0].x, fit.process.bounds
            trace = _intrinsic(fit, x[(low < x) & (x < high)], tau, (1, 2))
            found.append(replace(trace, style="theory", colour=number, label=f"{fit.name} fit"))
    return found
