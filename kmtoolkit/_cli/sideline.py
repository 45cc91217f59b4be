"""A second process, which draws the figures that need no fit while the first one fits."""

import multiprocessing
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from kmtoolkit._support.threads import cores
lazy from kmtoolkit._analyse.analysis import Results
lazy from kmtoolkit._report import figures

_PARTS = ("series", "reconstruction", "diagnosis")
# The second process holds a copy of the data, which for larger files costs more than it saves.
_LARGEST_FILE = 10**7


@contextmanager
def sideline(source: Path, wanted: bool) -> Iterator[Callable[[Results], figures.Figures]]:
    """Gives a function that returns the figures of an analysis.

    Enter it early, so that the second process loads its libraries while the first one does.
    """
    small = source.is_file() and source.stat().st_size < _LARGEST_FILE
    if not (wanted and small and cores() > 1):
        yield lambda analysis: figures.figures(analysis)
        return
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_draw, args=(theirs,), daemon=True)
    process.start()
    theirs.close()

    def draw(analysis: Results) -> figures.Figures:
        job = analysis.series, analysis.given_baseline
        # The pipe holds little, and the other end may still be loading.
        threading.Thread(target=_send, args=(ours, job), daemon=True).start()
        drawn = figures.figures(analysis, [p for p in figures.PARTS if p not in _PARTS])
        try:
            more, analysis.reconstruction, failures = ours.recv()
        except EOFError, OSError:
            more, failures = figures.figures(analysis, _PARTS), {}
        analysis.failures |= failures
        return drawn | more

    try:
        yield draw
    finally:
        process.kill()
        process.join()


def _send(pipe: Connection, job: object) -> None:
    with suppress(OSError):
        pipe.send(job)


def _draw(pipe: Connection) -> None:
    """The second process. If it fails, it says nothing, and the first one does its work."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        draw, analyse = figures.figures, Results
        series, baseline = pipe.recv()
        analysis = analyse(series, None, baseline, lambda _: None)
        pipe.send((draw(analysis, _PARTS), analysis.reconstruction, analysis.failures))
