"""The diagnosis of a long series. The error is that of its correlation time."""

from functools import partial

import numpy as np

import kmtoolkit as km
from jobs import Job, Trial, nudged

SAMPLES, DT = 10**6, 0.1


def _record(round_, *, seasonal):
    p = km.process("ou", a=nudged(1, round_), b=0, C=1)
    values = np.array(km.simulate(p, SAMPLES, DT, rng=round_).values)
    if seasonal:
        values += np.sin(np.arange(SAMPLES) / 160) + np.linspace(0, 3, SAMPLES)
    return values


def ours(round_, *, seasonal):
    values = _record(round_, seasonal=seasonal)
    return Trial(
        lambda: km.diagnose(km.Series(values, dt=DT)),
        lambda d: abs(d.correlation_time * nudged(1, round_) - 1),
    )


def argsort(round_, *, seasonal):
    values = _record(round_, seasonal=seasonal)
    return Trial(lambda: np.argsort(values))


JOBS = [
    Job(
        f"diagnose: 1e6 samples{' with a trend and a cycle' * seasonal}",
        {
            "kmtoolkit": partial(ours, seasonal=seasonal),
            "np.argsort": partial(argsort, seasonal=seasonal),
        },
        1 / 15,
    )
    for seasonal in (False, True)
]
