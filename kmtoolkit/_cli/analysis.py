"""``kmtoolkit analyse``: from a file to a verdict, a page and the numbers."""

import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

lazy import pyarrow as pa

import kmtoolkit as km
from kmtoolkit._cli import terminal
from kmtoolkit._cli.sideline import sideline
from kmtoolkit._support.output import SIGNATURE, Destination
lazy from kmtoolkit._report import numbers, page
lazy from kmtoolkit._support import checks

_READING = (
    *("column", "time", "dt", "time_unit", "missing", "period", "age", "time_format", "time_zone"),
    *("clock", "dayfirst", "decimal", "encoding", "sheet", "run", "sensor"),
)


def run(a: Namespace) -> None:
    source = Path(a.file).expanduser()
    with sideline(source, wanted=a.standalone and bool(a.output or not a.json)) as draw:
        _run(a, source, draw)


def _run(a: Namespace, source: Path, draw: Callable[[km.Analysis], Any]) -> None:
    default = None if a.json else f"{source.stem}-report.html"
    to_page = Destination.checked(a.output or default, keep=[source])
    to_json = Destination.checked(a.json, keep=[source], beside=to_page)
    candidates, typed = _candidates(a)
    baseline = None if a.trend is None and not a.cycle else km.Baseline(a.trend or 0, a.cycle or ())
    terminal.status(f"Reading {source.name} ...")
    series, reading = _series(a, source)
    # Arrow would otherwise keep the memory that the text took.
    pa.default_memory_pool().release_unused()
    progress = (lambda _: None) if a.quiet else terminal.Progress()
    try:
        analysis = km.Analysis(series, candidates, baseline, progress)
    except km.InputError as error:
        raise km.InputError(f"{source.name}: {error}") from None

    if to_page:
        arguments = ["s"] + [f"[{', '.join(typed)}]"] * bool(typed)
        arguments += [f"baseline=km.{baseline}"] if baseline else []
        python = f"s = {reading}\na = km.analyse({', '.join(arguments)})"
        drawn = draw(analysis)
        body = page.report(
            analysis, analysis.summary, drawn, source.name, python, terminal.with_flags
        )
        to_page.write([page.document(analysis, body, source.name)], replaces=SIGNATURE)
    if to_json:
        content = analysis.to_dict() | {"file": source.name}
        to_json.write([numbers.json(content)], replaces=SIGNATURE)
    targets = [target for target in (to_page, to_json) if target]
    verdict = terminal.wrapped(terminal.with_flags(analysis.verdict))
    terminal.status("")
    print(verdict, file=sys.stderr if any(t.is_stdout for t in targets) else sys.stdout, flush=True)
    for target in targets:
        terminal.say(target.receipt)


def _candidates(a: Namespace) -> tuple[list[km.Process] | None, list[str]]:
    """The processes to try, and each as it is typed in Python."""
    names = ",".join(a.processes or []).replace(",", " ").split()
    candidates, typed = [km.process(name) for name in names], list(map(repr, names))
    if a.diffusion is not None and a.drift is None:
        raise km.InputError("--diffusion needs --drift too, as in --drift 'b - a*x'.")
    if a.drift is not None:
        diffusion = "C" if a.diffusion is None else a.diffusion
        candidates.append(km.model(a.drift, diffusion))
        typed.append(f"km.model({a.drift!r}, {diffusion!r})")
    return candidates or None, typed


def _series(a: Namespace, source: Path) -> tuple[km.Series, str]:
    """The series, and the Python that gives it."""
    given: dict[str, Any] = vars(a) | {"missing": a.missing or (() if a.keep_all else None)}
    given["sensor"] = _sensor(a)
    options = {name: given[name] for name in _READING if given[name] is not None}
    series = km.read(source, **options)
    arguments = [repr(source.name), *(f"{name}={value!r}" for name, value in options.items())]
    reading = f"km.read({', '.join(arguments)})".replace("sensor=Sensor(", "sensor=km.Sensor(")
    if a.thin is None:
        return series, reading
    return series.thin(checks.whole("--thin", a.thin)), f"{reading}.thin({a.thin:.0f})"


def _sensor(a: Namespace) -> km.Sensor | None:
    """What is declared of the sensor. A part that is not declared is fitted."""
    if not a.exact:
        return None if a.noise is None and a.exposure is None else km.Sensor(a.noise, a.exposure)
    if a.noise or a.exposure:
        raise km.InputError(
            "--exact means no noise and no averaging. To declare only one of them absent, give "
            "--noise 0 or --exposure 0 in its place."
        )
    return km.Sensor()
