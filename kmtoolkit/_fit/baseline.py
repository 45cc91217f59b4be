"""A trend and cycles fitted under a process, with as many harmonics as the data call for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._fit.regression import CHUNK, MeanStep, Solution, Steps, solve
from kmtoolkit._series import Baseline, Series
from kmtoolkit._series.baseline import Terms, as_baseline
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.wording import rounded

# The harmonics that are tried at first, and at most. Two more than are kept must have been tried,
# since a symmetric cycle has only the odd ones.
_FIRST_HARMONICS, _MOST_HARMONICS, _LOOK_AHEAD = 3, 48, 2
# The chi-square that each weight of a further harmonic must gain. Chance adds one in twenty times.
# That costs little, while a weak one that is left out is an error that no band shows.
_PENALTY = 3.5
# The errors grow by at most this factor for a short record, which is what a random walk needs.
_MOST_GROWTH = 2.0
# Each weight of the baseline needs this many steps.
_STEPS_A_WEIGHT = 5


@dataclass(frozen=True, repr=False, eq=False)
class FittedBaseline(Displayed):
    """A fitted trend and cycles. Call it with times or dates to get its values.

    Attributes
    ----------
    form
        The `Baseline` that was asked for.
    harmonics
        The number of sine waves that the data chose for each period.
    level, level_error
        A constant, which is fitted with a trend if the process has no mean level of its own.
    """

    form: Baseline
    series: Series
    terms: Terms
    weights: Floats
    root: Floats
    _mean_step: MeanStep
    _coupling: Floats
    level: float = 0.0
    level_error: float = 0.0

    def __call__(self, times: Any) -> Any:
        return self.level + _weighted_sum(self.terms, self.series.time_of(times), self.weights)

    def error(self, times: Any) -> Any:
        """The standard error of the baseline at these times."""
        changes = self.terms(self.series.time_of(times)) @ self.root
        return np.hypot(np.linalg.norm(changes, axis=-1), self.level_error)

    def drift_errors(self, x: Floats) -> Floats:
        """What each column of `root` does to the drift that a fit finds at `x`, one a column."""
        return self._mean_step.columns(x)[0].T @ self._coupling

    @property
    def harmonics(self) -> tuple[int, ...]:
        return tuple(
            max(wave.harmonic for wave in self.terms.waves if wave.period == period)
            for period in map(self.series.duration, self.form.periods)
        )

    @property
    def slow_terms(self) -> float:
        """How many terms are slow enough to be mistaken for the wandering of the process."""
        turns = np.array([2 * np.pi * wave.harmonic / wave.period for wave in self.terms.waves])
        return self.terms.trend + float(np.sum(1 / (1 + (turns / self._mean_step.rate) ** 2)))

    def parts(self) -> dict[str, tuple[float, float]]:
        """The value and error of the trend's rise over the record, and of each cycle's height."""
        terms, found = self.terms, {}

        def rise(name: str, times: Floats, kept: NDArray[np.bool_], *, extremes: bool) -> None:
            design = terms(times) * kept
            curve = design @ self.weights
            low, high = (curve.argmin(), curve.argmax()) if extremes else (0, -1)
            error = np.linalg.norm((design[high] - design[low]) @ self.root)
            found[name] = (float(curve[high] - curve[low]), float(error))

        periods = np.array([0.0] * terms.trend + [wave.period for wave in terms.waves])
        if terms.trend:
            ends = terms.start + np.array([0, terms.span])
            rise("trend, first to last", ends, periods == 0, extremes=False)
        for given in self.form.periods:
            period = self.series.duration(given)
            name = given if isinstance(given, str) else f"{given:g}"
            times = terms.start + np.linspace(0, period, 721)
            rise(f"cycle of period {name}, trough to peak", times, periods == period, extremes=True)
        if self.level_error:
            found["level"] = (self.level, self.level_error)
        return found

    def _table(self) -> Table:
        rows = [(name, *rounded(*pair)) for name, pair in self.parts().items()]
        return Table("Fitted baseline", ["part", "value", "error"], rows)


def remove_baseline(series: Series, baseline: object) -> tuple[Series, FittedBaseline | None]:
    """The series without its fitted baseline, and that baseline. None leaves it as it is."""
    form = as_baseline(baseline)
    if not (form.trend or form.periods):
        return series, None
    if series.period:
        raise InputError(
            "A baseline cannot be added to an angle. Unwrap the values with numpy.unwrap and "
            "leave out period=, or leave out baseline=."
        )
    steps = Steps(series)
    tried = _FIRST_HARMONICS
    while (terms := form.terms(series, tried)).size * _STEPS_A_WEIGHT > steps.count:
        if (tried := tried - 1) == 0:
            raise InputError(
                f"The series has {steps.count} steps, which is too few for a baseline of "
                f"{terms.size} terms. Use a lower trend or fewer periods."
            )
    while True:
        solution = solve(steps, terms)
        kept = _chosen(terms, solution)
        highest = max((wave.harmonic for wave in _only(terms, kept).waves), default=0)
        if highest + _LOOK_AHEAD <= tried or tried >= _MOST_HARMONICS:
            break
        more = form.terms(series, tried := 2 * tried)
        if not terms.size < more.size <= steps.count / _STEPS_A_WEIGHT:
            break
        terms = more
    weights, root, coupling = solution.keeping(kept)
    fitted = FittedBaseline(
        form, series, _only(terms, kept), weights, root, solution.mean_step, coupling
    )
    # A short record overstates the rate (see short_record), and so understates these errors.
    relaxation_times = solution.mean_step.rate * solution.mean_step.interval * steps.count
    growth = min(1 + 2 * (1.5 + fitted.slow_terms) / relaxation_times, _MOST_GROWTH)
    fitted = replace(fitted, root=growth * root)
    return series.with_values(series.flat - fitted(series.flat_times)), fitted


def _weighted_sum(terms: Terms, times: Any, weights: Floats) -> Any:
    """``terms(times) @ weights``, without ever holding the terms of a long record."""
    pieces = np.array_split(np.ravel(times), 1 + np.size(times) // CHUNK)
    return np.concatenate([terms(piece) @ weights for piece in pieces]).reshape(np.shape(times))[()]


def _chosen(terms: Terms, solution: Solution) -> NDArray[np.bool_]:
    """For each period, keep the harmonics up to the one that gains most after the `_PENALTY`."""
    kept = np.ones(terms.size, dtype=bool)
    variances = np.diag(solution.covariance(kept))[: terms.size] * solution.inflation**2
    worth = (solution.weights**2 / np.maximum(variances, 1e-300) - _PENALTY)[terms.trend :]
    harmonics = np.array([wave.harmonic for wave in terms.waves])
    for period in {wave.period for wave in terms.waves}:
        own = np.array([wave.period == period for wave in terms.waves])
        totals = np.cumsum(np.bincount(harmonics[own], worth[own]))
        kept[terms.trend :] &= ~own | (harmonics <= 1 + np.argmax(totals[1:]))
    return kept


def _only(terms: Terms, kept: NDArray[np.bool_]) -> Terms:
    waves = zip(terms.waves, kept[terms.trend :], strict=True)
    return replace(terms, waves=tuple(wave for wave, keep in waves if keep))
