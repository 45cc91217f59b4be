"""Compiles what is particular to a process: once, whatever the parameter values."""

import ctypes
import math
from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
import sympy as sp

from kmtoolkit._simulate import kernels, source
from kmtoolkit._simulate.source import Equation
from kmtoolkit._support.compiled import FUSED, c_function, fingerprint, jit, kernel
from kmtoolkit._support.expressions import numpy_function

type Kernel = Callable[..., int]

_REAL, _VALUES = numba.float64, numba.types.CPointer(numba.float64)
_SIGNATURES = {
    "advance": _REAL(_REAL, _REAL, _REAL, _VALUES),
    "local": _REAL(_REAL, numba.int64, _VALUES),
}


def _bind(function: Any, **names: Any) -> Any:
    """A copy of `function` that finds these `names` among its globals."""
    scope = function.__globals__ | names
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
    # numba names compiled code and its files by the qualified name, which copies must not share.
    copy.__qualname__ = f"{function.__name__}_{fingerprint(copy)}"
    return copy


def _through_python(call: sp.Function) -> Any:
    """A C function that calls SciPy. It costs microseconds, but serves any special function."""
    function = numpy_function(call, call.args)
    kind = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + len(call.args)))
    return kind(lambda *arguments: np.real(function(*arguments)))


def _written(equation: Equation, scheme: str) -> dict[str, Any]:
    """The functions of `source.write`, by name."""
    text, special = source.write(equation, scheme)
    names = {"__name__": __name__, "numpy": np, "math": math, "power": kernels.power}
    names |= {name: _through_python(call) for name, call in special.items()}
    written: dict[str, Any] = {}
    exec(compile(text, __file__, "exec"), names, written)  # numba caches only what has a file.
    return {name: _bind(function) for name, function in written.items()}


@lru_cache(maxsize=256)
def pointers(equation: Equation, scheme: str) -> tuple[Any, ...]:
    """``advance`` and ``local`` for `kernels.integrate`. Each holds a C pointer as ``ctypes``."""
    functions = _written(equation, scheme)
    return tuple(c_function(functions[name], kind) for name, kind in _SIGNATURES.items())


@lru_cache(maxsize=256)
def euler(equation: Equation) -> Kernel:
    """`kernels.euler` around a process's step, which is so short that a call would cost a third."""
    advance = _written(equation, "euler")["advance"]
    step = jit(advance, cache=False, forceinline=True, fastmath=FUSED)
    return kernel(_bind(kernels.euler, euler_step=step))


def exact(sampler: Callable[..., float], parameters: int) -> Kernel:
    """`kernels.exact` around a sampler: compiled if numba can, and interpreted if not."""
    function = getattr(sampler, "py_func", sampler)
    if isinstance(function, FunctionType) and (
        compiled := _compiled_exact(function, parameters, fingerprint(function))
    ):
        return compiled
    return _bind(kernels.exact, sampler=sampler, told_to_stop=lambda control: control[1])


@lru_cache(maxsize=256)
def _compiled_exact(sampler: FunctionType, parameters: int, _fingerprint: str) -> Kernel | None:
    """The fingerprint makes it compile again when a global that the sampler reads has changed."""
    loop = kernel(_bind(kernels.exact, sampler=jit(_bind(sampler), cache=False)))
    no_paths, control = np.empty((0, 2)), np.zeros(2, np.int64)
    try:
        loop(no_paths, control, np.random.default_rng(0), 1.0, (1.0,) * parameters, 0.0, 1.0)
    except Exception:  # numba has no one base class for "unsupported".
        return None
    return loop
