"""Inputs that other packages answer wrongly."""

import numpy as np
import pandas as pd
import pytest

import kmtoolkit as km


def slope(e):
    used = np.isfinite(e[1])
    return np.polyfit(e.x0[used], e[1][used], 1, w=1 / e.errors[1][used])[0]


def test_coefficients_scale_with_the_declared_interval(ou):
    x = ou(5000, 0.1)
    slow, fast = (km.estimate(km.Series(x, dt, time_unit="second")) for dt in (1, 0.01))
    np.testing.assert_allclose([fast[1], fast[2]], [100 * slow[1], 100 * slow[2]])
    assert "tau = 0.01 second" in repr(fast)


def test_white_noise_has_no_time_scale(rng):
    s = km.Series(rng.normal(size=5000), 1)
    assert "independent" in km.estimate(s).problems[0]
    assert km.diagnose(s).regime == "independent"
    assert km.fit("ou", s).independent


def test_short_runs_stay_apart():
    s = km.simulate(km.process("ou", a=1, b=0, C=1), 20, 0.05, paths=500, x0=3, rng=0)
    s = km.Series(s.runs, 0.05)
    e, f = km.estimate(s), km.fit("ou", s)
    assert e.counts.sum() == f.count == 500 * 19
    assert slope(e) == pytest.approx(-1, abs=0.25)
    assert abs(f.values["a"] - 1) < 4 * f.errors["a"]


def test_only_pairs_that_touch_a_gap_are_left_out(ou):
    x = pd.Series(ou(2000, 0.5), 0.5 * np.arange(2000))
    x.iloc[[10, 11, 700]] = np.nan
    for s in (km.Series(x), km.Series(x.dropna())):
        e = km.estimate(s)
        assert e.counts.sum() == km.fit("ou", s).count == 1999 - 5
        assert "5 of 1,999 pairs touch a missing value and were left out." in e.notes


def test_irregular_times_are_fitted_and_not_binned(ou, rng):
    steps = np.cumsum(rng.geometric(0.02, 4000))
    s = km.Series(ou(steps[-1] + 1, 0.01)[steps], times=0.01 * steps)
    with pytest.raises(km.KMError, match="irregular"):
        km.estimate(s)
    f = km.fit("ou", s)
    assert abs(f.values["a"] - 1) < 4 * f.errors["a"] < 0.3


def test_a_lone_code_is_named_with_the_option(ou):
    x = ou(20_000, 0.1)
    x[12_345] = -9999
    with pytest.raises(km.KMError, match=r"-9999 .* missing=-9999"):
        km.Series(x, 0.1)
    assert np.nanmax(km.estimate(km.Series(x, 0.1, missing=-9999))[2]) < 3


def test_500_points_give_wide_errors_and_empty_bins_give_nan(ou):
    e = km.estimate(km.Series(ou(500, 0.1), 0.1), bins=[-1, 0, 1, 50, 60])
    assert np.all(e.errors[2][:2] > 0.05)
    assert np.all(np.abs(e[2][:2] - 0.92) < 4 * e.errors[2][:2])
    assert (e.counts[-1], np.isnan(e[1][-1]), np.isnan(e[2][-1])) == (0, True, True)


def test_tiny_values_give_the_same_result_scaled(ou):
    x = ou(3000, 0.5)
    plain, tiny = km.Series(x, 0.5), km.Series(1e-9 * x, 0.5)
    np.testing.assert_allclose(km.estimate(tiny)[2], 1e-18 * km.estimate(plain)[2])
    expected = 1e-18 * km.fit("ou", plain).values["C"]
    assert km.fit("ou", tiny).values["C"] == pytest.approx(expected, rel=1e-3, abs=0)


def test_a_feller_series_that_touches_zero_has_a_finite_fit():
    x = km.simulate(km.process("feller", a=1, b=0.5, B=1), 4000, 0.5, rng=0).values.copy()
    x[x.argmin()] = 0
    f = km.fit("feller", km.Series(x, 0.5))
    assert np.isfinite(f.loglik)
    assert abs(f.values["b"] - 0.5) < 4 * f.errors["b"]


def test_rows_are_ordered_by_time_and_an_age_can_be_declared(ou):
    x, t = ou(100, 0.1), np.arange(100.0)
    newest_first = km.Series(x[::-1], times=t[::-1])
    assert "newest first" in newest_first.notes[0]
    by_name = km.Series(pd.Series(x[::-1], pd.Index(t, name="Age (ka)")))
    for s in (newest_first, km.Series(x, times=t[::-1], age=True), by_name):
        np.testing.assert_array_equal(s.values, x)


@pytest.mark.parametrize("lag", [1, 40])
def test_a_wrapped_angle_is_unwrapped_or_flagged(rng, lag):
    path = np.cumsum(0.1 + 0.2 * rng.normal(size=50_000))
    angle = path % (2 * np.pi)
    e = km.estimate(km.Series(angle, 1, period=2 * np.pi), lag)
    assert np.average(e[2], weights=e.counts) == pytest.approx(
        np.mean((path[lag:] - path[:-lag]) ** 2) / (2 * lag)
    )
    assert not any("period=" in problem for problem in e.problems)
    assert "period=" in km.estimate(km.Series(angle, 1), lag).problems[0]
