"""Reconstruction through a sensor, on series that the toolkit did not simulate."""

import numpy as np
import pytest
from scipy.signal import lfilter

import kmtoolkit as km

SUBSTEPS = 25


def ou(n, dt, seed=0):
    """Exact samples with a = C = 1."""
    z = np.exp(-dt)
    return lfilter([np.sqrt(1 - z * z)], [1, -z], np.random.default_rng(seed).normal(size=n))


def means_of_double_well(runs, length, dt, rng):
    """Means over each interval of dx = (x - x^3) dt + sqrt(0.6) dW, by Heun's method."""
    h, x, means = dt / SUBSTEPS, rng.choice([-1.0, 1.0], runs), np.zeros((length + 10, runs))
    for mean in means:
        for kick in np.sqrt(0.6 * h) * rng.normal(size=(SUBSTEPS, runs)):
            guess = x + (x - x * x * x) * h + kick
            after = x + (x - x * x * x + guess - guess * guess * guess) * h / 2 + kick
            mean += (x + after) / (2 * SUBSTEPS)
            x = after
    return means[10:].T


def holds(band, truth):
    return np.all((band[0] < truth) & (truth < band[1]))


def test_a_sensor_whose_noise_and_exposure_cancel_does_not_fake_a_varying_diffusion(rng):
    means = means_of_double_well(50, 400, 0.5, rng)
    r = km.reconstruct(km.Series(list(means + 0.22 * rng.normal(size=means.shape)), 0.5))
    assert holds(r.diffusion_band(np.linspace(-1.2, 1.2, 7)), 0.3)


def test_a_double_well_is_found_behind_noise_and_averaging(rng):
    means = means_of_double_well(200, 300, 0.5, rng)
    r = km.reconstruct(km.Series(list(means + 0.2 * rng.normal(size=means.shape)), 0.5))
    at = np.linspace(-1.4, 1.4, 15)
    assert np.linalg.norm(r.drift(at) - at + at**3) < 0.08 * np.linalg.norm(at - at**3)
    assert r.diffusion(at) == pytest.approx(0.3, rel=0.08)
    assert (r.sensor.noise, r.sensor.exposure) == pytest.approx((0.2, 0.5), rel=0.25)
    assert not r.problems and "noise 0." in repr(r)


@pytest.mark.parametrize(
    ("sensor", "noise"), [(None, 0.3), (km.Sensor(0.3), 0.3), (km.Sensor(None, 0), 0.3), (None, 0)]
)
def test_noise_on_fine_samples_is_not_taken_for_diffusion(rng, sensor, noise):
    values = ou(8000, 0.05) + noise * rng.normal(size=8000)
    r = km.reconstruct(km.Series(values, 0.05, sensor=sensor))
    # With the noise, single steps would give a D2 of 2.8.
    low, high = r.diffusion_band(0.0)
    assert low < 1 < high < 1.4 * low and holds(r.drift_band(1.0), -1)
    assert r.sensor.noise == pytest.approx(noise, abs=0.02) and not r.problems


@pytest.mark.parametrize("sensor", [None, km.Sensor(0, "interval")])
def test_means_over_each_interval(sensor):
    values = ou(50 * 5000, 1 / 50).reshape(-1, 50).mean(axis=1)
    r = km.reconstruct(km.Series(values, 1, sensor=sensor))
    low, high = r.diffusion_band(0.0)
    assert 0.6 < low < 1 < high and holds(r.drift_band(1.0), -1)


@pytest.mark.parametrize("dt", [0.01, 0.5])
def test_rounding_is_allowed_for_even_if_the_readings_are_declared_exact(dt):
    step = 2.5 * np.sqrt(dt) if dt < 0.1 else 0.8
    r = km.reconstruct(km.Series(step * np.round(ou(10_000, dt) / step), dt, sensor=km.Sensor()))
    low, high = r.diffusion_band(0.0)
    assert low < 1 < high < 1.2 * low


def test_a_sensor_too_faint_to_see_widens_the_bands_and_leaves_the_curves():
    values = ou(10_000, 1)
    unknown, exact = (km.reconstruct(km.Series(values, 1, sensor=s)) for s in (None, km.Sensor()))
    assert unknown.sensor.exact and "not declared" in repr(unknown)
    assert unknown.diffusion(0.5) == pytest.approx(exact.diffusion(0.5), rel=0.002)
    # ARMA(1, 1) theory gives errors of C of 13% and 2.2% for this record.
    errors = [np.ptp(np.log(r.diffusion_band(0.0))) / (2 * 1.96) for r in (unknown, exact)]
    assert 0.09 < errors[0] < 0.25 and 0.02 < errors[1] < 0.035


def test_coarse_samples_cannot_tell_the_sensor_from_the_process():
    r = km.reconstruct(km.Series(ou(5000, 2.3), 2.3))
    assert "km.Sensor()" in r.problems[-1] and holds(r.diffusion_band(0.0), 1)


def test_gaps_irregular_times_and_angles(rng):
    noisy = ou(12_000, 0.1) + 0.3 * rng.normal(size=12_000)
    kept = np.flatnonzero(rng.random(12_000) < 0.5)
    for series in (
        km.Series(np.where(rng.random(12_000) < 0.2, np.nan, noisy), 0.1),
        km.Series(noisy[kept], times=0.1 * kept + rng.uniform(0, 1e-3, len(kept))),
    ):
        assert km.reconstruct(series).diffusion(0.0) == pytest.approx(1, rel=0.15)
    turning = np.cumsum(0.05 + 0.2 * rng.normal(size=8000)) + 0.2 * rng.normal(size=8000)
    r = km.reconstruct(km.Series(turning % (2 * np.pi), 1, period=2 * np.pi))
    assert r.diffusion([1, 4]) == pytest.approx(0.02, rel=0.15)


def test_a_wrong_declaration_is_a_problem_and_an_impossible_one_an_error(rng):
    noisy = ou(3000, 0.05) + 0.3 * rng.normal(size=3000)
    assert km.reconstruct(km.Series(noisy, 0.05, sensor=km.Sensor())).problems
    with pytest.raises(km.InputError, match="longer than the interval"):
        km.reconstruct(km.Series(noisy, 0.05, sensor=km.Sensor(exposure=1)))
