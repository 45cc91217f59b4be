"""Closed forms of the finite-time coefficients, derived with sympy."""

import math
from collections import defaultdict
from functools import lru_cache

import sympy as sp

from kmtoolkit._process import FORMULA_KINDS, Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._support import checks
from kmtoolkit._support.errors import NotAvailable
from kmtoolkit._support.expressions import polynomial, tau, x
from kmtoolkit._theory.binomial import shifted_moment
from kmtoolkit._theory.hierarchy import closed_hierarchy
from kmtoolkit._theory.supplied import supplied_formula

MAX_SYMBOLIC_ORDER = 8

# A sum of terms coefficient * x^i * tau^j * exp(rate * tau), keyed by (i, j, rate).
type Sum = dict[tuple[int, int, sp.Expr], sp.Expr]
# The terms of the intrinsic D1, D2, ... in powers of x, each with its constant first.
type Polynomials = tuple[tuple[sp.Expr, ...], ...]


def formula(
    process: Process | str, order: int = 1, kind: str = "exact", *, derive: bool = False
) -> sp.Expr:
    """Return D~k as a sympy expression in `km.x` (the start), `km.tau` and the parameters.

    A form for general parameters may be 0/0 at special ones, such as a = 0, and may cancel in
    floating point. For numbers, use `coefficients`.

    Parameters
    ----------
    process
        A `Process`, or the name of an installed one.
    order
        The k of D~k, up to 8.
    kind
        ``"exact"``, ``"weak_noise"``, ``"deterministic"`` or ``"independent"``.
    derive
        Derive the form from D1 and D2 even if the plugin supplies one.

    Raises
    ------
    NotAvailable
        If no closed form is known.
    """
    p = resolve(process)
    order = checks.whole("order", order, 1, MAX_SYMBOLIC_ORDER)
    kind = checks.choice("kind", kind, FORMULA_KINDS)
    if not derive and (supplied := supplied_formula(p, order, kind)) is not None:
        return supplied
    if kind == "weak_noise":
        p.refuse_jumps("The weak-noise expansion")
    drift, noise = polynomial(p.drift), polynomial(p.diffusion)
    # With floats in them, sympy can take hours to factor polynomials.
    rational = (sp.nsimplify(p.intrinsic(k), rational=True) for k in range(1, max(order, 2) + 1))
    intrinsic = tuple(polynomial(expr) or () for expr in rational)
    if all(0 < len(terms) <= k + 1 for k, terms in enumerate(intrinsic, 1)) and closed_hierarchy(p):
        if kind == "exact":
            return _exact(intrinsic, order)
        if kind == "independent" and len(intrinsic[0]) == 2:
            return _independent(intrinsic, order)
    if drift is not None and len(drift) <= 2:
        b, slope = (*drift, sp.S.Zero)[:2]
        if kind == "deterministic":
            return _displacement(b, slope) ** order / (sp.factorial(order) * tau)
        if kind == "weak_noise" and noise is not None:
            return _weak_noise(b, slope, noise, order)
    elif kind == "deterministic" and (first := supplied_formula(p, 1, kind)) is not None:
        return tau ** (order - 1) * first**order / sp.factorial(order)
    known = ", ".join(f"{f.kind} of order {f.order}" for f in p.formulas)
    raise NotAvailable(
        f"No {kind} formula of order {order} is known for {p.name!r}"
        f"{f'; it supplies: {known}' if known else ''}. "
        f"For numbers, use km.coefficients with method={'auto' if kind == 'exact' else kind!r}."
    )


def _displacement(b: sp.Expr, slope: sp.Expr) -> sp.Expr:
    return b * tau if slope == 0 else (-b / slope - x) * (1 - sp.exp(slope * tau))


def _add(total: Sum, terms: Sum, factor: sp.Expr, powers_of_x: int = 0) -> None:
    for (i, j, rate), coefficient in terms.items():
        total[i + powers_of_x, j, rate] += factor * coefficient


