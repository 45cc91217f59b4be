"""`plot`: any result of the toolkit as a matplotlib figure."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kmtoolkit._plot import canvas, coefficients, diagnosis, series, traces
from kmtoolkit._series import Series
from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError

_FITS_SHOWN = 4


def plot(
    *results: Any,
    orders: Any = None,
    inset: Any = False,
    log: Any = False,
    xlim: tuple[float, float] | None = None,
    ax: Any = None,
) -> Figure:
    """Draw results in the paper's visual code, with a panel for each order.

    Estimates are markers with error bars, finite-tau theory is a coloured line, and an expansion
    is dash-dotted. The intrinsic coefficients are solid black, the independence limit is dashed
    and the deterministic limit is dotted.

    Parameters
    ----------
    *results
        `Coefficients`, lists of them, and a `Process` for its intrinsic curves. An estimate and
        the theory at its tau share a colour; a dict groups and labels results by its keys.
        A `Fit`, `Comparison` or `Reconstruction` may come first. A `Diagnosis` stands alone,
        and a `Series` goes only with other series.
    orders
        The panels wanted. The default is every order that the results hold.
    inset, log
        The orders that get a log-linear inset, or a logarithmic axis. True means the even ones.
    xlim
        The range of x0 to show. The vertical ranges follow what lies within it.
    ax
        Where to draw: matplotlib Axes, one a panel, or an empty Figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it once. Matplotlib's settings are left as they were.

    Examples
    --------
    >>> p = km.process("feller")
    >>> e = km.estimate(km.simulate(p, n=10**5, dt=5, rng=0))
    >>> km.plot(e, km.coefficients(p, e.x0, e.tau), p, inset=2)
    """
    first = results[0] if results else None
    with canvas.house_style():
        if isinstance(first, Series):
            axes = _series(results, ax)
        elif _is(first, "_diagnose", "Diagnosis"):
            if len(results) > 1:
                raise InputError("A diagnosis fills its figure. Plot the other results apart.")
            axes = canvas.panels(diagnosis.PANELS, ax)
            diagnosis.draw(axes, results[0])
        else:
            axes = _coefficients(results, orders, inset, log, xlim, ax)
    return canvas.finished(axes)


def _is(result: Any, module: str, name: str) -> bool:
    # No result can be of a class that was never imported, and importing these takes time.
    loaded = sys.modules.get(f"kmtoolkit.{module}")
    return loaded is not None and isinstance(result, getattr(loaded, name))


def _series(results: Sequence[Any], ax: Any) -> list[Axes]:
    if not all(isinstance(result, Series) for result in results):
        raise InputError("A series is drawn against time. Plot the other results apart.")
    axes = canvas.panels(1, ax, wide=True)
    lines = [series.draw(axes[0], result, number) for number, result in enumerate(results)]
    if len(results) > 1:
        names = (f"{n}. {s.name or 'series'}" for n, s in enumerate(results, 1))
        entries = {canvas.literal(name): [line] for name, line in zip(names, lines, strict=True)}
        canvas.legend(axes, entries, ax)
        axes[0].set_ylabel("x")
    return axes


def _coefficients(
    results: Sequence[Any], orders: Any, inset: Any, log: Any, xlim: Any, ax: Any
) -> list[Axes]:
    first, *others = results or [[]]
    rebuilt, compared = (
        _is(first, "_reconstruct", "Reconstruction"),
        _is(first, "_fit.compare", "Comparison"),
    )
    unknown = False
    if rebuilt or compared or _is(first, "_fit.fit", "Fit"):
        from kmtoolkit._plot import recovered

        orders = checks.orders((1, 2) if orders is None else orders)
        if rebuilt:
            found = recovered.reconstruction_traces(first, others, orders)
            unknown = not first.identified
        else:
            fits = [first.best, *list(first)[1:_FITS_SHOWN]] if compared else [first]
            found, unknown = recovered.fit_traces(fits, others, orders), fits[0].independent
    else:
        found = traces.traces(results)
    if xlim is not None:
        found = [replace(trace, window=_window(xlim)) for trace in found]
    shown = traces.orders_of(found, orders)
    insets, logs = _chosen(inset, found, shown), _chosen(log, found, shown)
    axes = canvas.panels(len(shown), ax)
    coefficients.draw(axes, found, shown, insets, logs)
    entries = coefficients.legend_entries(found)
    if unknown:
        other_cause = rebuilt and first.diagnosis.regime != "independent"
        axes[0].set_title(
            "No curves can be recovered" if other_cause else "Independent samples: no time scale"
        )
    elif rebuilt:
        entries |= recovered.add_bands(axes, first, shown)
    canvas.legend(axes, entries, ax)
    return axes


def _window(xlim: Any) -> tuple[float, float]:
    ends = checks.reals("xlim", xlim)
    if ends.shape != (2,) or not -math.inf < ends[0] < ends[1] < math.inf:
        raise InputError(f"xlim must be two rising numbers, such as (0, 30), not {xlim!r}.")
    return ends[0], ends[1]


def _chosen(option: Any, found: Sequence[traces.Trace], shown: tuple[int, ...]) -> tuple[int, ...]:
    if option is None or isinstance(option, bool):
        return tuple(k for k in shown if option and k % 2 == 0)
    return traces.orders_of(found, option)
