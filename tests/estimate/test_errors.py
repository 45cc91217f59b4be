"""A quick form of benchmarks/estimate_coverage.py."""

import numpy as np
import pytest
from scipy.signal import lfilter

import kmtoolkit as km


@pytest.mark.parametrize(
    ("name", "dt", "lag", "bins"),
    [
        ("ou", 1, 1, 40),
        ("ou", 0.2, 10, 15),
        ("feller", 5, 1, 40),
        ("feller", 1, 5, np.linspace(0, 30, 16)),
    ],
)
def test_95_per_cent_intervals_cover_the_theory(name, dt, lag, bins):
    p = km.process(name, a=0.1, b=1)
    scores, outer = [], []
    for x in km.simulate(p, 8000, dt, paths=80, rng=1).values:
        e = km.estimate(km.Series(x, dt), lag, (1, 2, 4), bins)
        filled = np.flatnonzero(np.isfinite(e[1]))
        c = km.coefficients(p, e.x0[filled], e.tau, e.orders)
        scores.append([(e[k][filled] - c[k]) / e.errors[k][filled] for k in e.orders])
        outer.append(np.array(scores[-1])[:, [0, 1, 2, -3, -2, -1]])
    for chosen in (scores, outer):
        coverage = np.mean(np.abs(np.concatenate(chosen, axis=1)) < 1.96, axis=1)
        assert np.all((coverage > 0.92) & (coverage < 0.98)), coverage


@pytest.mark.parametrize("tails", ["Student", "jumps"])
def test_intervals_cover_under_heavy_tails_and_mostly_stay_finite(tails, rng):
    shape = 30, 20_000
    if tails == "Student":
        kicks, second, fourth = rng.standard_t(5, shape), 5 / 3, 25
    else:
        kicks = rng.normal(size=shape) * np.where(rng.random(shape) < 0.04, 5, 1)
        second, fourth = 0.96 + 0.04 * 5**2, 3 * (0.96 + 0.04 * 5**4)
    misses, errors = [], []
    for x in lfilter([1], [1, -0.6], kicks):
        e = km.estimate(km.Series(x, 1), orders=(2, 4))
        step, filled = -0.4 * e.x0, np.isfinite(e[2])
        truth = (step**2 + second) / 2, (step**4 + 6 * step**2 * second + fourth) / 24
        misses.append(np.abs(np.array([e[2], e[4]]) - truth)[:, filled])
        errors.append(np.array([e.errors[2], e.errors[4]])[:, filled])
    misses, errors = np.hstack(misses), np.hstack(errors)
    assert np.all(np.mean(misses < 1.96 * errors, axis=1) > 0.92)
    assert np.mean(misses[0] < errors[0]) < 0.85  # The errors are not merely huge.
    assert np.all(np.isfinite(errors).mean(axis=1) > [0.99, 0.5])


def test_a_well_filled_bin_has_the_textbook_error(ou):
    x = ou(200_000, 0.01)
    e = km.estimate(km.Series(x, 0.01), orders=2, bins=[-0.2, 0, 0.2])
    squares = np.diff(x)[(x[:-1] >= 0) & (x[:-1] <= 0.2)] ** 2 / 0.02
    assert e.errors[2][1] == pytest.approx(squares.std() / np.sqrt(len(squares)), rel=0.005)


def test_errors_allow_for_bins_too_wide_for_the_curve(ou):
    e = km.estimate(km.Series(ou(10**6, 2), 2), orders=2, bins=np.arange(-2.5, 3))
    truth = (1 - np.exp(-4) + (e.x0 * np.expm1(-2)) ** 2) / 4
    assert np.all(e[2] > 1.005 * truth)
    assert np.all(np.abs(e[2] - truth) < 2.3 * e.errors[2])
