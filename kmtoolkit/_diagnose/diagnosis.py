"""`diagnose`, and what it returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from kmtoolkit._diagnose import verdict
from kmtoolkit._diagnose.dependence import relative_entropy
from kmtoolkit._diagnose.faults import without
from kmtoolkit._diagnose.findings import Findings
from kmtoolkit._diagnose.problems import problems
from kmtoolkit._diagnose.summary import summary
from kmtoolkit._series import Series, as_series
from kmtoolkit._series.baseline import Baseline
from kmtoolkit._series.sensor import Sensor
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Displayed):
    """What a series says about itself, with no model assumed.

    Attributes
    ----------
    regime
        ``"resolved"``, ``"coarse"``, ``"independent"``, or ``"too few"`` samples to tell.
    verdict, advice
        What was found, in plain words, and its last sentence: the one thing to do next.
    problems, findings
        A sentence for each reason not to analyse the readings as a plain diffusion, and the same
        sentences under their kinds, such as ``"baseline"``, ``"noise"`` or ``"jumps"``.
    baseline
        The `Baseline` with the trend and the cycles that were found, or None. The other checks
        look at the series without it.
    shift
        The time at which the level shifts, or None.
    sensor
        The `Sensor`, rough in size, that explains the memory of the readings, or None.
    rounding
        The step to which the values are rounded, or 0.
    faulty, cleaned
        The places in ``series.flat`` of lone faulty readings, and the series with gaps there.
    recoverable
        False if the data fix no drift and diffusion at all: too few, independent or
        anticorrelated samples, a series without noise, or one with fewer than ten distinct values.
    tau, correlation_time
        The mean sampling interval, and the lag at which the autocorrelation falls to 1/e. The
        latter is NaN for independent samples and infinite if there is no decay.
    tau_ratio
        Tau over the shortest relaxation time seen. Below 0.1 the regime is ``"resolved"``.
    relative_entropy, independence_p
        The mutual information of successive samples in nats, and the p-value of independence.
    markov, markov_p
        The Chapman-Kolmogorov test, at a level of 0.01. None and NaN if the data cannot tell.
        Readings through a noisy or averaging sensor are not Markov.
    other_memory
        Whether there is memory that no sensor explains.
    jumps, jumps_p, pawula_ratio
        The Pawula check, and D~4 over what Gaussian steps give. None and NaN if the sampling is
        too coarse or the record too short to tell. Coarse samples can still show jumps, by
        looking different backwards in time.
    measurement_noise
        The standard deviation of white noise that would explain the memory; 0 if there is no sign.
    stationary, stationary_p
        False if anything changes along the record, None if it is too short to show a steady state.
    lags, autocorrelation, rates
        Lags in units of time, the autocorrelation there, and ``-ln(autocorrelation) / lag``.
    memory_steps, memory, memory_errors
        The mean step against the step before it, in standard deviations: zero if Markov.
    step_sizes, step_density
        The histogram behind the Pawula check: nearly a unit Gaussian for a diffusion.
    pairs, time_unit, name
        The number of successive pairs, and the labels of the series.
    """

    regime: str
    verdict: str
    advice: str
    findings: frozendict[str, str]
    recoverable: bool
    tau: float
    correlation_time: float
    tau_ratio: float
    relative_entropy: float
    independence_p: float
    markov: bool | None
    markov_p: float
    other_memory: bool
    jumps: bool | None
    jumps_p: float
    pawula_ratio: float
    measurement_noise: float
    stationary: bool | None
    stationary_p: float
    baseline: Baseline | None
    shift: float | None
    sensor: Sensor | None
    rounding: float
    faulty: NDArray[np.intp]
    cleaned: Series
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
    _summary: tuple[tuple[str, str], ...]

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(self.findings.values())

    def to_frame(self) -> pd.DataFrame:
        """The numbers behind the verdict: one row a check, with its value, p-value and finding."""

        def word(finding: bool | None, yes: str, no: str) -> str:
            return "cannot tell" if finding is None else yes if finding else no

        nan, unit = np.nan, self.time_unit or ""
        linked = {"independent": "independent", "too few": "cannot tell"}.get(self.regime)
        noisy = None if self.markov is None else self.measurement_noise > 0
        rows = [
            ("sampling interval", self.tau, nan, unit),
            ("correlation time", self.correlation_time, nan, unit),
            ("tau / relaxation time", self.tau_ratio, nan, self.regime),
            (
                "relative entropy (nats)",
                self.relative_entropy,
                self.independence_p,
                linked or "dependent",
            ),
            ("Chapman-Kolmogorov", nan, self.markov_p, word(self.markov, "Markov", "not Markov")),
            (
                "Pawula ratio",
                self.pawula_ratio,
                self.jumps_p,
                word(self.jumps, "jumps", "no jumps"),
            ),
            ("measurement noise", self.measurement_noise, nan, word(noisy, "signs", "no sign")),
            ("stationarity", nan, self.stationary_p, word(self.stationary, "steady", "changing")),
        ]
        return pd.DataFrame(rows, columns=["check", "value", "p", "finding"])

    def _table(self) -> Table:
        title = f"Diagnosis of {self.name or 'the series'}"
        remarks = [*problem_lines(self.problems), self.verdict]
        return Table(title, ("check", "finding"), self._summary, remarks)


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
        The regime; any trend, cycle, sensor, other memory, jumps and faulty readings; the evidence
        behind them; and a verdict in plain words.
    """
    series = as_series(series)
    found = Findings(series)
    findings, memory, tails, sensor = problems(found), found.memory, found.pawula, found.sensor
    advice = verdict.advice(found, findings)
    return Diagnosis(
        regime=found.regime,
        verdict=f"{verdict.description(found, findings)} {advice}",
        advice=advice,
        findings=findings,
        recoverable=found.recoverable,
        tau=found.record.tau,
        correlation_time=found.acf.time,
        tau_ratio=found.tau_ratio,
        relative_entropy=relative_entropy(found.record),
        independence_p=found.independence.p,
        markov=found.markov,
        markov_p=memory.p,
        other_memory=found.other_memory,
        jumps=found.jumps,
        jumps_p=found.jumps_p,
        pawula_ratio=tails.ratio,
        measurement_noise=(sensor and sensor.noise) or 0.0,
        stationary=found.stationary,
        stationary_p=found.changes.p,
        baseline=found.changes.baseline,
        shift=found.changes.shift,
        sensor=sensor,
        rounding=found.ties.rounding,
        faulty=found.faults.faulty,
        cleaned=without(series, found.faults.faulty),
        lags=found.acf.lags,
        autocorrelation=found.acf.correlation,
        rates=found.acf.rates,
        memory_steps=memory.profile[0],
        memory=memory.profile[1],
        memory_errors=memory.profile[2],
        step_sizes=tails.sizes,
        step_density=tails.density,
        pairs=found.record.pairs,
        time_unit=series.time_unit,
        name=series.name,
        _summary=summary(found, findings),
    )
