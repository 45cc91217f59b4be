"""Steps in parameter space, measured by what they do to the drift and diffusion.

Such a measure knows nothing of units, offsets or how a plugin chose to write its parameters.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._likelihood.transitions import Transitions, bins_of
from kmtoolkit._support.checks import Floats


def whiten(matrix: Floats) -> Floats:
    """Directions that `matrix` maps to orthonormal vectors. Those that it ignores are left out."""
    largest = np.abs(matrix).max(axis=0, initial=0)
    scale = np.divide(1, largest, out=np.zeros_like(largest), where=largest > 1e-300)
    _, singular, rows = np.linalg.svd(matrix * scale, full_matrices=False)
    kept = singular > 1e-13 * singular.max(initial=0)
    return scale[:, None] * rows[kept].T / singular[kept]


def best_step(
    gradient: Floats, curvature: Floats, rows: Floats, needed: Floats
) -> tuple[Floats, list[int]]:
    """Maximise a quadratic subject to ``rows @ step >= needed``. Also gives the binding rows."""
    norms = np.linalg.norm(rows, axis=1) + 1e-300
    rows, needed = rows / norms[:, None], needed / norms
    inverse = np.linalg.inv(curvature)
    step = unconstrained = inverse @ gradient
    binding: list[int] = []
    for _ in range(2 * len(rows)):
        shortfall = needed - rows @ step
        shortfall[binding] = 0
        if not shortfall.max() > 1e-13:
            break
        binding.append(int(shortfall.argmax()))
        while binding:
            active = rows[binding]
            wanted = needed[binding] - active @ unconstrained
            forces = np.linalg.lstsq(active @ inverse @ active.T, wanted)[0]
            step = unconstrained + inverse @ active.T @ forces
            if forces.min() >= 0:
                break
            binding.pop(int(forces.argmin()))
    return step, binding


@dataclass(frozen=True)
class Target:
    """Values that `Family.shape` should take at `points`, with a weight for each.

    The diffusion must stay positive at the `extremes`.
    """

    family: Family
    points: Floats
    values: Floats
    weights: Floats
    extremes: Floats

    def residual(self, theta: Floats) -> Floats:
        return self.weights * (self.values - self.family.shape(theta, self.points))

    def misfit(self, theta: Floats) -> float:
        total = float(np.sum(self.residual(theta) ** 2))
        return total if total < np.inf and self.family.allows(theta) else np.inf

    def _step(self, theta: Floats, among: list[int], margin: float) -> Floats:
        """A Gauss-Newton step in some parameters that ends `margin` inside the constraints."""
        matrix = self.weights[:, None] * self.family.jacobian(theta, self.points)[:, among]
        residual, step = self.residual(theta), np.zeros(len(theta))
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
        """Parameters near `theta` that come closer to the target."""
        theta = self.solve_linear(theta, margin)
        misfit = self.misfit(theta)
        for _ in range(rounds if len(self.family.linear) < len(theta) else 0):
            step = self._step(theta, list(range(len(theta))), margin)
            trials = (self.solve_linear(theta + step / 3**k, margin) for k in range(5))
            better = next((t for t in trials if self.misfit(t) < misfit), None)
            if better is None:
                break
            theta, previous, misfit = better, misfit, self.misfit(better)
            if misfit > 0.999 * previous:
                break
        return theta


class Gauge:
    """The places at which the data feel the coefficients, whatever the parameters.

    Attributes
    ----------
    points, shares
        Values along the paths, and the share of the data that each stands for.
    spread, noise
        The typical distance from the centre, and the typical D2.
    extremes
        Where D2 must be positive, besides any `walls` of the domain.
    """

    def __init__(self, data: Transitions, walls: tuple[float, float]) -> None:
        values, weights = np.append(data.x0, data.x1), np.tile(data.weights, 2)
        bins, centre = bins_of(values, weights), data.extent.centre
        counts = np.bincount(bins, weights)
        means = np.bincount(bins, weights * (values - centre)) / counts + centre
        self.points = np.append(means, [data.extent.low, data.extent.high])
        self.shares, self.spread = (
            np.append(counts, [1, 1]) / (counts.sum() + 2),
            data.extent.spread,
        )
        self.noise = data.weights @ (data.x1 - data.x0) ** 2 / (2 * data.weights @ data.tau)
        # The likelihood has no bound if a moving wall may touch a value, so it is held off.
        distinct = np.unique(values)
        outer, inner = distinct[[0, -1]], distinct[[1, -2]]
        self.extremes = (outer + (outer - inner) / 10)[np.isinf(walls)]


class Frame:
    """Coordinates about `theta` in which a unit step changes the coefficients by their own size.

    Attributes
    ----------
    basis
        The change of `theta` along each coordinate.
    effects
        The weighted change of `Family.shape` along each coordinate. Its columns are orthonormal.
    """

    def __init__(self, family: Family, gauge: Gauge, theta: Floats) -> None:
        self.family, self.theta, self._gauge = family, theta, gauge
        self.shape = family.shape(theta, gauge.points)
        drift, diffusion = np.split(self.shape, 2)
        least = np.hypot(np.median(np.abs(drift)), gauge.shares @ diffusion / gauge.spread)
        sizes = np.concatenate([np.hypot(drift, least), diffusion])
        self.weights = np.sqrt(np.tile(gauge.shares, 2)) / sizes
        self.weights[~np.isfinite(self.weights)] = 0
        self.slopes = self.weights[:, None] * family.jacobian(theta, gauge.points)
        self.slopes[:, ~np.isfinite(self.slopes).all(axis=0)] = 0
        self.basis = whiten(self.slopes)
        self.effects = self.slopes @ self.basis
        self.size = self.basis.shape[1]

    def moved(self, step: Floats) -> Floats:
        """The parameters after a step that is straight in the coefficients, not in `theta`."""
        straight = self.theta + self.basis @ step
        if len(self.family.linear) == len(straight):
            return straight
        values = self.shape + self.effects @ step / np.where(self.weights > 0, self.weights, np.inf)
        target = self._target(values, self.weights)
        return min(straight, target.approach(straight, 1e-10, rounds=1), key=target.misfit)

    def slowed(self, factor: float) -> Floats:
        """The parameters that come nearest to running this diffusion `factor` times as slowly."""
        target = self._target(self.shape / factor, self.weights * factor)
        return target.approach(self.theta, 1e-10, rounds=5)

    def along(self, index: int, factor: float) -> Iterator[Floats]:
        """Ever further multiples of one parameter, with the linear ones making up for it.

        Only those are given that change the coefficients by a few per cent more.
        """
        target, last = self._target(self.shape, self.weights), self.shape
        for power in range(1, 60):
            theta = self.theta.copy()
            theta[index] *= factor**power
            theta = target.solve_linear(theta, 1e-10)
            if not np.isfinite(target.misfit(theta)):
                return
            shape = self.family.shape(theta, target.points)
            if np.linalg.norm(self.weights * (shape - last)) > 0.02:
                last = shape
                yield theta

    def _target(self, values: Floats, weights: Floats) -> Target:
        return Target(self.family, self._gauge.points, values, weights, self._gauge.extremes)

    def scaling(self, drift: float, diffusion: float) -> tuple[Floats, float]:
        """The step that multiplies D1 and D2 at these rates, and the share that it misses."""
        wanted = self.weights * self.shape * np.repeat([drift, diffusion], len(self.shape) // 2)
        step = self.effects.T @ wanted
        return step, float(
            np.linalg.norm(wanted - self.effects @ step) / (np.linalg.norm(wanted) or 1)
        )
