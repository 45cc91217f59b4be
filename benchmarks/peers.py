"""Time, peak memory and accuracy of kmtoolkit and its peers, in one run: `make bench`.

Each contender gets a fresh process. Its first call is reported apart from the warm ones.
"""

import argparse
import contextlib
import io
import multiprocessing
import os
import platform
import re
import statistics
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jobs import (
    commands,
    diagnosis,
    estimation,
    fitting,
    reading,
    reconstruction,
    sensors,
    simulation,
    theory,
)

JOBS = [
    job
    for part in (
        estimation,
        simulation,
        theory,
        fitting,
        diagnosis,
        sensors,
        reading,
        reconstruction,
        commands,
    )
    for job in part.JOBS
]
PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "kramersmoyal",
    "diffrax",
    "pymle-diffusion",
    "statsmodels",
    "jumpdiff",
)
ROUNDS, LEAST_ROUNDS, PATIENCE = 9, 3, 10
QUICK = 1, 1.0


@dataclass(frozen=True)
class Measured:
    first: float
    warm: float
    megabytes: float | None
    error: float | None


def _reset_peak():
    """Linux can forget a process's peak memory. Elsewhere, memory is not reported."""
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
        return _peak()


def _peak():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(contender, folder, quick):
    tempfile.tempdir = folder
    warnings.simplefilter("ignore")
    times, peaks, errors = [], [], []
    least, patience = QUICK if quick else (LEAST_ROUNDS, PATIENCE)
    while len(times) <= least or (len(times) <= ROUNDS and sum(times[1:]) < patience):
        trial = contender(len(times))
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            before, started = _reset_peak(), time.perf_counter()
            result = trial.run()
            times.append(time.perf_counter() - started)
        # A trial with no error to report is a baseline or another process, whose memory is unseen.
        if trial.error:
            peaks += [_peak() - before] if before else []
            errors.append(trial.error(result))
    error = statistics.median(errors) if errors else None
    return Measured(times[0], statistics.median(times[1:]), max(peaks[1:], default=None), error)


def _in_a_fresh_process(contender, quick):
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(measure, contender, folder, quick).result()


def _duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def report(job, quick):
    """Print a job's rows. Return whether it met its target."""
    found = []
    for name, contender in job.contenders.items():
        found.append(this := _in_a_fresh_process(contender, quick))
        cells = [
            job.title if len(found) == 1 else "",
            name,
            _duration(this.first),
            _duration(this.warm),
            f"{this.warm / found[0].warm:.3g}" if len(found) > 1 else "",
            "" if this.megabytes is None else f"{this.megabytes:.0f}",
            "" if this.error is None else f"{this.error:.2g}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    return job.target is None or found[1].warm / found[0].warm >= job.target


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", default=[""], help="parts of the titles of jobs to run")
    parser.add_argument("--quick", action="store_true", help="stop the warm calls after a second")
    only, quick = vars(parser.parse_args()).values()
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    print(f"{os.cpu_count()} cores, {platform.machine()} {platform.system()}, ", end="")
    print(f"Python {platform.python_version()}, {versions}\n")
    print("| job | by | first call | warm | ratio | extra MB | error |")
    print("|---|---|--:|--:|--:|--:|--:|")
    chosen = [job for job in JOBS if any(part in job.title for part in only)]
    missed = [job for job in chosen if not report(job, quick)]
    print()
    for job in missed:
        print(f"Below its target ratio of {job.target:.3g}: {job.title}")


if __name__ == "__main__":
    main()
