"""Evaluates the closed forms that a plugin supplies."""

import math

import sympy as sp

from kmtoolkit._process import Process
from kmtoolkit._process.precise import precise_values
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable
from kmtoolkit._support.expressions import tau, x


def supplied_formula(p: Process, order: int, kind: str) -> sp.Expr | None:
    """The plugin's own formula, if it has one."""
    return next((f.expr for f in p.formulas if (f.order, f.kind) == (order, kind)), None)


def evaluate_precisely(p: Process, expr: sp.Expr, x0: Floats, interval: float) -> Floats:
    """Evaluate a closed form despite its cancellations. At a resonance, the limit is taken."""
    rows = ((start, interval, *p.parameters.values()) for start in x0.tolist())
    return precise_values(expr, (x, tau, *p.symbols.values()), rows)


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
