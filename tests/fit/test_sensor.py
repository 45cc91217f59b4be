"""Fits through a sensor, and with jumps, of recordings that the toolkit did not simulate."""

import pickle
import re

import numpy as np
import pytest
import recordings
from recordings import record
from statsmodels.tsa.statespace.sarimax import SARIMAX

import kmtoolkit as km

OU = {"a": 1, "b": 0, "C": 0.5}
CUBIC = {"a": -1, "b": 1, "C": 0.3}
FELLER = {"a": 1, "b": 1, "B": 0.5}
JUMPS = {"a": 1, "b": 0, "C": 0.25, "rate": 0.4, "size": 1.2}


def assert_recovered(fit, truth, widest):
    """Each value is within 3.5 errors, and no error is more than `widest` of the value."""
    assert not fit.problems
    for name, true in truth.items():
        assert abs(fit.values[name] - true) < 3.5 * fit.errors[name] < 3.5 * widest * abs(true or 1)


@pytest.mark.parametrize(
    ("name", "truth", "n", "dt", "noise", "exposure", "widest"),
    [
        ("ou", OU, 1000, 0.2, 0.2, 0, 0.22),
        ("ou", OU, 20_000, 0.2, 0.1, 0, 0.04),
        ("ou", OU, 1000, 1, 0, 1, 0.3),
        ("ou", OU, 20_000, 0.01, 0.35, 0, 0.13),
        ("cubic", CUBIC, 20_000, 0.5, 0.2, 1, 0.05),
        ("feller", FELLER, 10_000, 0.3, 0.3, 0.5, 0.06),
        ("feller", {**FELLER, "b": 0.5}, 10_000, 0.3, 0, 1, 0.05),
        ("feller", {**FELLER, "b": 0.25}, 10_000, 0.3, 0, 0, 0.06),
    ],
)
def test_the_process_is_recovered_with_nothing_declared(
    name, truth, n, dt, noise, exposure, widest
):
    series = km.Series(record(name, truth, n, dt, 1, noise, exposure), dt)
    assert_recovered(km.fit(name, series), truth, widest)


def test_a_process_without_a_closed_form_shows_both_parts_of_the_sensor():
    truth = {"r": 1, "k": 1, "B": 0.2}
    series = km.Series(record("logistic", truth, 20_000, 0.5, 2, noise=0.1, exposure=1), 0.5)
    fit = km.fit(km.model("x*(r - k*x)", "B*x**2"), series)
    assert_recovered(fit, truth, 0.04)
    assert (fit.sensor.noise, fit.sensor.exposure) == pytest.approx((0.1, 0.5), rel=0.15)


@pytest.mark.parametrize(("noise", "exposure"), [(0.06, 0), (0, 0.25), (0.3, 1)])
def test_intervals_cover_also_where_the_sensor_is_too_faint_to_see(noise, exposure):
    held = []
    for seed in range(25):
        fit = km.fit("ou", km.Series(record("ou", OU, 3000, 0.5, seed, noise, exposure), 0.5))
        held += [abs(fit.values[k] - OU[k]) < 1.96 * fit.errors[k] for k in "aC"]
    assert np.mean(held) > 0.85


def test_errors_meet_the_bounds_and_that_of_C_spans_the_ridge():
    values = record("ou", OU, 100_000, 1, 3)
    fit = km.fit("ou", km.Series(values, 1))
    assert fit.errors["a"] / fit.values["a"] == pytest.approx(0.022, rel=0.15)
    declared = km.fit("ou", km.Series(values, 1, sensor=km.Sensor(noise=None, exposure=0)))
    assert declared.errors["C"] / declared.values["C"] == pytest.approx(0.041, rel=0.15)
    averaged = km.fit("ou", km.Series(values, 1, sensor=km.Sensor(None, "interval")))
    assert declared.values["C"] / averaged.values["C"] == pytest.approx(1.086, abs=0.01)
    assert fit.interval("C")[0] < averaged.values["C"] - averaged.errors["C"]


def test_the_maximum_is_that_of_statsmodels():
    values = record("ou", OU, 3000, 0.3, 4, noise=0.25)
    theirs = SARIMAX(values, order=(1, 0, 1), trend="c").fit(disp=False)
    fit = km.fit("ou", km.Series(values, 0.3))
    assert fit.loglik == pytest.approx(theirs.llf_obs[1:].sum(), abs=0.1)
    assert np.exp(-0.3 * fit.values["a"]) == pytest.approx(theirs.params[1], abs=0.002)


def test_the_result_says_what_exact_readings_would_give_and_can_be_pickled():
    values = record("ou", OU, 2000, 0.2, 5, noise=0.2)
    exact = km.fit("ou", km.Series(values, 0.2, sensor=km.Sensor()))
    fit = pickle.loads(pickle.dumps(km.fit("ou", km.Series(values, 0.2))))
    shown = re.search(r"Taken as exact, the readings would give a = (\S+) ±", str(fit))
    assert float(shown[1]) == pytest.approx(exact.values["a"], abs=0.01)
    assert "km.Sensor()" in str(fit) and "sensor" not in " ".join(exact.notes)
    assert fit.sensor.noise == pytest.approx(0.2, abs=0.05) and exact.sensor == km.Sensor()


