"""Curves to start the search from."""

import numpy as np

from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.priors import Prior, Priors, Quadratic
from kmtoolkit._support.checks import Floats

_ROUNDS = 8
# The regression weighs the data as this many pairs, which keeps the start smooth.
_WEIGHT = 3000
# A step of more standard deviations than this counts as only so many.
_OUTLYING = 5.0
# No round changes log D2 by more than this.
_LARGEST_CHANGE = 2.0


def starts(priors: Priors, prior: Prior, data: Transitions, rate: float) -> list[Floats]:
    """A linear drift of the given rate, and a regression of the steps on x that assumes one."""
    model, change = priors.model, data.x1 - data.x0
    drift_time, noise_time = (-np.expm1(-k * rate * data.tau) / (k * rate) for k in (1, 2))
    # The noise at a start on a wall is no guide to the noise along the step.
    along = data.x0 + change * min(0.25, rate * data.tau.mean()) if model.walls else data.x0
    columns = model.columns(along)
    weights = data.weights * min(1.0, _WEIGHT / data.count)
    linear = np.zeros(model.size)
    if not model.basis.periodic:
        linear[model.drift] = -model.basis.from_nodes @ model.basis.nodes
    theta = linear
    for _ in range(_ROUNDS):
        variance = 2 * model.diffusion(theta, along) * noise_time
        residual = change - model.drift_at(theta, data.x0) * drift_time
        slopes = model.drift_slopes(theta, data.x0)[:, model.drift] * drift_time[:, None]
        excess = np.minimum(residual**2 / variance, _OUTLYING**2) - 1
        gradient, information = np.zeros(model.size), np.zeros((model.size, model.size))
        gradient[model.noise] = columns.T @ (weights * excess) / 2
        gradient[model.drift] = slopes.T @ (weights * residual / variance)
        information[model.noise, model.noise] = columns.T * weights @ columns / 2
        information[model.drift, model.drift] = slopes.T * (weights / variance) @ slopes
        _, (target,), _ = priors.posteriors([prior], Quadratic(theta, gradient, information))
        step = target - theta
        theta = theta + step / max(1.0, np.abs(columns @ step[model.noise]).max() / _LARGEST_CHANGE)
    return [theta, linear]
