"""The parameters whose curves come nearest to given ones, within the constraints."""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._support.checks import Floats

# A singular value below this share of the largest is rounding, and its direction has no effect.
_NO_EFFECT = 1e-13
# Gauss-Newton stops when a round leaves more than this share of the misfit.
_NO_PROGRESS = 0.999


def whiten(matrix: Floats) -> Floats:
    """Directions that `matrix` maps to orthonormal vectors. Those that it ignores are left out."""
    largest = np.abs(matrix).max(axis=0, initial=0)
    scale = np.divide(1, largest, out=np.zeros_like(largest), where=largest > 1e-300)
    _, singular, rows = np.linalg.svd(matrix * scale, full_matrices=False)
    kept = singular > _NO_EFFECT * singular.max(initial=0)
    return scale[:, None] * rows[kept].T / singular[kept]


def best_step(
    gradient: Floats, curvature: Floats, rows: Floats, needed: Floats
) -> tuple[Floats, list[int]]:
    """Maximise a quadratic subject to ``rows @ step >= needed``. Also gives the binding rows.

    This is the active-set method: take in the most violated row, and let go of any row whose
    Lagrange multiplier turns negative.
    """
    norms = np.linalg.norm(rows, axis=1) + 1e-300
    rows, needed = rows / norms[:, None], needed / norms
    inverse = np.linalg.inv(curvature)
    step = unconstrained = inverse @ gradient
    binding: list[int] = []
    for _ in range(2 * len(rows)):
        shortfall = needed - rows @ step
        shortfall[binding] = 0
        if not shortfall.max() > _NO_EFFECT:
            break
        binding.append(int(shortfall.argmax()))
        while binding:
            active = rows[binding]
            wanted = needed[binding] - active @ unconstrained
            multipliers = np.linalg.lstsq(active @ inverse @ active.T, wanted)[0]
            step = unconstrained + inverse @ active.T @ multipliers
            if multipliers.min() >= 0:
                break
            binding.pop(int(multipliers.argmin()))
    return step, binding


def weighted_jacobian(family: Family, theta: Floats, points: Floats, weights: Floats) -> Floats:
    """The slopes of the weighted curves, laid end to end, with a column for each parameter."""
    return (weights[..., None] * family.jacobian(theta, points)).reshape(weights.size, len(theta))


@dataclass(frozen=True)
class LeastSquares:
    """Values that `Family.curves` should take at `points`, with a weight for each.

    The diffusion must stay positive at the `extremes`.
    """

    family: Family
    points: Floats
    values: Floats
    weights: Floats
    extremes: Floats

    def residual(self, theta: Floats) -> Floats:
        return (self.weights * (self.values - self.family.curves(theta, self.points))).ravel()

    def jacobian(self, theta: Floats) -> Floats:
        return weighted_jacobian(self.family, theta, self.points, self.weights)

    def misfit(self, theta: Floats) -> float:
        total = float(np.sum(self.residual(theta) ** 2))
        return total if total < np.inf and self.family.allows(theta) else np.inf

    def _step(self, theta: Floats, among: list[int], margin: float) -> Floats:
        """A Gauss-Newton step in some parameters that ends `margin` inside the constraints."""
        matrix, residual = self.jacobian(theta)[:, among], self.residual(theta)
        step = np.zeros(len(theta))
        if among and np.isfinite(matrix).all() and np.isfinite(residual).all():
            basis = whiten(matrix)
            slacks, slopes = self.family.slacks(theta, self.extremes)
            rows = slopes[:, among] @ basis
            needed = np.nan_to_num(margin * np.linalg.norm(rows, axis=1) - slacks)
            pull = (matrix @ basis).T @ residual
            step[among] = basis @ best_step(pull, np.eye(len(pull)), np.nan_to_num(rows), needed)[0]
        return step

    def solve_linear(self, theta: Floats, margin: float) -> Floats:
        """The best values of the linear parameters, given the others."""
        start = theta.copy()
        start[self.family.linear] = 0  # So that no digits are lost to a value of the wrong size.
        return start + self._step(start, self.family.linear, margin)

    def approach(self, theta: Floats, margin: float, rounds: int) -> Floats:
        """Parameters near `theta` that come closer to the values (variable projection)."""
        theta = self.solve_linear(theta, margin)
        if len(self.family.linear) == len(theta):
            return theta
        misfit = self.misfit(theta)
        for _ in range(rounds):
            step = self._step(theta, list(range(len(theta))), margin)
            trials = (self.solve_linear(theta + step / 3**k, margin) for k in range(5))
            better = next((t for t in trials if self.misfit(t) < misfit), None)
            if better is None:
                break
            theta, previous, misfit = better, misfit, self.misfit(better)
            if misfit > _NO_PROGRESS * previous:
                break
        return theta
