"""Random numbers inside the kernels: one SFC64 stream a path, held in registers.

NumPy's Generator costs two indirect calls a draw, which is more than an Euler step. Here every
function takes the stream's state as a tuple and returns the new state beside its draw.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from kmtoolkit._support.checks import Floats

State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
jit: Any = partial(njit, **_OPTIONS)
_called, inlined = jit(cache=True), jit(cache=True, forceinline=True)

_LAYERS = 256
_TAIL = 3.6541528853610088  # Where the tail starts, for 256 layers of equal area.
_ULP = 2.0**-53


def _ziggurat() -> tuple[Floats, Floats]:
    """Half-widths of Marsaglia and Tsang's layers, widest first, and the bell's height at each."""
    floor = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * floor + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    found = [area / floor, _TAIL]
    while len(found) < _LAYERS:
        found.append(math.sqrt(-2 * math.log(area / found[-1] + math.exp(-(found[-1] ** 2) / 2))))
    widths = np.array([*found, 0.0])
    return widths, np.exp(-(widths**2) / 2)


_WIDTHS, _HEIGHTS = _ziggurat()


@inlined
def bits(state: State) -> tuple[np.uint64, State]:
    """64 random bits, the same as `numpy.random.SFC64` gives from this state."""
    a, b, c, count = state
    result = a + b + count
    turned = (c << np.uint64(24)) | (c >> np.uint64(40))
    return result, (
        b ^ (b >> np.uint64(11)),
        c * np.uint64(9),
        turned + result,
        count + np.uint64(1),
    )


@_called
def stream(key: State, path: int) -> State:
    """The stream of one path. It depends on nothing else, so threads cannot change a result."""
    state = (key[0], key[1], key[2] + np.uint64(path) * (key[3] | np.uint64(1)), np.uint64(1))
    for _ in range(16):
        _, state = bits(state)
    return state


@inlined
def uniform(state: State) -> tuple[float, State]:
    """A draw from (0, 1], whose logarithm is finite."""
    word, state = bits(state)
    return float((np.int64(word >> np.uint64(11)) + 1) * _ULP), state


@inlined
def _candidate(state: State) -> tuple[float, np.uint64, State]:
    word, state = bits(state)
    layer = word & np.uint64(_LAYERS - 1)
    return (np.int64(word) >> 10) * _ULP * _WIDTHS[layer], layer, state


@_called
def _outside_core(z: float, layer: np.uint64, state: State) -> tuple[float, State]:
    while abs(z) >= _WIDTHS[layer + np.uint64(1)]:
        u, state = uniform(state)
        if layer == 0:
            v, state = uniform(state)
            beyond = -math.log(u) / _TAIL
            if beyond * beyond < -2 * math.log(v):
                return math.copysign(_TAIL + beyond, z), state
        else:
            low, high = _HEIGHTS[layer], _HEIGHTS[layer + np.uint64(1)]
            if low + u * (high - low) < math.exp(-z * z / 2):
                break
            z, layer, state = _candidate(state)
    return z, state


@inlined
def normal(state: State) -> tuple[float, State]:
    """A standard normal draw."""
    z, layer, state = _candidate(state)
    if abs(z) < _WIDTHS[layer + np.uint64(1)]:
        return z, state
    return _outside_core(z, layer, state)


@_called
def gamma(shape: float, state: State) -> tuple[float, State]:
    """A standard gamma draw, by Marsaglia and Tsang's rejection method."""
    factor = 1.0
    if not shape > 0:
        return 0.0, state
    if shape < 1:
        u, state = uniform(state)
        factor, shape = u ** (1 / shape), shape + 1
    d = shape - 1 / 3
    while True:
        z, state = normal(state)
        u, state = uniform(state)
        v = (1 + z / math.sqrt(9 * d)) ** 3
        if v > 0 and (u < 1 - 0.0331 * z**4 or math.log(u) < z * z / 2 + d * (1 - v + math.log(v))):
            return factor * d * v, state


@_called
def noncentral_gamma(
    shape: float, mean: float, absorbing: bool, state: State
) -> tuple[float, State]:
    """A draw of Gamma(shape + Poisson(mean)): the transition of a square-root diffusion.

    If zero is `absorbing`, the result is 0 for a path that has touched it.
    """
    if absorbing or shape < 0.5:
        # Spend the Poisson process's first arrival. What is left has a shape above 1/2.
        used, state = gamma(1 - min(shape, 0.0) if absorbing else 1.0, state)
        if used > mean:
            return gamma(0.0 if absorbing else shape, state)
        shape, mean = 1.0 if absorbing else max(shape, 0.0) + 1, mean - used
    z, state = normal(state)
    rest, state = gamma(shape - 0.5, state)
    return (math.sqrt(mean) + z * math.sqrt(0.5)) ** 2 + rest, state
