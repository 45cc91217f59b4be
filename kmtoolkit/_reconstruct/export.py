"""The fitted curves as a `Process`.

D2 is the exponential of a spline, whose derivatives sympy would take minutes to write out. It is
exported as polynomials or waves that agree with it to about five digits.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import sympy as sp

from kmtoolkit._process import Process
from kmtoolkit._reconstruct.basis import DEGREE, Splines
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.expressions import x

_TOLERANCE = 1e-5
# A piece is interpolated at these fractions of its length, and checked at the others.
_NODES = (1 - np.cos(np.linspace(0, np.pi, DEGREE + 1))) / 2
_PROBES = np.linspace(0, 1, 14)
_MOST_HALVINGS = 3
# A corner closer to a wall than this many spreads would only make the solvers' work hard.
_NEAR_WALL = 1e-4
# The angles at which a periodic curve is sampled.
_ANGLES = 128

type Curve = Callable[[Floats], Floats]


class Export:
    """Formulas for the curves of `theta`, whose form also suits any coefficients close to it."""

    def __init__(self, model: Model, theta: Floats) -> None:
        self.model, self.theta = model, theta
        noise = partial(model.smooth_diffusion, theta)
        self._form = (
            _Pieces(model, theta) if isinstance(model.basis, Splines) else _Waves(model, noise)
        )
        self._free_powers = theta[model.powers] % 1 != 0

    def process(self, name: str) -> Process:
        """The process at the fitted coefficients, with no parameters."""
        return self._process(name, self._numbers(self.theta).tolist(), {})

    def process_at(self, theta: Floats) -> Process:
        """The process at other coefficients. Its numbers are parameters, so sympy works once."""
        numbers = zip(self._template.parameters, self._numbers(theta).tolist(), strict=True)
        return self._template.with_parameters(**dict(numbers))

    @cached_property
    def _template(self) -> Process:
        numbers = self._numbers(self.theta)
        symbols = sp.symbols(f"c:{len(numbers)}", real=True)
        return self._process("reconstructed", symbols, dict(zip(symbols, numbers, strict=True)))

    def _numbers(self, theta: Floats) -> Floats:
        return np.append(self._form.numbers(theta), theta[self.model.powers][self._free_powers])

    def _process(self, name: str, numbers: Sequence[Any], parameters: dict[Any, float]) -> Process:
        model, supply = self.model, iter(numbers)
        drift, diffusion = self._form.expressions(supply)
        powers = zip(model.walls, self.theta[model.powers], self._free_powers, strict=True)
        for wall, fitted, free in powers:
            distance = x - (wall or 0) if wall == model.bounds[0] else (wall or 0) - x
            power = next(supply) if free else int(fitted)
            diffusion = sp.Mul(sp.Float(model.depth(wall)) ** -power, distance**power, diffusion)
        return Process(
            name,
            drift,
            diffusion,
            parameters,
            domain=sp.Interval.open(*(wall or 0 for wall in model.bounds)),
            description="Smooth curves reconstructed from data.",
        )


class _Pieces:
    """Polynomials between `edges`, a straight drift and constant noise beyond them."""

    def __init__(self, model: Model, theta: Floats) -> None:
        basis, noise = model.basis, partial(model.smooth_diffusion, theta)
        assert isinstance(basis, Splines)
        edges = basis.centre + basis.spread * basis.knots
        for _ in range(_MOST_HALVINGS):
            middles = (edges[1:] + edges[:-1]) / 2
            edges = np.union1d(edges, middles[~_follows(noise, edges)])
        self.model, self.edges = model, edges
        # Where no polynomial follows the noise, one follows its logarithm.
        self.logarithmic = ~_follows(noise, edges)
        self.continued = [
            tail.forced or abs(tail.end - wall) >= _NEAR_WALL * basis.spread
            for tail, wall in zip(model.tails(theta), model.bounds, strict=True)
        ]

    def numbers(self, theta: Floats) -> Floats:
        """The numbers in the `expressions`, in the order in which they are used."""
        model, points = self.model, _points(self.edges, _NODES)
        drift = model.drift_at(theta, points.ravel()).reshape(points.shape)
        noise = model.smooth_diffusion(theta, points.ravel()).reshape(points.shape)
        levels = noise[0, 0], noise[-1, -1]
        noise[self.logarithmic] = np.log(noise[self.logarithmic])
        tails = zip(model.tails(theta), levels, self.continued, strict=True)
        beyond = [(tail.value, tail.slope, level) for tail, level, kept in tails if kept]
        return np.concatenate([_polynomials(drift), _polynomials(noise), beyond], axis=None)

    def expressions(self, numbers: Iterator[Any]) -> tuple[sp.Expr, sp.Expr]:
        """D1, and D2 without its powers of the distances to the walls."""
        edges = self.edges.tolist()
        drift, noise = ([_piece(numbers, *ends) for ends in pairwise(edges)] for _ in range(2))
        noise = [sp.exp(p) if log else p for p, log in zip(noise, self.logarithmic, strict=True)]
        breaks = edges[1:-1]
        for side, end in enumerate((edges[0], edges[-1])):
            if self.continued[side]:
                value, slope, level = islice(numbers, 3)
                for items, new in (drift, value + slope * (x - end)), (noise, level), (breaks, end):
                    items.insert(side * len(items), new)
        conditions = [*(x < edge for edge in breaks), True]
        D1, D2 = (sp.Piecewise(*zip(pieces, conditions, strict=True)) for pieces in (drift, noise))
        return D1, D2


def _points(edges: Floats, fractions: Floats) -> Floats:
    return edges[:-1, None] + np.outer(np.diff(edges), fractions)


def _polynomials(values: Floats) -> Floats:
    """For each row of values at the nodes, the interpolant in rising powers of the fraction."""
    return np.linalg.solve(np.vander(_NODES, increasing=True), values.T).T


def _follows(curve: Curve, edges: Floats) -> Any:
    """Whether a polynomial follows a positive curve, on each piece."""
    nodes, probes = (
        curve(_points(edges, f).ravel()).reshape(-1, len(f)) for f in (_NODES, _PROBES)
    )
    fitted = _polynomials(nodes) @ np.vander(_PROBES, DEGREE + 1, increasing=True).T
    return np.abs(fitted / probes - 1).max(axis=1) <= _TOLERANCE


def _piece(numbers: Iterator[Any], left: float, right: float) -> sp.Expr:
    fraction = (x - left) / (right - left)
    return sp.Add(*(c * fraction**k for k, c in enumerate(islice(numbers, DEGREE + 1))))


class _Waves:
    """Fourier series, as long as those of the basis for the drift and longer for the noise."""

    def __init__(self, model: Model, noise: Curve) -> None:
        self.model = model
        self.points = 2 * np.pi * model.basis.spread * np.arange(_ANGLES) / _ANGLES
        values = noise(self.points)
        needed = np.abs(_amplitudes(values)) > _TOLERANCE * values.min() / 10
        orders = (model.basis.size + 1) // 2
        self.lengths = orders, max(orders, np.flatnonzero(needed)[-1] + 1)

    def numbers(self, theta: Floats) -> Floats:
        curves = (f(theta, self.points) for f in (self.model.drift_at, self.model.smooth_diffusion))
        parts = (_amplitudes(curve)[:n] for curve, n in zip(curves, self.lengths, strict=True))
        return np.concatenate([np.append(part.real, -part.imag[1:]) for part in parts])

    def expressions(self, numbers: Iterator[Any]) -> tuple[sp.Expr, sp.Expr]:
        def series(length: int) -> sp.Expr:
            angles = [k / self.model.basis.spread * x for k in range(length)]
            return sp.Add(
                *(next(numbers) * w for w in (*map(sp.cos, angles), *map(sp.sin, angles[1:])))
            )

        return series(self.lengths[0]), series(self.lengths[1])


def _amplitudes(values: Floats) -> Any:
    amplitudes = np.fft.rfft(values)[: _ANGLES // 2] / (_ANGLES / 2)
    amplitudes[0] /= 2
    return amplitudes
