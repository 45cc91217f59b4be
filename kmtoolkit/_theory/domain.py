"""The part of the domain on which the backward equation has to be solved."""

import math

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._theory import mesh
from kmtoolkit._theory.boundaries import Boundary, boundaries
from kmtoolkit._theory.jumps import jump_range
from kmtoolkit._theory.reach import Reach, reach

_RARE_JUMPS = 24  # In e-folds: the domain ends where jumps carry paths so rarely.
_MOST_DISCOUNT = 11  # In e-folds: errors where paths rarely go count less, but always count.


class Domain:
    """Where paths from `x0` go within tau, and how much each place counts for the moments."""

    def __init__(self, p: Process, x0: Floats, tau: float, top: int) -> None:
        self.span = x0[[0, -1]]
        ways = both_ways(p, self.span, tau)
        self.typical = max(way.typical for way in ways)
        starts = self.span
        if p.jumps:
            self.span = np.clip(x0[[0, -1]] + [-ways[0].typical, ways[1].typical], *p.bounds)
            starts = np.array(
                [jump_range(p, self.span[side], side, tau, _RARE_JUMPS + top) for side in (0, 1)]
            )
            ways = both_ways(p, starts, tau)
        self.walls, self.nearer_walls = np.transpose(
            [
                way.walls(top, self.typical, diverges(end, top))
                for way, end in zip(ways, boundaries(p), strict=True)
            ]
        )
        self.first_mesh = mesh.first_mesh(p, self.span, tau, ways, self.walls)
        rarity = _RARE_JUMPS if p.jumps else 0
        below, above = (way.margin(top, self.typical) + rarity for way in ways)
        self._places = np.r_[ways[0].points[::-1], self.span, ways[1].points]
        self._margins = np.r_[below[::-1], 0, 0, above]

    def weights(self, edges: Floats) -> Floats:
        """How much each element's errors count: less where paths rarely go."""
        margin = np.interp(edges, self._places, self._margins)
        weights = np.exp(-np.minimum(margin[1:], margin[:-1]).clip(0, _MOST_DISCOUNT))
        weights[(edges[1:] >= self.span[0]) & (edges[:-1] <= self.span[1])] = 1
        return weights


def both_ways(p: Process, starts: Floats, tau: float) -> list[Reach]:
    """The way down from the first start, and up from the second."""
    return [reach(p._as_diffusion, start, side, tau) for side, start in enumerate(starts)]


def diverges(end: Boundary, order: int) -> bool:
    """Whether this end makes the conditional moment of this order infinite."""
    # From an entrance at infinity, the conditional density has the stationary tail at once.
    heavy = end.kind == "entrance" and order >= end.decay
    return math.isinf(end.position) and (end.reachable or heavy)
