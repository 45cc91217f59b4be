"""Runs every part of the analysis. A part that fails leaves its reason, and the rest go on."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from kmtoolkit._analyse import models
from kmtoolkit._analyse.limits import ORDERS, deterministic_limit, independence_limit
from kmtoolkit._analyse.shift import Shift, without_shift
from kmtoolkit._coefficients import Coefficients
from kmtoolkit._diagnose import diagnose
from kmtoolkit._estimate import estimate
from kmtoolkit._fit.baseline import FittedBaseline, remove_baseline
from kmtoolkit._fit.compare import Comparison
from kmtoolkit._fit.result import Fit
from kmtoolkit._process import Process
from kmtoolkit._series import Baseline, Series
from kmtoolkit._support.errors import KMError
lazy from kmtoolkit._reconstruct import Reconstruction, reconstruct


class Results:
    """The parts of an analysis. Each is worked out when it is first needed.

    A part that cannot be had is None, and `failures` then says why, under its name.
    """

    def __init__(
        self,
        series: Series,
        candidates: Sequence[Process] | None,
        baseline: Baseline | None,
        progress: Callable[[str], None],
    ) -> None:
        self.series, self.candidates, self._progress = series, candidates, progress
        self.given_baseline = baseline
        self.failures: dict[str, str] = {}
        self.diagnosis = diagnose(series)
        self.faulty, self.cleaned = self.diagnosis.faulty, self.diagnosis.cleaned
        self.shift: Shift | None = None
        if self.diagnosis.shift is not None:
            self.cleaned, self.shift = without_shift(self.cleaned, self.diagnosis.shift)
            self.diagnosis = diagnose(self.cleaned)
        self.fluctuations, self.baseline = self._without_baseline(baseline)

    def _attempt[T](self, part: str, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except KMError as error:
            self.failures[part] = str(error)
        except Exception as error:  # A fault in one part, or in a plugin, must not cost the rest.
            self.failures[part] = f"It failed unexpectedly ({type(error).__name__}: {error})."
        return None

    def _without_baseline(self, given: Baseline | None) -> tuple[Series, FittedBaseline | None]:
        if given is not None:
            return remove_baseline(self.cleaned, given)
        form = self.diagnosis.baseline
        removed = self._attempt("baseline", lambda: remove_baseline(self.cleaned, form))
        return removed or (self.cleaned, None)

    @cached_property
    def comparison(self) -> Comparison | None:
        """Every candidate process, fitted and ranked."""
        if self.candidates is None and not self.diagnosis.recoverable:
            self.failures["fits"] = "These readings cannot show how the series moves."
            return None
        form, jumps = self.baseline.form if self.baseline else None, self.diagnosis.jumps
        return self._attempt(
            "fits",
            lambda: models.ranked(self.candidates, self.cleaned, form, jumps, self._progress),
        )

    @cached_property
    def wanders(self) -> bool:
        """Whether the series shows no return to a usual level."""
        unsettled = "wandering" in self.diagnosis.findings
        return models.wanders(self.comparison, unsettled) if self.comparison else unsettled

    @cached_property
    def fit(self) -> Fit | None:
        """The fit that the verdict quotes, or None if the data cannot show how the series moves."""
        if not (self.diagnosis.recoverable and self.comparison):
            return None
        best = models.simplest_good(self.comparison)
        if self.wanders and self.candidates is None:
            return self._attempt("fits", lambda: models.as_random_walk(best))
        return best

    @cached_property
    def estimate(self) -> Coefficients | None:
        """The coefficients that the readings show, with no correction."""
        return self._attempt("estimate", lambda: estimate(self.fluctuations, orders=ORDERS))

    @cached_property
    def reconstruction(self) -> Reconstruction | None:
        """The drift and the diffusion as curves, with no formula assumed."""
        self._progress("Finding the drift and the diffusion as curves")
        form = self.baseline.form if self.baseline else None
        return self._attempt("reconstruction", lambda: reconstruct(self.cleaned, baseline=form))

    @cached_property
    def limits(self) -> list[Coefficients]:
        """The independence limit of the estimate and, given a fit, its deterministic limit."""
        if not (e := self.estimate) or np.isfinite(e[1]).sum() < 2:
            return []
        seen = e.x0[np.isfinite(e[1])]
        x0 = np.linspace(seen[0], seen[-1], 101)
        limits = [independence_limit(self.fluctuations, x0, e.tau)]
        if (fit := self.fit) and not fit.independent:
            found = self._attempt("limit", lambda: deterministic_limit(fit.process, x0, e.tau))
            limits += [found] if found else []
        return limits
