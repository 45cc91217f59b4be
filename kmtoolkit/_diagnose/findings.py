"""Runs every check on a record, in the order in which they build on each other."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from kmtoolkit._diagnose.changes import changes
from kmtoolkit._diagnose.dependence import independence, reversibility
from kmtoolkit._diagnose.faults import Faults, find_faults, without
from kmtoolkit._diagnose.markov import chapman_kolmogorov
from kmtoolkit._diagnose.pawula import pawula
from kmtoolkit._diagnose.record import Record, checked_record
from kmtoolkit._diagnose.sensor import sensor_signs
from kmtoolkit._diagnose.significance import MARKOV_LEVEL, STRICT_LEVEL, passes
from kmtoolkit._diagnose.stationarity import runs_relax
from kmtoolkit._diagnose.steps import Steps
from kmtoolkit._diagnose.ties import past_rounding, ties
from kmtoolkit._diagnose.timescale import autocorrelation, local_relaxation
from kmtoolkit._series import Series
from kmtoolkit._series.sensor import Sensor

# At this many relaxation times the plain estimates are 5% low in D1 and 10% off in D2.
RESOLVED_BELOW = 0.1
_NOTABLE_ROUNDING = 0.01  # As a share of the variance of a step.


class Findings:
    """What each check found. `record` is the series without baseline, shift or faults."""

    def __init__(self, series: Series) -> None:
        record = checked_record(series)
        self.series, self.ties, self.changes = series, ties(record), changes(series)
        steady = self.changes.remainder or series
        self.independence = independence(steady)
        dependent = self.independence.verdict == "dependent"
        rounding = self.ties.rounding
        # Among independent samples every wild value returns at once.
        self.faults = find_faults(steady, rounding) if dependent else Faults()
        examined = without(steady, self.faults.suspects)
        if rounding or examined is not series:
            record = Record(examined, rounding=rounding)
        self.record, acf = record, autocorrelation(record)

        self.steps = Steps(past_rounding(record, acf.time), acf.time if dependent else 0.0)
        self.memory = chapman_kolmogorov(self.steps)
        # Samples that skip a neighbour and depend on an earlier one are not independent either.
        dependent |= self.memory.p < STRICT_LEVEL / 10
        correlated = self.independence.monotone >= 2 / self.independence.pairs**0.5
        if not (dependent and correlated and acf.time > 0):
            acf = replace(acf, time=np.nan, returns=True)
        self.acf = acf
        self.signs = sensor_signs(self.steps, self.memory, acf.time)

        self.regime, self.tau_ratio = self.independence.verdict, np.inf
        if dependent:
            self.tau_ratio = float(np.fmax(record.tau / acf.time, self._fastest_relaxation()))
            resolved = self.tau_ratio < RESOLVED_BELOW and not np.isnan(acf.time)
            self.regime = "resolved" if resolved else "coarse"
        self.pawula = pawula(self.steps, self.tau_ratio * self.steps.record.lag)
        self.relaxing = dependent and acf.returns and runs_relax(record)

    def _fastest_relaxation(self) -> float:
        """The interval times the rate of relaxation within a well, seen through the sensor."""
        if self.steps.noiseless:
            return 0.0
        visible = self.steps.record
        relaxation = self.signs.relaxation
        return (local_relaxation(visible) if np.isnan(relaxation) else relaxation) / visible.lag

    @property
    def dependent(self) -> bool:
        return self.regime in ("resolved", "coarse")

    @property
    def rounded(self) -> bool:
        """Whether the rounding is coarse enough to be worth a mention."""
        return bool(self.ties.rounding) and self.record.rounding_share() > _NOTABLE_ROUNDING

    @property
    def recoverable(self) -> bool:
        unlike = self.independence.anticorrelated or self.independence.not_monotone
        return self.dependent and not (unlike or self.steps.noiseless or self.ties.discrete)

    @property
    def stationary(self) -> bool | None:
        if self.changes.findings:
            return False
        return True if self.acf.returns and not np.isnan(self.changes.p) else None

    @property
    def markov(self) -> bool | None:
        return passes(self.memory.p, MARKOV_LEVEL)

    @property
    def other_memory(self) -> bool:
        """Whether there is memory that no sensor explains."""
        return self.markov is False and (self.memory.sizes_cluster or not self.signs.complete)

    @property
    def sensor(self) -> Sensor | None:
        """The sensor that shows in the readings, with the declared parts where they agree."""
        signs, declared = self.signs, self.series.sensor
        if not (signs.noise or signs.exposure):
            return None
        whole = signs.exposure == 1 and self.steps.record.lag == 1
        length = signs.exposure * self.steps.record.tau
        seen = Sensor(signs.noise, "interval" if whole else length)
        if signs.excess:
            return seen
        return Sensor(declared.noise or seen.noise, declared.exposure or seen.exposure)

    @cached_property
    def jumps_p(self) -> float:
        """The Pawula check or, where that cannot be made, a failed test of reversibility."""
        # Memory and slow change give time a direction too.
        steady = self.acf.returns and "change" not in self.changes.findings
        if np.isnan(self.pawula.p) and self.recoverable and steady and not self.other_memory:
            p = reversibility(self.record)
            return p if p < STRICT_LEVEL else np.nan
        return self.pawula.p

    @property
    def jumps(self) -> bool | None:
        return None if np.isnan(self.jumps_p) else self.jumps_p < STRICT_LEVEL
