"""Fits through a sensor and with jumps. The error is the largest relative one of the parameters."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

import kmtoolkit as km
from jobs import Job, Trial, nudged

OU = km.process("ou", a=1, b=1, C=0.5)
CUBIC = km.process("cubic", a=-1, b=1, C=0.3)
JUMP_OU = km.process("jump_ou", a=1, b=1, C=0.25, rate=0.4, size=1.2)
JUMP_CUBIC = replace(
    CUBIC,
    parameters={**CUBIC.parameters, "rate": 0.2, "size": 1.0},
    jumps=km.Jumps(JUMP_OU.symbols["rate"], JUMP_OU.symbols["size"]),
)
EXACT, BLURRED = km.Sensor(), km.Sensor(noise=0.2, exposure="interval")
DT = 0.5


def _record(p, sensor, round_, size=10**5):
    p = p.with_parameters(C=nudged(p.parameters["C"], round_))
    return p, np.array(km.simulate(p, size, DT, sensor=sensor, rng=round_).values)


def ours(process, sensor, declared, round_, size=10**5):
    p, record = _record(process, sensor, round_, size)
    return Trial(
        lambda: km.fit(p, km.Series(record, DT, sensor=declared)),
        lambda fit: max(abs(fit.values[k] / true - 1) for k, true in p.parameters.items()),
    )


def sarimax(round_):
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    record = _record(OU, BLURRED, round_)[1]

    def run():
        with warnings.catch_warnings(action="ignore"):
            return SARIMAX(record - record.mean(), order=(1, 0, 1)).fit(disp=False)

    return Trial(run, lambda fit: abs(-np.log(fit.params[0]) / DT - 1))


def jumpdiff(round_):
    """Its rate and size from the moments up to the sixth, with its defaults."""
    import jumpdiff as jd

    p, record = _record(JUMP_OU, EXACT, round_)

    def run():
        moments = jd.moments(record)[1]
        variance = jd.jump_amplitude(moments)
        return jd.jump_rate(moments, variance)[0] / DT, np.sqrt(variance[0])

    truth = np.array([p.parameters["rate"], p.parameters["size"]])
    return Trial(run, lambda found: np.abs(np.array(found) / truth - 1).max())


def _clean(process):
    contenders = {
        "kmtoolkit": partial(ours, process, EXACT, None),
        "declared exact": partial(ours, process, EXACT, EXACT),
    }
    return Job(f"fit: {process.name}, 1e5 clean readings, nothing declared", contenders, 1 / 2)


def _jumps(jumping, plain, **peers):
    contenders = {
        "kmtoolkit": partial(ours, jumping, EXACT, EXACT),
        "without jumps": partial(ours, plain, EXACT, EXACT),
        **peers,
    }
    return Job(f"fit: {plain.name} with jumps, 1e5 samples", contenders, 1 / 3)


JOBS = [
    Job(
        "fit: ou through an unknown sensor, 1e5 readings",
        {
            "kmtoolkit": partial(ours, OU, BLURRED, None),
            "statsmodels SARIMAX": sarimax,
            "kmtoolkit, 1e6 readings": partial(ours, OU, BLURRED, None, size=10**6),
        },
        10,
    ),
    Job(
        "fit: cubic through an unknown sensor, 1e5 readings",
        {"kmtoolkit": partial(ours, CUBIC, BLURRED, None), "statsmodels SARIMAX": sarimax},
        2,
    ),
    _clean(OU),
    _clean(CUBIC),
    _jumps(JUMP_OU, OU, jumpdiff=jumpdiff),
    _jumps(JUMP_CUBIC, CUBIC),
]
