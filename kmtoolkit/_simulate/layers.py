"""Thin layers at kinks and at the domain's ends, where a Taylor step would have to shrink to zero.

Inside one the step is constant, and of a kind that holds there. The layer is as wide as that
kind's assumptions allow.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._simulate.kernels import ROUGH, SQUARE_ROOT, StepTable
from kmtoolkit._simulate.singular import singular_points
from kmtoolkit._support.checks import Floats

CLEARANCE = 4.0  # Standard deviations of a Taylor step between its start and a kink or wall.
_MISFIT = 0.05  # How far D1 and D2 may stray, across a layer, from what its steps assume.
# The shortest step, as a share of the run's time scale. Paths linger at a kink, but not at an end.
_LEAST_AT_KINK, _LEAST_AT_END = 1e-5, 1e-12
_NEARLY_CONSTANT = 0.01  # A relative change that shows no power of the distance.
_NO_PUSH = 1e-4  # Of distance * D1 / D2. Below this the drift is not singular at the end.


class Profile(NamedTuple):
    """D1, D2, the slope of D1 and the allowed step, on a rising grid `x`."""

    x: Floats
    f: Floats
    g: Floats
    slope: Floats
    h: Floats

    def at(self, points: slice) -> Profile:
        return Profile(*(column[points] for column in self))


@dataclass(frozen=True)
class Point:
    """A kink or an end, which lies in cell `cell` of the table."""

    position: float
    cell: int
    is_end: bool
    power: float = 0.0  # D2 goes as distance^(2 - power) here; 0 if that is no help.

    def _sides(self, profile: Profile) -> dict[int, Profile]:
        """Views of the profile outwards from here, by direction."""
        sides = {}
        if self.cell > 0:
            sides[-1] = profile.at(slice(self.cell - 1, None, -1))
        if self.cell < len(profile.x):
            sides[1] = profile.at(slice(self.cell, None))
        return sides

    def keep_clear(self, profile: Profile) -> None:
        """Shorten the steps from the nearest grid points, so that they stay clear of this one."""
        for x, f, g, _, h in self._sides(profile).values():
            distance = abs(x[0] - self.position)
            clear = (distance / CLEARANCE) ** 2 / (2 * g[0])
            if not self.is_end:
                clear = np.fmin(clear, distance / (2 * abs(f[0])))
            elif distance * abs(g[1] / g[0] - 1) > _NEARLY_CONSTANT * abs(x[1] - x[0]):
                continue  # D2 vanishes here, so its derivatives already shorten the steps.
            h[0] = np.fmin(h[0], clear)

    def _misfit(self, side: Profile, opposite: Profile | None) -> Floats:
        """How far the layer's assumptions would be off, if it reached each point of one side."""
        x, f, g, slope, h = side
        if self.power:
            d = x - self.position
            noise = g / np.abs(d) ** (2 - self.power)
            tangent = slope if self.power == 1 else 0
            shape = d * (f - tangent * d) / g
            changes = [noise / noise[0] - 1, (shape - shape[0]) / (1 + abs(shape[0])), tangent * h]
        else:
            # A mirror shows the same noise and the opposite drift.
            f_beyond, g_beyond = (opposite.f[0], opposite.g[0]) if opposite else (-f[0], g[0])
            changes = [(f - f_beyond) * np.sqrt(h / (2 * g)), (g / g_beyond - 1) / 4]
        return np.max(np.abs(changes), axis=0)

    def lay(self, table: StepTable, profile: Profile, time: float) -> None:
        """Write the layer into the table. `time` is the shortest time that matters to the run."""
        least = time * (_LEAST_AT_END if self.is_end else _LEAST_AT_KINK)
        sides, step = self._sides(profile), math.inf
        for direction, side in sides.items():
            rising = side.h >= 0.9 * np.fmax.accumulate(side.h)  # Not yet near another point.
            fits = (self._misfit(side, sides.get(-direction)) <= _MISFIT) & rising
            count = _leading(fits | ~(side.h > least))
            step = min(step, np.nanmax(np.r_[side.h[: max(count, 1)], least]))
        reached = [self.cell]
        for direction, side in sides.items():
            reached.append(self.cell + direction * _leading(~(side.h >= 0.999 * step)))
        layer = np.arange(min(reached), max(reached) + 1)
        taken = np.isin(table.kinds[layer], (ROUGH, SQUARE_ROOT)) & (table.steps[layer] < step)
        layer = layer[~taken | (layer == self.cell)]
        width = np.ptp(table.edges[[layer[0], layer[-1] + 1]])
        nearest = max(1e-9 * width, abs(sides[min(sides)].x[0] - self.position))
        table.steps[layer] = step
        table.kinds[layer] = SQUARE_ROOT if self.power else ROUGH
        table.layers[layer] = self.position, self.power, nearest


def _leading(flags: np.ndarray) -> int:
    """How many flags are set before the first that is not."""
    return int(np.argmin(np.r_[flags, False]))


def _power(end: float, inwards: Profile) -> float:
    """The p for which distance^p is a square-root diffusion beside an end, or 0."""
    d, g = np.abs(inwards.x - end), inwards.g
    further = min(np.searchsorted(d, 16 * d[0]), len(d) - 1)
    span = np.log(d[further] / d[0])
    exponent = round(np.log(g[further] / g[0]) / span, 4) if g[0] > 0 and g[further] > 0 else 2.0
    push = np.abs(d * inwards.f / g)
    drift_prevails = push[0] > max((1 + _NEARLY_CONSTANT) * push[further], 1)
    plain_wall = exponent == 0 and push[0] < _NO_PUSH
    return 0.0 if not exponent < 2 or drift_prevails or plain_wall else 2 - exponent


def special_points(p: Process, profile: Profile) -> list[Point]:
    """The kinks and the finite ends."""
    x, (low, high) = profile.x, p.bounds
    inner = (k for k in singular_points(p) if x[0] < k < x[-1])
    points = [Point(k, int(np.searchsorted(x, k)), is_end=False) for k in inner]
    if math.isfinite(low):
        points.append(Point(low, 0, True, _power(low, profile)))
    if math.isfinite(high):
        points.append(Point(high, len(x), True, _power(high, profile.at(slice(None, None, -1)))))
    return points
