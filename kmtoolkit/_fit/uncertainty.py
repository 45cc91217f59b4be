"""What a maximum of the likelihood does and does not tell about the parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space

from kmtoolkit._fit.derive import Derived, derive
from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.independence import (
    LOSS_ALLOWED,
    MUCH_FASTER,
    SpeedProfile,
    WithoutTimeScale,
    without_time_scale,
)
from kmtoolkit._fit.matrices import inverse_root
from kmtoolkit._fit.objective import Objective
from kmtoolkit._fit.optimise import Maximum
from kmtoolkit._fit.profile import Profile
from kmtoolkit._fit.robust import robust_root
from kmtoolkit._fit.scaling import WITHIN_REACH, Coordinates
from kmtoolkit._fit.short_record import ShortRecord
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import Z95

# Twice the log-likelihood that must be lost when the process runs much faster: 3.3 sigma.
MEMORY_NEEDED = 11.0
# From 14 sigma on, the peak is as good as a parabola.
MEMORY_AMPLE = 200.0
# A direction is flat if its information is below both: the first means an error of thirty times the
# curves' own size, and the second, a share of the greatest information, is the scores' rounding.
_NO_INFORMATION, _SCORE_ROUNDING = 1e-3, 1e-8
# From this chi-square of the drift on, its bias is under a twentieth of a standard error.
_LONG_RECORD = 1000.0
# The rest of the drift gains this many times its variance, over the chi-square. It was set so that
# the interval of the mean of `ou` holds it nine times in ten at five relaxation times.
_UNDERSTATED = 12.0
# If one standard error changes the curves by under this share, the top is a parabola: an end of
# the interval is then within a tenth of an error of the profile's.
_PARABOLIC = 0.04


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The uncertainty of theta. A root holds independent changes by one standard error as columns.

    Attributes
    ----------
    coordinates, objective
        Coordinates about the maximum, and the objective that has it.
    model_root
        The root along the directions that the data fix, from the curvature alone.
    data_root
        The same with all that the curvature leaves out, such as the model being wrong.
    widening
        A column that makes value ± error reach the far side of a lopsided top, or none.
    flat, redundant
        Changes of theta that the data cannot tell from none, and the entries that they move
        for another reason than an unknown time scale.
    forgetful, timeless
        Whether the samples show no memory, and what is known if the time scale is lost with it.
    short
        The bias of the drift, unless it is negligible.
    """

    coordinates: Coordinates
    objective: Objective
    model_root: Floats
    data_root: Floats
    widening: Floats
    flat: Floats
    redundant: NDArray[np.bool_]
    forgetful: bool
    timeless: WithoutTimeScale | None
    short: ShortRecord | None

    @property
    def root(self) -> Floats:
        return np.column_stack([self.data_root, self.widening])

    @property
    def unknown(self) -> NDArray[np.bool_]:
        """Which entries of theta the data cannot tell."""
        return self.redundant | self.timeless.lost if self.timeless else self.redundant

    @property
    def covariance(self) -> Floats:
        """With inf on the diagonal, and NaN beside it, for a parameter that is unknown."""
        covariance, unknown = self.root @ self.root.T, self.unknown
        if self.short:
            covariance += np.outer(self.short.bias, self.short.bias)
        covariance[unknown] = covariance[:, unknown] = np.nan
        covariance[unknown, unknown] = np.inf
        return covariance

    def moved(self, change: Floats) -> Floats:
        """Theta after a change that may be large. The extras stay within their ends."""
        theta = self.coordinates.moved(self.coordinates.step_for(change))
        return self.coordinates.family.within_extras(theta)

    def derive(self, function: Callable[[Floats], Any]) -> Derived:
        theta = self.coordinates.theta
        return derive(function, theta, self.root, self.flat, self.short, self.moved)

    def interval(self, index: int) -> tuple[float, float]:
        """The 95% interval of one entry of theta, from its profile likelihood."""
        family, theta = self.coordinates.family, self.coordinates.theta
        least, most = (family.limit_of(theta, index, side) for side in (-1, 1))
        if self.unknown[index]:
            return max(self._lower_bound(index), least), most
        error = np.linalg.norm(self.data_root[index])
        model_error = np.linalg.norm(self.model_root[index])
        ends: Any = (-Z95, Z95)
        if self.short:
            ends = self.short.ends(self.short.stronger[index] / error)
        one_error = self.model_root @ self.model_root[index] / model_error
        if np.linalg.norm(self.coordinates.step_for(one_error)) > _PARABOLIC:
            profile = Profile(self.objective, self.coordinates, self.model_root, [index])
            # The likelihood gives the shape, and what it leaves out stretches that.
            found = np.array([profile.end(float(end)) - theta[index] for end in ends]) / model_error
            # Without climbs the ends come too near, so they give only the lopsidedness.
            ends = found if profile.climbs else found * max(np.ptp(ends) / np.ptp(found), 1)
        low, high = np.clip(theta[index] + error * np.array(ends), least, most).tolist()
        return low, high

    def _lower_bound(self, index: int) -> float:
        """The bound that the least speed gives, lowered by what the other entries make up for."""
        top, timeless = self.coordinates, self.timeless
        if not timeless or top.family.free[index] not in timeless.lower_bounds:
            return -np.inf
        if np.linalg.norm(top.step_for(self.model_root), axis=0).max(initial=0) < _PARABOLIC:
            return timeless.lower_bounds[top.family.free[index]]
        slow = Coordinates(top.family, top.scale, top.slowed(1 / timeless.slowest))
        # The speed is searched in steps of a tenth.
        known = slow.effects.T @ top.slopes @ self.model_root
        root = slow.basis @ np.column_stack([known, slow.faster()[0] / 10])
        profile = Profile(self.objective, slow, root, [index])
        profile.top = self.objective(top.theta).loglik
        return profile.end(-Z95)


