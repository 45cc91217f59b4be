"""A process with some parameters left free, evaluated without sympy and without validation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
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


@lru_cache(maxsize=1024)
def _partials(exprs: sp.Tuple, symbols: tuple[sp.Symbol, ...]) -> sp.Tuple:
    """All in one tuple, which is compiled and called as one function."""
    return sp.Tuple(*(_partial(expr, symbol) for symbol in symbols for expr in exprs))


@lru_cache(maxsize=256)
def _inequalities(constraints: tuple[sp.Basic, ...]) -> list[tuple[sp.Basic, sp.Expr]]:
    """Each plain inequality with its slack, which is positive where it holds."""
    parts = [part for c in constraints for part in sp.And.make_args(c)]
    return [(c, c.gts - c.lts) for c in parts if isinstance(c, sp.Ge | sp.Gt | sp.Le | sp.Lt)]


@dataclass(frozen=True)
class Extra:
    """A parameter that is fitted beside the process's own, such as the variance of a sensor.

    It stays between `low` and `high`. A change by `scale` counts as large.
    """

    name: str
    scale: float
    low: float = 0.0
    high: float = np.inf


class Family:
    """The models that `process` and `extras` give as their free parameters, `theta`, vary.

    A model is described by its `curves`, each a function of x: D1 and D2, then the rate, size and
    mean of the jumps if there are any, and then a constant for each extra parameter.

    Attributes
    ----------
    free
        The names of the entries of theta: the process's parameters first, then the extras.
    linear
        The indices of free parameters in which the curves are jointly linear.
    per_time
        Which curves grow in proportion when the process runs faster.
    walls
        The ends of the domain that no free parameter moves. The others are infinite.
    limits
        The process's inequality constraints on free parameters.
    """

    def __init__(
        self,
        process: Process,
        fixed: Mapping[Any, float] | None = None,
        extras: Sequence[Extra] = (),
    ) -> None:
        self.process, self.extras = process, tuple(extras)
        defaults = {**process.parameters, **{extra.name: extra.low for extra in extras}}
        self.fixed = _checked(fixed, process.name, defaults)
        self._names = tuple(defaults)
        self.free = tuple(name for name in defaults if name not in self.fixed)
        self.defaults = np.array([defaults[name] for name in self.free])

        added = {extra.name: sp.Symbol(extra.name, real=True) for extra in extras}
        symbols = process.symbols | added
        self._all = tuple(symbols.values())
        self._symbols = [symbols[name] for name in self.free]
        jumps = process.jumps.parts if process.jumps else ()
        self._curves = sp.Tuple(process.drift, process.diffusion, *jumps, *added.values())
        self._each = [sp.Tuple(curve) for curve in self._curves]
        self._slopes = _partials(self._curves, tuple(self._symbols))
        self.per_time = np.arange(len(self._curves)) < (3 if jumps else 2)
        self.linear = self._linear()

        self._ends = (process.domain.start, process.domain.end)
        low, high = (
            side * np.inf if self._varies(end) else float(self._constant(end, self.defaults))
            for side, end in zip((-1, 1), self._ends, strict=True)
        )
        self.walls = (low, high)
        constant = not (_partial(process.drift, x).has(x) or process.diffusion.has(x))
        self._gaussian = constant and not jumps and process.domain == sp.S.Reals
        varying = [
            pair for pair in _inequalities(tuple(process.constraints)) if self._varies(pair[1])
        ]
        self.limits, self._slacks = [c for c, _ in varying], [slack for _, slack in varying]
        self._free_extras = [extra for extra in extras if extra.name in self.free]
        for c in process.constraints:
            if not self._varies(c) and not self._constant(c, self.defaults):
                raise InputError(
                    f"{process.name!r} needs the constraint {c}, which fixed={self.fixed} breaks. "
                    "Choose values that meet it."
                )

    def with_extras(self, *extras: Extra) -> Family:
        """This family with more parameters, which come last in theta."""
        return Family(self.process, self.fixed, (*self.extras, *extras))

    def holding(self, values: Mapping[str, float]) -> Family:
        """This family with more of its parameters fixed."""
        return Family(self.process, {**self.fixed, **values}, self.extras)

    def _varies(self, expr: sp.Basic) -> bool:
        return not expr.free_symbols.isdisjoint(self._symbols)

    def _linear(self) -> list[int]:
        chosen: list[int] = []
        for i, symbol in enumerate(self._symbols):
            together = {self._symbols[j] for j in (*chosen, i)}
            if all(together.isdisjoint(_partial(c, symbol).free_symbols) for c in self._curves):
                chosen.append(i)
        return chosen

    def values(self, theta: Floats) -> dict[str, float]:
        """Every parameter's value: the process's in its order, and then the extras."""
        known = self.fixed | dict(zip(self.free, theta, strict=True))
        return {name: np.float64(known[name]) for name in self._names}

    def process_at(self, theta: Floats) -> Process:
        values = self.values(theta)
        return self.process.with_parameters(**{n: values[n] for n in self.process.parameters})

    def _constant(self, expr: sp.Basic, theta: Floats) -> Any:
        if isinstance(expr, sp.Number):
            return float(expr)
        with np.errstate(all="ignore"):
            return numpy_function(expr, self._all)(*self.values(theta).values())

    def _along(self, exprs: sp.Tuple, theta: Floats, points: Floats) -> Floats:
        result, values = np.empty((len(exprs), len(points))), self.values(theta).values()
        with np.errstate(all="ignore"):
            for i, row in enumerate(numpy_function(exprs, (x, *self._all))(points, *values)):
                result[i] = row
        return result

    def allows(self, theta: Floats) -> bool:
        """Whether theta meets every constraint."""
        values = self.values(theta)
        return bool(
            np.isfinite(theta).all()
            and all(extra.low <= values[extra.name] <= extra.high for extra in self.extras)
            and all(self._constant(c, theta) for c in self.process.constraints)
        )

    def within_extras(self, theta: Floats) -> Floats:
        """Theta with each extra parameter moved to its nearest allowed value."""
        ends = {extra.name: (extra.low, extra.high) for extra in self.extras}
        table = np.array([ends.get(name, (-np.inf, np.inf)) for name in self.free]).reshape(-1, 2)
        return np.clip(theta, *table.T)

    def limit_of(self, theta: Floats, index: int, side: float) -> float:
        """How far one entry may go, up or down as `side` says, under constraints on it alone."""
        slacks, slopes = self.slacks(theta, np.zeros(0))
        alone = (np.count_nonzero(slopes, axis=1) == 1) & (slopes[:, index] * side < 0)
        room = np.min(slacks[alone] / np.abs(slopes[alone, index]), initial=np.inf)
        return float(theta[index] + np.sign(side) * room)

    def dynamics(self, theta: Floats, speed: float = 1.0) -> Dynamics:
        """The process at theta as plain functions, running `speed` times as fast."""
        values = list(self.values(theta).values())[: len(self.process.parameters)]
        exact = self.process.log_density
        low, high = (float(self._constant(end, theta)) for end in self._ends)
        bends = {complex(self._constant(k, theta)) for c in self._curves for k in kinks(c)}

        def curve(index: int, points: Floats) -> Floats:
            factor = speed if self.per_time[index] else 1.0
            return factor * self._along(self._each[index], theta, points)[0]

        def jumps(points: Floats) -> Floats:
            return np.array([curve(index, points) for index in (2, 3, 4)])

        return Dynamics(
            partial(curve, 0),
            partial(curve, 1),
            (low, high),
            tuple(sorted(z.real for z in bends if z.imag == 0 and low < z.real < high)),
            (lambda x1, x0, tau: exact(x1, x0, speed * tau, *values)) if exact else None,
            jumps if self.process.jumps else None,
            self._gaussian,
        )

    def curves(self, theta: Floats, points: Floats) -> Floats:
        """The value of each curve (rows) at `points`."""
        return self._along(self._curves, theta, points)

    def jacobian(self, theta: Floats, points: Floats) -> Floats:
        """The slopes of `curves`, with a last axis for the free parameters."""
        slopes = self._along(self._slopes, theta, points)
        slopes = slopes.reshape(len(theta), len(self._curves), len(points)).transpose(1, 2, 0)
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def generic(self, seed: int = 0) -> tuple[Floats, Floats]:
        """A theta and points at which no term vanishes by chance, to test identities with."""
        rng = np.random.default_rng(seed)
        low, high = np.clip(self.walls, -1e6, 1e6)
        start = np.clip(0.0, low, max(high - 1, low))
        points = start + min(high - start, 1) * rng.uniform(0.1, 0.9, 4 * len(self.free) + 4)
        return rng.uniform(0.5, 1.5, len(self.free)), points

    def change_for(self, wanted: Callable[[Floats, Floats, Floats], Floats], seed: int = 0) -> Any:
        """The relative change of a `generic` theta that changes the curves as `wanted`, or None.

        `wanted` takes the points, the curves there and their slopes in x.
        """
        theta, points = self.generic(seed)
        slopes = self._along(_partials(self._curves, (x,)), theta, points)
        target = wanted(points, self.curves(theta, points), slopes).ravel()
        matrix = self.jacobian(theta, points).reshape(len(target), len(theta)) * theta
        finite = np.isfinite(target)
        change = np.linalg.lstsq(matrix[finite], target[finite])[0]
        return change if np.allclose(matrix[finite] @ change, target[finite], atol=1e-7) else None

    def elasticities(self, expr: sp.Expr, theta: Floats) -> Floats:
        """The relative change of an expression with a relative change of each entry of theta."""
        slopes = [self._constant(_partial(expr, symbol), theta) for symbol in self._symbols]
        return np.array(slopes) * theta / self._constant(expr, theta)

    def repeats(self, period: float) -> bool:
        """Whether the curves have this period at all parameter values."""
        points = np.linspace(0.03, 0.97, 17) * period
        # Defaults alone could hide a term, as a slope of zero would.
        theta = 1.0137 * self.defaults + 0.137 * np.isin(np.arange(len(self.free)), self.linear)
        here, turned = self.curves(theta, points), self.curves(theta, points + period)
        alike = np.allclose(here, turned, rtol=1e-6, atol=1e-6 * np.abs(here).max())
        return bool(alike and np.isinf(self.walls).all())

    def period(self) -> float | None:
        """The period of the curves, if they have one that no free parameter moves."""
        waves = (wave for c in self._curves for wave in c.atoms(sp.sin, sp.cos))
        slopes = (_partial(wave.args[0], x) for wave in waves)
        numbers = (abs(self._constant(k, self.defaults)) for k in slopes if not k.has(x))
        return next(filter(self.repeats, sorted(2 * np.pi / k for k in numbers if k)), None)

    def slacks(self, theta: Floats, extremes: Floats) -> tuple[Floats, Floats]:
        """What must stay positive, and its slopes.

        These are the `limits`, the distance of each extra from its ends, and D2 at the `extremes`.
        """
        rows = []
        for slack in self._slacks:
            slopes = (_partial(slack, symbol) for symbol in self._symbols)
            rows.append([self._constant(expr, theta) for expr in (slack, *slopes)])
        for extra in self._free_extras:
            unit = np.array([name == extra.name for name in self.free], dtype=float)
            for inwards, end in ((1, extra.low), (-1, extra.high)):
                if np.isfinite(end):
                    rows.append([inwards * (unit @ theta - end), *(inwards * unit)])
        if len(extremes):
            noise, slopes = self.curves(theta, extremes)[1], self.jacobian(theta, extremes)[1]
            rows += np.column_stack([noise, slopes]).tolist()
        table = np.array(rows, dtype=float).reshape(-1, len(theta) + 1)
        return table[:, 0], table[:, 1:]


def _checked(fixed: Any, process: str, names: Iterable[str]) -> dict[str, float]:
    if not isinstance(fixed, Mapping | None):
        raise InputError(f'fixed must map names to values, as in {{"b": 0}}, not {fixed!r:.80}.')
    return {
        checks.choice(f"parameter of {process}:", str(key), names): checks.number(
            f"The fixed value of {key}", value
        )
        for key, value in (fixed or {}).items()
    }
