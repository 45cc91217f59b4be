"""The findings as a short paragraph: the sampling, the kind of series, and what to do next."""

from collections.abc import Mapping

import numpy as np

from kmtoolkit._diagnose.findings import RESOLVED_BELOW, Findings
from kmtoolkit._diagnose.problems import JUMP_REMEDY
from kmtoolkit._diagnose.words import as_code, named_parts, time_span
from kmtoolkit._support.wording import listed

_TRAITS = {
    "shape": "is unlike any that a drift and random kicks make",
    "levels": "takes only a few values",
    "pile": "piles up at one value",
    "shift": "shifts its level",
    "change": "changes along the record",
    "wandering": "wanders too slowly for this record to tell that from a trend",
    "faulty": "has faulty readings",
    "sensor": "does not match its declared sensor",
    "noise": "shows measurement noise",
    "averaging": "shows averaging by the sensor",
    "rounding": "is coarsely rounded",
    "memory": "has memory that no sensor explains",
    "jumps": "has jumps",
}


def description(found: Findings, findings: Mapping[str, str]) -> str:
    return " ".join([_sampling(found), *_behaviour(found, findings)])


def _sampling(found: Findings) -> str:
    series, time = found.series, found.acf.time
    interval = time_span(series, found.record.tau)
    apart = f"Samples are {'' if series.dt else 'on average '}{interval} apart"
    if found.regime == "independent":
        aside = (
            ""
            if found.changes.remainder is None
            else ", if its trend, cycle or shift is left aside,"
        )
        return (
            f"{apart} and{aside} as good as independent: they show where the series lies, but not "
            "how it moves."
        )
    if found.regime == "too few":
        return f"{apart}, and too few to tell whether each depends on the one before."
    if np.isnan(time):
        return f"{apart}, and no time can be given in which the series forgets its past."
    forgets = "does not forget its past within the record"
    if time < found.record.tau * found.record.pairs / 2:
        doubt = "" if found.acf.returns else " or more"
        forgets = f"forgets its past in about {time_span(series, time, 2)}{doubt}"
    if found.tau_ratio > max(2 * found.record.tau / time, RESOLVED_BELOW):
        fast = time_span(series, found.record.tau / found.tau_ratio, 2)
        forgets += f", though small changes fade in about {fast}"
    kind = "is fine enough to follow it"
    if found.regime == "coarse":
        kind = "is coarse: it misses part of the motion"
    return f"{apart}, and the series {forgets}. So the sampling {kind}."


def _behaviour(found: Findings, findings: Mapping[str, str]) -> list[str]:
    traits = [_TRAITS[kind] for kind in findings if kind in _TRAITS]
    if baseline := found.changes.baseline:
        traits.insert(0, f"has {listed(named_parts(found.series, baseline))}")
    said = []
    if traits:
        said.append(f"The series {listed(traits)}.")
    elif found.markov is not None and found.dependent:
        untested = ", though jumps cannot be ruled out" if found.jumps is None else ""
        through = ", and read through the declared sensor" if found.sensor else ""
        said.append(
            "It behaves like a diffusion, moved by a push that depends only on its value and by "
            f"small random kicks{through}{untested}."
        )
    if found.markov is None and found.dependent and not found.steps.noiseless:
        said.append("The data cannot tell whether earlier values matter, beyond the latest.")
    if "rounding" not in findings and found.rounded:
        said.append(f"The values are rounded to steps of {found.ties.rounding:.3g}.")
    if found.relaxing:
        said.append("The runs start away from their usual level, which does no harm.")
    return said


def advice(found: Findings, findings: Mapping[str, str]) -> str:
    """The one thing to do next: the remedy for the finding that stands in the way of the others."""
    baseline = found.changes.baseline
    if found.regime == "independent":
        return "To learn how it moves, sample more often."
    if found.regime == "too few":
        return "To find out, record for longer."
    if not found.recoverable:
        return "No drift and diffusion can be recovered from it."
    remedies = {
        "series": "If the values are angles, give their period= and diagnose them again.",
        "pile": "If the repeated value is no reading, declare it with missing=.",
        "faulty": "Go on with km.diagnose(s).cleaned, the series without the faulty readings.",
        "baseline": baseline and f"Fit it with baseline={as_code(baseline)}.",
        "shift": "Fit the two sides of the shift apart, each taken with s.between.",
        "sensor": "Correct the sensor=, or leave it out.",
        "change": "Fit the parts of s.split(4), and compare them.",
        "jumps": JUMP_REMEDY,
        "wandering": "The size of its kicks can be estimated. For the rest, record for longer.",
        "memory": "You can use km.fit or km.reconstruct, but take the result as approximate.",
    }
    if remedy := next((remedies[kind] for kind in remedies if kind in findings), None):
        return remedy
    declared = found.series.sensor
    if found.sensor or declared.noise or declared.exposure or "rounding" in findings:
        return "Use km.fit or km.reconstruct, which allow for the sensor."
    if not found.series.dt:
        return "The times are irregular: use km.fit or km.reconstruct, which take each interval."
    if found.regime == "resolved":
        return "The plain estimates of km.estimate will be close to the truth."
    return (
        "km.estimate would be biased: use km.fit or km.reconstruct, which allow for the interval."
    )
