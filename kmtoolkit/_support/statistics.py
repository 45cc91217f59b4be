"""Small pieces of statistics that several tests share."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import betainc

from kmtoolkit._support.checks import Floats


def legendre_scores(uniform: Floats, degree: int) -> Floats:
    """The Legendre polynomials of degrees 1 to `degree` on (0, 1), one a column.

    For a uniform variable they are uncorrelated, with mean 0 and variance 1.
    """
    norms = np.sqrt(2 * np.arange(1, degree + 1) + 1)
    return np.multiply(legvander(2 * uniform - 1, degree)[:, 1:], norms)


def sidak(*p_values: float) -> float:
    """The chance that the least of this many independent p-values is as small (Šidák's rule)."""
    # This is 1 - (1 - p)^n, with no loss of digits at a tiny p.
    return float(betainc(1, len(p_values), np.minimum(np.min(p_values), 1.0)))
