"""How estimates and p-values are written."""

import math
from collections.abc import Iterable


def rounded(value: float, error: float) -> tuple[str, str]:
    """The error to two digits, and the value to the same place."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return f"{value:.5g}", f"{error:.2g}"
    place = math.floor(math.log10(error)) - 1
    if 1e-4 <= max(abs(value), error) < 1e6:
        value, error = round(value, -place) + 0.0, round(error, -place)
        return f"{value:.{max(-place, 0)}f}", f"{error:.{max(-place, 0)}f}"
    digits = math.floor(math.log10(abs(value) or error)) - place
    return f"{value:.{min(max(digits, 1), 15)}e}", f"{error:.1e}"


def with_error(value: float, error: float) -> str:
    """Such as "1.234 ± 0.056"."""
    return " ± ".join(rounded(value, error))


def p_text(p: float, digits: int = 2) -> str:
    return "p < 1e-12" if p < 1e-12 else f"p = {p:.{digits}g}"


def interval_text(low: float, high: float, error: float) -> str:
    """The ends of an interval, to the same place as `rounded` gives its value."""
    if math.isinf(low) and math.isinf(high):
        return "any value"
    ends = [rounded(end, error)[0] if error < math.inf else f"{end:.2g}" for end in (low, high)]
    if math.isinf(low) or math.isinf(high):
        return f"at least {ends[0]}" if math.isinf(high) else f"at most {ends[1]}"
    return " to ".join(ends)


def listed(words: Iterable[str]) -> str:
    """The words as in "a, b and c"."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last
