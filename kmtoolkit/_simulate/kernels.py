"""The loops that fill an array with paths.

Each fills ``out[:, 1:]`` and returns -1, or the flat index of the sample at which a path was lost.
``control[0]`` counts samples for the progress bar, and ``control[1]`` asks the loop to stop.

`integrate` is compiled once for all processes. A process arrives as pointers to the two small
functions of `source.write`, ``advance`` and ``local``, and an array of parameter values.
The two short loops, `euler` and `exact`, are compiled for each process.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import jit, kernel, vectorised

SMOOTH, ROUGH, SQUARE_ROOT, AT_REST, FORBIDDEN = range(5)  # The kinds of step.
DRIFT, DIFFUSION, SLOPE, JUMP_RATE, JUMP_SIZE, JUMP_MEAN = range(6)  # What ``local`` can give.

_SLACK = 1 + 1e-6  # A step may be this much too long, so that rounding leaves no sliver of time.
_SIDE_BY_SIDE = 8  # Paths of `euler`: the processor works on one while it waits for another.
_helper = partial(jit, forceinline=True)  # Compiled once, not again for each process that uses it.


class Walls(NamedTuple):
    """The ends of the domain. One that does not absorb reflects."""

    low: float
    high: float
    low_absorbs: bool
    high_absorbs: bool


class Readings(NamedTuple):
    """When a path is read. Each reading is its mean over the `exposure` that ends there."""

    dt: float
    exposure: float
    refinement: float  # Steps during an exposure are this many times shorter.
    first: int  # The first column to fill: 0 if the first reading has an exposure too, else 1.


class StepTable(NamedTuple):
    """The length and kind of a step from each cell, between ``edges[i]`` and ``edges[i + 1]``.

    A row of `layers` describes the kink or end that the cell lies beside: its position, its
    `layers.Point.power`, and the least distance from it at which D1 and D2 can be trusted.
    No step from a cell meets a rate of jumps above its entry in `rate_bounds`.
    """

    edges: Floats
    steps: Floats
    kinds: NDArray[np.int64]
    layers: Floats
    rate_bounds: Floats


class TransitionTable(NamedTuple):
    """The chance to end below ``levels[j]`` from ``nodes[i]`` is ``from_node[i] @ below_level[j]``.

    It holds between a node that is `covered` and the next, for the levels in the node's span.
    Within a distance d of a wall, the chance goes as d to that wall's power.
    """

    nodes: Floats
    covered: NDArray[np.bool_]
    spans: NDArray[np.int64]
    from_node: Floats
    levels: Floats
    below_level: Floats
    low_power: float
    high_power: float


@intrinsic
def _told_to_stop(_: Any, control: Any) -> Any:
    # A plain read would be moved out of the loop, since the compiler sees no other thread.
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        flag = builder.gep(data, [context.get_constant(types.intp, 1)])
        return builder.load_atomic(flag, "monotonic", 8)

    return types.int64(control), emit


told_to_stop: Any = _told_to_stop


@_helper
def power(base: float, exponent: float) -> float:
    """``base ** exponent``. Whole and half exponents avoid pow, which costs five Euler steps."""
    if not (0 < exponent <= 8 and 2 * exponent == int(2 * exponent)):
        return base**exponent
    result = 1.0 if exponent == int(exponent) else math.sqrt(base)
    for _ in range(int(exponent)):
        result *= base
    return result


@_helper
def confine(x: float, walls: Walls) -> tuple[float, bool]:
    """Mirror `x` into the domain, and say whether an end has absorbed it."""
    low, high, low_absorbs, high_absorbs = walls
    if low < x < high or not math.isfinite(x):
        return x, False
    if x <= low:
        return (low, True) if low_absorbs else (min(low + (low - x), high), False)
    return (high, True) if high_absorbs else (max(high - (x - high), low), False)


@_helper
def _rough_step(
    x: float, h: float, z: float, local: Any, values: Any, walls: Walls, kink: float
) -> float:
    """Platen's explicit step, of weak order 2. It needs no derivatives, so it can cross a kink."""
    f, g = local(x, DRIFT, values), local(x, DIFFUSION, values)
    ahead, spread = x + f * h, math.sqrt(2 * g * h)
    f_end = local(confine(ahead + spread * z, walls)[0], DRIFT, values)
    if g == 0 and f * f_end < 0:
        return kink  # Without noise, a path that is pushed in from both sides comes to rest.
    up = math.sqrt(2 * h * local(confine(ahead + spread, walls)[0], DIFFUSION, values))
    down = math.sqrt(2 * h * local(confine(ahead - spread, walls)[0], DIFFUSION, values))
    noise = (up + down + 2 * spread) * z + (up - down) * (z * z - 1)
    return x + (f + f_end) * h / 2 + noise / 4


