"""What a fit maximises: a weighted sum of log-likelihood terms, as a function of theta.

The optimiser and the error analysis know a likelihood only in this form.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._likelihood.density import SEARCH, Effort
from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.threads import cores

# Each thread holds a term for every reading, and there are seldom more parameters.
_MOST_THREADS = 4


@dataclass(frozen=True, eq=False)
class Evaluation:
    """An objective at one theta.

    Attributes
    ----------
    values, weights
        The log density of each term, and the number of observed steps that it stands for.
    nearby
        Gives the `values` at a theta that changes the curves by a few per cent at most. It keeps
        this evaluation's numerical plan, so it is smooth, and its differences are good slopes.
    error
        A rough size of the numerical error of one value.
    work
        Roughly the arithmetic in one evaluation, counted in products of 200 x 200 matrices.
    threaded
        Whether `scores` should call `nearby` from several threads at once.
    """

    theta: Floats
    values: Floats
    weights: Floats
    nearby: Callable[[Floats], Floats]
    error: float = 0.0
    work: float = 0.0
    threaded: bool = False

    @cached_property
    def loglik(self) -> float:
        with np.errstate(invalid="ignore"):
            total = float(self.weights @ self.values)
        return -np.inf if np.isnan(total) else total

    def moved(self, theta: Floats) -> Evaluation:
        """The evaluation at a theta close by, under the same plan."""
        return replace(self, theta=theta, values=self.nearby(theta))

    def scores(self, directions: Floats, step: float, central: bool = False) -> Floats:
        """The slope of each value (rows) along each column of `directions`.

        Where a step to one side leaves the data without a likelihood, the other side is used.
        """
        scores = np.zeros((directions.shape[1], len(self.values)))

        @np.errstate(all="ignore")
        def fill(score: Floats, direction: Floats) -> None:
            slopes = []
            for signed in (step, -step):
                slope = (self.nearby(self.theta + signed * direction) - self.values) / signed
                if np.isfinite(slope).all():
                    slopes.append(slope)
                    if not central:
                        break
            if slopes:
                score[:] = sum(slopes) / len(slopes)

        if self.threaded:
            with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as pool:
                list(pool.map(fill, scores, directions.T))
        else:
            list(map(fill, scores, directions.T, strict=True))
        return scores.T


class Objective(Protocol):
    """The log-likelihood of some data. A `Fit` keeps one, so it must be fit to pickle."""

    def __call__(self, theta: Floats, speed: float = 1.0, /) -> Evaluation:
        """Evaluate it, with the process running `speed` times as fast as theta says."""


@dataclass(frozen=True, eq=False)
class TransitionObjective:
    """The objective of exact readings: the transition density of each step."""

    family: Family
    data: Transitions
    effort: Effort = SEARCH

    def __call__(self, theta: Floats, speed: float = 1.0) -> Evaluation:
        here = Likelihood(self.family.dynamics(theta, speed), self.data, self.effort)

        def nearby(other: Floats) -> Floats:
            return here.nearby(self.family.dynamics(other, speed))

        return Evaluation(theta, here.values, self.data.weights, nearby, here.error, here.work)
