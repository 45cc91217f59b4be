"""The compiled loops over the samples.

A bin's sums are rows of four numbers, each updated by one vector instruction. With u the distance
of the starting point from the bin's anchor, d the increment and p = (d, d^2, d^3, d^4), the rows
are (1, u, u^2, unused), then p, p^2 and u p; these three repeat for orders 5 to 8, and so on.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from kmtoolkit._support.compiled import inlined, kernel

LANES = 4
OUTSIDE, UNDECIDED = -1, -2
_ONES = (1.0, 1.0, 1.0, 1.0)


def _typed_add(typing_context: Any, array: Any, at: Any, left: Any, right: Any) -> Any:
    """``array[at:at + 4] += left * right`` for two 4-tuples. numba alone keeps this scalar."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def packed(items: Any) -> Any:
            result = ir.Constant(vector, ir.Undefined)
            for lane in range(LANES):
                item = builder.extract_value(items, lane)
                result = builder.insert_element(result, item, ir.IntType(32)(lane))
            return result

        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        product = builder.fmul(packed(arguments[2]), packed(arguments[3]), flags=["contract"])
        old = builder.load(address, align=8, typ=vector)
        builder.store(builder.fadd(old, product, flags=["contract"]), address, align=8)

    row = types.UniTuple(types.float64, LANES)
    return types.void(array, types.intp, row, row), generate


_add: Any = intrinsic(_typed_add)


@inlined
def _powers(d: float, factor: float) -> tuple[float, float, float, float]:
    square = d * d
    return factor * d, factor * square, factor * (square * d), factor * (square * square)


@kernel
def to_cells(x: Any, origin: float, density: float, last: float, cells: Any) -> None:
    """Write each value's cell in a uniform grid to `cells`. NaN goes to the first."""
    for t in range(len(x)):
        place = (x[t] - origin) * density
        place = place if place > 0 else 0.0
        cells[t] = np.int32(place if place < last else last)


@kernel
def to_bins(x: Any, edges: Any, table: Any, cells: Any) -> None:
    """Replace each cell by its bin in `table`, searching only if an edge lies in the cell."""
    for t in range(len(x)):
        found = table[np.uint16(cells[t])]
        if found == UNDECIDED:
            # By hand, because np.searchsorted takes as long to compile as all these loops.
            found, beyond = 0, len(edges) - 1
            while beyond - found > 1:
                middle = (found + beyond) // 2
                found, beyond = (middle, beyond) if edges[middle] <= x[t] else (found, middle)
            if not edges[0] <= x[t] < edges[-1]:
                found = OUTSIDE
        cells[t] = found


@kernel
def drop_joins(bins: Any, joins: Any, lag: int) -> None:
    """Mark the pairs that start in one run and end in the next."""
    done = 0
    for join in joins:
        for t in range(max(join - lag, done), min(join, len(bins))):
            bins[t] = OUTSIDE
        done = join


@kernel
def add_pairs(
    x: Any, start: Any, end: Any, bins: Any, anchors: Any, scale: float, sums: Any
) -> None:
    """Add the pairs whose increments are ``end - start`` to `sums`, by bin, row and lane."""
    groups, width = sums.shape[1] // 3, LANES * sums.shape[1]
    for t in range(len(bins)):
        b, d = bins[t], (end[t] - start[t]) * scale
        if b < 0 or d != d:
            continue
        u = (x[t] - anchors[np.uint64(b)]) * scale
        at, p = b * width, _powers(d, 1.0)
        _add(sums, at, (1.0, u, u, u), (1.0, 1.0, u, u))
        _add_group(sums, at + LANES, p, u)
        for group in range(1, groups):
            p = _powers(d, p[3])
            _add_group(sums, at + LANES * (1 + 3 * group), p, u)


@inlined
def _add_group(sums: Any, at: int, p: Any, u: float) -> None:
    _add(sums, at, p, _ONES)
    _add(sums, at + LANES, p, p)
    _add(sums, at + 2 * LANES, p, (u, u, u, u))


@kernel
def add_overlaps(
    start: Any, end: Any, bins: Any, first: int, lag: int, scale: float, window: Any, sums: Any
) -> None:
    """Add each two pairs that share a bin and overlap in time, the later from `first` on.

    `window` holds, for each bin, the count and the summed powers of the last ``lag - 1`` pairs.
    For powers y and z of the two increments, the rows of `sums` are 1, then y z and y + z.
    """
    rows = window.shape[1]
    for t in range(len(bins)):
        if t >= lag:
            old = np.uint64(t - lag)
            b, d = bins[old], (end[old] - start[old]) * scale
            if b >= 0 and d == d:
                p = (-1.0, -1.0, -1.0, -1.0)
                for row in range(rows):
                    _add(window, LANES * (b * rows + row), p, _ONES)
                    p = _powers(d, p[3])
        b, d = bins[t], (end[t] - start[t]) * scale
        if b < 0 or d != d:
            continue
        i, at, p = np.uint64(b), b * LANES * sums.shape[1], _ONES
        n = window[i, 0, 0] * (t >= first)
        # This factor also discards what rounding has left in an empty window.
        own = min(n, 1.0)
        _add(sums, at, p, (n, n, n, n))
        _add(window, LANES * b * rows, p, _ONES)
        for row in range(1, rows):
            p, j = _powers(d, p[3]), np.uint64(row)
            w = window[i, j, 0], window[i, j, 1], window[i, j, 2], window[i, j, 3]
            w = own * w[0], own * w[1], own * w[2], own * w[3]
            _add(sums, at + LANES * (2 * row - 1), p, w)
            _add(sums, at + LANES * 2 * row, p, (n, n, n, n))
            _add(sums, at + LANES * 2 * row, w, _ONES)
            _add(window, LANES * (b * rows + row), p, _ONES)


def zeros(bins: int, rows: int) -> Any:
    """An array of sums that starts on a cache line, so that no row straddles two."""
    size = bins * rows * LANES
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(bins, rows, LANES)
