"""Kramers-Moyal coefficients at a finite sampling interval: compute the effect, and undo it.

The convention is Itô's, ``dx = D1 dt + sqrt(2 D2) dW``, and the finite-time coefficients are
``D~k(x0, tau) = <(x(tau) - x0)^k> / (k! tau)``. The names below are the public interface.
"""

# Each module loads on first use, so that `kmtoolkit --help` waits for neither sympy nor numba.
lazy import kmtoolkit.testing as testing
lazy from kmtoolkit._authoring.model import model
lazy from kmtoolkit._coefficients import Coefficients, Moments
lazy from kmtoolkit._diagnose import Diagnosis, diagnose
lazy from kmtoolkit._estimate import estimate
lazy from kmtoolkit._explore import Explorer, Slider, explore
lazy from kmtoolkit._fit.baseline import FittedBaseline
lazy from kmtoolkit._fit.compare import Comparison, compare
lazy from kmtoolkit._fit.derive import Derived
lazy from kmtoolkit._fit.fit import fit
lazy from kmtoolkit._fit.forecast import Forecast, forecast
lazy from kmtoolkit._fit.joint import JointFit
lazy from kmtoolkit._fit.linear_drift import LinearDrift, invert_linear_drift
lazy from kmtoolkit._fit.result import Fit
lazy from kmtoolkit._plot import plot
lazy from kmtoolkit._process import Formula, Jumps, Process
lazy from kmtoolkit._read import read
lazy from kmtoolkit._reconstruct import Reconstruction, reconstruct
lazy from kmtoolkit._registry import hookimpl, process, processes
lazy from kmtoolkit._report import Analysis, analyse
lazy from kmtoolkit._series import Baseline, Sensor, Series
lazy from kmtoolkit._simulate import simulate
lazy from kmtoolkit._support.errors import (
    InputError,
    KMError,
    NoSteadyState,
    NotAvailable,
    PluginWarning,
)
lazy from kmtoolkit._support.expressions import tau, x
lazy from kmtoolkit._theory.boundaries import Boundary, boundaries
lazy from kmtoolkit._theory.formula import formula
lazy from kmtoolkit._theory.passage import passage_probability, passage_time
lazy from kmtoolkit._theory.routes import coefficients, correlation, moments
lazy from kmtoolkit._theory.stationary import Stationary, stationary

__version__ = "0.1.0"

__all__ = [
    "Analysis",
    "Baseline",
    "Boundary",
    "Coefficients",
    "Comparison",
    "Derived",
    "Diagnosis",
    "Explorer",
    "Fit",
    "FittedBaseline",
    "Forecast",
    "Formula",
    "InputError",
    "JointFit",
    "Jumps",
    "KMError",
    "LinearDrift",
    "Moments",
    "NoSteadyState",
    "NotAvailable",
    "PluginWarning",
    "Process",
    "Reconstruction",
    "Sensor",
    "Series",
    "Slider",
    "Stationary",
    "analyse",
    "boundaries",
    "coefficients",
    "compare",
    "correlation",
    "diagnose",
    "estimate",
    "explore",
    "fit",
    "forecast",
    "formula",
    "hookimpl",
    "invert_linear_drift",
    "model",
    "moments",
    "passage_probability",
    "passage_time",
    "plot",
    "process",
    "processes",
    "read",
    "reconstruct",
    "simulate",
    "stationary",
    "tau",
    "testing",
    "x",
]
