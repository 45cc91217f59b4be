"""The one place where numba is configured: its decorators, and its cache on disk.

`kernel` compiles a loop that releases the GIL, and `inlined` a helper that is pasted into its
callers. `vectorised` is a kernel that may reorder its sums, as a fast dot product must.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc

FUSED = {"contract"}  # Multiply-add in one rounding: the one fast-math flag that loses nothing.

_LIBRARIES = {"llvmlite", "numba", "numpy", "scipy"}  # Their functions are known by name.


def fingerprint(function: Callable[..., Any]) -> str:
    """A digest of the function's code and of all the functions and values that it uses.

    numba freezes globals and closures when it compiles, so compiled code is good for as long as
    this stays the same.
    """
    return hashlib.sha256("\n".join(_describe(function, (), set())).encode()).hexdigest()[:24]


def _describe(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str]:
    """Lines of text that fix `value`. Of a module, only the attributes in `names` count."""
    if options := getattr(value, "targetoptions", None):
        yield from _describe(sorted(options.items()), names, seen)
    value = getattr(value, "__wrapped__", value)
    parts: list[Any] = []
    if isinstance(value, FunctionType) and str(value.__module__).split(".")[0] not in _LIBRARIES:
        if value not in seen:
            seen.add(value)
            names = _names(value.__code__)
            parts = [value.__code__, value.__defaults__]
            parts += [cell.cell_contents for cell in value.__closure__ or ()]
            parts += [value.__globals__.get(name) for name in names]
    elif isinstance(value, ModuleType):
        if (value, names) not in seen:
            seen.add((value, names))
            parts = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_argcount, value.co_names, value.co_consts]
    elif isinstance(value, tuple | list):
        parts = [len(value), *value]
    elif isinstance(value, set | frozenset):
        parts = sorted(value, key=repr)
    elif isinstance(value, np.ndarray):
        parts = [value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()]
    else:
        yield getattr(value, "__qualname__", None) or repr(value)
    for part in parts:
        yield from _describe(part, names, seen)


def _names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that `code` and the functions nested in it refer to."""
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(map(_names, nested), code.co_names)


class _Cache(FunctionCache):
    """numba's cache, which on its own watches one file only and raises if it is damaged."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return sig, codegen.magic_tuple(), fingerprint(self._py_func)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if not data.library.has_dynamic_globals:  # Addresses hold in this process only.
            with suppress(Exception):  # A full disk, or a damaged file that cannot be replaced.
                super().save_overload(sig, data)


def _cached(compiled: Any) -> Any:
    with suppress(RuntimeError):  # No folder is writable, so each run compiles afresh.
        compiled._cache = _Cache(compiled.__wrapped__)
    return compiled


def jit(function: Callable[..., Any], *, cache: bool = True, **options: Any) -> Any:
    """`numba.njit`, in which a division by zero gives inf or NaN as in NumPy."""
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    return _cached(compiled) if cache and numba.extending.is_jitted(compiled) else compiled


def c_function(function: Callable[..., Any], signature: Any) -> Any:
    """`numba.cfunc`: a kernel takes its ``ctypes`` as an argument, and need not be recompiled."""
    options = {"error_model": "numpy", "fastmath": FUSED}
    compiled = _cached(CFunc(function, (signature.args, signature.return_type), {}, options))
    compiled.compile()
    return compiled


kernel = partial(jit, nogil=True)
inlined = partial(jit, inline="always")
vectorised = partial(jit, nogil=True, fastmath={"reassoc", "contract", "nsz"})
