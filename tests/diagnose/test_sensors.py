import numpy as np
import pytest
from scipy.signal import lfilter

import kmtoolkit as km


@pytest.fixture
def averaged(ou):
    """Makes means over the last `share` of each interval."""

    def make(n, tau, share=1.0):
        return ou(20 * n, tau / 20).reshape(n, 20)[:, -round(20 * share) :].mean(axis=1)

    return make


@pytest.mark.parametrize(("tau", "noise"), [(0.01, 0.1), (0.005, 0.5), (0.1, 0.3), (0.5, 0.5)])
def test_noise_is_found_and_measured(rng, ou, diagnose, tau, noise):
    d = diagnose(ou(30_000, tau) + noise * rng.normal(size=30_000), tau)
    assert d.markov is False and list(d.findings) == ["noise"]
    assert d.sensor == km.Sensor(noise=d.measurement_noise)
    assert d.measurement_noise == pytest.approx(noise, rel=0.1)
    assert d.tau_ratio == pytest.approx(tau, rel=0.3, abs=0.005)


@pytest.mark.parametrize(("gap", "spread"), [(2, 0), (5, 0), (12, 0), (5, 1), (10, 0.6), (30, 1.5)])
def test_noise_is_found_where_the_series_switches_levels(rng, ou, diagnose, gap, spread):
    n = 20_000
    levels = gap * (np.cumsum(rng.random(n) < 0.001) % 2)
    d = diagnose(levels + spread * ou(n, 0.05) + rng.normal(size=n))
    assert d.measurement_noise == pytest.approx(1, rel=0.15) and "noise" in d.findings


def test_noise_is_found_on_a_double_well(rng, euler, diagnose):
    runs = euler(lambda x: x - x**3, lambda x: 0.3, 1, runs=100, n=300, tau=0.25)[:, 50:]
    d = diagnose(runs + 0.2 * rng.normal(size=runs.shape))
    assert d.measurement_noise == pytest.approx(0.2, rel=0.15) and not d.other_memory


@pytest.mark.parametrize(("tau", "share"), [(0.05, 1), (1, 1), (0.2, 0.5)])
def test_averaging_is_found_and_measured(averaged, diagnose, tau, share):
    d = diagnose(averaged(20_000, tau, share), tau)
    assert list(d.findings) == ["averaging"] and d.measurement_noise == 0
    assert d.sensor.exposure_for(tau) == pytest.approx(share * tau, rel=0.15)


@pytest.mark.parametrize("weights", [(1.2, -0.4), (0.9, -0.2), (0.5, 0.2), (0.6, 0, 0.2)])
def test_autoregressions_have_memory_that_is_no_sensor(autoregression, diagnose, weights):
    d = diagnose(autoregression(50_000, *weights))
    assert d.other_memory and d.sensor is None and list(d.findings) == ["memory"]
    assert ("inertia" in d.findings["memory"]) == (weights[1] < 0)


def test_a_hidden_variable_is_no_sensor(ou, diagnose):
    d = diagnose(ou(20_000, 0.3) + ou(20_000, 0.02))
    assert d.other_memory and d.sensor is None


def test_clustered_volatility_is_memory(rng, ou, diagnose):
    kicks = rng.normal(size=10_000) * np.exp(0.5 * ou(10_000, 0.05))
    assert "clusters" in diagnose(lfilter([1], [1, -0.8], kicks)).findings["memory"]


@pytest.mark.parametrize(
    ("noise", "means", "declared", "kinds"),
    [
        (0.3, False, km.Sensor(0.3), []),
        (0, True, km.Sensor(0, "interval"), []),
        (0.3, True, km.Sensor(0.3, "interval"), []),
        (0.3, True, km.Sensor(None, "interval"), ["noise"]),
        (0.3, False, km.Sensor(), ["sensor"]),
        (0.4, False, km.Sensor(0.1), ["sensor"]),
        (0, False, km.Sensor(0.3), ["sensor"]),
        (0, True, km.Sensor(None, 0), ["sensor"]),
    ],
)
def test_a_declared_sensor_is_respected_and_checked(
    rng, ou, averaged, diagnose, noise, means, declared, kinds
):
    values = (averaged if means else ou)(10_000, 0.1) + noise * rng.normal(size=10_000)
    d = diagnose(values, 0.1, sensor=declared)
    assert list(d.findings) == kinds
    assert kinds or (d.sensor == declared and "allow for the sensor" in d.advice)


@pytest.mark.parametrize("cycle", [0, 1])
def test_rounding_is_named_and_not_taken_for_memory_or_jumps(ou, diagnose, cycle):
    d = diagnose(np.round(ou(20_000, 0.005) / 3 + cycle * np.sin(np.arange(20_000) / 90), 1))
    assert d.rounding == pytest.approx(0.1)
    assert set(d.findings) - {"baseline"} == {"rounding"} and bool(d.baseline) == bool(cycle)


def test_mild_rounding_is_named_but_is_no_problem(ou, diagnose):
    d = diagnose(np.round(2 * ou(20_000, 0.5)))
    assert d.rounding == 1 and "rounded to steps of 1" in d.verdict and "rounding" not in d.findings


def test_noise_at_irregular_times_is_no_jump(rng, ou):
    places = np.flatnonzero(rng.random(500_000) < 0.01)
    values = ou(500_000, 0.001)[places] + 0.3 * rng.normal(size=len(places))
    d = km.diagnose(km.Series(values, times=places * 0.001))
    assert list(d.findings) == ["noise"] and d.measurement_noise == pytest.approx(0.3, rel=0.2)
