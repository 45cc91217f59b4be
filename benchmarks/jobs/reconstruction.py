"""Reconstruction. The error is that of the drift: its root mean square over the data, relative."""

from functools import partial

import numpy as np

import kmtoolkit as km
from jobs import Job, Trial, nudged

DT = 0.5
EXACT = km.Sensor()
# Irregular times are one in so many of finer samples, picked at random.
FINER = 20


def _process(round_):
    return km.process("cubic", a=-1, b=1, C=nudged(0.3, round_))


def _trial(process, values, **options):
    at = values[::100]

    def error(result):
        return np.linalg.norm(result.drift(at) - process.D1(at)) / np.linalg.norm(process.D1(at))

    return Trial(lambda: km.reconstruct(km.Series(values, **options)), error)


def regular(size, round_, true=EXACT, declared=EXACT):
    p = _process(round_)
    values = np.array(km.simulate(p, size, DT, rng=round_, sensor=true).values)
    return _trial(p, values, dt=DT, sensor=declared)


def irregular(size, round_):
    p = _process(round_)
    fine = km.simulate(p, size * FINER, DT / FINER, rng=round_).values
    kept = np.sort(np.random.default_rng(round_).choice(len(fine), size, replace=False))
    return _trial(p, fine[kept], times=kept * DT / FINER, sensor=EXACT)


def argsort(size, round_):
    values = np.array(km.simulate(_process(round_), size, DT, rng=round_).values)
    return Trial(lambda: np.argsort(values))


JOBS = [
    Job(
        "reconstruct: 1e6 exact samples",
        {"kmtoolkit": partial(regular, 10**6), "np.argsort": partial(argsort, 10**6)},
        1 / 30,
    ),
    Job(
        "reconstruct: 1e5 irregular times",
        {"kmtoolkit": partial(irregular, 10**5), "regular times": partial(regular, 10**5)},
        1 / 2,
    ),
    Job(
        "reconstruct: 1e5 samples, sensor not declared",
        {
            "kmtoolkit": partial(regular, 10**5, declared=None),
            "declared exact": partial(regular, 10**5),
            "noisy means": partial(regular, 10**5, true=km.Sensor(0.2, "interval"), declared=None),
        },
        1 / 2,
    ),
]
