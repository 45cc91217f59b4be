"""`model`: a process from two lines of text."""

import math
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import sympy as sp

from kmtoolkit._authoring.arithmetic import parse
from kmtoolkit._process import Jumps, Process
from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.expressions import x


def model(
    drift: str | float,
    diffusion: str | float,
    *,
    name: str = "model",
    domain: Sequence[float] | sp.Interval | None = None,
    jumps: Jumps | None = None,
    **values: float,
) -> Process:
    """Return the `Process` with this drift and diffusion, written as text.

    The text is read as arithmetic, and never run as code. The variable is ``x``. Every other
    name but ``pi`` and those of the functions becomes a parameter.

    Parameters
    ----------
    drift, diffusion
        D1 and D2, where D2 is half the squared noise amplitude. They may hold numbers, names,
        ``+ - * /``, ``^`` or ``**``, brackets, and functions such as ``exp``, ``log``, ``sqrt``,
        ``abs``, ``tanh`` and ``max``.
    name
        What results call the process.
    domain
        The lowest and the highest value of x. By default they follow from the zeros of D2, and a
        logarithm or a root of x keeps it positive.
    jumps
        `Jumps`, if the process has any.
    values
        The value of any parameter. One that is left out is 1, and a fit needs none.

    Raises
    ------
    InputError
        Points at the mistake in the text.

    Examples
    --------
    >>> km.fit(km.model(drift="b - a*x", diffusion="C"), series)
    >>> km.model("r*x*(1 - x/K)", "s*x^2", K=100, s=0.1)
    """
    d1, d2 = _read("drift", drift), _read("diffusion", diffusion)
    if d2.is_negative:
        raise InputError(f"The diffusion {d2} is negative. Give half the squared noise amplitude.")
    if not sp.Tuple(d1, d2).has(x) and len(d1.free_symbols - d2.free_symbols) > 1:
        raise InputError(
            f"The drift {d1} holds several parameters but no x. Call the variable x, and write * "
            "between factors."
        )
    parts = sp.Tuple(d1, d2, *(jumps.parts if isinstance(jumps, Jumps) else ()))
    symbols = {s.name: s for s in sorted(parts.free_symbols - {x}, key=lambda s: _order(s, d1))}
    for given in values:
        checks.choice(f"parameter of {name}:", given, symbols)
    return Process(
        name,
        d1,
        d2,
        {symbol: values.get(key, 1.0) for key, symbol in symbols.items()},
        jumps=jumps,
        constraints=[symbol >= 0 for symbol in _never_negative(parts)],
        domain=_implied_domain(parts) if domain is None else _interval(domain),
    )


def _read(what: str, text: Any) -> sp.Expr:
    if isinstance(text, Real) and not isinstance(text, bool):
        text = str(checks.number(what, text))
    if not isinstance(text, str):
        raise InputError(
            f"The {what} must be text such as 'b - a*x', not {text!r:.80}. For sympy "
            "expressions, use km.Process."
        )
    return parse(what, text)


def _order(symbol: sp.Symbol, drift: sp.Expr) -> tuple[bool, str]:
    """The drift's parameters come first."""
    return not drift.has(symbol), symbol.name


def _never_negative(parts: sp.Tuple) -> Iterator[sp.Symbol]:
    """The parameters that scale the diffusion, and those whose sign changes nothing."""
    scale = parts[1].as_independent(x, as_Add=False)[0].as_coeff_Mul()
    for symbol in sorted(parts.free_symbols - {x}, key=str):
        if (scale[0] > 0 and scale[1] == symbol) or parts.xreplace({symbol: -symbol}) == parts:
            yield symbol


def _implied_domain(parts: sp.Tuple) -> sp.Interval | None:
    """The positive numbers, if there is a logarithm or a root of x and D2 sets no closer bounds."""
    arguments = [call.args[0] for call in parts.atoms(sp.log)]
    arguments += [power.base for power in parts.atoms(sp.Pow) if not power.exp.is_integer]
    factors = (argument.as_independent(x, as_Add=False) for argument in arguments)
    positive = any(of_x in (x, 1 / x) and not c.could_extract_minus_sign() for c, of_x in factors)
    has_other_zeros = any(term.has(x) for term in parts[1].atoms(sp.Add))
    return sp.Interval(0, sp.oo) if positive and not has_other_zeros else None


def _interval(domain: Any) -> sp.Interval:
    if isinstance(domain, sp.Interval):
        return domain
    ends = checks.reals("domain", domain)
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise InputError(f"domain must be (lowest, highest), as in (0, math.inf), not {domain!r}.")
    return sp.Interval(*(int(end) if math.isfinite(end) and end % 1 == 0 else end for end in ends))
