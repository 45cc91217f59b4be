"""Holds each closed form against its limit at short tau, and against the generic route."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from kmtoolkit._authoring.trials import ROUTES, Check, Fault, Trial, verdict
from kmtoolkit._process import Formula, Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import KMError, NotAvailable
from kmtoolkit._theory.routes import coefficients
from kmtoolkit._theory.supplied import evaluate_precisely

_TOLERANCE = 1e-5  # Ten times the error that the numerical routes allow themselves.
_WEAKER = 1e-3


def check(cases: Sequence[Trial]) -> Iterator[Check]:
    """A verdict on each formula."""
    seen = set()
    for i, formula in enumerate(cases[0].process.formulas):
        part = f"{formula.kind} formula of order {formula.order}"
        if part in seen:
            yield Check(part, "fault", "it is given twice, and only the first is used. Keep one.")
        else:
            yield verdict(part, cases, partial(_compare, i))
        seen.add(part)


def _compare(index: int, case: Trial) -> str:
    formula = case.process.formulas[index]
    if formula.kind != "independent":
        _short_time(formula, case)
    if formula.kind == "weak_noise":
        case = _weakened(case)
    routes = [_finite_time(formula, case, tau) for tau in case.intervals]
    if not any(routes):
        raise NotAvailable("The generic route gives no number to compare it with.")
    return f"agrees with {next(filter(None, routes))}"


def _values(formula: Formula, case: Trial, tau: float) -> Floats:
    try:
        return evaluate_precisely(case.process, formula.expr, case.x0, tau)
    except (ArithmeticError, NameError, NotImplementedError, TypeError, ValueError) as error:
        raise Fault(f"it cannot be evaluated ({type(error).__name__}: {error}).") from None


def _short_time(formula: Formula, case: Trial) -> None:
    p, k = case.process, formula.order
    noise = 0 if formula.kind == "deterministic" else p.D2(case.x0)
    limit = {1: p.D1(case.x0), 2: noise}.get(k, 0) + np.zeros(len(case.x0))
    if p.jumps and formula.kind == "exact":
        limit = limit + p.evaluate(p.jumps.coefficient(k), case.x0)
    found = _values(formula, case, 1e-14 * case.time)
    scale = np.ptp(case.x0) ** k / (math.factorial(k) * case.time)
    wrong = ~(np.abs(found - limit) <= 1e-7 * (np.abs(limit) + scale))
    if wrong.any():
        i = int(np.argmax(wrong))
        name = f"D{k} = {limit[i]:.6g}" if limit.any() else "0"
        shown = 0.0 if abs(found[i]) < 1e-7 * scale else found[i]
        raise Fault(
            f"as tau -> 0 it must tend to {name}, but it tends to {shown:.6g} "
            f"{case.where(case.x0[i])}.{_hint(k, found, limit, 1e-14 * case.time)}"
        )


def _finite_time(formula: Formula, case: Trial, tau: float) -> str | None:
    """The route that the formula agrees with at this interval, or None if none has an answer."""
    bare, k = replace(case.process, formulas=()), formula.order
    theory = coefficients(
        bare, case.x0, tau, k, "auto" if formula.kind == "exact" else formula.kind
    )
    expected, found = theory[k], _values(formula, case, tau)
    # A formula for a stationary moment says nothing of values at which there is none.
    known = np.isfinite(expected) if formula.kind == "independent" else ~np.isnan(expected)
    if not known.any():
        return None
    size = np.abs(expected)
    allowed = _TOLERANCE * (size + 1e-2 * size.max(where=np.isfinite(size), initial=0))
    allowed += 1e-10 * np.ptp(case.x0) ** k / (math.factorial(k) * tau)
    if theory.errors is not None:
        allowed += 10 * np.nan_to_num(theory.errors[k])
    if formula.kind == "weak_noise":
        # Two expansions to first order in D2 may differ at the second, as the truth does.
        gap = np.abs(coefficients(bare, case.x0, tau, k)[k] - expected)
        allowed += 3 * gap.max(where=np.isfinite(gap), initial=0)
    with np.errstate(invalid="ignore"):
        close = np.where(np.isinf(expected), found == expected, np.abs(found - expected) <= allowed)
    if (wrong := known & ~close).any():
        i = int(np.argmax(wrong))
        raise Fault(
            f"it gives {found[i]:.7g} where {ROUTES[theory.method]} would give {expected[i]:.7g}, "
            f"{case.where(case.x0[i], tau)}.{_hint(k, found, expected, tau)}"
        )
    return ROUTES[theory.method]


def _weakened(case: Trial) -> Trial:
    """The same trial with far less noise, if the parameters that only D2 holds can give that."""
    p: Process = case.process
    own = [s.name for s in p.diffusion.free_symbols - p.drift.free_symbols if s.name in p.symbols]
    for factor in (_WEAKER, math.sqrt(_WEAKER)):  # They may scale D2, or the noise's amplitude.
        with suppress(KMError):
            weak = p.with_parameters(**{name: factor * p.parameters[name] for name in own})
            if np.allclose(weak.D2(case.x0), _WEAKER * p.D2(case.x0), rtol=0.5, atol=0):
                return replace(case, process=weak)
    return case


def _hint(k: int, found: Floats, expected: Floats, tau: float) -> str:
    """Name the factor by which a formula is off everywhere, if it is a usual one."""
    slips = {"the division by tau": tau}
    if k > 1:
        slips |= {
            f"the factor 1/{k}!": math.factorial(k),
            f"the division by {k}! tau": math.factorial(k) * tau,
        }
    with np.errstate(all="ignore"):
        fitting = [
            slip
            for slip, factor in slips.items()
            if abs(factor - 1) > 0.01 and np.allclose(found, factor * expected, rtol=1e-3, atol=0)
        ]
    if fitting and expected.any():
        return f" It seems that {' or '.join(fitting)} is missing: D~k is <(x - x0)^k> / (k! tau)."
    return ""
