"""Numbers as a person writes them, for sliders, read-outs and ticks."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power_text(exponent: int) -> str:
    """A power of ten, with its exponent raised."""
    return "10" + str(exponent).translate(_RAISED)


def number_text(value: Any) -> str:
    """A number to three figures. Anything else is left as it reads."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    number = float(value) + 0.0  # Adding zero turns -0.0 into 0.0.
    if isinstance(value, Integral):
        text = f"{int(number):,}"
    elif not math.isfinite(number):
        text = "undefined" if math.isnan(number) else f"{number}".replace("inf", "∞")
    elif number == 0 or 1e-4 <= abs(number) < 1e5:
        text = f"{float(f'{number:.3g}'):g}"
    else:
        mantissa, exponent = f"{number:.2e}".split("e")
        text = f"{float(mantissa):g}×{power_text(int(exponent))}".removeprefix("1×")
    return text.replace("-", "−")
