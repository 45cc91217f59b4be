"""Runs every check on a record, in the order in which they build on each other."""

from dataclasses import replace

import numpy as np

from kmtoolkit._diagnose.changes import changes
from kmtoolkit._diagnose.dependence import independence, relative_entropy, reversibility
from kmtoolkit._diagnose.markov import chapman_kolmogorov, measurement_noise
from kmtoolkit._diagnose.pawula import pawula
from kmtoolkit._diagnose.record import Record
from kmtoolkit._diagnose.significance import MARKOV_LEVEL, STRICT_LEVEL
from kmtoolkit._diagnose.stationarity import runs_relax
from kmtoolkit._diagnose.steps import Steps
from kmtoolkit._diagnose.ties import past_rounding, ties
from kmtoolkit._diagnose.timescale import autocorrelation, local_relaxation

# At this many relaxation times the plain estimates are 5% low in D1 and 10% off in D2.
RESOLVED_BELOW = 0.1


class Findings:
    """What each check found."""

    def __init__(self, record: Record) -> None:
        self.change, self.ties = changes(record.series), ties(record)
        if self.change.remainder is not None:
            record = Record(self.change.remainder)
        self.record, self.dependence = record, independence(record.series)
        self.entropy = relative_entropy(record)
        self.acf = acf = autocorrelation(record)
        dependent = self.dependence.p < STRICT_LEVEL
        visible = past_rounding(record, acf.time)
        self.steps = steps = Steps(visible, acf.time if dependent else 0.0)
        self.memory = chapman_kolmogorov(steps)
        # Samples that skip a neighbour and depend on an earlier one are not independent either.
        dependent |= self.memory.p < STRICT_LEVEL / 10
        if not (dependent and self.dependence.monotone >= 2 / record.size**0.5 and acf.time > 0):
            self.acf = acf = replace(acf, time=np.nan, returns=True)
        self.regime, self.tau_ratio = self.dependence.verdict, np.inf
        if dependent:
            fast = 0.0 if steps.noiseless else local_relaxation(visible) / visible.lag
            self.tau_ratio = float(np.fmax(record.tau / acf.time, fast))
            resolved = self.tau_ratio < RESOLVED_BELOW and not np.isnan(acf.time)
            self.regime = "resolved" if resolved else "coarse"
        self.pawula = pawula(steps, self.tau_ratio * visible.lag)
        # A trend under the fluctuations makes them look like noise on it.
        trend = self.change.shift is not None
        self.noise = measurement_noise(steps, self.memory) if acf.time > 0 and not trend else 0.0
        self.relaxing = dependent and acf.returns and runs_relax(record)

    @property
    def recoverable(self) -> bool:
        unlike = self.dependence.anticorrelated or self.dependence.not_monotone
        featureless = (
            self.regime in ("independent", "too few") or self.steps.noiseless or self.ties.discrete
        )
        return not (unlike or featureless)

    @property
    def stationary(self) -> bool | None:
        return False if self.change.findings else self.acf.returns or None

    @property
    def jumps_p(self) -> float:
        """The Pawula check or, where that cannot be made, a failed test of reversibility."""
        # Memory and slow change give time a direction too.
        steady = self.acf.returns and self.stationary is not False
        sound = self.recoverable and steady and not self.memory.p < MARKOV_LEVEL
        if np.isnan(self.pawula.p) and sound and (p := reversibility(self.record)) < STRICT_LEVEL:
            return p
        return self.pawula.p
