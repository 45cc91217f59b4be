"""How far successive samples are from independence, with or without a linear correlation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, xlogy

from kmtoolkit._diagnose.markov import whitened_sums
from kmtoolkit._diagnose.record import Record, ranks, wrap
from kmtoolkit._diagnose.significance import STRICT_LEVEL
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.statistics import legendre_scores, sidak

_MODES = 4


@dataclass(frozen=True)
class Dependence:
    """`monotone` is the rank correlation. The slowest mode of a diffusion is monotone and does not
    oscillate, so its samples are never `anticorrelated`, nor dependent in a way `not_monotone`.

    `reversible_p` is the p-value that pairs look the same forwards and backwards in time.
    """

    p: float
    relative_entropy: float
    monotone: float
    anticorrelated: bool
    not_monotone: bool
    reversible_p: float


def dependence(record: Record) -> Dependence:
    """Test successive samples for independence, and measure their mutual information."""
    n = record.size
    both = ranks(np.concatenate([record.now, record.next]))
    before, after = ranks(both[:n]), ranks(both[n:])
    circular = record.period is not None
    # Under independence these correlations are independent Gaussians of variance 1 / n.
    modes = _modes(before, circular).T @ _modes(after, circular) / n
    squares = n * modes**2
    leading = 2 if circular else 1
    first = squares.diagonal()[:leading].sum()
    p = sidak(chdtrc(leading, first), chdtrc(_MODES**2 - leading, squares.sum() - first))
    monotone, margin = float(modes.diagonal()[:leading].mean()), 3 / np.sqrt(n)
    anticorrelated = bool(p < STRICT_LEVEL and monotone < -margin)
    not_monotone = bool(p < STRICT_LEVEL and np.linalg.norm(modes, 2) > 2 * abs(monotone) + margin)
    entropy, reversible_p = (
        _mutual_information(before, after, circular),
        _reversibility(record, both),
    )
    return Dependence(p, entropy, monotone, anticorrelated, not_monotone, reversible_p)


def _reversibility(record: Record, both: Floats) -> float:
    """Test the detailed balance that every diffusion on a line has in its steady state.

    The terms of a reversible diffusion are anticorrelated, so the test errs on the safe side.
    """
    restarts = np.count_nonzero(np.isnan(record.at(-1))) - 1
    # A circle can carry a current, and so can many runs that relax from their starts.
    if record.series.period or 1000 * restarts**2 > record.size:
        return np.nan
    # In Gaussian scores the tails, where jumps land, keep their weight.
    z0, z1 = np.split(np.clip(ndtri(both), -3.0, 3.0), 2)
    terms = np.array([z0 * z1 * (z1 - z0), z0 * z1 * (z1**2 - z0**2)])
    return float(chdtrc(len(terms), np.sum(whitened_sums(terms) ** 2)))


def _modes(uniform: Floats, circular: bool) -> Floats:
    """Orthonormal functions of a uniform variable, slowest first."""
    if circular:
        angles = 2 * np.pi * np.outer(uniform, np.arange(1, _MODES // 2 + 1))
        return np.sqrt(2) * np.stack([np.cos(angles), np.sin(angles)], -1).reshape(-1, _MODES)
    return legendre_scores(uniform, _MODES)


def _mutual_information(before: Floats, after: Floats, circular: bool) -> float:
    """That of a reference with the same correlation, plus the binned divergence from it.

    Plain binning saturates once a step is shorter than a bin. Here the bins hold the step.
    """
    n = len(before)
    bins = max(2, round(0.8 * n ** (1 / 3)))
    if circular:
        step = wrap(after - before, 1.0) + 0.5
        edges = np.concatenate([[0], np.quantile(step, np.arange(1, bins) / bins), [1]])
        reference = 0.0
    else:
        z0, z1 = ndtri(before), ndtri(after)
        rho = np.clip(z0 @ z1 / (z0 @ z0), -1 + 1e-12, 1 - 1e-12)
        step = ndtr((z1 - rho * z0) / np.sqrt(1 - rho**2))
        # Narrower bins in the middle and in the tails, where non-Gaussian steps collect.
        edges = ndtr(np.concatenate([[-np.inf], np.linspace(-3, 3, bins + 1)[1:-1], [np.inf]]))
        reference = -np.log1p(-(rho**2)) / 2
    cells = (before * bins).astype(int) * bins + np.searchsorted(edges[1:-1], step)
    share = np.bincount(cells, minlength=bins**2).reshape(bins, bins) / n
    expected = share.sum(axis=1, keepdims=True) * np.maximum(np.diff(edges), 1 / n**2)
    bias = (np.count_nonzero(share) - bins) / (2 * n)
    return max(0.0, float(reference + xlogy(share, share / expected).sum() - bias))
