"""The levels of the tests."""

import numpy as np

MARKOV_LEVEL = 0.01
# The other checks are stricter, so that together they add little to the false alarms.
STRICT_LEVEL = 0.001


def passes(p: float, level: float) -> bool | None:
    """Whether a test passes, or None if it could not be made."""
    return None if np.isnan(p) else bool(p >= level)
