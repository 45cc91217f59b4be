"""The error and the interval of any quantity that follows from fitted parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmtoolkit._fit.short_record import ShortRecord
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import Z95
from kmtoolkit._support.display import Displayed, Table
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.wording import interval_text, with_error

# Slopes are taken over this many standard errors: little curvature, and far above rounding.
_STEP = 0.05
# The step along a direction that the data cannot tell, where 1 changes the curves by their size.
_FLAT_STEP = 0.01
# Along such a direction a known quantity changes by less than these shares of its value and error.
_STEADY_VALUE, _STEADY_ERROR = 1e-3, 1e-2


@dataclass(frozen=True, repr=False, eq=False)
class Derived(Displayed):
    """A quantity with its uncertainty. Each part is a number, or an array if the quantity is one.

    Attributes
    ----------
    value, error
        The estimate and its standard error: NaN and inf if the data cannot tell the quantity.
    interval
        The low and the high end of its 95% interval.
    """

    value: Any
    error: Any
    interval: tuple[Any, Any]

    @property
    def known(self) -> bool:
        """Whether the data can tell all of the quantity."""
        return bool(np.isfinite(self.error).all())

    def _table(self) -> Table:
        parts = map(np.ravel, (self.value, self.error, *self.interval))
        lines = [_line(*numbers) for numbers in zip(*parts, strict=True)]
        return Table(lines[0]) if len(lines) == 1 else Table("Each item:", remarks=lines)


def _line(value: float, error: float, low: float, high: float) -> str:
    if np.isnan(value):
        return "unknown: these data cannot tell it"
    if not 0 < error < np.inf:
        return f"{value:.6g}"
    return f"{with_error(value, error)} (95% interval {interval_text(low, high, error)})"


def derive(
    function: Callable[[Floats], Any],
    theta: Floats,
    root: Floats,
    flat: Floats | None = None,
    short: ShortRecord | None = None,
    move: Callable[[Floats], Floats] | None = None,
) -> Derived:
    """Carry the uncertainty of `theta` over to `function` of it.

    The error comes from the slopes (the delta method). For a single number, the interval's ends are
    the function's own values where it changes fastest, so they are lopsided where it is curved.

    Parameters
    ----------
    root
        A square root of the covariance: each column is a change of theta by one standard error.
    flat
        Changes of theta that the data cannot tell. What depends on them is unknown.
    short
        The bias of a short record.
    move
        Gives theta after a large change. By default the change is added.
    """
    value = _checked(function, theta)

    def attempt(point: Floats) -> Floats:
        try:
            return np.asarray(function(point), dtype=float).reshape(value.shape)
        except Exception:  # The point may lie beyond a constraint, or a well may have vanished.
            return np.full(value.shape, np.nan)

    def slopes(columns: Floats) -> Floats:
        found = np.zeros((columns.shape[1], *value.shape))
        for i, column in enumerate(columns.T):
            found[i] = (attempt(theta + _STEP * column) - value) / _STEP
            if not np.isfinite(found[i]).all():
                found[i] = (value - attempt(theta - _STEP * column)) / _STEP
        return found

    with np.errstate(all="ignore"):
        gradient = slopes(root)
        error = np.linalg.norm(gradient, axis=0)
        known = np.isfinite(error)
        for column in () if flat is None else _FLAT_STEP * flat.T:
            change = (attempt(theta + column) - attempt(theta - column)) / (2 * _FLAT_STEP)
            known &= np.abs(change) <= _STEADY_VALUE * np.abs(value) + _STEADY_ERROR * error

        ends: Any = (-Z95, Z95)
        if short:
            error = np.hypot(error, slopes(short.bias[:, None])[0])
            root = np.column_stack([root, short.others])
            gradient = np.concatenate([gradient, slopes(short.others)])
        width = np.linalg.norm(gradient, axis=0)
        if short:
            ends = short.ends(np.nan_to_num(slopes(short.stronger[:, None])[0] / width))
        low, high = (value + end * width for end in ends)
        if value.size == 1 and known.all() and width.item() > 0:
            steepest = root @ gradient.ravel() / width.item()
            moved = move or (lambda change: theta + change)
            reached = [_farthest(lambda c: attempt(moved(c)), e * steepest, value) for e in ends]
            low, high = np.minimum(*reached), np.maximum(*reached)

    # An infinite value, such as the time to reach a wall that is never touched, is an answer.
    value = np.where(known | np.isinf(value), value, np.nan)
    error, low, high = np.where(known, [error, low, high], _like(value, np.inf, -np.inf, np.inf))
    return Derived(_plain(value), _plain(error), (_plain(low), _plain(high)))


def _checked(function: Callable[[Floats], Any], theta: Floats) -> Floats:
    try:
        answer = function(theta)
    except Exception as error:
        raise InputError(
            f"The function given to derive failed at the fitted values ({type(error).__name__}: "
            f"{error}). It must take a Process and return a number or an array."
        ) from error
    if np.asarray(answer).dtype.kind not in "fiu" or not np.size(answer):
        raise InputError(
            f"The function given to derive must return a number or an array, not {answer!r:.80}."
        )
    return np.asarray(answer, dtype=float)


def _farthest(after: Callable[[Floats], Floats], change: Floats, value: Floats) -> Floats:
    """The value after `change` or, if there is none, after as much of it as leaves one."""
    if not np.isnan(found := after(change)).any():
        return found
    inside, outside = 0.0, 1.0
    for _ in range(8):
        middle = (inside + outside) / 2
        if np.isnan(found := after(middle * change)).any():
            outside = middle
        else:
            inside, value = middle, found
    return value


def _like(array: Floats, *numbers: float) -> list[Floats]:
    return [np.full(array.shape, number) for number in numbers]


def _plain(array: Any) -> Any:
    return array if np.ndim(array) else float(array)
