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

from kmtoolkit._diagnose.significance import MARKOV_LEVEL
from kmtoolkit._diagnose.steps import Steps, direction, size
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.statistics import sidak

LEAST_TRIPLES = 40
_EARLIER = ((-1, -2), (-2, -3), (-3, -6))  # Earlier steps, by the offsets of their two ends.


@dataclass(frozen=True)
class MarkovTest:
    """`reversal` is the correlation of a step with the one before, negated, and `z` its score."""

    p: float = np.nan
    reversal: float = np.nan
    z: float = np.nan
    sizes_cluster: bool = False
    profile: Floats = field(default_factory=lambda: np.empty((3, 0)))


def chapman_kolmogorov(steps: Steps) -> MarkovTest:
    """Test whether earlier values help to predict a step once the present one is known."""
    ahead, behind = steps.ahead, steps.smoother(-1)
    backward, _ = steps.standardised(0, -1, behind)
    known = np.isfinite(backward)
    if known.sum() < LEAST_TRIPLES or steps.noiseless:
        return MarkovTest()
    future = [ahead.residual(feature(steps.forward)) for feature in (direction, size)]
    past = [behind.residual(feature(backward)) for feature in (direction, size)]
    products = [f * g for f in future for g in past]
    for start, stop in _EARLIER:
        earlier, _ = steps.standardised(start, stop, behind)
        if np.isfinite(earlier).sum() >= LEAST_TRIPLES:
            products.append(future[0] * behind.residual(direction(earlier)))
            if stop == -2:
                products.append(future[1] * behind.residual(size(earlier)))
    scores = whitened_sums(np.array(products), _rounding_memory(steps) * np.sqrt(known.sum()))
    # Noise and inertia show in the first score, which therefore gets half of the false alarms.
    p = sidak(chdtrc(1, scores[0] ** 2), chdtrc(len(scores) - 1, np.sum(scores[1:] ** 2)))
    norm = np.sqrt(np.sum(future[0][known] ** 2) * np.sum(past[0] ** 2))
    return MarkovTest(
        p,
        float(products[0].sum() / (norm or 1.0)),
        float(scores[0]),
        bool(max(scores[3], scores[5:6].sum()) > max(abs(scores[0]), 2.5)),
        _profile(-past[0][known], future[0][known]),
    )


def _rounding_memory(steps: Steps) -> float:
    """The correlation between steps that rounding alone can cause."""
    record = steps.record
    stretch = 1.0 if record.period else 1 + (record.now / 3) ** 2
    share = record.resolution**2 / (12 * stretch * steps.spread**2)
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
    which = np.searchsorted(np.quantile(previous, np.arange(1, classes) / classes), previous)
    count = np.bincount(which)
    before, after, square = (
        np.bincount(which, v)[count > 1] / count[count > 1]
        for v in (previous, following, following**2)
    )
    errors = np.sqrt(np.maximum(square - after**2, 0) / (count[count > 1] - 1))
    return np.array([before, after, errors])


def measurement_noise(steps: Steps, memory: MarkovTest) -> float:
    """The standard deviation of the white noise that would make steps undo each other so much.

    Noise leaves the autocorrelations c1 and c2 in their ratio and lowers both, so its share of the
    variance is 1 - c1^2 / c2. The partial correlation stands in for c2, as it is free of the
    curvature that a nonlinear drift gives the autocorrelation.
    """
    if not (memory.p < MARKOV_LEVEL and memory.z > 3):
        return 0.0
    record = steps.record
    change = record.difference(record.next, record.now)
    unexplained = np.mean(steps.ahead.residual(change) ** 2)
    c1 = 1.0 if record.period else np.corrcoef(record.now, record.next)[0, 1]
    partial = memory.reversal * unexplained
    c2 = c1**2 + (0.0 if record.period else partial / np.var(record.now))
    return float(record.scale * np.sqrt(partial / c2)) if 0 < c2 <= c1 + 0.05 else 0.0
