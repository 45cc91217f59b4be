"""`plot`, and which drawing each kind of result gets."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kmtoolkit._coefficients import Coefficients
from kmtoolkit._plot import canvas, coefficients, diagnosis, series
from kmtoolkit._plot.canvas import Options
from kmtoolkit._series import Series
lazy from kmtoolkit._diagnose import Diagnosis
lazy from kmtoolkit._fit.baseline import FittedBaseline
lazy from kmtoolkit._fit.compare import Comparison
lazy from kmtoolkit._fit.forecast import Forecast
lazy from kmtoolkit._fit.joint import JointFit
lazy from kmtoolkit._fit.result import Fit
lazy from kmtoolkit._plot.forecast import show as show_forecast
lazy from kmtoolkit._plot.joint import show as show_joint
lazy from kmtoolkit._plot.recovered import show_recovered
lazy from kmtoolkit._plot.steady import show as show_steady
lazy from kmtoolkit._reconstruct import Reconstruction
lazy from kmtoolkit._theory.stationary import Stationary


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
        A `Fit`, `Comparison` or `Reconstruction` may come first, or a fit and a reconstruction.
        A `Series` goes with other series, or with a baseline. A steady state goes with others
        and with a series. A `Diagnosis`, a `Forecast` and a `JointFit` stand alone.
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
    show = _drawing(results[0] if results else [])
    with canvas.house_style():
        return canvas.finished(show(results, Options(orders, inset, log, xlim, ax)))


def _drawing(first: Any) -> Callable[[Sequence[Any], Options], list[Axes]]:
    """The function that draws results led by `first`.

    A class is imported only when its case is reached, so the slowest to import come last.
    """
    match first:
        case Series():
            return series.show
        case Coefficients() | list() | tuple() | dict():
            return coefficients.show
        case Stationary():
            return show_steady
        case Diagnosis():
            return _show_diagnosis
        case Fit() | Comparison() | Reconstruction():
            return show_recovered
        case FittedBaseline():
            return series.show_baseline
        case Forecast():
            return show_forecast
        case JointFit():
            return show_joint
    return coefficients.show


def _show_diagnosis(results: Sequence[Any], options: Options) -> list[Axes]:
    found = canvas.alone(results, "A diagnosis")
    axes = canvas.panels(diagnosis.PANELS, options.ax)
    diagnosis.draw(axes, found)
    return axes
