"""The paper's direct inversion: the true linear drift from the slope seen at a finite tau."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc
lazy import pandas as pd

from kmtoolkit._fit.residuals import REJECTED_BELOW
from kmtoolkit._fit.robust import block_covariance
from kmtoolkit._fit.short_record import DRIFT_NEEDED
from kmtoolkit._fit.uncertainty import MEMORY_NEEDED
from kmtoolkit._likelihood.observations import FEWEST, require_enough
from kmtoolkit._likelihood.rounding import rounding_step
from kmtoolkit._process import Parameters
from kmtoolkit._series import Series, as_series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import Z95
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.wording import rounded

# Standard errors below zero at which a correlation is no longer put down to chance.
_CLEARLY_NEGATIVE = 4
# The test of a straight line leans on a normal law, which takes so many steps.
_FEWEST_FOR_BENDS = 200


@dataclass(frozen=True, repr=False, eq=False)
class LinearDrift(Displayed):
    """The drift ``D1 = b - a x`` behind a series.

    Attributes
    ----------
    values, errors
        ``"a"``, ``"b"`` and the ``"mean"`` b / a, corrected for tau, with standard errors. At
        independence a and b are NaN, with infinite errors.
    naive
        The same three as the straight line through D~1 gives them.
    """

    values: Mapping[str, float]
    errors: Mapping[str, float]
    naive: Mapping[str, float]
    tau: float
    time_unit: str | None
    problems: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each of a, b and the mean."""
        rows = [(k, v, self.errors[k], self.naive[k]) for k, v in self.values.items()]
        return pd.DataFrame(rows, columns=["parameter", "value", "error", "naive"])

    def _table(self) -> Table:
        title = f"Linear drift b - a x from tau = {self.tau:g} {self.time_unit or ''}".rstrip()
        rows = [
            (k, *(("unknown", "") if np.isnan(v) else rounded(v, self.errors[k])), self.naive[k])
            for k, v in self.values.items()
        ]
        header = ["parameter", "value", "error", "naive"]
        return Table(title, header, rows, problem_lines(self.problems))


