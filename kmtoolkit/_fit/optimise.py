"""Climbs to a maximum of any objective by Fisher scoring inside a trust region.

The outer product of the scores is the right curvature only for a true model, so the Hessian takes
its place when it predicts badly. Steps follow the constraints that they meet. All lengths are in
`Coordinates`, where 1 changes the curves by their own size.
"""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._fit.least_squares import best_step
from kmtoolkit._fit.objective import Evaluation, Objective
from kmtoolkit._fit.scaling import Coordinates, DataScale
from kmtoolkit._support.checks import Floats

MOST_STEPS = 40
# A second or two of Hessians, which only a model that does not suit the data needs.
MOST_WORK = 2500
# Steps shorter than this are taken under the same plan of the numerical density.
NEAR = 0.05
# The search stops when it expects less than this gain: within 0.01 standard errors of the top.
TOLERANCE = 3e-5
# A climb that expects less than this is within a third of a standard error of the top.
CONVERGED = 0.05
# A step that gains less than this has stalled, and so many in a row end the climb.
STALLED, _MOST_STALLS = 1e-3, 3
# A climb is hopeless if it must gain this many times what each of its last two steps did.
_HOPELESS = 10
# The first trust region cannot take D2 to zero, and the widest can triple it.
_FIRST_RADIUS, _WIDEST_RADIUS = 0.7, 2.0
# The scores' curvature is trusted while the gradient changes by this share of what it predicts.
_WELL_PREDICTED = (0.7, 1.4)
# After so many steps, bad predictions are no longer put down to being far from the top.
_PATIENCE = 5
# Below this ratio of least to greatest information, one-sided differences are too biased.
_ILL_CONDITIONED = 1e-5
# The share of its distance to a limit that one step must leave. A linear parameter may go almost
# straight there, but a width that did so would be trapped.
_KEPT_IF_LINEAR, _KEPT_OTHERWISE = 1e-4, 0.2


@dataclass(frozen=True, eq=False)
class Maximum:
    """Where a climb ended.

    Attributes
    ----------
    curvature, information
        Minus the Hessian or a stand-in, and the outer product of the scores, in the `coordinates`.
    binding
        The entries of `Family.slacks` that stopped the climb.
    gain, step
        The rise in log-likelihood that it still expected, and the step that would bring it.
    """

    coordinates: Coordinates
    evaluation: Evaluation
    curvature: Floats
    information: Floats
    binding: list[int]
    gain: float
    step: Floats | None = None

    @property
    def theta(self) -> Floats:
        return self.coordinates.theta

    @property
    def family(self) -> Family:
        return self.coordinates.family

    @property
    def loglik(self) -> float:
        return self.evaluation.loglik

    @property
    def converged(self) -> bool:
        return self.gain <= CONVERGED

    @property
    def covariance(self) -> Floats:
        """The covariance of theta that the curvature alone gives."""
        basis = self.coordinates.basis
        return basis @ np.linalg.pinv(self.curvature, hermitian=True) @ basis.T

    def moved_to(self, coordinates: Coordinates) -> Maximum:
        """The same curvatures, in coordinates about a point close by."""
        turn = self.coordinates.effects.T @ coordinates.effects
        curvature, information = (turn.T @ m @ turn for m in (self.curvature, self.information))
        return replace(self, coordinates=coordinates, curvature=curvature, information=information)


class _Proposal(NamedTuple):
    step: Floats
    binding: list[int]
    expected: float


class _Taken(NamedTuple):
    """A step, with the coordinates and the gradient at its start."""

    coordinates: Coordinates
    gradient: Floats
    step: Floats


