"""Says what each parameter of a fit means, from its place in the equations."""

import re

import sympy as sp

from kmtoolkit._analyse.models import is_linear
from kmtoolkit._analyse.words import Answer, Labels
from kmtoolkit._fit.derive import Derived
from kmtoolkit._fit.export import symbol_text
from kmtoolkit._fit.result import Fit
from kmtoolkit._process import Process
from kmtoolkit._support.expressions import x

_RAISED = str.maketrans("0123456789n", "⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ")


def parameter_rows(fit: Fit) -> list[tuple[str, str, str]]:
    """The name, the value with its error, and the meaning of each parameter."""
    p, per = fit.process, f"per {Labels.of(fit.series).time_unit}"
    quantities = {k: Derived(fit.values[k], fit.errors[k], (0, 0)) for k in fit.values}
    meanings = {name: _meaning(p, symbol, per) for name, symbol in p.symbols.items()}
    for name, q in fit.derived.items():
        quantities[name] = q
        meanings[name] = f"another way to write {formula(p.derived[name])}"
    return [
        (symbol_text(name), str(Answer(name, q, "")) if q.known else "unknown", meanings[name])
        for name, q in quantities.items()
    ]


def _meaning(p: Process, symbol: sp.Symbol, per: str) -> str:
    if p.jumps and symbol in p.jumps.parts:
        of_jumps = (f"number of jumps {per}", "typical size of a jump", "average of the jumps")
        return of_jumps[p.jumps.parts.index(symbol)]
    slope = p.drift.diff(x)
    if symbol == -slope:
        return f"strength of the pull back, {per}; 1/{symbol} is the return time"
    if p.drift.diff(symbol) == 1:
        level = f"; {formula(symbol / -slope)} is the usual level" if is_linear(p) and slope else ""
        return f"steady push, {per}{level}"
    if symbol == slope:
        return f"growth in proportion to the value, {per}"
    if p.drift.has(symbol):
        return "shapes the pull at each value"
    if p.diffusion.has(symbol):
        scales = not sp.cancel(p.diffusion.diff(symbol) / p.diffusion).has(x)
        return "strength of the random kicks" if scales else "shapes the kicks at each value"
    return "shapes the jumps"


def formula(expr: sp.Expr) -> str:
    """An expression as it is written by hand."""
    expr = expr.xreplace({s: sp.Symbol(symbol_text(s.name)) for s in expr.free_symbols})
    text = re.sub(r"\*\*(\d+|n)(?![./\w])", lambda power: power[1].translate(_RAISED), str(expr))
    text = re.sub(r"Abs\(([^()]*)\)", r"|\1|", text).replace("sqrt", "√")
    text = re.sub(r"√\((\w+)\)\*√\((\w+)\)", r"√(\1 \2)", text)
    return text.replace("**", "^").replace("*", " ").replace("-", "−")
