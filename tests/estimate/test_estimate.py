import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmtoolkit as km
from kmtoolkit._estimate.bins import Bins
from kmtoolkit._estimate.estimator import _plan
from kmtoolkit._estimate.sums import Sums
from kmtoolkit._series import samples


@pytest.mark.parametrize("lag", [1, 3])
def test_estimates_are_the_bins_plain_means(ou, lag):
    runs = [ou(3000, 0.3), ou(2, 0.3), ou(5000, 0.3)]
    runs[0][[7, 8, 500]] = np.nan
    s, edges = km.Series(runs, 0.3), np.linspace(-2, 2, 9)
    e = km.estimate(s, lag, orders=(1, 2, 4, 7, 9), bins=edges)
    x0, x1, tau = s.transitions(lag)
    counts = np.histogram(x0, edges)[0]
    np.testing.assert_array_equal(e.counts, counts)
    np.testing.assert_allclose(e.x0, np.histogram(x0, edges, weights=x0)[0] / counts, rtol=1e-9)
    for k in e.orders:
        means = [np.mean((x1 - x0)[np.digitize(x0, edges) == j] ** k) for j in range(1, 9)]
        np.testing.assert_allclose(e[k] * math.factorial(k) * tau, means, rtol=1e-10)
    assert f"{len(x0) - counts.sum():,} of" in e.notes[2]
    assert "outside the bins" in e.notes[2]


def test_overlap_sums_match_a_double_loop(ou, monkeypatch):
    monkeypatch.setattr(samples, "BLOCK", 37)
    x, lag = ou(400, 0.1), 6
    x[50] = np.nan
    s = km.Series([x[:150], x[150:]], 1)
    plan = _plan(s, lag, 6, np.array([-9.0, 0, 9]))
    sums = s._samples.reduce(plan, Sums.merge, margin=lag)
    t = np.arange(400 - lag)
    d = (x[lag:] - x[:-lag]) * plan.scale
    for j, side in enumerate((x[t] < 0, x[t] >= 0)):
        used = t[side & np.isfinite(d) & ((t < 150 - lag) | (t >= 150))]
        apart = used[:, None] - used
        for k in (1, 4, 6):
            r = d[used] ** k - np.mean(d[used] ** k)
            expected = r @ ((apart > 0) & (apart < lag)) @ r
            assert sums.overlap_covariance(k)[j] == pytest.approx(expected, rel=1e-9)


@given(st.integers(0, 10**6), st.integers(1, 300), st.sampled_from([0, 1e9]))
def test_the_look_up_table_agrees_with_a_search(seed, count, offset):
    rng = np.random.default_rng(seed)
    x = offset + rng.standard_cauchy(2000)
    edges = np.unique(rng.choice(x, count + 2))
    located = Bins(edges, km.Series(x, 1)._survey).locate(km.Series(x, 1).flat)
    counts = np.bincount(located[located >= 0], minlength=len(edges) - 1)
    np.testing.assert_array_equal(counts, np.histogram(x, edges)[0])


@pytest.mark.parametrize("count", [1, 2, 50, 5000])
def test_a_count_of_bins_holds_every_pair(rng, count):
    for x in (rng.standard_cauchy(3000), rng.integers(0, 3, 3000), rng.gamma(0.1, size=3000)):
        e = km.estimate(km.Series(x, 1), bins=count)
        assert (len(e.x0), e.counts.sum()) == (count, 2999)
        assert np.all((e.edges[:-1] <= e.x0 + 1e-12) & (e.x0 - 1e-12 <= e.edges[1:]))
        np.testing.assert_array_equal(np.isnan(e[2]), np.isnan(e.errors[2]))


@pytest.mark.parametrize(("offset", "scale"), [(2.0**30, 1), (0, 1e-9), (0, 1e-60), (0, 1e60)])
def test_offsets_and_scales_lose_nothing(ou, offset, scale):
    x = np.round(ou(5000, 0.2) * 2**20) / 2**20
    plain, moved = (km.estimate(km.Series(v, 1), 2, (1, 2, 4)) for v in (x, offset + scale * x))
    for k in plain.orders:
        np.testing.assert_allclose(moved[k], plain[k] * scale**k, rtol=1e-9)
        np.testing.assert_allclose(moved.errors[k], plain.errors[k] * scale**k, rtol=1e-6)


def test_the_sampling_regime_is_stated(ou, rng):
    fine, coarse = (km.estimate(km.Series(ou(20000, dt), dt)) for dt in (0.01, 1))
    assert (fine.problems, fine.notes, coarse.problems) == ((), (), ())
    assert "coarse" in coarse.notes[0]
    for noise in (rng.normal(size=20000), rng.standard_cauchy(20000), rng.integers(0, 5, 20000)):
        assert "look independent" in km.estimate(km.Series(noise, 1)).problems[-1]
    uncorrelated = rng.normal(size=20000) * np.exp(ou(20000, 0.1) / 2)
    assert "independent" not in " ".join(km.estimate(km.Series(uncorrelated, 1)).problems)


def test_heavy_tails_make_the_errors_infinite_from_the_order_they_spoil(rng):
    s = km.Series(np.cumsum(rng.standard_t(2.5, 50000)), 1)
    assert km.estimate(s, orders=1).problems == ()
    e = km.estimate(s, orders=(1, 4))
    (problem,) = e.problems
    assert "From order 4 up" in problem
    filled = np.isfinite(e[4])
    assert np.isinf(e.errors[4][filled]).all() and np.isfinite(e.errors[1][filled]).all()


def test_a_path_without_noise_has_its_exact_drift():
    e = km.estimate(km.Series(np.exp(-0.001 * np.arange(3000)), 0.001), bins=5)
    np.testing.assert_allclose(e[1], e.x0 * np.expm1(-0.001) / 0.001, rtol=1e-9)
    assert np.all(e.errors[1] < 1e-6)


def test_a_few_values_amid_gaps_are_found(ou):
    x = np.full(10**6, np.nan)
    x[5:35] = ou(30, 1)
    assert km.estimate(km.Series(x, 1)).counts.sum() == 29


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_orders_beyond_the_floating_point_range_are_a_problem(ou, scale):
    e = km.estimate(km.Series(scale * ou(999, 0.1), 1), orders=(2, 4))
    assert "Order 4 leaves" in e.problems[0]


def test_too_few_points_are_a_problem_and_not_a_number():
    e = km.estimate(km.Series([1, 3, 2, 4], 1))
    assert np.isnan(e[1]).all()
    assert "No bin has" in e.problems[0]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2, 3], {"lag": 3}, "longest run has 3"),
        ([1, 2, 3], {"lag": 0.5}, "whole number"),
        ([1, 2, 3], {"orders": 17}, "at most 16"),
        ([1, 2, 3], {"bins": 10**9}, "at most 10,000"),
        ([1, 2, 3], {"bins": [2, 1]}, "rising edges"),
        ([1, 2, 3], {"bins": [5, 6]}, "move the edges"),
        ([1, np.nan, 3], {}, "missing value"),
        ([-1.1e308, 1.1e308], {}, "Rescale"),
        ([2, 2, 2], {}, "constant"),
    ],
)
def test_bad_arguments_are_named(values, options, message):
    with pytest.raises(km.InputError, match=message):
        km.estimate(km.Series(values, 1), **options)


def test_a_bare_array_is_refused_with_the_remedy():
    with pytest.raises(km.InputError, match=r"km\.Series\(values, dt="):
        km.estimate(np.arange(9.0))
