"""Checks of a series that assume no model."""

from dataclasses import replace

import numpy as np

from kmtoolkit._diagnose import verdict
from kmtoolkit._diagnose.dependence import dependence
from kmtoolkit._diagnose.grain import grain
from kmtoolkit._diagnose.levels import MARKOV_LEVEL, SIGN_LEVEL, either, passes
from kmtoolkit._diagnose.markov import Memory, chapman_kolmogorov
from kmtoolkit._diagnose.pawula import pawula
from kmtoolkit._diagnose.record import Record, checked_record
from kmtoolkit._diagnose.result import Diagnosis
from kmtoolkit._diagnose.stationarity import runs_relax, slow_change
from kmtoolkit._diagnose.steps import Steps
from kmtoolkit._diagnose.timescale import Decay, decay, local_relaxation
from kmtoolkit._diagnose.verdict import Findings
from kmtoolkit._series import Series, as_series

__all__ = ["Diagnosis", "diagnose"]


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
    found = _examine(checked_record(series))
    memory, tails, change = found.memory, found.tails, found.change
    smooth = passes(found.jumps_p, SIGN_LEVEL)
    steady = passes(min(change.level_p, change.size_p), SIGN_LEVEL)
    if not found.decay.returns and change.size_p >= SIGN_LEVEL:
        steady = None
    return Diagnosis(
        regime=found.regime,
        verdict=verdict.verdict(found),
        problems=(*series.problems, *verdict.problems(found)),
        recoverable=found.recoverable,
        tau=found.tau,
        correlation_time=found.decay.time,
        tau_ratio=found.tau_ratio,
        relative_entropy=found.dependence.relative_entropy,
        independence_p=found.dependence.p,
        markov=passes(memory.p, MARKOV_LEVEL),
        markov_p=memory.p,
        jumps=None if smooth is None else not smooth,
        jumps_p=found.jumps_p,
        pawula_ratio=tails.ratio,
        measurement_noise=found.noise,
        stationary=steady,
        stationary_p=either(change.level_p, change.size_p),
        lags=found.decay.lags,
        autocorrelation=found.decay.correlation,
        rates=found.decay.rates,
        memory_steps=memory.previous,
        memory=memory.following,
        memory_errors=memory.errors,
        step_sizes=tails.sizes,
        step_density=tails.density,
        pairs=found.pairs,
        time_unit=series.time_unit,
        name=series.name,
    )


def _examine(record: Record) -> Findings:
    link, slow = dependence(record), decay(record)
    visible = _past_rounding(record, slow.time)
    steps = Steps(visible, slow.time if link.p < SIGN_LEVEL else 0.0)
    memory = chapman_kolmogorov(steps)
    # Samples that skip a neighbour and depend on an earlier one are not independent either.
    if link.p >= SIGN_LEVEL and not memory.p < SIGN_LEVEL / 10:
        regime, ratio, slow = "independent", np.inf, replace(slow, time=np.nan, returns=True)
    else:
        if link.monotone < 2 / np.sqrt(record.size) or not slow.time > 0:
            slow = replace(slow, time=np.nan, returns=True)
        fast = 0.0 if steps.noiseless else local_relaxation(visible) / visible.lag
        ratio = float(np.fmax(record.tau / slow.time, fast))
        resolved = ratio < verdict.RESOLVED_BELOW and not np.isnan(slow.time)
        regime = "resolved" if resolved else "coarse"
    change = slow_change(steps)
    # A trend under the fluctuations makes them look like noise on it.
    trend = change.level_p < SIGN_LEVEL and slow.returns
    return Findings(
        regime=regime,
        tau=record.tau,
        tau_ratio=ratio,
        span=record.tau * record.pairs,
        unit=record.series.time_unit,
        pairs=record.size,
        regular=record.series.dt is not None,
        dependence=link,
        decay=slow,
        memory=memory,
        tails=pawula(steps, ratio * visible.lag),
        change=change,
        grain=grain(record),
        noise=0.0 if trend else _measurement_noise(steps, memory, slow),
        noiseless=steps.noiseless,
        relaxing=regime != "independent" and slow.returns and runs_relax(record),
        rounding_lag=visible.lag,
    )


def _past_rounding(record: Record, correlation_time: float) -> Record:
    """Lengthen the lag until a step shows through the rounding, while memory and data last."""
    while record.rounding_dominates() and 4 * record.tau < correlation_time:
        longer = Record(record.series, 2 * record.lag)
        if longer.size < 200:
            break
        record = longer
    return record


def _measurement_noise(steps: Steps, memory: Memory, slow: Decay) -> float:
    """The standard deviation of the white noise that would make steps undo each other so much.

    Noise leaves the autocorrelations c1 and c2 in their ratio and lowers both, so its share of the
    variance is 1 - c1^2 / c2. The partial correlation stands in for c2, as it is free of the
    curvature that a nonlinear drift gives the autocorrelation.
    """
    if not (memory.p < MARKOV_LEVEL and memory.z > 3 and slow.time > 0):
        return 0.0
    record = steps.record
    change = record.difference(record.next, record.now)
    unexplained = np.mean(steps.ahead.residual(change) ** 2)
    c1 = 1.0 if record.period else np.corrcoef(record.now, record.next)[0, 1]
    partial = memory.reversal * unexplained
    c2 = c1**2 + (0.0 if record.period else partial / np.var(record.now))
    return float(record.scale * np.sqrt(partial / c2)) if 0 < c2 <= c1 + 0.05 else 0.0
