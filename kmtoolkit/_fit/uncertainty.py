"""What a maximum of the likelihood does and does not tell about the parameters."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space

from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.independence import LOSS_ALLOWED, MUCH_FASTER, SpeedProfile, without_time_scale
from kmtoolkit._fit.optimise import Maximum
from kmtoolkit._support.checks import Floats

# Twice the log-likelihood that must be lost when the process runs much faster: 3.3 sigma.
MEMORY_NEEDED = 11.0
# From 14 sigma on, the peak is as good as a parabola.
MEMORY_AMPLE = 200.0
# The drift's own chi-square. For a linear drift it is half the record in relaxation times.
DRIFT_NEEDED = 12.0
# A change of the curves that the parameters miss by less than this share is one that they can make.
_WITHIN_REACH = 1e-6
# A direction is flat if its information is below both: the first means an error of thirty times the
# curves' own size, and the second, a share of the greatest information, is the scores' rounding.
_NO_INFORMATION, _SCORE_ROUNDING = 1e-3, 1e-8


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The uncertainty of theta.

    Attributes
    ----------
    root
        A square root of the covariance along the directions that the data fix. Each column is an
        independent change of theta by one standard error.
    flat
        Changes of theta, one a column, that the data cannot tell from none.
    unknown
        Which entries of theta those changes move.
    independent
        Whether the time scale is unknown. `ratios` and `lower_bounds` then hold what is known.
    """

    root: Floats
    flat: Floats
    unknown: NDArray[np.bool_]
    independent: bool
    ratios: dict[str, tuple[float, float]] = field(default_factory=dict)
    lower_bounds: dict[str, float] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def covariance(self) -> Floats:
        """With inf on the diagonal, and NaN beside it, for a parameter that is unknown."""
        covariance = self.root @ self.root.T
        covariance[self.unknown] = covariance[:, self.unknown] = np.nan
        covariance[self.unknown, self.unknown] = np.inf
        return covariance


def uncertainty_of(estimate: Estimate) -> Uncertainty:
    """The errors from the curvature at the top, and the directions in which there is none."""
    top, speeds = estimate.maximum, SpeedProfile(estimate)
    basis = top.coordinates.basis
    faster, missed = top.coordinates.faster()
    speed_is_free = missed < _WITHIN_REACH
    memory = 2 * speeds.loss(MUCH_FASTER)
    forgetful = abs(memory) < MEMORY_NEEDED
    independent = bool(forgetful and speed_is_free)

    searched = null_space(faster[None]) if independent else np.eye(len(faster))
    known, ridges = _split_by_information(top, searched)
    columns = [basis @ _inverse_root(top.curvature, known)]
    if speed_is_free and MEMORY_NEEDED <= memory < MEMORY_AMPLE:
        columns.append(basis @ faster * _widening(top, speeds, faster))
    if estimate.extra_errors is not None:
        columns.append(estimate.extra_errors)
    root = np.column_stack(columns)

    flat, unknown = _redundant(top, ridges)
    problems, notes, ratios, lower_bounds = [], [], {}, {}
    own = top.family.process.parameters
    if names := [n for n, lost in zip(top.family.free, unknown, strict=True) if lost and n in own]:
        problems.append(
            f"The data cannot tell {', '.join(names)}: other values make these steps just as "
            "likely. Fix one of them with fixed=."
        )
    if independent:
        left = without_time_scale(estimate, root, speeds.slowest())
        flat, unknown = np.column_stack([flat, basis @ faster]), unknown | left.lost
        ratios, lower_bounds = left.ratios, left.lower_bounds
        problems.append(left.problem)
    elif forgetful:
        notes.append(
            "Successive samples look independent, so the time scale rests on what was fixed."
        )
    if not forgetful and (strength := _drift_strength(top)) < DRIFT_NEEDED:
        problems.append(
            "The record is too short to fix the drift, which is only "
            f"{np.sqrt(strength):.1f} standard errors from none at all. Its parameters "
            "are biased and their errors rough, though the noise may be well known. "
            "Record for longer: sampling more often does not help."
        )
    return Uncertainty(
        root, flat, unknown, independent, ratios, lower_bounds, tuple(problems), tuple(notes)
    )


def _split_by_information(top: Maximum, directions: Floats) -> tuple[Floats, Floats]:
    """The combinations of `directions` that the data fix, and the ridges that they do not."""
    # The scores vanish along a ridge, where the Hessian is only rounding.
    sizes, axes = np.linalg.eigh(directions.T @ top.information @ directions)
    flat = sizes < min(_NO_INFORMATION, _SCORE_ROUNDING * sizes.max(initial=0))
    return directions @ axes[:, ~flat], directions @ axes[:, flat]


def _inverse_root(curvature: Floats, directions: Floats) -> Floats:
    """A square root of the inverse of the `curvature`, within the span of the `directions`."""
    sizes, axes = np.linalg.eigh(directions.T @ curvature @ directions)
    return directions @ axes / np.sqrt(np.maximum(sizes, 1e-12))


def _widening(top: Maximum, speeds: SpeedProfile, faster: Floats) -> float:
    """The error to add to the speed near independence, where the likelihood falls slowly."""
    needed = (speeds.edge(1, MUCH_FASTER) - 1) ** 2 / (2 * LOSS_ALLOWED)
    return float(np.sqrt(max(needed - 1 / (faster @ top.curvature @ faster), 0)))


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


def _drift_strength(top: Maximum) -> float:
    """The chi-square of the drift against none at all, or inf if it cannot be scaled away."""
    step, missed = top.coordinates.stronger_drift()
    if missed > _WITHIN_REACH or not step.any():
        return np.inf
    return max(float(step @ top.curvature @ step), 0.0)
