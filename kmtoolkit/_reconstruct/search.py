"""Fisher scoring of the finite-tau likelihood, with the smoothness chosen on the way."""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.smoothness import Choice, Parabola, Priors
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable

_MOST_STEPS = 25
_MOST_CHOICES = 6
# A gain in log-likelihood below this is a fraction of a standard error.
_SETTLED = 0.3
_SURPRISING = 7.0


@dataclass(frozen=True)
class Posterior:
    theta: Floats
    covariance: Floats
    converged: bool
    wells_forgotten: bool


@dataclass(frozen=True)
class _Summit:
    choice: Choice
    at: Parabola
    loglik: float
    evidence: float
    converged: bool


def search(model: Model, data: Transitions, rate: float) -> Posterior:
    """Fit the curves. `rate` is a rough rate of relaxation, to start from."""
    priors = Priors(model)
    top = _climb(model, priors, priors.moderate, data, rate)
    powers = top.at.theta[1 : 1 + len(model.walls)]
    # Near a wall, a power in D2 can stand in for a push in D1, and each has a peak of its own.
    if len(powers) and not (top.converged and np.allclose(powers, powers.round(), atol=1e-3)):
        for choice in dict.fromkeys(map(priors.whole, (powers, np.ones(len(powers))))):
            rival = _climb(model, priors, choice, data, rate)
            top = max(top, rival, key=lambda summit: summit.evidence)
    mean, covariance = priors.average(top.choice, top.at)
    if top.loglik - Likelihood(model.dynamics(mean), data).loglik > model.size:
        mean = top.at.theta.copy()
    # What kind of boundary a wall is turns on its power being exactly whole.
    powers = mean[1 : 1 + len(model.walls)]
    powers[:] = np.where(np.abs(powers - powers.round()) < 1e-3, powers.round(), powers)
    forgotten = _wells_forgotten(model, mean, data)
    if forgotten:
        # The evidence favours simple curves where the data are silent, but the bands must not.
        other, wide = priors.unassuming(top.choice, top.at)
        covariance = covariance + wide + np.outer(other - mean, other - mean)
    return Posterior(mean, covariance, top.converged, forgotten)


def _wells_forgotten(model: Model, theta: Floats, data: Transitions) -> bool:
    """Whether there are several wells, and a sample forgets its place in one before the next."""
    x = np.linspace(data.extent.low, data.extent.high, 400)
    drift = model.drift_at(theta, x)
    wells = np.flatnonzero((drift[:-1] > 0) & (drift[1:] <= 0))
    # Rare excursions can have wells of their own.
    above = np.array([data.weights[data.x0 > x[k]].sum() / data.count for k in wells])
    rates = -np.diff(drift)[wells[np.abs(above - 0.5) < 0.49]] / np.diff(x)[0]
    if len(rates) < 2:
        return False
    return bool(data.weights @ np.exp(-rates.max() * data.tau) < 2 * np.sqrt(data.count))


def _climb(model: Model, priors: Priors, choice: Choice, data: Transitions, rate: float) -> _Summit:
    """The best point on the way up from the prior `choice`."""
    theta, here = _start(model, priors, choice, data, rate)
    visited = []
    free, tried = False, [choice]
    for _ in range(_MOST_STEPS):
        at = _parabola(model, theta, here, rate)
        if free and len(tried) <= _MOST_CHOICES:
            # Two priors can each look better from the other's peak, so none is returned to.
            better = priors.best(choice, at)
            if better not in tried:
                choice = better
                tried.append(choice)
        (evidence,), (target,), _ = priors.posteriors([choice], at)
        step = target - theta
        gain = float(at.gradient @ step - step @ at.information @ step / 2)
        gain += priors.penalty(choice, theta) - priors.penalty(choice, target)
        # The gain is only a promise, so it is left out of the evidence.
        visited.append(_Summit(choice, at, here.loglik, here.loglik + evidence - gain, gain < 5))
        if free and gain < _SETTLED:
            break
        moved = _line_search(model, priors, choice, here, theta, step, gain)
        if moved is None and free:
            break
        # Far from the peak the parabola is wrong, and its errors would pass for rough curves.
        free = free or moved is None or gain < 100 + data.count / 300
        theta, here = moved or (theta, here)
    return max(visited, key=lambda summit: summit.evidence + 3 * summit.converged)


