"""Evaluates expressions with enough digits to survive their cancellations."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy.printing.pycode import MpmathPrinter

from kmtoolkit._support.checks import Floats

_DIGITS = 250
_NUDGE = 1e-35  # Off a 0/0: far below a float's rounding, and a sixth-order zero still has digits.
_LOCK = threading.RLock()


@cache
def _context() -> Any:
    context = mpmath.MPContext()
    context.dps = _DIGITS
    return context


@contextmanager
def many_digits() -> Iterator[Any]:
    """An mpmath context of our own, so that the user's precision is never touched.

    Its functions change its precision while they run, so threads take turns.
    """
    with _LOCK:
        yield _context()


@lru_cache(maxsize=256)
def _compiled(expr: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Callable[..., Any]:
    printer = MpmathPrinter({"inline": True})  # It writes `mpmath.exp`, which we point elsewhere.
    return sp.lambdify(symbols, expr, [{"mpmath": _context()}], printer, dummify=True)


def precise_values(
    expr: sp.Expr, symbols: tuple[sp.Symbol, ...], rows: Iterable[Sequence[float]]
) -> Floats:
    """The value at each row of values of the `symbols`. At a 0/0 it is the limit."""
    results = []
    with many_digits() as mp:
        function = _compiled(expr, symbols)
        for row in rows:
            arguments = [mp.mpf(value) for value in row]
            try:
                result = function(*arguments)
            except ZeroDivisionError:
                result = function(*(v + _NUDGE * mp.pi**i for i, v in enumerate(arguments)))
            results.append(complex(result).real)
    return np.array(results)
