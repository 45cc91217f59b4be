"""`reconstruct`: from a series to the model, its search and the result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import exprel

from kmtoolkit._diagnose import diagnose
from kmtoolkit._diagnose.steps import spread_knots
from kmtoolkit._likelihood.compress import coarsened
from kmtoolkit._likelihood.density import FINAL
from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._likelihood.observations import SMALL, Observations
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.basis import Splines, Waves
from kmtoolkit._reconstruct.lag import clearest_lag
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.result import Reconstruction
from kmtoolkit._reconstruct.search import Posterior, Search
from kmtoolkit._reconstruct.start import Linear
from kmtoolkit._reconstruct.walls import find_walls, spread_off
from kmtoolkit._series import Series, as_series
from kmtoolkit._support.checks import Floats

# Knots, walls and the histogram come from at most this many values.
_SAMPLED = 100_000
# More transitions than this would give bands narrower than the error of the numerical density.
_MOST_COUNTED = 3_000_000
# The widths, in standard deviations, of the cells that the first steps of the search make do with.
_SKETCHY = {True: 0.5, False: 0.9}
# A share of the values, or of the variance of a step, that is worth a problem.
_NOTICEABLE = 0.05


def reconstruct(series: Series) -> Reconstruction:
    """Recover smooth D1(x) and positive D2(x) from a series, however coarsely it is sampled.

    The curves are fitted by the likelihood of the true finite-tau transition density, as in `fit`.
    Their smoothness is chosen from the data.

    Parameters
    ----------
    series
        Any series that `diagnose` accepts.

    Returns
    -------
    Reconstruction
        The curves with bands. Read its `problems`: independent samples fix neither curve, and
        a series that is no Markov diffusion gives only an approximation.
    """
    series = as_series(series)
    diagnosis = diagnose(series)
    values = _sample(series)
    spare = max(2, len(values) // 1000)
    support = tuple(np.sort(values)[[spare, -1 - spare]].tolist())
    edges = spread_knots(values, 2 + round(len(values) ** (1 / 3)))
    heights = np.histogram(values, edges, density=True)[0]
    histogram = np.repeat(edges, 2)[1:-1], np.repeat(heights, 2)
    result = Reconstruction(support, np.nan, 1, diagnosis.problems, series, diagnosis, histogram)
    return _fitted(result, values) if diagnosis.recoverable else result


def _sample(series: Series) -> Floats:
    """Values from all over the record, without the starts of runs, which may be all alike."""
    at = np.flatnonzero(~np.isnan(series.flat))
    if len(at) > _SAMPLED:
        at = at[np.random.default_rng(0).integers(len(at), size=_SAMPLED)]
    return series.flat[at[~np.isin(at, series.starts)]]


def _fitted(blank: Reconstruction, values: Floats) -> Reconstruction:
    series, diagnosis = blank.series, blank.diagnosis
    rate = float(np.clip(diagnosis.tau_ratio, 1 / diagnosis.pairs, 4.0) / diagnosis.tau)
    lag, blur = clearest_lag(series, diagnosis)
    observations = Observations(series)
    extent, walls = observations.full.extent, (-np.inf, np.inf)
    if series.period is None:
        independent = observations.count * min(1.0, rate * diagnosis.tau)
        walls = find_walls(np.append(values, [extent.low, extent.high]), independent)
    used = observations if lag == 1 else Observations(series.thin(lag))
    data = _working_set(spread_off(walls, used.full))
    sketch = coarsened(data, _SKETCHY[data.regular]) if len(data) > SMALL else data
    data, sketch = data.off_walls(walls), sketch.off_walls(walls)
    full = observations.full.off_walls(walls)
    covered = min(data.extent.low, full.extent.low), max(data.extent.high, full.extent.high)
    linear = Linear.fitted(sketch)
    model = _model(series, values, sketch, covered, walls, rate, linear)
    search = Search(model, data, sketch, rate)
    posterior = search.posterior(search.peak(linear))
    # The blur raises both curves by about its share, so the common rate can take it out.
    posterior.theta[0] += np.log1p(-min(blur, 0.8))
    posterior.covariance[0, 0] += blur**2
    problems = (*blank.problems, *_doubts(posterior, lag, blur, values))
    loglik = Likelihood(model.dynamics(posterior.theta), full, FINAL).loglik
    return replace(blank, loglik=loglik, lag=lag, problems=problems, _posterior=posterior)


def _doubts(posterior: Posterior, lag: int, blur: float, values: Floats) -> Iterator[str]:
    model = posterior.model
    on_walls = np.isin(values, model.walls).mean()
    if blur > _NOTICEABLE:
        yield (
            f"Rounding or measurement noise makes up {blur:.0%} of the variance of a step at the "
            f"best lag ({lag}). The curves are only roughly corrected for it."
        )
    if on_walls > _NOTICEABLE:
        yield (
            f"{on_walls:.0%} of the values lie on a wall, where their steps are hidden, so the "
            "curves near it may be off by more than the bands."
        )
    if posterior.wells_forgotten:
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


def _working_set(data: Transitions) -> Transitions:
    """Stand-ins for the transitions, finer for more data so that no curve can fit their errors."""
    count = min(data.count, _MOST_COUNTED)
    fineness = (0.25 if data.regular else 0.3) * min(1e5 / count, 2.0) ** 0.25
    if len(data) > SMALL and fineness > (0.1 if data.regular else 0.2):
        data = coarsened(data, fineness)
    return replace(data, weights=data.weights * count / data.count)


def _model(
    series: Series,
    values: Floats,
    data: Transitions,
    covered: tuple[float, float],
    walls: tuple[float, float],
    rate: float,
    linear: Linear,
) -> Model:
    # The D2 at which a linear drift of this rate would take steps of the observed size. Runs
    # released far from equilibrium take long steps for another reason, so their misses count.
    steps = np.abs(data.x1 - data.x0) / np.sqrt(2 * data.tau * exprel(-rate * data.tau))
    misses = np.abs(linear.misses) / np.sqrt(2 * data.tau * exprel(-2 * rate * data.tau))
    unit = np.pi / 2 * np.average([steps, misses], axis=1, weights=data.weights).min() ** 2
    if series.period:
        waves = Waves(len(values), series.period)
        return Model(waves, walls, unit, unit / waves.spread)
    centre = float(np.median(values))
    spread = float(np.mean(np.abs(values - centre))) or data.extent.spread
    # The curves have a corner where the splines end, so that is kept clear of the data.
    low, high = covered
    ends = (
        max(low - max(centre - low, spread) / 10, (low + walls[0]) / 2),
        min(high + max(high - centre, spread) / 10, (high + walls[1]) / 2),
    )
    pull = max(unit / spread, linear.rate * spread)
    return Model(Splines(values, centre, spread, ends), walls, unit, pull)
