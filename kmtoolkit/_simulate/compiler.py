"""Compiles what is particular to a process: once, whatever the parameter values."""

import ctypes
import hashlib
import math
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import sympy as sp

from kmtoolkit._simulate import kernels, source
from kmtoolkit._simulate.random import jit
from kmtoolkit._support.expressions import numpy_function

type Kernel = Callable[..., int]

_FUSED = {"contract"}  # Multiply-add in one rounding: the one fast-math flag that loses nothing.
_REAL, _VALUES = numba.float64, numba.types.CPointer(numba.float64)
_SIGNATURES = {
    "advance": _REAL(_REAL, _REAL, _REAL, _VALUES),
    "local": _REAL(_REAL, numba.int64, _VALUES),
}


@cache
def _own_source() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def _fingerprint(text: str) -> str:
    return hashlib.sha256(_own_source() + text.encode()).hexdigest()[:24]


def _bind(function: Any, names: dict[str, Any], fingerprint: str) -> Any:
    """A copy of `function` that finds its globals in `names`.

    numba files its cache under the qualified name, so each copy has a cache of its own.
    """
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{fingerprint}"
    return copy


def _through_python(call: sp.Function) -> Any:
    """A C function that calls SciPy. It costs microseconds, but serves any special function."""
    function = numpy_function(call, call.args)
    kind = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + len(call.args)))
    return kind(lambda *arguments: np.real(function(*arguments)))


def _written(
    drift: sp.Expr, diffusion: sp.Expr, symbols: tuple[sp.Symbol, ...], scheme: str
) -> tuple[dict[str, Any], str, bool]:
    """The functions of `source.write` by name, their fingerprint, and whether to cache them."""
    text, special = source.write(drift, diffusion, symbols, scheme)
    names = {"__name__": __name__, "numpy": np, "math": math, "power": kernels.power}
    names |= {name: _through_python(call) for name, call in special.items()}
    written: dict[str, Any] = {}
    exec(compile(text, __file__, "exec"), names, written)  # numba caches only what has a file.
    fingerprint = _fingerprint(text)
    return {n: _bind(f, names, fingerprint) for n, f in written.items()}, fingerprint, not special


@lru_cache(maxsize=256)
def taylor(drift: sp.Expr, diffusion: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> tuple[Any, ...]:
    """``advance`` and ``local`` for `kernels.taylor`. Each holds a C pointer as ``ctypes``."""
    functions, _, cached = _written(drift, diffusion, symbols, scheme="taylor")
    return tuple(
        numba.cfunc(_SIGNATURES[name], cache=cached, error_model="numpy", fastmath=_FUSED)(function)
        for name, function in functions.items()
    )


@lru_cache(maxsize=256)
def euler(drift: sp.Expr, diffusion: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Kernel:
    """`kernels.euler` around a process's step, which is so short that a call would cost a third."""
    functions, fingerprint, cached = _written(drift, diffusion, symbols, scheme="euler")
    advance = jit(forceinline=True, fastmath=_FUSED)(functions["advance"])
    loop = _bind(kernels.euler, vars(kernels) | {"euler_step": advance}, fingerprint)
    return jit(nogil=True, cache=cached)(loop)


def _description(sampler: Any) -> str | None:
    """Text that fixes what `sampler` does, or None if that depends on anything outside it."""
    if sampler.__closure__ or sampler.__defaults__:
        return None
    code = sampler.__code__
    used = {
        name: sampler.__globals__[name] for name in code.co_names if name in sampler.__globals__
    }
    if any(isinstance(constant, CodeType) for constant in code.co_consts) or not all(
        isinstance(value, ModuleType) and value in (math, np) for value in used.values()
    ):
        return None
    return repr((code.co_code, code.co_consts, code.co_names, code.co_argcount, used))


@lru_cache(maxsize=256)
def exact(sampler: Callable[..., float], parameters: int) -> Kernel:
    """`kernels.exact` around a sampler: compiled if numba can, and interpreted if not."""
    function = getattr(sampler, "py_func", sampler)
    if isinstance(function, FunctionType):
        description = _description(function)
        fingerprint = _fingerprint(description or "")
        compiled = jit(_bind(function, function.__globals__, fingerprint))
        loop = _bind(kernels.exact, vars(kernels) | {"sampler": compiled}, fingerprint)
        example = (np.empty((1, 2)), np.zeros(2, np.int64), np.random.default_rng(0), 1.0)
        signature = tuple(map(numba.typeof, (*example, (1.0,) * parameters, 0.0, 1.0)))
        try:
            return jit(signature, nogil=True, cache=bool(description))(loop)
        except Exception:  # numba has no one base class for "unsupported".
            pass
    names = {"sampler": sampler, "told_to_stop": lambda control: control[1]}
    return _bind(kernels.exact, vars(kernels) | names, "interpreted")
