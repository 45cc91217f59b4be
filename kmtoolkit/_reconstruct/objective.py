"""What the search climbs: the log-likelihood of the coefficients, and its quadratic at a point."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kmtoolkit._fit.objective import Evaluation
from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.priors import Quadratic
from kmtoolkit._support.checks import Floats

# The length of the differences that give the scores. A unit step changes a curve by its own size.
DIFFERENCE = 1e-6
# A numerical error beyond this in each log density counts against the curves.
_INACCURATE = 0.003
# The surprise of a Gaussian step is z^2 / 2, so this is nearly four standard deviations.
_SURPRISING = 7.0


def trusted(surprise: Floats) -> Floats:
    """The share of each score that counts as information.

    A step far out in a tail has a huge score but no such curvature, and would stall the search.
    """
    return _SURPRISING / np.maximum(surprise, _SURPRISING)


class Objective(Protocol):
    def __call__(self, theta: Floats, /) -> Evaluation:
        """The log-likelihood of the data, term by term."""

    def quadratic(self, point: Evaluation, directions: Floats, /) -> Quadratic:
        """The gradient and information within the span of the orthonormal columns."""


@dataclass(frozen=True)
class ExactReadings:
    """For readings that are the process itself. `rate` is a rough rate of relaxation."""

    model: Model
    data: Transitions
    rate: float

    def __call__(self, theta: Floats) -> Evaluation:
        dynamics = self.model.dynamics
        with np.errstate(all="ignore"):
            here = Likelihood(dynamics(theta), self.data)
        # Otherwise the search would be drawn to curves whose density errs upwards.
        doubt = max(here.error - _INACCURATE, 0.0)

        def nearby(other: Floats) -> Floats:
            return here.nearby(dynamics(other)) - doubt

        return Evaluation(theta, here.values - doubt, self.data.weights, nearby, here.error)

    def quadratic(self, point: Evaluation, directions: Floats) -> Quadratic:
        model, data, rate, theta = self.model, self.data, self.rate, point.theta
        scores = point.scores(directions, DIFFERENCE)
        noise = (model.diffusion(theta, data.x0) + model.diffusion(theta, data.x1)) / 2
        variance = -noise * np.expm1(-2 * rate * data.tau) / rate
        surprise = -point.values - np.log(2 * np.pi * variance) / 2
        tamed = scores * trusted(surprise)[:, None]
        information = directions @ (tamed.T * data.weights @ tamed) @ directions.T
        return Quadratic(theta, directions @ (data.weights @ scores), information)
