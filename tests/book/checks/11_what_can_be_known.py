import numpy as np

import kmtoolkit as km

CHANGES = {"g": 0.4, "N": 5000, "a": -0.08, "b": 1.2, "stiffness": 0.2, "h": 0.04, "n": 0.6}


def follow_the_markers_sit_on_the_theory(estimates):
    scores = []
    for q, e in estimates:
        theory = km.coefficients(q, e.x0, e.tau)
        scores += [(e[k] - theory[k]) / e.errors[k] for k in (1, 2)]
    assert np.sqrt(np.nanmean(np.square(scores))) < 1.5


def follow_the_error_of_the_rate(spread, rate_error, tried, N):
    assert np.allclose(spread, 100 * rate_error(tried, N), rtol=0.25)


def check_the_numbers_in_the_text(rate_error):
    assert [round(np.log(n / 4) / 2, 1) for n in (1e4, 1e6)] == [3.9, 6.2]
    steps = np.geomspace(0.005, 10, 200)
    assert round(steps[rate_error(steps, 1).argmin()], 1) == 0.8


def follow_the_horizons(horizons, N, stiffness):
    assert np.all(np.diff(horizons["double well"]) < 0)
    assert np.all(np.diff(horizons["soft spring"]) > 0)
    assert np.allclose(horizons["linear spring"], np.log(N / 4) / (2 * stiffness))


def follow_the_readouts(readouts, stiffness):
    shown = readouts(force="linear spring", tau=20)
    entropy = -np.log1p(-np.exp(-40 * stiffness)) / 2
    assert np.isclose(shown["τ / relaxation time"], 20 * stiffness)
    assert np.isclose(shown["pairs needed to see memory"], 2 / entropy, rtol=0.02)


def check_one_bit(steady):
    assert np.allclose(steady.relative_entropy([100, 1e6]), np.log(2), rtol=1e-4)
