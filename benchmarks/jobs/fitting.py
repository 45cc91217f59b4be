"""Maximum likelihood. The error is the largest among the parameters, against the true values.

pymle gets what kmtoolkit does without: a start 30% from the truth, and bounds ten times either way.
"""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import kmtoolkit as km
from jobs import Job, Trial, nudged

FELLER = "feller", {"a": 0.1, "b": 1, "B": 0.25}, 10
CUBIC = "cubic", {"a": -0.1, "b": 1, "C": 0.0025}, 5


def _record(case, size, round_):
    name, values, dt = case
    p = km.process(name, **{key: nudged(value, round_) for key, value in values.items()})
    truth = np.array(list(p.parameters.values()))
    record = np.array(km.simulate(p, size, dt, rng=round_).values)
    return record, dt, truth, lambda found: np.abs(np.array(found) / truth - 1).max()


def _help(truth):
    return truth * [1.3, 0.7, 1.3], [tuple(sorted((value / 10, value * 10))) for value in truth]


def _exact(record, dt):
    return km.Series(record, dt, sensor=km.Sensor())


def ours(case, size, round_):
    record, dt, _, error = _record(case, size, round_)
    return Trial(lambda: list(km.fit(case[0], _exact(record, dt)).values.values()), error)


def exact_cir(round_):
    from pymle.core.TransitionDensity import ExactDensity
    from pymle.fit.AnalyticalMLE import AnalyticalMLE
    from pymle.models.CIR import CIR

    record, dt, (a, b, noise), error = _record(FELLER, 10**5, round_)
    start, bounds = _help(np.array([a, b / a, np.sqrt(2 * noise)]))

    def run():
        estimator = AnalyticalMLE(record, bounds, dt, ExactDensity(CIR()))
        kappa, mu, sigma = estimator.estimate_params(start).params
        return kappa, kappa * mu, sigma**2 / 2

    return Trial(run, error)


def grid(corrected, round_):
    from pymle.core.Model import Model1D
    from pymle.ctmc.CTMCEstimator import CTMCEstimator
    from pymle.ctmc.Generator1D import Generator1D
    from pymle.ctmc.StateSpace import StateSpace

    class Cubic(Model1D):
        def drift(self, x, t):
            return -self.params[0] * x - self.params[1] * x**3

        def diffusion(self, x, t):
            return np.full_like(x, self.params[2])

    class Corrected(Generator1D):
        """As released, the rate out of the top state is negative where the drift points down."""

        def make_Q(self):
            rates = super().make_Q()
            rates[-1] *= np.sign(rates[-1, -2])
            return rates

    record, dt, (a, b, noise), error = _record(CUBIC, 10**5, round_)
    start, bounds = _help(np.array([a, b, np.sqrt(2 * noise)]))

    def run():
        space = StateSpace.from_sample(record, is_positive=False, N_states=300)
        generator = (Corrected if corrected else Generator1D)(Cubic())
        generator.states = space.states
        estimator = CTMCEstimator(*space.bin_path(record), dt, generator, bounds)
        with threadpool_limits(1):  # At this size, more threads only slow it down.
            a, b, sigma = estimator.estimate_params(start).params
        return a, b, sigma**2 / 2

    return Trial(run, error)


def with_baseline(case, fitted, round_):
    record, dt, _, error = _record(case, 10**5, round_)
    turns = np.arange(len(record)) / 365
    under = record.std() * (3 * turns / turns[-1] + np.sin(2 * np.pi * turns)) * fitted
    form = km.Baseline(trend=1, periods=[365 * dt]) if fitted else None
    return Trial(
        lambda: list(km.fit(case[0], _exact(record + under, dt), baseline=form).values.values()),
        error,
    )


def answer(name, round_):
    record, dt, _, _ = _record(CUBIC, 10**5, round_)
    fit = km.fit("cubic", _exact(record, dt))
    return Trial(lambda: ANSWERS[name](fit))


def comparison(round_):
    record, dt, _, _ = _record(FELLER, 10**5, round_)
    return Trial(lambda: km.compare(None, _exact(record, dt)))


ANSWERS = {
    "derive, a passage time": lambda f: f.derive(lambda p: km.passage_time(p, -0.3, 0.3)),
    "forecast": lambda f: km.forecast(f, start=0.3, horizon=20).quantile([0.05, 0.95]),
    "table and to_dict": lambda f: (f.table("latex"), f.to_dict()),
}

JOBS = [
    Job(
        "fit: feller, 1e5 samples",
        {
            "kmtoolkit": partial(ours, FELLER, 10**5),
            "pymle, exact CIR": exact_cir,
            "kmtoolkit, 1e7 samples": partial(ours, FELLER, 10**7),
        },
        100,
    ),
    Job(
        "fit: cubic, 1e5 samples",
        {
            "kmtoolkit": partial(ours, CUBIC, 10**5),
            "pymle, 300 states": partial(grid, False),
            "pymle, top state corrected": partial(grid, True),
            "kmtoolkit, 1e7 samples": partial(ours, CUBIC, 10**7),
        },
        20,
    ),
    Job(
        "fit with a baseline: cubic, 1e5 samples",
        {
            "kmtoolkit": partial(with_baseline, CUBIC, True),
            "without one": partial(with_baseline, CUBIC, False),
        },
        0.5,
    ),
    *(
        Job(
            f"{name}: cubic, 1e5 samples",
            {"kmtoolkit": partial(answer, name), "the fit itself": partial(ours, CUBIC, 10**5)},
            1,
        )
        for name in ANSWERS
    ),
    Job(
        "compare: every candidate, 1e5 samples",
        {"kmtoolkit": comparison, "one fit": partial(ours, FELLER, 10**5)},
    ),
]
