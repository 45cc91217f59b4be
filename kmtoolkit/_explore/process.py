"""The ready-made explorer of any process."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from kmtoolkit import _registry
from kmtoolkit._explore.explorer import Explorer
from kmtoolkit._explore.scene import Scene, order_label, relaxation_time
from kmtoolkit._explore.slider import Slider
from kmtoolkit._process import Process
from kmtoolkit._series.sensor import UNKNOWN, Sensor, as_sensor
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, KMError
from kmtoolkit._theory.stationary import stationary

_POINTS = 81
_OPTIONS = ("off", "alt", "one_at_a_time")  # Explorer's own, which no slider can be called.
_SENSOR = ("noise", "exposure")
_NOISIEST = 0.1  # Of the width in view. That is about two thirds of the process's spread.


def explore(
    process: Process | str,
    *,
    orders: Any = (1, 2, 4),
    tau: Slider | None = None,
    x0: Any = None,
    parameters: Mapping[str, Slider] | None = None,
    sensor: Sensor | None = None,
) -> Explorer:
    """Return sliders for the finite-time coefficients of a process, between their limits.

    Parameters
    ----------
    process
        A `Process`, or the name of an installed one.
    orders
        Each has a panel and a checkbox. The first two start ticked.
    tau
        A `Slider` for the sampling interval. The default spans the process's time scales.
    x0
        The starting points. The default covers the steady state, if there is one.
    parameters
        A `Slider` by name, for each parameter that is to move. The default moves them all.
    sensor
        Where the sliders for the sensor's noise and exposure start. The default is at zero.
        ``km.Sensor()`` declares exact readings, and leaves these sliders out.

    Examples
    --------
    >>> km.explore("feller")
    >>> km.explore("cubic", parameters={"C": km.Slider.log(1e-3, 1)}).save("cubic.html")
    """
    p, orders = _registry.process(process), checks.orders(orders)
    if parameters is None:
        parameters = {name: _around(p, name) for name in p.parameters}
    for name, slider in parameters.items():
        checks.choice(f"parameter of {p.name}:", name, p.parameters)
        if not isinstance(slider, Slider):
            raise InputError(f"parameters[{name!r}] must be a km.Slider, not {slider!r:.80}.")
    names = list(parameters)
    home = _window(p) if x0 is None else checks.reals("x0", x0).ravel()

    @lru_cache(maxsize=256)
    def setting(*values: float) -> tuple[Process, Floats]:
        q = p.with_parameters(**dict(zip(names, values, strict=True)))
        return q, _window(q, home) if x0 is None else home

    sensor = as_sensor(sensor, UNKNOWN)
    intervals = _intervals(p, home, sensor) if tau is None else tau
    if not isinstance(intervals, Slider):
        raise InputError(f"tau must be a km.Slider, not {tau!r:.80}.")
    sliders: dict[str, Any] = {
        f"{name}_" if name in (*_OPTIONS, *_SENSOR) else name: slider.labelled(name)
        for name, slider in parameters.items()
    }
    if not sensor.exact:
        sliders |= _sensor_sliders(sensor, float(np.ptp(home)), intervals.values[intervals.start])

    def view(
        scene: Scene, /, tau: float, noise: float = 0.0, exposure: float = 0.0, **values: float
    ) -> None:
        q, points = setting(*values.values())
        for panel in scene.process(q, points, tau, orders, sensor=Sensor(noise, exposure * tau)):
            panel.toggle = panel.ylabel

    return Explorer(
        view,
        off=[order_label(k) for k in orders[2:]],
        alt=f"The finite-time coefficients of the process {p.name}, and their limits",
        one_at_a_time=True,
        tau=intervals,
        **sliders,
    )


def _sensor_sliders(sensor: Sensor, width: float, tau: float) -> dict[str, Slider]:
    """The exposure is a share of the interval, so that it can never be the longer of the two."""

    def slider(top: float, start: float, label: str, stride: int) -> Slider:
        values = sorted({*Slider.linear(0, top, 11).values, start})
        return Slider(values, start, label, stride=stride)

    noise, share = sensor.noise or 0.0, (sensor.exposure_for(tau) or 0.0) / tau
    noisiest = max(float(f"{_NOISIEST * width:.1g}"), noise) or 1.0
    return {
        "noise": slider(noisiest, noise, "sensor noise", stride=5),
        "exposure": slider(1.0, share, "exposure / τ", stride=10),
    }


def _around(p: Process, name: str) -> Slider:
    """Through zero if the other sign makes sense too, and otherwise by factors."""
    value = p.parameters[name]
    with suppress(InputError):
        if relaxation_time(p.with_parameters(**{name: -value or -1})):
            reach = 2 * abs(value) or 1
            return Slider.linear(-reach, reach, 17, value=value, stride=4)
    if value == 0:
        return Slider.linear(0, 1, 17, value=0, stride=4)
    # Four times an exponent is another world, and one too stiff to solve while a slider moves.
    powers = p.drift.atoms(sp.Pow) | p.diffusion.atoms(sp.Pow)
    most = 2 if any(power.exp.has(p.symbols[name]) for power in powers) else 4
    factors = [*np.geomspace(1 / 4, 1, 9)[:-1], *np.geomspace(1, most, 9)[1:]]
    values = [value, *(float(f"{value * factor:.3g}") for factor in factors)]
    return Slider(sorted(values), value, stride=4)


def _window(p: Process, otherwise: Floats | None = None) -> Floats:
    """Points across the steady state, or, if there is none, inside the domain."""
    lower, upper = p.bounds
    with suppress(KMError):
        low, high = stationary(p).quantile(np.array([0.01, 0.99]))
        if np.isfinite(high - low) and low < high:
            reach = (high - low) / 4
            low, high = max(low - reach, (lower + low) / 2), min(high + reach, (upper + high) / 2)
            return np.linspace(low, high, _POINTS)
    if otherwise is not None and lower < otherwise[0] and otherwise[-1] < upper:
        return otherwise
    low = lower if np.isfinite(lower) else min(-2.0, upper - 4)
    high = upper if np.isfinite(upper) else max(2.0, lower + 4)
    return np.linspace(low, high, _POINTS + 2)[1:-1]


def _intervals(p: Process, points: Floats, sensor: Sensor) -> Slider:
    """From well below the fastest time scale in view to well past the relaxation time."""
    rates = np.abs(p.D1(points, 1)) + p.D2(points) / (np.ptp(points) / 2 or 1.0) ** 2
    rate = np.mean(rates[np.isfinite(rates)]) if np.isfinite(rates).any() else 0.0
    fast = 1 / rate if rate > 0 else 1.0
    slow = min(max(relaxation_time(p) or 0.0, fast), 1e3 * fast)
    low, high, start = (float(f"{t:.1g}") for t in (fast / 50, 10 * slow, fast))
    if isinstance(sensor.exposure, float):
        start, high = max(start, sensor.exposure), max(high, sensor.exposure)
    values = Slider.log(low, high, 45, value=start).values
    return Slider(values, start, "sampling interval τ", stride=3)
