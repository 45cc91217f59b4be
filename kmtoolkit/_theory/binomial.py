"""Moments of a sum from the moments of its parts."""

import math
from collections.abc import Sequence
from typing import Any


def shifted_moment(moments: Sequence[Any], shift: Any, order: int) -> Any:
    """<(u + shift)^order>, given <u^j> from j = 0, as numbers, arrays or sympy expressions.

    With the moments of a distribution about its centre, and the shift from x0 to that centre,
    this is the independence limit of Eq. 7.
    """
    return sum(math.comb(order, j) * moments[j] * shift ** (order - j) for j in range(order + 1))


def from_cumulants(cumulants: Sequence[Any]) -> list[Any]:
    """The moments from the zeroth on, given the cumulants from the first on."""
    moments: list[Any] = [1.0]
    for n in range(len(cumulants)):
        moments.append(sum(math.comb(n, j) * cumulants[j] * moments[n - j] for j in range(n + 1)))
    return moments
