"""Compresses any number of transitions to a few thousand weighted ones, in one compiled pass.

Transitions are sorted into small cells in (x0, x1, log tau). Four points with a cell's mean and
covariance then stand for its members, so sums of quadratics are exact and sums of smooth functions
nearly so. Weights are positive. Rare transitions are kept as they are.
"""

import math

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import inlined, kernel
from kmtoolkit._support.constants import GOLDEN

type Integers = NDArray[np.int64]

# The hash table of cells is at most half full, and small enough for the processor's cache.
_SLOT_BITS = 19
_MOST_CELLS = 1 << (_SLOT_BITS - 1)
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # Knuth's: 2^64 over the golden ratio.
_BIN_BITS = 12
_MOST_BINS = 4000  # Their numbers fit into _BIN_BITS.
_OUTERMOST = 8  # So many values on each side of the pilot sample lie outside all bins.
_FEWEST_IN_PILOT = 100  # Fewer cannot place the bins, so nothing is compressed.

# The corners of a tetrahedron, with mean zero and unit covariance.
_CORNERS = np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
# u, v and t are x0, x1 and log tau, less those of the cell's first member.
_SUMS = ("u", "v", "t", "uu", "uv", "vv", "tu", "tv", "tt")
_CELL = np.dtype(
    [("key", int), ("size", int), ("members", int, len(_CORNERS))]
    + [(name, float) for name in ("x0", "x1", "log_tau", "weight", *_SUMS)]
)


