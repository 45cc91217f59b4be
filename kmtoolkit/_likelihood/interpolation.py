"""Six-point interpolation in evenly spaced tables, at a *position*: a fractional index."""

import numpy as np

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import inlined, kernel


@inlined
def stencil(t: float) -> tuple[float, ...]:
    """Lagrange weights of the nodes -2, ..., 3 at `t`."""
    a, b, d, e, f = t + 2, t + 1, t - 1, t - 2, t - 3
    left, middle, right = a * b, t * d, e * f
    return (
        -b * middle * right / 120,
        a * middle * right / 24,
        -left * d * right / 12,
        left * t * right / 12,
        -left * middle * f / 24,
        left * middle * e / 120,
    )


@inlined
def value_at(table: Floats, position: float) -> float:
    i = min(max(int(position), 2), len(table) - 4)
    weights = stencil(position - i)
    total = 0.0
    for k in range(6):
        total += weights[k] * table[i - 2 + k]
    return total


@kernel
def interpolate(table: Floats, positions: Floats) -> Floats:
    result = np.empty(len(positions))
    for i in range(len(positions)):
        result[i] = value_at(table, positions[i])
    return result
