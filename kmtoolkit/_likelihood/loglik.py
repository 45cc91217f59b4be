"""The log-likelihood of weighted transitions, with its scores and information."""

import copy
from collections.abc import Callable, Iterable

import numpy as np

from kmtoolkit._likelihood.density import SEARCH, Effort, TransitionDensity
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.jumps import JumpDensity
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats


def density_of(
    dynamics: Dynamics, data: Transitions, effort: Effort = SEARCH
) -> TransitionDensity | JumpDensity:
    """The numerical density of each transition."""
    if dynamics.jumps:
        return JumpDensity(dynamics, data)
    return TransitionDensity(dynamics, data, effort)


class Likelihood:
    """The likelihood of one diffusion, from its closed form if it has one.

    Attributes
    ----------
    exact
        Whether the closed form is used.
    values
        The log density of each transition.
    loglik
        Their weighted sum. It is -inf if the domain or the noise does not cover the data.
    error
        A rough size of the numerical error of one value, averaged over the data.
    """

    def __init__(self, dynamics: Dynamics, data: Transitions, effort: Effort = SEARCH) -> None:
        self.data, self.effort = data, effort
        # A closed form may lose twice the digits that an offset takes, as Feller's does.
        self.exact = bool(dynamics.log_density) and not data.extent.remote
        self._density = None if self.exact else density_of(dynamics, data, effort)
        with np.errstate(all="ignore"):
            self.values = (
                data.averaged(self._density.values) if self._density else self.nearby(dynamics)
            )
            self.loglik = self.total(self.values)
        self.error = self._density.error if self._density else 0.0
        self.work = self._density.work if self._density else 0.0

    def total(self, values: Floats) -> float:
        return float(self.data.weights @ values)

    def nearby(self, dynamics: Dynamics) -> Floats:
        """The `values` of a diffusion within a few per cent of this one: smooth, and quicker."""
        data, (low, high) = self.data, dynamics.bounds
        with np.errstate(all="ignore"):
            if self._density:
                return data.averaged(self._density.nearby(dynamics))
            if not (dynamics.log_density and low <= data.extent.low and data.extent.high <= high):
                return np.full(len(data), -np.inf)
            tau = data.tau[0] if data.regular else data.tau
            return data.averaged(dynamics.log_density(data.x1, data.x0, tau))

    def moved(self, dynamics: Dynamics) -> Likelihood:
        """The likelihood of a `nearby` diffusion, under this one's plan."""
        moved = copy.copy(self)
        moved.values = self.nearby(dynamics)
        moved.loglik = self.total(moved.values)
        return moved

    def scores(
        self,
        paths: Iterable[Callable[[float], Dynamics]],
        step: float = 1e-6,
        central: bool = False,
    ) -> Floats:
        """The slope of each value (rows) along each path through this diffusion (columns).

        A path should change the coefficients by about their own size in a unit step.
        """
        columns = []
        for path in paths:
            slopes = []
            for signed in (step, -step):
                slope = (self.nearby(path(signed)) - self.values) / signed
                if np.isfinite(slope).all():
                    slopes.append(slope)
                    if not central:
                        break
            columns.append(np.mean(slopes, axis=0) if slopes else np.zeros(len(self.data)))
        return np.array(columns).reshape(-1, len(self.data)).T

    def gradient_and_information(self, scores: Floats) -> tuple[Floats, Floats]:
        """The gradient of `loglik`, and the outer-product estimate of Fisher's information."""
        weighted = scores.T * self.data.weights
        return weighted.sum(axis=1), weighted @ scores
