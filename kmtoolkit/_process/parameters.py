"""The values of a process's parameters."""

from collections.abc import Iterator, Mapping

import sympy as sp

from kmtoolkit._support.errors import UnknownName


class Parameters(Mapping[str, float]):
    """Read-only values, looked up by name or by symbol."""

    def __init__(self, values: Mapping[str, float]) -> None:
        self._values = dict(values)

    def __getitem__(self, name: str | sp.Symbol) -> float:
        if str(name) not in self._values:
            raise UnknownName("parameter", str(name), self._values)
        return self._values[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return repr(self._values)
