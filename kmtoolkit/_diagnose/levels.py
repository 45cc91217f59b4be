"""The levels of the tests, and how p-values are combined."""

import numpy as np

MARKOV_LEVEL = 0.01
# The other checks are stricter, so that together they add little to the false alarms.
SIGN_LEVEL = 0.001


def passes(p: float, level: float) -> bool | None:
    """Whether a test passes, or None if it could not be made."""
    return None if np.isnan(p) else bool(p >= level)


def either(first: float, second: float) -> float:
    """The p-value of the smaller of two independent p-values."""
    least = min(first, second)
    return float(least * (2 - least))
