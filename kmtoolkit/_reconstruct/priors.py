"""Gaussian priors from very smooth to rough, and the choice between them by their evidence.

Each curve is a simple trend plus a Matérn process. In Laplace's approximation, which replaces the
log-likelihood by a quadratic, every prior's evidence and posterior cost one small solve.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from kmtoolkit._reconstruct.model import Model
from kmtoolkit._support.checks import Floats

# The Matérn lengths, in spreads of the data, and its sizes for log D2 and for the scaled drift.
_LENGTHS = (0.5, 1.5, 4.0)
_SIZES = {
    "noise": (0.02, 0.06, 0.2, 0.6, 2.0, 6.0),
    "drift": (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
}
# The sizes of the drift's terms in x^2 and x^3. Those in 1 and x are wide enough for any data.
_DRIFT_TRENDS = ((0, 0), (0.3, 0), (3, 0), (0.05, 0.05), (0.5, 0.5), (5, 5), (50, 50))
_WIDE = 50.0
# A smooth D2 vanishes at a wall with a whole power, which coarse data hardly see. None is free.
_POWERS = (None, 0, 1, 2, 3)
# A smaller lead in log evidence does not change the prior, so that the search ends.
_CLEAR_LEAD = 0.7
_DRAWS = 128


class Shape(NamedTuple):
    """The prior of one curve: a trend, and the length and size of the wiggles around it."""

    trend: Any
    length: float
    size: float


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


class Priors:
    """Every candidate prior of a model.

    Attributes
    ----------
    moderate
        A prior to start from: smooth, with room for two wells and for varying noise.
    roomy
        A prior that allows far more than most data ask for.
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
            noise, mild, strong = "flat", (0, 0), (0, 0)
            noise_trends, drift_trends = {noise: []}, {mild: [level]}
        # Cholesky factors of the covariances. The first coefficient is the log of the common rate.
        self._factors: dict[str, dict[Any, Floats]] = {
            "powers": {
                powers: np.diag([1.0, *(0.7 if power is None else 1e-4 for power in powers)])
                for powers in product(_POWERS, repeat=len(model.walls))
            },
            "noise": self._shapes("noise", noise_trends),
            "drift": self._shapes("drift", drift_trends),
        }
        free = (None,) * len(model.walls)
        # Beside a wall, the power of the distance lets the noise vary.
        gentle = Shape("flat", 1.0, 0.0) if model.walls else Shape(noise, 1.5, 0.2)
        self.moderate = Prior(free, gentle, Shape(mild, 1.5, 1.0))
        self.roomy = Prior(free, Shape(noise, 1.5, 0.6), Shape(strong, 1.5, 10.0))

    def _shapes(self, part: str, trends: dict[Any, list[Floats]]) -> dict[Shape, Floats]:
        basis, factors = self.model.basis, {}
        for length, size in [(1.0, 0.0), *product(_LENGTHS, _SIZES[part])]:
            r = np.sqrt(5) * basis.distances / length
            matern = (1 + r + r**2 / 3) * np.exp(-r)
            if part == "noise":  # The common rate is the level of log D2, so pin it at the centre.
                at_centre = matern[np.argmin(np.abs(basis.nodes))]
                matern = matern - np.outer(at_centre, at_centre)
            values, vectors = np.linalg.eigh(size**2 * matern)
            root = vectors * np.sqrt(np.maximum(values, 0) + 1e-7)
            for name, trend in trends.items():
                # QR gives the factor without squaring the trends, which are huge in heavy tails.
                stack = basis.from_nodes @ np.column_stack([*trend, root])
                factors[Shape(name, length, size)] = np.linalg.qr(stack.T, mode="r").T
        return factors

    def _assemble(self, priors: list[Prior]) -> tuple[Floats, Floats]:
        """The mean of each prior, and the Cholesky factor of its covariance."""
        size, start = self.model.size, 0
        means, factors = np.zeros((len(priors), size)), np.zeros((len(priors), size, size))
        means[:, self.model.powers] = [[1 if k is None else k for k in p.powers] for p in priors]
        for part, candidates in self._factors.items():
            blocks = np.array([candidates[getattr(prior, part)] for prior in priors])
            own = slice(start, start + blocks.shape[1])
            factors[:, own, own], start = blocks, own.stop
        return means, factors

    def whole(self, powers: Floats) -> Prior:
        """The `moderate` prior, with the power at each wall held at the nearest whole number."""
        return self.moderate._replace(powers=tuple(round(k) for k in np.clip(powers, 0, 3)))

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
        rivals = [prior._replace(**{part: candidate}) for candidate in self._factors[part]]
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
        return mean, spread + np.tensordot(weights, roots @ roots.mT, 1)
