"""Fits with a baseline, and joint fits to several parts."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import kmtoolkit as km

DAYS = np.arange(3000.0)
YEAR = 2 * np.pi * DAYS / 365.2425


def test_the_baseline_of_ou_is_that_of_generalised_least_squares(ou, exact):
    from statsmodels.regression.linear_model import GLSAR

    values = ou(3000, 0.25) + DAYS / 1000 + 4 * np.sin(YEAR)
    fit = km.fit("ou", exact(values, 1), baseline=km.Baseline(1, [365.2425]))
    model = GLSAR(values, np.column_stack([DAYS**0, DAYS, np.sin(YEAR), np.cos(YEAR)]), rho=1)
    other = model.iterative_fit(10)
    rise, error = fit.baseline.parts()["trend, first to last"]
    assert rise == pytest.approx(2999 * other.params[1], abs=0.05 * error)
    assert error == pytest.approx(2999 * other.bse[1], rel=0.03)
    assert fit.values["a"] == pytest.approx(-np.log(model.rho[0]), abs=0.1 * fit.errors["a"])
    assert (fit.baseline.harmonics, fit.problems, fit.parameter_count) == ((1,), (), 6)
    assert fit.fluctuations.flat == pytest.approx(values - fit.baseline(DAYS))


def test_the_data_choose_the_harmonics_and_dates_name_the_period(ou, exact):
    dates, wave = pd.date_range("2010-01-01", periods=3000), 3 * np.sin(YEAR) + np.cos(5 * YEAR)
    wave += np.sin(3 * YEAR)
    series = exact(pd.Series(ou(3000, 0.25) + wave, dates), time_unit="day")
    fit = km.fit("ou", series, baseline=km.Baseline(periods=["year"]))
    assert fit.baseline.harmonics == (5,)
    assert np.abs((fit.baseline(dates) - wave) / fit.baseline.error(dates)).max() < 4
    assert abs(fit.values["a"] - 0.25) < 3 * fit.errors["a"] < 0.05
    ahead = km.forecast(fit, horizon=100)
    later = 2 * np.pi * 3099 / 365.2425
    assert ahead.mean == pytest.approx(
        3 * np.sin(later) + np.cos(5 * later) + np.sin(3 * later), abs=0.5
    )
    json.dumps(fit.to_dict(), allow_nan=False)


def test_gaps_runs_and_irregular_times_keep_their_place_on_the_baseline(ou, exact, rng):
    kept = np.sort(rng.choice(30_000, 4000, replace=False))
    times = kept / 10 + rng.uniform(0, 1e-3, 4000)
    values = ou(30_000, 0.05)[kept] + 5 * np.sin(times / 5)
    values[rng.random(4000) < 0.1] = np.nan
    series = exact(np.split(values, 4), times=np.split(times, 4))
    fit = km.fit("ou", series, baseline=km.Baseline(periods=[10 * np.pi]))
    assert fit.baseline(times) == pytest.approx(5 * np.sin(times / 5), abs=0.2)
    assert abs(fit.values["a"] - 0.5) < 3 * fit.errors["a"] < 0.1


def test_narrow_wells_pin_down_a_trend_and_its_level():
    p = km.process("cubic", a=-1, b=1, C=0.06)
    series = km.simulate(p, 10_000, 0.2, rng=0)
    trend = 7 + np.linspace(0, 3, 10_000)
    fit = km.fit("cubic", series.with_values(series.flat + trend), baseline=km.Baseline(1))
    assert fit.baseline(series.flat_times) == pytest.approx(trend, abs=0.03)
    assert all(abs(fit.values[k] - v) < 3 * fit.errors[k] < 0.25 for k, v in p.parameters.items())
    assert fit.process.drift == p.drift


def test_a_cycle_that_the_record_cuts_short_widens_the_error_of_the_mean(ou, exact):
    series = exact(ou(3000, 0.5), 1)
    design = np.column_stack([DAYS**0, np.sin(DAYS / 340), np.cos(DAYS / 340), DAYS - 1499.5])
    growth = np.sqrt(3000 * np.linalg.inv(design.T @ design)[0, 0])
    fit = km.fit("ou", series, baseline=km.Baseline(1, [680 * np.pi]))
    assert growth > 1.02
    assert fit.errors["b"] / km.fit("ou", series).errors["b"] == pytest.approx(growth, abs=0.012)


def test_compare_shares_one_baseline(ou, exact):
    series = exact(ou(3000, 0.25) + 9 + 4 * np.sin(YEAR), 1)
    found = km.compare(["ou", "feller"], series, baseline=km.Baseline(periods=[365.2425]))
    assert found[0].baseline is found[1].baseline
    assert not found["ou"].rejected


def test_a_bad_baseline_is_refused(ou, exact):
    for series, baseline, words in [
        (exact(ou(100, 1), 1), 1, "km.Baseline"),
        (exact(ou(100, 1), 1), km.Baseline(periods=[1.5]), "aliasing"),
        (exact(ou(100, 1), 1), km.Baseline(periods=[300]), "longer than the record"),
        (exact(ou(20, 1), 1), km.Baseline(8), "too few"),
        (exact(ou(100, 1) % 7, 1, period=7), km.Baseline(1), "angle"),
        (exact(DAYS, 1), km.Baseline(1), "Nothing is left"),
    ]:
        with pytest.raises(km.InputError, match=words):
            km.fit("ou", series, baseline=baseline)


@pytest.fixture(scope="module")
def conditions(ou, exact):
    return {"cold": exact(2 * ou(2000, 0.2), 1), "warm": exact(ou(1000, 0.8, seed=1), 1)}


def test_a_joint_fit_is_the_maximum_of_the_summed_likelihood(conditions):
    def loss(theta):
        total = 0
        for series, (a, b) in zip(conditions.values(), theta[:4].reshape(2, 2), strict=True):
            mean = b / a + (series.flat[:-1] - b / a) * np.exp(-a)
            spread = np.sqrt(theta[4] / a * -np.expm1(-2 * a))
            total -= stats.norm.logpdf(series.flat[1:], mean, spread).sum()
        return total

    best = optimize.minimize(
        loss, [0.2, 0, 0.8, 0, 0.8], method="Nelder-Mead", options={"adaptive": True}
    )
    best = optimize.minimize(loss, best.x, bounds=[(0.1, 1), (-1, 1)] * 2 + [(0.5, 1)])
    steps = 1e-3 * np.eye(5)
    hessian = [
        [loss(best.x + u + v) - loss(best.x + u) - loss(best.x + v) + best.fun for u in steps]
        for v in steps
    ]
    errors = 1e-3 * np.sqrt(np.diag(np.linalg.inv(hessian)))
    joint = km.fit("ou", conditions, shared=["C"])
    for part, indices in (("cold", [0, 1, 4]), ("warm", [2, 3, 4])):
        found = np.array(list(joint[part].values.values()))
        assert (np.abs(found - best.x[indices]) < 0.1 * errors[indices]).all()
        assert list(joint[part].errors.values()) == pytest.approx(errors[indices], rel=0.03)
    assert joint.loglik == pytest.approx(-best.fun, abs=0.02)
    assert joint.differ
    assert joint.p_values["a"] < 1e-12 < 0.01 < joint.p_values["b"]
    assert joint.problems == ()
    frame = joint.to_frame()
    assert frame.query("shared")["value"].nunique() == 1
    assert "| all | C |" in joint.table()
    json.dumps(joint.to_dict(), allow_nan=False)


def test_sharing_what_differs_is_a_problem(conditions):
    assert "do not seem to share a" in km.fit("ou", conditions, shared="a").problems[0]


def test_a_shared_noise_gives_an_independent_part_its_time_scale(ou, exact):
    parts = {"fine": exact(ou(3000, 0.1), 0.1), "coarse": exact(ou(3000, 50, seed=1) / 2, 50)}
    fit = km.fit("ou", parts, shared=["C"])["coarse"]
    assert abs(fit.values["a"] - 4) < 3 * fit.errors["a"] < 0.6


def test_parts_of_one_series_show_a_falling_rate_only_if_there_is_one(ou, exact):
    falling = np.concatenate([ou(3000, a, seed=1) / np.sqrt(a) for a in (0.4, 0.2, 0.1)])
    assert (
        "a falls from part to part" in km.fit("ou", exact(falling, 1).split(3), shared="C").verdict
    )
    steady = km.fit("ou", exact(ou(9000, 0.2), 1).split(3))
    assert steady.differ is False
    assert "not ruled out" in repr(steady)


def test_a_bad_joint_fit_is_refused(conditions, exact):
    units = {unit: exact(conditions["cold"].flat, 1, time_unit=unit) for unit in ("day", "hour")}
    for series, shared, words in [
        (conditions, ["c"], "Did you mean 'C'"),
        (conditions["cold"], ["C"], "needs several series"),
        ({}, [], "There are 0 series"),
        (conditions | {"tiny": exact([1.0, 2, 3], 1)}, [], "In the part 'tiny': .* too few"),
        (units, ["C"], "different units of time"),
    ]:
        with pytest.raises(km.InputError, match=words):
            km.fit("ou", series, shared=shared)


def test_a_value_that_the_baseline_pushes_over_a_wall_is_no_error():
    series = km.simulate(km.process("feller", a=1, b=1, B=0.6), 3000, 0.3, rng=0)
    waving = series.with_values(series.flat + 3 * np.sin(DAYS / 9))
    fit = km.fit("feller", waving, baseline=km.Baseline(periods=[0.3 * 18 * np.pi]))
    assert fit.fluctuations.flat.min() < 0
    assert abs(fit.values["B"] - 0.6) < 3 * fit.errors["B"] < 0.1
