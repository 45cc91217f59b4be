"""Finds the cycles of a series one by one, each in what those before it leave."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from kmtoolkit._diagnose.level import SLOW_TURNS, SlowMotion
from kmtoolkit._diagnose.spectrum import FEWEST_TURNS, Spectrum
from kmtoolkit._diagnose.stationarity import terms_matter
from kmtoolkit._diagnose.timed import Design, TimedReadings
from kmtoolkit._series import Series
from kmtoolkit._series.baseline import NAMED_PERIODS, Terms, Wave
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

# The chances of a false line: anywhere in the spectrum, and at a period that is given beforehand.
SEARCH_LEVEL = 0.002
KNOWN_LEVEL = 0.0005
MOST_CYCLES = 4
MOST_HARMONICS = 24
_FEWEST_TIMES = 32
_LENIENCE = 10  # The second opinion may be this much less sure than the first.
_FEWEST_NAMED_TURNS = 1.1
_LONG_WAVES = np.arange(1.6, FEWEST_TURNS + 0.25, 0.1)  # Too few turns to make a line.
_REPEATS = 1.9  # With fewer turns, even a wave of known period must prove that it is no trend.
_LOW_HARMONICS = 6  # A line this many times as fast as a cycle, or fewer, is taken as part of it.
EXACT_BELOW = 1e-5  # What is left of the values beyond this is the rounding of the arithmetic.


@dataclass(frozen=True)
class Cycle:
    """A period in the series' unit of time, its name if it has one, and its number of waves."""

    period: float
    name: str | None = None
    harmonics: int = 1

    @property
    def waves(self) -> list[Wave]:
        orders = range(1, self.harmonics + 1)
        return [Wave(self.period, order, sine) for order in orders for sine in (False, True)]


def find_cycles(series: Series, readings: TimedReadings) -> tuple[list[Cycle], Floats]:
    """The cycles, and the values of the readings without them."""
    cycles: list[Cycle] = []
    left = readings.values
    if readings.span < _FEWEST_TIMES * readings.interval:
        return cycles, left
    for _ in range(3 * MOST_CYCLES):
        spectrum = Spectrum(readings, left)
        more = [_with_harmonics(cycle, spectrum, readings.span) for cycle in cycles]
        for cycle, level in _candidates(series, readings, spectrum, SlowMotion(readings, left)):
            extended = _joined(more, cycle, readings.span)
            if extended != more and (level is None or _steps_p(readings, left, cycle) < level):
                more = extended
                break
        if more == cycles:
            break
        cycles, left = _fitted(readings, more)
        if left.std() < EXACT_BELOW:
            break
    return cycles, left


def _steps_p(readings: TimedReadings, left: Floats, cycle: Cycle) -> float:
    """A second opinion on a line: whether it helps to predict a step, given the value."""
    terms = Terms(readings.start, readings.span, 0, tuple(cycle.waves))
    return terms_matter(readings.as_series(left), terms)


def _candidates(
    series: Series, readings: TimedReadings, spectrum: Spectrum, slow: SlowMotion
) -> Iterator[tuple[Cycle, float | None]]:
    """The lines that stand out, each with the level that a second opinion must reach, if any."""
    span, named = float(readings.span), []
    for name in NAMED_PERIODS:
        with suppress(InputError):  # The series has no calendar.
            named.append(Cycle(series.duration(name), name))
    named = [c for c in named if _FEWEST_NAMED_TURNS <= span / c.period <= spectrum.fastest]

    def judged(cycle: Cycle, level: float) -> Iterator[tuple[Cycle, float | None]]:
        turns = span / cycle.period
        if spectrum.height(np.array([turns]))[1][0] < level:
            yield cycle, None if spectrum.faithful else _LENIENCE * level
        elif turns <= SLOW_TURNS and slow.wave_p(turns) < level:
            # A slow line has few neighbours in the spectrum, so a model of them is the keener test.
            yield cycle, _LENIENCE * level

    for fastest in (np.inf, SLOW_TURNS):
        if line := spectrum.strongest(fastest):
            turns, height = line
            # About four standard errors of the frequency, and a little for the grid.
            slack = 0.1 + 1.6 / np.sqrt(height)
            near = [cycle for cycle in named if abs(span / cycle.period - turns) < slack]
            for cycle, level in judged(Cycle(span / turns), SEARCH_LEVEL / spectrum.trials(turns)):
                yield near[0] if near else cycle, level
    long: dict[float, Cycle] = {span / c.period: c for c in named if span / c.period < _REPEATS}
    for cycle in named:
        if cycle not in long.values():
            yield from judged(cycle, KNOWN_LEVEL)
    if long_turns := slow.long_wave(list(long), _LONG_WAVES):
        yield long.get(long_turns, Cycle(span / long_turns)), KNOWN_LEVEL


