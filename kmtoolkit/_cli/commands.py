"""One function for each command. It returns the exit status, or None for success."""

from argparse import Namespace
from itertools import chain

import numpy as np

import kmtoolkit as km
from kmtoolkit._cli import terminal
from kmtoolkit._support import checks
from kmtoolkit._support.output import Destination, csv_chunks
lazy from kmtoolkit._cli import analysis

_MAX_POINTS = 10**6


def analyse(a: Namespace) -> None:
    analysis.run(a)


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
    terminal.say(target.receipt)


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
    terminal.say(target.receipt)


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
