"""Checks of drift, diffusion and domain, and of what the toolkit can make of them alone."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy as sp

from kmtoolkit._authoring.trials import ROUTES, Check, Fault, Trial, verdict
from kmtoolkit._process import Process
from kmtoolkit._simulate import simulate
from kmtoolkit._simulate.singular import singular_points
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import KMError, NoSteadyState
from kmtoolkit._support.expressions import derivative, x
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.landscape import at_an_end, has_noise, probes
from kmtoolkit._theory.routes import coefficients
from kmtoolkit._theory.stationary import stationary

_REMEDY = "Correct it, or give a domain= that leaves this point out."


def check(p: Process) -> Iterator[Check]:
    """Every part is real throughout the domain, D2 is not negative, and every parameter counts."""
    parts = {"drift": _drift, "diffusion": _diffusion} | ({"jumps": _jumps} if p.jumps else {})
    for part, examine in parts.items():
        try:
            yield Check(part, "sound", examine(p))
        except (Fault, KMError) as error:
            yield Check(part, "fault", str(error))
        except NameError, TypeError:
            text = f"NumPy and SciPy cannot evaluate {getattr(p, part)}, or its derivatives."
            yield Check(part, "fault", f"{text} Write it with functions that they have.")
    used = sp.Tuple(*p._parts, p.domain).free_symbols
    for name, symbol in p.symbols.items():
        if symbol not in used:
            text = "It is in neither the equation nor the domain, so it has no effect."
            yield Check(f"parameter {name}", "unchecked", text)


def _drift(p: Process) -> str:
    _real_values(p, p.drift)
    return "real throughout the domain"


def _diffusion(p: Process) -> str:
    # A slip of sign can imply a domain too, so a plugin must declare the one that it means.
    declared = replace(p, domain=sp.S.Reals) if p._domain_inferred else p
    points, values = _real_values(declared, p.diffusion)
    if not has_noise(p):
        return "zero"
    if (negative := points[(values < 0) & ~at_an_end(p, points)]).size:
        where = min(negative, key=_oddness)
        raise Fault(f"D2 of {p.name!r} is negative at x = {where:g}. {_REMEDY}")
    return "positive inside the domain"


def _jumps(p: Process) -> str:
    assert p.jumps is not None
    for name, part in zip(("rate", "size", "mean"), p.jumps.parts, strict=True):
        points, values = _real_values(p, part)
        if name != "mean" and (negative := points[(values < 0) & ~at_an_end(p, points)]).size:
            where = min(negative, key=_oddness)
            raise Fault(f"their {name}, {part}, is negative at x = {where:g}. {_REMEDY}")
    ends = " and ".join(f"{end:g}" for end in p.bounds if math.isfinite(end))
    return "real throughout the domain" + (f", and mirrored at {ends}" if ends else "")


def _real_values(p: Process, expr: sp.Expr) -> tuple[Floats, Floats]:
    """Points across the domain, and the values of `expr`, which must be real and have no pole."""
    rough = probes(p)
    points = np.linspace(rough[:-1], rough[1:], 64, endpoint=False).ravel()
    values = p.evaluate(expr, points)
    p.evaluate(derivative(expr, 2), rough)  # The solvers need it.
    suspects = points[~np.isfinite(values) | np.iscomplex(values)]
    for x0 in singular_points(p):  # Rounding rules beside these, so they are judged apart.
        suspects = suspects[np.abs(suspects - x0) > 1e-6 * abs(x0)]
    if suspects.size:
        # Far out, a sound formula can overflow into inf - inf or inf / inf.
        x0 = min(suspects, key=_oddness)
        if not _precisely(p, expr, x0).is_real:
            raise Fault(f"{expr} is not a real number at x = {x0:g}. {_REMEDY}")
    for x0 in sorted(singular_points(p), key=_oddness)[:8]:
        gap = 1e-8 * x0 or 1e-30
        near, nearer = (abs(_precisely(p, expr, x0 + share * gap)) for share in (1, 1e-3))
        if nearer > 500 * near:
            raise Fault(f"{expr} is infinite at x = {x0:g}. {_REMEDY}")
    return points, values


def _precisely(p: Process, expr: sp.Expr, x0: float) -> sp.Expr:
    given = {x: x0, **{symbol: p.parameters[name] for name, symbol in p.symbols.items()}}
    return expr.xreplace({symbol: sp.Float(v, 150) for symbol, v in given.items()}).evalf(30)


def _oddness(x0: float) -> float:
    """Least for the points that read best in a message."""
    return abs(math.log(abs(x0))) if x0 else 0.0


def describe(case: Trial) -> Iterator[Check]:
    """What the toolkit makes of the process, so that the author can see whether it is as meant."""
    yield verdict("boundaries", [case], _ends)
    yield verdict("steady state", [case], _steady_state)
    yield verdict("coefficients", [case], _route)
    yield verdict("simulation", [case], _paths)


def _ends(case: Trial) -> str:
    fate = {"regular": " (reflects)", "exit": " (absorbs)"}
    return ", ".join(
        f"{end.kind} at {end.position:g}"
        + (" (explodes)" if end.reachable and np.isinf(end.position) else fate.get(end.kind, ""))
        for end in boundaries(case.process)
    )


def _steady_state(case: Trial) -> str:
    try:
        low, high = stationary(case.process).quantile([0.05, 0.95])
    except NoSteadyState:
        return "none, so km.simulate needs x0"
    return f"90% lies between {low:.3g} and {high:.3g}"


def _route(case: Trial) -> str:
    found = coefficients(replace(case.process, formulas=()), case.x0, case.intervals[0])
    return " ".join(
        [f"from {ROUTES[found.method]}{'.' if found.problems else ''}", *found.problems]
    )


def _paths(case: Trial) -> str:
    simulate(case.process, 2, case.intervals[0], rng=0, x0=case.x0, scheme="taylor")
    parts = "drift, diffusion and jumps" if case.process.jumps else "drift and diffusion"
    return f"{parts} compile and run"
