"""Repairs an expression near a 0/0 that has a limit, such as sin(x) / x at 0.

At the point itself floats give NaN, and near it they may cancel into noise. There the expression
is replaced by a polynomial through values computed with many digits.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev, polynomial

from kmtoolkit._process.precise import precise_values
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.expressions import kinks, numpy_function, x
from kmtoolkit._support.expressions import polynomial as polynomial_terms

_RADII = 4.0 ** np.arange(-25, 12)
_NODES = chebyshev.chebpts1(10)  # An even number, so that none lies on the point itself.
_ROUNDING = 1e-12
_JOINT = 1e-8  # A repair that meets the expression no better than this hides a pole or a step.


@dataclass(frozen=True)
class Repair:
    """A polynomial in (x - centre) / radius, which holds within the radius."""

    centre: float
    radius: float
    terms: Floats

    def applied(self, points: Floats, values: Floats) -> Floats:
        offset = (points - self.centre) / self.radius
        return np.where(np.abs(offset) < 1, polynomial.polyval(offset, self.terms), values)[()]


@lru_cache(maxsize=4096)
def suspects(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """Where a denominator, or a difference such as 1 - exp(x), might vanish.

    That is at 0, 1 and -1, and wherever a part that is linear in x does.
    """
    poles = [power for power in expr.atoms(sp.Pow) if power.exp.is_negative and power.base.has(x)]
    poles += [f for f in expr.atoms(sp.cot, sp.coth, sp.csc, sp.csch) if f.has(x)]
    sums = {part for part in expr.atoms(sp.Add) if part.has(x)}
    differences = [
        s for s in sums if s.has(sp.exp, sp.cos, sp.cosh) and s.as_independent(x)[0] != 0
    ]
    powers_of_x_only = all(power.base == x for power in expr.atoms(sp.Pow) if power.has(x))
    if not (poles or differences) or (powers_of_x_only and not expr.atoms(sp.Function)):
        return ()
    lines = [terms for part in sums if (terms := polynomial_terms(part)) and len(terms) == 2]
    found = {sp.S.Zero, sp.S.One, sp.S.NegativeOne, *(-b / a for b, a in lines)} - {*kinks(expr)}
    return tuple(sorted(found, key=sp.default_sort_key))


@lru_cache(maxsize=1024)
def repairs(
    expr: sp.Expr, symbols: tuple[sp.Symbol, ...], values: tuple[np.float64, ...]
) -> tuple[Repair, ...]:
    """What `expr` needs at these values of its parameters."""
    with np.errstate(all="ignore"):
        centres = {float(numpy_function(point, symbols)(*values)) for point in suspects(expr)}
        found = [_repair(expr, symbols, values, c) for c in centres if np.isfinite(c)]
    return tuple(repair for repair in found if repair)


def _repair(
    expr: sp.Expr, symbols: tuple[sp.Symbol, ...], values: tuple[np.float64, ...], centre: float
) -> Repair | None:
    def rough(points: Floats) -> Floats:
        return numpy_function(expr, (*symbols, x))(*values, points)

    def precise(points: Floats) -> Floats:
        try:
            return precise_values(expr, (*symbols, x), ((*values, point) for point in points))
        except NotImplementedError, TypeError, ValueError:  # mpmath lacks the function there.
            return np.full(len(points), np.nan)

    # Rounding may leave a denominator just short of zero, so the neighbouring floats count too.
    beside = rough(centre * (1 + np.finfo(float).eps * np.arange(-4, 5)))
    if np.isfinite(beside).all() and np.ptp(beside) < 1e-3 * np.abs(beside).max():
        return None
    radii = _RADII[_ROUNDING * abs(centre) < _RADII]
    agreed = 0
    for radius in radii:  # Outwards, until floats have been right three times in a row
        ends = centre + radius * np.array([-1, 1])
        close = np.isclose(rough(ends), precise(ends), _ROUNDING, 0) | np.isnan(rough(ends))
        agreed = agreed + 1 if close.all() and np.isfinite(rough(ends)).any() else 0
        if agreed == 3:
            break
    if radius == radii[2] and np.isfinite(beside).all():
        return None
    radius /= 16
    nodes, ends = centre + radius * _NODES, centre + radius * np.array([-1, 1])
    known = precise(nodes)
    if agreed < 3 or not np.isfinite(known).all():
        return None
    terms = polynomial.polyfit((nodes - centre) / radius, known, len(nodes) - 1)
    terms[np.abs(terms) < _ROUNDING * np.abs(terms).max()] = 0  # A true zero must stay one.
    miss = polynomial.polyval((ends - centre) / radius, terms) - precise(ends)
    return (
        Repair(centre, radius, terms)
        if np.abs(miss).max() <= _JOINT * np.abs(known).max()
        else None
    )
