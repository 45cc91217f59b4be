"""Surveys a process whose scale and location are unknown: where it has noise, where it rests."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.expressions import polynomial

_DISTANCES = np.geomspace(1e-40, 1e40, 961)
_FRACTIONS = np.linspace(0, 1, 257)

# Nearer than this to a non-zero point, relatively, rounding spoils the distance to it.
CLOSEST = 1e-9


def probes(p: Process, centres: Iterable[float] = ()) -> Floats:
    """Sorted points inside the domain, at every distance from its ends, 0 and the `centres`."""
    low, high = p.bounds
    around = [
        centre + side * _DISTANCES[CLOSEST * abs(centre) < _DISTANCES]
        for centre in {0.0, low, high, *p.kinks[:1], *p.kinks[-1:], *centres}
        for side in (-1, 1)
    ]
    # A spline has dozens of kinks, and its pieces need no more than a few points each.
    pieces = np.linspace(p.kinks[:-1], p.kinks[1:], 17).ravel()
    points = np.unique(np.concatenate([*around, pieces]))
    return points[(low < points) & (points < high)]


def at_an_end(p: Process, points: Floats) -> NDArray[np.bool_]:
    """Which points cannot be told from an end of the domain, given rounding."""
    return np.asarray(np.isclose(points[:, None], p.bounds, rtol=1e-6, atol=0).any(axis=1))


def sign_changes(
    p: Process, function: Callable[[Floats], Floats], near: Iterable[float] = ()
) -> Floats:
    """The points of the domain where `function` changes sign. It looks closely `near` some."""
    found = crossings(function, probes(p, near))
    # A second look around the first finds catches clusters far from the origin.
    nearest = found[np.argsort(np.abs(found))[:8]]
    return crossings(function, probes(p, [*near, *nearest])) if nearest.any() else found


def crossings(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    """Where `function` changes sign between sorted `points`, to rounding."""
    signs = np.sign(function(points))
    points, signs = points[np.abs(signs) == 1], signs[np.abs(signs) == 1]
    at = np.flatnonzero(signs[:-1] != signs[1:])
    left, right, rows = points[at], points[at + 1], np.arange(len(at))
    roots = right
    for _ in range(7 if len(at) else 0):  # 256 ** 7 passes the digits of a float.
        grid = left[:, None] + (right - left)[:, None] * _FRACTIONS
        grid[:, -1] = right
        values = function(grid)
        first = np.maximum((np.sign(values) != signs[at, None]).argmax(axis=1), 1)
        left, right = grid[rows, first - 1], grid[rows, first]
        # A straight line through the last bracket ends the search, once the function is straight.
        with np.errstate(all="ignore"):
            drop = values[rows, first - 1] - values[rows, first]
            bend = np.abs(np.diff(values, 2)).max(axis=1) / np.abs(drop)
            straight = (bend < 1e-3) & (bend * (right - left) < 1e-11 * np.abs(right))
            roots = np.where(
                straight, left + (right - left) * values[rows, first - 1] / drop, right
            )
        at_zero = np.sign(left) != np.sign(right)
        roots[at_zero] = 0.0
        if (straight | at_zero).all():
            break
    return roots


def coefficients_of(p: Process, expr: object) -> Floats | None:
    """The values of a polynomial's coefficients, constant first; None for other expressions."""
    terms = polynomial(expr)
    return None if terms is None else np.array([float(p.evaluate(t, 0.0)) for t in terms])


@lru_cache(maxsize=256)
def has_noise(p: Process) -> bool:
    """Whether D2 is anything but zero. Refuses a D2 that is negative or splits the domain."""
    low, high = p.bounds
    terms = coefficients_of(p, p.diffusion)
    if terms is not None and not terms[1:].any() and terms[0] >= 0:
        return bool(terms[0])
    points = probes(p)
    values = p.D2(points)
    if not np.nan_to_num(values).any():
        return False
    suspects = np.array([0.0, *p.kinks, *(() if terms is None else np.roots(terms[::-1]).real)])
    suspects = suspects[(low < suspects) & (suspects < high) & ~at_an_end(p, suspects)]
    negative = points[(values < 0) & ~at_an_end(p, points)]
    faults = (("is negative", negative), ("vanishes", suspects[p.D2(suspects) <= 0]))
    for fault, where in faults:
        if len(where):
            raise InputError(
                f"D2 of {p.name!r} {fault} at x = {where[np.abs(np.abs(where) - 1).argmin()]:g}, "
                "inside its domain. Give it the interval where it lives and D2 > 0, as in "
                "domain=sympy.Interval(0, sympy.oo)."
            )
    return True
