"""The law of a whole interval, tabulated where integrating it would take many short steps.

Beside a wall or a jump in D2, a path can need thousands of steps between two samples. There the
transition is solved for once, on a mesh of linear elements, and a sample is one draw from it:

    P(x(dt) < y | x0) = sum over k of exp(-rate_k dt) mode_k(x0) * integral to y of density mode_k

Only the few modes that outlast dt count. A start is covered if a mesh half as fine gives the same
law, and if no path from it comes near a place where the mesh was cut off. From any other start
the path is integrated.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import logsumexp

from kmtoolkit._process import Process
from kmtoolkit._simulate.kernels import FORBIDDEN, SMOOTH, StepTable, TransitionTable
from kmtoolkit._simulate.singular import singular_points
from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.chain import ReversibleChain
from kmtoolkit._theory.panels import NODES, quadrature, running_integral, summed_outwards

# A draw from the table costs about as much as this many steps, of the plain kind and in a layer.
_MANY_SMOOTH, _MANY_IN_LAYER = 32, 4
_WORTH_A_TABLE = 1e6  # Steps that take as long as making one.
# Lengths are in spreads: the standard deviations of the noise over one interval.
_MARGIN = 10  # Around the costly places: four from which paths come, and six to where they go.
_WIDEST = 150
_NODES_A_SPREAD, _FEWEST_NODES = 40, 1000
_RAREST = 1e-14  # The density, for each spread. The modes have no digits left beyond.
_FADED = 36  # exp(-36) is below rounding error.
_TOLERANCE = 1e-4  # In a probability. A million points resolve 5e-4.
_STRAY = 1e-7  # The chance of a draw from a tail that cannot be trusted.
_COMPARED_LEVELS = 300
_GRADED = 2 ** -np.arange(0, 32, 0.25)  # Towards a wall, where the density may be infinite.


class _Region(NamedTuple):
    """The rows of a `TransitionTable` for one stretch of x."""

    nodes: Floats
    covered: np.ndarray
    from_node: Floats
    levels: Floats
    below_level: Floats


def tabulate(
    p: Process, grid: Floats, steps: StepTable, starts: Floats, dt: float, shape: tuple[int, ...]
) -> TransitionTable | None:
    """The table for paths of this `shape`, or None if it would not repay its making."""
    with np.errstate(all="ignore"):
        meshes = _meshes(p, grid, steps, starts, dt, shape)
        regions = [found for nodes in meshes if (found := _region(p, nodes, grid, dt))]
    if not regions:
        return None
    nodes, covered, from_node, levels, below_level = zip(*regions, strict=True)
    most = max(rows.shape[1] for rows in from_node)

    def stacked(parts: tuple[Floats, ...]) -> Floats:
        padded = [np.pad(rows, [(0, 0), (0, most - rows.shape[1])]) for rows in parts]
        return np.ascontiguousarray(np.vstack(padded))

    ends = np.cumsum([0, *map(len, levels)])
    spans = np.repeat(np.column_stack([ends[:-1], ends[1:] - 1]), list(map(len, nodes)), axis=0)
    low, high = (float(end.decay) for end in boundaries(p))
    return TransitionTable(
        np.concatenate(nodes),
        np.concatenate(covered),
        spans,
        stacked(from_node),
        np.concatenate(levels),
        stacked(below_level),
        low,
        high,
    )


def _meshes(
    p: Process, grid: Floats, steps: StepTable, starts: Floats, dt: float, shape: tuple[int, ...]
) -> Iterator[Floats]:
    """Nodes, evenly spaced in spreads, around each place where the run would spend its steps."""
    middles, widths = grid[:-1] / 2 + grid[1:] / 2, np.diff(grid)
    f, g = p.D1(middles), p.D2(middles)
    origin = min(int(np.searchsorted(grid, np.median(starts))), len(grid) - 1)
    lengths = widths / np.sqrt(2 * g * dt)
    place = summed_outwards(lengths, origin)
    centres = place[:-1] / 2 + place[1:] / 2
    potential = summed_outwards(widths * f / g, origin)
    log_density = potential[:-1] / 2 + potential[1:] / 2 - np.log(g) / 2  # For each spread.

    # Paths are taken to have settled over all that the noise can carry them to.
    paths, n = shape
    first, last = place[np.searchsorted(grid, [starts.min(), starts.max()]).clip(max=len(grid) - 1)]
    reach = _MARGIN + 2 * math.sqrt(n)
    near = (first - reach < centres) & (centres < last + reach) & np.isfinite(log_density)
    if not near.any():
        return
    log_density -= logsumexp(log_density[near], b=lengths[near])
    share = np.where(near, np.exp(log_density) * lengths, 0)
    cells = np.searchsorted(steps.edges[1:-1], middles)
    counts, kinds = dt / steps.steps[cells], steps.kinds[cells]
    work = share * counts * (counts > np.where(kinds == SMOOTH, _MANY_SMOOTH, _MANY_IN_LAYER))
    if not paths * (n - 1) * work.sum() > _WORTH_A_TABLE:
        return

    rising = np.argsort(work)
    costly = np.sort(rising[np.cumsum(work[rising]) > 0.1])  # The rest add 0.1 steps a sample.
    possible = (log_density > math.log(_RAREST)) & (kinds != FORBIDDEN) & np.isfinite(centres)
    wanted = np.zeros(len(middles), bool)
    for centre in centres[costly]:
        wanted |= (place[1:] > centre - _MARGIN) & (place[:-1] < centre + _MARGIN)
    changes = np.flatnonzero(np.diff(np.r_[False, wanted & possible, False]))
    for begin, end in changes.reshape(-1, 2):
        span = place[end] - place[begin]
        if work[begin:end].any() and span < _WIDEST:
            count = 2 * math.ceil(max(_NODES_A_SPREAD * span, _FEWEST_NODES) / 2) + 1
            even = np.linspace(place[begin], place[end], count)
            nodes = np.interp(even, place[begin : end + 1], grid[begin : end + 1])
            yield _to_walls(p, nodes, at_ends=(begin == 0, end == len(middles)))


def _to_walls(p: Process, nodes: Floats, at_ends: tuple[bool, bool]) -> Floats:
    """The grid stops just short of a wall, and a mesh at its end must reach one that reflects."""
    for wall, reached, at in zip(boundaries(p), at_ends, (0, -1), strict=True):
        if math.isfinite(wall.position) and wall.decay > 0 and reached:
            nodes[at] = wall.position
    return nodes


def _region(p: Process, nodes: Floats, grid: Floats, dt: float) -> _Region | None:
    levels = _levels(p, nodes, grid)
    mass, stiffness = _integrals(p, levels)
    if not (np.all(np.diff(nodes) > 0) and np.isfinite(mass).all() and np.all(stiffness > 0)):
        return None
    from_node, below_level = _law(nodes, levels, mass, stiffness, dt)
    coarse_from, coarse_below = _law(nodes[::2], levels, mass, stiffness, dt)

    compared = np.searchsorted(levels, nodes[:: max(len(nodes) // _COMPARED_LEVELS, 1)])
    chances = from_node @ below_level[compared].T
    coarse = _interpolated(nodes, nodes[::2], coarse_from) @ coarse_below[compared].T
    # Halving the mesh makes its error four times as large.
    sound = np.abs(chances - coarse).max(axis=1) < 3 * _TOLERANCE
    sound &= np.diff(chances, axis=1).min(axis=1) > -_STRAY
    sound &= np.abs(from_node @ below_level[-1] - 1) < _STRAY
    inner = np.searchsorted(levels, nodes[[_NODES_A_SPREAD // 4, -1 - _NODES_A_SPREAD // 4]])
    below_first, below_last = below_level[inner] @ from_node.T
    sound &= (below_first < _STRAY) | (nodes[0] == p.bounds[0])
    sound &= (1 - below_last < _STRAY) | (nodes[-1] == p.bounds[1])
    covered = np.r_[sound[:-1] & sound[1:], False]
    return _Region(nodes, covered, from_node, levels, below_level) if covered.any() else None


def _levels(p: Process, nodes: Floats, grid: Floats) -> Floats:
    """The nodes, and further points wherever the density changes too fast for them."""
    low, high = p.bounds
    graded = [np.empty(0)]
    if nodes[0] == low:
        graded.append(low + (nodes[_NODES_A_SPREAD] - low) * _GRADED)
        grid = grid[grid > nodes[_NODES_A_SPREAD]]
    if nodes[-1] == high:
        graded.append(high - (high - nodes[-_NODES_A_SPREAD]) * _GRADED)
        grid = grid[grid < nodes[-_NODES_A_SPREAD]]
    extra = np.concatenate([*graded, grid, singular_points(p)])
    return np.union1d(nodes, extra[(nodes[0] < extra) & (extra < nodes[-1])])


def _integrals(p: Process, levels: Floats) -> tuple[Floats, Floats]:
    """Between each two levels, the integrals of the density and of the density times D2."""
    x, weights = quadrature(levels, NODES)
    g, widths = p.D2(x), np.diff(levels)
    potential, _ = running_integral(p.D1(x) / g, levels, origin=0)
    weights = weights * np.exp(potential - potential.max())
    mass, stiffness = (weights / g).sum(axis=1), weights.sum(axis=1)
    for wall, cell, neighbour in zip(boundaries(p), (0, -1), (1, -2), strict=True):
        if levels[cell] == wall.position:  # The mass within a distance d of it goes as d^decay.
            ratio = 1 + widths[neighbour] / widths[cell]
            mass[cell] = mass[neighbour] / (ratio**wall.decay - 1)
    return mass / mass.sum(), stiffness / mass.sum()


def _law(
    nodes: Floats, levels: Floats, mass: Floats, stiffness: Floats, dt: float
) -> tuple[Floats, Floats]:
    """The two factors of the sum above: a row for each node, and a row for each level."""
    middles = levels[:-1] / 2 + levels[1:] / 2
    element = np.searchsorted(nodes, levels[:-1], "right") - 1
    upper = (middles - nodes[element]) / np.diff(nodes)[element]
    node_mass = np.bincount(np.r_[element, element + 1], np.r_[mass * (1 - upper), mass * upper])
    log_conductance = np.log(np.bincount(element, stiffness)) - 2 * np.log(np.diff(nodes))
    rates, modes = ReversibleChain(np.log(node_mass), log_conductance).modes(below=_FADED / dt)
    modes /= np.sqrt(node_mass)[:, None]
    parts = mass[:, None] * _interpolated(middles, nodes, modes)
    below_level = np.cumulative_sum(parts, axis=0, include_initial=True)
    # The first rate is zero but for rounding, which a long interval would magnify.
    return modes * np.exp((rates[0] - rates) * dt), below_level


def _interpolated(x: Floats, nodes: Floats, rows: Floats) -> Floats:
    return make_interp_spline(nodes, rows, k=1, check_finite=False)(x)
