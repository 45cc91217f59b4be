"""Fisher scoring of the finite-tau likelihood, with the smoothness chosen on the way."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.priors import Prior, Priors, Quadratic
from kmtoolkit._reconstruct.start import starts
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable

_MOST_STEPS = 25
_MOST_PRIORS = 6
# Gains in log-likelihood: the first is a fraction of a standard error, the second about one.
_SETTLED, _CONVERGED = 0.3, 5.0
# A point where the search converged is preferred to one with up to this much more log evidence.
_CONVERGED_BONUS = 3.0
# The surprise of a Gaussian step is z^2 / 2, so this is nearly four standard deviations.
_SURPRISING = 7.0
# No trial changes log D2 anywhere by more than this: a factor of 20.
_LARGEST_CHANGE = 3.0


@dataclass(frozen=True)
class Posterior:
    theta: Floats
    covariance: Floats
    converged: bool
    wells_forgotten: bool


@dataclass(frozen=True)
class _Iterate:
    prior: Prior
    at: Quadratic
    loglik: float
    evidence: float
    converged: bool


class Search:
    """Fits the curves of `model`. `rate` is a rough rate of relaxation, to start from."""

    def __init__(self, model: Model, data: Transitions, rate: float) -> None:
        self.model, self.data, self.rate, self.priors = model, data, rate, Priors(model)

    def run(self) -> Posterior:
        model, priors = self.model, self.priors
        top = self._climb(priors.moderate)
        powers = top.at.theta[model.powers]
        # Near a wall, a power in D2 can stand in for a push in D1, and each has a peak of its own.
        if len(powers) and not (top.converged and _whole(powers).all()):
            rivals = dict.fromkeys([priors.whole(powers), priors.whole(np.ones(len(powers)))])
            top = max(top, *map(self._climb, rivals), key=lambda iterate: iterate.evidence)
        mean, covariance = priors.average(top.prior, top.at)
        if top.loglik - self._likelihood(mean).loglik > model.size:
            mean = top.at.theta.copy()
        # What kind of boundary a wall is turns on its power being exactly whole.
        powers = mean[model.powers]
        mean[model.powers] = np.where(_whole(powers), powers.round(), powers)
        forgotten = self._wells_forgotten(mean)
        if forgotten:
            # The evidence favours simple curves where the data are silent, but the bands must not.
            roomy = priors.roomy._replace(powers=top.prior.powers)
            _, (other,), (root,) = priors.posteriors([roomy], top.at)
            covariance = covariance + root @ root.T + np.outer(other - mean, other - mean)
        return Posterior(mean, covariance, top.converged, forgotten)

    def _likelihood(self, theta: Floats) -> Likelihood:
        with np.errstate(all="ignore"):
            return Likelihood(self.model.dynamics(theta), self.data)

    def _wells_forgotten(self, theta: Floats) -> bool:
        """Whether there are several wells, and a sample forgets its place in one by the next."""
        data = self.data
        x, spacing = np.linspace(data.extent.low, data.extent.high, 400, retstep=True)
        drift = self.model.drift_at(theta, x)
        wells = np.flatnonzero((drift[:-1] > 0) & (drift[1:] <= 0))
        # Rare excursions can have wells of their own, so the outermost 1% do not count.
        above = np.array([data.weights[data.x0 > x[k]].sum() / data.count for k in wells])
        rates = -np.diff(drift)[wells[(above > 0.01) & (above < 0.99)]] / spacing
        if len(rates) < 2:
            return False
        # The correlation within the steepest well is less than two standard errors.
        return bool(data.weights @ np.exp(-rates.max() * data.tau) < 2 * np.sqrt(data.count))

    def _climb(self, prior: Prior) -> _Iterate:
        """The best point on the way up from `prior`, which is changed once the peak is near."""
        priors = self.priors
        trials = [(t, self._likelihood(t)) for t in starts(priors, prior, self.data, self.rate)]
        theta, here = max(trials, key=lambda trial: trial[1].loglik)
        if not np.isfinite(here.loglik):
            raise NotAvailable(
                "No smooth diffusion gives these data a likelihood. See km.diagnose."
            )
        visited, tried, near = [], {prior}, False
        for _ in range(_MOST_STEPS):
            at = self._quadratic(theta, here)
            # Two priors can each look better from the other's peak, so none is returned to.
            if (
                near
                and len(tried) <= _MOST_PRIORS
                and (best := priors.best(prior, at)) not in tried
            ):
                prior = best
                tried.add(prior)
            (evidence,), (target,), _ = priors.posteriors([prior], at)
            step = target - theta
            gain = float(at.gradient @ step - step @ at.information @ step / 2)
            gain += priors.penalty(prior, theta) - priors.penalty(prior, target)
            # The gain is only a promise, so it is left out of the evidence.
            evidence += here.loglik - gain
            visited.append(_Iterate(prior, at, here.loglik, evidence, gain < _CONVERGED))
            if near and gain < _SETTLED:
                break
            moved = self._line_search(prior, here, theta, step, gain)
            if near and moved is None:
                break
            # Far from the peak the quadratic is wrong, and its errors would pass for rough curves.
            near = near or moved is None or gain < 100 + self.data.count / 300
            theta, here = moved or (theta, here)
        return max(visited, key=lambda it: it.evidence + (_CONVERGED_BONUS if it.converged else 0))

    def _quadratic(self, theta: Floats, here: Likelihood) -> Quadratic:
        model, data, rate = self.model, self.data, self.rate
        axes = np.eye(model.size)
        scores = here.scores(lambda e, axis=axis: model.dynamics(theta + e * axis) for axis in axes)
        # A transition far out in a tail has a huge score but no such curvature, and would stall
        # the search.
        noise = (model.diffusion(theta, data.x0) + model.diffusion(theta, data.x1)) / 2
        variance = -noise * np.expm1(-2 * rate * data.tau) / rate
        surprise = -here.values - np.log(2 * np.pi * variance) / 2
        trusted = scores * (_SURPRISING / np.maximum(surprise, _SURPRISING))[:, None]
        return Quadratic(theta, data.weights @ scores, trusted.T * data.weights @ trusted)

    def _line_search(
        self, prior: Prior, here: Likelihood, theta: Floats, step: Floats, gain: float
    ) -> tuple[Floats, Likelihood] | None:
        """The best of a few points along `step`, or None if none is higher than the start."""
        base = here.loglik - self.priors.penalty(prior, theta)

        def trial(length: float) -> tuple[float, Likelihood]:
            there = self._likelihood(theta + length * step)
            return there.loglik - self.priors.penalty(prior, theta + length * step) - base, there

        change = np.abs(self.model.columns(self.data.x0) @ step[self.model.noise]).max()
        longest = _LARGEST_CHANGE / max(change, 1e-9)
        length = min(1.0, longest)
        rise, there = trial(length)
        while not rise > 0:
            length /= 3
            if length < 0.003 or gain * length < _SETTLED / 10:
                return None
            rise, there = trial(length)
        # Far from the peak the scores overstate the curvature, so go to the top of the parabola
        # that has the promised slope and the rise found.
        for _ in range(4):
            slope = 2 * gain * length
            factor = min(np.clip(slope / max(2 * (slope - rise), 1e-9), 0.3, 3.0), longest / length)
            if abs(factor - 1) < 0.2 or not (other := trial(length * factor))[0] >= rise:
                break
            length, (rise, there) = length * factor, other
        return theta + length * step, there


def _whole(powers: Floats) -> NDArray[np.bool_]:
    return np.abs(powers - powers.round()) < 1e-3
