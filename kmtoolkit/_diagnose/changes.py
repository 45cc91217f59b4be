"""What changes along a record: a trend, cycles, a shift of level, or the law of its steps.

`diagnose` and the fits both take their findings from here, so they cannot disagree. A baseline or
a shift needs two witnesses. The values must show it against any spectrum that a diffusion could
have, which clears random walks. The steps must show it given the value, which clears double wells
and runs that are still relaxing.
"""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from kmtoolkit._diagnose.cycles import EXACT_BELOW, Cycle, find_cycles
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
from kmtoolkit._diagnose.words import amount, as_code, moment, named_parts
from kmtoolkit._series import Series
from kmtoolkit._series.baseline import Baseline, Terms, Wave
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.wording import listed

_WITNESS_LEVEL = 0.002  # At which the steps must bear out a trend or a shift.
# Sensor noise is seldom nearly as large as the signal. A fast part that is must be the process.
_FAST_SHARE = 0.45
_SHIFT_DOUBT = 0.005  # The share of the record on each side of a shift that may be on the other.
_FEWEST_STEPS = 32
_SPLIT = "Fit the parts of s.split(4) and compare them."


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
        findings = _law_changes(waves, returns=True)
        return Changes(findings=frozendict(findings), returns=True, p=waves.p)

    cycles, left = find_cycles(series, readings, partial(_cycle_p, series, readings))
    if cycles:
        steps = long_steps(_with_values(series, readings, left)) or steps
    level, shift_p = _confirmed_level(readings, left, steps)
    # A record with a cycle is no diffusion anyway, so a steady drift may as well be a trend.
    degree = max(level.degree, level.drift if cycles else 0)
    baseline, remainder, baseline_p, findings = None, None, np.nan, {}
    if cycles or degree:
        terms, weights, curve = _fit_baseline(readings, degree, cycles)
        baseline = Baseline(degree, [cycle.name or _tidy(cycle, readings) for cycle in cycles])
        findings["baseline"] = _baseline_sentence(series, baseline, terms, weights * readings.scale)
        fundamentals = tuple(wave for wave in terms.waves if wave.harmonic == 1)
        baseline_p = _baseline_p(series, replace(terms, waves=fundamentals))
        left = readings.values - curve
        if left.std() < EXACT_BELOW:
            return Changes(baseline, findings=frozendict(findings), p=0.0)
        flat = series.flat.copy()
        flat[readings.present] -= curve * readings.scale
        remainder = series.with_values(flat)
        steps = long_steps(remainder) or steps
        waves = slow_waves(steps)
        level, shift_p = _confirmed_level(readings, left, steps)
    # Slow waves in the mean step also come from a sensor's noise on a slow process.
    wanders = not level.returns and level.fast_share > _FAST_SHARE
    if not (wanders or readings.overlap):
        waves = replace(waves, level_p=waves.noisy_level_p)
    if level.shift is None:
        findings |= _law_changes(waves, level.returns)
    else:
        place = int(np.abs(series.flat_times - level.shift).argmin())
        findings["shift"] = (
            f"The level shifts at about {moment(series, place)}. Fit the two sides apart: "
            "s.between(start, end) takes a part of the series."
        )
        remainder = _without_shift(remainder or series, level.shift, readings.span)
    p = float(np.fmin(baseline_p, np.fmin(shift_p, waves.p)))
    return Changes(baseline, remainder, level.shift, frozendict(findings), level.returns, p)


def _without_shift(series: Series, shift: float, span: float) -> Series:
    flat, times = series.flat.copy(), series.flat_times
    after = times >= shift
    flat[after] -= np.nanmean(flat[after]) - np.nanmean(flat[~after])
    flat[np.abs(times - shift) <= _SHIFT_DOUBT * span] = np.nan
    return series.with_values(flat)


def _with_values(series: Series, readings: TimedReadings, values: Floats) -> Series:
    if values is readings.values:
        return series
    flat = np.full(series.size, np.nan)
    flat[readings.present] = values
    return series.with_values(flat)


def _baseline_p(series: Series, terms: Terms) -> float:
    """The p-value of the terms, on steps short enough to show the fastest cycle."""
    shortest = min((wave.period for wave in terms.waves), default=np.inf)
    steps = long_steps(series, longest=shortest / 4)
    return time_matters(steps, terms) if steps else 1.0


def _cycle_p(series: Series, readings: TimedReadings, left: Floats, period: float) -> float:
    waves = Wave(period, 1, sine=False), Wave(period, 1, sine=True)
    terms = Terms(readings.start, readings.span, 0, waves)
    return _baseline_p(_with_values(series, readings, left), terms)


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


def _fit_baseline(
    readings: TimedReadings, degree: int, cycles: list[Cycle]
) -> tuple[Terms, Floats, Floats]:
    """The terms, their weights, and their sum at each reading."""
    waves = tuple(wave for cycle in cycles for wave in cycle.waves)
    terms = Terms(readings.start, readings.span, degree, waves)
    weights = readings.regress(terms.rough)
    return terms, weights, readings.curve(terms.rough, weights)


def _tidy(cycle: Cycle, readings: TimedReadings) -> float:
    """The period, with the digits that keep its phase to 1e-4 turns or better over the record."""
    digits = 5 + int(np.log10(readings.span / cycle.period))
    return float(f"{cycle.period:.{digits}g}")


def _baseline_sentence(series: Series, baseline: Baseline, terms: Terms, weights: Floats) -> str:
    sizes = []
    if terms.trend:
        trend = Terms(0.0, 1.0, terms.trend, ())(np.linspace(0, 1, 101)) @ weights[: terms.trend]
        how = "moves the level" if terms.trend > 1 else "rises" if weights[0] > 0 else "falls"
        sizes.append(f"that {how} by about {amount(np.ptp(trend))} over the record")
    for period in dict.fromkeys(wave.period for wave in terms.waves):
        own = [False] * terms.trend + [wave.period == period for wave in terms.waves]
        swing = np.ptp(terms(terms.start + np.linspace(0, period, 101)) @ (weights * own))
        sizes.append(f"(about {amount(swing)} from low to high)")
    parts = map(" ".join, zip(named_parts(series, baseline), sizes, strict=True))
    return (
        f"The series has {listed(parts)}. A fit that ignores this gets the rates wrong: "
        f"give km.fit baseline={as_code(baseline)}."
    )


def _law_changes(waves: SlowWaves, returns: bool) -> dict[str, str]:
    if waves.level_p < STRICT_LEVEL:
        what = "its level moves slowly, though no trend or cycle can be told from mere wandering"
    elif waves.size_p < STRICT_LEVEL:
        what = "its steps are larger in some parts of the record than in others"
    elif returns and waves.pull_p < STRICT_LEVEL:
        what = "it returns to its usual level faster in some parts of the record than in others"
    else:
        return {}
    return {"change": f"The series is not steady (not stationary): {what}. {_SPLIT}"}
