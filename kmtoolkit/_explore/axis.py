"""An axis of a panel: its range, its ticks, and where a value falls on it."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

Limits = tuple[float | None, float | None]

SIZE = 1000  # Panels are drawn on a square of whole numbers, which the browser stretches.
_FAR = 1e6
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _power(exponent: int) -> str:
    return "10" + str(exponent).translate(_RAISED)


def number_text(value: Any) -> str:
    """A number to three figures, as a person writes it. Anything else is left as it reads."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    number = float(value) + 0.0
    if isinstance(value, Integral):
        text = f"{int(number):,}"
    elif not math.isfinite(number):
        text = "undefined" if math.isnan(number) else f"{number}".replace("inf", "∞")
    elif number == 0 or 1e-4 <= abs(number) < 1e5:
        text = f"{float(f'{number:.3g}'):g}"
    else:
        mantissa, exponent = f"{number:.2e}".split("e")
        text = f"{float(mantissa):g}×{_power(int(exponent))}".removeprefix("1×")
    return text.replace("-", "−")


def _step(width: float) -> float:
    rough = width / 5.5
    unit = 10.0 ** math.floor(math.log10(rough))
    return next(m * unit for m in (1, 2, 5, 10) if m * unit >= rough)


class Axis:
    """Ends left as None follow the data. With `snap` they move in jumps, so that they rest."""

    def __init__(self, limits: Limits, log: bool, data: Sequence[Floats], snap: bool) -> None:
        self.log = log
        fixed = [None if end is None else float(self._scaled(end)) for end in limits]
        if any(end is not None and not math.isfinite(end) for end in fixed):
            raise InputError(f"Axis limits must be finite, and positive if log, not {limits}.")
        values = self._scaled(np.concatenate([np.empty(0), *map(np.ravel, data)]))
        values = values[np.abs(values) < 1e300]
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        low, high = low if fixed[0] is None else fixed[0], high if fixed[1] is None else fixed[1]
        if None in fixed:
            if high - low <= 1e-9 * max(abs(low), abs(high)) + 1e-300:
                middle = next((end for end in fixed if end is not None), low)
                reach = 1.0 if log or abs(middle) < 1e-290 else abs(middle) / 2
                low, high = middle - reach, middle + reach
            elif snap:
                jump = 0.5 if log else _step(high - low) / 2
                low = (math.floor(low / jump + 1e-6) - 0.2) * jump
                high = (math.ceil(high / jump - 1e-6) + 0.2) * jump
        self.low = low if fixed[0] is None else fixed[0]
        self.high = high if fixed[1] is None else fixed[1]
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

    def ticks(self) -> tuple[list[tuple[float, str]], str]:
        """The position and text of each tick, and any factor that belongs in the axis label."""
        if self.log and self.high - self.low > 2:
            every = math.ceil((self.high - self.low) / 6)
            powers = [int(e) for e in _multiples(self.low, self.high, every)]
            plain = max(map(abs, powers)) <= 3
            texts = [f"{10.0**e:g}" if plain else _power(e) for e in powers]
            return list(zip(self.place(10.0 ** np.array(powers)), texts, strict=True)), ""
        low, high = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
        step = _step(high - low)
        values = _multiples(low, high, step)
        if self.log and high > 5 * low:
            values = np.outer(10.0 ** np.arange(math.floor(self.low), self.high + 1), [1, 2, 5])
            values = values[(low * 0.999 <= values) & (values <= high * 1.001)]
            step = values[0]
        exponent = math.floor(math.log10(np.abs(values).max()) + 1e-9)
        exponent = 0 if step >= 0.99e-3 and exponent < 5 else exponent
        texts = [f"{v / 10.0**exponent:.10g}".replace("-", "−") for v in values]
        factor = f" (×{_power(exponent)})" if exponent else ""
        return list(zip(self.place(values), texts, strict=True)), factor


def _multiples(low: float, high: float, step: float) -> Any:
    return np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * float(step)
