"""Binned coefficients of a long series. The error is that of D~2 within two standard deviations."""

import numpy as np

import kmtoolkit as km
from jobs import Job, Trial, nudged

DT = 0.1


def _record(round_):
    p = km.process("ou", a=nudged(1, round_), b=0, C=1)

    def error(x0, second):
        inner = np.abs(x0) < 2
        truth = km.coefficients(p, x0[inner], DT, orders=2)[2]
        return np.sqrt(np.mean((second[inner] / truth - 1) ** 2))

    return np.array(km.simulate(p, 10**7, DT, rng=round_).values), error


def ours(round_):
    values, error = _record(round_)
    return Trial(
        lambda: km.estimate(km.Series(values, dt=DT), orders=(1, 2, 3, 4), bins=50),
        lambda e: error(e.x0, e[2]),
    )


def peer(round_):
    import kramersmoyal

    values, error = _record(round_)
    return Trial(
        lambda: kramersmoyal.km(values, powers=4, bins=[50]),
        lambda found: error(found[1][0], found[0][2] / DT),
    )


JOBS = [Job("estimate: 1e7 points, orders 1-4", {"kmtoolkit": ours, "kramersmoyal": peer}, 80)]
