"""Climbs to a maximum of the likelihood by Fisher scoring inside a trust region.

The outer product of the scores is the right curvature only for a true model, so the Hessian takes
its place when it predicts badly. Steps follow the constraints that they meet.
"""

import itertools
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._fit.scaling import Frame, Gauge, best_step
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats

MOST_STEPS = 40
# A second or two of Hessians, which only a model that does not suit the data needs.
MOST_WORK = 2500
# Steps shorter than this are taken under the same plan of the numerical density.
NEAR = 0.05
# The search stops when it expects less than this gain: within 0.01 standard errors of the top.
TOLERANCE = 3e-5


@dataclass(frozen=True)
class Summit:
    """Where a climb ended.

    `curvature` and `information`, the outer product of the scores, are in the frame's coordinates.
    `binding` lists the entries of `Family.slacks` that stopped the climb, and `gain` is the rise in
    log-likelihood that it still expected.
    """

    frame: Frame
    likelihood: Likelihood
    curvature: Floats
    information: Floats
    binding: list[int]
    gain: float

    @property
    def converged(self) -> bool:
        return self.gain <= 0.05

    def moved_to(self, frame: Frame) -> Summit:
        """The same summit, described from a frame close by."""
        turn = self.frame.effects.T @ frame.effects
        curvature, information = (turn.T @ m @ turn for m in (self.curvature, self.information))
        return replace(self, frame=frame, curvature=curvature, information=information)


