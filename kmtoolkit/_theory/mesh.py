"""The element edges on which the backward equation is solved."""

import math

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.boundaries import steep_walls
from kmtoolkit._theory.landmarks import with_landmarks
from kmtoolkit._theory.panels import subdivide, with_rungs
from kmtoolkit._theory.reach import Reach


def first_mesh(p: Process, x0: Floats, tau: float, ways: list[Reach], walls: Floats) -> Floats:
    """Even elements where the paths go, and geometric ones towards kinks, ends and tails."""
    low, high = walls
    core = np.clip([x0[0] - 6 * ways[0].typical, x0[-1] + 6 * ways[1].typical], low, high)
    width = core[1] - core[0]
    ladder = 3.0 ** np.arange(70)
    loose = [
        np.linspace(core[0], core[1], 9),
        core[0] - width * ladder / 2,
        core[1] + width * ladder / 2,
    ]
    fixed = [low, high, *(k for k in p.kinks if low < k < high)]
    for kink in fixed[2:]:
        loose += [kink + side * width / 16 / ladder[:4] for side in (-1, 1)]
    for wall, end, inward in zip(walls, p.bounds, (1, -1), strict=True):
        if math.isfinite(end) and end != wall:
            rungs = abs(wall - end) * ladder
            loose.append(end + inward * rungs[rungs < width / 8])
    edges = np.unique(np.concatenate([fixed, *loose]))
    edges = edges[(low <= edges) & (edges <= high)]
    # A sliver between two nearly equal marks would cost digits.
    gaps = np.diff(edges)
    sliver = np.r_[False, gaps[1:-1] < 0.1 * np.minimum(gaps[:-2], gaps[2:]), False]
    drop = np.r_[False, sliver] | np.r_[sliver & np.isin(edges[1:], fixed), False]
    edges = with_landmarks(p, edges[~drop | np.isin(edges, fixed)])
    return with_layers(p, towards_steep_walls(p, edges), tau)


def towards_steep_walls(p: Process, edges: Floats, rungs: int = 12) -> Floats:
    """Close in on them by thirds. Much thinner elements would cost the solution its digits."""
    for wall, room in zip(edges[[0, -1]], edges[[1, -2]] - edges[[0, -1]], strict=True):
        if wall in steep_walls(p):
            edges = np.union1d(edges, wall + room / 3.0 ** np.arange(1, rungs + 1))
    return edges


def with_layers(p: Process, edges: Floats, tau: float) -> Floats:
    """Add thin elements where reflection at a wall bends the solution."""
    walls = edges[[0, -1]]
    noise = p.D2(walls)
    layers = np.fmin(np.sqrt(noise * tau), noise / np.abs(p.D1(walls)))
    for wall, layer, inward in zip(walls, layers, (1, -1), strict=True):
        # At a mere cut the bend is slight, and only must not ripple inwards.
        depths = 8 * layer * 4.0 ** np.arange(40 if wall in p.bounds else 2)
        if layer > 1e-12 * abs(wall):
            edges = with_rungs(edges, wall + inward * depths, depths)
    return edges


def refined(p: Process, edges: Floats, excess: Floats) -> Floats:
    """Split the elements whose error is `excess` > 1 times what is allowed."""
    pieces: NDArray[np.int64] = np.where(excess > 3e4, 3, np.where(excess > 1, 2, 1))
    pieces[np.diff(edges) < 1e-11 * np.abs(edges[1:])] = 1
    extra = [subdivide(edges, pieces)]
    # Halving is slow towards a singular point, so close in on those geometrically.
    for point in (*p.kinks, *p.bounds):
        for i in np.flatnonzero((pieces > 1) & ((edges[:-1] == point) | (edges[1:] == point))):
            other = edges[i] if edges[i + 1] == point else edges[i + 1]
            extra.append(point + (other - point) / np.array([8.0, 32.0]))
    return np.unique(np.concatenate(extra))


def between(edges: Floats, walls: Floats) -> Floats:
    """The mesh cut off at nearer walls."""
    gaps = np.diff(edges)
    room = 0.05 * np.minimum(gaps[:-1], gaps[1:])
    inner = edges[1:-1]
    return np.r_[walls[0], inner[(inner - walls[0] > room) & (walls[1] - inner > room)], walls[1]]
