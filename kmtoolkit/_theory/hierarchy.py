"""Exact moments for linear drift and quadratic noise, where Eq. 10 closes into Eq. 25.

The printed solutions are 0/0 at resonances and cancel at short tau. The matrix exponential of
Eq. 25, written for x - x0, does neither.
"""

import math
from functools import lru_cache

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.landscape import coefficients_of


@lru_cache(maxsize=256)
def closed_hierarchy(p: Process) -> tuple[float, float] | None:
    """The leading coefficients (-a, A) of D1 and D2 if Eq. 25 holds, else None."""
    drift, noise = coefficients_of(p, p.drift), coefficients_of(p, p.diffusion)
    if drift is None or noise is None or drift[2:].any() or noise[3:].any():
        return None
    # A wall that has to reflect or stop paths adds a boundary term to Eq. 10.
    for end, inward in zip(p.bounds, (1, -1), strict=True):
        if math.isfinite(end):
            drift_terms, noise_terms = (c * end ** np.arange(len(c)) for c in (drift, noise))
            if abs(noise_terms.sum()) > 1e-12 * np.abs(noise_terms).sum():
                return None
            if inward * drift_terms.sum() < -1e-12 * np.abs(drift_terms).sum():
                return None
    return float(drift[1:2].sum()), float(noise[2:3].sum())


def _propagator(
    p: Process, leading: tuple[float, float], origins: Floats, tau: float, top: int
) -> Floats:
    """exp(tau G), shaped (n, j, origin), where d<y^n>/dt = sum_j G[n, j] <y^j>, y = x - origin."""
    n = np.arange(top + 1.0)
    rates = n * ((n - 1) * leading[1] + leading[0])
    # Only the diagonal limits the step, because the rest of G is nilpotent.
    halvings = max(0, math.frexp(4 * np.abs(rates).max() * tau)[1])
    step = math.ldexp(tau, -halvings)
    column = n[:, None, None]
    one_below = (step * column * ((column - 1) * p.D2(origins, 1) + p.D1(origins)))[1:]
    two_below = (step * column * (column - 1) * p.D2(origins))[2:]
    diagonal = np.arange(top + 1)
    result = np.zeros((top + 1, top + 1, len(origins)))
    result[diagonal, diagonal] = 1
    for term in range(top + 11, 0, -1):  # Taylor's series by Horner's rule
        product = (step / term * rates)[:, None, None] * result
        product[1:, :-1] += one_below / term * result[:-1, :-1]
        product[2:, :-2] += two_below / term * result[:-2, :-2]
        result = product
        result[diagonal, diagonal] += 1
    for _ in range(halvings):
        step *= 2
        # Row by row, so that a high moment that overflows does not spoil the lower ones.
        for i in range(top, 0, -1):
            result[i, :i] = np.einsum("jx,jkx->kx", result[i, : i + 1], result[: i + 1, :i])
        result[diagonal, diagonal] = np.exp(step * rates)[:, None]
    return result


def exact_moments(
    p: Process, leading: tuple[float, float], x0: Floats, tau: float, top: int, centred: bool
) -> Floats:
    """Rows 0 to `top` of <(x - x0)^k>, or of <x^k> if not `centred`."""
    with np.errstate(all="ignore"):
        if not centred:
            matrix = _propagator(p, leading, np.zeros(1), tau, top)[:, :, 0]
            return np.array([np.polyval(matrix[k, k::-1], x0) for k in range(top + 1)])
        result = np.empty((top + 1, len(x0)))
        block = max(16, 50_000 // (top + 1) ** 2)
        for i in range(0, len(x0), block):
            result[:, i : i + block] = _propagator(p, leading, x0[i : i + block], tau, top)[:, 0]
        return result
