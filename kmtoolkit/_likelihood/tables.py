"""What a reading does to the cells' chances, tabulated at *nodes*: values that it might take.

For each node there is a matrix: the chance of each move in the window, times the density of that
reading given the move.
"""

import math

import numpy as np
from scipy.integrate import cumulative_trapezoid

from kmtoolkit._likelihood.cumulants import cornish_fisher
from kmtoolkit._likelihood.exposure import Bridges
from kmtoolkit._likelihood.forward import NEGLIGIBLE, STRIP, Indices, Matrices, strips_for
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import kernel

# The nodes cannot resolve a density that is narrower than this many of their spacings.
_NARROWEST = 0.6
# Twice the skewness of an exponential law. Only rounding errors give more.
_MOST_SKEW = 4.0


@kernel
def nodes_between(low: float, high: float, x: Floats, spacing: Floats) -> list[float]:
    """Nodes with the `spacing` wanted at `x`. Beyond that they thin out, to reach any outlier."""
    nodes, i = [low], 0
    while nodes[-1] <= high:
        here = nodes[-1]
        while i < len(x) - 2 and x[i + 1] < here:
            i += 1
        part = min(max((here - x[i]) / (x[i + 1] - x[i]), 0.0), 1.0)
        wanted = spacing[i] + part * (spacing[i + 1] - spacing[i])
        beyond = max(x[0] - here, here - x[-1], 0.0)
        nodes.append(here + max(math.hypot(wanted, beyond / 40), 1e-14 * abs(here)))
    return nodes


def tabulate(bridges: Bridges, cells: int, noise: float, nodes: Floats, rounded: bool) -> Matrices:
    """The matrices for a `noise` of this variance. If `rounded`, the nodes are their levels."""
    lengths = np.gradient(nodes)
    spacing = np.interp(bridges.mean, nodes, lengths)
    variance = bridges.variance + noise
    if rounded:
        width = np.sqrt(np.maximum(variance, 1e-12 * spacing**2))
    else:
        # Interpolating between nodes spreads the density, which is made up for in advance.
        width = np.sqrt(np.maximum(variance - spacing**2 / 6, (_NARROWEST * spacing) ** 2))
    skew, excess = bridges.third / width**3, bridges.fourth / width**4
    # A shifted log-normal law takes the skewness, and leaves little of the kurtosis to correct.
    bend = 2 * np.sinh(np.arcsinh(np.clip(skew, -_MOST_SKEW, _MOST_SKEW) / 2) / 3)
    bend = np.copysign(np.maximum(np.abs(bend), 1e-9), bend)
    log_width = np.copysign(np.sqrt(np.log1p(bend**2)), bend)
    excess = (excess - bend**2 * (16 + 15 * bend**2)) / (1 + skew**2) ** 2
    reach = np.sqrt(2 * np.log(bridges.chance / NEGLIGIBLE))
    ends = (np.expm1(log_width * (side * reach - log_width / 2)) / bend for side in (-1, 1))
    low, high = (np.searchsorted(nodes, bridges.mean + width * end) for end in ends)
    low, high = low - 1, high + 1
    moves = np.column_stack([bridges.start, bridges.end, low.clip(0), high.clip(0, len(nodes))])
    top = np.full((len(nodes), strips_for(cells)), cells)
    bottom = np.zeros_like(top)
    _make_room(moves, top, bottom)
    matrices = Matrices.zeros(top, bottom)
    shapes = np.column_stack([bridges.chance, bridges.mean, width, bend, log_width, excess])
    _fill(matrices.entries, matrices.offset, moves, shapes, nodes, lengths, rounded)
    return matrices


@kernel
def _make_room(moves: Indices, top: Indices, bottom: Indices) -> None:
    for n in range(len(moves)):
        start, strip = moves[n, 0], moves[n, 1] // STRIP
        for node in range(moves[n, 2], moves[n, 3]):
            top[node, strip] = min(top[node, strip], start)
            bottom[node, strip] = max(bottom[node, strip], start + 1)


@kernel
def _score(z: float, bend: float, log_width: float, excess: float) -> tuple[float, float]:
    """The normal score of a value `z` standard deviations from the mean, and its slope by z."""
    inside = max(bend * z, -1 + 1e-12)
    score, slope = cornish_fisher(math.log1p(inside) / log_width + log_width / 2, 0.0, excess)
    return score, slope * bend / (log_width * (1 + inside))


@kernel
def _fill(
    entries: Floats,
    offset: Indices,
    moves: Indices,
    shapes: Floats,
    nodes: Floats,
    lengths: Floats,
    rounded: bool,
) -> None:
    density = np.empty(len(nodes))
    for n in range(len(moves)):
        start, end, low, high = moves[n]
        chance, mean, width, bend, log_width, excess = shapes[n]
        total = 1e-300
        for node in range(low, high):
            z = (nodes[node] - mean) / width
            if rounded:
                side = math.copysign(0.5**0.5, z)  # The nearer tail keeps its digits.
                lower = _score(z - lengths[node] / (2 * width), bend, log_width, excess)[0]
                upper = _score(z + lengths[node] / (2 * width), bend, log_width, excess)[0]
                density[node] = abs(math.erfc(side * lower) - math.erfc(side * upper))
            else:
                score, slope = _score(z, bend, log_width, excess)
                density[node] = slope * math.exp(-(score**2) / 2)
            total += density[node] * lengths[node]
        for node in range(low, high):
            row = offset[node, end // STRIP] + start
            entries[row, end % STRIP] += density[node] * (chance / total)


def chances_below(matrices: Matrices, cells: int, nodes: Floats) -> Floats:
    """For each node and each start, the chance of a reading under that node."""
    return cumulative_trapezoid(matrices.row_sums(cells), nodes, axis=0, initial=0)
