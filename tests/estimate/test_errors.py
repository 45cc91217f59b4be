"""A quick form of benchmarks/estimate_coverage.py."""

import numpy as np
import pytest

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
    for x in km.simulate(p, 8000, dt, paths=150, rng=1).values:
        e = km.estimate(km.Series(x, dt), lag, (1, 2, 4), bins)
        filled = np.flatnonzero(np.isfinite(e[1]))
        c = km.coefficients(p, e.x0[filled], e.tau, e.orders)
        scores.append([(e[k][filled] - c[k]) / e.errors[k][filled] for k in e.orders])
        outer.append(np.array(scores[-1])[:, [0, 1, 2, -3, -2, -1]])
    for chosen in (scores, outer):
        coverage = np.mean(np.abs(np.concatenate(chosen, axis=1)) < 1.96, axis=1)
        assert np.all((coverage > 0.92) & (coverage < 0.98)), coverage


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
