"""A process as a walk between neighbouring cells of equal width h in y, and its jumps.

A step lasts about h^2 / 3. The hopping rates are chosen so that the errors in space and in time
then cancel to the fourth order, as in Numerov's method. Nothing here needs detailed balance of the
whole process, so jumps can be added.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from kmtoolkit._likelihood.chain import FLOOR, log_masses, product
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.interpolation import interpolate
from kmtoolkit._likelihood.lamperti import LampertiMap
from kmtoolkit._support.checks import Floats

# The time step over the squared cell width.
STEP_RATIO = 1 / 3
# After so many steps every start is forgotten, and more would only lose digits.
MOST_STEPS = 2**40


def steps_in(time: float, h: float) -> int:
    """The number of steps that fill `time` on cells of width `h`."""
    return round(np.clip(time / (STEP_RATIO * h**2), 1, MOST_STEPS))


@dataclass(frozen=True)
class Cells:
    """So many cells between two values of x. An infinite end stands for the end of the map."""

    ends: tuple[float, float]
    count: int


class Walk:
    """The walk of one process on `cells`. Both ends send it back.

    Attributes
    ----------
    x, dx
        The centre and the width of each cell in x.
    h
        The width of every cell in y.
    log_mass
        The log of each cell's share of the speed density.
    """

    def __init__(self, dynamics: Dynamics, lamperti: LampertiMap, cells: Cells) -> None:
        self.dynamics = dynamics
        points, self._origin, self.h = lamperti.divide(cells.ends, 2 * cells.count)
        self.h *= 2
        faces, centres = points[::2], points[1::2]
        self.x = interpolate(lamperti.x, centres)
        self.dx = self.h * np.exp(interpolate(lamperti.log_amplitude, centres))
        log_mass = interpolate(lamperti.log_speed_in_y, centres)
        on_faces = interpolate(lamperti.log_speed_in_y, faces[1:-1])
        half_rise = np.abs(np.diff(log_mass)) / 2 + 1e-150
        # Scharfetter and Gummel's factor, which keeps the speed right in a steep drift.
        log_flow = np.log(2 * half_rise / -np.expm1(-2 * half_rise)) - half_rise
        log_flow += 2 / 3 * on_faces + (log_mass[1:] + log_mass[:-1]) / 6
        # At a wall the density may be a power law, which its value at the centre misjudges.
        exact = log_masses(lamperti.log_speed_per_knot, faces[[0, -2]], faces[[1, -1]])
        at_ends = log_mass[[0, -1]]
        share = np.exp(exact - at_ends) / self.h
        share -= np.expm1(np.minimum(log_mass[[1, -2]] - at_ends, 5)) / 24
        log_mass[[0, -1]] += np.log(np.maximum(share, 0.5))
        self.log_mass = log_mass + np.log(self.h)
        self._up = np.append(np.exp(np.minimum(log_flow - log_mass[:-1], 200)), 0)
        self._down = np.append(0, np.exp(np.minimum(log_flow - log_mass[1:], 200)))

    @property
    def usable(self) -> bool:
        """False if the cells have collapsed, as when a wall has moved over them."""
        return bool(np.all(np.diff(self.x) > 0) and np.isfinite(self.dx).all())

    def index(self, y: Floats) -> Floats:
        """The fractional index of the cell at `y`."""
        return (y - self._origin) / self.h - 0.5

    def hops(self, time: float) -> tuple[Floats, Floats]:
        """The chances of going one cell down, and up, in a step that lasts `time`."""
        down, up = (rate * time / (2 * self.h**2) for rate in (self._down, self._up))
        # Where the drift is too steep for one step, slow both directions: that keeps the balance.
        allowed = np.minimum(1, 1 / np.abs(down + up))
        on_faces = np.minimum(allowed[1:], allowed[:-1])
        down[1:] *= on_faces
        up[:-1] *= on_faces
        return down, up

    def step(self, time: float) -> Floats:
        """The chance of each move in one step, jumps included."""
        down, up = self.hops(time)
        moves = np.diag(1 - down - up) + np.diag(up[:-1], 1) + np.diag(down[1:], -1)
        if not self.dynamics.jumps:
            return moves
        half = self.jumps(time / 2)
        return half @ moves @ half

    def transitions(self, time: float, steps: int) -> Floats:
        """The chance of each move in `time`, taken in so many `steps`."""
        return powers(self.step(time / steps), [steps])[0]

    @cached_property
    def _jumps(self) -> tuple[Floats, Floats, Floats]:
        """The rate in each cell, and where one jump and two jumps lead, times their rates."""
        assert self.dynamics.jumps
        rate, size, mean = self.dynamics.jumps(self.x)
        # A narrower jump could fall between the cells.
        target, size = (self.x + mean)[:, None], np.hypot(size, 1e-3 * self.dx)[:, None]
        walls = [wall for wall in self.dynamics.bounds if math.isfinite(wall)]
        images = [self.x, *(2 * wall - self.x for wall in walls)]
        exponents = -(((np.array(images)[:, None] - target) / size) ** 2) / 2
        exponents -= exponents.max(axis=(0, 2), keepdims=True)
        once = np.exp(np.maximum(exponents, math.log(FLOOR) / 2)).sum(axis=0) * self.dx
        once *= (rate / once.sum(axis=1))[:, None]
        return rate, once, once @ once

    def staying(self, time: float) -> Floats:
        """The chance of no jump from each cell in a short `time`."""
        _, once, twice = self._jumps
        return 1 / (1 + time * once.sum(axis=1) + time**2 / 2 * twice.sum(axis=1))

    def jumps(self, time: float) -> Floats:
        """The chance of each move by jumps alone in a short `time`."""
        _, once, twice = self._jumps
        moves = np.eye(len(once)) + time * once + time**2 / 2 * twice
        return moves * self.staying(time)[:, None]


def powers(matrix: Floats, exponents: list[int]) -> list[Floats]:
    """Several powers of a matrix of chances, which share their squarings."""

    @cache
    def power(n: int) -> Floats:
        if n <= 1:
            return matrix if n else np.eye(len(matrix))
        lowest_bit = n & -n
        if lowest_bit < n:
            return product(power(n - lowest_bit), power(lowest_bit))
        square = product(power(n // 2), power(n // 2))
        # Each squaring doubles the rounding error of the sums.
        return square / square.sum(axis=1, keepdims=True) if n.bit_length() % 8 == 0 else square

    found = [power(n) for n in exponents]
    power.cache_clear()  # It refers to itself, so its matrices would outlive this call.
    return found
