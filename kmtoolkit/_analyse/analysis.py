"""Runs every part of the analysis. A part that fails leaves its reason, and the rest go on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from kmtoolkit._coefficients import Coefficients
from kmtoolkit._diagnose import Diagnosis, diagnose
from kmtoolkit._estimate import estimate
from kmtoolkit._fit.compare import CLEAR_LEAD, Comparison, compare
from kmtoolkit._fit.result import Fit
from kmtoolkit._process import Process
from kmtoolkit._reconstruct import Reconstruction, reconstruct
from kmtoolkit._series import Series
from kmtoolkit._support.errors import InputError, KMError
from kmtoolkit._theory.binomial import shifted_moment
from kmtoolkit._theory.routes import coefficients

T = TypeVar("T")

# It opens the page and the JSON, so that a new analysis may replace an old one.
SIGNATURE = "kmtoolkit analyse"
ORDERS = (1, 2, 3, 4)


@dataclass
class Analysis:
    """The results, each None if it could not be had; `failures` then says why, by its name."""

    source: str
    series: Series
    candidates: Sequence[Process] | None
    estimate: Coefficients | None = None
    diagnosis: Diagnosis | None = None
    comparison: Comparison | None = None
    reconstruction: Reconstruction | None = None
    limits: list[Coefficients] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def attempt(self, part: str, work: Callable[[], T]) -> T | None:
        """The result of `work`, or None."""
        try:
            return work()
        except KMError as error:
            self.failures[part] = str(error)
        except Exception as error:  # A fault in one part, or in a plugin, must not cost the rest.
            self.failures[part] = f"It failed unexpectedly ({type(error).__name__}: {error})."
        return None

    @property
    def tied(self) -> list[Fit]:
        """The fits that are not rejected, and that BIC cannot tell from the first."""
        fits = list(self.comparison or ())
        return [fit for fit in fits if not fit.rejected and fit.bic < fits[0].bic + CLEAR_LEAD]

    @property
    def best(self) -> Fit | None:
        """The fit to show. Chance orders those that are tied, so the simplest is taken."""
        first = self.comparison[0] if self.comparison else None
        return min(self.tied, key=_complexity, default=first)

    @property
    def independent(self) -> bool:
        return self.diagnosis is not None and self.diagnosis.regime == "independent"

    @property
    def drift_source(self) -> str | None:
        """Whose drift gives the deterministic limit: a sound fit, else the reconstruction."""
        if self.independent:
            return None
        if self.best and not (self.best.rejected or self.best.independent):
            return "fit"
        return "reconstruction" if self.reconstruction and self.reconstruction.identified else None


def _complexity(fit: Fit) -> tuple[int, int]:
    return len(fit.free), fit.process.drift.count_ops() + fit.process.diffusion.count_ops()


def analyse(
    series: Series,
    source: str,
    candidates: Sequence[Process] | None,
    progress: Callable[[str], None],
) -> Analysis:
    """Analyse a series read from the file named `source`."""
    a = Analysis(source, series, candidates)
    a.diagnosis = a.attempt("diagnosis", lambda: diagnose(series))
    a.estimate = a.attempt("estimate", lambda: estimate(series, orders=ORDERS))
    if a.diagnosis is None and (a.estimate is None or np.isnan(a.estimate[1]).all()):
        raise InputError(f"{source}: {a.failures['diagnosis']}")
    progress("Fitting the candidate processes")
    a.comparison = a.attempt("fits", lambda: compare(candidates, series))
    progress("Reconstructing the drift and diffusion")
    a.reconstruction = a.attempt("reconstruction", lambda: reconstruct(series))
    if (e := a.estimate) and np.isfinite(e[1]).sum() > 1:
        seen = e.x0[np.isfinite(e[1])]
        x0 = np.linspace(seen[0], seen[-1], 101)
        limits = (
            a.attempt("independence limit", lambda: _independence_limit(series, x0, e.tau)),
            a.attempt("deterministic limit", lambda: _deterministic_limit(a, x0, e.tau)),
        )
        a.limits = [limit for limit in limits if limit]
    return a


def _independence_limit(series: Series, x0: np.ndarray, tau: float) -> Coefficients:
    """Eq. 7 with the data's own distribution, so that it needs no model."""
    values = series.flat[:: series.size // 10**6 + 1]
    values = values[~np.isnan(values)]
    if series.period:
        steps = (values[:: len(values) // 10**4 + 1] - x0[:, None]) / series.period
        steps = (steps - np.round(steps)) * series.period
        raw = {k: np.mean(steps**k, axis=1) for k in ORDERS}
    else:
        centre = values.mean()
        central = [np.mean((values - centre) ** j) for j in range(max(ORDERS) + 1)]
        raw = {k: shifted_moment(central, centre - x0, k) for k in ORDERS}
    scaled = {k: moment / (math.factorial(k) * tau) for k, moment in raw.items()}
    return Coefficients(x0, tau, scaled, "independent", time_unit=series.time_unit)


def _deterministic_limit(a: Analysis, x0: np.ndarray, tau: float) -> Coefficients:
    if a.drift_source == "fit" and a.best:
        process = a.best.process
    elif a.drift_source and a.reconstruction:
        process = a.reconstruction.to_process()
    else:
        raise InputError("It needs a drift, and these data fix none.")
    inside = x0[(x0 > process.bounds[0]) & (x0 < process.bounds[1])]
    return coefficients(process, inside, tau, ORDERS, method="deterministic")
