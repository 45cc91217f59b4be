"""`Fit`: what `fit` returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from kmtoolkit._process import Process
from kmtoolkit._series import Sensor, Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.wording import p_text, rounded


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Displayed):
    """A process fitted to a series.

    Attributes
    ----------
    process
        The process at the fitted values.
    errors
        Standard errors by name: 0 for a fixed parameter, and inf for one that the data cannot tell.
    covariance, free
        The covariance of the free parameters, and their names in its order.
    loglik
        The sum of the log transition densities, given the first value of each run.
    count
        The number of transitions.
    method
        ``"exact"`` for the plugin's own density, otherwise ``"numerical"``.
    goodness, rejected
        The p-value of the tests on the residuals, and whether it is below 1e-4.
    residuals
        Up to 40,000 transitions as normal scores: independent N(0, 1) if the model is true.
    independent
        Whether the samples are too far apart to show a time scale. If so, `values` is only one of
        many sets that fit equally well, and the next two attributes hold what is known.
    ratios
        Value and error of each ratio that needs no time scale, under a name such as ``"a/C"``.
    lower_bounds
        The least values, at 95%, of the ``"relaxation rate"`` and of positive parameters.
    sensor
        The sensor, with any part that was not declared at its fitted value.
    problems
        Reasons not to take the result at face value. Empty when all is well.
    """

    process: Process
    errors: Mapping[str, float]
    covariance: Floats
    free: tuple[str, ...]
    loglik: float
    count: int
    method: str
    goodness: float
    rejected: bool
    residuals: Floats
    independent: bool
    ratios: Mapping[str, tuple[float, float]]
    lower_bounds: Mapping[str, float]
    sensor: Sensor
    series: Series
    problems: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        """The name of the process."""
        return self.process.name

    @property
    def values(self) -> Mapping[str, float]:
        """Every parameter's value by name."""
        return self.process.parameters

    @property
    def fixed(self) -> tuple[str, ...]:
        """The names of the parameters that were not fitted."""
        return tuple(name for name in self.values if name not in self.free)

    @property
    def time_unit(self) -> str | None:
        """The unit of time that rates are given in."""
        return self.series.time_unit

    @property
    def bic(self) -> float:
        """Schwarz's information criterion. Lower is better."""
        return len(self.free) * math.log(self.count) - 2 * self.loglik

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * len(self.free) - 2 * self.loglik

    def to_frame(self) -> pd.DataFrame:
        """A row for each parameter. A value that the data cannot tell is NaN."""
        rows = [
            (name, value if self.errors[name] < np.inf else np.nan, self.errors[name])
            for name, value in self.values.items()
        ]
        frame = pd.DataFrame(rows, columns=["parameter", "value", "error"])
        frame["fixed"] = [name in self.fixed for name in self.values]
        frame["lower_bound"] = [self.lower_bounds.get(name, np.nan) for name in self.values]
        frame.attrs["time_unit"] = self.time_unit
        return frame

    def _row(self, name: str) -> tuple[str, str, str]:
        if name in self.fixed:
            return name, f"{self.values[name]:g}", "fixed"
        if self.errors[name] < np.inf:
            return name, *rounded(self.values[name], self.errors[name])
        least = self.lower_bounds.get(name)
        return name, "unknown", f"at least {least:.2g}" if least else ""

    def _table(self) -> Table:
        unit = f", time in {self.time_unit}" if self.time_unit else ""
        title = f"{self.name} fitted to {self.count:,} transitions{unit}"
        rows = [self._row(name) for name in self.values]
        rows += [(name, *rounded(*pair)) for name, pair in self.ratios.items()]
        remarks = [
            f"D1 = {self.process.drift}, D2 = {self.process.diffusion}",
            f"Log-likelihood {self.loglik:.2f} ({self.method}), BIC {self.bic:.1f}, "
            f"goodness of fit {p_text(self.goodness)}",
            *self.notes,
            *problem_lines(self.problems),
        ]
        return Table(title, ["parameter", "value", "error"], rows, remarks)
