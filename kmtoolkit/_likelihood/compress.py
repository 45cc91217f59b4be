"""Reduces any number of transitions to a few thousand weighted ones, in one compiled pass.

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

type Integers = NDArray[np.int64]

_SLOT_BITS = 19
_CORNERS = np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


def _edges(values: Floats, fineness: float) -> Floats:
    """Bins that widen in heavy tails and narrow towards the extremes, where a wall may be."""
    ordered = np.sort(values)
    low, middle, high = ordered[[len(ordered) // 10, len(ordered) // 2, -len(ordered) // 10]]
    scale = (high - low) / 2.5 or float(ordered.std())
    edges, stop = [float(ordered[8])], ordered[-9]
    while edges[-1] < stop and len(edges) < 4000:
        x = edges[-1]
        room = min(x - ordered[0], (ordered[-1] - x) / 1.5)
        width = fineness * min(max(scale, abs(x - middle) / 2), 1.5 * room)
        # Skipping to the next value keeps empty stretches and ties from using up the bins.
        following = ordered[np.searchsorted(ordered, x, "right")]
        edges.append(x + width if following < x + 4 * width else following)
    return np.array(edges)


@inlined
def _bin(edges: Floats, x: float) -> int:
    base, size = 0, len(edges)
    while size > 1:
        half = size >> 1
        base += half * (edges[np.uint64(base + half)] <= x)
        size -= half
    return base


@kernel
def _gather(
    x0: Floats,
    x1: Floats,
    tau: Floats,
    weights: Floats,
    joins: Integers,
    edges: Floats,
    step: Floats,
    fineness: float,
) -> tuple[Floats, Integers, Integers]:
    """Each cell's sums about its first member, its size and first members, and the loose pairs.

    `tau` and `weights` may have length one. `joins` lists the pairs to skip, and ends with -1.
    """
    capacity = 1 << (_SLOT_BITS - 1)
    slots = np.zeros(1 << _SLOT_BITS, np.int32)
    sums, members = np.empty((capacity, 13)), np.empty((capacity, 6), np.int64)
    loose = np.empty(len(x0), np.int64)
    cells = kept = join = j = 0
    previous, time, root = np.nan, math.log(tau[0]), math.sqrt(tau[0])
    for n in range(len(x0)):
        a, b = x0[n], x1[n]
        if n == joins[join]:
            join += 1
            continue
        if not (edges[0] <= a < edges[-1] and edges[0] <= b < edges[-1]):
            if not math.isnan(a + b):
                loose[kept] = n
                kept += 1
            continue
        i = j if a == previous else _bin(edges, a)
        j, previous = _bin(edges, b), b
        key = i << 12 | j
        if len(tau) > 1:
            time, root = math.log(tau[n]), math.sqrt(tau[n])
            key |= (math.floor(time / (1.2 * fineness)) & 0xFFF) << 24
        if step[i] * root < edges[j + 1] - edges[j]:
            key |= (math.floor((b - a) / (2 * step[i] * root)) & 0xFFFFFF) << 36
        slot = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - _SLOT_BITS)
        while slots[slot] and members[slots[slot] - 1, 5] != key:
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if not slots[slot]:
            if cells == capacity:
                loose[kept] = n
                kept += 1
                continue
            sums[cells] = 0.0
            sums[cells, 10], sums[cells, 11], sums[cells, 12] = a, b, time
            members[cells, 4], members[cells, 5] = 0, key
            cells += 1
            slots[slot] = cells
        c = np.uint64(slots[slot] - 1)
        if members[c, 4] < 4:
            members[c, members[c, 4]] = n
        members[c, 4] += 1
        w = weights[n if len(weights) > 1 else 0]
        u, v = a - sums[c, 10], b - sums[c, 11]
        for k, term in enumerate((1.0, u, v, u * u, u * v, v * v)):
            sums[c, k] += w * term
        if len(tau) > 1:
            t = time - sums[c, 12]
            for k, term in enumerate((t, t * u, t * v, t * t)):
                sums[c, 6 + k] += w * term
    return sums[:cells], members[:cells], loose[:kept]


def _corners(sums: Floats) -> Floats:
    """Four points for each cell, with its mean and covariance."""
    u, v, uu, uv, vv, t, tu, tv, tt = sums[:, 1:10].T / sums[:, 0]

    def root(square: Floats) -> Floats:
        return np.sqrt(np.maximum(square, 0))

    def over(top: Floats, bottom: Floats, variance: Floats) -> Floats:
        ratio = np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
        return np.clip(ratio, -root(variance), root(variance))

    factor = np.zeros((3, 3, len(sums)))  # Cholesky's, written out because it may be singular.
    factor[0, 0] = root(uu - u * u)
    factor[1, 0] = over(uv - u * v, factor[0, 0], vv - v * v)
    factor[1, 1] = root(vv - v * v - factor[1, 0] ** 2)
    factor[2, 0] = over(tu - t * u, factor[0, 0], tt - t * t)
    left = tt - t * t - factor[2, 0] ** 2
    factor[2, 1] = over(tv - t * v - factor[2, 0] * factor[1, 0], factor[1, 1], left)
    # The corners have a third moment, which alternating signs cancel between cells.
    factor[2, 2] = root(left - factor[2, 1] ** 2) * (-1) ** np.arange(len(sums))
    centre = sums[:, 10:].T + np.array([u, v, t])
    return (centre[:, :, None] + np.einsum("ijc,kj->ick", factor, _CORNERS)).reshape(3, -1)


def compress(
    x0: Floats, x1: Floats, tau: Floats, weights: Floats, joins: Integers, fineness: float
) -> Transitions:
    """Stand-ins for the pairs that hold no NaN and are not listed in `joins`.

    Cells are about `fineness` standard deviations wide. `tau` and `weights` may have length one.
    """
    everything = Transitions(*np.broadcast_arrays(x0, x1, tau, weights))
    # A fixed irrational stride cannot fall in step with runs of equal length.
    size = min(len(x0), round(2000 / fineness))
    picks = np.unique((np.arange(size) * 0.6180339887498949 % 1 * len(x0)).astype(int))
    pilot = everything[np.setdiff1d(picks, joins, assume_unique=True)]
    pilot = pilot[~np.isnan(pilot.x0 + pilot.x1)]
    edges, step = np.zeros(1), np.ones(1)
    if len(pilot) > 100:
        edges = _edges(np.concatenate([pilot.x0[::2], pilot.x1[1::2]]), fineness)
        step = fineness * _step_sizes(pilot, edges)
    ends = np.append(joins, -1)
    x0, x1, tau, weights = (np.ascontiguousarray(a).view() for a in (x0, x1, tau, weights))
    for array in (x0, x1, tau, weights):
        array.flags.writeable = False  # Otherwise numba compiles once for each mix of flags.
    sums, members, loose = _gather(x0, x1, tau, weights, ends, edges, step, fineness)
    crowded = members[:, 4] > 4
    few = members[~crowded]
    kept = everything[np.concatenate([loose, few[:, :4][np.arange(4) < few[:, 4:5]]])]
    start, end, time = _corners(sums[crowded])
    return Transitions(
        np.concatenate([kept.x0, np.clip(start, edges[0], edges[-1])]),
        np.concatenate([kept.x1, np.clip(end, edges[0], edges[-1])]),
        np.concatenate([kept.tau, np.exp(time) if len(tau) > 1 else np.full(len(time), tau[0])]),
        np.concatenate([kept.weights, np.repeat(sums[crowded, 0] / 4, 4)]),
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
