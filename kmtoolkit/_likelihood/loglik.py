"""The log-likelihood of weighted transitions, from a closed form or a numerical density."""

import numpy as np

from kmtoolkit._likelihood.density import SEARCH, Effort, TransitionDensity
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.jumps import JumpDensity
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats


def has_closed_form(dynamics: Dynamics, data: Transitions) -> bool:
    """Whether the process has a density of its own that can be trusted on these data."""
    # A closed form may lose twice the digits that an offset takes, as Feller's does.
    return bool(dynamics.log_density) and not data.extent.remote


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
        self.data = data
        self.exact = has_closed_form(dynamics, data)
        self._density = None if self.exact else density_of(dynamics, data, effort)
        with np.errstate(all="ignore"):
            self.values = (
                data.averaged(self._density.values) if self._density else self.nearby(dynamics)
            )
            self.loglik = float(data.weights @ self.values)
        self.error = self._density.error if self._density else 0.0
        self.work = self._density.work if self._density else 0.0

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
