"""The table of a diagnosis: one check a row, each with an answer in words."""

from collections.abc import Mapping

import numpy as np

from kmtoolkit._diagnose.findings import Findings
from kmtoolkit._diagnose.problems import averaged
from kmtoolkit._diagnose.words import amount, named_parts, time_span
from kmtoolkit._support.wording import listed

_NONE, _UNKNOWN = "none found", "cannot tell"
_SAMPLING = {
    "resolved": "fine enough to follow the motion (resolved)",
    "coarse": "coarse: much happens between samples",
    "independent": "too slow: the samples are independent",
    "too few": f"{_UNKNOWN}: too few samples",
}


def summary(found: Findings, findings: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    series, baseline = found.series, found.changes.baseline
    interval = time_span(series, found.record.tau) + ("" if series.dt else " on average")
    wanders = "wandering" in findings or np.isnan(found.changes.p)
    trend = f"{_UNKNOWN} from wandering" if wanders else _NONE
    other = "the level shifts" if "shift" in findings else "found" if "change" in findings else None
    faulty = len(found.faults.faulty)
    return (
        ("time between samples", interval),
        ("time to forget the past", _memory_time(found)),
        ("sampling", _SAMPLING[found.regime]),
        ("trend or cycle", listed(named_parts(series, baseline)) if baseline else trend),
        ("other change over time", other or (_UNKNOWN if wanders else _NONE)),
        ("sensor effects", _sensor(found)),
        ("other memory", _answer(None if found.markov is None else found.other_memory)),
        ("jumps", _answer(found.jumps)),
        ("faulty readings", f"{faulty:,}" if faulty else _NONE if found.dependent else _UNKNOWN),
    )


def _answer(finding: bool | None) -> str:
    return _UNKNOWN if finding is None else "found" if finding else _NONE


def _memory_time(found: Findings) -> str:
    if np.isnan(found.acf.time):
        return "less than one interval" if found.regime == "independent" else _UNKNOWN
    if found.acf.time >= found.record.tau * found.record.pairs / 2:
        return "too long for the record to show"
    time = time_span(found.series, found.acf.time, 2)
    return f"about {time}" if found.acf.returns else f"about {time}, or much longer"


def _sensor(found: Findings) -> str:
    parts = []
    if (sensor := found.sensor) and sensor.noise:
        parts.append(f"noise of about {amount(sensor.noise)}")
    if found.signs.exposure:
        parts.append(averaged(found))
    if found.rounded:
        parts.append(f"rounding to steps of {found.ties.rounding:.3g}")
    if parts:
        return listed(parts)
    return _NONE if found.markov is not None and found.acf.time > 0 else _UNKNOWN
