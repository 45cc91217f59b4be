"""The exponential of a stiff operator, by exp's (5, 6) Padé form, which damps all fast modes."""

from functools import cache

import numpy as np

from kmtoolkit._process.precise import many_digits


@cache
def pade() -> tuple[np.ndarray, np.ndarray]:
    """Poles and weights in (R(z) - 1)/z = Re sum(w / (z - p)), R being the Padé form."""
    with many_digits() as mp:
        above, below = mp.pade([1 / mp.factorial(j) for j in range(12)], 5, 6)
        above, below = (np.polynomial.Polynomial(np.array(c, object)) for c in (above, below))
        slope = below.deriv()
        poles = [mp.mpc(z) for z in np.roots(below.coef[::-1].astype(float)) if z.imag > 0]
        for _ in range(3):
            poles = [z - below(z) / slope(z) for z in poles]
        weights = [2 * above(z) / (z * slope(z)) for z in poles]
    return np.array(poles, complex), np.array(weights, complex)
