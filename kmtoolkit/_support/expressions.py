"""The shared symbols, and the step from sympy expressions to NumPy functions.

Everything here is cached by expression, so new parameter values never call sympy.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from sympy.printing.numpy import NumPyPrinter, SciPyPrinter

from kmtoolkit._support.errors import NotAvailable

x = sp.Symbol("x", real=True)
tau = sp.Symbol("tau", positive=True)

_MANY_PIECES = 5
_AS_LAMBDIFY = {"fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True}


class _Printer(NumPyPrinter):
    """sympy stacks joined conditions, which fails if only some of them hold an array."""

    def _print_And(self, expr: sp.And) -> str:
        return f"({' & '.join(f'({self._print(part)})' for part in expr.args)})"

    def _print_Or(self, expr: sp.Or) -> str:
        return f"({' | '.join(f'({self._print(part)})' for part in expr.args)})"

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        """sympy computes every piece at every point, which is slow for a spline."""
        if len(expr.args) < _MANY_PIECES:
            return super()._print_Piecewise(expr)
        pieces = []
        for value, condition in expr.args:
            names = "".join(f"{symbol}, " for symbol in value.free_symbols)
            pieces.append(
                f"({self._print(condition)}, lambda {names}: {self._print(value)}, ({names}))"
            )
        return f"_by_pieces({', '.join(pieces)})"


def _by_pieces(*pieces: tuple[Any, Callable[..., Any], tuple[Any, ...]]) -> Any:
    """Each piece is a condition, a function and its arguments. The first that holds counts."""
    arrays = [a for met, _, given in pieces for a in (met, *given) if type(a) is np.ndarray]
    shape = np.broadcast_shapes(*{array.shape for array in arrays})
    result, left = np.full(shape, np.nan), np.ones(shape, bool)
    for met, function, given in pieces:
        if (here := left & met).any():
            parts = (np.broadcast_to(a, shape)[here] if type(a) is np.ndarray else a for a in given)
            result[here] = function(*parts)
            left = left & ~here
    return result


class _SpecialPrinter(_Printer, SciPyPrinter):
    pass


@lru_cache(maxsize=4096)
def numpy_function(expr: sp.Basic, arguments: tuple[sp.Symbol, ...]) -> Callable[..., Any]:
    """Compile `expr` to a function of `arguments`."""
    elementary = (sp.exp, sp.log, sp.Abs, sp.sign, sp.Piecewise, sp.tanh, sp.sin, sp.cos)
    special = any(not isinstance(f, elementary) for f in expr.atoms(sp.Function))
    # Plain stand-ins: a parameter called "gamma" must not hide that function, and an assumption
    # such as positive=True must not turn a constraint into True.
    stand_ins = [sp.Symbol(f"_argument{i}", real=True) for i in range(len(arguments))]
    plain = expr.xreplace(dict(zip(arguments, stand_ins, strict=True)))
    try:
        # Given by name, NumPy would be imported with all its submodules.
        module, printer = ("scipy", _SpecialPrinter) if special else (np, _Printer)
        modules = [{"_by_pieces": _by_pieces}, module]
        return sp.lambdify(stand_ins, plain, modules, printer(_AS_LAMBDIFY), docstring_limit=0)
    except NotImplementedError:
        raise NotAvailable(
            f"NumPy and SciPy cannot evaluate {expr!s:.200}. Write the process with functions "
            "that they have and that sympy can differentiate."
        ) from None


@lru_cache(maxsize=4096)
def derivative(expr: sp.Expr, times: int = 1) -> sp.Expr:
    """Differentiate by x away from kinks and jumps, whose delta functions are dropped."""
    if times == 0:
        return expr
    result = derivative(expr, times - 1).diff(x).replace(sp.DiracDelta, lambda *_: sp.S.Zero)
    # Without merging like terms, high derivatives double in length each time.
    return sp.expand_mul(result) if times > 2 else result


@lru_cache(maxsize=1024)
def polynomial(expr: sp.Expr) -> tuple[sp.Expr, ...] | None:
    """The coefficients of a polynomial in x, constant first; None for any other expression."""
    return tuple(reversed(sp.Poly(expr, x).all_coeffs())) if expr.is_polynomial(x) else None


@lru_cache(maxsize=1024)
def kinks(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """The values of x, as expressions in the parameters, where `expr` may not be smooth."""
    switches = [f.args[0] for f in expr.atoms(sp.Abs, sp.sign, sp.Heaviside)]
    switches += [f.lhs - f.rhs for f in expr.atoms(sp.core.relational.Relational)]
    switches += [a - b for f in expr.atoms(sp.Min, sp.Max) for a in f.args for b in f.args]
    found: set[sp.Expr] = set()
    for switch in switches:
        if switch.has(x):
            try:
                found.update(sp.solve(switch, x))
            except NotImplementedError:
                continue  # Mesh refinement still finds such a kink, only more slowly.
    return tuple(sorted(found, key=sp.default_sort_key))