def _with_harmonics(cycle: Cycle, spectrum: Spectrum, span: float) -> Cycle:
    """The cycle with as many waves as show in the spectrum."""
    orders = np.arange(cycle.harmonics + 1, MOST_HARMONICS + 1)
    orders = orders[orders * span / cycle.period <= spectrum.fastest + 2]
    clear = spectrum.height(orders * span / cycle.period)[1] < KNOWN_LEVEL
    return replace(cycle, harmonics=int(orders[clear].max(initial=cycle.harmonics)))


def _order(fast: Cycle, slow: Cycle, span: float) -> int:
    """Which harmonic of `slow` the period of `fast` is, or 0 if the record tells them apart."""
    order = round(slow.period / fast.period)
    miss = abs(span / fast.period - order * span / slow.period)
    if order <= 1:
        return int(abs(span / fast.period - span / slow.period) < 1)
    # A cycle with sharp corners has harmonics without end.
    within = order <= _LOW_HARMONICS or slow.harmonics > _LOW_HARMONICS
    return order if within and miss < min(0.2 + 0.1 * order, 0.6) else 0


def _joined(cycles: list[Cycle], new: Cycle, span: float) -> list[Cycle]:
    """The cycles with one more line, slowest first. A harmonic becomes part of its cycle."""
    if any(_order(new, old, span) == 1 for old in cycles):
        return cycles
    joined: list[Cycle] = []
    for cycle in sorted([*cycles, new], key=lambda cycle: -cycle.period):
        orders = [0 if cycle.name else _order(cycle, slow, span) for slow in joined]
        if not any(orders):
            joined.append(cycle)
            continue
        i = int(np.flatnonzero(orders)[-1])
        slow = joined[i]
        # A period that has been refined is better than that of the new line.
        period = orders[i] * cycle.period if slow is new and not new.name else slow.period
        harmonics = min(max(slow.harmonics, orders[i] * cycle.harmonics), MOST_HARMONICS)
        joined[i] = Cycle(period, slow.name, harmonics)
    return joined if len(joined) <= MOST_CYCLES else cycles


def _fitted(readings: TimedReadings, cycles: list[Cycle]) -> tuple[list[Cycle], Floats]:
    """Fit the waves, and refine the periods that have no name by a Gauss-Newton step."""
    waves = [wave for cycle in cycles for wave in cycle.waves]
    # A trend is fitted too, lest it pull the periods. A parabola could pass for a long wave.
    degree = 1 if readings.span / cycles[0].period < FEWEST_TURNS else 2
    terms = Terms(readings.start, readings.span, degree, tuple(waves))
    design: Design = terms.rough
    weights = readings.regress(design)
    if free := [cycle for cycle in cycles if not cycle.name]:
        slopes = np.array([_slope(terms, weights, cycle) for cycle in free], dtype=np.float32)

        def design(times: Floats) -> Floats:
            rows = terms.rough(times).T
            # The first term is the time, from -1 to 1.
            return np.vstack([rows, slopes @ rows * rows[0]]).T

        weights = readings.regress(design)
        extra = dict(zip(free, np.clip(weights[terms.size :], -0.5, 0.5), strict=True))
        cycles = [
            replace(cycle, period=1 / (1 / cycle.period + extra[cycle] / readings.span))
            if cycle in extra
            else cycle
            for cycle in cycles
        ]
    weights[:degree] = 0.0
    return cycles, readings.values - readings.curve(design, weights)


def _slope(terms: Terms, weights: Floats, cycle: Cycle) -> Floats:
    """The weights of the cycle's derivative by its phase, for half a turn."""
    slope = np.zeros(terms.size)
    for i, wave in enumerate(terms.waves, terms.trend):
        if wave.period == cycle.period and wave.sine:
            slope[i - 1 : i + 1] = np.pi * wave.harmonic * np.array([weights[i], -weights[i - 1]])
    return slope
