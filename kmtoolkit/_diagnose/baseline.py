"""Fits the trend and the cycles that were found, takes them out, and says what they are."""

from dataclasses import dataclass, replace

import numpy as np

from kmtoolkit._diagnose.cycles import EXACT_BELOW, Cycle
from kmtoolkit._diagnose.stationarity import terms_matter
from kmtoolkit._diagnose.timed import TimedReadings
from kmtoolkit._diagnose.words import amount, as_code, named_parts
from kmtoolkit._series import Series
from kmtoolkit._series.baseline import Baseline, Terms
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.wording import listed

_POINTS = np.linspace(0, 1, 101)  # At which a trend or a cycle is measured.


@dataclass(frozen=True)
class FoundBaseline:
    """`left` is the values of the readings without it, and `remainder` the series without it.

    `remainder` is None if the baseline is all that there is.
    """

    form: Baseline
    sentence: str
    p: float
    left: Floats
    remainder: Series | None


def take_out(
    series: Series, readings: TimedReadings, degree: int, cycles: list[Cycle]
) -> FoundBaseline:
    """Fit a polynomial of this degree and the cycles together."""
    form = Baseline(degree, [cycle.name or _tidy(cycle.period, readings.span) for cycle in cycles])
    waves = tuple(wave for cycle in cycles for wave in cycle.waves)
    terms = Terms(readings.start, readings.span, degree, waves)
    weights = readings.regress(terms.rough)
    curve = readings.curve(terms.rough, weights)
    left, remainder = readings.values - curve, None
    if left.std() > EXACT_BELOW:
        flat = series.flat.copy()
        flat[readings.present] -= readings.scale * curve.astype(float)
        remainder = series.with_values(flat)
    fundamentals = replace(terms, waves=tuple(wave for wave in waves if wave.harmonic == 1))
    sentence = _sentence(series, form, terms, weights * readings.scale)
    return FoundBaseline(form, sentence, terms_matter(series, fundamentals), left, remainder)


def _tidy(period: float, span: float) -> float:
    """The period, with the digits that keep its phase to a thousandth of a turn over the record."""
    digits = 5 + int(np.log10(span / period))
    return float(f"{period:.{digits}g}")


def _sentence(series: Series, form: Baseline, terms: Terms, weights: Floats) -> str:
    periods = np.array([0.0] * terms.trend + [wave.period for wave in terms.waves])
    sizes = []
    for period in dict.fromkeys(periods):
        times = terms.start + (period or terms.span) * _POINTS
        size = amount(np.ptp(terms(times) @ (weights * (periods == period))))
        if period:
            sizes.append(f"(about {size} from low to high)")
        else:
            how = "moves the level" if terms.trend > 1 else "rises" if weights[0] > 0 else "falls"
            sizes.append(f"that {how} by about {size} over the record")
    parts = map(" ".join, zip(named_parts(series, form), sizes, strict=True))
    return (
        f"The series has {listed(parts)}. A fit that ignores this gets the rates wrong: "
        f"give km.fit baseline={as_code(form)}."
    )
