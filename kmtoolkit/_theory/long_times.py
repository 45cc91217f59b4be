"""Conditional moments after very long times, when only rare hops between wells remain.

A hop rate of 1e-13 beside a relaxation rate of 1 is lost when a linear solver subtracts. Here the
process is a chain of cells, and its equations are solved by additions alone, so a rate of any size
keeps its digits. The exponential is a contour integral, and ever finer chains are extrapolated.
"""

from collections.abc import Iterator

import numpy as np

from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.binomial import shifted_moment
from kmtoolkit._theory.chain import chain_on
from kmtoolkit._theory.density import FAR, StationaryDensity, ladders
from kmtoolkit._theory.landmarks import with_landmarks
from kmtoolkit._theory.panels import Piecewise, quadrature, romberg, subdivide

_MARKS = 12  # Points in a panel at which the moments are found.
_DEPTH = 30.0  # In e-folds: a smaller share of the mass, or of a moment, is left out.
_MOST_ORIGINS = 8
_CONTOUR, _CHECK_CONTOUR = 24, 20  # Points on the contour. Its error is 3.9 to minus that power.


def long_time_moments(
    density: StationaryDensity, x0: Floats, tau: float, top: int, centred: bool
) -> Iterator[tuple[Floats, Floats]]:
    """Rows 0 to `top` of <(x - x0)^k> or <x^k>, and their errors, from ever finer chains."""
    p, exponent = density.process, _exponent(density, x0, top)
    inner = quadrature(exponent.edges, _MARKS)[0]
    marks = np.union1d(exponent.edges, inner)
    # Powers about the nearest well keep the digits of paths that never leave it.
    wells = density.all_turns[p.D1(density.all_turns, 1) < 0][:_MOST_ORIGINS]
    origins = (wells if len(wells) else np.array([density.median])) if centred else np.zeros(1)
    used, nearest = np.unique(np.abs(x0[:, None] - origins).argmin(axis=1), return_inverse=True)
    median = np.array(density.median)
    offset = density.log_pdf(median) + np.log(p.D2(median)) - exponent(median)

    def solved(pieces: int, contour: int) -> Floats:
        """Shaped (origin, order, panel, mark)."""
        nodes = subdivide(marks, pieces)
        chain = chain_on(p, nodes, exponent(nodes) + offset, density.mass_beyond(nodes))
        up, down = chain.hop_rates()
        powers = (nodes[:, None, None] - origins[used, None]) ** np.arange(1, top + 1)
        result = _evolved(tau * up, tau * down, powers, contour)
        return result[np.searchsorted(nodes, inner)].transpose(2, 3, 0, 1)

    def at_starts(values: Floats, terms: int = _MARKS) -> Floats:
        series = Piecewise.through(exponent.edges, values).terms[..., :terms]
        moments = Piecewise(exponent.edges, series)(x0)[nearest, :, np.arange(len(x0))].T
        shift = origins[used][nearest] - x0 if centred else 0 * x0
        return np.array([shifted_moment([1.0, *moments], shift, k) for k in range(top + 1)])

    found = [solved(1, _CONTOUR), solved(2, _CONTOUR)]
    contour_error = np.abs(at_starts(found[0]) - at_starts(solved(1, _CHECK_CONTOUR)))
    for pieces in (4, 8, 16):
        found.append(solved(pieces, _CONTOUR))
        best = at_starts(romberg(np.array(found)))
        check = at_starts(romberg(np.array(found[1:])), _MARKS - 1)
        yield best, np.abs(best - check) + contour_error


def _exponent(density: StationaryDensity, x0: Floats, top: int) -> Piecewise:
    """The integral of D1/D2, on panels that reach every start, well and tail that matters."""
    p, offsets = density.process, np.abs(density.points - density.median)
    spread = offsets[density.weights > 1e-3 * density.weights.max()].max() + abs(density.median)
    shares = density.log_weights + top * np.log(offsets + 1e-300)
    shares[offsets > FAR * spread] = -np.inf
    matters = (density.log_weights > -_DEPTH) | (shares > shares.max() - _DEPTH)
    anchors = np.r_[density.points[matters], x0[[0, -1]], density.all_turns]
    # Away from the mass, a cell may be steep, and the ladders around the turns are enough.
    fine = density.edges[np.flatnonzero(matters.any(axis=1))]
    edges = np.union1d(fine, with_landmarks(p, ladders(p, density.all_turns)))
    force = Piecewise.of(lambda x: p.D1(x) / p.D2(x), edges)
    exponent = force.integral(int(np.searchsorted(edges, density.median)))
    low, high = anchors.min(), anchors.max()
    heights, distant = exponent(edges), np.abs(edges - density.median) > FAR * spread
    below = (edges < low) & (distant | (heights < exponent(np.array(low)) - _DEPTH))
    above = (edges > high) & (distant | (heights < exponent(np.array(high)) - _DEPTH))
    first = np.flatnonzero(below).max(initial=0)
    last = np.flatnonzero(above).min(initial=len(edges) - 1)
    return Piecewise(edges[first : last + 1], exponent.terms[first:last])


def _evolved(up: Floats, down: Floats, values: Floats, count: int) -> Floats:
    """exp(L) values, by the trapezoid rule on Talbot's contour (Trefethen, Weideman, Schmelzer)."""
    angle = np.pi * np.arange(1, count, 2) / count
    z = count * (0.5017 * angle / np.tan(0.6407 * angle) - 0.6122 + 0.2645j * angle)
    slope = 0.5017 * (1 / np.tan(0.6407 * angle) - 0.6407 * angle / np.sin(0.6407 * angle) ** 2)
    weights = -2j * np.exp(z) * (slope + 0.2645j)
    columns = values.reshape(len(values), -1, 1)
    up, down = np.r_[up, 0][:, None, None], np.r_[0, down][:, None, None]
    solved = _resolved(up, down, np.broadcast_to(z, (len(up), 1, len(z))), columns + 0 * z)
    return (solved @ weights).real.reshape(values.shape)


def _resolved(up: np.ndarray, down: np.ndarray, leak: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Solve leak u_i + up (u_i - u_(i+1)) + down (u_i - u_(i-1)) = source, by cyclic reduction.

    Removing every second cell leaves a chain of the same kind, whose rates are sums of products.
    """
    if len(up) == 1:
        return source / leak
    total = (up + down + leak)[1::2]
    odd = [part[1::2] / total for part in (up, down, leak, source)]
    kept = len(up) - len(total)
    above = [np.concatenate([part, 0 * part[:1]])[:kept] for part in odd]
    below = [np.concatenate([0 * part[:1], part])[:kept] for part in odd]
    up, down = up[::2], down[::2]
    even = _resolved(
        up * above[0],
        down * below[1],
        leak[::2] + up * above[2] + down * below[2],
        source[::2] + up * above[3] + down * below[3],
    )
    result = np.empty(source.shape, complex)
    result[::2] = even
    following = np.concatenate([even[1:], 0 * even[:1]])[: len(total)]
    result[1::2] = odd[3] + odd[0] * following + odd[1] * even[: len(total)]
    return result