def _solve(rate: sp.Expr, source: Sum, start: int | None) -> Sum:
    """Solve f' = rate f + source from f(0) = x^start, or from 0 (Eqs. 21 and 22)."""
    rate = sp.expand(rate)
    result: Sum = defaultdict(lambda: sp.S.Zero)
    if start is not None:
        result[start, 0, rate] += 1
    for (i, j, other), coefficient in source.items():
        if other == rate:
            result[i, j + 1, rate] += coefficient / (j + 1)
            continue
        for power in range(j, -1, -1):
            coefficient /= other - rate
            result[i, power, other] += coefficient
            coefficient *= -power or 1
        result[i, 0, rate] -= coefficient
    return {key: factored for key, c in result.items() if (factored := sp.factor(c)) != 0}


def _equation(intrinsic: Polynomials, n: int) -> list[sp.Expr]:
    """Eq. 25: the factors of <x^0> to <x^n> in d<x^n>/dt."""
    factors = [sp.S.Zero] * (n + 1)
    for k, terms in enumerate(intrinsic[:n], 1):
        for power, term in enumerate(terms):
            factors[n - k + power] += math.perm(n, k) * term
    return factors


def _raw_moments(intrinsic: Polynomials, top: int) -> list[Sum]:
    """Eq. 25, solved upwards from the zeroth moment."""
    moments: list[Sum] = [{(0, 0, sp.S.Zero): sp.S.One}]
    for n in range(1, top + 1):
        *lower, rate = _equation(intrinsic, n)
        source: Sum = defaultdict(lambda: sp.S.Zero)
        for factor, moment in zip(lower, moments, strict=True):
            _add(source, moment if factor != 0 else {}, factor)
        moments.append(_solve(rate, source, n))
    return moments


def _readable(terms: Sum, slope: sp.Expr) -> sp.Expr:
    """Group by powers of x, and factor each group where it is a polynomial in exp(-a tau)."""
    z, lost = sp.Dummy("z"), sp.Dummy("lost")
    groups: dict[int, list[tuple[sp.Expr, sp.Expr]]] = defaultdict(list)
    for (i, j, rate), coefficient in terms.items():
        groups[i].append((sp.factor(coefficient) * tau**j, rate))
    result = []
    for i, group in groups.items():
        if slope != 0 and all((rate / slope).is_Integer for _, rate in group):
            factored = sp.factor(sum(c * z ** (rate / slope) for c, rate in group))
            term = x**i * factored.xreplace({z - 1: -lost})  # 1 - z reads better than -1 + z.
            result.append(term.subs(lost, 1 - z).subs(z, sp.exp(slope * tau)))
        else:
            result.append(x**i * sum(c * sp.exp(sp.factor(rate) * tau) for c, rate in group))
    return sp.Add(*result)


@lru_cache(maxsize=128)
def _exact(intrinsic: Polynomials, order: int) -> sp.Expr:
    total: Sum = defaultdict(lambda: sp.S.Zero)
    for j, moment in enumerate(_raw_moments(intrinsic, order)):
        _add(total, moment, sp.binomial(order, j) * (-1) ** (order - j), order - j)
    return _readable(total, _equation(intrinsic, 1)[1]) / (sp.factorial(order) * tau)


def _independent(intrinsic: Polynomials, order: int) -> sp.Expr:
    """Eq. 7, with the moments at which Eq. 25 comes to rest."""
    moments = [sp.S.One]
    for n in range(1, order + 1):
        *lower, rate = _equation(intrinsic, n)
        inflow = sum(factor * moment for factor, moment in zip(lower, moments, strict=True))
        moments.append(sp.factor(-inflow / rate))
    return shifted_moment(moments, -x, order) / (sp.factorial(order) * tau)


@lru_cache(maxsize=128)
def _weak_noise(b: sp.Expr, slope: sp.Expr, noise: tuple[sp.Expr, ...], order: int) -> sp.Expr:
    """First order in a polynomial D2, for linear drift. For D2 = C x^3 the variance is Eq. 33."""
    source: Sum = defaultdict(lambda: sp.S.Zero)
    powers = _raw_moments(((b, slope),), len(noise) - 1)
    for coefficient, power in zip(noise, powers, strict=True):
        _add(source, power, 2 * coefficient)
    variance = _readable(_solve(2 * slope, source, None), slope)
    shift = _displacement(b, slope)
    correction = sp.binomial(order, 2) * shift ** max(order - 2, 0) * variance
    return (shift**order + correction) / (sp.factorial(order) * tau)
