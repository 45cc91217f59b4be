"""The Chapman-Kolmogorov test.

The Chapman-Kolmogorov equation says that the future reaches the past only through the present:
``<f(future) g(past)> = <<f | x> <g | x>>``. Subtract from f and g their regressions on the present
value x, and the products have mean zero and are uncorrelated in time, whatever the diffusion and
the sampling interval. An error in the regressions enters only as the product of two errors, so
the test has none of the memory that binning x would create.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc

from kmtoolkit._diagnose.record import sampled
from kmtoolkit._diagnose.steps import Steps, direction, size
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.statistics import sidak

LEAST_TRIPLES = 40
CLEAR_SCORE = 2.5  # Enough to say in what way a test that has failed did so.


@dataclass(frozen=True)
class MarkovTest:
    """`z` is the score of a step against the one before: positive if it tends to undo that."""

    p: float = np.nan
    z: float = np.nan
    sizes_cluster: bool = False
    profile: Floats = field(default_factory=lambda: np.empty((3, 0)))


def chapman_kolmogorov(steps: Steps) -> MarkovTest:
    """Test whether earlier values help to predict a step once the present one is known."""
    ahead, behind = steps.ahead, steps.behind
    backward, *earlier = (scores for scores, _ in steps.earlier)
    known = np.isfinite(backward)
    if known.sum() < LEAST_TRIPLES or steps.noiseless:
        return MarkovTest()
    future = [ahead.residual(feature(steps.forward)) for feature in (direction, size)]
    past = [behind.residual(feature(backward)) for feature in (direction, size)]
    products = [f * g for f in future for g in past]
    for scores in earlier:
        if np.isfinite(scores).sum() >= LEAST_TRIPLES:
            products.append(future[0] * behind.residual(direction(scores)))
            if scores is earlier[0]:
                products.append(future[1] * behind.residual(size(scores)))
    scores = whitened_sums(np.array(products), _rounding_memory(steps) * np.sqrt(known.sum()))
    # Noise and inertia show in the first score, which therefore gets half of the false alarms.
    p = sidak(chdtrc(1, scores[0] ** 2), chdtrc(len(scores) - 1, np.sum(scores[1:] ** 2)))
    sizes = max(scores[3], scores[5:6].sum())  # The two products of a size with a size.
    return MarkovTest(
        p,
        float(scores[0]),
        bool(sizes > max(abs(scores[0]), CLEAR_SCORE)),
        _profile(-past[0][known], future[0][known]),
    )


def _rounding_memory(steps: Steps) -> float:
    """The correlation between steps that rounding alone can cause."""
    share = (steps.record.rounding / steps.record.scale / (steps.stretch * steps.spread)) ** 2 / 12
    return float(np.mean(np.minimum(share, 0.5)))


def whitened_sums(products: Floats, tolerance: float = 0.0) -> Floats:
    """The sums of the rows as independent unit Gaussians, each moved `tolerance` towards zero."""
    covariance = products @ products.T
    norms = np.sqrt(np.diag(covariance)) + 1e-6
    correlation = covariance / np.outer(norms, norms) + 1e-6 * np.eye(len(norms))
    scores = np.linalg.solve(np.linalg.cholesky(correlation), products.sum(axis=1) / norms)
    return scores - np.clip(scores, -tolerance, tolerance)


def _profile(previous: Floats, following: Floats) -> Floats:
    """The mean step, with its error, in classes of the step before it."""
    classes = int(np.clip(len(previous) // 40, 3, 15))
    which = np.searchsorted(
        np.quantile(sampled(previous), np.arange(1, classes) / classes), previous
    )
    count = np.bincount(which)
    before, after, square = (
        np.bincount(which, v)[count > 1] / count[count > 1]
        for v in (previous, following, following**2)
    )
    errors = np.sqrt(np.maximum(square - after**2, 0) / (count[count > 1] - 1))
    return np.array([before, after, errors])
