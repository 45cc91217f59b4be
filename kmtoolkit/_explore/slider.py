"""A slider: the values that it can take, and how each reads."""

import copy
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import numpy as np

from kmtoolkit._explore.text import number_text
from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError

MAX_VALUES = 1001


class Slider:
    """One control of an `Explorer`.

    Parameters
    ----------
    values
        The positions, in order: numbers, or words for a choice.
    value
        Where it starts: the nearest position is taken. The default is the middle.
    label
        Plain text beside it. The default is its name in the explorer.
    text
        How a value reads: a format such as ``"{:.2f} days"``, or a function of the value.
    stride
        A page without a kernel keeps every `stride`-th position, counted from the start.

    Examples
    --------
    >>> km.Slider.log(0.1, 100, 25, value=5, label="sampling interval τ")
    >>> km.Slider([1, 2, 4], label="order")
    """

    def __init__(
        self,
        values: Iterable[Any],
        value: Any = None,
        label: str | None = None,
        *,
        text: str | Callable[[Any], str] = number_text,
        stride: int = 1,
    ) -> None:
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(
                f"A slider takes a list of values, not {values!r}. For a range, use "
                "km.Slider.linear(low, high, steps) or km.Slider.log."
            )
        self.values = tuple(v.item() if isinstance(v, np.generic) else v for v in values)
        checks.whole("A slider's number of values", len(self.values), 2, MAX_VALUES)
        self.label = label
        self.stride = checks.whole("stride", stride)
        self.texts = tuple(str(text(v) if callable(text) else text.format(v)) for v in self.values)
        if value is None:
            self.start = len(self.values) // 2
        elif value in self.values:
            self.start = self.values.index(value)
        elif all(isinstance(v, Real) for v in self.values):
            distances = np.abs(np.subtract(self.values, checks.number("value", value)))
            self.start = int(distances.argmin())
        else:
            raise InputError(f"The slider cannot start at {value!r}. Choose from {self.values}.")

    @classmethod
    def linear(cls, low: float, high: float, steps: int = 21, **options: Any) -> Slider:
        """A slider with evenly spaced values. `options` are those of `Slider`."""
        ends = checks.number("low", low), checks.number("high", high)
        values = np.linspace(*ends, checks.whole("steps", steps, 2, MAX_VALUES))
        values[np.abs(values) < 1e-12 * np.ptp(values)] = 0
        return cls([float(f"{v:.12g}") for v in values], **options)

    @classmethod
    def log(cls, low: float, high: float, steps: int = 21, **options: Any) -> Slider:
        """A slider with values in even ratios, rounded to read well. One of them is `value`."""
        ends = checks.positive("low", low), checks.positive("high", high)
        exact = np.geomspace(*ends, checks.whole("steps", steps, 2, MAX_VALUES))
        for digits in range(2, 17):
            values = [ends[0], *(float(f"{v:.{digits}g}") for v in exact[1:-1]), ends[1]]
            if len(set(values)) == len(values):
                break
        if (value := options.get("value")) is not None:
            value = checks.positive("value", value)
            if min(ends) <= value <= max(ends):
                values[int(np.abs(np.log(exact / value)).argmin())] = value
        return cls(values, **options)

    def labelled(self, name: str) -> Slider:
        """This slider, with `name` as its label if it has none."""
        named = copy.copy(self)
        named.label = self.label or name
        return named

    @property
    def kept(self) -> range:
        """The positions that a page without a kernel keeps."""
        return range(self.start % self.stride, len(self.values), self.stride)

    def __repr__(self) -> str:
        return f"Slider({self.texts[0]} to {self.texts[-1]}, {len(self.values)} values)"
