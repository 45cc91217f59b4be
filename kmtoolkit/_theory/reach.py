"""How far a path can get within tau, and so where the backward equation may be cut off.

A Chernoff bound on the hitting time, in the WKB approximation, puts the chance of reaching x
below exp(-S), with S = max over E of (integral of p dx - E tau) and D2 p^2 + D1 p = E.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.density import FAR, PLATEAU_TOLERANCE
from kmtoolkit._theory.landscape import CLOSEST

_ENERGIES = 4.0 ** np.arange(0, 13)[:, None]
_NEGLIGIBLE = 27.0  # In e-folds: a place with a smaller share in a moment is cut off.
_CHECK = 5.0  # The cut is checked against one that lies so many e-folds nearer.
_SHARP_FRONT = 200  # The Péclet number above which a wall sends back a front.
_UNREACHABLE = 3000  # An action that not even the highest moment can outweigh.
_GROWTH = 1.12  # The ratio of one probe's distance to the last one's.


@dataclass(frozen=True)
class Reach:
    """The way from a starting point towards one end of the domain."""

    end: float
    points: Floats
    distance: Floats
    action: Floats
    outflow: Floats
    noise: Floats

    @cached_property
    def typical(self) -> float:
        """The distance that a path covers without much luck."""
        return float(self.distance[np.searchsorted(self.action, 1).clip(0, len(self.action) - 1)])

    def margin(self, order: int, typical: float) -> Floats:
        """Minus the log of each place's share in the moment of this order."""
        near = np.searchsorted(self.distance, self.typical)
        with np.errstate(all="ignore"):
            margin = self.action - order * np.log(np.maximum(self.distance / typical, 1))
            if math.isinf(self.end):
                # The action is per unit of noise-scaled length; convert it to a logarithmic one.
                stretch = np.log(self.distance / np.sqrt(self.noise))
                margin[near:] -= np.nan_to_num(stretch[near:] - stretch[near])
        return margin

    def has_plateau(self, order: int, typical: float) -> bool:
        """Whether a moment that diverges at this end stays put for any sensible cut-off."""
        far = np.searchsorted(self.distance, FAR * (typical + abs(self.points[0])))
        margin = self.margin(order, typical)[min(far, len(self.points) - 1)]
        return bool(margin > math.log(math.log(FAR) / PLATEAU_TOLERANCE))  # Every e-fold adds.

    def walls(self, order: int, typical: float, diverges: bool) -> tuple[float, float]:
        """Where to cut the domain, and a nearer place that checks the cut."""
        margin = self.margin(order, typical)
        if margin.max() < _NEGLIGIBLE and math.isfinite(self.end):
            return self.end, self.end
        target = min(_NEGLIGIBLE, margin.max() - 0.5)
        if target > _CHECK:
            cut, check = int(np.argmax(margin >= target)), int(np.argmax(margin >= target - _CHECK))
        else:
            cut, check = len(margin) - 1, (len(margin) - 1) * 3 // 4
        if diverges and target < _NEGLIGIBLE:
            check = cut  # A plateau is only as flat as `has_plateau` found it.
        if self.outflow[cut] * self.distance[cut] > _SHARP_FRONT * self.noise[cut]:
            # A wall that the flow runs into sends back a sharp front. Keep that far away.
            clear = (self.outflow[cut:] <= 0) | (self.distance[cut:] > 3 * self.distance[cut])
            check = cut = cut + int(clear.argmax())
        return float(self.points[cut]), float(self.points[check])


@lru_cache(maxsize=16)
def reach(p: Process, start: float, side: int, tau: float) -> Reach:
    """Survey the way down (`side` 0) or up (1) from `start`."""
    end, sign = p.bounds[side], 2 * side - 1
    gap = abs(end - start)
    speed, noise = abs(float(p.D1(start))), float(p.D2(start))
    lengths = (math.sqrt(max(noise, 0) * tau), noise / speed if speed else 0, speed * tau)
    scales = tuple(s for s in lengths if 0 < s < math.inf) or (1e-9,)
    # However long tau is, the survey must start within the width of a well.
    bend = abs(float(p.D1(start, 1)))
    well = math.sqrt(noise / bend) if noise > 0 and 0 < bend < math.inf else math.inf
    nearest = max(0.05 * min(*scales, gap or math.inf), 1e-14 * max(scales))
    nearest = max(min(nearest, well / 4), 1e-11 * abs(start))
    largest = max(*scales, abs(start), gap if math.isfinite(gap) else 0)
    # Most surveys end early, so try a short one first.
    for farthest in (1e2 * largest, 1e30 * largest):
        distance = nearest * _GROWTH ** np.arange(math.log(farthest / nearest, _GROWTH))
        points = start + sign * distance
        if math.isfinite(end):
            left = gap * (gap / (gap + distance))
            usable = left > CLOSEST * max(abs(end), 1e-4 * gap)
            distance = (gap * distance / (gap + distance))[usable]
            points = np.where(
                distance < gap / 2, start + sign * distance, end - sign * left[usable]
            )
        if not len(points):
            return Reach(end, np.array([end]), np.full(1, nearest), *np.zeros((3, 1)))
        with np.errstate(all="ignore"):
            noises = p.D2(points)
            outflow = sign * (p.D1(points) - p.D2(points, 1) / 2)
            energy = _ENERGIES / tau
            root = np.sqrt(outflow**2 + 4 * noises * energy)
            momentum = np.where(
                outflow > 0, 2 * energy / (root + outflow), (root - outflow) / (2 * noises)
            )
            momentum[:, 1:] = np.sqrt(momentum[:, 1:] * momentum[:, :-1])
            sums = np.cumsum(momentum * np.abs(np.diff(points, prepend=start)), axis=1)
            action = np.maximum((sums - _ENERGIES).max(axis=0), 0)
        sound = max(np.isfinite(action).sum(), 1)
        if action[sound - 1] > _UNREACHABLE:
            break
    return Reach(end, *(a[:sound] for a in (points, distance, action, outflow, noises)))