class Ascent:
    """The steps of a search for one family on one set of transitions."""

    def __init__(self, family: Family, data: Transitions, gauge: Gauge) -> None:
        self.family, self.data, self._gauge = family, data, gauge
        # A large offset leaves fewer digits, which longer and central differences make up for.
        self._central = data.extent.remote
        self._step = data.extent.rounding ** (1 / 3) if self._central else 1e-6
        self._work = 0.0

    @property
    def spent(self) -> bool:
        """Whether the climbs so far have used up the allowance of work."""
        return self._work > MOST_WORK

    def frame(self, theta: Floats) -> Frame:
        return Frame(self.family, self._gauge, theta)

    def _slope(self, frame: Frame, likelihood: Likelihood) -> tuple[Floats, Floats]:
        def along(direction: Floats, step: float) -> Dynamics:
            return self.family.dynamics(frame.theta + step * direction)

        paths = [partial(along, direction) for direction in frame.basis.T]
        scores = likelihood.scores(paths, self._step, self._central)
        gradient, information = likelihood.gradient_and_information(scores)
        sizes = np.linalg.eigvalsh(information)
        if not self._central and sizes.min(initial=np.inf) < 1e-5 * sizes.max(initial=0):
            # The bias of one-sided differences would swamp the slope along so flat a direction.
            self._central = True
            return self._slope(frame, likelihood)
        return gradient, information

    def _propose(
        self, frame: Frame, gradient: Floats, curvature: Floats, radius: float
    ) -> tuple[Floats, list[int], float]:
        """The best step within `radius`, the constraints that bind it, and the gain expected."""
        slacks, slopes = self.family.slacks(frame.theta, self._gauge.extremes)
        rows = np.nan_to_num(slopes @ frame.basis)
        # A linear parameter may go straight to its limit. A width that did so would be trapped.
        direct = len(self.family.limits) * (len(self.family.linear) == len(frame.theta))
        keep = np.where(np.arange(len(slacks)) < direct, 1e-4, 0.2)
        floor = np.minimum(slacks, 1e-9 * np.linalg.norm(rows, axis=1))
        needed = np.nan_to_num(np.maximum(keep * slacks, floor) - slacks)
        damping = 1e-12 * np.trace(curvature) + 1e-12
        for _ in range(200):
            damped = curvature + damping * np.eye(frame.size)
            step, binding = best_step(gradient, damped, rows, needed)
            if (length := np.linalg.norm(step)) <= radius:
                break
            damping = max(
                damping * 1.5, np.linalg.eigvalsh(damped)[0] * min(length / radius - 1, 9)
            )
        return step, binding, float(gradient @ step - step @ curvature @ step / 2)

    def climb(self, theta: Floats, likelihood: Likelihood) -> Summit:
        """Go uphill from `theta` until nothing more is to be gained, or the allowance is spent."""
        radius, last, stalled, travelled = 0.7, None, 0, 0.0
        for done in itertools.count():
            frame = self.frame(theta)
            gradient, information = self._slope(frame, likelihood)
            curvature = information
            if not frame.size:
                return Summit(frame, likelihood, curvature, information, [], 0.0)
            if last:
                turn = frame.effects.T @ last[0].effects
                step, fall = turn @ last[1], turn @ last[2] - gradient
                seen = step @ fall / (step @ curvature @ step)
                if not 0.7 < seen < 1.4 and (step @ step < NEAR**2 or done > 5):
                    curvature = self.observed(frame, likelihood, curvature)
                    self._work += likelihood.work * (frame.size + 3) ** 2 / 2
            _, binding, hope = self._propose(frame, gradient, curvature, 0.7)
            summit = Summit(frame, likelihood, curvature, information, binding, hope)
            if hope < TOLERANCE or done == MOST_STEPS or stalled == 3 or self.spent:
                break
            step, theta, likelihood, radius = self._advance(summit, gradient, radius)
            if likelihood is summit.likelihood:
                break
            stalled = stalled + 1 if likelihood.loglik - summit.likelihood.loglik < 1e-3 else 0
            last, travelled = (frame, step, gradient), travelled + float(np.linalg.norm(step))
            if travelled > 2 * NEAR:  # Many small steps outgrow a plan too.
                travelled = 0.0
                if step @ step < NEAR**2:
                    likelihood = Likelihood(
                        self.family.dynamics(theta), self.data, likelihood.effort
                    )
        return summit

    def _advance(
        self, here: Summit, gradient: Floats, radius: float
    ) -> tuple[Floats, Floats, Likelihood, float]:
        """A step uphill if one can be found, where it leads, and the radius to trust next."""
        frame = here.frame
        while True:
            step, _, expected = self._propose(frame, gradient, here.curvature, radius)
            length = float(np.linalg.norm(step))
            if not (expected > TOLERANCE / 3 and length > 1e-8):
                return 0 * step, frame.theta, here.likelihood, radius
            theta, there, gain = self._try(frame, here.likelihood, step, expected)
            if gain < 0.25 * expected:
                radius = length / (3 if gain > -3 * expected else 6)
            elif gain > 0.7 * expected:
                radius = min(max(radius, 2.5 * length), 2.0)
            if gain > 0:
                break
        # Far from the top, or for a wrong model, the scores overstate the curvature.
        while gain > 1.4 * expected and 3 * np.linalg.norm(step) < 2:
            further = self._try(frame, here.likelihood, 3 * step, 3 * gain)
            if not further[2] > gain:
                break
            step, expected, (theta, there, gain) = 3 * step, 1.5 * gain, further
        return step, theta, there, radius

    def _try(
        self, frame: Frame, here: Likelihood, step: Floats, expected: float
    ) -> tuple[Floats, Likelihood, float]:
        """The parameters after `step`, their likelihood, and its rise."""
        theta = frame.moved(step)
        before, after = (self.family.shape(t, self._gauge.extremes) for t in (frame.theta, theta))
        if not self.family.allows(theta) or np.split((before > 0) & (after < 0), 2)[1].any():
            return theta, here, -np.inf
        dynamics = self.family.dynamics(theta)
        # A new plan shifts the numerical error, which would hide a small gain.
        there = here.moved(dynamics) if step @ step < NEAR**2 and expected < 10 else None
        # An old plan that promises far too much has been outgrown beyond the data.
        if not there or there.loglik - here.loglik > 1 + 3 * expected:
            there = Likelihood(dynamics, here.data, here.effort)
        return theta, there, there.loglik - here.loglik

    def polish(self, summit: Summit, full: Likelihood) -> tuple[Summit, Likelihood]:
        """Newton steps on the full data, for when the reduced data were not quite enough."""
        for _ in range(3):
            frame = summit.frame
            gradient = self._slope(frame, full)[0]
            step, _, expected = self._propose(frame, gradient, summit.curvature, 0.3)
            theta, there, gain = self._try(frame, full, step, expected)
            if not gain > 0:
                break
            summit, full = summit.moved_to(self.frame(theta)), there
            if expected < 0.5 or abs(gain / expected - 1) < 0.05:
                break
        return summit, full

    def observed(self, frame: Frame, likelihood: Likelihood, guess: Floats) -> Floats:
        """Minus the Hessian, by differences along the axes of a `guess`, and made positive."""
        sizes, axes = np.linalg.eigh(guess)
        lengths = np.clip(0.1 / np.sqrt(np.maximum(sizes, 1e-30)), 30 * self._step, 0.01)
        steps = (axes * lengths).T

        def fall(step: Floats) -> float:
            there = likelihood.nearby(self.family.dynamics(frame.moved(step)))
            return likelihood.total(likelihood.values - there)

        ahead = np.array([fall(step) for step in steps])
        hessian = np.diag(ahead + [fall(-step) for step in steps])
        for i, j in itertools.combinations(range(frame.size), 2):
            hessian[i, j] = hessian[j, i] = fall(steps[i] + steps[j]) - ahead[i] - ahead[j]
        if not np.isfinite(hessian).all():
            return guess
        bends, turn = np.linalg.eigh(hessian)
        root = (axes / lengths) @ turn * np.sqrt(np.abs(bends))
        return root @ root.T
