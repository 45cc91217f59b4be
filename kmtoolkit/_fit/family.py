"""A process with some parameters left free, evaluated without sympy and without validation."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp

from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._process import Process
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.expressions import kinks, numpy_function, x


@lru_cache(maxsize=4096)
def _partial(expr: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    return expr.diff(symbol).replace(sp.DiracDelta, lambda *_: sp.S.Zero)


@lru_cache(maxsize=256)
def _inequalities(constraints: tuple[sp.Basic, ...]) -> list[tuple[sp.Basic, sp.Expr]]:
    """Each plain inequality with its slack, which is positive where it holds."""
    parts = [part for c in constraints for part in sp.And.make_args(c)]
    return [(c, c.gts - c.lts) for c in parts if isinstance(c, sp.Ge | sp.Gt | sp.Le | sp.Lt)]


class Family:
    """The diffusions that `process` gives as its free parameters, an array `theta`, vary.

    Attributes
    ----------
    linear
        The indices of free parameters in which drift and diffusion are jointly linear.
    walls
        The ends of the domain that no free parameter moves. The others are infinite.
    limits
        The inequality constraints on free parameters.
    """

    def __init__(self, process: Process, fixed: Mapping[Any, float] | None = None) -> None:
        if not isinstance(fixed, Mapping | None):
            raise InputError(
                f'fixed must map names to values, as in {{"b": 0}}, not {fixed!r:.80}.'
            )
        self.process, self.fixed = process, {}
        for key, value in (fixed or {}).items():
            name = checks.choice(f"parameter of {process.name}:", str(key), process.parameters)
            self.fixed[name] = checks.number(f"The fixed value of {name}", value)
        self.free = tuple(name for name in process.parameters if name not in self.fixed)
        self.defaults = np.array([process.parameters[name] for name in self.free])
        self._all = tuple(process.symbols.values())
        self._symbols = [process.symbols[name] for name in self.free]
        self._coefficients = (process.drift, process.diffusion)
        self.linear = self._linear()
        self._ends = (process.domain.start, process.domain.end)
        low, high = (
            side * np.inf if self._varies(end) else float(self._constant(end, self.defaults))
            for side, end in zip((-1, 1), self._ends, strict=True)
        )
        self.walls = (low, high)
        varying = [
            pair for pair in _inequalities(tuple(process.constraints)) if self._varies(pair[1])
        ]
        self.limits, self._slacks = [c for c, _ in varying], [slack for _, slack in varying]
        for c in process.constraints:
            if not self._varies(c) and not self._constant(c, self.defaults):
                raise InputError(
                    f"{process.name!r} needs the constraint {c}, which fixed={self.fixed} breaks. "
                    "Choose values that meet it."
                )

    def _varies(self, expr: sp.Basic) -> bool:
        return not expr.free_symbols.isdisjoint(self._symbols)

    def _linear(self) -> list[int]:
        chosen: list[int] = []
        for i, symbol in enumerate(self._symbols):
            together = {self._symbols[j] for j in (*chosen, i)}
            if all(
                together.isdisjoint(_partial(c, symbol).free_symbols) for c in self._coefficients
            ):
                chosen.append(i)
        return chosen

    def values(self, theta: Floats) -> dict[str, float]:
        """Every parameter's value, in the process's order."""
        known = self.fixed | dict(zip(self.free, theta, strict=True))
        return {name: np.float64(known[name]) for name in self.process.parameters}

    def _constant(self, expr: sp.Basic, theta: Floats) -> Any:
        with np.errstate(all="ignore"):
            return numpy_function(expr, self._all)(*self.values(theta).values())

    def _along(self, exprs: Sequence[sp.Expr], theta: Floats, points: Floats) -> Floats:
        result, values = np.empty((len(exprs), len(points))), self.values(theta).values()
        with np.errstate(all="ignore"):
            for row, expr in zip(result, exprs, strict=True):
                row[:] = numpy_function(expr, (x, *self._all))(points, *values)
        return result.reshape(-1)

    def allows(self, theta: Floats) -> bool:
        conditions = (self._constant(c, theta) for c in self.process.constraints)
        return bool(np.isfinite(theta).all() and all(conditions))

    def dynamics(self, theta: Floats) -> Dynamics:
        values, exact = list(self.values(theta).values()), self.process.log_density
        low, high = (float(self._constant(end, theta)) for end in self._ends)
        bends = {complex(self._constant(k, theta)) for c in self._coefficients for k in kinks(c)}
        return Dynamics(
            partial(self._along, [self.process.drift], theta),
            partial(self._along, [self.process.diffusion], theta),
            (low, high),
            tuple(sorted(z.real for z in bends if z.imag == 0 and low < z.real < high)),
            (lambda x1, x0, tau: exact(x1, x0, tau, *values)) if exact else None,
        )

    def shape(self, theta: Floats, points: Floats) -> Floats:
        """The drift at `points`, followed by the diffusion."""
        return self._along(self._coefficients, theta, points)

    def jacobian(self, theta: Floats, points: Floats) -> Floats:
        """The slope of `shape`, a column for each free parameter."""
        exprs = [_partial(c, symbol) for symbol in self._symbols for c in self._coefficients]
        slopes = self._along(exprs, theta, points).reshape(len(theta), 2 * len(points)).T
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def repeats(self, period: float) -> bool:
        """Whether the drift and diffusion have this period at all parameter values."""
        points = np.linspace(0.03, 0.97, 17) * period
        # Defaults alone could hide a term, as a slope of zero would.
        theta = 1.0137 * self.defaults + 0.137 * np.isin(np.arange(len(self.free)), self.linear)
        here, turned = self.shape(theta, points), self.shape(theta, points + period)
        alike = np.allclose(here, turned, rtol=1e-6, atol=1e-6 * np.abs(here).max())
        return bool(alike and np.isinf(self.walls).all())

    def period(self) -> float | None:
        """The period of the drift and diffusion, if they have one that no free parameter moves."""
        waves = (wave for c in self._coefficients for wave in c.atoms(sp.sin, sp.cos))
        slopes = (_partial(wave.args[0], x) for wave in waves)
        numbers = (abs(self._constant(k, self.defaults)) for k in slopes if not k.has(x))
        return next(filter(self.repeats, sorted(2 * np.pi / k for k in numbers if k)), None)

    def slacks(self, theta: Floats, extremes: Floats) -> tuple[Floats, Floats]:
        """What must stay positive, and its slopes: the `limits`, then D2 at the `extremes`."""
        exprs = [[s, *(_partial(s, symbol) for symbol in self._symbols)] for s in self._slacks]
        rows = np.array([[self._constant(e, theta) for e in row] for row in exprs], dtype=float)
        noise = np.column_stack([self.shape(theta, extremes), self.jacobian(theta, extremes)])
        table = np.vstack([rows.reshape(-1, len(theta) + 1), noise[len(extremes) :]])
        return table[:, 0], table[:, 1:]
