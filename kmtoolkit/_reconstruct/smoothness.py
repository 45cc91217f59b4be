"""Gaussian priors from very smooth to rough, and the choice between them by their evidence.

Each curve is a simple trend plus a Matérn process. With the log-likelihood replaced by a parabola,
every prior's evidence and posterior cost one small solve.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from kmtoolkit._reconstruct.model import Model
from kmtoolkit._support.checks import Floats

# One candidate for each part: the powers at the walls, the shape of log D2, and the drift.
type Choice = tuple[int, ...]

_LENGTHS = (0.5, 1.5, 4.0)
_NOISE_SIZES = (0.02, 0.06, 0.2, 0.6, 2.0, 6.0)
_DRIFT_SIZES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
# The sizes of the terms in x^2 and x^3.
_DRIFT_TERMS = ((0, 0), (0.3, 0), (3, 0), (0.05, 0.05), (0.5, 0.5), (5, 5), (50, 50))
# Means and widths. A smooth D2 vanishes at a wall with a whole power, which coarse data hardly see.
_POWERS = ((1.0, 0.7), (0.0, 1e-4), (1.0, 1e-4), (2.0, 1e-4), (3.0, 1e-4))
_DRAWS = 128


@dataclass(frozen=True)
class Parabola:
    """The gradient and information of the log-likelihood at `theta`."""

    theta: Floats
    gradient: Floats
    information: Floats


class Priors:
    """The candidates for each part, as means and Cholesky factors.

    Attributes
    ----------
    moderate
        A choice to start from: smooth, with room for two wells and for varying noise.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        z = model.basis.nodes
        none, level = np.zeros((len(z), 1)), np.full((len(z), 1), 50.0)
        noise_trends, drift_trends = [none], [level]
        if not model.basis.periodic:
            tilt, bowls = np.arcsinh(z), [np.log1p(z**2 / c) for c in (2, 8)]
            noise_trends += [0.5 * np.column_stack(t) for t in ([tilt], bowls, [tilt, *bowls])]
            drift_trends = [
                np.column_stack([level, 50 * z, a * z**2, b * z**3]) for a, b in _DRIFT_TERMS
            ]
        powers = np.array([[(0.0, 1.0), *p] for p in product(_POWERS, repeat=len(model.walls))])
        noise = self._curves(noise_trends, _NOISE_SIZES, pinned=True)
        drift = self._curves(drift_trends, _DRIFT_SIZES, pinned=False)
        self._level_means = powers[..., 0]
        self._parts = [
            np.array([np.diag(widths) for widths in powers[..., 1]]),
            *(np.array(list(part.values())) for part in (noise, drift)),
        ]
        self.moderate: Choice = (
            0,
            0 if model.walls else list(noise).index((len(noise_trends) - 1, 1.5, 0.2)),
            list(drift).index((len(drift_trends) * 4 // 7, 1.5, 1.0)),
        )
        self._roomy = (
            list(noise).index((len(noise_trends) - 1, 1.5, 0.6)),
            list(drift).index((len(drift_trends) * 5 // 7, 1.5, 10.0)),
        )

    def _curves(
        self, trends: list[Floats], sizes: tuple[float, ...], pinned: bool
    ) -> dict[tuple[int, float, float], Floats]:
        """Factors by trend, length and size. The common rate is the level of a `pinned` curve."""
        basis, factors = self.model.basis, {}
        for length, size in [(1.0, 0.0), *product(_LENGTHS, sizes)]:
            r = np.sqrt(5) * basis.distances / length
            matern = (1 + r + r**2 / 3) * np.exp(-r)
            pin = matern[np.argmin(np.abs(basis.nodes))] * pinned
            values, vectors = np.linalg.eigh(size**2 * (matern - np.outer(pin, pin)))
            root = vectors * np.sqrt(np.maximum(values, 0) + 1e-7)
            for k, trend in enumerate(trends):
                # QR gives the factor without squaring the trends, which are huge in heavy tails.
                stack = basis.from_nodes @ np.hstack([trend, root])
                factors[k, length, size] = np.linalg.qr(stack.T).R.T
        return factors

    def _assemble(self, choices: list[Choice]) -> tuple[Floats, Floats]:
        size, picks = self.model.size, np.array(choices).T
        means, factors = np.zeros((len(choices), size)), np.zeros((len(choices), size, size))
        means[:, : self._level_means.shape[1]] = self._level_means[picks[0]]
        start = 0
        for part, picked in zip(self._parts, picks, strict=True):
            block = slice(start, start + part.shape[1])
            factors[:, block, block], start = part[picked], block.stop
        return means, factors

    def whole(self, powers: Floats) -> Choice:
        """The `moderate` choice, with the power at each wall held at the nearest whole number."""
        distances = np.abs(self._level_means[:, 1:] - powers).sum(axis=1)
        free = (np.diagonal(self._parts[0], axis1=1, axis2=2)[:, 1:] > 0.1).any(axis=1)
        return _with(self.moderate, 0, int(np.where(free, np.inf, distances).argmin()))

    def penalty(self, choice: Choice, theta: Floats) -> float:
        """Minus the log of the prior density, up to a constant."""
        means, factors = self._assemble([choice])
        return float(np.sum(np.linalg.solve(factors[0], theta - means[0]) ** 2) / 2)

    def posteriors(self, choices: list[Choice], at: Parabola) -> tuple[Floats, Floats, Floats]:
        """Each prior's log evidence, posterior mean, and a root of its posterior covariance."""
        means, factors = self._assemble(choices)
        values, vectors = np.linalg.eigh(at.information)
        seen = (vectors * np.sqrt(np.maximum(values, 0))).T @ factors
        identity = np.broadcast_to(np.eye(self.model.size), factors.shape)
        upper = np.linalg.qr(np.concatenate([seen, identity], axis=1), mode="r")
        roots = factors @ np.linalg.inv(upper)
        offsets = means - at.theta
        slopes = at.gradient - offsets @ at.information
        height = np.sum(offsets * (at.gradient + slopes), axis=1) / 2
        pull = np.einsum("ci,cij->cj", slopes, roots)
        volume = np.log(np.abs(np.diagonal(upper, axis1=1, axis2=2))).sum(axis=1)
        evidence = height + (pull**2).sum(axis=1) / 2 - volume
        return evidence, means + np.einsum("cij,cj->ci", roots, pull), roots

    def unassuming(self, choice: Choice, at: Parabola) -> tuple[Floats, Floats]:
        """Mean and covariance under a prior that allows far more than the evidence asks for."""
        _, (mean,), (root,) = self.posteriors([(choice[0], *self._roomy)], at)
        return mean, root @ root.T

    def peak(self, choice: Choice, at: Parabola) -> Floats:
        return self.posteriors([choice], at)[1][0]

    def _evidence(self, part: int, choice: Choice, at: Parabola) -> Floats:
        """The log evidence of every candidate for one part, with the others held."""
        choices = [_with(choice, part, k) for k in range(len(self._parts[part]))]
        return self.posteriors(choices, at)[0]

    def best(self, choice: Choice, at: Parabola) -> Choice:
        """The prior with most evidence. A slight lead does not count, so that the search ends."""
        for part in (2, 1, 0):
            evidence = self._evidence(part, choice, at)
            if evidence.max() > evidence[choice[part]] + 0.7:
                choice = _with(choice, part, int(evidence.argmax()))
        return choice

    def average(self, choice: Choice, at: Parabola) -> tuple[Floats, Floats]:
        """Mean and covariance over the priors, so that bands include the doubt about smoothness.

        Each part is drawn by its evidence with the others held, and the draws are then reweighted.
        """
        rng = np.random.default_rng(0)
        draws, proposed = [], np.zeros(_DRAWS)
        for part in range(len(choice)):
            evidence = self._evidence(part, choice, at)
            cumulative = np.cumsum(np.exp(evidence - evidence.max()))
            levels = (rng.permutation(_DRAWS) + 0.5) / _DRAWS * cumulative[-1]
            draws.append(np.searchsorted(cumulative, levels))
            proposed += evidence[draws[-1]]
        evidence, means, roots = self.posteriors(list(zip(*draws, strict=True)), at)
        weights = np.exp(evidence - proposed - (evidence - proposed).max())
        weights /= weights.sum()
        mean = weights @ means
        spread = (means - mean).T * weights @ (means - mean)
        return mean, spread + np.tensordot(weights, roots @ roots.swapaxes(1, 2), 1)


def _with(choice: Choice, part: int, candidate: int) -> Choice:
    return (*choice[:part], candidate, *choice[part + 1 :])
