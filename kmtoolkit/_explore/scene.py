"""What an explorer's function draws on: panels of marks, readouts and notes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmtoolkit import _registry
from kmtoolkit._explore.scale import Limits
from kmtoolkit._explore.text import number_text
from kmtoolkit._plot import traces
from kmtoolkit._plot.canvas import LINES, palette
from kmtoolkit._process import Process
from kmtoolkit._series.sensor import Sensor, as_sensor
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, KMError, NotAvailable
from kmtoolkit._theory.routes import coefficients
from kmtoolkit._theory.stationary import stationary

STYLES = (*LINES, "path", "guide")
_CURVE_POINTS = 121  # About one for every three pixels of a panel.
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

type Colour = int | str | None


def order_label(order: int) -> str:
    """The name of a finite-time coefficient, in plain text."""
    return f"D̃{order}".translate(_LOWERED)


def relaxation_time(p: Process) -> float | None:
    """The process's relaxation time, or None if it never settles."""
    try:
        time = stationary(p).relaxation_time
    except KMError:
        return None
    return time if 0 < time < np.inf else None


@dataclass(frozen=True)
class Mark:
    """A line, markers, a band or a rule. `other` holds error bars, or a band's second edge."""

    kind: str
    x: Floats
    y: Floats
    other: Floats | None
    label: str | None
    style: str
    colour: str
    toggle: str | None
    rescale: bool


