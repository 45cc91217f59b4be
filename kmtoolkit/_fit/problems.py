"""Reasons for doubt that lie in how the search ended."""

from collections.abc import Iterator

import numpy as np

from kmtoolkit._fit.optimise import Maximum
from kmtoolkit._support.checks import Floats

# A value within this many standard errors of a limit is on it.
_TOUCHING = 1e-3


def search_problems(top: Maximum, root: Floats) -> Iterator[str]:
    """`root` is a square root of the covariance of theta."""
    if not top.converged:
        yield (
            "The search did not converge, so these values may not be the best. The model may "
            "not suit the data, or may have more parameters than they can fix."
        )
    slacks, slopes = top.family.slacks(top.theta, np.zeros(0))
    touching = slacks < _TOUCHING * np.linalg.norm(slopes @ root, axis=1)
    # An extra parameter at its end is no problem: a sensor may well have no noise.
    for i, limit in enumerate(top.family.limits):
        if i in top.binding or touching[i]:
            yield (
                f"The fit is at the limit of the constraint {limit}, where errors are only "
                "rough. A simpler model, or another, may suit the data better."
            )
    if any(i >= len(slacks) for i in top.binding):
        yield "The fit is at a limit: the noise vanishes at the data's edge. Errors are rough."
