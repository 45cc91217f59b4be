"""What the pairs say about the sampling interval itself."""

import numpy as np

from kmtoolkit._estimate.sums import Sums
from kmtoolkit._support.checks import Floats

_SIGNIFICANT = 3.5
_FEWEST_PAIRS = 30


def look_independent(sums: Sums, x0: Floats) -> bool:
    """Whether a pair's end is unrelated to its start, which has mean `x0` in each bin.

    The slope uses every pair. Ranks, from a sample, are proof against heavy tails, and
    their distances from the middle reveal a dependence that leaves the mean alone.
    """
    if sums.sample.shape[1] < _FEWEST_PAIRS:
        return False
    used = sums.counts > 0
    weights = sums.counts[used] / sums.counts.sum()
    mean, variance, covariance = (column[used] for column in sums.power(1))
    start, step = x0[used] - weights @ x0[used], mean - weights @ mean
    start_variance = weights @ (start**2 + sums.position()[1][used])
    mixed = weights @ (start * step + covariance)
    end_variance = start_variance + 2 * mixed + weights @ (step**2 + variance)
    correlation = (start_variance + mixed) / np.sqrt(start_variance * end_variance)
    if not abs(correlation) < max(_SIGNIFICANT / np.sqrt(sums.counts.sum()), 0.002):
        return False
    ranks = np.array([_ranks(values) for values in sums.sample])
    related = np.atleast_2d(np.corrcoef(np.concatenate([ranks, np.abs(ranks)])))[::2, 1::2]
    return not np.any(np.abs(related) > _SIGNIFICANT / np.sqrt(ranks.shape[1]))


def _ranks(values: Floats) -> Floats:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2 - len(values) / 2)[inverse]


def drift_share(sums: Sums, errors: Floats) -> float:
    """The share of the squared increments that their mean explains. It vanishes as tau -> 0."""
    used = np.isfinite(errors)
    mean, variance, _ = (column[used] for column in sums.power(1))
    weights = sums.counts[used]
    return float(weights @ (mean**2 - errors[used] ** 2) / (weights @ (mean**2 + variance)))
