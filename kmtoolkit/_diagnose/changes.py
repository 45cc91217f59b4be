"""What changes along a record: a trend, cycles, a shift of level, or the law of its steps.

`diagnose` and the fits both take their findings from here, so they cannot disagree. A baseline or
a shift needs two witnesses. The values must show it against any spectrum that a diffusion could
have, which clears random walks. The steps must show it given the value, which clears double wells
and runs that are still relaxing.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from kmtoolkit._diagnose.baseline import take_out
from kmtoolkit._diagnose.cycles import find_cycles
from kmtoolkit._diagnose.level import Level, SlowMotion
from kmtoolkit._diagnose.record import once_per_series
from kmtoolkit._diagnose.significance import STRICT_LEVEL
from kmtoolkit._diagnose.stationarity import (
    SlowWaves,
    long_steps,
    runs_relax,
    slow_waves,
    time_matters,
)
from kmtoolkit._diagnose.steps import Steps
from kmtoolkit._diagnose.timed import TimedReadings
from kmtoolkit._diagnose.words import moment
from kmtoolkit._series import Series
from kmtoolkit._series.baseline import Baseline, Terms
from kmtoolkit._support.checks import Floats

_WITNESS_LEVEL = 0.002  # At which the steps must bear out a trend or a shift.
# Sensor noise is seldom nearly as large as the signal. A fast part that is must be the process.
_FAST_SHARE = 0.45
_SHIFT_DOUBT = 0.005  # The share of the record on each side of a shift that may be on the other.
_PULL_LEVEL = 0.0001  # Rare hops between wells give this test heavier tails than the others.
_SLIGHT_TREND = 0.1  # As a share of the variance. Chance makes no larger one in a steady record.
_FEWEST_STEPS = 32


@dataclass(frozen=True)
class Changes:
    """What was found to change.

    Attributes
    ----------
    baseline
        The trend and the cycles, or None.
    remainder
        The series without its baseline and shift, or None if it has neither.
    shift
        The time at which the level shifts, on the clock of `Series.flat_times`.
    findings
        A sentence with its remedy for each thing found, under "baseline", "shift" or "change".
    returns
        Whether a random walk is ruled out for the remainder.
    p
        The p-value of the tests on the steps.
    """

    baseline: Baseline | None = None
    remainder: Series | None = None
    shift: float | None = None
    findings: frozendict[str, str] = field(default_factory=frozendict)
    returns: bool = False
    p: float = np.nan

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(self.findings.values())

    @property
    def stationary(self) -> bool | None:
        """False if anything changes, and None if the record cannot show that nothing does."""
        return False if self.findings else self.returns or None


@once_per_series
def changes(series: Series) -> Changes:
    """Look for everything that makes a series other than steady."""
    steps = long_steps(series)
    if steps is None or steps.record.size < _FEWEST_STEPS or steps.noiseless:
        return Changes()
    waves = slow_waves(steps)
    readings = TimedReadings(series)
    if series.period or not readings.values.any():
        return _law_changes(waves, returns=True)

    cycles, left = find_cycles(series, readings)
    if cycles:
        steps = long_steps(readings.as_series(left)) or steps
    level, level_p = _confirmed_level(readings, left, steps)
    # A record with a cycle is no diffusion anyway, so a steady drift may as well be a trend.
    degree = max(level.degree, level.drift if cycles else 0)
    if not (cycles or degree):
        return _other_changes(series, readings, level, level_p, waves)

    found = take_out(series, readings, degree, cycles)
    rest = Changes()
    if found.remainder is not None:
        steps = long_steps(found.remainder) or steps
        level, level_p = _confirmed_level(readings, found.left, steps)
        waves_left = slow_waves(steps)
        slight = not cycles and found.left.var() > (1 - _SLIGHT_TREND) * readings.values.var()
        if slight and waves_left.level_p < min(waves.level_p, STRICT_LEVEL):
            # Taking the trend out has set the wells moving. It was a chance run of hops.
            return _other_changes(series, readings, Level(returns=True), np.nan, waves)
        rest = _other_changes(found.remainder, readings, level, level_p, waves_left)
    return replace(
        rest,
        baseline=found.form,
        remainder=rest.remainder or found.remainder,
        findings=frozendict(baseline=found.sentence, **rest.findings),
        p=float(np.fmin(found.p, rest.p)),
    )


def _other_changes(
    series: Series, readings: TimedReadings, level: Level, level_p: float, waves: SlowWaves
) -> Changes:
    """What changes in a series that has no trend or cycle, or has them no longer."""
    if level.shift is not None:
        place = int(np.abs(series.flat_times - level.shift).argmin())
        sentence = (
            f"The level shifts at about {moment(series, place)}. Fit the two sides apart: "
            "s.between(start, end) takes a part of the series."
        )
        remainder = _without_shift(series, level.shift, readings.span)
        return Changes(None, remainder, level.shift, frozendict(shift=sentence), True, level_p)
    # Slow waves in the mean step also come from a sensor's noise on a slow process.
    wanders = not level.returns and level.fast_share > _FAST_SHARE
    if not (wanders or readings.overlap):
        waves = replace(waves, level_p=waves.noisy_level_p)
    return _law_changes(waves, level.returns)


def _without_shift(series: Series, shift: float, span: float) -> Series:
    flat, times = series.flat.copy(), series.flat_times
    after = times >= shift
    flat[after] -= np.nanmean(flat[after]) - np.nanmean(flat[~after])
    flat[np.abs(times - shift) <= _SHIFT_DOUBT * span] = np.nan
    return series.with_values(flat)


def _confirmed_level(readings: TimedReadings, values: Floats, steps: Steps) -> tuple[Level, float]:
    """The slow motion of the values, without what the steps do not bear out, and their p-value."""
    if readings.overlap and runs_relax(steps.record):
        return Level(returns=True), np.nan
    level = SlowMotion(readings, values).level()
    if (shift := level.shift) is not None:
        p = time_matters(steps, lambda times: np.where(times[:, None] < shift, 0.0, 1.0))
    elif level.degree:
        p = time_matters(steps, Terms(readings.start, readings.span, level.degree, ()))
    else:
        return level, np.nan
    return (level, p) if p < _WITNESS_LEVEL else (Level(), np.nan)


def _law_changes(waves: SlowWaves, returns: bool) -> Changes:
    if waves.level_p < STRICT_LEVEL:
        what = "its level moves slowly, in a way that no simple trend or cycle describes"
    elif waves.size_p < STRICT_LEVEL:
        what = "its steps are larger in some parts of the record than in others"
    elif returns and waves.pull_p < _PULL_LEVEL:
        what = "it returns to its usual level faster in some parts of the record than in others"
    else:
        return Changes(returns=returns, p=waves.p)
    sentence = (
        f"The series is not steady (not stationary): {what}. Fit the parts of s.split(4) and "
        "compare them."
    )
    return Changes(findings=frozendict(change=sentence), returns=returns, p=waves.p)
