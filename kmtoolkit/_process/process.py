"""A process: its drift, diffusion and parameter values, and what else its author knows."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from kmtoolkit._process import equation
from kmtoolkit._process.declaration import check_types, normalised
from kmtoolkit._process.derived import solved_for_parameters
from kmtoolkit._process.domain import natural_domain
from kmtoolkit._process.formulas import Formula
from kmtoolkit._process.jumps import Jumps
from kmtoolkit._process.parameters import Parameters
from kmtoolkit._process.removable import repairs, suspects
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, NotAvailable
from kmtoolkit._support.expressions import derivative as differentiate
from kmtoolkit._support.expressions import kinks, numpy_function, tau, x

_CLOSED_FORMS = {"formulas": (), "sampler": None, "log_density": None}  # With their defaults.
# Rates and sizes of jumps that depend on x are checked at these distances from 0 and the ends.
_CHECKED_DISTANCES = np.outer([-1, 1], np.geomspace(1e-6, 1e6, 241))


@dataclass(frozen=True, repr=False)
class Process:
    """The Itô process ``dx = D1 dt + sqrt(2 D2) dW`` at given parameter values.

    Parameters
    ----------
    name
        What `km.process` and the command line call it.
    drift, diffusion
        D1 and D2 as sympy expressions in `km.x` and the parameters. D2 is half the squared
        noise amplitude.
    parameters
        The value of each parameter, keyed by its symbol or name.
    jumps
        `Jumps`, if the process has any. They add to the drift and the diffusion.
    constraints
        Conditions without which the equation is meaningless, such as ``C > 0``.
    domain
        A `sympy.Interval`, whose ends may hold parameters. By default it is the real line or,
        if D2 has zeros that confine the process, the interval between them.
    title, description, references
        The full name, a sentence and sources, for reports and the catalogue.
    aliases
        Other names that `km.process` answers to.
    derived
        The parameters as another field writes them: an expression for each name, as in
        ``{"theta": b / a}``. Fits report them, and `with_parameters` takes them.
    formulas
        Closed forms of the finite-time coefficients, each a `Formula`.
    sampler
        ``sampler(rng, x0, tau, *values)`` draws one x(tau) exactly from a NumPy Generator.
        It is compiled with numba. The values come in the order of `parameters`.
    log_density
        ``log_density(x, x0, tau, *values)`` is the log of the transition density, for arrays.
    """

    name: str
    drift: sp.Expr
    diffusion: sp.Expr
    parameters: Mapping[Any, float]
    _: KW_ONLY
    jumps: Jumps | None = None
    constraints: Sequence[sp.Basic] = ()
    domain: sp.Interval = None
    title: str = ""
    aliases: Sequence[str] = ()
    derived: Mapping[str, sp.Expr] = frozendict()
    description: str = ""
    references: Sequence[str] = ()
    formulas: Sequence[Formula] = ()
    sampler: Callable[..., float] | None = None
    log_density: Callable[..., Any] | None = None
    _symbols: tuple[sp.Symbol, ...] = field(init=False)
    # `dataclasses.replace` hands every field back as if it had been declared. Handing back this
    # one too is what tells an inferred domain, to be inferred anew, from a declared one.
    _inferred: sp.Interval | None = field(default=None, compare=False)
    # Likewise the jumps, and the closed forms that were written for them.
    _written_for: tuple[Jumps | None, dict[str, Any]] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        check_types(self)
        self._drop_outdated_forms()
        infer = self.domain is None or self._domain_inferred
        for name, value in normalised(self, infer).items():
            object.__setattr__(self, name, value)
        self._set_values({str(key): value for key, value in self.parameters.items()})
        if infer:
            values = {symbol: self.parameters[name] for name, symbol in self.symbols.items()}
            found = natural_domain(self.drift, self.diffusion, values)
            own = sp.Interval(found.start, found.end)  # Never sympy's shared `Reals`.
            object.__setattr__(self, "domain", own)
            object.__setattr__(self, "_inferred", own)
            self._set_values(self.parameters)
        self._check_jumps()
        forms = {name: getattr(self, name) for name in _CLOSED_FORMS}
        object.__setattr__(self, "_written_for", (self.jumps, forms))

    def _drop_outdated_forms(self) -> None:
        """A copy with other jumps must not keep the formulas, sampler or density of the old."""
        jumps, forms = self._written_for or (self.jumps, {})
        for name, form in forms.items():
            if jumps != self.jumps and getattr(self, name) is form:
                object.__setattr__(self, name, _CLOSED_FORMS[name])

    @property
    def _domain_inferred(self) -> bool:
        return self.domain is self._inferred

    def _set_values(self, given: Mapping[str, Any]) -> None:
        values = {k: checks.number(f"Parameter {k} of {self.name!r}", v) for k, v in given.items()}
        object.__setattr__(self, "parameters", Parameters(values))
        for cached in ("bounds", "kinks", "_as_diffusion", "_floats"):
            self.__dict__.pop(cached, None)
        for constraint in self.constraints:
            if not self._constant(constraint):
                names = sorted(s.name for s in constraint.free_symbols)
                shown = ", ".join(f"{name} = {values[name]:g}" for name in names)
                raise InputError(
                    f"{self.name!r} needs the constraint {constraint}, but {shown}. "
                    "Choose values that meet it."
                )
        if not self.bounds[0] < self.bounds[1]:
            raise InputError(f"The domain of {self.name!r} is empty at {values}. Change them.")

    def _check_jumps(self) -> None:
        """The constraints see to a constant rate and size. This sees to the others."""
        if self.jumps is None:
            return
        low, high = self.bounds
        points = np.add.outer([0.0, low, high], _CHECKED_DISTANCES).ravel()
        points = points[(low < points) & (points < high)]
        for name, part in (("rate", self.jumps.rate), ("size", self.jumps.size)):
            if part.has(x) and len(negative := points[self.evaluate(part, points) < 0]):
                raise InputError(
                    f"The {name} of the jumps of {self.name!r}, {part}, is negative at "
                    f"x = {negative[np.abs(negative).argmin()]:g}. Use sympy.Abs or sympy.Max, "
                    "or declare a domain= on which it is not."
                )

    def refuse_jumps(self, who: str) -> None:
        """Raise `NotAvailable` if the process has jumps, which `who` cannot handle."""
        if self.jumps is not None:
            raise NotAvailable(
                f"{who} cannot handle jumps, and {self.name!r} has them. For its drift and "
                "diffusion alone, use dataclasses.replace(process, jumps=None)."
            )

    def with_parameters(self, /, **values: float) -> Process:
        """Return the same process with some parameter values changed.

        If a `derived` name is given, the other derived values stay as they are.
        """
        for name in values:
            checks.choice(f"parameter of {self.name}:", name, [*self.parameters, *self.derived])
        if not values.keys() <= self.parameters.keys():
            return self._with_derived(values)
        changed = copy.copy(self)
        changed._set_values({**self.parameters, **values})
        changed._check_jumps()
        return changed

    def _with_derived(self, given: Mapping[str, float]) -> Process:
        names, solution = solved_for_parameters(self.derived)
        direct = {name: value for name, value in given.items() if name in self.parameters}
        if not solution or direct.keys() & solution.keys():
            theirs = (
                f"either {', '.join(solution)} or {', '.join(self.derived)}, and not some of each"
            )
            raise InputError(
                f"Give {self.name!r} {theirs if solution else ', '.join(self.parameters)}. "
                f"{', '.join(given)} do not settle its parameters."
            )
        values = {**self.parameters, **self.derived_values, **given}
        numbers = [np.float64(checks.number(f"{k} of {self.name!r}", v)) for k, v in values.items()]
        arguments = (*self._symbols, *names)
        with np.errstate(all="ignore"):
            found = {k: float(numpy_function(e, arguments)(*numbers)) for k, e in solution.items()}
        changed = self.with_parameters(**direct, **found)
        for name, value in changed.derived_values.items():
            if name in given and not np.isclose(value, given[name], atol=0):
                raise InputError(f"No parameters of {self.name!r} give {name} = {given[name]:g}.")
        return changed

    @property
    def derived_values(self) -> frozendict[str, float]:
        """The value of each `derived` expression."""
        return frozendict((name, float(self._constant(e))) for name, e in self.derived.items())

    @property
    def symbols(self) -> dict[str, sp.Symbol]:
        """The sympy symbol of each parameter, by name."""
        return {symbol.name: symbol for symbol in self._symbols}

    @property
    def _parts(self) -> tuple[sp.Expr, ...]:
        """Every expression that moves the process."""
        return self.drift, self.diffusion, *(self.jumps.parts if self.jumps else ())

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The ends of the domain at these parameter values."""
        low, high = self._constant(self.domain.start), self._constant(self.domain.end)
        return float(low) + 0.0, float(high) + 0.0  # Adding zero turns -0.0 into 0.0.

    @cached_property
    def kinks(self) -> tuple[float, ...]:
        """The points inside the domain where the drift or diffusion may not be smooth."""
        points = {complex(self._constant(k)) for part in self._parts for k in kinks(part)}
        low, high = self.bounds
        return tuple(sorted(z.real for z in points if z.imag == 0 and low < z.real < high))

    def D1(self, x: ArrayLike, derivative: int = 0) -> Floats:
        """The drift, or a derivative of it, at `x`."""
        return self.evaluate(differentiate(self.drift, derivative), x)

    def D2(self, x: ArrayLike, derivative: int = 0) -> Floats:
        """The diffusion, or a derivative of it, at `x`."""
        return self.evaluate(differentiate(self.diffusion, derivative), x)

    def intrinsic(self, order: int) -> sp.Expr:
        """The coefficient D_k in the limit of no interval, with what the jumps add to it."""
        own = {1: self.drift, 2: self.diffusion}.get(order, sp.S.Zero)
        return own + self.jumps.coefficient(order) if self.jumps else own

    @cached_property
    def _as_diffusion(self) -> Process:
        """The process without jumps that has the same first two intrinsic coefficients."""
        if self.jumps is None:
            return self
        drift, diffusion = self.intrinsic(1), self.intrinsic(2)
        smooth = copy.copy(self)
        smooth.__dict__.update(drift=drift, diffusion=diffusion, jumps=None)
        return smooth

    def jump_law(self, x: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The rate, size and mean of the jumps from `x`; zeros if the process has none."""
        rate, size, mean = (self.evaluate(part, x) for part in (self.jumps or Jumps(0, 0)).parts)
        return rate, size, mean

    def evaluate(self, expr: sp.Expr, x0: ArrayLike, interval: float = np.nan) -> Floats:
        """The value of an expression in the parameters, at ``km.x = x0, km.tau = interval``."""
        points = np.asarray(x0, dtype=float)
        with np.errstate(all="ignore"):
            return np.add(self._bound(expr, interval)(points), np.zeros(points.shape))

    def _bound(self, expr: sp.Expr, interval: float = np.nan) -> Callable[[Floats], Any]:
        """A bare function of x for inner loops. A constant expression gives a scalar."""
        function = numpy_function(expr, (tau, *self._symbols, x))
        bound = partial(function, np.float64(interval), *self._floats)
        if not suspects(expr) or expr.has(tau):
            return bound
        needed = repairs(expr, self._symbols, self._floats)

        def repaired(points: Floats) -> Floats:
            values = bound(points)
            for repair in needed:
                values = repair.applied(points, values)
            return values

        return repaired

    @cached_property
    def _floats(self) -> tuple[np.float64, ...]:
        # NumPy scalars give inf and nan where Python floats would raise or turn complex.
        return tuple(map(np.float64, self.parameters.values()))

    def _constant(self, expr: sp.Basic) -> Any:
        with np.errstate(all="ignore"):
            return numpy_function(expr, self._symbols)(*self._floats)

    def __hash__(self) -> int:
        # Caches look processes up often, and sympy is slow to hash a domain.
        return hash((self.name, self._parts, self.parameters))

    def __repr__(self) -> str:
        return equation.as_text(self)

    def _repr_latex_(self) -> str:
        return equation.as_latex(self)
