"""Each reason not to analyse the readings as a plain diffusion: what was seen, and what to do."""

import numpy as np

from kmtoolkit._diagnose.findings import Findings
from kmtoolkit._diagnose.markov import CLEAR_SCORE
from kmtoolkit._diagnose.timescale import LEAST_CORRELATION_TIMES
from kmtoolkit._diagnose.words import amount, moment, time_span
from kmtoolkit._support.wording import listed

_FAULTS_NAMED = 3
_FIT_ALLOWS = "km.fit and km.reconstruct allow for it, but km.estimate does not."
JUMP_REMEDY = "Fit a process with jumps, such as jump_ou, or add km.Jumps to your own."


def problems(found: Findings) -> frozendict[str, str]:
    """A sentence or two for each kind of finding."""
    sentences = {
        "series": " ".join(found.series.problems),
        found.regime: None if found.dependent else found.independence.problem,
        "shape": _shape(found),
        "levels": _levels(found),
        "pile": _pile(found),
        **found.changes.findings,
        "wandering": _wandering(found),
        "faulty": _faulty(found),
        "sensor": _wrong_sensor(found),
        "noise": _noise(found),
        "averaging": _averaging(found),
        "rounding": _rounding(found),
        "memory": _memory(found),
        "jumps": _jumps(found),
    }
    return frozendict({kind: sentence for kind, sentence in sentences.items() if sentence})


def _shape(found: Findings) -> str | None:
    if found.steps.noiseless:
        return "Each value follows exactly from the one before, so there is no noise to estimate."
    if found.independence.anticorrelated:
        return (
            "High and low values tend to alternate (they are anticorrelated), which no drift and "
            "random kicks can make. If the values are changes, analyse their running sum."
        )
    if found.independence.not_monotone:
        return (
            "Each value depends on the one before, but a high one is hardly more often followed "
            "by a high one. If the values are changes, such as returns, analyse their running sum."
        )
    return None


def _levels(found: Findings) -> str | None:
    if not found.ties.discrete:
        return None
    return (
        f"The series takes only {found.ties.levels} distinct values, too few to show how it "
        "moves. Record it with more digits, or model it as switching between states."
    )


def _pile(found: Findings) -> str | None:
    if found.ties.discrete or not found.ties.share:
        return None
    return (
        f"{found.ties.share:.0%} of the values are exactly {found.ties.pile:g}, as when a sensor "
        "is at its limit or empty rows were filled in. If they are not real readings, declare "
        f"them with missing={found.ties.pile:g}."
    )


def _wandering(found: Findings) -> str | None:
    if found.acf.returns or not found.dependent or found.steps.noiseless:
        return None
    count = found.record.tau * found.record.pairs / found.acf.time
    seen = "The series shows no clear return to a usual level"
    if 2 <= count <= LEAST_CORRELATION_TIMES:
        seen = f"The record lasts only about {count:.0f} times as long as the series' memory"
    if found.changes.baseline and found.changes.baseline.trend:
        return (
            "Even without its trend the series wanders slowly, so the trend's size and shape are "
            "uncertain, and so is what pulls the series back: record for longer."
        )
    return (
        f"{seen}, so a trend cannot be told from slow wandering, such as that of a random walk. "
        "It is too short to show what pulls the series back, if anything does: record for longer."
    )


def _faulty(found: Findings) -> str | None:
    places = found.faults.faulty
    if len(places) == 0:
        return None
    times = [moment(found.series, place) for place in places[:_FAULTS_NAMED]]
    if len(places) == 1:
        which = f"The reading at {times[0]} lies"
    else:
        more = [f"{len(places) - len(times):,} more"] if len(places) > len(times) else []
        which = f"{len(places):,} readings (at {listed(times + more)}) lie"
    return (
        f"{which} far from both neighbours, and the series is back at once. Such outliers are "
        "faulty readings, and no part of the process. km.diagnose(s).cleaned leaves them out."
    )


def _wrong_sensor(found: Findings) -> str | None:
    signs, declared = found.signs, found.series.sensor
    if not signs.excess:
        return None
    if signs.noise:
        seen = f"measurement noise of about {amount(signs.noise)}"
    else:
        seen = averaged(found) if signs.exposure else "neither noise nor averaging"
    said = "to be exact" if declared.exact else f"as km.{declared}"
    return (
        f"The readings were declared {said}, but they show {seen}. Check the declaration, or "
        "leave out sensor= so that a fit finds the sensor itself."
    )


def _noise(found: Findings) -> str | None:
    if not found.signs.noise or found.signs.excess or found.series.sensor.noise:
        return None
    return (
        f"Each step tends to undo the last, as with measurement noise of about "
        f"{amount(found.signs.noise)} (its standard deviation), or with motion too fast for the "
        f"sampling. That makes the series look quicker and rougher than it is. {_FIT_ALLOWS}"
    )


def averaged(found: Findings) -> str:
    """Such as "averaging over the whole interval"."""
    length = time_span(found.series, found.signs.exposure * found.steps.record.tau, 2)
    return f"averaging over {'the whole interval' if found.signs.exposure == 1 else length}"


def _averaging(found: Findings) -> str | None:
    if not found.signs.exposure or found.signs.excess or found.series.sensor.exposure:
        return None
    return (
        f"Each step tends to continue the last, as with a sensor's {averaged(found)} (its "
        "exposure), or with a brief inertia. That makes the series look slower and smoother than "
        f"it is. {_FIT_ALLOWS}"
    )


def _rounding(found: Findings) -> str | None:
    if found.steps.record.lag == 1 or found.ties.discrete:
        return None
    return (
        f"The values are rounded to steps of {found.ties.rounding:.3g}, which hides much of the "
        f"change from one sample to the next. {_FIT_ALLOWS}"
    )


def _memory(found: Findings) -> str | None:
    if not found.other_memory:
        return None
    memory = found.memory
    if memory.sizes_cluster:
        how = "large steps come in clusters, so there are calm and rough spells"
    elif memory.z < -CLEAR_SCORE:
        how = "a step tends to continue the last, as with inertia, smoothing or an oscillation"
    elif memory.z > CLEAR_SCORE:
        how = "steps tend to undo earlier ones, as when a fast and a slow motion add up"
    else:
        how = "earlier values help to predict the next"
    return (
        f"The series has memory that no sensor explains (it is not Markov): {how}. "
        "Something that was not recorded acts on it, so any model of it alone is approximate."
    )


def _jumps(found: Findings) -> str | None:
    if not found.jumps:
        return None
    if np.isnan(found.pawula.p):
        seen = "it leaves its usual level more suddenly than it comes back"
    elif found.pawula.outlier:
        seen = f"one step is {found.pawula.outlier:.0f} times the usual size"
    else:
        seen = "very large steps are more common than small random kicks can explain"
    return f"The series has jumps: {seen}. {JUMP_REMEDY}"
