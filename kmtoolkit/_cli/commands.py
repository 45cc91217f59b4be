"""One function for each command. It returns the exit status, or None for success."""

import sys
from argparse import Namespace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import kmtoolkit as km
from kmtoolkit._cli import terminal
from kmtoolkit._cli.output import Destination, csv_chunks
from kmtoolkit._support import checks

_READING = (
    *("column", "time", "dt", "time_unit", "missing", "period", "age"),
    *("dayfirst", "decimal", "encoding", "sheet", "run", "time_format", "time_zone", "clock"),
)
_MAX_POINTS = 10**6


def analyse(a: Namespace) -> None:
    source = Path(a.file).expanduser()
    default = None if a.json else f"{source.stem}-report.html"
    page = Destination.checked(a.output or default, keep=[source])
    numbers = Destination.checked(a.json, keep=[source], beside=page)
    terminal.status(f"Reading {source.name} ...")
    names = ",".join(a.processes or []).replace(",", " ").split()
    candidates = [km.process(name) for name in names] or None
    given: dict[str, Any] = vars(a) | {"missing": a.missing or (() if a.keep_all else None)}
    options = {name: given[name] for name in _READING if given[name] is not None}
    series = km.read(source, **options)
    arguments = [repr(source.name), *(f"{name}={value!r}" for name, value in options.items())]
    reading = f"km.read({', '.join(arguments)})"
    if a.thin is not None:
        series = series.thin(checks.whole("--thin", a.thin))
        reading += f".thin({a.thin:.0f})"

    from kmtoolkit import _report

    progress = (lambda _: None) if a.quiet else terminal.progress
    terminal.status("Diagnosing ...")
    analysis = _report.analyse(series, source.name, candidates, progress)
    if page:
        progress("Drawing the report")
        page.write(
            [_report.html(analysis, terminal.with_flags, reading)], replaces=_report.SIGNATURE
        )
    if numbers:
        numbers.write([_report.json(analysis)], replaces=_report.SIGNATURE)
    piped = any(target.is_stdout for target in (page, numbers) if target)
    terminal.status("")
    verdict = terminal.with_flags(_report.verdict(analysis).text())
    print(terminal.wrapped(verdict), file=sys.stderr if piped else sys.stdout, flush=True)
    for target in filter(None, (page, numbers)):
        target.announce()


def processes(_: Namespace) -> None:
    print(km.processes())


def _process(a: Namespace) -> km.Process:
    return km.process(a.name, **dict([*a.values, *a.parameter]))


def coefficients(a: Namespace) -> None:
    target, p = Destination(a.output), _process(a)
    if a.x0:
        x0 = np.array(list(chain(*a.x0)))
    else:
        try:
            low, high = a.range or km.stationary(p).quantile([0.005, 0.995])
        except km.NotAvailable as error:
            raise km.InputError(f"{error} Give --range or --x0.") from None
        low, high = (checks.number("range", end) for end in (low, high))
        x0 = np.linspace(low, high, checks.whole("points", a.points, 1, _MAX_POINTS))
    c = km.coefficients(p, x0, a.tau, list(chain(*a.orders)), a.method)
    target.write(csv_chunks([c._columns()]))
    for problem in c.problems:
        terminal.say(f"Problem: {problem}")
    target.announce()


def simulate(a: Namespace) -> None:
    target, p = Destination(a.output), _process(a)
    seed = None if a.seed is None else checks.whole("seed", a.seed, 0)
    s = km.simulate(p, a.n, a.dt, rng=seed, paths=a.paths, x0=a.x0, step=a.step, scheme=a.scheme)
    # Rounding writes 0.3 in place of 0.30000000000000004.
    digits = 13 - int(np.log10(a.dt * a.n))

    def block(start: int) -> dict[str, np.ndarray]:
        x = s.flat[start : start + 10**6]
        run, step = np.divmod(start + np.arange(len(x)), int(a.n))
        time = np.round(step * a.dt, digits) if 0 < digits < 22 else step * a.dt
        return {"time": time, "x": x} | ({"run": run} if a.paths else {})

    target.write(csv_chunks(map(block, range(0, s.size, 10**6))))
    for remark in (*s.notes, *s.problems):
        terminal.say(remark)
    target.announce()


def new_plugin(a: Namespace) -> None:
    from kmtoolkit._authoring import scaffold

    folder = scaffold.new_plugin(a.name)
    print(f"Wrote {folder}. Install it and check it with:\n")
    print(f"    pip install -e ./{folder.name}\n    kmtoolkit check {a.name}")


def check(a: Namespace) -> int:
    registry = km.processes()
    if a.name in registry.failures:
        raise km.InputError(registry.failures[a.name])
    try:
        p = registry[a.name]
    except km.InputError as error:
        # A plugin that fails to load never got to say which processes it has.
        raise km.InputError(" ".join([str(error), *registry.problems])) from None
    terminal.status(f"Checking {a.name} ...")
    try:
        report = km.testing.check_process(p)
    except km.testing.CheckFailed as error:
        terminal.say(str(error))
        return 1
    terminal.status("")
    print(report)
    return 0
