"""From simple trends to the curves with most evidence, and their posterior."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.climb import Climb, Iterate
from kmtoolkit._reconstruct.features import Detail, wells_forgotten
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.objective import ExactReadings
from kmtoolkit._reconstruct.priors import Priors
from kmtoolkit._reconstruct.start import Linear, regressed
from kmtoolkit._support.checks import Floats

# The mean over the priors is dropped if it falls this far below the log-likelihood foreseen for it.
_SHORTFALL = 2.0


@dataclass(frozen=True)
class Posterior:
    """The coefficients of `model` with their covariance."""

    model: Model
    theta: Floats
    covariance: Floats
    converged: bool
    wells_forgotten: bool
    detail: Detail


class Search:
    """Fits the curves of `model` to exact readings.

    `sketch` is a coarser form of the `data` and `rate` a rough rate of relaxation, to start with.
    """

    def __init__(self, model: Model, data: Transitions, sketch: Transitions, rate: float) -> None:
        self.model, self.data, self.rate, self.priors = model, data, rate, Priors(model)
        self.sketch = sketch
        self.climb, self._rough_climb = (
            Climb(self.priors, ExactReadings(model, each, rate), sketch.x0)
            for each in (data, sketch)
        )

    def peak(self, linear: Linear) -> Iterate:
        """The curves and the prior with most evidence."""
        from_trends = partial(self._from_trends, linear.within(self.model))
        top = from_trends(self.priors.simple.powers)
        powers = top.point.theta[self.model.powers]
        # Near a wall, a power in D2 can stand in for a push in D1, and each has a peak of its own.
        if len(powers) and not (top.converged and _whole(powers).all()):
            rivals = {tuple(round(k) for k in np.clip(powers, 0, 3)), (1,) * len(powers)}
            top = max(top, *map(from_trends, rivals), key=lambda iterate: iterate.merit)
        return top

    def _from_trends(self, linear: Floats, powers: tuple[int | None, ...]) -> Iterate:
        """Fit simple trends first. They are cheap, and they bridge stretches with no data."""
        priors = self.priors
        simple, moderate = (p._replace(powers=powers) for p in (priors.simple, priors.moderate))
        rough = partial(regressed, priors, data=self.sketch, rate=self.rate)
        trends = self._rough_climb.under(simple, [linear, rough(simple)]).point.theta
        return self.climb.choosing(moderate, [trends, rough(moderate)], simple)

    def posterior(self, top: Iterate) -> Posterior:
        """The mean and covariance over the priors."""
        model, priors = self.model, self.priors
        mean, covariance = priors.average(top.prior, top.at)
        if (
            not self.climb.objective(mean).loglik
            > top.point.loglik + top.at.rise(mean) - _SHORTFALL
        ):
            mean = top.point.theta.copy()
        # What kind of boundary a wall is turns on its power being exactly whole.
        powers = mean[model.powers]
        mean[model.powers] = np.where(_whole(powers), powers.round(), powers)
        if forgotten := wells_forgotten(model, mean, self.data):
            # The evidence favours simple curves where the data are silent, but the bands must not.
            roomy = priors.roomy._replace(powers=top.prior.powers)
            _, (other,), (root,) = priors.posteriors([roomy], top.at)
            covariance = covariance + root @ root.T + np.outer(other - mean, other - mean)
        detail = Detail.of(model, priors.wiggles(top.prior, mean), mean)
        return Posterior(model, mean, covariance, top.converged, forgotten, detail)


def _whole(powers: Floats) -> NDArray[np.bool_]:
    return np.abs(powers - powers.round()) < 1e-3
