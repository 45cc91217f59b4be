"""Tests whether a fitted diffusion could have made the data.

Under the true model, the probability of ending below each observed value is uniform, whatever the
start and whatever came before. Its Legendre polynomials then have mean zero (a smooth test).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from kmtoolkit._fit import misfit
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.filter import FilterLikelihood
from kmtoolkit._likelihood.loglik import density_of
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import GOLDEN
from kmtoolkit._support.statistics import legendre_scores, sidak
from kmtoolkit._support.wording import p_text

# Strict, since a true model should hardly ever be reported as wrong.
REJECTED_BELOW = 1e-4


@dataclass(frozen=True, eq=False)
class Predictions:
    """Steps from the reading `x0` to the reading `x1`, in the order of time.

    `uniform` is the predicted chance of ending below `x1`: the probability integral transform.
    """

    uniform: Floats
    x0: Floats
    x1: Floats


@dataclass(frozen=True)
class Goodness:
    """The p-value, the residuals, and in plain words how the data differ from the model.

    The residuals are standard normal if the model is true. The worst difference comes first.
    """

    p: float
    residuals: Floats
    differences: tuple[str, ...] = ()

    @property
    def rejected(self) -> bool:
        return self.p < REJECTED_BELOW

    @property
    def problems(self) -> tuple[str, ...]:
        if not self.rejected:
            return ()
        return (
            f"The data reject this model ({p_text(self.p, 1)}). {' '.join(self.differences)} The "
            "values describe the nearest model of this kind, and the errors allow for its misfit.",
        )


def _p_value(regressors: Floats, responses: Floats) -> float:
    """The chance that uncorrelated responses of unit variance are explained as well as these."""
    sizes, axes = np.linalg.eigh(regressors.T @ regressors)
    kept = sizes > 1e-9 * sizes.max()
    explained = (axes[:, kept].T @ (regressors.T @ responses)) ** 2 / sizes[kept, None]
    return float(chdtrc(explained.size, explained.sum())) if explained.size else 1.0


def transition_predictions(
    dynamics: Dynamics, steps: Transitions, walls: tuple[float, float] = (-np.inf, np.inf)
) -> Predictions:
    """The predictions for exact readings, from the transition density."""
    data = steps.off_walls(walls)
    uniform = density_of(dynamics, data).cdf()
    # A value on a wall is anywhere in its stretch. Spreading those evenly keeps them uniform.
    spread = np.arange(1, len(data.censored) + 1) * GOLDEN % 1
    upper = data.x1[len(steps) :] > data.x1[data.censored]
    uniform[data.censored] = spread * uniform[data.censored] + (1 - spread) * upper
    return Predictions(uniform[: len(steps)], steps.x0, steps.x1)


def filter_predictions(likelihood: FilterLikelihood) -> Predictions:
    """The predictions for readings through a sensor, each from all the readings before it."""
    readings = likelihood.readings
    following = np.flatnonzero(np.isfinite(readings.intervals))
    return Predictions(likelihood.cdf(), readings.values[following - 1], readings.values[following])


def goodness_of_fit(predictions: Predictions) -> Goodness:
    """Test the residuals' shape, their dependence on the start and the past, and the largest."""
    uniform, x0, x1 = predictions.uniform, predictions.x0, predictions.x1
    if np.isnan(uniform).any():
        return Goodness(np.nan, uniform)
    residuals = ndtri(np.clip(uniform, 1e-300, 1 - 1e-16))

    responses = legendre_scores(uniform, 4)
    shares = np.linspace(0, 1, 33)
    levels = np.quantile(x0[:: 1 + len(x0) // 2000], shares)
    starts = legendre_scores(np.interp(x0, levels, shares), 4)
    # Across a gap the steps are independent too, so neighbours need not share a sample.
    tests = {
        misfit.shape: _p_value(np.ones((len(x0), 1)), responses),
        misfit.start: _p_value(starts - starts.mean(axis=0), responses[:, :3]),
        misfit.memory: _p_value(responses[:-1, :2], responses[1:, :2]),
        misfit.outlier: 2 * len(x0) * float(ndtr(-np.abs(residuals).max())),
    }
    failed = [test for test, p in tests.items() if len(tests) * p < REJECTED_BELOW]
    differences = (test(residuals, x0, x1) for test in sorted(failed, key=tests.__getitem__))
    return Goodness(sidak(*tests.values()), residuals, tuple(differences))
