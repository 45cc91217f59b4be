"""The fitted curves as sympy expressions.

D2 is the exponential of a spline, whose derivatives sympy would take minutes to write out. It is
exported as polynomials or waves that agree with it to about five digits.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import sympy as sp

from kmtoolkit._reconstruct.basis import DEGREE, Splines
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.expressions import x

type Curve = Callable[[Floats], Floats]

_TOLERANCE = 1e-5


def expressions(model: Model, theta: Floats) -> tuple[sp.Expr, sp.Expr]:
    """D1 and D2."""
    basis = model.basis

    def drift(at: Floats) -> Floats:
        return model.drift_at(theta, at)

    def noise(at: Floats) -> Floats:
        return model.unit * np.exp(theta[0] + basis(at) @ theta[model.shape])

    if not isinstance(basis, Splines):
        return _waves(drift, basis.spread), _waves(noise, basis.spread)
    edges = _refined(noise, basis.centre + basis.spread * basis.knots)
    lines: list[sp.Expr | None] = []
    levels: list[sp.Expr | None] = []
    for tail, wall in zip(model.tails(theta), model.bounds, strict=True):
        # A corner a hair's breadth from a wall would only make the solvers' work hard.
        needless = not tail.forced and abs(tail.end - wall) < 1e-4 * basis.spread
        lines.append(None if needless else tail.value + tail.slope * (x - tail.end))
        levels.append(None if needless else sp.Float(noise(np.array([tail.end]))[0]))
    diffusion = _piecewise(partial(_positive_piece, noise), edges, *levels)
    for wall, power in zip(model.walls, theta[model.powers].tolist(), strict=True):
        distance = x - (wall or 0) if wall == model.bounds[0] else (wall or 0) - x
        exponent = int(power) if power.is_integer() else power
        diffusion = sp.Mul(model.depth(wall) ** -power, distance**exponent, diffusion)
    return _piecewise(partial(_piece, drift), edges, *lines), diffusion


def _polynomial(curve: Curve, left: float, right: float) -> Floats:
    """The interpolant in powers of (x - left) / (right - left)."""
    nodes = (1 - np.cos(np.linspace(0, np.pi, DEGREE + 1))) / 2
    return np.linalg.solve(np.vander(nodes, increasing=True), curve(left + nodes * (right - left)))


def _follows(curve: Curve, left: float, right: float) -> bool:
    """Whether a polynomial follows a positive curve."""
    probes = np.linspace(0, 1, 14)
    fitted = np.polyval(_polynomial(curve, left, right)[::-1], probes)
    return bool(np.abs(fitted / curve(left + probes * (right - left)) - 1).max() <= _TOLERANCE)


def _refined(curve: Curve, edges: Floats) -> Floats:
    """Halve the pieces that are too long for a polynomial."""
    for _ in range(3):
        middles = [(a + b) / 2 for a, b in pairwise(edges) if not _follows(curve, a, b)]
        edges = np.union1d(edges, middles)
    return edges


def _piece(curve: Curve, left: float, right: float) -> sp.Expr:
    fraction = (x - left) / (right - left)
    powers = enumerate(_polynomial(curve, left, right).tolist())
    return sp.Add(*(c * fraction**k for k, c in powers))


def _positive_piece(curve: Curve, left: float, right: float) -> sp.Expr:
    if _follows(curve, left, right):
        return _piece(curve, left, right)
    return sp.exp(_piece(lambda at: np.log(curve(at)), left, right))


def _piecewise(
    piece: Callable[[float, float], sp.Expr],
    edges: Floats,
    below: sp.Expr | None,
    above: sp.Expr | None,
) -> sp.Expr:
    pieces = [] if below is None else [(below, x < edges[0])]
    pieces += [(piece(left, right), x < right) for left, right in pairwise(edges.tolist())]
    last = pieces.pop()[0] if above is None else above
    return sp.Piecewise(*pieces, (last, True))


def _waves(curve: Curve, radius: float) -> sp.Expr:
    values = curve(2 * np.pi * radius * np.arange(128) / 128)
    amplitudes = np.fft.rfft(values)[:64] / 64
    amplitudes[0] /= 2
    least = _TOLERANCE * (values.min() if values.min() > 0 else np.abs(values).max()) / 10
    return sp.Add(
        *(
            a.real * sp.cos(k / radius * x) - a.imag * sp.sin(k / radius * x)
            for k, a in enumerate(amplitudes.tolist())
            if abs(a) > least
        )
    )