@kernel
def noncentral_gamma(rng: Any, shape: float, mean: float, absorbing: bool) -> float:
    """A draw of Gamma(shape + Poisson(mean)): the transition of a square-root diffusion.

    If zero is `absorbing`, the result is 0 for a path that has touched it.
    """
    if absorbing or shape < 0.5:
        # Spend the Poisson process's first arrival. What is left has a shape above 1/2.
        arrival = rng.standard_gamma(1 - min(shape, 0.0) if absorbing else 1.0)
        shape = 0.0 if absorbing else max(shape, 0.0)
        if arrival > mean:
            return rng.standard_gamma(shape)
        shape, mean = shape + 1, mean - arrival
    root = math.sqrt(mean) + math.sqrt(0.5) * rng.standard_normal()
    return root * root + rng.standard_gamma(shape - 0.5)


@_helper
def _square_root_step(
    x: float, h: float, rng: Any, local: Any, values: Any, walls: Walls, layer: Any
) -> float:
    """A step beside an end where D2 goes as distance^(2 - p).

    There w = distance^p is nearly a square-root diffusion, whose transition is drawn exactly.
    """
    end, p, nearest = layer
    side, absorbing = (1.0, walls.low_absorbs) if end == walls.low else (-1.0, walls.high_absorbs)
    distance = abs(x - end)
    d = max(distance, nearest)  # At the end itself the coefficients below are 0/0.
    at = end + side * d
    f, g = local(at, DRIFT, values), local(at, DIFFUSION, values)
    # With w in units of d^p. For p = 1 the drift is followed along its tangent.
    rate, noise = -local(at, SLOPE, values) if p == 1 else 0.0, p * p * g / d / d
    inflow = p * side * f / d + (p - 1) / p * noise + rate
    decay = math.expm1(-rate * h)
    scale = noise * (-decay / rate if rate else h)
    kept = power(distance / d, p) * (1 + decay)
    if not math.isfinite(inflow / noise + kept / scale):
        return math.nan  # NumPy's rejection loops would never end.
    w = noncentral_gamma(rng, inflow / noise, kept / scale, absorbing)
    return end + side * d * power(w * scale, 1 / p)


@_helper
def _jump(x: float, rng: Any, local: Any, values: Any, walls: Walls) -> float:
    """Where a jump from `x` lands, after any mirroring at the ends of the domain."""
    x += local(x, JUMP_MEAN, values) + local(x, JUMP_SIZE, values) * rng.standard_normal()
    round_trip = 2 * (walls.high - walls.low)
    if round_trip < math.inf:
        x = walls.low + (x - walls.low) % round_trip
    return confine(x, Walls(walls.low, walls.high, False, False))[0]


@vectorised
def _draw(x: float, table: TransitionTable, walls: Walls, first: float, second: float) -> float:
    """The end of an interval from `x`, given two uniform numbers. NaN if `x` is not covered."""
    nodes, levels = table.nodes, table.levels
    node, beyond = 0, len(nodes) - 1
    while beyond - node > 1:
        middle = (node + beyond) // 2
        node, beyond = (middle, beyond) if nodes[middle] <= x else (node, middle)
    if not (table.covered[node] and nodes[node] <= x <= nodes[beyond]):
        return math.nan
    if first * (nodes[beyond] - nodes[node]) < x - nodes[node]:
        node = beyond  # Choosing at random interpolates between the two laws.
    low, high, below, above = table.spans[node, 0], table.spans[node, 1], 0.0, 1.0
    while high - low > 1:
        middle, chance = (low + high) // 2, 0.0
        for k in range(table.from_node.shape[1]):
            chance += table.from_node[node, k] * table.below_level[middle, k]
        low, below = (middle, chance) if chance <= second else (low, below)
        high, above = (high, above) if chance <= second else (middle, chance)
    share, width = (second - below) / (above - below), levels[high] - levels[low]
    if levels[high] == walls.high:
        return walls.high - width * (1 - share) ** (1 / table.high_power)
    if levels[low] == walls.low:
        share **= 1 / table.low_power
    return levels[low] + width * share


