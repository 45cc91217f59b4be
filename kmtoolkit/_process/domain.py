"""The domain of a process that declares none, read from the zeros of its diffusion."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import sympy as sp

from kmtoolkit._support.expressions import polynomial, x


def natural_domain(drift: sp.Expr, diffusion: sp.Expr, values: Mapping[sp.Symbol, float]) -> sp.Set:
    """The one interval between zeros of D2 where the process can live, or else the real line.

    Only what stays true when the parameters change is inferred, since a fit changes them all.
    """
    if not diffusion.has(x):
        return sp.S.Reals
    at = {zero: zero.subs(values) for zero in _zeros(sp.factor_terms(diffusion))}
    zeros = sorted((zero for zero in at if at[zero].is_real), key=at.__getitem__)
    noise, at = diffusion.subs(values), at | {-sp.oo: -sp.oo, sp.oo: sp.oo}
    noisy = [
        (low, high)
        for low, high in pairwise([-sp.oo, *zeros, sp.oo])
        if zeros and at[low] < at[high] and noise.subs(x, _between(at[low], at[high])).is_positive
    ]
    bounded = [(low, high) for low, high in noisy if low in zeros and high in zeros]
    if len(bounded) == 1 and (len(noisy) == 1 or all(drift.subs(x, z) == 0 for z in bounded[0])):
        return sp.Interval(*bounded[0])
    if len(zeros) != 1 or not zeros[0].is_number or not noisy:
        return sp.S.Reals
    if len(noisy) == 1:
        return sp.Interval(*noisy[0])
    # There is noise on both sides, so only the drift can carry a path across.
    push = drift.subs(x, zeros[0])
    if push.has(sp.nan, sp.zoo):  # As in x log(x), which is not real on the left.
        return sp.Interval(zeros[0], sp.oo)
    return sp.Interval(
        sp.Piecewise((zeros[0], push >= 0), (-sp.oo, True)),
        sp.Piecewise((sp.oo, push >= 0), (zeros[0], True)),
    )


def _zeros(expr: sp.Expr) -> Iterator[sp.Expr]:
    """The zeros of a product's linear and quadratic factors. Full factoring can take hours."""
    if expr.is_Mul or (expr.is_Pow and not expr.exp.is_negative) or isinstance(expr, sp.Abs):
        for factor in expr.args if expr.is_Mul else expr.args[:1]:
            yield from _zeros(factor)
    elif (terms := polynomial(expr)) and len(terms) == 2:
        yield -terms[0] / terms[1]
    elif (
        terms
        and len(terms) == 3
        and (gap := terms[1] ** 2 - 4 * terms[0] * terms[2]).is_nonnegative
    ):
        yield from ((sign * sp.sqrt(gap) - terms[1]) / (2 * terms[2]) for sign in (-1, 1))


def _between(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if low == -sp.oo:
        return high - 1 - abs(high)
    return low + 1 + abs(low) if high == sp.oo else (low + high) / 2
