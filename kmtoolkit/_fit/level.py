"""The constant of a trend, for a process that has no mean level of its own.

A trend has no natural zero. `ou` takes up any constant in its mean, but `cubic` is centred on zero
and `feller` has a wall there. For these the constant is fitted as one more parameter.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp

from kmtoolkit._fit.family import Family
from kmtoolkit._process import Jumps, Process
from kmtoolkit._support.expressions import x

LEVEL = "baseline level"


def with_level(family: Family) -> Family:
    """The family itself if its parameters can move it along x, else that of x + `LEVEL`."""
    moves = family.change_for(lambda points, curves, slopes: slopes) is not None
    if moves and np.isinf(family.walls).all():
        return family
    return Family(_shifted(family.process), family.fixed)


@lru_cache(maxsize=64)
def _shifted(process: Process) -> Process:
    level, domain = sp.Symbol(LEVEL, real=True), process.domain
    back = {x: x - level}
    low, high = (end if end.is_infinite else end + level for end in (domain.start, domain.end))
    return Process(
        process.name,
        process.drift.xreplace(back),
        process.diffusion.xreplace(back),
        {**{s: process.parameters[name] for name, s in process.symbols.items()}, level: 0.0},
        constraints=process.constraints,
        domain=sp.Interval(low, high, domain.left_open, domain.right_open),
        jumps=process.jumps and Jumps(*(part.xreplace(back) for part in process.jumps.parts)),
        log_density=process.log_density and partial(_shifted_density, process.log_density),
    )


def _shifted_density(
    density: Callable[..., Any], x1: Any, x0: Any, tau: Any, *values: float
) -> Any:
    *own, level = values
    return density(x1 - level, x0 - level, tau, *own)