@kernel
def integrate(
    out: Floats,
    control: Any,
    rng: Any,
    readings: Readings,
    parameters: Floats,
    walls: Walls,
    advance: Any,
    local: Any,
    table: StepTable,
    layers: Floats | None,
    whole: TransitionTable | None,
) -> int:
    """Each step's length and kind come from the cell of the table that it starts in.

    Jumps are thinned (Lewis and Shedler): chances come at the cell's bound on the rate, a step
    ends at each, and the true rate there decides whether it is taken. The area under a step is a
    trapezoid, plus the Gaussian area of a Brownian bridge between its ends.

    `layers` are the table's, and `whole` spares the steps wherever it can. If either is None,
    numba leaves out the code for it, and compiles sooner.
    """
    edges, steps, kinds, _, rate_bounds = table
    dt, exposure, refinement, first = readings
    cell, n, values = 0, out.shape[1], parameters.ctypes
    for row in range(len(out)):
        x = out[row, 0]
        low = high = longest = rate_bound = 0.0
        kind = SMOOTH
        hazard = -math.log(1 - rng.random())  # The rate's integral up to the next chance.
        for i in range(first, n):
            left, exposed = dt - exposure if i else 0.0, False
            area = area_variance = 0.0
            if whole is not None:
                drawn = _draw(x, whole, walls, rng.random(), rng.random())
                if not math.isnan(drawn):
                    x = out[row, i] = drawn
                    control[0] += 1
                    if told_to_stop(control):
                        return -1
                    continue
            while True:
                if not low < x < high:
                    if not math.isfinite(x):
                        out[row, i] = x
                        return row * n + i
                    while x < edges[cell]:  # The edges span the domain, and x lies in it.
                        cell -= 1
                    while x > edges[cell + 1]:
                        cell += 1
                    low, high = edges[cell], edges[cell + 1]
                    longest, kind, rate_bound = steps[cell], kinds[cell], rate_bounds[cell]
                    if confine(x, walls)[1]:
                        low, high, longest, kind, rate_bound = -math.inf, math.inf, dt, AT_REST, 0.0
                    if kind == FORBIDDEN:
                        out[row, i] = x
                        return row * n + i
                if left == 0:
                    if exposed or exposure == 0:
                        break
                    left, exposed = exposure, True
                if told_to_stop(control):
                    return -1

                h = min(longest, exposure) / refinement if exposed else longest
                if left < _SLACK * h:
                    h = left
                chance = rate_bound * h > hazard
                if chance:
                    h = hazard / rate_bound
                left -= h
                hazard -= rate_bound * h

                before = x
                if kind == SMOOTH:
                    x = advance(x, h, rng.standard_normal(), values)
                elif layers is not None:
                    layer = layers[cell, 0], layers[cell, 1], layers[cell, 2]
                    if kind == SQUARE_ROOT:
                        x = _square_root_step(x, h, rng, local, values, walls, layer)
                    elif kind == ROUGH:
                        z = rng.standard_normal()
                        x = _rough_step(x, h, z, local, values, walls, layer[0])
                        x = confine(x, walls)[0]
                        if x == before and local(x, DIFFUSION, values) == 0:
                            low, high, longest, kind = -math.inf, math.inf, dt, AT_REST
                if not low < x < high:
                    x = confine(x, walls)[0]

                if exposed:
                    area += h * (before + x) / 2
                    area_variance += local((before + x) / 2, DIFFUSION, values) * h**3 / 6
                if chance:
                    hazard = -math.log(1 - rng.random())
                    if rng.random() * rate_bound < local(x, JUMP_RATE, values):
                        x, low, high = _jump(x, rng, local, values, walls), 0.0, 0.0
            out[row, i] = x
            if exposed:
                area += math.sqrt(area_variance) * rng.standard_normal()
                out[row, i] = confine(area / exposure, walls)[0]
            control[0] += 1
    return -1


# `compiler` binds these two in its copies of the loops below.
euler_step: Any = None
sampler: Any = None


def euler(
    out: Floats, control: Any, rng: Any, dt: float, values: Any, walls: Walls, steps: int
) -> int:
    """The same number of steps between any two samples."""
    h, n = dt / steps, out.shape[1]
    for first in range(0, len(out), _SIDE_BY_SIDE):
        paths = min(_SIDE_BY_SIDE, len(out) - first)
        for i in range(1, n):
            for row in range(first, first + paths):
                out[row, i] = out[row, i - 1]
            for _ in range(steps):
                if told_to_stop(control):
                    return -1
                for row in range(first, first + paths):
                    z = rng.standard_normal()
                    x, absorbed = confine(out[row, i], walls)
                    out[row, i] = x if absorbed else euler_step(x, h, z, values)
            for row in range(first, first + paths):
                out[row, i] = confine(out[row, i], walls)[0]
                if not math.isfinite(out[row, i]):
                    return row * n + i
            control[0] += paths
    return -1


def exact(
    out: Floats, control: Any, rng: Any, dt: float, values: Any, low: float, high: float
) -> int:
    """One call of the process's own sampler for each sample."""
    n = out.shape[1]
    for row in range(len(out)):
        x = out[row, 0]
        for i in range(1, n):
            if told_to_stop(control):
                return -1
            x = out[row, i] = sampler(rng, x, dt, *values)
            if not (low <= x <= high and math.isfinite(x)):
                return row * n + i
            control[0] += 1
    return -1
