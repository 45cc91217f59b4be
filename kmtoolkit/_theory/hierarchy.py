"""Exact moments for linear drift and quadratic noise, where Eq. 10 closes into Eq. 25.

The printed solutions are 0/0 at resonances and cancel at short tau. The matrix exponential of
Eq. 25, written for x - x0, does neither. Jumps keep the equations closed if their moments are
polynomials too, as those of a constant rate and size are.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import perm

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.expressions import derivative, polynomial
from kmtoolkit._theory.landscape import coefficients_of

_ORDERS_CHECKED = 6  # Jumps that keep the hierarchy closed so far keep it closed for good.


@lru_cache(maxsize=256)
def closed_hierarchy(p: Process) -> bool:
    """Whether Eq. 25 holds: each intrinsic D_k is a polynomial of degree k at most."""
    polynomials = []
    for k in range(1, 1 + (_ORDERS_CHECKED if p.jumps else 2)):
        terms = coefficients_of(p, p.intrinsic(k))
        if terms is None or terms[k + 1 :].any():
            return False
        polynomials.append(terms)
    # A wall that has to reflect or stop paths adds a boundary term to Eq. 10.
    for end, inward in zip(p.bounds, (1, -1), strict=True):
        if math.isfinite(end):
            drift, noise = (c * end ** np.arange(len(c)) for c in polynomials[:2])
            if p.jumps or abs(noise.sum()) > 1e-12 * np.abs(noise).sum():
                return False
            if inward * drift.sum() < -1e-12 * np.abs(drift).sum():
                return False
    return True


def _bands(p: Process, origins: Floats, top: int) -> Floats:
    """G[n, n - d], shaped (d, n, origin), where d<y^n>/dt = sum_j G[n, j] <y^j>, y = x - origin."""
    highest = top if p.jumps else 2
    bands = np.zeros((highest + 1, top + 1, len(origins)))
    for k in range(1, highest + 1):
        ways = perm(np.arange(top + 1), k)[:, None]
        for i in range(min(len(polynomial(p.intrinsic(k)) or ()), k + 1)):
            slope = p.evaluate(derivative(p.intrinsic(k), i), origins)
            bands[k - i] += ways * slope / math.factorial(i)
    return bands


def _propagator(p: Process, origins: Floats, tau: float, top: int) -> Floats:
    """exp(tau G), shaped (n, j, origin)."""
    bands = _bands(p, origins, top)
    rates = bands[0, :, 0]
    # Only the diagonal limits the step, because the rest of G is nilpotent.
    halvings = max(0, math.frexp(4 * np.abs(rates).max() * tau)[1])
    step = math.ldexp(tau, -halvings)
    diagonal = np.arange(top + 1)
    result = np.zeros((top + 1, top + 1, len(origins)))
    result[diagonal, diagonal] = 1
    for term in range(top + 11, 0, -1):  # Taylor's series by Horner's rule
        product = (step / term * rates)[:, None, None] * result
        for d in range(1, len(bands)):
            product[d:, :-d] += step / term * bands[d, d:, None] * result[:-d, :-d]
        result = product
        result[diagonal, diagonal] += 1
    for _ in range(halvings):
        step *= 2
        # Row by row, so that a high moment that overflows does not spoil the lower ones.
        for i in range(top, 0, -1):
            result[i, :i] = np.einsum("jx,jkx->kx", result[i, : i + 1], result[: i + 1, :i])
        result[diagonal, diagonal] = np.exp(step * rates)[:, None]
    return result


def exact_moments(p: Process, x0: Floats, tau: float, top: int, centred: bool) -> Floats:
    """Rows 0 to `top` of <(x - x0)^k>, or of <x^k> if not `centred`."""
    with np.errstate(all="ignore"):
        if not centred:
            matrix = _propagator(p, np.zeros(1), tau, top)[:, :, 0]
            return np.array([np.polyval(matrix[k, k::-1], x0) for k in range(top + 1)])
        result = np.empty((top + 1, len(x0)))
        block = max(16, 50_000 // (top + 1) ** 2)
        for i in range(0, len(x0), block):
            result[:, i : i + block] = _propagator(p, x0[i : i + block], tau, top)[:, 0]
        return result
