"""Errors that hold when the model is not true: the sandwich, with scores summed over blocks."""

import numpy as np

from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._support.checks import Floats

# Blocks are lengthened while that adds this share to a variance, but at least so many must fit.
_STILL_GROWING, _FEWEST_BLOCKS = 1.1, 10
# The first blocks are this power of the count long: longer than is best for the variance, since
# too short a block gives too narrow an interval.
_FIRST_BLOCK = 0.6
# Scores are taken over this share of a standard error.
_STEP = 1e-3


def block_covariance(terms: Floats, length: int) -> Floats:
    """The covariance of the rows' sums, from all blocks of a `length` (Bartlett's window)."""
    if length > 1:
        sums = np.cumsum(np.pad(terms, ((0, 0), (length, length - 1))), axis=1)
        terms = (sums[:, length:] - sums[:, :-length]) / np.sqrt(length)
    return terms @ terms.T


def robust_root(estimate: Estimate, root: Floats) -> Floats:
    """The errors that the scatter of the scores gives, in place of the curvature's `root`.

    No error is made smaller: a model that is known to be wrong has earned no more trust.
    """
    here = estimate.in_order(estimate.maximum.theta)
    scores = here.scores(root, _STEP)[here.weights > 0].T
    scores = scores - scores.mean(axis=1, keepdims=True)
    count = scores.shape[1]
    length = min(round(count**_FIRST_BLOCK), count // _FEWEST_BLOCKS)
    covariance = block_covariance(scores, length)
    while 2 * length * _FEWEST_BLOCKS <= count:
        shorter, length = covariance, 2 * length
        covariance = block_covariance(scores, length)
        if (np.diag(covariance) <= _STILL_GROWING * np.diag(shorter)).all():
            break
    # Taking off the mean costs a block's share, and `in_order` may hold only part of the record.
    whole = estimate.maximum.evaluation.weights.sum() / (count - length)
    # Few blocks call for Student's quantile, which is about this much above the normal one.
    student = 1 + length / count
    sizes, axes = np.linalg.eigh(covariance * whole * student**2)
    return root @ axes * np.sqrt(np.maximum(sizes, 1))