@dataclass
class Panel:
    """One pair of axes. Made by `Scene.panel`.

    Every mark takes `label` for the legend, `color` (0 to 7 along the palette, ``"ink"`` or
    ``"grey"``), `toggle` (the name of the checkbox that shows it, or True to use the label) and
    `rescale` (False keeps it from moving automatic axes). NaN and infinite values leave gaps.
    """

    xlabel: str
    ylabel: str
    title: str
    xlim: Limits
    ylim: Limits
    xlog: bool
    ylog: bool
    toggle: str | None
    marks: list[Mark] = field(default_factory=list)
    keep_in_view: tuple[float, ...] = ()
    remark: str | None = None

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        label: str | None = None,
        *,
        style: str = "theory",
        **options: Any,
    ) -> None:
        """Draw a curve, or one for each row of `y`.

        `style` is ``"theory"`` (solid), ``"expansion"`` (dash-dot), ``"path"`` (thin),
        ``"guide"`` (thin grey), or, in ink, ``"intrinsic"``, ``"independent"`` or
        ``"deterministic"``.
        """
        self._add("line", checks.choice("style", style, STYLES), x, y, None, label, **options)

    def curve(
        self, function: Callable[[Floats], ArrayLike], label: str | None = None, **options: Any
    ) -> None:
        """Draw a function of an array across the panel's `xlim`. `options` are those of `line`."""
        low, high = self.xlim
        if low is None or high is None:
            raise InputError("panel.curve needs both ends of the panel, as in xlim=(0, 5).")
        if self.xlog:
            low, high = (checks.positive("A logarithmic xlim", end) for end in (low, high))
        x = (np.geomspace if self.xlog else np.linspace)(low, high, _CURVE_POINTS)
        self.line(x, function(x), label, **options)

    def markers(
        self,
        x: ArrayLike,
        y: ArrayLike,
        label: str | None = None,
        *,
        errors: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        """Draw points, with error bars if `errors` is given."""
        self._add("markers", "estimate", x, y, errors, label, **options)

    def band(
        self,
        x: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        label: str | None = None,
        **options: Any,
    ) -> None:
        """Shade between two curves. ``band(x, 0, pdf)`` shows a density."""
        self._add("band", "band", x, low, high, label, **options)

    def vline(
        self, x: float, label: str | None = None, *, style: str = "guide", **options: Any
    ) -> None:
        """Rule a vertical line across the panel."""
        self._add("vline", checks.choice("style", style, STYLES), x, np.nan, None, label, **options)

    def hline(
        self, y: float, label: str | None = None, *, style: str = "guide", **options: Any
    ) -> None:
        """Rule a horizontal line across the panel."""
        self._add("hline", checks.choice("style", style, STYLES), np.nan, y, None, label, **options)

    def _add(
        self,
        kind: str,
        style: str,
        x: Any,
        y: Any,
        other: Any,
        label: str | None,
        color: Colour = None,
        toggle: str | bool | None = None,
        rescale: bool = True,
    ) -> None:
        if isinstance(toggle, bool):
            toggle = label if toggle else None
        given = [checks.reals("A mark", a) for a in (x, y, other) if a is not None]
        try:
            arrays = np.broadcast_arrays(*map(np.atleast_2d, given))
        except ValueError:
            shapes = " and ".join(str(a.shape) for a in given)
            raise InputError(
                f"The arrays of a mark must match, not have shapes {shapes}."
            ) from None
        if color is None:
            by_style = dict.fromkeys(traces.LIMITS, "ink") | {"guide": "grey"}
            color = by_style.get(style, 0)
        if isinstance(color, str):
            name = checks.choice("color (or give a number)", color, ("ink", "grey"))
        else:
            name = f"c{checks.whole('color', color, 0) % len(palette())}"
        third = None if other is None else arrays[2]
        self.marks.append(
            Mark(kind, arrays[0], arrays[1], third, label, style, name, toggle, rescale)
        )


class Scene:
    """The picture at one setting of the sliders. An explorer's function receives an empty one."""

    def __init__(self) -> None:
        self.panels: list[Panel] = []
        self.readouts: list[tuple[str, str]] = []
        self.notes: list[str] = []

    def panel(
        self,
        xlabel: str = "",
        ylabel: str = "",
        *,
        title: str = "",
        xlim: Limits | None = None,
        ylim: Limits | None = None,
        xlog: bool = False,
        ylog: bool = False,
        toggle: str | None = None,
    ) -> Panel:
        """Add a panel. Limits that are None, or have an end that is None, follow the marks."""
        xlim, ylim = ((None, None) if ends is None else ends for ends in (xlim, ylim))
        self.panels.append(Panel(xlabel, ylabel, title, xlim, ylim, xlog, ylog, toggle))
        return self.panels[-1]

    def coefficients(
        self, *results: Any, orders: Any = None, ylim: dict[int, Limits] | None = None
    ) -> list[Panel]:
        """Add a panel for each order, drawn as `km.plot` draws the same results.

        Each limit gets a checkbox. `ylim` fixes the range by order, as in ``{1: (-1, 1)}``.
        """
        found = traces.traces(results)
        alone = len({trace.colour for trace in found} - {None}) < 2
        added = []
        for order in traces.orders_of(found, orders):
            panel = self.panel("x₀", order_label(order), ylim=(ylim or {}).get(order))
            panel.keep_in_view = traces.y_range(found, order) or ()
            panel.remark = traces.absence(found, order)
            for trace in found:
                if order in trace.result.orders:
                    _add_trace(panel, trace, order, alone)
            added.append(panel)
        return added

    def process(
        self,
        process: Process | str,
        x0: ArrayLike,
        tau: float,
        orders: Any = (1, 2),
        *,
        limits: Sequence[str] = tuple(traces.LIMITS),
        sensor: Sensor | None = None,
        ylim: dict[int, Limits] | None = None,
    ) -> list[Panel]:
        """Add a panel for each of a process's finite-time coefficients, and `interval`'s readout.

        `limits` are drawn too: any of ``"intrinsic"``, ``"independent"`` and ``"deterministic"``.
        With a `sensor`, a second curve shows what its readings give. A curve that does not exist
        is named in a note.
        """
        p = _registry.process(process)
        self.interval(p, tau)
        sensor = as_sensor(sensor, Sensor())
        curves: dict[str, dict[str, Any]] = {"finite τ": {}}
        if not sensor.exact:
            readings = {"x0": _usual_readings(p, x0, sensor), "sensor": sensor}
            curves = {"exact readings": {}, "through the sensor": readings}
        for limit in [limits] if isinstance(limits, str) else limits:
            curves[traces.LIMITS[checks.choice("limit", limit, traces.LIMITS)]] = {"method": limit}
        results = {}
        common: dict[str, Any] = {"x0": x0, "tau": tau, "orders": orders}
        common["tolerance"] = 1e-3  # Finer than a pixel.
        for label, options in curves.items():
            try:
                results[label] = coefficients(p, **common | options)
            except NotAvailable as error:
                self.note(f'No curve for "{label}": {error}')
            else:
                for problem in results[label].problems:
                    self.note(problem)
        return self.coefficients(results, orders=orders, ylim=ylim)

    def interval(self, process: Process | str, tau: float) -> None:
        """Show how many of the process's relaxation times the interval `tau` lasts."""
        time = relaxation_time(_registry.process(process))
        self.readout("τ / relaxation time", tau / time if time else "none")

    def readout(self, label: str, value: Any, unit: str = "") -> None:
        """Show a number, to three figures, or a word above the panels."""
        self.readouts.append((str(label), f"{number_text(value)} {unit}".strip()))

    def note(self, text: str) -> None:
        """Show a sentence under the panels."""
        if text not in self.notes:
            self.notes.append(str(text))


def _usual_readings(p: Process, x0: ArrayLike, sensor: Sensor) -> Floats:
    """`x0`, with NaN where readings are rare. Those would take most of the solver's time."""
    points = checks.reals("x0", x0)
    try:
        low, high = stationary(p).quantile(np.array([0.01, 0.99]))
    except KMError:
        return points
    blur = sensor.noise or 0.0
    return np.where((low - blur < points) & (points < high + blur), points, np.nan)


def _add_trace(panel: Panel, trace: traces.Trace, order: int, alone: bool) -> None:
    x, y, bars = trace.points(order)
    method = trace.result.method
    options: dict[str, Any] = {"color": trace.colour, "rescale": False}
    if trace.colour is None:
        panel.line(x, y, trace.label, style=trace.style, toggle=traces.LIMITS[method], **options)
        return
    kind = traces.EXPANSIONS.get(method, "estimate" if method == "estimate" else "finite τ")
    # The slider already shows a lone tau, and a legend that keeps still is easier to read.
    label = kind if alone and trace.label.startswith("τ = ") else trace.label
    if trace.style == "estimate":
        panel.markers(x, y, label, errors=bars, **options)
    else:
        suffix = f", {kind}" if trace.style == "expansion" and label != kind else ""
        panel.line(x, y, label + suffix, style=trace.style, **options)
