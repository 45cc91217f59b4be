"""What the search climbs: the log-likelihood of the coefficients, and its quadratic at a point."""

from functools import partial
from typing import Protocol

import numpy as np

from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.priors import Quadratic
from kmtoolkit._support.checks import Floats

# The surprise of a Gaussian step is z^2 / 2, so this is nearly four standard deviations.
_SURPRISING = 7.0


class Point(Protocol):
    """The log-likelihood at one vector of coefficients."""

    theta: Floats
    loglik: float

    def quadratic(self, directions: Floats) -> Quadratic:
        """The gradient and information within the span of the orthonormal columns."""


class ExactReadings:
    """A `Point` for readings that are the process itself. `rate` is a rough rate of relaxation."""

    def __init__(self, model: Model, data: Transitions, rate: float, theta: Floats) -> None:
        self.model, self.data, self.rate, self.theta = model, data, rate, theta
        with np.errstate(all="ignore"):
            self._likelihood = Likelihood(model.dynamics(theta), data)
        self.loglik = self._likelihood.loglik

    def _along(self, direction: Floats, length: float) -> Dynamics:
        return self.model.dynamics(self.theta + length * direction)

    def quadratic(self, directions: Floats) -> Quadratic:
        model, data, rate, theta = self.model, self.data, self.rate, self.theta
        scores = self._likelihood.scores(partial(self._along, d) for d in directions.T)
        # A transition far out in a tail has a huge score but no such curvature, and would stall
        # the search.
        noise = (model.diffusion(theta, data.x0) + model.diffusion(theta, data.x1)) / 2
        variance = -noise * np.expm1(-2 * rate * data.tau) / rate
        surprise = -self._likelihood.values - np.log(2 * np.pi * variance) / 2
        trusted = scores * (_SURPRISING / np.maximum(surprise, _SURPRISING))[:, None]
        information = directions @ (trusted.T * data.weights @ trusted) @ directions.T
        return Quadratic(theta, directions @ (data.weights @ scores), information)
