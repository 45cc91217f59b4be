"""Says in plain words how the data differ from a model, and by how much.

There is a function for each test of the residuals. Each takes the residuals as normal scores, and
the readings at the start and at the end of their steps.
"""

import numpy as np
from scipy.special import ndtr

from kmtoolkit._support.checks import Floats

# Residuals are capped here, so that one wild step does not make a whole mean or correlation.
_WILD = 4.0
_GROUPS = 5


def shape(residuals: Floats, x0: Floats, x1: Floats) -> str:
    """The kind of step whose share is most at odds with the model."""
    kinds = [
        ("are very large", np.abs(residuals) > 3, 2 * ndtr(-3)),
        ("are large", np.abs(residuals) > 2, 2 * ndtr(-2)),
        ("end very near the predicted value", np.abs(residuals) < 0.3, 1 - 2 * ndtr(-0.3)),
        ("end above the predicted value", residuals > 0, 0.5),
        ("end far above the predicted value", residuals > 2, ndtr(-2)),
        ("end far below the predicted value", residuals < -2, ndtr(-2)),
    ]
    words, seen, expected = max(
        kinds, key=lambda kind: abs(kind[1].mean() - kind[2]) / np.sqrt(kind[2] * (1 - kind[2]))
    )
    return (
        f"Of all steps, {_percent(seen.mean())} {words}, where the model expects "
        f"{_percent(expected)}."
    )


def start(residuals: Floats, x0: Floats, x1: Floats) -> str:
    """The range of starting values from which the steps are most unlike the model's."""
    found = []
    for group in np.array_split(np.argsort(x0), _GROUPS):
        capped = np.clip(residuals[group], -_WILD, _WILD)
        where = f"From values between {x0[group[0]]:.4g} and {x0[group[-1]]:.4g}, steps"
        lean, size = capped.mean(), capped.std()
        side = "higher" if lean > 0 else "lower"
        found += [
            (abs(lean), f"{where} end {side} than predicted, by {abs(lean):.0%} of their scatter."),
            # The standard error of a spread is that of a mean over the root of 2.
            (np.sqrt(2) * abs(size - 1), f"{where} scatter {size:.2f} times as much as predicted."),
        ]
    return max(found)[1]


def memory(residuals: Floats, x0: Floats, x1: Floats) -> str:
    capped = np.clip(residuals, -_WILD, _WILD)
    direction, size = (np.corrcoef(r[:-1], r[1:])[0, 1] for r in (capped, np.abs(capped)))
    if abs(size) > abs(direction):
        habit = "large steps come in spells" if size > 0 else "large and small steps alternate"
        return f"The series has memory: {habit} (successive sizes correlate at {size:.2f})."
    habit = "go on in the same direction" if direction > 0 else "be undone by the next"
    return f"The series has memory: a step tends to {habit} (a correlation of {direction:.2f})."


def outlier(residuals: Floats, x0: Floats, x1: Floats) -> str:
    worst = int(np.argmax(np.abs(residuals)))
    return f"The step from {x0[worst]:.6g} to {x1[worst]:.6g} is far too large for the model."


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.1%}"
