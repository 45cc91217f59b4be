"""Ends of the domain that the data reveal, and values that lie on them."""

import numpy as np

from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats

# A transition within `_REACH` steps of the rounding from a wall is spread over so many copies.
_COPIES, _REACH = 8, 8.5
# How bunched the lowest values must be to show a wall, against log10 of the independent draws.
# Shorter records must be clearer, since a Gaussian tail can look bunched in them by chance.
_LOG_DRAWS, _BUNCHED = (1.5, 2.7, 3.3, 4.0), (0.04, 0.15, 0.27, 0.42)


def find_walls(values: Floats, independent: float) -> tuple[float, float]:
    """The walls below and above `values`, which are worth `independent` separate draws.

    A side without one is infinite.
    """
    ordered = np.sort(values)
    return _wall_below(ordered, independent), 0.0 - _wall_below(-ordered[::-1], independent)


def _wall_below(ordered: Floats, independent: float) -> float:
    least, n = ordered[0], len(ordered)
    k = max(15, n // 100)
    if 16 * k <= n and ordered[-1] > least:
        # A density like distance^(a - 1) gives 8^(-1 / a) here, and a Gaussian tail over 0.5.
        ratio = (ordered[k] - least) / (ordered[8 * k] - least or 1.0)
        if ratio < np.interp(np.log10(independent), _LOG_DRAWS, _BUNCHED):
            reach = ordered[k] - least
            if 0 <= least <= reach:
                return 0.0
            if ordered[4] == least:
                return float(least)
            nearest = reach * k ** (np.log(max(ratio, 1e-9)) / np.log(8))
            if ordered[1] == least:
                nearest = (ordered[np.searchsorted(ordered, least, "right")] - least) / 2
            return float(least - max(nearest, 1e-7 * abs(least)))
    # A positive quantity that comes well down towards zero is taken to be one that stays positive.
    return 0.0 if 0 < least < max(ordered[n // 2] / 3, ordered[-1] / 10) else -np.inf


def spread_off(walls: tuple[float, float], data: Transitions) -> Transitions:
    """Spread values that were rounded onto a wall, or next to it, over their stretches.

    A flexible curve could give a pile of equal values any likelihood. Those on the wall get the
    power law that joins their count to that of the next level.
    """
    for wall, inwards in zip(walls, (1, -1), strict=True):
        distances = np.abs(np.array([data.x0, data.x1]) - wall)
        if distances.min() > 0:
            continue
        gap = distances[distances > 0].min()
        first, both = (np.sum((distances < k * gap) * data.weights) for k in (0.5, 1.5))
        power = np.clip(np.log(both / first) / np.log(3), 0.1, 3.0)
        copies = np.where(distances.min(axis=0) < _REACH * gap, _COPIES, 1)
        data = Transitions.of(
            *(np.repeat(a, copies) for a in (data.x0, data.x1, data.tau, data.weights / copies))
        )
        # Two irrational strides cover the square of start and end evenly.
        for ends, stride in ((data.x0, 0.7548776662), (data.x1, 0.5698402910)):
            at = np.flatnonzero(np.abs(ends - wall) < _REACH * gap)
            levels = (0.5 + stride * np.arange(len(at))) % 1
            off = np.maximum(gap / 2 * levels ** (1 / power), 1e-7 * abs(wall))
            ends[at] += inwards * np.where(ends[at] == wall, off, gap * (levels - 0.5))
    return data
