"""The loops that fill an array with paths.

Each fills ``out[:, 1:]`` and returns -1, or the flat index of the sample at which a path was lost.
``control[0]`` counts samples for the progress bar, and ``control[1]`` asks the loop to stop.

`taylor` is compiled once for all processes. A process arrives as pointers to the two small
functions of `source.write`, ``advance`` and ``local``, and an array of parameter values.
The two short loops, `euler` and `exact`, are compiled for each process.
"""

import math
from typing import Any

from numba import types
from numba.extending import intrinsic

from kmtoolkit._simulate.random import State, inlined, jit, noncentral_gamma, normal, stream
from kmtoolkit._support.checks import Floats

SMOOTH, ROUGH, SQUARE_ROOT, FORBIDDEN = range(4)
DRIFT, DIFFUSION, SLOPE = range(3)

Walls = tuple[float, float, bool, bool]  # The ends of the domain, and whether each absorbs.


@intrinsic
def _told_to_stop(_: Any, control: Any) -> Any:
    # A plain read would be moved out of the loop, since the compiler sees no other thread.
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        flag = builder.gep(data, [context.get_constant(types.intp, 1)])
        return builder.load_atomic(flag, "monotonic", 8)

    return types.int64(control), emit


told_to_stop: Any = _told_to_stop


@inlined
def power(base: float, exponent: float) -> float:
    """``base ** exponent``. Whole and half exponents avoid pow, which costs five Euler steps."""
    if not (0 < exponent <= 8 and 2 * exponent == int(2 * exponent)):
        return base**exponent
    result = 1.0 if exponent == int(exponent) else math.sqrt(base)
    for _ in range(int(exponent)):
        result *= base
    return result


@inlined
def confine(x: float, walls: Walls) -> tuple[float, bool]:
    """Mirror `x` into the domain, and say whether an end has absorbed it."""
    low, high, low_absorbs, high_absorbs = walls
    if low < x < high or not math.isfinite(x):
        return x, False
    if x <= low:
        return (low, True) if low_absorbs else (min(low + (low - x), high), False)
    return (high, True) if high_absorbs else (max(high - (x - high), low), False)


@inlined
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


@inlined
def _square_root_step(
    x: float, h: float, state: State, local: Any, values: Any, walls: Walls, cell: Any
) -> tuple[float, State]:
    """A step beside an end where D2 goes as distance^(2 - p).

    There w = distance^p is nearly a square-root diffusion, whose transition is drawn exactly.
    """
    end, p, nearest = cell
    side, absorbing = (1.0, walls[2]) if end == walls[0] else (-1.0, walls[3])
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
    w, state = noncentral_gamma(inflow / noise, kept / scale, absorbing, state)
    return end + side * d * power(w * scale, 1 / p), state


@jit(cache=True, nogil=True)
def taylor(
    out: Floats,
    control: Any,
    first: int,
    key: State,
    dt: float,
    parameters: Floats,
    walls: Walls,
    advance: Any,
    local: Any,
    table: Any,
) -> int:
    """Each step's length and kind come from the cell of the table that it starts in."""
    edges, steps, kinds, layers = table
    cell, n, values = 0, out.shape[1], parameters.ctypes
    for row in range(len(out)):
        state, x = stream(key, first + row), out[row, 0]
        low = high = longest = 0.0
        kind = SMOOTH
        for i in range(1, n):
            left = dt
            while True:
                if not low < x < high:
                    x, absorbed = confine(x, walls)
                    if absorbed:
                        low = high = 0.0
                        break
                    while x < edges[cell]:
                        cell -= 1
                    while x > edges[cell + 1]:
                        cell += 1
                    low, high = edges[cell], edges[cell + 1]
                    longest, kind = steps[cell], kinds[cell]
                    if kind == FORBIDDEN or not math.isfinite(x):
                        out[row, i] = x
                        return row * n + i
                if left == 0:
                    break
                if told_to_stop(control):
                    return -1
                h = left if left < 1.000001 * longest else longest
                left -= h
                if kind == SQUARE_ROOT:
                    layer = layers[cell, 0], layers[cell, 1], layers[cell, 2]
                    x, state = _square_root_step(x, h, state, local, values, walls, layer)
                    continue
                z, state = normal(state)
                if kind == ROUGH:
                    before, x = x, _rough_step(x, h, z, local, values, walls, layers[cell, 0])
                    if x == before and local(x, DIFFUSION, values) == 0:
                        left = 0.0
                else:
                    x = advance(x, h, z, values)
            out[row, i] = x
            control[0] += 1
    return -1


# `compiler` binds these two in its copies of the loops below.
euler_step: Any = None
sampler: Any = None


def euler(
    out: Floats,
    control: Any,
    first: int,
    key: State,
    dt: float,
    values: Any,
    walls: Walls,
    steps: int,
) -> int:
    """The same number of steps between any two samples.

    Two paths advance side by side, so that the processor works on one while it waits for the other.
    """
    h, n = dt / steps, out.shape[1]
    for row in range(0, len(out), 2):
        other = min(row + 1, len(out) - 1)
        state_x, state_y = stream(key, first + row), stream(key, first + other)
        x, x_ended = confine(out[row, 0], walls)
        y, y_ended = confine(out[other, 0], walls)
        y_ended |= other == row
        for i in range(1, n):
            for _ in range(0 if x_ended and y_ended else steps):
                if told_to_stop(control):
                    return -1
                if not x_ended:
                    z, state_x = normal(state_x)
                    x, x_ended = confine(euler_step(x, h, z, values), walls)
                if not y_ended:
                    z, state_y = normal(state_y)
                    y, y_ended = confine(euler_step(y, h, z, values), walls)
            out[other, i] = y
            out[row, i] = x
            if not (math.isfinite(x) and math.isfinite(y)):
                return (other if math.isfinite(x) else row) * n + i
            control[0] += 1 + other - row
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
