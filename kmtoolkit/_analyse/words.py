"""Writes quantities in a series' own units."""

import math
import re
from dataclasses import dataclass

from kmtoolkit._fit.derive import Derived
from kmtoolkit._series import Series, units

_NAME_AND_UNIT = re.compile(r"(.+?)\s*[(\[]([^)\]]{1,12})[)\]]")


def to_place(value: float, error: float) -> str:
    """The value to the first digit of the error, or to the second if the first is a 1."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return f"{value:.3g}".replace("-", "−")
    place = math.floor(math.log10(error / 1.95))
    if place < -7 or abs(value) >= 1e12:
        digits = math.floor(math.log10(abs(value) or error)) - place
        return f"{value:.{max(digits, 0)}e}".replace("-", "−")
    return f"{round(value, -place) + 0.0:,.{max(-place, 0)}f}".replace("-", "−")


def plus_minus(q: Derived) -> str:
    value = to_place(q.value, q.error)
    return f"{value} ± {to_place(q.error, q.error)}" if q.error else value


@dataclass(frozen=True)
class Answer:
    """One quantity that describes the series."""

    what: str
    quantity: Derived
    unit: str

    def __str__(self) -> str:
        return f"{plus_minus(self.quantity)} {self.unit}".strip()

    @property
    def range(self) -> str:
        """The 95% interval in words."""
        low, high = self.quantity.interval
        ends = [to_place(end, self.quantity.error) for end in (low, high)]
        if math.isinf(high) or high < low:
            return "anything" if math.isinf(low) else f"{ends[0]} {self.unit} or more"
        text = f"up to {ends[1]}" if math.isinf(low) else " to ".join(ends)
        return f"{text} {self.unit}".strip()


@dataclass(frozen=True)
class Labels:
    """What a series is called, and the units of its values and of its times."""

    name: str
    unit: str
    time_unit: str

    @classmethod
    def of(cls, series: Series) -> Labels:
        name = series.name if series.name and not series.name.isdecimal() else "The series"
        found = _NAME_AND_UNIT.fullmatch(name)
        name, unit = found.groups() if found else (name, "")
        time_unit = series.time_unit or "time unit"
        return cls(name, unit, units.recognise(time_unit) or time_unit)

    @property
    def time_units(self) -> str:
        countable = units.recognise(self.time_unit) or self.time_unit == "time unit"
        return self.time_unit + "s" * bool(countable)

    def span(self, length: float, digits: int = 3) -> str:
        """A length of time that is known well, such as "1 hour"."""
        number = f"{float(f'{length:.{digits}g}'):,.10g}"
        return f"{number} {self.time_unit if number == '1' else self.time_units}"

    def rough(self, value: float, spread: float | None = None) -> str:
        """A value to two digits, or to a tenth of `spread`."""
        return f"{to_place(value, (spread or abs(value)) / 5)} {self.unit}".strip()
