"""Finite-time coefficients, whether computed from a process or estimated from data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError

_ROWS_SHOWN = 10


class _MissingOrder(InputError, KeyError):
    __str__ = InputError.__str__


@dataclass(frozen=True, repr=False, eq=False)
class Coefficients(Displayed):
    """``c[k]`` is D~k at the points `x0`, as an array of their shape.

    Attributes
    ----------
    x0, tau
        The starting points and the interval.
    values
        The arrays, by order.
    method
        The route that gave them: ``"estimate"`` for data, else a method of `km.coefficients`.
    problems
        Why values are missing, infinite or doubtful. Empty when all is well.
    errors
        By order: standard errors of an estimate, the change under refinement for the
        numerical route, the last term for the series. None for the other routes.
    counts
        For an estimate, the pairs of samples in each bin.
    time_unit
        The unit of `tau`, if the data have one.
    notes
        What was done with the data, such as the pairs left out.
    edges
        For an estimate, the edges of the bins.
    """

    x0: Floats
    tau: float
    values: Mapping[int, Floats]
    method: str
    problems: tuple[str, ...] = ()
    errors: Mapping[int, Floats] | None = None
    counts: NDArray[np.int64] | None = None
    time_unit: str | None = None
    notes: tuple[str, ...] = ()
    edges: Floats | None = None

    _letter: ClassVar[str] = "D"

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", frozendict(self.values))
        if self.errors is not None:
            object.__setattr__(self, "errors", frozendict(self.errors))

    @property
    def orders(self) -> tuple[int, ...]:
        """The orders held."""
        return tuple(self.values)

    def __getitem__(self, order: int) -> Floats:
        if order not in self.values:
            raise _MissingOrder(
                f"Order {order!r} was not computed, only {self.orders}. Add it to orders=."
            )
        return self.values[order]

    def _columns(self) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {"x0": np.ravel(self.x0)}
        for k, values in self.values.items():
            columns[f"{self._letter}{k}"] = np.ravel(values)
            if self.errors is not None:
                columns[f"{self._letter}{k}_error"] = np.ravel(self.errors[k])
        if self.counts is not None:
            columns["count"] = np.ravel(self.counts)
        return columns

    def to_frame(self) -> pd.DataFrame:
        """A row for each x0, with columns ``x0, D1, D1_error, ..., count``."""
        frame = pd.DataFrame(self._columns())
        frame.attrs.update(tau=self.tau, method=self.method, time_unit=self.time_unit)
        return frame

    def _table(self) -> Table:
        columns, size = self._columns(), np.size(self.x0)
        shown = np.linspace(0, size - 1, min(size, _ROWS_SHOWN)).round().astype(int)
        unit = f" {self.time_unit}" if self.time_unit else ""
        cut = [f"{len(shown)} of {size} rows; to_frame() has all."] if len(shown) < size else []
        return Table(
            f"{type(self).__name__} ({self.method}) at tau = {self.tau:g}{unit}",
            list(columns),
            [[column[i].item() for column in columns.values()] for i in shown],
            [*cut, *self.notes, *problem_lines(self.problems)],
        )


class Moments(Coefficients):
    """``m[k]`` is the raw conditional moment <x(tau)^k>. The attributes are `Coefficients`'s."""

    _letter = "M"
