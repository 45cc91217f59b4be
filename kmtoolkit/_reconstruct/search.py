"""From simple trends to the curves with most evidence, and their posterior."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._reconstruct.climb import Climb, Iterate
from kmtoolkit._reconstruct.features import Detail
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.priors import Prior, Quadratic
from kmtoolkit._support.checks import Floats

# The mean over the priors is dropped if it falls this far below the log-likelihood foreseen for it.
_SHORTFALL = 2.0


@dataclass(frozen=True)
class Posterior:
    """The coefficients of `model` with their covariance, and the detail that they cannot hold."""

    model: Model
    theta: Floats
    covariance: Floats
    converged: bool
    detail: Detail

    def widened(self, covariance: Floats) -> Posterior:
        """With more doubt added."""
        return replace(self, covariance=self.covariance + covariance)


class Search:
    """The peak and the posterior of one objective.

    `rough` climbs a cheaper form of it, and `starts` gives points to start from under a prior.
    """

    def __init__(self, climb: Climb, rough: Climb, starts: Callable[[Prior], list[Floats]]) -> None:
        self.climb, self.rough, self.starts = climb, rough, starts
        self.priors, self.model = climb.priors, climb.model

    def peak(self) -> Iterate:
        """The curves and the prior with most evidence."""
        top = self._from_trends(self.priors.simple.powers)
        powers = top.point.theta[self.model.powers]
        # Near a wall, a power in D2 can stand in for a push in D1, and each has a peak of its own.
        if len(powers) and not (top.converged and _whole(powers).all()):
            rivals = {tuple(round(k) for k in np.clip(powers, 0, 3)), (1,) * len(powers)}
            top = max(top, *map(self._from_trends, rivals), key=lambda iterate: iterate.merit)
        return top

    def _from_trends(self, powers: tuple[int | None, ...]) -> Iterate:
        """Fit simple trends first. They are cheap, and they bridge stretches with no data."""
        priors = self.priors
        simple, moderate = (p._replace(powers=powers) for p in (priors.simple, priors.moderate))
        trends = self.rough.under(simple, self.starts(simple)).point.theta
        start = self.rough.best_start(moderate, [trends, *self.starts(moderate)]).theta
        return self.climb.choosing(moderate, start, simple)

    def promise(self, top: Iterate, wider: Quadratic) -> float:
        """The log evidence to be gained with a `wider` quadratic, perhaps by simpler curves."""
        priors = top.prior, self.priors.best(top.prior, wider)
        same, best = (self.climb.judge(prior, top.point, wider) for prior in priors)
        return max(it.evidence + it.gain for it in (same, best)) - same.evidence - top.gain

    def posterior(self, top: Iterate, wider: Quadratic | None = None) -> Posterior:
        """The mean and covariance over the priors.

        With a `wider` quadratic, the spread of its posterior about that mean is the covariance.
        """
        model, priors = self.model, self.priors
        mean, covariance = priors.average(top.prior, top.at)
        foreseen = top.point.loglik + top.at.rise(mean)
        if not self.climb.objective(mean).loglik > foreseen - _SHORTFALL:
            mean = top.point.theta.copy()
        if wider:
            other, covariance = priors.average(top.prior, wider)
            covariance += np.outer(other - mean, other - mean)
        # What kind of boundary a wall is turns on its power being exactly whole.
        powers = mean[model.powers]
        mean[model.powers] = np.where(_whole(powers), powers.round(), powers)
        detail = Detail.of(model, priors.wiggles(top.prior, mean), mean)
        return Posterior(model, mean, covariance, top.converged, detail)

    def roomy_doubt(self, top: Iterate, mean: Floats) -> Floats:
        """The spread about `mean` under a prior that allows far more than the data ask for."""
        roomy = self.priors.roomy._replace(powers=top.prior.powers)
        _, (other,), (root,) = self.priors.posteriors([roomy], top.at)
        return root @ root.T + np.outer(other - mean, other - mean)


def _whole(powers: Floats) -> NDArray[np.bool_]:
    return np.abs(powers - powers.round()) < 1e-3
