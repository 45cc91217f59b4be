"""Freezes the global names that a function reads.

A view in a notebook reads its constants from the notebook. If the cell that sets them is run again,
an explorer already on screen would mix the new ones with curves computed from the old.
"""

import copy
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import CodeType, FunctionType
from typing import Any


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def snapshot(view: Callable[..., object]) -> Callable[..., object]:
    """A copy of `view`, and of the helpers beside it, that keeps seeing today's global values."""
    present = getattr(view.func if isinstance(view, partial) else view, "__globals__", None)
    if present is None:
        return view
    kept = {name: value for name, value in present.items() if name.startswith("__")}
    copies: dict[int, Any] = {}

    def function(old: FunctionType) -> FunctionType:
        new = FunctionType(
            old.__code__, kept, old.__name__, old.__defaults__, old.__closure__, old.__kwdefaults__
        )
        for name in _names(old.__code__):
            if name in present and name not in kept:
                kept[name] = None  # Holds the place, as the function may call itself.
                kept[name] = frozen(present[name])
        return new

    def frozen(value: Any) -> Any:
        if id(value) in copies:
            return copies[id(value)]
        if isinstance(value, FunctionType) and value.__globals__ is present:
            return function(value)
        if isinstance(value, partial):
            return partial(frozen(value.func), *value.args, **value.keywords)
        if hasattr(type(value), "cache_info"):  # Wrapped by functools.cache or lru_cache.
            return lru_cache(**value.cache_parameters())(frozen(value.__wrapped__))
        if type(value) in (list, dict):
            new = copies[id(value)] = copy.copy(value)
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                new[key] = frozen(item)
            return new
        return value

    return frozen(view)
