"""Maximises the sum of several likelihoods that share some parameters.

Only the shared values are searched for: at each trial, every part climbs to its own best. The time
is therefore linear in the number of parts. Each part then gets an `Estimate` in which one more term
stands for what the other parts say, so that it is assessed like any other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.matrices import inverse, inverse_root, square_root
from kmtoolkit._fit.objective import Evaluation, Objective
from kmtoolkit._fit.optimise import FisherScoring, Maximum
from kmtoolkit._fit.profile import Profile
from kmtoolkit._fit.uncertainty import Uncertainty
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

# The shared values are found to this share of a standard error.
_PRECISION = 0.03


@dataclass(frozen=True, eq=False)
class _WithOthers:
    """An objective, and a parabola in the `shared` entries of theta for the other parts.

    `growth` is how those entries change with the speed of the process.
    """

    objective: Objective
    shared: list[int]
    centre: Floats
    slope: Floats
    precision: Floats
    growth: Floats

    def __call__(self, theta: Floats, speed: float = 1.0) -> Evaluation:
        here = self.objective(theta, speed)

        def with_term(values: Floats, at: Floats) -> Floats:
            away = at[self.shared] + (speed - 1) * self.growth - self.centre
            return np.append(values, self.slope @ away - away @ self.precision @ away / 2)

        return Evaluation(
            theta,
            with_term(here.values, theta),
            np.append(here.weights, 1),
            lambda other: with_term(here.nearby(other), other),
            here.error,
            here.work,
        )


def pool(
    estimates: Sequence[Estimate],
    apart: Sequence[Uncertainty],
    shared: list[int],
    tick: Callable[[], object],
) -> list[Estimate]:
    """The parts at their joint maximum, from their `estimates` and uncertainties when `apart`."""
    profiles = [
        Profile(e.objective, e.maximum.coordinates, _root(e.maximum), shared) for e in estimates
    ]
    values, root = _best_shared(profiles, [e.maximum for e in estimates], shared, tick)
    tops = [_described(e, p.at(values)[1]) for e, p in zip(estimates, profiles, strict=True)]
    precisions = [_precision(top, shared) for top in tops]
    unseen = [_unseen(estimate) for estimate in estimates]
    pulls = [precision @ u[shared] for precision, u in zip(precisions, unseen, strict=True)]
    excesses = [
        _excess_scatter(uncertainty, precision, shared) - np.outer(pull, pull)
        for uncertainty, precision, pull in zip(apart, precisions, pulls, strict=True)
    ]

    pooled = []
    for i, (estimate, top) in enumerate(zip(estimates, tops, strict=True)):
        # At the joint maximum, the slope of the other parts cancels this one's.
        falls = [
            profiles[i].at(values - way)[0] - profiles[i].at(values + way)[0] for way in root.T
        ]
        slope = np.linalg.lstsq(2 * root.T, np.nan_to_num(falls, posinf=0, neginf=0))[0]
        others, basis = sum(precisions) - precisions[i], top.coordinates.basis
        growth = (basis @ top.coordinates.faster()[0])[shared]
        added = basis[shared].T @ others @ basis[shared]
        top = replace(top, curvature=top.curvature + added, information=top.information + added)
        response = _root(top) @ _root(top)[shared].T
        # What a sensor may hide is likely the same in every part, so it does not average out.
        hidden = unseen[i] + response @ (sum(pulls) - pulls[i] - others @ unseen[i][shared])
        columns = [hidden, response @ square_root(sum(excesses) - excesses[i])]
        objective = _WithOthers(estimate.objective, shared, values, slope, others, growth)
        extra = np.column_stack(columns)
        pooled.append(replace(estimate, maximum=top, objective=objective, extra_errors=extra))
    return pooled


def _best_shared(
    profiles: Sequence[Profile],
    tops: Sequence[Maximum],
    shared: list[int],
    tick: Callable[[], object],
) -> tuple[Floats, Floats]:
    """The shared values at the joint maximum, and a rough root of their covariance."""
    precisions = [_precision(top, shared) for top in tops]
    covariance = inverse(np.sum(precisions, axis=0))
    pulls = [precision @ top.theta[shared] for precision, top in zip(precisions, tops, strict=True)]
    mean, root = covariance @ np.sum(pulls, axis=0), square_root(covariance)

    def loss(values: Floats) -> float:
        tick()
        return sum(profile.top - profile.at(values)[0] for profile in profiles)

    # Parts that disagree by many errors are far from parabolas, and one's own values may be nearer.
    start, least = mean, loss(mean)
    if not least < 10 * len(tops) * len(shared):
        middle = np.median([top.theta[shared] for top in tops], axis=0)
        start, least = min((start, least), (middle, loss(middle)), key=lambda trial: trial[1])
    if not np.isfinite(least):
        raise InputError(
            "No values of the shared parameters were found that suit all the parts. Share fewer."
        )
    found = minimize(
        lambda errors: loss(start + root @ errors),
        np.zeros(len(shared)),
        method="COBYQA",
        options={"final_tr_radius": _PRECISION, "maxfev": 50 * len(shared)},
    )
    return start + root @ found.x, root


def _described(estimate: Estimate, theta: Floats) -> Maximum:
    """The curvature of one part at `theta`, with the record of how its own search ended."""
    own = estimate.maximum
    scoring = FisherScoring(own.family, estimate.objective, own.coordinates.scale)
    there = scoring.with_hessian(scoring.climb(estimate.objective(theta), tolerance=np.inf))
    return replace(there, binding=[], gain=own.gain)


def _unseen(estimate: Estimate) -> Floats:
    """The change of theta that the sensor adds to the errors."""
    extra = estimate.extra_errors
    return np.zeros(len(estimate.maximum.theta)) if extra is None else extra.sum(axis=1)


def _root(top: Maximum) -> Floats:
    return top.coordinates.basis @ inverse_root(top.curvature, np.eye(top.coordinates.size))


def _precision(top: Maximum, shared: list[int]) -> Floats:
    """What one part says about the shared entries, with its other entries free."""
    root = _root(top)[shared]
    return inverse(root @ root.T)


def _excess_scatter(uncertainty: Uncertainty, precision: Floats, shared: list[int]) -> Floats:
    """By how much a part's pull on the shared entries scatters more than its model says."""
    data, model = (precision @ r[shared] for r in (uncertainty.data_root, uncertainty.model_root))
    return data @ data.T - model @ model.T