@pytest.mark.parametrize(("name", "truth"), [("ou", OU), ("cubic", CUBIC)])
@pytest.mark.parametrize("kind", ["gaps", "irregular", "short runs", "rounded"])
def test_any_kind_of_record_is_read_through_the_sensor(name, truth, kind, rng):
    values = record(name, truth, 6000, 0.3, 6, noise=0.2)
    if kind == "gaps":
        series = km.Series(np.where(rng.random(6000) < 0.3, np.nan, values), 0.3)
    elif kind == "irregular":
        intervals = rng.exponential(0.3, 6000)
        values = recordings.readings(recordings.path(name, truth, intervals, rng), rng, 0.2)
        series = km.Series(values, times=np.cumsum(intervals))
    elif kind == "short runs":
        series = km.Series(list(values.reshape(-1, 5)), 0.3)
    else:
        series = km.Series(np.round(record(name, truth, 6000, 0.1, 6)), 0.1, sensor=km.Sensor())
    assert_recovered(km.fit(name, series), truth, 0.14)


def test_an_angle_is_read_through_the_sensor(rng):
    path = np.cumsum(0.3 + np.sqrt(0.02) * rng.standard_normal(5000))
    turned = path + 0.1 * rng.standard_normal(5000)
    angles = turned % (2 * np.pi)
    rotor = km.model("w - k*sin(x)", "C")
    fit = km.fit(rotor, km.Series(angles, 0.1, period=2 * np.pi))
    assert_recovered(fit, {"w": 3, "k": 0}, 0.08)
    on_a_line = km.fit(km.model("w", "C"), km.Series(turned, 0.1))
    assert fit.values["C"] == pytest.approx(on_a_line.values["C"], abs=fit.errors["C"] / 2)
    assert fit.sensor.noise == pytest.approx(0.1, rel=0.1)


def test_a_record_that_may_be_all_noise_says_so(rng):
    fit = km.fit("ou", km.Series(rng.standard_normal(3000), 1))
    assert fit.independent and fit.errors["a"] == fit.errors["C"] == np.inf
    assert "may be all of it" in " ".join(fit.problems)


def test_noise_explains_no_reading_far_outside_the_domain():
    values = record("feller", FELLER, 2000, 0.3, 7)
    with pytest.raises(km.InputError, match="outside the domain"):
        km.fit("feller", km.Series(values - values.mean(), 0.3))
    with pytest.raises(km.InputError, match="outside the domain"):
        km.fit("feller", km.Series(values - 0.3, 0.3, sensor=km.Sensor(noise=0.01)))


@pytest.mark.parametrize(("noise", "exposure"), [(0.3, 0), (0, 1), (0.2, 0.5)])
def test_the_direct_inversion_is_not_fooled_by_the_sensor(noise, exposure):
    series = km.Series(record("feller", FELLER, 40_000, 0.3, 8, noise, exposure), 0.3)
    assert_recovered(km.invert_linear_drift(series), {"a": 1, "b": 1}, 0.04)


@pytest.mark.parametrize(("dt", "bounds"), [(0.1, [1.1, 0.5, 2.5, 1.5]), (2, [1.1, 2.4, 5.7, 2.1])])
def test_jumps_are_fitted_as_well_as_the_data_allow(dt, bounds):
    series = km.Series(record("ou", JUMPS, 25_000, dt, 9), dt, sensor=km.Sensor())
    fit = km.fit("jump_ou", series)
    assert_recovered(fit, JUMPS, 0.15)
    errors = [100 * fit.errors[k] / JUMPS[k] / 2 for k in ("a", "C", "rate", "size")]
    assert errors == pytest.approx(bounds, rel=0.3)  # The errors themselves scatter by 10%.


def test_a_double_well_with_jumps_is_recovered_through_noise():
    truth = {**CUBIC, "rate": 0.2, "size": 1.0}
    series = km.Series(record("cubic", truth, 8000, 0.1, 10, 0.1), 0.1, sensor=km.Sensor(None, 0))
    a, b, C, rate, size = (km.process("jump_ou").symbols[name] for name in truth)
    jumps = km.Jumps(rate, size)
    process = km.Process("wells", -a * km.x - b * km.x**3, C, dict.fromkeys(truth, 1), jumps=jumps)
    assert_recovered(km.fit(process, series), truth, 0.3)


def test_jumps_within_an_exposure_are_not_counted_twice():
    values = record("ou", JUMPS, 4000, 0.2, 11, exposure=1)
    fit = km.fit("jump_ou", km.Series(values, 0.2, sensor=km.Sensor(exposure=None)))
    assert_recovered(fit, JUMPS, 0.15)
    assert fit.sensor.exposure == pytest.approx(0.2, abs=0.02)
    # The rate cannot be known better than by counting every jump.
    assert fit.errors["rate"] > 0.9 * np.sqrt(JUMPS["rate"] / 800)


def test_clean_jumps_are_found_first_and_spare_their_rivals_a_full_fit():
    truth = {"a": 0.2, "b": 0, "C": 0.1, "rate": 0.03, "size": 3}
    found = km.compare(["cubic", "jump_ou"], km.Series(record("ou", truth, 2000, 1, 23), 1))
    assert_recovered(found.best, truth, 0.2)
    assert list(found.outranked) == ["cubic"]


def test_one_reading_near_a_wall_does_not_stop_the_search_at_exact_readings():
    truth, rng = {**FELLER, "b": 2}, np.random.default_rng([14, 100_000, 3, 50])
    table = recordings.path("feller", truth, np.full(100_000, 0.5), rng, steps=12)
    fit = km.fit("feller", km.Series(recordings.readings(table, rng, exposure=0.25), 0.5))
    assert_recovered(fit, truth, 0.02)
