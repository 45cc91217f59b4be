"""Coefficients through a sensor, against closed forms and paths simulated here."""

import dataclasses
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kmtoolkit as km

x = km.x
ORDERS = (1, 2, 3, 4)
# Linear to any precision, but it takes the routes of a nonlinear process.
DISGUISED_OU = km.Process("disguised", 1 - x - x**3 / 10**30, 0.5, {})


@pytest.mark.parametrize(
    ("tau", "noise", "exposure"),
    [
        (0.5, 0.2, 0),
        (0.5, 1e-5, 0),
        (0.5, 0.2, 0.3),
        (0.01, 0, "interval"),
        (4, 0.1, 3),
        (1e6, 3, 1),
    ],
)
def test_the_general_routes_agree_with_the_gaussian_formula(tau, noise, exposure):
    readings, sensor = [-0.4, 1.3, 2], km.Sensor(noise, exposure)
    found, exact = (
        km.coefficients(p, readings, tau, ORDERS, sensor=sensor)
        for p in (DISGUISED_OU, km.process("ou", a=1, b=1, C=0.5))
    )
    assert (found.method, exact.method, found.problems) == ("numerical", "exact", ())
    for k in ORDERS:
        assert_allclose(found[k], exact[k], rtol=1e-5 if exposure else 1e-9)


def test_noise_adds_its_variance_and_averaging_takes_a_third():
    walk = km.Process("walk", 0, 3, {})
    assert km.coefficients(walk, 7, 0.1, sensor=km.Sensor(0.2, "interval"))[2] == pytest.approx(2.4)


def test_a_walk_with_jumps_is_the_limit_of_a_slow_process():
    jumps, sensor = km.Jumps(2, 0.3, 0.2), km.Sensor(0.1, 0.6)
    walk, slow = (
        km.coefficients(
            km.Process("own", -0.4 - a * x, 0.1, {}, jumps=jumps), 0, 1, (2, 3, 4), sensor=sensor
        )
        for a in (0, 0.004)
    )
    for k in (2, 3, 4):
        assert walk[k] == pytest.approx(slow[k], rel=0.03)


def simulated_pairs(p, tau, noise, exposure, rng, paths=3000, readings=26, substeps=40):
    """Heun's steps for the drift, from near the steady state."""
    step, state, record = tau / substeps, rng.choice([0.7, 1.0], paths), []
    first = substeps - round(exposure / step)
    for _ in range(readings):
        total = 0
        for i in range(substeps):
            kick = np.sqrt(2 * step * p.D2(state)) * rng.standard_normal(paths)
            if p.jumps:
                rate, size, mean = map(float, p.jump_law(0))
                kick += (rng.random(paths) < rate * step) * rng.normal(mean, size, paths)
            trial = state + step * p.D1(state) + kick
            before, state = state, state + step * (p.D1(state) + p.D1(trial)) / 2 + kick
            state = np.abs(state) if p.bounds[0] == 0 else state
            total += (i >= first) * (before + state) / 2
        mean = total / (substeps - first) if exposure else state
        record.append(mean + noise * rng.standard_normal(paths))
    return np.ravel(record[12:-1]), np.diff(record[12:], axis=0).ravel()


@pytest.mark.parametrize(
    ("p", "noise", "exposure"),
    [
        (km.process("cubic", a=-1, b=1, C=0.8), 0.3, 0),
        (km.process("cubic", a=-1, b=1, C=0.8), 0.15, 0.5),
        (km.process("feller", a=1, b=1, B=0.2), 0.3, 0.25),
        (dataclasses.replace(DISGUISED_OU, jumps=km.Jumps(1, 0.7, 0.3)), 0.2, 0.5),
    ],
    ids=["noise", "both", "feller", "jumps"],
)
def test_simulated_readings_have_these_coefficients(p, noise, exposure, rng):
    first, steps = simulated_pairs(p, 0.5, noise, exposure, rng)
    grid = np.linspace(*np.quantile(first, [0.01, 0.99]), 60)
    bins = np.searchsorted(grid[::10], first) * (first < grid[-1])

    def worst_score(c):
        scores = []
        for k in ORDERS:
            misses = steps**k / (math.factorial(k) * 0.5) - np.interp(first, grid, c[k])
            parts = (misses[bins == i] for i in range(1, 7))
            scores += [abs(part.mean()) / part.std() * len(part) ** 0.5 for part in parts]
        return max(scores)

    assert worst_score(km.coefficients(p, grid, 0.5, ORDERS, sensor=km.Sensor(noise, exposure))) < 4
    wrong = km.Sensor(noise) if exposure else km.Sensor(noise * 1.5)
    assert worst_score(km.coefficients(p, grid, 0.5, ORDERS, sensor=wrong)) > 5


def test_readings_may_leave_the_domain_but_not_all_reason():
    for exposure in (0, 1):
        c = km.coefficients("jacobi", [[-0.05, np.nan, 1e3]], 1, sensor=km.Sensor(0.1, exposure))
        assert c[1][0, 0] > 0
        assert np.isnan(c[1][0, 1])
    assert np.isnan(c[1][0, 2])
    assert "hardly ever occur" in c.problems[0]
    assert np.isnan(km.coefficients("cubic", 50, 1, sensor=km.Sensor(0.01))[1])


def test_a_missing_moment_stays_missing():
    for sensor in (km.Sensor(0.1), km.Sensor(0.1, 0.5)):
        c = km.coefficients(km.process("three_halves", C=0.5), 1, 1, 2, sensor=sensor)
        assert c[2] == np.inf
        assert any("does not exist" in problem for problem in c.problems)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sensor": km.Sensor(None)}, "unknown part"),
        ({"sensor": km.Sensor(0, 2)}, "longer than the interval"),
        ({"sensor": 0.2}, "km.Sensor"),
        ({"method": "series"}, "Leave out"),
        ({"process": "gbm"}, "needs a steady state"),
    ],
)
def test_bad_requests_are_named(arguments, message):
    with pytest.raises(km.KMError, match=message):
        km.coefficients(
            **({"process": "ou", "x0": 1, "tau": 1, "sensor": km.Sensor(1)} | arguments)
        )


def test_an_exposure_that_would_take_minutes_is_refused_at_once():
    p = km.model("0.1", "0.11*x^2 - 0.7*x + 1.5")
    with pytest.raises(km.NotAvailable, match="too many scales"):
        km.coefficients(p, np.linspace(0.5, 12, 151), 0.25, sensor=km.Sensor(0, 0.25))