def uncertainty_of(estimate: Estimate, *, robust: bool, slow_terms: float = 0.0) -> Uncertainty:
    """The errors at the top, and the directions in which the data say nothing.

    `robust` errors do not assume that the model is true. `slow_terms` counts the terms of a
    baseline that are slower than the process.
    """
    top, speeds = estimate.maximum, SpeedProfile(estimate)
    basis = top.coordinates.basis
    faster, missed = top.coordinates.faster()
    speed_is_free = missed < WITHIN_REACH
    memory = 2 * speeds.loss(MUCH_FASTER)
    forgetful = abs(memory) < MEMORY_NEEDED
    independent = forgetful and speed_is_free

    searched = null_space(faster[None]) if independent else np.eye(len(faster))
    known, ridges = _split_by_information(top, searched)
    model_root = basis @ inverse_root(top.curvature, known)
    data_root = robust_root(estimate, model_root) if robust and known.size else model_root
    if estimate.extra_errors is not None:
        data_root = np.column_stack([data_root, estimate.extra_errors])
    widening = np.zeros((len(basis), 0))
    if speed_is_free and MEMORY_NEEDED <= memory < MEMORY_AMPLE:
        widening = (basis @ faster * _widening(top, speeds, faster))[:, None]

    flat, redundant = _redundant(top, ridges)
    timeless = None
    if independent:
        flat = np.column_stack([flat, basis @ faster])
        timeless = without_time_scale(estimate, data_root, speeds.slowest())
    return Uncertainty(
        coordinates=top.coordinates,
        objective=estimate.objective,
        model_root=model_root,
        data_root=data_root,
        widening=widening,
        flat=flat,
        redundant=redundant,
        forgetful=forgetful,
        timeless=timeless,
        short=None if forgetful else _short_record(top, slow_terms),
    )


def _split_by_information(top: Maximum, directions: Floats) -> tuple[Floats, Floats]:
    """The combinations of `directions` that the data fix, and the ridges that they do not."""
    # The scores vanish along a ridge, where the Hessian is only rounding.
    sizes, axes = np.linalg.eigh(directions.T @ top.information @ directions)
    flat = sizes < min(_NO_INFORMATION, _SCORE_ROUNDING * sizes.max(initial=0))
    return directions @ axes[:, ~flat], directions @ axes[:, flat]


def _widening(top: Maximum, speeds: SpeedProfile, faster: Floats) -> float:
    """The error to add to the speed near independence, where the likelihood falls slowly."""
    needed = (speeds.edge(1, MUCH_FASTER) - 1) ** 2 / (2 * LOSS_ALLOWED)
    return float(np.sqrt(max(needed - 1 / float(faster @ top.curvature @ faster), 0)))


def _redundant(top: Maximum, ridges: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The changes of theta that follow `ridges` or leave the curves alone, and what they move."""
    coordinates = top.coordinates
    sizes = np.abs(coordinates.slopes).max(axis=0, initial=0)
    sizes = np.where(sizes > 1e-300, sizes, 1.0)
    idle = np.linalg.svd(coordinates.slopes / sizes)[2][coordinates.size :].T
    along_ridges = coordinates.basis @ ridges
    reach = np.linalg.norm(coordinates.basis, axis=1)
    moved = np.abs(idle).max(axis=1, initial=0) > 1e-6
    moved |= np.linalg.norm(along_ridges, axis=1) > 1e-3 * reach
    return np.column_stack([idle / sizes[:, None], along_ridges]), moved


def _short_record(top: Maximum, slow_terms: float) -> ShortRecord | None:
    coordinates = top.coordinates
    step, missed = coordinates.stronger_drift()
    strength = max(float(step @ top.curvature @ step), 1e-9)
    if missed > WITHIN_REACH or not step.any() or strength > _LONG_RECORD:
        return None
    points, shares = coordinates.scale.points, coordinates.scale.shares
    pulls_back = shares @ ((points - shares @ points) * coordinates.curves[0]) < 0
    drift_only = null_space(coordinates.effects[len(points) :], rcond=WITHIN_REACH)
    rest = drift_only @ null_space((step @ top.curvature @ drift_only)[None])
    others = inverse_root(top.curvature, rest) * np.sqrt(_UNDERSTATED / max(strength, 1))
    return ShortRecord(
        strength=strength,
        excess=drift_only.shape[1] - 0.5 + slow_terms if pulls_back else 0.0,
        stronger=coordinates.basis @ step / np.sqrt(strength),
        others=coordinates.basis @ others,
    )
