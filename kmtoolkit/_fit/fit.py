"""Maximum likelihood on the true transition density at the data's own sampling interval."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from kmtoolkit import _registry
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.residuals import goodness_of_fit
from kmtoolkit._fit.search import Search
from kmtoolkit._fit.suitability import require_continuous_noise, require_suitable
from kmtoolkit._fit.uncertainty import Assessment
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._process import Parameters, Process
from kmtoolkit._series import Series, as_series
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


def fit(process: str | Process, series: Series, fixed: Mapping[Any, float] | None = None) -> Fit:
    """Recover a process's true parameters from a series, however coarsely it was sampled.

    The likelihood uses the transition density at each sampling interval, not its small-tau limit.
    No starting values are needed, and those that `process` carries do not matter.

    Parameters
    ----------
    process
        A `Process`, or the name of one.
    series
        The data. Runs, gaps and irregular times are all taken into account.
    fixed
        Values of parameters that are known, such as ``{"b": 0}``.

    Raises
    ------
    InputError
        If the series is constant, too short, or outside the process's domain.

    Examples
    --------
    >>> s = km.simulate(km.process("feller"), n=100_000, dt=10, rng=0)
    >>> f = km.fit("feller", s)
    >>> f.values["a"], f.errors["a"], f.problems
    """
    family = Family(_registry.process(process), fixed)
    return fit_family(family, Observations(as_series(series)))


def fit_family(family: Family, observations: Observations) -> Fit:
    """`fit`, on data that may be shared with other fits."""
    require_suitable(family, observations)
    if period := family.period():
        # A path that runs over many periods would be too long for any table of the coefficients.
        observations = Observations(observations.series, fold=period)
    with np.errstate(all="ignore"):
        summit, final = Search(family, observations).run()
        theta = summit.frame.theta
        dynamics = family.dynamics(theta)
        if not final.exact:
            require_continuous_noise(family.process.name, dynamics, final.data.extent)
        assessment = Assessment(summit)
        goodness = goodness_of_fit(dynamics, observations, family.walls)
    problems = [*observations.series.problems, *assessment.problems]
    notes = [*observations.series.notes, *assessment.notes]
    if goodness.problem:
        problems.append(goodness.problem)
    if final.error > 0.01:
        problems.append(
            "The numerical density is rough at these values, and so is the log-likelihood."
        )
    if len(final.data.censored):
        notes.append(
            "Values on a wall of the domain were read as nearer to it than half the least "
            "distance seen."
        )
    errors = dict(zip(family.free, np.sqrt(np.diag(assessment.covariance)).tolist(), strict=True))
    for array in (assessment.covariance, goodness.residuals):
        array.flags.writeable = False
    return Fit(
        process=family.process.with_parameters(**family.values(theta)),
        errors=Parameters({name: errors.get(name, 0.0) for name in family.process.parameters}),
        covariance=assessment.covariance,
        free=family.free,
        loglik=final.loglik,
        count=observations.count,
        method="exact" if final.exact else "numerical",
        goodness=goodness.p,
        rejected=goodness.rejected,
        residuals=goodness.residuals,
        independent=assessment.independent,
        ratios=assessment.ratios,
        lower_bounds=assessment.lower_bounds,
        series=observations.series,
        problems=tuple(problems),
        notes=tuple(notes),
    )
