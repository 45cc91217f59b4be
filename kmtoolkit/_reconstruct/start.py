"""Curves to start the search from."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import exprel

from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.filter import FilterLikelihood
from kmtoolkit._likelihood.readings import Readings
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.priors import Prior, Priors, Quadratic
from kmtoolkit._reconstruct.sensor import SensorTerms
from kmtoolkit._support.checks import Floats

# Samples more relaxation times apart than this are independent for any record.
_FASTEST = 10.0
_ROUNDS = 8
# The regression weighs the data as this many pairs, which keeps the start smooth.
_WEIGHT = 3000
# A step of more standard deviations than this counts as only so many.
_OUTLYING = 5.0
# No round changes log D2 by more than this.
_LARGEST_CHANGE = 2.0


@dataclass(frozen=True)
class Linear:
    """The simplest diffusion: ``D1 = push - rate * (x - centre)`` and ``D2 = noise``.

    `misses` are the differences of the ends of the transitions from its predictions.
    """

    rate: float
    centre: float
    push: float
    noise: float
    misses: Floats
    loglik: float

    @classmethod
    def at_rate(cls, data: Transitions, rate: float) -> Linear:
        """The likeliest one that has this rate."""
        centre, weights = data.extent.centre, data.weights
        drift_time, noise_time = (data.tau * exprel(-k * rate * data.tau) for k in (1, 2))
        pushed = data.x1 - data.x0 + rate * (data.x0 - centre) * drift_time
        push = np.average(pushed / drift_time, weights=weights * drift_time**2 / noise_time)
        misses = pushed - push * drift_time
        noise = np.average(misses**2 / (2 * noise_time), weights=weights)
        loglik = -weights @ (np.log(4 * np.pi * noise * noise_time) + 1) / 2
        return cls(rate, centre, push, noise, misses, loglik)

    @classmethod
    def fitted(cls, data: Transitions) -> Linear:
        """The likeliest one. Its rate is negative if the runs move apart."""
        tau = np.average(data.tau, weights=data.weights)
        found = minimize_scalar(
            lambda u: -cls.at_rate(data, u / tau).loglik,
            bounds=(-tau / data.tau.max(), _FASTEST),
            options={"xatol": 1e-9},
        )
        return cls.at_rate(data, found.x / tau)

    def within(self, model: Model) -> Floats:
        """Its coefficients. On a circle the drift is left out."""
        theta = np.zeros(model.size)
        theta[0] = np.log(self.noise / model.unit)
        if not model.basis.periodic:
            weights = model.through(lambda x: self.push - self.rate * (x - self.centre))
            theta[model.drift] = weights / model.drift_unit(theta)
        return theta


def linear_through_sensor(
    readings: Readings, sensor: SensorTerms, exact: Linear, rate: float
) -> tuple[Linear, Floats]:
    """The likeliest linear diffusion through the sensor, and the sensor's coefficients.

    It is sought near that of `exact` readings, and near one with the rough `rate` and much noise.
    """
    slowest, spread = 1 / (readings.short * len(readings)), readings.extent.spread
    # Rounding counts as noise here, which keeps to Kalman's quick filter.
    unrounded = replace(readings, rounding=0.0)

    def linear(point: Floats) -> Linear:
        rate, noise = np.exp(point[:2]) * [1 / readings.short, exact.noise]
        return replace(exact, rate=rate, noise=noise, push=point[2] * rate * spread)

    def cost(point: Floats) -> float:
        line = linear(point)
        dynamics = Dynamics(
            lambda x: line.push - line.rate * (x - line.centre),
            lambda x: np.full(len(x), line.noise),
            gaussian=True,
        )
        blur = sensor.blur(point[3:])
        noisy = replace(blur, variance=blur.variance + readings.rounding**2 / 12)
        loglik = FilterLikelihood(dynamics, unrounded, noisy).loglik
        return -loglik / readings.count - np.log(spread) if np.isfinite(loglik) else 1e10

    rates = np.log([slowest * readings.short, _FASTEST])
    bounds = [rates, (-12, 3), (None, None), *((0, most) for most in sensor.largest)]
    found = []
    for guess, share in (exact.rate, 0.0), (rate / 2, 0.3):
        guess = np.clip(guess, slowest, _FASTEST / readings.short)
        coefficients = np.zeros(sensor.size)
        coefficients[:1] = share
        start = [np.log(guess * readings.short), -3 * share, exact.push / guess / spread]
        found.append(minimize(cost, [*start, *coefficients], bounds=bounds, tol=1e-6))
    best = min(found, key=lambda result: result.fun).x
    return linear(best), best[3:]


def regressed(priors: Priors, prior: Prior, data: Transitions, rate: float) -> Floats:
    """Regress the steps on x, as if the drift along each had a slope of -`rate`."""
    model, change = priors.model, data.x1 - data.x0
    drift_time, noise_time = (-np.expm1(-k * rate * data.tau) / (k * rate) for k in (1, 2))
    # The noise at a start on a wall is no guide to the noise along the step.
    along = data.x0 + change * min(0.25, rate * data.tau.mean()) if model.walls else data.x0
    columns = model.columns(along)
    weights = data.weights * min(1.0, _WEIGHT / data.count)
    theta = Linear.at_rate(data, rate).within(model)
    theta[model.drift] *= np.exp(theta[0])
    theta[0] = 0.0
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
    return theta