@dataclass(frozen=True, eq=False)
class _Steps:
    """Steps from `start`, and a `guide` to each start that shares no sensor's error with them.

    All are in standard deviations from the mean. Neighbours within `overlap` are correlated.
    """

    start: Floats
    step: Floats
    guide: Floats
    overlap: int

    def regress(self, *bends: Floats) -> tuple[Floats, Floats]:
        """The intercept, the slope and the sizes of `bends`, with the guide as an instrument.

        The covariance allows for uneven noise and for overlapping steps.
        """
        ones = np.ones(len(self.step))
        columns, guides = (np.array([ones, x, *bends]) for x in (self.start, self.guide))
        inverse = np.linalg.pinv(guides @ columns.T)
        coefficients = inverse @ (guides @ self.step)
        terms = guides * (self.step - coefficients @ columns)
        # The blocks are long enough to lose little of the overlap.
        length = max(min(10 * self.overlap, len(ones) // 5), 1) if self.overlap > 1 else 1
        return coefficients, inverse @ block_covariance(terms, length) @ inverse.T

    def curved(self) -> bool:
        bounded = np.tanh(self.guide)  # Plain powers would be ruled by a few values in the tails.
        coefficients, covariance = self.regress(bounded**2, bounded**3)
        bends = coefficients[2:]
        return bool(chdtrc(2, bends @ np.linalg.pinv(covariance[2:, 2:]) @ bends) < REJECTED_BELOW)


def _with_reading_before(series: Series, lag: int) -> tuple[Floats, Floats, Floats]:
    """The start and the end of each step that has a reading just before it, and that reading."""
    values, run = series.flat, series.timeline.run_numbers()
    before, x0, x1 = values[: -lag - 1], values[1:-lag], values[lag + 1 :]
    whole = (run[: -lag - 1] == run[lag + 1 :]) & ~np.isnan(before + x0 + x1)
    if whole.sum() < FEWEST:
        raise InputError(
            "Allowing for an unknown sensor takes three readings in a row, and the series has too "
            "few of those. If its readings are exact, declare that with sensor=km.Sensor()."
        )
    return x0[whole], x1[whole], before[whole]


def invert_linear_drift(series: Series, lag: int = 1) -> LinearDrift:
    """Undo the sampling of a linear drift, whatever the noise (Eq. 17).

    At an interval tau the drift ``b - a x`` appears multiplied by ``(1 - exp(-a tau)) / (a tau)``.
    So the slope ``-s`` of a line through D~1 gives ``a = -log(1 - s tau) / tau``. `fit` is more
    precise, and takes any drift.

    A sensor's noise or averaging would change that slope. Unless the readings are declared exact,
    it is therefore measured against the reading before each step, which does not share them.

    Parameters
    ----------
    series
        Regularly sampled data.
    lag
        The interval tau, in samples.
    """
    series = as_series(series)
    if series.dt is None or series.period is not None:
        raise InputError(
            "The direct inversion needs one sampling interval and values on a line, but this "
            f"series is {'periodic' if series.dt else 'irregular'}. Use km.fit."
        )
    x0, x1, interval = series.transitions(lag)
    require_enough(len(x0), x0, x0[:1])
    tau, centre, spread = float(interval), x0.mean(), x0.std()
    z = (x0 - centre) / spread
    steps = _Steps(z, (x1 - x0) / spread, z, int(lag))
    (shift, slope), covariance = steps.regress()
    mean = centre - spread * shift / slope if slope else np.nan
    naive = (-slope / tau, (spread * shift - slope * centre) / tau, mean)
    remembers = 1 + slope > np.sqrt(MEMORY_NEEDED * covariance[1, 1])
    sensed = remembers and (not series.sensor.exact or bool(rounding_step(series.flat)))
    if sensed:
        x0, x1, before = _with_reading_before(series, int(lag))
        z, guide = (x0 - centre) / spread, (before - centre) / spread
        steps = _Steps(z, (x1 - x0) / spread, guide, int(lag) + 1)
        (shift, slope), covariance = steps.regress()
    kept, slope_error = 1 + slope, np.sqrt(covariance[1, 1])
    with np.errstate(all="ignore"):
        a = -np.log1p(slope) / tau
        gain = -a / slope if slope else 1 / tau
        mean = centre - spread * shift / slope
        # Each row is the slope of a, b or the mean with respect to the shift and the slope.
        da = np.array([0, -1 / (kept * tau)])
        dmean = spread * np.array([-1 / slope, shift / slope**2])
        rows = np.array([da, mean * da + a * dmean, dmean])
        errors = np.sqrt(np.einsum("ij,jk,ik->i", rows, covariance, rows))
    values = np.array([a, a * centre + gain * spread * shift, mean])
    problems = list(series.problems)
    if kept <= np.sqrt(MEMORY_NEEDED) * slope_error:
        values[:2], errors[:2] = np.nan, np.inf
        least = -np.log(min(max(kept, 0) + Z95 * slope_error, 1) or 1e-300) / tau
        problems.append(_why_no_rate(kept < -_CLEARLY_NEGATIVE * slope_error, sensed, abs(least)))
    elif slope**2 < DRIFT_NEEDED * slope_error**2:
        problems.append("The record is too short to fix the drift: its slope is lost in the noise.")
    if len(z) > _FEWEST_FOR_BENDS and steps.curved():
        problems.append("D~1 is not a straight line, so the drift is not linear. Use km.fit.")
    return LinearDrift(
        _named(values), _named(errors), _named(naive), tau, series.time_unit, tuple(problems)
    )


def _named(numbers: Iterable[float]) -> Parameters:
    return Parameters(dict(zip(("a", "b", "mean"), map(float, numbers), strict=True)))


def _why_no_rate(anticorrelated: bool, sensed: bool, least: float) -> str:
    if anticorrelated:
        return "The samples are anticorrelated, which no diffusion in one variable can be."
    bound = f"The rate a is at least {least:.3g} (a 95% lower bound). Sample more often"
    if sensed:
        return (
            "Only next neighbours show any memory, and a sensor could have made that, so only the "
            f"mean is known. {bound} or, if the readings are exact, declare sensor=km.Sensor()."
        )
    return f"Successive samples are as good as independent, so only the mean is known. {bound}."
