"""Steps in parameter space, measured by what they do to the drift, the diffusion and the rest.

Such a measure knows nothing of units, offsets or how a plugin chose to write its parameters.
"""

from collections.abc import Iterator

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._fit.least_squares import LeastSquares, weighted_jacobian, whiten
from kmtoolkit._likelihood.transitions import Transitions, bins_of
from kmtoolkit._support.checks import Floats

# A change of the curves that the parameters miss by less than this share is one that they can make.
WITHIN_REACH = 1e-6
# How far inside the constraints a move ends, so that rounding cannot take it outside.
_MARGIN = 1e-10
# A change of the curves by this share is worth an evaluation of the likelihood.
_NOTICEABLE = 0.02
# A change in the rate of jumps is large if it adds this many to the record.
_SOME_JUMPS = 10


class DataScale:
    """Where the data lie and how fast they move, whatever the parameters.

    Attributes
    ----------
    points, shares
        Values along the paths, and the share of the data that each stands for.
    spread, noise
        The typical distance from the centre, and the typical D2.
    interval, duration
        The mean length of a step in time, and the sum of them all.
    extremes
        Where D2 must be positive, besides any `walls` of the domain.
    least_diffusion
        The share of its mean that a change of D2 counts against, where D2 itself is smaller.
    """

    def __init__(self, data: Transitions, walls: tuple[float, float]) -> None:
        self.extent, self.spread = data.extent, data.extent.spread
        values, weights = np.append(data.x0, data.x1), np.tile(data.weights, 2)
        bins, centre = bins_of(values, weights), data.extent.centre
        counts = np.bincount(bins, weights)
        means = np.bincount(bins, weights * (values - centre)) / counts + centre
        self.points = np.append(means, [data.extent.low, data.extent.high])
        self.shares = np.append(counts, [1, 1]) / (counts.sum() + 2)
        self.duration = float(data.weights @ data.tau)
        self.interval = self.duration / data.count
        self.noise = data.weights @ (data.x1 - data.x0) ** 2 / (2 * self.duration)
        # The likelihood has no bound if a moving wall may touch a value, so it is held off.
        distinct = np.unique(values)
        outer, inner = distinct[[0, -1]], distinct[[1, -2]]
        self.least_diffusion = 0.0
        self.extremes = (outer + (outer - inner) / 10)[np.isinf(walls)]


class Coordinates:
    """Coordinates about `theta` in which a unit step changes the curves by their own size.

    Attributes
    ----------
    curves, weights
        `Family.curves` at the points of the `scale`, and the weight of a change in each value.
    slopes
        The weighted change of the curves, laid end to end, with each entry of theta.
    basis
        The change of theta along each coordinate. Directions with no effect have no coordinate.
    effects
        The weighted change of the curves along each coordinate. Its columns are orthonormal.
    """

    def __init__(self, family: Family, scale: DataScale, theta: Floats) -> None:
        self.family, self.scale, self.theta = family, scale, theta
        self.curves = family.curves(theta, scale.points)
        self.weights = np.sqrt(scale.shares) / self._sizes()
        self.weights[~np.isfinite(self.weights)] = 0
        self.slopes = weighted_jacobian(family, theta, scale.points, self.weights)
        self.slopes[:, ~np.isfinite(self.slopes).all(axis=0)] = 0
        self.basis = whiten(self.slopes)
        self.effects = self.slopes @ self.basis
        self.size = self.basis.shape[1]

    def _sizes(self) -> Floats:
        """What counts as a large change of each curve. One that may be zero has a least size."""
        drift, diffusion, *rest = self.curves
        mean_diffusion = self.scale.shares @ diffusion
        balancing_drift = mean_diffusion / self.scale.spread
        diffusion = np.hypot(diffusion, self.scale.least_diffusion * mean_diffusion)
        sizes = [np.hypot(drift, np.hypot(np.median(np.abs(drift)), balancing_drift)), diffusion]
        if self.family.process.jumps:
            rate, size, mean, *rest = rest
            length = np.hypot(size, mean)
            sizes += [np.hypot(rate, _SOME_JUMPS / self.scale.duration), length, length]
        for value, extra in zip(rest, self.family.extras, strict=True):
            sizes.append(np.hypot(value, extra.scale))
        return np.array(sizes)

    def step_for(self, change: Floats) -> Floats:
        """The step that has the effect of a small `change` of theta."""
        return self.effects.T @ (self.slopes @ change)

    def moved(self, step: Floats) -> Floats:
        """The parameters after a step that is straight in the curves, not in theta."""
        straight = self.theta + self.basis @ step
        if len(self.family.linear) == len(straight):
            return straight
        change = (self.effects @ step).reshape(self.curves.shape)
        values = self.curves + change / np.where(self.weights > 0, self.weights, np.inf)
        wanted = self._matching(values, self.weights)
        return min(straight, wanted.approach(straight, _MARGIN, rounds=1), key=wanted.misfit)

    def slowed(self, factor: float) -> Floats:
        """The parameters that come nearest to running this process `factor` times as slowly."""
        factors = np.where(self.family.per_time, factor, 1.0)[:, None]
        wanted = self._matching(self.curves / factors, self.weights * factors)
        return wanted.approach(self.theta, _MARGIN, rounds=5)

    def along(self, index: int, factor: float) -> Iterator[Floats]:
        """Ever further multiples of one parameter, with the linear ones making up for it."""
        wanted, last = self._matching(self.curves, self.weights), self.curves
        for power in range(1, 60):
            theta = self.theta.copy()
            theta[index] *= factor**power
            theta = wanted.solve_linear(theta, _MARGIN)
            if not np.isfinite(wanted.misfit(theta)):
                return
            curves = self.family.curves(theta, wanted.points)
            if np.linalg.norm(self.weights * (curves - last)) > _NOTICEABLE:
                last = curves
                yield theta

    def _matching(self, values: Floats, weights: Floats) -> LeastSquares:
        return LeastSquares(self.family, self.scale.points, values, weights, self.scale.extremes)

    def nearest(self, change: Floats) -> tuple[Floats, float]:
        """The step that comes nearest to a `change` of the curves, and the share that it misses."""
        wanted = (self.weights * change).ravel()
        step = self.effects.T @ wanted
        missed = np.linalg.norm(wanted - self.effects @ step) / (np.linalg.norm(wanted) or 1)
        return step, float(missed)

    def faster(self) -> tuple[Floats, float]:
        """`nearest` to running the whole process faster, for each unit of the log of its speed."""
        return self.nearest(self.curves * self.family.per_time[:, None])

    def stronger_drift(self) -> tuple[Floats, float]:
        """`nearest` to multiplying the drift alone, for each unit of the log of the factor."""
        change = np.zeros_like(self.curves)
        change[0] = self.curves[0]
        return self.nearest(change)
