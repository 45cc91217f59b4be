"""The unit of each parameter, from how it changes when x or time is measured in another unit."""

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats

# The power of the unit of x in D1, D2 and the jumps' rate, size and mean.
_POWERS_OF_X = np.array([1, 2, 0, 1, 1])


def dimensions(process: Process) -> dict[str, tuple[float, float] | None]:
    """The powers of x and of time in each parameter and derived quantity.

    None means that it has no fixed unit, as with h in ``h * x**n``, whose unit depends on n.
    """
    family = Family(process)

    def stretched(points: Floats, curves: Floats, slopes: Floats) -> Floats:
        return _POWERS_OF_X[: len(curves), None] * curves - points * slopes

    def slowed(points: Floats, curves: Floats, slopes: Floats) -> Floats:
        return -1.0 * family.per_time[:, None] * curves

    trials = []
    for seed in (0, 1):
        changes = [family.change_for(wanted, seed) for wanted in (stretched, slowed)]
        # A process on a fixed range, such as 0 to 1, has an x without a unit.
        powers = np.array([np.zeros(len(family.free)) if c is None else c for c in changes]).T
        theta, rows = family.generic(seed)[0], list(powers)
        for expr in process.derived.values():
            rows.append(family.elasticities(expr, theta) @ powers)
        trials.append(np.round(rows, 4) + 0.0)
    return {
        name: (float(one[0]), float(one[1])) if (one == other).all() else None
        for name, one, other in zip([*family.free, *process.derived], *trials, strict=True)
    }
