"""Turns a process's expressions into Python source that numba can compile."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import sympy as sp
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.pycode import PythonCodePrinter

from kmtoolkit._process import Jumps, Process
from kmtoolkit._simulate import schemes
from kmtoolkit._simulate.kernels import DIFFUSION, DRIFT, JUMP_MEAN, JUMP_RATE, JUMP_SIZE, SLOPE
from kmtoolkit._simulate.schemes import f, g
from kmtoolkit._support.errors import NotAvailable
from kmtoolkit._support.expressions import derivative, x

_IN_NUMBA = (
    *(sp.exp, sp.log, sp.Abs, sp.sign, sp.Piecewise, sp.erf, sp.erfc, sp.gamma, sp.loggamma),
    *(sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan, sp.atan2),
    *(sp.sinh, sp.cosh, sp.tanh, sp.asinh, sp.acosh, sp.atanh),
)
_REWRITTEN: dict[Any, Callable[..., sp.Expr]] = {
    sp.sec: lambda y: 1 / sp.cos(y),
    sp.csc: lambda y: 1 / sp.sin(y),
    sp.cot: lambda y: 1 / sp.tan(y),
    sp.sech: lambda y: 1 / sp.cosh(y),
    sp.csch: lambda y: 1 / sp.sinh(y),
    sp.coth: lambda y: 1 / sp.tanh(y),
    sp.Heaviside: lambda y, middle: sp.Piecewise((0, y < 0), (1, y > 0), (middle, True)),
}

_RATIOS = ["per_g = 1.0 / g0 if g0 > 1e-300 else 0.0", "u, v = g1 * per_g, f0 * per_g"]


@lru_cache(maxsize=512)
def derivatives(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """`expr` and the derivatives that the Taylor step needs, away from kinks.

    sympy's derivatives of |x|^n double in length each time, and their terms cancel. With
    sign(x)^2 = 1 each is a single term.
    """

    def tidy(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        if isinstance(base, sp.sign) and exponent.is_Integer:
            return base ** (exponent % 2)
        if isinstance(base, sp.Abs) and exponent == -1:
            return sp.sign(base.args[0]) / base.args[0]
        return base**exponent

    found = [expr]
    for _ in range(schemes.DERIVATIVES):
        slope = derivative(found[-1]).replace(sp.Pow, tidy).replace(sp.Pow, tidy)
        found.append(sp.factor_terms(slope) if slope.has(sp.Abs) else slope)
    return tuple(found)


class _Printer(PythonCodePrinter):
    def __init__(self) -> None:
        super().__init__({"strict": True})
        self.special: dict[str, sp.Function] = {}

    def _print(self, expr: Any, **settings: Any) -> str:
        if isinstance(expr, sp.Function) and not isinstance(expr, _IN_NUMBA):
            if expr.func in _REWRITTEN:
                return f"({self._print(_REWRITTEN[expr.func](*expr.args))})"
            return self._through_scipy(expr)
        if isinstance(expr, sp.Number | sp.NumberSymbol):
            # Floats keep every branch of one type, and huge integers within 64 bits.
            return repr(float(expr))
        return str(super()._print(expr, **settings))

    def _through_scipy(self, call: sp.Function) -> str:
        name, slots = f"scipy_{call.func.__name__}", sp.symbols(f"y:{len(call.args)}")
        SciPyPrinter({"strict": True}).doprint(call.func(*slots))  # Raises if SciPy lacks it.
        self.special[name] = call.func(*slots)
        return f"{name}({', '.join(map(self._print, call.args))})"

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        base, exponent = self._print(expr.base), expr.exp
        if exponent.is_Integer:
            # numba raises on 0.0 ** -1, where a division gives inf.
            product = f"({base})**{abs(exponent)}"
            return f"({product})" if exponent > 0 else f"(1.0/{product})"
        return f"power({base}, {self._print(exponent)})"

    def _print_sign(self, expr: sp.sign) -> str:
        return f"numpy.sign({self._print(expr.args[0])})"

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        cases = (f"({self._print(e)}) if ({self._print(c)}) else " for e, c in expr.args)
        return f"({''.join(cases)}math.nan)"

    def _print_Min(self, expr: sp.Min) -> str:
        return f"min({', '.join(map(self._print, expr.args))})"

    def _print_Max(self, expr: sp.Max) -> str:
        return f"max({', '.join(map(self._print, expr.args))})"


class Equation(NamedTuple):
    """A process without its parameter values: all that compiled code depends on."""

    drift: sp.Expr
    diffusion: sp.Expr
    jumps: Jumps | None
    symbols: tuple[sp.Symbol, ...]

    @classmethod
    def of(cls, p: Process) -> Equation:
        return cls(p.drift, p.diffusion, p.jumps, tuple(p.symbols.values()))


def write(equation: Equation, scheme: str) -> tuple[str, dict[str, sp.Function]]:
    """Source of ``advance(x, h, z, values)``, the step, and of ``local(x, which, values)``.

    ``local`` gives D1, D2, the slope of D1 or a part of the jumps. With the source come the special
    functions that it calls and numba lacks, by the names it uses for them.
    """
    drift, diffusion, jumps, symbols = equation
    # Users' names never reach the source, so any name will do for a parameter.
    renamed = {symbol: sp.Symbol(f"values[{i}]", real=True) for i, symbol in enumerate(symbols)}
    printer = _Printer()
    known, local = {f[0]: drift, g[0]: diffusion}, {DRIFT: drift, DIFFUSION: diffusion}
    if scheme == "taylor":
        known = dict(zip(f + g, derivatives(drift) + derivatives(diffusion), strict=True))
        local[SLOPE] = known[f[1]]
    if jumps:
        local |= {JUMP_RATE: jumps.rate, JUMP_SIZE: jumps.size, JUMP_MEAN: jumps.mean}

    def assignments(named: dict[Any, sp.Expr]) -> list[str]:
        exprs = [expr.xreplace(renamed) for expr in named.values()]
        # A branch may be undefined where it is not taken, which is harmless: it gives NaN.
        common, exprs = sp.cse(exprs, sp.numbered_symbols("common", real=True), order="none")
        pairs = [*common, *zip(named, exprs, strict=True)]
        return [f"{name} = {printer.doprint(expr)}" for name, expr in pairs]

    def function(header: str, lines: list[str]) -> str:
        return "\n    ".join([f"def {header}:", *lines])

    try:
        zeros = [name for name, expr in known.items() if expr == 0]
        zeros += [schemes.u] if g[1] in zeros else []
        step = getattr(schemes, scheme)().xreplace(dict.fromkeys(zeros, 0))
        advance = [
            *assignments(known),
            "spread = math.sqrt(2.0 * h * max(g0, 0.0))",
            *(_RATIOS if step.has(schemes.u) else []),
            f"return {printer.doprint(step)}",
        ]
        cases = []
        for which, expr in local.items():
            result = "max(found, 0.0)" if which == DIFFUSION else "found"
            lines = "; ".join(assignments({"found": expr}))
            cases.append(f"if which == {which}: {lines}; return {result}")
    except (NotImplementedError, TypeError, ValueError) as error:
        of_jumps = f", with {jumps}," if jumps else ""
        raise NotAvailable(
            f"D1 = {drift} and D2 = {diffusion}{of_jumps} cannot be compiled, or their derivatives "
            f"cannot ({str(error).splitlines()[0]}). Write them with elementary or SciPy functions."
        ) from None
    functions = [
        function(f"advance({x}, h, z, values)", advance),
        function(f"local({x}, which, values)", [*cases, "return math.nan"]),
    ]
    return "\n".join(functions), printer.special
