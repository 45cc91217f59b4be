"""From an `Estimate` to a `Fit`: the tests of the model, the errors, and the problems."""

from dataclasses import replace

import numpy as np

from kmtoolkit._fit.baseline import FittedBaseline
from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.level import LEVEL
from kmtoolkit._fit.matrices import compact
from kmtoolkit._fit.problems import search_problems, what_is_unknown
from kmtoolkit._fit.recording import Recording
from kmtoolkit._fit.residuals import goodness_of_fit
from kmtoolkit._fit.result import Fit
from kmtoolkit._fit.uncertainty import Uncertainty, uncertainty_of
from kmtoolkit._process import Parameters, Process


def assess(process: Process, estimate: Estimate, recording: Recording) -> Fit:
    """Say how far an estimate of `process` can be trusted."""
    series, baseline = recording.series, recording.baseline
    fluctuations, slow_terms = recording.observations.series, 0.0
    if baseline:
        estimate, slow_terms = _with_errors_of(baseline, estimate), baseline.slow_terms
    top, goodness = estimate.maximum, goodness_of_fit(estimate.predict())
    rejected = goodness.rejected or bool(recording.changes)
    uncertainty = uncertainty_of(estimate, robust=rejected, slow_terms=slow_terms)
    problems = (
        *series.problems,
        *recording.changes,
        *what_is_unknown(uncertainty, fluctuations),
        *search_problems(top, uncertainty.root),
        *goodness.problems,
        *estimate.problems,
    )

    values = top.family.values(top.theta)
    errors = dict(zip(top.family.free, np.sqrt(np.diag(uncertainty.covariance)), strict=True))
    free = tuple(name for name in top.family.free if name in process.parameters)
    covariance = uncertainty.covariance[: len(free), : len(free)]
    for array in (covariance, goodness.residuals):
        array.flags.writeable = False
    if baseline and LEVEL in values:
        baseline = replace(baseline, level=float(values[LEVEL]), level_error=float(errors[LEVEL]))
        fluctuations = fluctuations.with_values(fluctuations.flat - baseline.level)
    undeclared = sum(part is None for part in (series.sensor.noise, series.sensor.exposure))
    in_baseline = (baseline.terms.size if baseline else 0) + (LEVEL in values)
    timeless = uncertainty.timeless
    return Fit(
        process=process.with_parameters(**{name: values[name] for name in process.parameters}),
        errors=Parameters({name: float(errors.get(name, 0)) for name in process.parameters}),
        covariance=covariance,
        free=free,
        loglik=estimate.loglik,
        count=recording.observations.count,
        method=estimate.method,
        goodness=goodness.p,
        rejected=rejected,
        differences=(*recording.changes, *goodness.differences),
        residuals=goodness.residuals,
        independent=timeless is not None,
        ratios=frozendict(timeless.ratios if timeless else {}),
        lower_bounds=frozendict(timeless.lower_bounds if timeless else {}),
        sensor=estimate.sensor,
        baseline=baseline,
        series=series,
        fluctuations=fluctuations,
        parameter_count=len(free) + undeclared + in_baseline,
        problems=problems,
        notes=(*recording.notes, *_notes(uncertainty), *estimate.notes),
        _uncertainty=uncertainty,
        _last_state=estimate.last_state,
    )


def _with_errors_of(baseline: FittedBaseline, estimate: Estimate) -> Estimate:
    """Add what the baseline's errors do to the parameters, by way of the drift."""
    coordinates = estimate.maximum.coordinates
    columns = [] if estimate.extra_errors is None else [estimate.extra_errors]
    change = np.zeros_like(coordinates.curves)
    for drift_error in baseline.drift_errors(coordinates.scale.points).T:
        change[0] = drift_error
        columns.append(coordinates.basis @ coordinates.nearest(change)[0])
    return replace(estimate, extra_errors=compact(np.column_stack(columns)))


def _notes(uncertainty: Uncertainty) -> list[str]:
    if uncertainty.forgetful and not uncertainty.timeless:
        return ["Successive samples look independent, so the time scale rests on what was fixed."]
    return []
