"""Thin layers at kinks and at the domain's ends, where a Taylor step would have to shrink to zero.

Inside one the step is constant, and of a kind that holds there. The layer is as wide as that
kind's assumptions allow.
"""

import math
from dataclasses import dataclass

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._simulate.kernels import ROUGH, SQUARE_ROOT
from kmtoolkit._simulate.singular import singular_points
from kmtoolkit._support.checks import Floats
lazy from kmtoolkit._simulate.steps import Table

CLEARANCE = 4.0  # Standard deviations of a Taylor step between its start and a kink or wall.
_MISFIT = 0.05


@dataclass(frozen=True)
class Point:
    """A kink or an end, which lies in cell `cell` of the table."""

    position: float
    cell: int
    is_end: bool
    power: float = 0.0  # D2 goes as distance^(2 - power) here; 0 if that is no help.

    def _sides(self, size: int) -> list[slice]:
        """The grid points on each side, outwards."""
        below = [slice(self.cell - 1, None, -1)] if self.cell > 0 else []
        return below + ([slice(self.cell, None)] if self.cell < size else [])

    def seed(self, x: Floats, f: Floats, g: Floats, h: Floats) -> None:
        """Keep the steps from the nearest grid points clear of this one."""
        for side in self._sides(len(x)):
            distance = abs(x[side][0] - self.position)
            clear = (distance / CLEARANCE) ** 2 / (2 * g[side][0])
            if not self.is_end:
                clear = np.fmin(clear, distance / (2 * abs(f[side][0])))
            elif distance * abs(g[side][1] / g[side][0] - 1) > 0.01 * abs(x[side][1] - x[side][0]):
                continue  # D2 vanishes here, so its derivatives already shorten the steps.
            h[side][0] = np.fmin(h[side][0], clear)

    def _misfit(
        self, side: slice, x: Floats, f: Floats, g: Floats, slope: Floats, h: Floats
    ) -> Floats:
        """How far the layer's assumptions would be off, if it reached each point of one side."""
        if self.power:
            d = x[side] - self.position
            noise = g[side] / np.abs(d) ** (2 - self.power)
            tangent = slope[side] * (self.power == 1)
            shape = d * (f[side] - tangent * d) / g[side]
            changes = [noise / noise[0] - 1, (shape - shape[0]) / (1 + abs(shape[0]))]
            return np.max(np.abs([*changes, tangent * h[side]]), axis=0)
        # A mirror shows the same noise and the opposite drift.
        other = side.start + (0 if self.is_end else 1 if side.step else -1)
        drift = f[side] + f[other] if self.is_end else f[side] - f[other]
        changes = [drift * np.sqrt(h[side] / (2 * g[side])), (g[side] / g[other] - 1) / 4]
        return np.max(np.abs(changes), axis=0)

    def lay(
        self, table: Table, x: Floats, f: Floats, g: Floats, slope: Floats, h: Floats, time: float
    ) -> None:
        """Write the layer into the table. `time` is the shortest time that matters to the run."""
        least = time * (1e-12 if self.is_end else 1e-5)
        sides, allowed = self._sides(len(x)), []
        for side in sides:
            rising = h[side] >= 0.9 * np.fmax.accumulate(h[side])
            fits = (self._misfit(side, x, f, g, slope, h) <= _MISFIT) & rising
            count = _leading(fits | ~(h[side] > least))
            allowed.append(np.nanmax(np.r_[h[side][: max(count, 1)], least]))
        step, cells = min(allowed), [self.cell]
        for side in sides:
            count = _leading(~(h[side] >= 0.999 * step))
            cells.append(self.cell + (-count if side.step else count))
        layer = np.arange(min(cells), max(cells) + 1)
        taken = np.isin(table.kinds[layer], (ROUGH, SQUARE_ROOT)) & (table.steps[layer] < step)
        layer = layer[~taken | (layer == self.cell)]
        width = np.ptp(table.edges[[layer[0], layer[-1] + 1]])
        nearest = max(1e-9 * width, abs(x[sides[0]][0] - self.position))
        table.steps[layer] = step
        table.kinds[layer] = SQUARE_ROOT if self.power else ROUGH
        table.layers[layer] = self.position, self.power, nearest


def _leading(flags: np.ndarray) -> int:
    return int(np.argmin(np.r_[flags, False]))


def _power(d: Floats, f: Floats, g: Floats) -> float:
    """The p for which distance^p is a square-root diffusion beside an end, or 0."""
    further = min(np.searchsorted(d, 16 * d[0]), len(d) - 1)
    span = np.log(d[further] / d[0])
    exponent = round(np.log(g[further] / g[0]) / span, 4) if g[0] > 0 and g[further] > 0 else 2.0
    push = np.abs(d * f / g)
    drift_prevails = push[0] > 1.01 * push[further] and push[0] > 1
    plain_wall = exponent == 0 and push[0] < 1e-4
    return 0.0 if not exponent < 2 or drift_prevails or plain_wall else 2 - exponent


def special_points(p: Process, x: Floats, f: Floats, g: Floats) -> list[Point]:
    """The kinks and the finite ends, given D1 and D2 on the grid `x`."""
    inner = (k for k in singular_points(p) if x[0] < k < x[-1])
    points = [Point(k, int(np.searchsorted(x, k)), False) for k in inner]
    for end, cell, order in zip(p.bounds, (0, len(x)), (1, -1), strict=True):
        if math.isfinite(end):
            power = _power(np.abs(x[::order] - end), f[::order], g[::order])
            points.append(Point(end, cell, True, power))
    return points
