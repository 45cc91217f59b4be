"""Checks what the author of a process declared, and brings it into one form."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sympy as sp

from kmtoolkit._process.formulas import Formula, expression
from kmtoolkit._process.jumps import Jumps
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.expressions import tau, x

if TYPE_CHECKING:
    from kmtoolkit._process.process import Process

# sympy turns `a > 0` into True when `a` is declared positive, so assumptions are constraints too.
_ASSUMED = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}
_NAMES_OF_TIME = ("t", "time")


def normalised(p: Process, infer_domain: bool) -> dict[str, Any]:
    """The fields of `p` with one symbol for each name, and with the constraints that they imply."""
    drift = expression(f"The drift of {p.name!r}", p.drift)
    diffusion = expression(f"The diffusion of {p.name!r}", p.diffusion)
    jump_parts = p.jumps.parts if p.jumps else ()
    used = {s.name: s for s in sp.Tuple(drift, diffusion, *jump_parts).free_symbols}
    symbols = {
        str(key): key if isinstance(key, sp.Symbol) else used.get(key, sp.Symbol(key, real=True))
        for key in p.parameters
    }

    def declared(where: str, expr: sp.Basic, *variables: sp.Symbol) -> Any:
        # Same-named symbols with other assumptions differ in sympy, so match by name.
        known = symbols | {v.name: v for v in variables}
        unknown = sorted({s.name for s in expr.free_symbols} - set(known))
        if x in variables and (times := [n for n in unknown if n in _NAMES_OF_TIME]):
            raise InputError(
                f"The {where} of {p.name!r} uses {times[0]}, but the coefficients of a "
                "process cannot depend on time, only on km.x and constant parameters. For a "
                "trend or a cycle added to the process, fit with baseline=km.Baseline(...)."
            )
        if unknown:
            raise InputError(
                f"The {where} of {p.name!r} uses the undeclared symbol "
                f"{', '.join(unknown)}. Add it to parameters, or remove it."
            )
        return expr.xreplace({s: known[s.name] for s in expr.free_symbols})

    constraints = [declared("constraint", _condition(p.name, c)) for c in p.constraints]
    jumps = p.jumps and Jumps(*(declared("jumps", part, x) for part in jump_parts))
    constraints += [part >= 0 for part in (jumps.parts[:2] if jumps else ()) if not part.has(x)]
    for symbol in symbols.values():
        assumed = (op for word, op in _ASSUMED.items() if getattr(symbol, f"is_{word}"))
        if operator := next(assumed, None):
            constraints.append(operator(symbol, 0, evaluate=False))
    return {
        "_symbols": tuple(symbols.values()),
        "drift": declared("drift", drift, x),
        "diffusion": declared("diffusion", diffusion, x),
        "jumps": jumps,
        "_inferred": None,
        "domain": sp.S.Reals if infer_domain else declared("domain", p.domain),
        "constraints": tuple(dict.fromkeys(c for c in constraints if c is not sp.true)),
        "aliases": tuple(p.aliases),
        "derived": frozendict(
            (name, declared(f"derived {name}", expression(f"The derived {name}", expr)))
            for name, expr in p.derived.items()
        ),
        "references": tuple(p.references),
        "formulas": tuple(
            replace(f, expr=declared(f"{f.kind} formula of order {f.order}", f.expr, x, tau))
            for f in p.formulas
        ),
    }


def _condition(name: str, value: Any) -> sp.Basic:
    if value is True:
        return sp.true
    if not isinstance(value, sp.logic.boolalg.Boolean) or isinstance(value, sp.Symbol):
        raise InputError(f"A constraint of {name!r} must be like `a > 0`, not {value!r}.")
    if value is sp.false:
        raise InputError(
            f"A constraint of {name!r} is always false. Declare its symbols with real=True only."
        )
    return value


def check_types(p: Process) -> None:
    """Refuse a field that is of the wrong kind."""

    def require(ok: bool, attribute: str, wanted: str) -> None:
        if not ok:
            given = getattr(p, attribute)
            raise InputError(f"{attribute} of {p.name!r} must be {wanted}, not {given!r:.80}.")

    require(isinstance(p.name, str) and bool(p.name.strip()), "name", "a word")
    require(
        isinstance(p.parameters, Mapping)
        and all(isinstance(key, str | sp.Symbol) for key in p.parameters),
        "parameters",
        "a mapping from symbols to values",
    )
    names = [str(key) for key in p.parameters]
    require(len({*names, "x", "tau"}) == len(names) + 2, "parameters", "distinct, and not x or tau")
    require(isinstance(p.jumps, Jumps | None), "jumps", "a km.Jumps")
    require(isinstance(p.domain, sp.Interval | None), "domain", "a sympy.Interval")
    require(isinstance(p.title, str), "title", "text")
    require(
        isinstance(p.derived, Mapping)
        and all(isinstance(name, str) and name not in names for name in p.derived),
        "derived",
        "a mapping from new names to expressions",
    )
    lists = {"constraints": object, "aliases": str, "references": str, "formulas": Formula}
    for attribute, kind in lists.items():
        items = getattr(p, attribute)
        ok = isinstance(items, list | tuple) and all(isinstance(item, kind) for item in items)
        require(ok, attribute, "a list" if kind is object else f"a list of {kind.__name__}")
    for attribute in ("sampler", "log_density"):
        require(callable(getattr(p, attribute) or print), attribute, "a function")