def _edges(values: Floats, fineness: float) -> Floats:
    """Bins that widen in heavy tails and narrow towards the extremes, where a wall may be."""
    ordered = np.sort(values)
    low, middle, high = ordered[[len(ordered) // 10, len(ordered) // 2, -len(ordered) // 10]]
    scale = (high - low) / 2.5 or float(ordered.std())
    edges, stop = [float(ordered[_OUTERMOST])], ordered[-1 - _OUTERMOST]
    while edges[-1] < stop and len(edges) < _MOST_BINS:
        x = edges[-1]
        room = min(x - ordered[0], (ordered[-1] - x) / 1.5)
        width = fineness * min(max(scale, abs(x - middle) / 2), 1.5 * room)
        # Skipping to the next value keeps empty stretches and ties from using up the bins.
        following = ordered[np.searchsorted(ordered, x, "right")]
        edges.append(x + width if following < x + 4 * width else following)
    return np.array(edges)


@inlined
def _bin(edges: Floats, x: float) -> int:
    """Bisection without branches, which random data would mispredict."""
    base, size = 0, len(edges)
    while size > 1:
        half = size >> 1
        base += half * (edges[np.uint64(base + half)] <= x)
        size -= half
    return base


@inlined
def _slot(slots: NDArray[np.int32], cells: NDArray[np.void], key: int) -> np.uint64:
    """The slot that holds the number of the cell with this key, counted from 1, or would."""
    slot = (np.uint64(key) * np.uint64(_HASH_MULTIPLIER)) >> np.uint64(64 - _SLOT_BITS)
    while slots[slot] and cells[slots[slot] - 1]["key"] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@inlined
def _add(cell: np.void, index: int, x0: float, x1: float, log_tau: float, weight: float) -> None:
    if cell["size"] == 0:
        cell["x0"], cell["x1"], cell["log_tau"] = x0, x1, log_tau
    if cell["size"] < len(_CORNERS):
        cell["members"][cell["size"]] = index
    u, v, t = x0 - cell["x0"], x1 - cell["x1"], log_tau - cell["log_tau"]
    cell["size"] += 1
    cell["weight"] += weight
    cell["u"] += weight * u
    cell["v"] += weight * v
    cell["uu"] += weight * u * u
    cell["uv"] += weight * u * v
    cell["vv"] += weight * v * v
    if t != 0:
        cell["t"] += weight * t
        cell["tu"] += weight * t * u
        cell["tv"] += weight * t * v
        cell["tt"] += weight * t * t


@kernel
def _gather(
    pairs: tuple[Floats, Floats, Floats, Floats],
    joins: Integers,
    edges: Floats,
    step: Floats,
    fineness: float,
    cells: NDArray[np.void],
) -> tuple[int, Integers]:
    """Fill `cells`. Return how many are used, and the indices of the pairs that found none."""
    x0, x1, tau, weights = pairs
    slots, loose = np.zeros(1 << _SLOT_BITS, np.int32), np.empty(len(x0), np.int64)
    used = loose_count = next_join = end_bin = 0
    last_end, log_tau, root_tau = np.nan, math.log(tau[0]), math.sqrt(tau[0])
    for n in range(len(x0)):
        start, end = x0[n], x1[n]
        if next_join < len(joins) and n == joins[next_join]:
            next_join += 1
            continue
        if used == len(cells) or not (
            edges[0] <= start < edges[-1] and edges[0] <= end < edges[-1]
        ):
            if not math.isnan(start + end):
                loose[loose_count] = n
                loose_count += 1
            continue
        start_bin = end_bin if start == last_end else _bin(edges, start)
        end_bin, last_end = _bin(edges, end), end
        tau_bin = step_bin = 0
        if len(tau) > 1:
            log_tau, root_tau = math.log(tau[n]), math.sqrt(tau[n])
            tau_bin = math.floor(log_tau / (1.2 * fineness)) % (1 << _BIN_BITS)
        step_width = step[start_bin] * root_tau
        if step_width < edges[end_bin + 1] - edges[end_bin]:  # Fine sampling: part the steps too.
            step_bin = math.floor((end - start) / (2 * step_width)) % (1 << 2 * _BIN_BITS)
        key = ((step_bin << _BIN_BITS | tau_bin) << _BIN_BITS | start_bin) << _BIN_BITS | end_bin
        slot = _slot(slots, cells, key)
        if not slots[slot]:
            cells[used]["key"] = key
            used += 1
            slots[slot] = used
        _add(cells[slots[slot] - 1], n, start, end, log_tau, weights[n if len(weights) > 1 else 0])
    return used, loose[:loose_count]


def _corners(cells: NDArray[np.void]) -> Floats:
    """Four points for each cell, with its mean and covariance."""
    u, v, t, uu, uv, vv, tu, tv, tt = (cells[name] / cells["weight"] for name in _SUMS)

    def root(square: Floats) -> Floats:
        return np.sqrt(np.maximum(square, 0))

    def over(top: Floats, bottom: Floats, variance: Floats) -> Floats:
        ratio = np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
        return np.clip(ratio, -root(variance), root(variance))

    factor = np.zeros((3, 3, len(cells)))  # Cholesky's, written out because it may be singular.
    factor[0, 0] = root(uu - u * u)
    factor[1, 0] = over(uv - u * v, factor[0, 0], vv - v * v)
    factor[1, 1] = root(vv - v * v - factor[1, 0] ** 2)
    factor[2, 0] = over(tu - t * u, factor[0, 0], tt - t * t)
    left = tt - t * t - factor[2, 0] ** 2
    factor[2, 1] = over(tv - t * v - factor[2, 0] * factor[1, 0], factor[1, 1], left)
    # The corners have a third moment, which alternating signs cancel between cells.
    factor[2, 2] = root(left - factor[2, 1] ** 2) * (-1) ** np.arange(len(cells))
    centre = np.array([cells["x0"] + u, cells["x1"] + v, cells["log_tau"] + t])
    return (centre[:, :, None] + np.einsum("ijc,kj->ick", factor, _CORNERS)).reshape(3, -1)


def compress(
    x0: Floats, x1: Floats, tau: Floats, weights: Floats, joins: Integers, fineness: float
) -> Transitions:
    """Stand-ins for the pairs that hold no NaN and are not listed in `joins`.

    Cells are about `fineness` standard deviations wide. `tau` and `weights` may have length one.
    """
    everything = Transitions(*np.broadcast_arrays(x0, x1, tau, weights))
    size = min(len(x0), round(2000 / fineness))
    picks = np.unique((np.arange(size) * GOLDEN % 1 * len(x0)).astype(int))
    pilot = everything[np.setdiff1d(picks, joins, assume_unique=True)]
    pilot = pilot[~np.isnan(pilot.x0 + pilot.x1)]
    edges, step = np.zeros(1), np.ones(1)
    if len(pilot) > _FEWEST_IN_PILOT:
        edges = _edges(np.concatenate([pilot.x0[::2], pilot.x1[1::2]]), fineness)
        step = fineness * _step_sizes(pilot, edges)
    pairs = tuple(np.ascontiguousarray(a).view() for a in (x0, x1, tau, weights))
    for array in pairs:
        array.flags.writeable = False  # Otherwise numba compiles once for each mix of flags.
    cells, corners = np.zeros(min(len(x0), _MOST_CELLS), _CELL), len(_CORNERS)
    used, loose = _gather(pairs, joins, edges, step, fineness, cells)
    is_crowded = cells[:used]["size"] > corners
    crowded, sparse = cells[:used][is_crowded], cells[:used][~is_crowded]
    members = sparse["members"][np.arange(corners) < sparse["size"][:, None]]
    kept = everything[np.concatenate([loose, members])]
    start, end, time = _corners(crowded)
    return Transitions(
        np.concatenate([kept.x0, np.clip(start, edges[0], edges[-1])]),
        np.concatenate([kept.x1, np.clip(end, edges[0], edges[-1])]),
        np.concatenate([kept.tau, np.exp(time) if len(tau) > 1 else np.full(len(time), tau[0])]),
        np.concatenate([kept.weights, np.repeat(crowded["weight"] / corners, corners)]),
    )


def _step_sizes(pilot: Transitions, edges: Floats) -> Floats:
    """The spread of the increments from each bin, for a unit of time."""
    bins = np.clip(np.searchsorted(edges, pilot.x0, "right") - 1, 0, len(edges) - 1)
    steps = (pilot.x1 - pilot.x0) / np.sqrt(pilot.tau)
    counts = np.bincount(bins, minlength=len(edges))
    mean = np.bincount(bins, steps, len(edges)) / np.maximum(counts, 1)
    spread = np.bincount(bins, np.abs(steps - mean[bins]), len(edges)) / np.maximum(counts, 1)
    known = np.flatnonzero((counts > 4) & (spread > 0))
    if not len(known):
        return np.full(len(edges), np.inf)
    return np.interp(np.arange(len(edges)), known, spread[known]) * 0.75


def coarsened(data: Transitions, fineness: float) -> Transitions:
    """`compress`, for transitions that are already gathered and weighted."""
    tau = data.tau[:1] if data.regular else data.tau
    return compress(data.x0, data.x1, tau, data.weights, np.zeros(0, np.int64), fineness)
