"""The sympy expressions that the author of a process hands in."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import sympy as sp

from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError

FORMULA_KINDS = ("exact", "weak_noise", "deterministic", "independent")


@dataclass(frozen=True)
class Formula:
    """A closed form of the finite-time coefficient D~k.

    Parameters
    ----------
    order
        The k of D~k.
    kind
        ``"exact"``, ``"weak_noise"`` (first order in D2), ``"deterministic"`` or
        ``"independent"``.
    expr
        A sympy expression in `km.x` (the starting point), `km.tau` and the parameters.
    source
        Where the formula comes from.
    """

    order: int
    kind: str
    expr: sp.Expr
    source: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", checks.whole("order", self.order, 1, checks.MAX_ORDER))
        checks.choice("kind of formula", self.kind, FORMULA_KINDS)
        object.__setattr__(self, "expr", expression("A formula", self.expr))


def expression(what: str, value: Any) -> sp.Expr:
    """Refuses strings, because sympy reads beta, E, S and N in them as its own objects."""
    if isinstance(value, sp.Expr | Real) and not isinstance(value, bool):
        expr = sp.sympify(value)
        if not expr.atoms(sp.core.function.AppliedUndef):
            return expr
    raise InputError(
        f"{what} must be a sympy expression of known functions, not {value!r}. "
        "Build it from km.x and sympy.symbols."
    )
