"""`diagnose`, and what it returns."""

from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from kmtoolkit._diagnose import verdict
from kmtoolkit._diagnose.findings import Findings
from kmtoolkit._diagnose.record import checked_record
from kmtoolkit._diagnose.significance import MARKOV_LEVEL, STRICT_LEVEL, passes
from kmtoolkit._series import Series, as_series
from kmtoolkit._series.baseline import Baseline
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Displayed):
    """What a series says about itself, with no model assumed.

    Attributes
    ----------
    regime
        ``"resolved"``, ``"coarse"`` or ``"independent"``.
    verdict, problems
        The findings in plain words, and each reason to doubt an analysis as a diffusion.
    recoverable
        False if the data fix no drift and diffusion at all: independent or anticorrelated
        samples, a series without noise, or one with fewer than ten distinct values.
    tau, correlation_time
        The mean sampling interval, and the lag at which the autocorrelation falls to 1/e. The
        latter is NaN for independent samples and infinite if there is no decay.
    tau_ratio
        Tau over the shortest relaxation time seen. Below 0.1 the regime is ``"resolved"``.
    relative_entropy, independence_p
        The mutual information of successive samples in nats, and the p-value of independence.
    markov, markov_p
        The Chapman-Kolmogorov test, at a level of 0.01. None and NaN if the data cannot tell.
    jumps, jumps_p, pawula_ratio
        The Pawula check, and D~4 over what Gaussian steps give. None and NaN if the sampling is
        too coarse or the record too short to tell. Coarse samples can still show jumps, by
        looking different backwards in time.
    measurement_noise
        The standard deviation of white noise that would explain the memory; 0 if there is no sign.
    stationary, stationary_p
        False if the steps change along the record, None if it is too short to show a steady state.
    lags, autocorrelation, rates
        Lags in units of time, the autocorrelation there, and ``-ln(autocorrelation) / lag``.
    memory_steps, memory, memory_errors
        The mean step against the step before it, in standard deviations: zero if Markov.
    step_sizes, step_density
        The histogram behind the Pawula check: nearly a unit Gaussian for a diffusion.
    pairs, time_unit, name
        The number of successive pairs examined, and the labels of the series.
    """

    regime: str
    verdict: str
    problems: tuple[str, ...]
    recoverable: bool
    tau: float
    correlation_time: float
    tau_ratio: float
    relative_entropy: float
    independence_p: float
    markov: bool | None
    markov_p: float
    jumps: bool | None
    jumps_p: float
    pawula_ratio: float
    measurement_noise: float
    stationary: bool | None
    stationary_p: float
    baseline: Baseline | None
    lags: Floats
    autocorrelation: Floats
    rates: Floats
    memory_steps: Floats
    memory: Floats
    memory_errors: Floats
    step_sizes: Floats
    step_density: Floats
    pairs: int
    time_unit: str | None
    name: str | None

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def _rows(self) -> list[tuple[str, float, float, str]]:
        def word(finding: bool | None, yes: str, no: str) -> str:
            return "cannot tell" if finding is None else yes if finding else no

        nan, unit = np.nan, self.time_unit or ""
        linked = word(self.regime == "independent", "independent", "dependent")
        jumps = word(self.jumps, "jumps", "no jumps")
        noisy = None if self.markov is None else self.measurement_noise > 0
        return [
            ("sampling interval", self.tau, nan, unit),
            ("correlation time", self.correlation_time, nan, unit),
            ("tau / relaxation time", self.tau_ratio, nan, self.regime),
            ("relative entropy (nats)", self.relative_entropy, self.independence_p, linked),
            ("Chapman-Kolmogorov", nan, self.markov_p, word(self.markov, "Markov", "not Markov")),
            ("Pawula ratio", self.pawula_ratio, self.jumps_p, jumps),
            ("measurement noise", self.measurement_noise, nan, word(noisy, "signs", "no sign")),
            ("stationarity", nan, self.stationary_p, word(self.stationary, "steady", "changing")),
        ]

    def to_frame(self) -> pd.DataFrame:
        """One row a check, with its value, p-value and finding."""
        return pd.DataFrame(self._rows(), columns=["check", "value", "p", "finding"])

    def _table(self) -> Table:
        def shown(value: float) -> str:
            return "" if np.isnan(value) else f"{value:.3g}"

        def chance(p: float) -> str:
            return "< 1e-12" if p < 1e-12 else "> 0.99" if p > 0.99 else shown(p)

        rows = [(check, shown(value), chance(p), seen) for check, value, p, seen in self._rows()]
        title = f"Diagnosis of {self.name or 'the series'} from {self.pairs:,} pairs"
        remarks = [*problem_lines(self.problems), self.verdict]
        return Table(title, ("check", "value", "p", "finding"), rows, remarks)


def diagnose(series: Series) -> Diagnosis:
    """Say whether a series can be analysed as a diffusion, and how coarsely it is sampled.

    No model is assumed, and the result is the same at every call.

    Parameters
    ----------
    series
        A `Series` with at least 20 pairs of successive values. It may hold several runs, gaps,
        irregular times or angles.

    Returns
    -------
    Diagnosis
        The regime, the tests for memory, jumps, measurement noise and stationarity, the evidence
        behind them, and a verdict in plain words.
    """
    series = as_series(series)
    found = Findings(checked_record(series))
    memory, tails, change = found.memory, found.pawula, found.change
    return Diagnosis(
        regime=found.regime,
        verdict=verdict.verdict(found),
        problems=(*series.problems, *verdict.problems(found)),
        recoverable=found.recoverable,
        tau=found.record.tau,
        correlation_time=found.acf.time,
        tau_ratio=found.tau_ratio,
        relative_entropy=found.entropy,
        independence_p=found.dependence.p,
        markov=passes(memory.p, MARKOV_LEVEL),
        markov_p=memory.p,
        jumps=None if np.isnan(found.jumps_p) else found.jumps_p < STRICT_LEVEL,
        jumps_p=found.jumps_p,
        pawula_ratio=tails.ratio,
        measurement_noise=found.noise,
        stationary=found.stationary,
        stationary_p=change.p,
        baseline=change.baseline,
        lags=found.acf.lags,
        autocorrelation=found.acf.correlation,
        rates=found.acf.rates,
        memory_steps=memory.profile[0],
        memory=memory.profile[1],
        memory_errors=memory.profile[2],
        step_sizes=tails.sizes,
        step_density=tails.density,
        pairs=found.record.size,
        time_unit=series.time_unit,
        name=series.name,
    )