def _parabola(model: Model, theta: Floats, here: Likelihood, rate: float) -> Parabola:
    axes = np.eye(model.size)
    scores = here.scores(lambda e, a=a: model.dynamics(theta + e * a) for a in axes)
    # A transition far out in a tail has a huge score but no such curvature, and would stall the
    # search. The surprise is z^2 / 2 for a Gaussian step.
    data = here.data
    noise = (model.diffusion(theta, data.x0) + model.diffusion(theta, data.x1)) / 2
    surprise = -here.values - np.log(-2 * np.pi * noise * np.expm1(-2 * rate * data.tau) / rate) / 2
    trusted = scores * (_SURPRISING / np.maximum(surprise, _SURPRISING))[:, None]
    return Parabola(theta, data.weights @ scores, here.gradient_and_information(trusted)[1])


def _line_search(
    model: Model,
    priors: Priors,
    choice: Choice,
    here: Likelihood,
    theta: Floats,
    step: Floats,
    gain: float,
) -> tuple[Floats, Likelihood] | None:
    """The best of a few points along `step`, or None if none is higher than the start."""
    base = here.loglik - priors.penalty(choice, theta)
    tried: dict[float, tuple[float, Likelihood]] = {}

    def rise(length: float) -> float:
        point = theta + length * step
        with np.errstate(all="ignore"):
            there = Likelihood(model.dynamics(point), here.data)
        value = there.loglik - priors.penalty(choice, point) - base
        tried[length] = (value if np.isfinite(value) else -np.inf, there)
        return tried[length][0]

    # No trial changes D2 anywhere by more than a factor of 20.
    longest = 3 / max(np.abs(model.columns(here.data.x0) @ step[model.noise]).max(), 1e-9)
    length = min(1.0, longest)
    while rise(length) <= 0:
        length /= 3
        if length < 0.003 or gain * length < _SETTLED / 10:
            return None
    # The outer product overstates the curvature far from the peak, so longer steps may do better.
    for _ in range(4):
        slope, last = 2 * gain * length, tried[length][0]
        factor = float(np.clip(slope / max(2 * (slope - last), 1e-9), 0.3, 3.0))
        factor = min(factor, longest / length)
        if abs(factor - 1) < 0.2 or rise(length * factor) < last:
            break
        length *= factor
    return theta + length * step, tried[length][1]


def _start(
    model: Model, priors: Priors, choice: Choice, data: Transitions, rate: float
) -> tuple[Floats, Likelihood]:
    """Regress the steps on x as if they were those of a linear drift with the given rate."""
    change = data.x1 - data.x0
    drift_time, noise_time = (-np.expm1(-k * rate * data.tau) / (k * rate) for k in (1, 2))
    middle = data.x0 if not model.walls else data.x0 + change * min(0.25, rate * data.tau.mean())
    columns = model.columns(middle).copy()
    plain = np.zeros(model.size)
    if not model.basis.periodic:
        plain[model.drift] = -model.basis.from_nodes @ model.basis.nodes
    theta = plain.copy()
    for _ in range(8):
        variance = 2 * model.diffusion(theta, middle) * noise_time
        left = change - model.drift_at(theta, data.x0) * drift_time
        slopes = model.drift_slopes(theta, data.x0)[:, model.drift] * drift_time[:, None]
        gradient, information = np.zeros(model.size), np.zeros((model.size, model.size))
        # Few pairs' worth of weight keeps the start smooth.
        weights = data.weights * min(1.0, 3000 / data.count)
        surprise = np.minimum(left**2 / variance, 25.0) - 1
        gradient[model.noise] = columns.T @ (weights * surprise) / 2
        gradient[model.drift] = slopes.T @ (weights * left / variance)
        information[model.noise, model.noise] = columns.T * weights @ columns / 2
        information[model.drift, model.drift] = slopes.T * (weights / variance) @ slopes
        target = priors.peak(choice, Parabola(theta, gradient, information))
        theta += (target - theta) / max(
            1.0, np.abs(columns @ (target - theta)[model.noise]).max() / 2
        )
    with np.errstate(all="ignore"):
        starts = [(t, Likelihood(model.dynamics(t), data)) for t in (theta, plain)]
    usable = [start for start in starts if np.isfinite(start[1].loglik)]
    if not usable:
        raise NotAvailable("No smooth diffusion gives these data a likelihood. See km.diagnose.")
    return max(usable, key=lambda start: start[1].loglik)
