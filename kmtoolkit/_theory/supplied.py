"""Evaluates the closed forms that a plugin supplies."""

import math
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable
from kmtoolkit._support.expressions import tau, x


def supplied_formula(p: Process, order: int, kind: str) -> sp.Expr | None:
    """The plugin's own formula, if it has one."""
    return next((f.expr for f in p.formulas if (f.order, f.kind) == (order, kind)), None)


@lru_cache(maxsize=256)
def _compiled(expr: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Any:
    return sp.lambdify((x, tau, *symbols), expr, "mpmath", dummify=True)


def evaluate_precisely(p: Process, expr: sp.Expr, x0: Floats, interval: float) -> Floats:
    """Evaluate a closed form with enough digits to survive its cancellations.

    At a removable singularity, such as a resonance, the limit is taken.
    """
    function = _compiled(expr, tuple(p.symbols.values()))

    def value(start: float) -> float:
        arguments = [mpmath.mpf(v) for v in (start, interval, *p.parameters.values())]
        try:
            return complex(function(*arguments)).real
        except ZeroDivisionError:
            nudged = (v + mpmath.pi**i * mpmath.mpf(10) ** -35 for i, v in enumerate(arguments))
            return complex(function(*nudged)).real

    with mpmath.workdps(250):
        return np.array([value(start) for start in x0.tolist()])


def supplied_moments(
    p: Process, x0: Floats, interval: float, orders: tuple[int, ...]
) -> dict[int, Floats]:
    """<(x - x0)^k> from the plugin's exact formulas."""
    values = {}
    for k in orders:
        if (expr := supplied_formula(p, k, "exact")) is None:
            raise NotAvailable(
                f"{p.name!r} has no exact coefficient of order {k}: its moment hierarchy does not "
                "close, and it supplies no formula. Use method='auto', which solves the backward "
                "equation."
            )
        values[k] = evaluate_precisely(p, expr, x0, interval) * (math.factorial(k) * interval)
    return values
