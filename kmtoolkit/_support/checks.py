"""Argument checks shared by the public functions, and the limits that they enforce."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._support.errors import InputError, UnknownName

type Floats = NDArray[np.float64]

MAX_ORDER = 32


def number(name: str, value: Any) -> float:
    """Return `value` as a finite float."""
    try:
        result = math.nan if isinstance(value, str | bytes | bool | np.bool_) else float(value)
    except TypeError, ValueError, OverflowError:
        result = math.nan
    if not math.isfinite(result):
        raise InputError(f"{name} must be a finite real number, not {value!r}.")
    return result


def positive(name: str, value: Any) -> float:
    """Return `value` as a finite float above zero."""
    result = number(name, value)
    if result <= 0:
        raise InputError(f"{name} must be above zero, not {value!r}.")
    return result


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """Return `value` as an int in a range. Floats such as 1e6 count as whole numbers."""
    if not isinstance(value, Real) or isinstance(value, bool) or value % 1 != 0:
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    result: Any = math.floor(value)
    if result < least:
        raise InputError(f"{name} must be at least {least}, not {result}.")
    if result > most:
        raise InputError(f"{name} = {result:,} is past the limit. Use at most {int(most):,}.")
    return result


def several(value: Any) -> Iterable[Any]:
    """Return the items of an argument that may be one value or several. A string is one."""
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def orders(value: Any) -> tuple[int, ...]:
    """Return one order or several as a tuple, without repeats."""
    result = tuple(dict.fromkeys(whole("order", k, 1, MAX_ORDER) for k in several(value)))
    if not result:
        raise InputError("orders is empty. Name at least one, as in orders=(1, 2).")
    return result


def choice(name: str, value: Any, known: Iterable[str]) -> str:
    """Return `value` if it is one of the `known` words."""
    known = list(known)
    if not isinstance(value, str) or value not in known:
        raise UnknownName(name, value, known)
    return value


def reals(name: str, value: Any) -> Floats:
    """Return `value` as a new float array of the same shape."""
    try:
        if value is None or np.iscomplexobj(value):
            raise TypeError
        return np.array(value, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"{name} must hold real numbers, not {value!r:.80}.") from None


def generator(rng: Any) -> np.random.Generator:
    """Return `rng`, a seed or a Generator, as a Generator."""
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(
            f"rng must be a seed (a whole number from 0) or a NumPy Generator, not {rng!r:.80}."
        ) from None
