"""Maximum likelihood on the true transition density at the data's own sampling interval."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kmtoolkit import _registry
from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.problems import search_problems
from kmtoolkit._fit.residuals import goodness_of_fit
from kmtoolkit._fit.result import Fit
from kmtoolkit._fit.search import maximum_likelihood
from kmtoolkit._fit.suitability import require_suitable
from kmtoolkit._fit.uncertainty import uncertainty_of
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._process import Parameters, Process
from kmtoolkit._series import Series, as_series


def fit(process: str | Process, series: Series, fixed: Mapping[Any, float] | None = None) -> Fit:
    """Recover a process's true parameters from a series, however coarsely it was sampled.

    The likelihood uses the transition density at each sampling interval, not its small-tau limit.
    No starting values are needed, and those that `process` carries do not matter.

    Parameters
    ----------
    process
        A `Process`, or the name of one.
    series
        The data. Runs, gaps and irregular times are all taken into account.
    fixed
        Values of parameters that are known, such as ``{"b": 0}``.

    Raises
    ------
    InputError
        If the series is constant, too short, or outside the process's domain.

    Examples
    --------
    >>> s = km.simulate(km.process("feller"), n=100_000, dt=10, rng=0)
    >>> f = km.fit("feller", s)
    >>> f.values["a"], f.errors["a"], f.problems
    """
    family = Family(_registry.process(process), fixed)
    return fit_family(family, Observations(as_series(series)))


def fit_family(family: Family, observations: Observations) -> Fit:
    """`fit`, on data that may be shared with other fits."""
    with np.errstate(all="ignore"):
        return assess(find_estimate(family, observations), observations)


def find_estimate(family: Family, observations: Observations) -> Estimate:
    """The stages that maximise the likelihood."""
    require_suitable(family, observations)
    if period := family.period():
        # A path that runs over many periods would be too long for any table of the coefficients.
        observations = Observations(observations.series, fold=period)
    return maximum_likelihood(family, observations)


def assess(estimate: Estimate, observations: Observations) -> Fit:
    """The stages that say how far an estimate can be trusted."""
    top, series = estimate.maximum, observations.series
    goodness = goodness_of_fit(estimate.predictions)
    uncertainty = uncertainty_of(estimate)
    process = top.family.process_at(top.theta)
    free = tuple(name for name in top.family.free if name in process.parameters)
    covariance = uncertainty.covariance[: len(free), : len(free)]
    errors = dict(zip(free, np.sqrt(np.diag(covariance)).tolist(), strict=True))
    for array in (covariance, goodness.residuals):
        array.flags.writeable = False
    problems = (
        *series.problems,
        *uncertainty.problems,
        *search_problems(top, uncertainty.root),
        *filter(None, [goodness.problem]),
        *estimate.problems,
    )
    return Fit(
        process=process,
        errors=Parameters({name: errors.get(name, 0.0) for name in process.parameters}),
        covariance=covariance,
        free=free,
        loglik=estimate.loglik,
        count=observations.count,
        method=estimate.method,
        goodness=goodness.p,
        rejected=goodness.rejected,
        residuals=goodness.residuals,
        independent=uncertainty.independent,
        ratios=uncertainty.ratios,
        lower_bounds=uncertainty.lower_bounds,
        sensor=estimate.sensor,
        series=series,
        problems=problems,
        notes=(*series.notes, *uncertainty.notes, *estimate.notes),
    )
