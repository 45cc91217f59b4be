"""Gaussian priors from very smooth to rough, and the choice between them by their evidence.

Each curve is a simple trend plus a Matérn process. In Laplace's approximation, which replaces the
log-likelihood by a quadratic, every prior's evidence and posterior cost one small solve.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from kmtoolkit._reconstruct.model import Model
from kmtoolkit._support.checks import Floats

# The order and length of the Matérn process, in spreads of the data. Order 1/2 has corners at every
# scale, so beside a kink it keeps the bands open to detail that the data cannot resolve.
_KERNELS = ((2.5, 0.5), (2.5, 1.5), (2.5, 4.0), (0.5, 4.0))
# Its sizes, for log D2 and for the scaled drift.
_SIZES = {
    "noise": (0.02, 0.06, 0.2, 0.6, 2.0, 6.0),
    "drift": (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
}
# A quadratic D2, ``1 + 2 skew z / width + (z / width)^2``, is the usual cause of heavy tails.
_QUADRATICS = list(product(2.0 ** np.arange(-1, 3, 0.5), (-0.5, 0, 0.5)))
# The sizes of the drift's terms in x^2 and x^3. Those in 1 and x are wide enough for any data.
_DRIFT_TRENDS = ((0, 0), (0.3, 0), (3, 0), (0.05, 0.05), (0.5, 0.5), (5, 5), (50, 50))
_WIDE = 50.0
# A smooth D2 vanishes at a wall with a whole power, which coarse data hardly see. None is free.
_POWERS = (None, 0, 1, 2, 3)
# A smaller lead in log evidence does not change the prior, so that the search ends.
_CLEAR_LEAD = 0.7
_DRAWS = 128
# Every value may stray this far from its prior, which keeps the factors invertible.
_NUGGET = 3e-4


class Shape(NamedTuple):
    """The prior of one curve: a trend, and the kernel and size of the wiggles around it."""

    trend: Any
    kernel: tuple[float, float] = _KERNELS[1]
    size: float = 0.0


class _Gaussian(NamedTuple):
    """A mean, and the Cholesky factor of a covariance."""

    mean: Floats
    factor: Floats


class Prior(NamedTuple):
    """A candidate for each part of the coefficients, in their order."""

    powers: tuple[int | None, ...]
    noise: Shape
    drift: Shape


@dataclass(frozen=True)
class Quadratic:
    """The gradient and information of the log-likelihood at `theta`."""

    theta: Floats
    gradient: Floats
    information: Floats

    def rise(self, theta: Floats) -> float:
        """How much higher the log-likelihood should be at another `theta`."""
        step = theta - self.theta
        return float(self.gradient @ step - step @ self.information @ step / 2)

    def seen_from(self, theta: Floats) -> Quadratic:
        """The same quadratic, about another point."""
        gradient = self.gradient - self.information @ (theta - self.theta)
        return Quadratic(theta, gradient, self.information)


class Priors:
    """Every candidate prior of a model.

    Attributes
    ----------
    simple
        Trends with no wiggles: a cubic drift, and noise that tilts or bends.
    moderate
        Smooth, with room for two wells and for varying noise.
    roomy
        Far more than most data ask for.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        z = model.basis.nodes
        level, tilt = np.full(len(z), _WIDE), np.arcsinh(z) / 2
        bowls = [np.log1p(z**2 / 2) / 2, np.log1p(z**2 / 8) / 2]
        noise_trends = {"flat": [], "tilt": [tilt], "bowl": bowls, "both": [tilt, *bowls]}
        drift_trends = {(a, b): [level, _WIDE * z, a * z**2, b * z**3] for a, b in _DRIFT_TRENDS}
        noise, mild, strong = "both", (0.5, 0.5), (5, 5)
        if model.basis.periodic:
            noise, mild, strong = "flat", (0, 0), (5, 5)
            noise_trends = {noise: []}
            drift_trends = {mild: [level], strong: [level, 5 * np.sin(z), 5 * np.cos(z)]}
        self._candidates: dict[str, dict[Any, _Gaussian]] = {
            "powers": {k: _powers(k) for k in product(_POWERS, repeat=len(model.walls))},
            "noise": self._shapes("noise", noise_trends) | self._quadratics(),
            "drift": self._shapes("drift", drift_trends),
        }
        free = (None,) * len(model.walls)
        # Beside a wall, the power of the distance lets the noise vary.
        gentle = Shape("flat") if model.walls else Shape(noise, size=0.2)
        self.simple = Prior(free, Shape(gentle.trend), Shape(strong))
        self.moderate = Prior(free, gentle, Shape(mild, size=1.0))
        self.roomy = Prior(free, Shape(noise, size=0.6), Shape(strong, size=10.0))

    def _gaussian(self, mean: Floats, columns: list[Floats]) -> _Gaussian:
        """The prior whose values at the nodes are `mean` plus unit normals times the `columns`."""
        from_nodes = self.model.basis.from_nodes
        stack = from_nodes @ np.column_stack([*columns, _NUGGET * np.eye(len(mean))])
        # QR gives the factor without squaring the trends, which are huge in heavy tails.
        return _Gaussian(from_nodes @ mean, np.linalg.qr(stack.T, mode="r").T)

    def _shapes(self, part: str, trends: dict[Any, list[Floats]]) -> dict[Shape, _Gaussian]:
        basis = self.model.basis
        zero = np.zeros(basis.size)
        shapes = {Shape(name): self._gaussian(zero, trend) for name, trend in trends.items()}
        for order, length in _KERNELS:
            r = np.sqrt(2 * order) * basis.distances / length
            matern = np.exp(-r) * (1 if order == 0.5 else 1 + r + r**2 / 3)
            if part == "noise":  # The common rate is the level of log D2, so pin it at the centre.
                at_centre = matern[np.argmin(np.abs(basis.nodes))]
                matern = matern - np.outer(at_centre, at_centre)
            values, vectors = np.linalg.eigh(matern)
            root = vectors * np.sqrt(np.maximum(values, 0))
            for size, (name, trend) in product(_SIZES[part], trends.items()):
                wiggly = self._gaussian(zero, [*trend, size * root])
                shapes[Shape(name, (order, length), size)] = wiggly
        return shapes

    def _quadratics(self) -> dict[Shape, _Gaussian]:
        """Each quadratic D2, with enough freedom in its width and skew to reach the next one."""
        shapes = {}
        for width, skew in () if self.model.basis.periodic else _QUADRATICS:
            u = self.model.basis.nodes / width
            curve = 1 + 2 * skew * u + u**2
            slopes = [0.3 * u**2 / curve, 0.4 * u / curve]
            shapes[Shape((width, skew))] = self._gaussian(np.log(curve), slopes)
        return shapes

    def _assemble(self, priors: list[Prior]) -> tuple[Floats, Floats]:
        """The mean of each prior, and the Cholesky factor of its covariance."""
        size, start = self.model.size, 0
        means, factors = np.zeros((len(priors), size)), np.zeros((len(priors), size, size))
        for part, candidates in self._candidates.items():
            chosen = [candidates[getattr(prior, part)] for prior in priors]
            own = slice(start, start + len(chosen[0].mean))
            means[:, own], factors[:, own, own] = zip(*chosen, strict=True)
            start = own.stop
        factors[:, start:, start:] = np.diag(self.model.sensor_terms.widths)
        return means, factors

    def factor(self, prior: Prior) -> Floats:
        """The Cholesky factor of the covariance of `prior`."""
        return self._assemble([prior])[1][0]

    def directions(self, prior: Prior) -> Floats:
        """Orthonormal columns that span the changes which `prior` allows."""
        curves = slice(self.model.sensor.start)
        vectors, sizes, _ = np.linalg.svd(self.factor(prior)[curves, curves])
        # Each part of the sensor keeps its own column, since it may lie at the end of its range.
        return block_diag(vectors[:, sizes > 100 * _NUGGET], np.eye(self.model.sensor_terms.size))

    def wiggles(self, prior: Prior, theta: Floats) -> Floats:
        """The part of `theta` that the trends of `prior` do not explain."""
        trends = Prior(prior.powers, Shape(prior.noise.trend), Shape(prior.drift.trend))
        (mean,), _ = self._assemble([trends])
        directions = self.directions(trends)
        return theta - mean - directions @ (directions.T @ (theta - mean))

    def penalty(self, prior: Prior, theta: Floats) -> float:
        """Minus the log of the prior density, up to a constant."""
        (mean,), (factor,) = self._assemble([prior])
        return float(np.sum(np.linalg.solve(factor, theta - mean) ** 2) / 2)

    def posteriors(self, priors: list[Prior], at: Quadratic) -> tuple[Floats, Floats, Floats]:
        """Each prior's log evidence, posterior mean, and a root of its posterior covariance."""
        means, factors = self._assemble(priors)
        values, vectors = np.linalg.eigh(at.information)
        seen = (vectors * np.sqrt(np.maximum(values, 0))).T @ factors
        identity = np.broadcast_to(np.eye(self.model.size), factors.shape)
        upper = np.linalg.qr(np.concatenate([seen, identity], axis=1), mode="r")
        roots = factors @ np.linalg.inv(upper)
        offsets = means - at.theta
        slopes = at.gradient - offsets @ at.information
        height = np.sum(offsets * (at.gradient + slopes), axis=1) / 2
        pull = np.vecmat(slopes, roots)
        volume = np.log(np.abs(np.diagonal(upper, axis1=1, axis2=2))).sum(axis=1)
        evidence = height + (pull**2).sum(axis=1) / 2 - volume
        return evidence, means + np.matvec(roots, pull), roots

    def _rivals(self, part: str, prior: Prior, at: Quadratic) -> tuple[list[Prior], Floats]:
        """The priors that differ from `prior` at most in one part, and their log evidence."""
        rivals = [prior._replace(**{part: candidate}) for candidate in self._candidates[part]]
        return rivals, self.posteriors(rivals, at)[0]

    def best(self, prior: Prior, at: Quadratic) -> Prior:
        """The prior with most evidence, found by changing one part at a time."""
        for part in reversed(Prior._fields):
            rivals, evidence = self._rivals(part, prior, at)
            if evidence.max() > evidence[rivals.index(prior)] + _CLEAR_LEAD:
                prior = rivals[evidence.argmax()]
        return prior

    def average(self, prior: Prior, at: Quadratic) -> tuple[Floats, Floats]:
        """Mean and covariance over the priors, so that bands include the doubt about smoothness.

        Each part is drawn by its evidence with the others held, and the draws are then reweighted.
        """
        rng = np.random.default_rng(0)
        parts, proposed = [], np.zeros(_DRAWS)
        for part in Prior._fields:
            rivals, evidence = self._rivals(part, prior, at)
            levels = (rng.permutation(_DRAWS) + 0.5) / _DRAWS
            drawn = np.searchsorted(np.cumsum(softmax(evidence)), levels)
            parts.append([getattr(rivals[k], part) for k in drawn])
            proposed += evidence[drawn]
        evidence, means, roots = self.posteriors(list(map(Prior, *parts, strict=True)), at)
        weights = softmax(evidence - proposed)
        mean = weights @ means
        spread = (means - mean).T * weights @ (means - mean)
        covariance = spread + np.tensordot(weights, roots @ roots.mT, 1)
        return self.model.sensor_terms.allowed(mean, covariance), covariance


def _powers(powers: tuple[int | None, ...]) -> _Gaussian:
    """The prior of the log of the common rate, and of the powers at the walls."""
    means = [1.0 if power is None else power for power in powers]
    widths = [0.7 if power is None else 1e-4 for power in powers]
    return _Gaussian(np.array([0.0, *means]), np.diag([1.0, *widths]))
