"""What jumps add to the theory: how far they carry a path, and how they act on functions."""

import math
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
from kmtoolkit._theory.panels import gauss, quadrature

_WIDTH = 9.0  # In standard deviations: a longer jump is rarer than rounding.
_POINTS = 44  # Gauss points that integrate a Gaussian of that width times a polynomial.
_SHORT, _FEWER_POINTS = 6.0, 26  # An element of so few standard deviations needs only so many.
_MOST_MIRRORS = 20  # After so many trips across a bounded domain, a jump lands anywhere alike.
_STAGES = 16
# The jumps that count for a range: a rare one still makes the high moments at a short tau, and
# many of them act as diffusion, which is surveyed apart.
_COUNTED = (0.01, 10.0)


def jump_range(p: Process, start: float, side: int, tau: float, folds: float) -> float:
    """The point that jumps pass, down (`side` 0) or up (1), with a chance below exp(-folds).

    It is Chernoff's bound, taken in stages since the law of the jumps may change on the way.
    """
    sign, (low, high) = 2 * side - 1, p.bounds
    for _ in range(_STAGES):
        rate, size, mean = map(float, p.jump_law(start))
        if not (length := math.hypot(size, mean)) > 0:
            break
        tilts = np.geomspace(0.1, 8, 30) / length
        growth = np.expm1(sign * tilts * mean + (tilts * size) ** 2 / 2)
        distance = ((folds + np.clip(rate * tau, *_COUNTED) * growth) / tilts).min()
        start = min(max(start + sign * distance / _STAGES, low), high)
    return start


def jump_matrices(p: Process, edges: Floats, nodes: Floats, to_terms: Floats, top: int) -> Floats:
    """For j from 0 to `top`, the matrix that takes f to rate * <f(x + jump) jump^j / j!>.

    Functions are given at the `nodes`, which neighbouring elements share, and `to_terms` takes an
    element's values to Legendre terms. The first matrix also subtracts rate * f(x). A jump
    past a cut in the domain does not happen.
    """
    degree, (rate, size, mean) = len(to_terms) - 1, np.nan_to_num(p.jump_law(nodes))
    result = np.zeros((top + 1, len(nodes), len(nodes)))
    size = np.maximum(size, 1e-100)
    points, weights, _ = gauss(_POINTS)
    for centres in _mirror_images(p, nodes + mean, size):
        limits = ((edges - centres[:, None]) / size[:, None]).clip(-_WIDTH, _WIDTH)
        for element in np.flatnonzero(np.diff(limits).any(axis=0)):
            rows = np.flatnonzero(limits[:, element + 1] > limits[:, element])
            centre, spread, ends = (
                centres[rows, None],
                size[rows, None],
                edges[element : element + 2],
            )
            if ends[1] - ends[0] < _SHORT * spread.min():
                landing, widths = quadrature(ends, _FEWER_POINTS)
                z, widths = (landing - centre) / spread, widths / spread
                basis = _basis_at_gauss_points(degree)
            else:  # Each jump needs points of its own, on the part that it can reach.
                left, right = limits[rows, element, None], limits[rows, element + 1, None]
                z, widths = left + (right - left) * (points + 1) / 2, (right - left) * weights / 2
                landing = centre + spread * z
                local = 2 * (landing - ends[0]) / (ends[1] - ends[0]) - 1
                basis = legendre.legvander(local.clip(-1, 1), degree)
            powers = [np.exp(-(z**2) / 2) * widths / math.sqrt(2 * math.pi)]
            for j in range(1, top + 1):
                powers.append(powers[-1] * (landing - nodes[rows, None]) / j)
            terms = np.stack(powers, axis=1) @ basis
            columns = slice(element * degree, (element + 1) * degree + 1)
            result[:, rows, columns] += (terms @ to_terms.T).swapaxes(0, 1)
    result[0] -= np.diag(result[0].sum(axis=1))
    return result * rate[:, None]


@cache
def _basis_at_gauss_points(degree: int) -> np.ndarray:
    return legendre.legvander(gauss(_FEWER_POINTS)[0], degree)


def _mirror_images(p: Process, centres: Floats, size: Floats) -> list[Floats]:
    """The centres of Gaussians that add up, inside the domain, to the mirrored jump."""
    low, high = p.bounds
    if math.isinf(high - low):
        return [centres, *(2 * wall - centres for wall in (low, high) if math.isfinite(wall))]
    period = 2 * (high - low)
    trips = math.ceil(_WIDTH * size.max() / period) + 1
    if trips > _MOST_MIRRORS:
        raise InputError(
            f"The jumps of {p.name!r} have a size of up to {size.max():g}, far more than its "
            f"domain from {low:g} to {high:g}. Make them smaller."
        )
    folded = (centres - low) % period
    return [low + sign * folded + n * period for sign in (-1, 1) for n in range(-trips, trips + 1)]
