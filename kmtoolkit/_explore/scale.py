"""One direction of a panel: its range, its ticks, and where a value falls on it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from kmtoolkit._explore.text import power_text
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

type Limits = tuple[float | None, float | None]

SIZE = 1000  # Panels are drawn on a square of whole numbers, which the browser stretches.
_FAR = 1e6  # Positions further out than this would overflow matplotlib's path clipping.
_HUGE = 1e300  # A range between larger values overflows.
_FLAT = 1e-9  # Data that vary by less than this fraction are a constant, plus rounding.
_PADDING = 0.2  # Of a jump, so that a curve does not run along the frame.
_PLAIN_EXPONENTS = range(-3, 5)  # Ticks from 0.001 to 99999 need no power of ten.

_ROUND = MaxNLocator(6, steps=[1, 2, 5, 10])
_DECADES = MaxNLocator(6, integer=True)
_WITHIN_DECADES = LogLocator(subs=(1, 2, 5), numticks=9)


class Scale:
    """Ends left as None follow the data. With `snap` they move in jumps, so that they rest."""

    def __init__(self, limits: Limits, log: bool, data: Sequence[Floats], snap: bool) -> None:
        self.log = log
        low, high = (None if end is None else float(self._scaled(end)) for end in limits)
        fixed = [end for end in (low, high) if end is not None]
        if not np.isfinite(fixed).all():
            raise InputError(f"Axis limits must be finite, and positive if log, not {limits}.")
        values = self._scaled(np.concatenate([np.empty(0), *map(np.ravel, data)]))
        values = values[np.abs(values) < _HUGE]
        least, most = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        least, most = least if low is None else low, most if high is None else high
        if most - least <= _FLAT * max(abs(least), abs(most)) + 1 / _HUGE:
            middle = fixed[0] if fixed else least
            reach = 1.0 if log or abs(middle) * _FLAT < 1 / _HUGE else abs(middle) / 2
            least, most = middle - reach, middle + reach
        elif snap:
            jump = 0.5 if log else np.diff(_ROUND.tick_values(least, most))[0] / 2
            least = (math.floor(round(least / jump, 6)) - _PADDING) * jump
            most = (math.ceil(round(most / jump, 6)) + _PADDING) * jump
        self.low, self.high = least if low is None else low, most if high is None else high
        if not self.low < self.high:
            raise InputError(f"Axis limits must rise, not {limits}.")

    def _scaled(self, values: Any) -> Floats:
        with np.errstate(all="ignore"):
            return np.log10(values) if self.log else np.asarray(values, dtype=float)

    def place(self, values: Any) -> Floats:
        """Positions from 0 to SIZE across the panel. NaN marks what cannot be drawn."""
        with np.errstate(all="ignore"):
            placed = (self._scaled(values) - self.low) / (self.high - self.low) * SIZE
        return np.where(np.isfinite(values), np.clip(placed, -_FAR, _FAR), np.nan)

    def _in_view(self, values: Any) -> Floats:
        return np.asarray(values)[np.abs(self.place(values) - SIZE / 2) < SIZE / 2 + 0.5]

    def ticks(self) -> tuple[list[tuple[float, str]], str]:
        """The position and text of each tick, and any factor that belongs in the axis label."""
        if self.log and self.high - self.low > 2:
            with np.errstate(over="ignore"):
                values = self._in_view(10.0 ** np.array(_DECADES.tick_values(self.low, self.high)))
            powers = [round(math.log10(value)) for value in values]
            plain = all(power in _PLAIN_EXPONENTS for power in powers)
            texts = [f"{10.0**power:g}" if plain else power_text(power) for power in powers]
            return list(zip(self.place(values), texts, strict=True)), ""
        low, high = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
        locator = _WITHIN_DECADES if self.log and high > 5 * low else _ROUND
        values = self._in_view(locator.tick_values(low, high))
        finest, largest = (
            math.floor(round(math.log10(size), 6))
            for size in (np.diff(values).min(), np.abs(values).max())
        )
        exponent = 0 if finest in _PLAIN_EXPONENTS and largest in _PLAIN_EXPONENTS else largest
        texts = [f"{round(v / 10.0**exponent, 11) + 0:.11g}".replace("-", "−") for v in values]
        factor = f" (×{power_text(exponent)})" if exponent else ""
        return list(zip(self.place(values), texts, strict=True)), factor
