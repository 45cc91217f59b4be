import math

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import kmtoolkit as km


def assert_mean(sample, expected, wrong):
    """The mean is `expected`, and the sample is large enough to tell that from `wrong`."""
    assert abs(sample.mean() - expected) < 4 * stats.sem(sample) < abs(sample.mean() - wrong)


def test_a_series_declares_its_sensor():
    assert km.simulate("ou", 5, 1).sensor == km.Sensor()
    sensor = km.Sensor(0.1, "interval")
    assert km.simulate("ou", 5, 1, sensor=sensor).sensor == sensor


def test_noise_is_added_to_the_same_path_and_may_leave_the_domain():
    p = km.process("feller", a=1, b=0.2, B=1)
    clean, noisy = (km.simulate(p, 5000, 1, rng=0, sensor=km.Sensor(n)).values for n in (0, 0.3))
    assert stats.kstest((noisy - clean) / 0.3, "norm").pvalue > 1e-3
    assert noisy.min() < 0


@pytest.mark.parametrize(
    ("dt", "exposure", "options"),
    [(1, 1, {}), (1, 0.4, {}), (1, 1, {"scheme": "euler", "step": 0.01}), (1e9, 2, {})],
)
def test_means_of_ou_have_their_known_covariances_from_the_first_on(dt, exposure, options):
    sensor, p = km.Sensor(exposure=exposure), km.process("ou", a=1, C=1)
    first, second = km.simulate(p, 2, dt, rng=0, paths=30_000, sensor=sensor, **options).values.T
    for reading in (first, second):
        assert_mean(reading**2, 2 * (exposure + math.expm1(-exposure)) / exposure**2, wrong=1)
    lagged = math.exp(-dt) * (math.sinh(exposure / 2) / (exposure / 2)) ** 2
    assert_mean(first * second, lagged, wrong=lagged + 0.05)


@pytest.mark.parametrize("step", [None, 1])
def test_the_mean_of_a_random_walk_keeps_a_third_of_its_variance_at_any_step(step):
    p, sensor = km.process("ou", a=0, C=0.5), km.Sensor(exposure="interval")
    paths = km.simulate(p, 2, 1, rng=0, x0=2, paths=20_000, step=step, sensor=sensor).values
    assert (paths[:, 0] == 2).all()
    assert_mean((paths[:, 1] - 2) ** 2, 1 / 3, wrong=1 / 4)


def test_the_exposure_ends_at_the_reading():
    p = km.process("ou", a=1, C=0)
    path = km.simulate(p, 3, 1, x0=1, sensor=km.Sensor(exposure=0.5)).values
    np.testing.assert_allclose(path[1:], 2 * math.expm1(0.5) * np.exp([-1, -2]), rtol=1e-6)


def test_means_beside_a_wall_stay_inside_and_keep_their_level():
    p = km.Process("own", -1, 0.5, {}, domain=sp.Interval(0, sp.oo))
    means = km.simulate(p, 2, 0.1, rng=0, paths=3000, sensor=km.Sensor(0, 0.1)).values[:, 1]
    assert means.min() >= 0
    assert_mean(means, 0.5, wrong=0.6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensor": km.Sensor(None)}, "in place of None"),
        ({"sensor": km.Sensor(exposure=2)}, "longer than the interval"),
        ({"sensor": 0.2}, "km.Sensor"),
        ({"sensor": km.Sensor(exposure=1), "scheme": "exact"}, "scheme='auto'"),
    ],
)
def test_a_sensor_that_cannot_be_simulated_is_named(options, message):
    with pytest.raises(km.KMError, match=message):
        km.simulate("ou", 10, 1, **options)
