"""`Fit`: what `fit` returns."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd

from kmtoolkit._fit.baseline import FittedBaseline
from kmtoolkit._fit.derive import Derived
from kmtoolkit._fit.export import Row, plain, symbol_text, table_text
from kmtoolkit._fit.uncertainty import Uncertainty
from kmtoolkit._fit.units import dimensions
from kmtoolkit._process import Process
from kmtoolkit._series import Sensor, Series
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import Z95
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.wording import interval_text, listed, p_text, rounded, with_error

# Value ± error misleads if an end of the interval is this many errors from where it would put it.
_MISLEADING = 0.3
# The attributes that `to_dict` gives as they are.
_EXPORTED = (
    *("errors", "free", "covariance", "loglik", "bic", "aic", "count", "method", "time_unit"),
    *("goodness", "rejected", "differences", "independent", "wanders", "ratios", "lower_bounds"),
    *("problems", "notes"),
)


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
        The p-value of the tests on the residuals, and whether the data reject the model: that is
        below 1e-4, or the series changes over time. The errors then allow for the misfit.
    differences
        In plain words, how the data differ from a rejected model.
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
    baseline
        The fitted trend and cycles, or None. Call it with times or dates.
    series, fluctuations
        The data, and the data without the baseline, which is what the process describes.
    parameter_count
        How many numbers were fitted, with those of the sensor and the baseline.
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
    differences: tuple[str, ...]
    residuals: Floats
    independent: bool
    ratios: Mapping[str, tuple[float, float]]
    lower_bounds: Mapping[str, float]
    sensor: Sensor
    baseline: FittedBaseline | None
    series: Series
    fluctuations: Series
    parameter_count: int
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    _uncertainty: Uncertainty
    _last_state: tuple[float, float] | None
    _intervals: dict[str, tuple[float, float]] = field(default_factory=dict, init=False)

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
    def wanders(self) -> bool:
        """Whether the data cannot tell the drift from none, as in a random walk."""
        short = self._uncertainty.short
        return bool(short and np.sqrt(short.strength) + short.ends(1.0)[0] < 0)

    @property
    def bic(self) -> float:
        """Schwarz's information criterion. Lower is better."""
        return self.parameter_count * math.log(self.count) - 2 * self.loglik

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * self.parameter_count - 2 * self.loglik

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

    def interval(self, name: str) -> tuple[float, float]:
        """The 95% interval of a parameter, or of one of the process's `derived` quantities.

        It is lopsided where the likelihood is, and it allows for the bias of a short record. An end
        that the data cannot tell is infinite, or at a constraint.
        """
        name = checks.choice("parameter", str(name), [*self.values, *self.process.derived])
        if name in self.process.derived:
            return self.derived[name].interval
        if name in self.fixed:
            return self.values[name], self.values[name]
        if name not in self._intervals:
            with np.errstate(all="ignore"):
                self._intervals[name] = self._uncertainty.interval(self.free.index(name))
        return self._intervals[name]

    def derive(self, function: Callable[[Process], Any]) -> Derived:
        """Any quantity that follows from the process, with its error and its 95% interval.

        Parameters
        ----------
        function
            Takes a `Process`, and returns a number or an array.

        Examples
        --------
        >>> q = f.derive(lambda p: km.passage_time(p, start=0, target=1))
        >>> q.value, q.error, q.interval
        """
        if not callable(function):
            raise InputError(
                "derive needs a function of a process, as in f.derive(lambda p: "
                f"p.parameters['b'] / p.parameters['a']), not {function!r:.80}."
            )
        return self._uncertainty.derive(lambda theta: function(self._process_at(theta)))

    def _process_at(self, theta: Floats) -> Process:
        # The process's own parameters come first in theta.
        return self.process.with_parameters(**dict(zip(self.free, theta, strict=False)))

    @cached_property
    def derived(self) -> Mapping[str, Derived]:
        """The parameters as another field writes them, such as kappa, theta and sigma."""

        def quantity(name: str) -> Derived:
            return self.derive(lambda process: process.derived_values[name])

        return frozendict({name: quantity(name) for name in self.process.derived})

    def table(self, style: str = "markdown") -> str:
        """The values, errors, intervals and units, rounded, in ``"markdown"`` or ``"latex"``."""
        return table_text(self._rows(), style)

    def _rows(self) -> list[Row]:
        names = (self.series.name or "x", self.time_unit or "time")
        units = {
            name: {n: power for n, power in zip(names, powers or (0, 0), strict=True) if power}
            for name, powers in dimensions(self.process).items()
        }
        rows = [
            Row(name, value, self.errors[name], self.interval(name), units[name])
            for name, value in self.values.items()
        ]
        rows += [Row(k, q.value, q.error, q.interval, units[k]) for k, q in self.derived.items()]
        parts = self.baseline.parts() if self.baseline else {}
        for name, (value, error) in {**self.ratios, **parts}.items():
            interval = (value - Z95 * error, value + Z95 * error)
            rows.append(Row(name, value, error, interval, {names[0]: 1} if name in parts else {}))
        return rows

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values for `json.dump`. What is unknown or infinite is None."""
        process, baseline = self.process, self.baseline
        known = {name: self.errors[name] < np.inf for name in self.values}
        found: dict[str, Any] = {
            "process": self.name,
            "title": process.title or self.name,
            "drift": str(process.drift),
            "diffusion": str(process.diffusion),
            "jumps": process.jumps and {k: str(v) for k, v in vars(process.jumps).items()},
            "values": {name: v if known[name] else None for name, v in self.values.items()},
            "intervals": {name: self.interval(name) for name in self.values},
            "derived": {name: vars(quantity) for name, quantity in self.derived.items()},
            "sensor": vars(self.sensor),
            "baseline": baseline
            and {**vars(baseline.form), "harmonics": baseline.harmonics, "parts": baseline.parts()},
        }
        return plain(found | {name: getattr(self, name) for name in _EXPORTED})

    def _misleads(self, name: str) -> bool:
        """Whether value ± error would give a wrong idea of the interval."""
        value, error = self.values[name], self.errors[name]
        if not 0 < error < np.inf:
            return False
        usual = np.array([value - Z95 * error, value + Z95 * error])
        return bool(np.abs(usual - self.interval(name)).max() > _MISLEADING * error)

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
        header = ["parameter", "value", "error"]
        rows: list[tuple[str, ...]] = [self._row(name) for name in self.values]
        rows += [(name, *rounded(*pair)) for name, pair in self.ratios.items()]
        if any(map(self._misleads, self.free)):
            header.append("95% interval")
            known = [name for name in self.free if self.errors[name] < np.inf]
            texts = {k: interval_text(*self.interval(k), self.errors[k]) for k in known}
            rows = [(*row, texts.get(row[0], "")) for row in rows]
        remarks = [*self._remarks(), *self.notes, *problem_lines(self.problems)]
        return Table(title, header, rows, remarks)

    def _remarks(self) -> Iterator[str]:
        process = self.process
        equations = f"D1 = {process.drift}, D2 = {process.diffusion}"
        if process.jumps:
            parts = {k: str(v) for k, v in vars(process.jumps).items() if v != 0}
            named = (k if k == v else f"{k} {v}" for k, v in parts.items())
            equations += f", and jumps with their {listed(named)}"
        yield f"{process.title}: {equations}" if process.title else equations
        if known := {name: q for name, q in self.derived.items() if q.known and q.error}:
            shown = (f"{symbol_text(k)} = {with_error(q.value, q.error)}" for k, q in known.items())
            users = f" ({listed(process.aliases)})" if process.aliases else ""
            yield f"In other terms{users}: {', '.join(shown)}"
        if self.baseline:
            sizes = (f"{k}: {with_error(*pair)}" for k, pair in self.baseline.parts().items())
            yield f"Baseline: {'; '.join(sizes)}"
        yield (
            f"Log-likelihood {self.loglik:.2f} ({self.method}), BIC {self.bic:.1f}, "
            f"goodness of fit {p_text(self.goodness)}"
        )
