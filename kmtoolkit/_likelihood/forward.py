"""The forward filter: the cells' chances, multiplied by a matrix for each wait and each reading."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import vectorised
from kmtoolkit._support.simd import WIDTH, add_product

type Indices = NDArray[np.int64]

# The columns of a matrix are stored in strips this wide, whose sums stay in registers.
STRIP = WIDTH
# Smaller chances are left out of the matrices.
NEGLIGIBLE = 1e-11
# The chance of being anywhere at all. It lets the filter find x again after a wild reading.
_RESTART = 1e-14
# Kinds of wait that need no matrix.
NEW_RUN, NO_WAIT = -2, -1


class Matrices(NamedTuple):
    """Square matrices that are mostly zero.

    Of strip s of matrix k, only the rows from ``top[k, s]`` to ``bottom[k, s]`` are kept, and row i
    is ``entries[offset[k, s] + i]``. `reach[k]` holds the first and last row and strip in use.
    """

    entries: Floats
    offset: Indices
    top: Indices
    bottom: Indices
    reach: Indices

    @classmethod
    def zeros(cls, top: Indices, bottom: Indices) -> Matrices:
        """With room for these rows. A strip is empty if its `top` is not above its `bottom`."""
        used = top < bottom
        heights = np.where(used, bottom - top, 0)
        offset = np.cumsum(heights).reshape(top.shape) - heights - top
        strips = used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)
        reach = np.column_stack([top.min(axis=1), bottom.max(axis=1), *strips])
        return cls(np.zeros((heights.sum(), STRIP)), offset, top, bottom, reach)

    @classmethod
    def of(cls, dense: Floats) -> Matrices:
        count, cells, _ = dense.shape
        padded = np.zeros((count, cells, strips_for(cells) * STRIP))
        padded[:, :, :cells] = dense
        strips = padded.reshape(count, cells, -1, STRIP).transpose(0, 2, 1, 3)
        matters = np.abs(strips) @ np.ones(STRIP) > NEGLIGIBLE
        used, rows = matters.any(axis=2), np.arange(cells)
        top = np.where(used, matters.argmax(axis=2), cells)
        bottom = np.where(used, cells - matters[:, :, ::-1].argmax(axis=2), 0)
        matrices = cls.zeros(top, bottom)
        matrices.entries[:] = strips[(top[..., None] <= rows) & (rows < bottom[..., None])]
        return matrices

    def row_sums(self, cells: int) -> Floats:
        """The sum of each row of each matrix."""
        heights = np.maximum(self.bottom - self.top, 0).ravel()
        shifts = np.arange(len(self.top))[:, None] * cells - self.offset
        places = np.repeat(shifts.ravel(), heights) + np.arange(len(self.entries))
        sums = np.bincount(places, self.entries.sum(axis=1), len(self.top) * cells)
        return sums.reshape(-1, cells)


def strips_for(cells: int) -> int:
    return -(-cells // STRIP)


@vectorised
def forward(
    positions: Floats,
    kinds: NDArray[np.int32],
    waits: Matrices,
    readings: Matrices,
    start: Floats,
    below: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Each reading's density given those before, the chance of a lower one, and the last chances.

    A reading lies at a fractional index into `readings`, and comes after the wait of its kind.
    `below` is the chance of a lower reading for each such index and each cell. It may be empty.
    """
    cells, strips = len(start), readings.top.shape[1]
    density, lower = np.empty(len(positions)), np.zeros(len(positions) if len(below) else 0)
    before, after = np.zeros(STRIP * strips), np.zeros(STRIP * strips)
    low, high, scale = 0, 0, 1.0
    for n in range(len(positions)):
        node, kind = int(positions[n]), kinds[n]
        part = positions[n] - node
        first = min(readings.reach[node, 0], readings.reach[node + 1, 0])
        last = max(readings.reach[node, 1], readings.reach[node + 1, 1])
        if len(below):
            first, last = 0, cells
        for i in range(first, last):
            before[np.uint64(i)] = _RESTART / cells
        if kind == NEW_RUN:
            for i in range(first, last):
                before[i] += start[i]
        elif kind == NO_WAIT:
            for i in range(max(first, low), min(last, high)):
                before[np.uint64(i)] += scale * after[np.uint64(i)]
        else:
            for strip in range(first // STRIP, (last + STRIP - 1) // STRIP):
                top, bottom = max(low, waits.top[kind, strip]), min(high, waits.bottom[kind, strip])
                rows = top, bottom, waits.offset[kind, strip]
                add_product(before, scale, after, waits.entries, STRIP * strip, rows)
        if len(below):
            for i in range(cells):
                lower[n] += before[i] * ((1 - part) * below[node, i] + part * below[node + 1, i])

        for j in range(low, high):
            after[np.uint64(j)] = 0.0
        low, high, total = STRIP * strips, 0, 1e-300
        for k in range(node, node + 2 if part else node + 1):
            weight = part if k > node else 1 - part
            for strip in range(readings.reach[k, 2], readings.reach[k, 3]):
                rows = readings.top[k, strip], readings.bottom[k, strip], readings.offset[k, strip]
                add_product(after, weight, before, readings.entries, STRIP * strip, rows)
            low = min(low, STRIP * readings.reach[k, 2])
            high = max(high, STRIP * readings.reach[k, 3])
        for j in range(np.uint64(low), np.uint64(high)):
            total += after[j]
        density[n], scale = total, 1 / total
    return density, lower, after[:cells]
