"""Tests whether a fitted diffusion could have made the data.

Under the true model, the probability of ending below each observed value is uniform, whatever the
start and whatever came before. Its Legendre polynomials then have mean zero (a smooth test).
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import betainc, chdtrc, ndtr, ndtri

from kmtoolkit._likelihood.density import TransitionDensity
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.wording import p_text

# Strict, since a true model should hardly ever be reported as wrong.
REJECTED_BELOW = 1e-4


@dataclass(frozen=True)
class Goodness:
    """The p-value, what is most wrong, and the residuals, standard normal if the model is true."""

    p: float
    fault: str
    residuals: Floats

    @property
    def rejected(self) -> bool:
        return self.p < REJECTED_BELOW

    @property
    def problem(self) -> str | None:
        if not self.rejected:
            return None
        return (
            f"The data reject this model ({p_text(self.p, 1)}): {self.fault}. Its values and "
            "errors describe only the nearest wrong model."
        )


def _legendre(u: Floats, degree: int) -> Floats:
    return np.multiply(legvander(2 * u - 1, degree), np.sqrt(2 * np.arange(degree + 1) + 1))


def _p_value(regressors: Floats, responses: Floats) -> float:
    """The chance that uncorrelated responses of unit variance are explained as well as these."""
    sizes, axes = np.linalg.eigh(regressors.T @ regressors)
    kept = sizes > 1e-9 * sizes.max()
    explained = (axes[:, kept].T @ (regressors.T @ responses)) ** 2 / sizes[kept, None]
    return float(chdtrc(explained.size, explained.sum())) if explained.size else 1.0


def goodness_of_fit(
    dynamics: Dynamics, observations: Observations, walls: tuple[float, float] = (-np.inf, np.inf)
) -> Goodness:
    """Test the residuals' shape, their dependence on the start and the past, and the largest."""
    observed = observations.consecutive
    data = observed.off_walls(walls)
    u = TransitionDensity(dynamics, data).cdf()
    # A value on a wall is anywhere in its stretch. Spreading those evenly keeps u uniform.
    spread = np.arange(1, len(data.censored) + 1) * 0.6180339887498949 % 1
    upper = data.x1[len(observed) :] > data.x1[data.censored]
    u[data.censored] = spread * u[data.censored] + (1 - spread) * upper
    u = u[: len(observed)]
    if np.isnan(u).any():
        return Goodness(np.nan, "", u)
    residuals = ndtri(np.clip(u, 1e-300, 1 - 1e-16))

    responses = _legendre(u, 4)[:, 1:]
    levels = np.quantile(observed.x0[:: 1 + len(u) // 2000], np.linspace(0, 1, 33))
    starts = _legendre(np.interp(observed.x0, levels, np.linspace(0, 1, 33)), 4)
    # Across a gap the steps are independent too, so neighbours need not share a sample.
    worst = int(np.argmax(np.abs(residuals)))
    tests = {
        "the steps do not have the distribution that it predicts": _p_value(
            starts[:, :1], responses
        ),
        "the steps depend on the starting value in another way": _p_value(
            starts[:, 1:] - starts[:, 1:].mean(axis=0), responses[:, :3]
        ),
        "each step depends on the one before, so the series has memory": _p_value(
            responses[:-1, :2], responses[1:, :2]
        ),
        f"the step from {observed.x0[worst]:.6g} to {observed.x1[worst]:.6g} is far too unlikely": (
            2 * len(u) * float(ndtr(-abs(residuals[worst])))
        ),
    }
    fault = min(tests, key=tests.__getitem__)
    # Šidák's rule: the chance that the least of this many p-values is as small.
    return Goodness(float(betainc(1, len(tests), min(tests[fault], 1.0))), fault, residuals)
