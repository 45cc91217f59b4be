"""Finds narrow features of a process from its expressions, since no grid is sure to hit them.

A formula can change quickly only where the argument of one of its functions passes zero or turns
round: exp(-(x - c)^2 / w^2), tanh((x - c) / w) and 1 / (w^2 + (x - c)^2) all do so at c. The
arguments themselves are tame, so those places are easy to find however small w is.
"""

from functools import lru_cache, partial

import numpy as np
import sympy as sp

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.expressions import derivative, x
from kmtoolkit._theory.landscape import coefficients_of, sign_changes
from kmtoolkit._theory.panels import with_rungs

DOUBLINGS = 2.0 ** np.arange(-130, 130)  # Distances that span any units a process may have.
_NOTICEABLE = 0.25  # The change in an argument that marks the width of its feature.
_MOST = 200  # For each argument; a periodic one has no end of them.


@lru_cache(maxsize=256)
def _arguments(parts: tuple[sp.Expr, ...]) -> tuple[tuple[sp.Expr, bool], ...]:
    """Each argument, innermost first, and whether it is its relative change that counts."""
    found: dict[tuple[sp.Expr, bool], None] = {}  # A set that keeps its order
    for node in sp.postorder_traversal(sp.Tuple(*parts)):
        if node.is_Pow:
            found[node.exp, False] = None
            if not (node.exp.is_Integer and node.exp > 0):
                found[node.base, True] = None
        elif node.is_Function and not isinstance(node, sp.Piecewise | sp.Abs | sp.sign):
            for argument in node.args:
                found[argument, isinstance(node, sp.log)] = None
    return tuple(key for key in found if isinstance(key[0], sp.Expr) and key[0].has(x))


def _zeros(p: Process, expr: sp.Expr, near: Floats) -> Floats:
    terms = coefficients_of(p, expr)
    if terms is not None and len(terms) <= 2:
        return -terms[:1] / terms[1:] if terms[1:].any() else np.empty(0)
    zeros = sign_changes(p, partial(p.evaluate, expr), near)
    return zeros[np.argsort(np.abs(zeros))[:_MOST]]


@lru_cache(maxsize=256)
def landmarks(p: Process) -> dict[float, float]:
    """The width of each feature inside the domain, by its position."""
    found: dict[float, float] = {}
    low, high = p.bounds
    for argument, relative in _arguments(p._parts):
        turns = _zeros(p, derivative(argument), np.array(list(found))[:8])
        for centre in np.union1d(turns, _zeros(p, argument, turns[:8])).tolist():
            value = float(p.evaluate(argument, centre))
            with np.errstate(all="ignore"):
                change = np.abs(p.evaluate(argument, centre + np.outer([-1, 1], DOUBLINGS)) - value)
            noticed = (change > _NOTICEABLE * (abs(value) if relative else 1)).any(axis=0)
            width = DOUBLINGS[noticed.argmax()]
            # With no width at all it is a kink or a pole, which refinement closes in on.
            if low < centre < high and width > max(DOUBLINGS[0], 1e-13 * abs(centre)):
                found[centre] = min(width, found.get(centre, np.inf))
    return found


def with_landmarks(p: Process, edges: Floats) -> Floats:
    """Add edges that double their distance from each feature, where the panels are too wide."""
    for centre, width in landmarks(p).items():
        steps = width * DOUBLINGS[DOUBLINGS >= 1]
        edges = with_rungs(edges, centre + np.r_[-steps, 0, steps], np.r_[steps, width, steps])
    return edges
