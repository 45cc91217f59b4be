"""`reconstruct`: from a series to the model, its search and the result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmtoolkit._diagnose import Diagnosis, diagnose
from kmtoolkit._diagnose.steps import spread_knots
from kmtoolkit._fit.baseline import remove_baseline
from kmtoolkit._reconstruct.prepared import Prepared
from kmtoolkit._reconstruct.result import Reconstruction
from kmtoolkit._reconstruct.stages import Found, Stages
from kmtoolkit._series import Baseline, Sensor, Series, as_series
from kmtoolkit._support import progress
from kmtoolkit._support.checks import Floats

# Knots, walls and the histogram come from at most this many values.
_SAMPLED = 100_000
# A share of the values that is worth a problem.
_NOTICEABLE = 0.05
# With this error of log D2, its band spans more than a factor of four.
_VAGUE = 0.35


def reconstruct(series: Series, *, baseline: Baseline | None = None) -> Reconstruction:
    """Recover smooth D1(x) and positive D2(x) from a series, however coarsely it is sampled.

    The curves are fitted by the same likelihood as in `fit`, so they are those of the process and
    not of the sensor's readings. Their smoothness is chosen from the data.

    Parameters
    ----------
    series
        Any series that `diagnose` accepts. What it does not declare of its `sensor` is fitted.
    baseline
        A trend and cycles that are added to the process, to be fitted too.

    Returns
    -------
    Reconstruction
        The curves with bands. Read its `problems`: independent samples fix neither curve, and
        a series that is no diffusion, such as one with jumps, gives only an approximation.

    Examples
    --------
    >>> r = km.reconstruct(km.simulate("cubic", n=10**4, dt=5, rng=0))
    >>> r.drift(0.3), r.drift_band(0.3)
    """
    series = as_series(series)
    fluctuations, fitted_baseline = remove_baseline(series, baseline)
    diagnosis = diagnose(fluctuations)
    values = _sample(fluctuations)
    spare = max(2, len(values) // 1000)
    edges = spread_knots(values, 2 + round(len(values) ** (1 / 3)))
    heights = np.histogram(values, edges, density=True)[0]
    blank = Reconstruction(
        support=tuple(np.sort(values)[[spare, -1 - spare]].tolist()),
        loglik=np.nan,
        sensor=series.sensor,
        baseline=fitted_baseline,
        problems=diagnosis.problems,
        series=series,
        fluctuations=fluctuations,
        diagnosis=diagnosis,
        _histogram=(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2)),
    )
    if not diagnosis.recoverable:
        return blank
    with progress.steps("Reconstructing") as tick:
        found = Stages(Prepared(fluctuations, diagnosis, values), tick).find(bool(diagnosis.sensor))
    posterior, model = found.posterior, found.posterior.model
    if fitted_baseline:
        errors = np.zeros((model.size, fitted_baseline.root.shape[1]))
        errors[model.drift] = model.through(fitted_baseline.drift_errors)
        posterior = posterior.widened(errors @ errors.T / model.drift_unit(posterior.theta) ** 2)
    return replace(
        blank,
        loglik=found.loglik,
        sensor=model.sensor_terms.sensor(posterior.theta[model.sensor]),
        problems=(*_unexplained(diagnosis, series.sensor, found), *_doubts(found, values)),
        _posterior=posterior,
    )


def _unexplained(diagnosis: Diagnosis, declared: Sensor, found: Found) -> list[str]:
    """The findings of the diagnosis that the reconstruction has not allowed for."""
    allowed = {
        "rounding": True,
        "noise": declared.noise != 0,
        "averaging": declared.exposure != 0,
        "memory": found.memory_explained,
    }
    return [text for kind, text in diagnosis.findings.items() if not allowed.get(kind)]


def _sample(series: Series) -> Floats:
    """Values from all over the record, without the starts of runs, which may be all alike."""
    at = np.flatnonzero(~np.isnan(series.flat))
    if len(at) > _SAMPLED:
        at = at[np.random.default_rng(0).integers(len(at), size=_SAMPLED)]
    return series.flat[at[~np.isin(at, series.starts)]]


def _doubts(found: Found, values: Floats) -> Iterator[str]:
    posterior, model = found.posterior, found.posterior.model
    on_walls = np.isin(values, model.walls).mean()
    if on_walls > _NOTICEABLE:
        yield (
            f"{on_walls:.0%} of the values lie on a wall, where their steps are hidden, so the "
            "curves near it may be off by more than the bands."
        )
    slopes, noise = model.columns(np.array([np.median(values)]))[0], model.noise
    if model.sensor_terms.size and slopes @ posterior.covariance[noise, noise] @ slopes > _VAGUE**2:
        yield (
            "These data cannot tell the noise of the process from what a sensor may have done, so "
            "the size of D2 is hardly known. If the readings are exact, declare that with "
            "sensor=km.Sensor() in km.Series or km.read. Otherwise declare the sensor's noise and "
            "exposure."
        )
    if found.wells_forgotten:
        yield (
            "The samples remember which well they were in, but not where in it. Inside the wells "
            "these are only the simplest curves that give the steady state; stronger noise with a "
            "stronger drift would do as well."
        )
    bulk = np.quantile(values, np.linspace(0.02, 0.98, 97))
    if len(sharp := posterior.detail.sharp(model, posterior.theta, bulk)):
        yield (
            f"The curves bend sharply between {sharp[0]:.3g} and {sharp[-1]:.3g}. The data cannot "
            "show whether they have a corner or a step there, so they are drawn smooth, with wide "
            "bands."
        )
    if not posterior.converged:
        yield "The search did not converge, so the curves and bands may be off."
