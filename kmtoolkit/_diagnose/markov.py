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

from kmtoolkit._diagnose.levels import either
from kmtoolkit._diagnose.steps import Steps, direction, size
from kmtoolkit._support.checks import Floats

LEAST_TRIPLES = 40
_EARLIER = ((-1, -2), (-2, -3), (-3, -6))


def _empty() -> Floats:
    return np.empty(0)


@dataclass(frozen=True)
class Memory:
    """`reversal` is the correlation of a step with the one before, negated, and `z` its score."""

    p: float = np.nan
    reversal: float = np.nan
    z: float = np.nan
    sizes_cluster: bool = False
    previous: Floats = field(default_factory=_empty)
    following: Floats = field(default_factory=_empty)
    errors: Floats = field(default_factory=_empty)


def chapman_kolmogorov(steps: Steps) -> Memory:
    """Test whether earlier values help to predict a step once the present one is known."""
    ahead, behind = steps.ahead, steps.smoother(-1)
    backward, _ = steps.standardised(0, -1, behind)
    known = np.isfinite(backward)
    if known.sum() < LEAST_TRIPLES or steps.noiseless:
        return Memory()
    future = [ahead.residual(feature(steps.forward)) for feature in (direction, size)]
    past = [behind.residual(feature(backward)) for feature in (direction, size)]
    products = [f * g for f in future for g in past]
    for start, stop in _EARLIER:
        earlier, _ = steps.standardised(start, stop, behind)
        if np.isfinite(earlier).sum() >= LEAST_TRIPLES:
            products.append(future[0] * behind.residual(direction(earlier)))
            if stop == -2:
                products.append(future[1] * behind.residual(size(earlier)))
    scores = gaussian_scores(np.array(products), _rounding_memory(steps) * np.sqrt(known.sum()))
    # Noise and inertia show in the first score, which therefore gets half of the false alarms.
    p = either(chdtrc(1, scores[0] ** 2), chdtrc(len(scores) - 1, np.sum(scores[1:] ** 2)))
    norm = np.sqrt(np.sum(future[0][known] ** 2) * np.sum(past[0] ** 2))
    return Memory(
        p,
        float(products[0].sum() / (norm or 1.0)),
        float(scores[0]),
        bool(max(scores[3], scores[5:6].sum()) > max(abs(scores[0]), 2.5)),
        *_profile(-past[0][known], future[0][known]),
    )


def _rounding_memory(steps: Steps) -> float:
    """The correlation between steps that rounding alone can cause."""
    record = steps.record
    stretch = 1.0 if record.period else 1 + (record.now / 3) ** 2
    share = record.resolution**2 / (12 * stretch * steps.spread**2)
    return float(np.mean(np.minimum(share, 0.5)))


def gaussian_scores(products: Floats, tolerance: float = 0.0) -> Floats:
    """The sums of the rows as independent unit Gaussians, each moved `tolerance` towards zero."""
    covariance = products @ products.T
    norms = np.sqrt(np.diag(covariance)) + 1e-6
    correlation = covariance / np.outer(norms, norms) + 1e-6 * np.eye(len(norms))
    scores = np.linalg.solve(np.linalg.cholesky(correlation), products.sum(axis=1) / norms)
    return scores - np.clip(scores, -tolerance, tolerance)


def _profile(previous: Floats, following: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean step, with its error, in classes of the step before it."""
    classes = int(np.clip(len(previous) // 40, 3, 15))
    which = np.searchsorted(np.quantile(previous, np.arange(1, classes) / classes), previous)
    count = np.bincount(which)
    before, after, square = (
        np.bincount(which, v)[count > 1] / count[count > 1]
        for v in (previous, following, following**2)
    )
    return before, after, np.sqrt(np.maximum(square - after**2, 0) / (count[count > 1] - 1))