class FisherScoring:
    """Climbs on one objective, which share an allowance of work."""

    def __init__(self, family: Family, objective: Objective, scale: DataScale) -> None:
        self.family, self.objective, self._scale = family, objective, scale
        # A large offset leaves fewer digits, which longer and central differences make up for.
        self._central = scale.extent.remote
        self.difference = scale.extent.rounding ** (1 / 3) if self._central else 1e-6
        self._work = 0.0

    @property
    def spent(self) -> bool:
        """Whether the climbs so far have used up the allowance of work."""
        return self._work > MOST_WORK

    def climb(
        self, here: Evaluation, tolerance: float = TOLERANCE, rival: float = -np.inf
    ) -> Maximum:
        """Go uphill until less than `tolerance` is to be gained, or the allowance is spent.

        It gives up once it has no hope of reaching the log-likelihood of a `rival`.
        """
        radius, travelled = _FIRST_RADIUS, 0.0
        gains: list[float] = []
        last: _Taken | None = None
        for done in itertools.count():
            coordinates = Coordinates(self.family, self._scale, here.theta)
            gradient, information = self._slope(coordinates, here)
            top = Maximum(coordinates, here, information, information, [], 0.0)
            if not coordinates.size:
                break
            if done > 1 and _HOPELESS * max(gains[-2:]) < rival - here.loglik:
                return replace(top, gain=gains[-1])
            closing_in = last and (np.linalg.norm(last.step) < NEAR or done > _PATIENCE)
            if last and closing_in and not _predicted_well(last, top, gradient):
                top = self.with_hessian(top)
                self._work += here.work * (coordinates.size + 3) ** 2 / 2
            proposal = self._propose(top, gradient, _FIRST_RADIUS)
            top = replace(top, binding=proposal.binding, gain=proposal.expected, step=proposal.step)
            stalled = done >= _MOST_STALLS and max(gains[-_MOST_STALLS:]) < STALLED
            if top.gain < tolerance or done == MOST_STEPS or stalled or self.spent:
                break
            advanced = self._advance(top, gradient, radius)
            if advanced is None:
                break
            step, here, radius = advanced
            gains.append(here.loglik - top.loglik)
            last, length = _Taken(coordinates, gradient, step), float(np.linalg.norm(step))
            travelled += length
            if travelled > 2 * NEAR:  # Many small steps outgrow a plan too.
                travelled = 0.0
                if length < NEAR:
                    here = self.objective(here.theta)
        return top

    def climb_briefly(self, here: Evaluation, last_gain: float) -> Maximum:
        """`climb`, but a step that gains at most `last_gain`, and as expected, is the last."""
        top = self.climb(here, last_gain)
        if top.step is None or not TOLERANCE < top.gain < last_gain:
            return top
        there = self._try(top.coordinates, top.evaluation, top.step, top.gain)
        gain = there.loglik - top.loglik
        if not abs(gain - top.gain) < CONVERGED * (1 + top.gain) or np.linalg.norm(top.step) > NEAR:
            return self.climb(there if gain > 0 else top.evaluation, STALLED)
        top = top.moved_to(Coordinates(self.family, self._scale, there.theta))
        return replace(top, evaluation=there, gain=0.0, step=None)

    def polish(self, top: Maximum, here: Evaluation) -> tuple[Maximum, Evaluation]:
        """Newton steps from `here`, with the curvature that a cheaper objective gave at `top`."""
        for _ in range(3):
            gradient, _ = self._slope(top.coordinates, here)
            step, _, expected = self._propose(top, gradient, _FIRST_RADIUS / 2)
            there = self._try(top.coordinates, here, step, expected)
            gain = there.loglik - here.loglik
            if not gain > 0:
                break
            top, here = top.moved_to(Coordinates(self.family, self._scale, there.theta)), there
            # A step of under a standard error, or one that went as predicted, leaves nothing.
            if expected < 0.5 or abs(gain / expected - 1) < 0.05:
                break
        return top, here

    def with_hessian(self, top: Maximum) -> Maximum:
        """Replace the curvature by minus the Hessian, made positive.

        The differences run a tenth of a standard error along the axes of the present curvature.
        """
        here = top.evaluation
        sizes, axes = np.linalg.eigh(top.curvature)
        lengths = np.clip(0.1 / np.sqrt(np.maximum(sizes, 1e-30)), 30 * self.difference, 0.01)
        steps = (axes * lengths).T

        def fall(step: Floats) -> float:
            return float(here.weights @ (here.values - here.nearby(top.coordinates.moved(step))))

        ahead = np.array([fall(step) for step in steps])
        hessian = np.diag(ahead + [fall(-step) for step in steps])
        for i, j in itertools.combinations(range(len(steps)), 2):
            hessian[i, j] = hessian[j, i] = fall(steps[i] + steps[j]) - ahead[i] - ahead[j]
        if not np.isfinite(hessian).all():
            return top
        bends, turn = np.linalg.eigh(hessian)
        root = (axes / lengths) @ turn * np.sqrt(np.abs(bends))
        return replace(top, curvature=root @ root.T)

    def _slope(self, coordinates: Coordinates, here: Evaluation) -> tuple[Floats, Floats]:
        """The gradient, and the outer-product estimate of Fisher's information."""
        scores = here.scores(coordinates.basis, self.difference, self._central)
        weighted = scores.T * here.weights
        information = weighted @ scores
        sizes = np.linalg.eigvalsh(information)
        flat = sizes.min(initial=np.inf) < _ILL_CONDITIONED * sizes.max(initial=0)
        if flat and not self._central:
            self._central = True
            return self._slope(coordinates, here)
        return weighted.sum(axis=1), information

    def _propose(self, top: Maximum, gradient: Floats, radius: float) -> _Proposal:
        """The best step within `radius`, the constraints that bind it, and the gain expected."""
        rows, needed = self._constraints(top.coordinates)
        damping = 1e-12 * (np.trace(top.curvature) + 1)
        for _ in range(200):  # Levenberg and Marquardt's damping grows until the step fits.
            damped = top.curvature + damping * np.eye(len(gradient))
            step, binding = best_step(gradient, damped, rows, needed)
            excess = np.linalg.norm(step) / radius - 1
            if excess <= 0:
                break
            damping = max(1.5 * damping, np.linalg.eigvalsh(damped)[0] * min(excess, 9))
        return _Proposal(step, binding, float(gradient @ step - step @ top.curvature @ step / 2))

    def _constraints(self, coordinates: Coordinates) -> tuple[Floats, Floats]:
        """The constraints on a step, to first order, as ``rows @ step >= needed``."""
        slacks, slopes = self.family.slacks(coordinates.theta, self._scale.extremes)
        rows = np.nan_to_num(slopes @ coordinates.basis)
        kept = np.full(len(slacks), _KEPT_OTHERWISE)
        own, at_extremes = len(self.family.limits), len(slacks) - len(self._scale.extremes)
        kept[own:at_extremes] = _KEPT_IF_LINEAR
        if len(self.family.linear) == len(coordinates.theta):
            kept[:own] = _KEPT_IF_LINEAR
        clear_of_rounding = np.minimum(slacks, 1e-9 * np.linalg.norm(rows, axis=1))
        return rows, np.nan_to_num(np.maximum(kept * slacks, clear_of_rounding) - slacks)

    def _advance(
        self, top: Maximum, gradient: Floats, radius: float
    ) -> tuple[Floats, Evaluation, float] | None:
        """A step uphill if one can be found, where it leads, and the radius to trust next."""
        coordinates, here = top.coordinates, top.evaluation
        gain = 0.0
        while not gain > 0:
            step, _, expected = self._propose(top, gradient, radius)
            length = float(np.linalg.norm(step))
            if not (expected > TOLERANCE / 3 and length > 1e-8):
                return None
            there = self._try(coordinates, here, step, expected)
            gain = there.loglik - here.loglik
            radius = _next_radius(radius, length, gain / expected)
        # Far from the top, or for a wrong model, the scores overstate the curvature.
        while gain > _WELL_PREDICTED[1] * expected and 3 * np.linalg.norm(step) < _WIDEST_RADIUS:
            further = self._try(coordinates, here, 3 * step, 3 * gain)
            if not further.loglik > there.loglik:
                break
            step, expected, there = 3 * step, 1.5 * gain, further
            gain = there.loglik - here.loglik
        return step, there, radius

    def _try(
        self, coordinates: Coordinates, here: Evaluation, step: Floats, expected: float
    ) -> Evaluation:
        """The evaluation after `step`. Beyond a constraint its log-likelihood is -inf."""
        theta, extremes = coordinates.moved(step), self._scale.extremes
        before, after = (self.family.curves(t, extremes)[1] for t in (here.theta, theta))
        if not self.family.allows(theta) or ((before > 0) & (after < 0)).any():
            return replace(here, theta=theta, values=np.full(len(here.values), -np.inf))
        # A new plan shifts the numerical error, which would hide a small gain.
        if np.linalg.norm(step) < NEAR and expected < 10:
            there = here.moved(theta)
            # An old plan that promises far too much has been outgrown beyond the data.
            if not there.loglik - here.loglik > 1 + 3 * expected:
                return there
        return self.objective(theta)


def _predicted_well(last: _Taken, top: Maximum, gradient: Floats) -> bool:
    """Whether the gradient fell over the last step as the present curvature says that it would."""
    turn = top.coordinates.effects.T @ last.coordinates.effects
    step, fall = turn @ last.step, turn @ last.gradient - gradient
    low, high = _WELL_PREDICTED
    return bool(low < step @ fall / (step @ top.curvature @ step) < high)


def _next_radius(radius: float, length: float, kept_promise: float) -> float:
    """The usual rule of trust regions, given the share of the expected gain that came true."""
    if not kept_promise > -3:
        return length / 6
    if kept_promise < 0.25:
        return length / 3
    if kept_promise > 0.7:
        return min(max(radius, 2.5 * length), _WIDEST_RADIUS)
    return radius
