"""The conclusion: what the series does, how far to trust that, and one thing to do next."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kmtoolkit._analyse.analysis import Results
from kmtoolkit._analyse.behaviour import Behaviour
from kmtoolkit._analyse.words import Answer

# With fewer, a correlation of 0.15 between successive steps is under 2.6 standard errors.
_FEW_PAIRS = 300
# A time with a larger relative error has a lopsided interval, which value ± error hides.
_LOOSE = 0.2
# From this many relaxation times a step, the sampling and an unknown sensor both matter much.
_SLOW = 0.3
_RATINGS = {
    "sound": "You can rely on these numbers.",
    "caution": "Take these numbers as a rough guide.",
    "stop": "These readings cannot show how the series moves.",
}
# The findings of the diagnosis that no part of the model allows for.
_NOT_MODELLED = ("series", "shape", "levels", "pile", "shift", "change", "sensor", "memory")
_REMEDIES = {
    "series": "If the values are angles, give their period= and analyse them again.",
    "independent": "To learn how it moves, take readings more often.",
    "too few": "To learn how it moves, record for longer.",
    "shape": "If the values are changes, such as returns, analyse their running sum.",
    "levels": "Record it with more digits.",
    "pile": "If the repeated value is no real reading, declare it with missing= and analyse again.",
    "sensor": "Check what you declared about the instrument, or leave it undeclared.",
    "shift": "Analyse the stretches between its shifts one by one.",
    "change": "Analyse the first and the second half of the record apart, and compare them.",
}


@dataclass(frozen=True)
class Verdict:
    """`level` is "sound", "caution" or "stop". `findings` go on from the `headline`."""

    level: str
    headline: str
    findings: tuple[str, ...]
    answers: tuple[Answer, ...]
    trust: str
    cautions: tuple[str, ...]
    allowances: tuple[str, ...]
    advice: str

    @property
    def rating(self) -> str:
        return _RATINGS[self.level]


def verdict(results: Results) -> Verdict:
    """Weigh the diagnosis and the fits."""
    behaviour = Behaviour(results)
    cautions = tuple(dict.fromkeys(filter(None, map(_plain, _cautions(results, behaviour)))))
    if not behaviour.shows_motion or results.series.problems:
        level, trust = "stop", "The figures above are plain summaries, which need no model."
    elif cautions:
        level, trust = "caution", "The number after ± is the likely error, but bear in mind:"
    else:
        level = "sound"
        trust = (
            "The model behind them passed every check. The number after ± is the likely error: "
            "the truth is seldom further off than twice that."
        )
    headline, *findings = behaviour.sentences
    if results.series.problems:
        trust = "The figures above are wrong if the values are angles."
    return Verdict(
        level,
        headline,
        tuple(findings),
        tuple(behaviour.answers),
        trust,
        cautions,
        tuple(_allowances(results, behaviour)),
        _advice(results, behaviour),
    )


def _plain(finding: str) -> str:
    """A finding without its technical asides, and without the sentences that are about code."""
    sentences = re.split(
        r"(?<=\.) (?=[A-Z]|km\.)", re.sub(r" \((it is|they are|not) [^)]*\)", "", finding)
    )
    return " ".join(s for s in sentences if not re.search(r"\bkm\.|\bs\.\w|fixed=", s))


def _loose_times(behaviour: Behaviour) -> list[Answer]:
    times = [a for a in behaviour.answers if a.unit == behaviour.labels.time_units]
    return [a for a in times if a.quantity.error > _LOOSE * a.quantity.value]


def _cautions(results: Results, behaviour: Behaviour) -> Iterator[str]:
    findings, fit = results.diagnosis.findings, results.fit
    yield from (findings[kind] for kind in _NOT_MODELLED if kind in findings)
    if fit is None:
        if results.diagnosis.recoverable:
            yield f"No model could be fitted. {results.failures.get('fits', '')}".strip()
        return
    if "jumps" in findings and not fit.process.jumps:
        yield "The series seems to make sudden jumps, which the model leaves out."
    if fit.rejected:
        own = [line for line in fit.differences if line not in findings.values()]
        own = [line for line in own if not ("memory" in line and "memory" in findings)]
        nearest = "The model is the nearest of those tried, but it does not match in every way."
        yield " ".join([nearest, *own[:1], "The errors were widened to allow for that."])
    if results.wanders:
        yield "A slow return to some level cannot be ruled out: only a longer record could show it."
    for answer in _loose_times(behaviour):
        yield f"The {answer.what.lower()} is known only loosely: it may well be {answer.range}."
    if results.diagnosis.pairs < _FEW_PAIRS:
        yield "The record is short, so the checks could miss a fault in the model."
    if not fit.rejected and not results.wanders and not _loose_times(behaviour):
        yield from (line for line in fit.problems if line not in findings.values())


def _allowances(results: Results, behaviour: Behaviour) -> Iterator[str]:
    """What was found or declared, and taken into account."""
    d, fit, labels = results.diagnosis, results.fit, behaviour.labels
    if count := len(results.faulty):
        readings = "1 faulty reading" if count == 1 else f"{count:,} faulty readings"
        yield f"{readings}, far from both neighbours: left out."
    if results.shift:
        yield "The shift of level: taken out before the rest was worked out."
    if behaviour.course:
        yield f"{behaviour.course.capitalize()}: measured, and kept apart from the chance motion."
    if fit is None:
        return
    declared = results.series.sensor
    # Beside other memory the diagnosis names no noise, though the fit may put much down to it.
    seen = d.other_memory or (d.sensor and d.sensor.noise)
    if fit.sensor.noise and (declared.noise or seen):
        yield (
            f"Measurement noise: the instrument adds an error of about "
            f"{labels.rough(fit.sensor.noise)} to each reading. The real motion is smoother."
        )
    if fit.sensor.exposure and (declared.exposure or (d.sensor and d.sensor.exposure)):
        exposure = fit.sensor.exposure
        span = (
            "the time since the one before"
            if isinstance(exposure, str)
            else labels.span(exposure, 2)
        )
        yield f"Averaging: each reading is like an average over {span}, which smooths the series."
    if "rounding" in d.findings:
        yield f"Rounding: the readings go in steps of {d.rounding:.3g}."
    if fit.process.jumps:
        yield "Jumps: kept apart from the small everyday changes."
    if d.tau_ratio > _SLOW:
        yield "Slow sampling: much happens between one reading and the next."


def _advice(results: Results, behaviour: Behaviour) -> str:
    d, fit = results.diagnosis, results.fit
    for kind, remedy in _REMEDIES.items():
        if kind in d.findings:
            return remedy
    if results.wanders:
        return "To learn whether anything pulls it back, record for several times as long."
    if not behaviour.shows_motion:
        return "Look at the reconstructed curves in the report, which need no formula."
    if _loose_times(behaviour) or d.pairs < _FEW_PAIRS:
        return "Record for longer: four times the length halves the errors."
    if "memory" in d.findings:
        return "Look for something else that acts on the series, and record that too."
    if fit and fit.rejected:
        return (
            "Compare the model with the reconstructed curves in the report, to see where it fails."
        )
    if not results.series.sensor.known and d.sensor is None and d.tau_ratio > _SLOW:
        return (
            "If you know that the instrument adds no noise and takes no averages, say so with "
            "sensor=km.Sensor(), which narrows the errors."
        )
    return "Quote the numbers above, each with its ± error."
