"""Finds the step to which an instrument rounded its readings."""

import numpy as np

from kmtoolkit._support.checks import Floats

_EXAMINED = 4096
# Levels that were converted to another unit and printed again are off by a little.
_TOLERANCE = 0.12
# Rounding too fine to repeat this share of the values is far too fine to matter.
_LEAST_REPEATED = 0.05


def rounding_step(values: Floats) -> float:
    """The distance between the evenly spaced levels on which all `values` lie, or else 0."""
    some = values[:: max(1, len(values) // _EXAMINED) | 1]
    some = some[~np.isnan(some)]
    levels = np.unique(some)
    if len(levels) < 2 or len(levels) > (1 - _LEAST_REPEATED) * len(some):
        return 0.0
    gaps = np.diff(levels)
    gaps = gaps[gaps > 1e-6 * gaps.mean()]  # The same level, reached by different arithmetic.
    step = gaps[gaps < 1.5 * gaps.min()].mean()
    multiples = np.rint(gaps / step)
    step = gaps.sum() / multiples.sum()
    even = np.abs(gaps / step - multiples).max() < _TOLERANCE
    # Any set of numbers is made of multiples of a small enough step, but few of them are one.
    return float(step) if even and np.mean(multiples == 1) > _LEAST_REPEATED else 0.0
