"""Eq. 11: the power series in tau, by repeated use of the adjoint operator on Taylor coefficients.

For a nonlinear process the series is only asymptotic, so its last term is reported.
"""

import math

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats

MAX_TERMS = 60


def series_moments(
    p: Process, x0: Floats, tau: float, orders: tuple[int, ...], terms: int
) -> tuple[dict[int, Floats], dict[int, Floats], list[str]]:
    """<(x - x0)^k> summed to tau^terms, the size of the last term, and the problems."""
    # Each use of the operator needs two more derivatives of what it acts on.
    drift, noise = (
        [(j, c) for j in range(2 * terms - 1) if (c := f(x0, j) / float(math.factorial(j))).any()]
        for f in (p.D1, p.D2)
    )
    values, last, problems = {}, {}, []
    with np.errstate(all="ignore"):
        for k in orders:
            taylor = np.zeros((2 * terms + 1, len(x0)))
            taylor[k : k + 1] = 1
            values[k] = np.zeros(len(x0))
            for n in range(1, terms + 1):
                powers = np.arange(1.0, len(taylor))[:, None]
                first = taylor[1:] * powers
                second = first[1:] * powers[:-1]
                taylor = np.zeros_like(second)
                for factors, derivative in ((drift, first), (noise, second)):
                    for j, factor in factors:
                        taylor[j:] += factor * derivative[: max(len(taylor) - j, 0)]
                taylor *= tau / n
                values[k] += taylor[0]
            last[k] = np.abs(taylor[0])
            size = np.abs(values[k]).max()
            if 2 * terms < k or not np.all(last[k] <= 1e-6 * size):
                problems.append(
                    f"The series for order {k} has not converged after {terms} terms: its last "
                    f"term is {last[k].max() / size:.1e} of the sum. It may diverge at this tau; "
                    "use method='auto'."
                )
    return values, last, problems
