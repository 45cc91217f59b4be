"""Whole processes, from the interpreter's start to its exit."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import kmtoolkit as km
from jobs import Job, Trial, nudged

LIBRARIES = "import numpy, scipy.stats, pandas, sympy, numba, matplotlib.pyplot"


def python(arguments, round_, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return Trial(lambda: subprocess.run(command, check=True, capture_output=True, env=environment))


def analyse(round_, noise=0.0, first_run=False):
    # The runner gives each contender a temporary folder, and removes it.
    data = Path(tempfile.mkdtemp(), "record.csv")
    p = km.process("feller", B=nudged(0.25, round_))
    values = km.simulate(p, 10**5, 5, rng=round_, sensor=km.Sensor(noise)).values
    table = np.column_stack([5 * np.arange(len(values)), values])
    np.savetxt(data, table, "%.8g", ",", header="time,level", comments="")
    arguments = ["-m", "kmtoolkit", "analyse", data, "-o", data.with_suffix(".html")]
    empty_cache = {"NUMBA_CACHE_DIR": str(data.parent / "cache")} if first_run else {}
    return python(arguments, round_, **empty_cache)


def beside_imports(title, most, **options):
    contenders = {
        "kmtoolkit": partial(analyse, **options),
        "importing its libraries": partial(python, ["-c", LIBRARIES]),
    }
    return Job(f"kmtoolkit analyse: {title}", contenders, 1 / most)


JOBS = [
    beside_imports("1e5 rows", 1.5),
    beside_imports("the first run after installing", 3, first_run=True),
    beside_imports("through a noisy sensor", 3, noise=1.0),
    Job("kmtoolkit --help", {"kmtoolkit": partial(python, ["-m", "kmtoolkit", "--help"])}),
    Job(
        "import",
        {
            "kmtoolkit": partial(python, ["-c", "import kmtoolkit"]),
            "numpy and sympy": partial(python, ["-c", "import numpy, sympy"]),
            "kmtoolkit and a process": partial(
                python, ["-c", "import kmtoolkit as km; km.process('ou')"]
            ),
        },
        1 / 1.3,
    ),
]
