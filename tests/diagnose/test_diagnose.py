import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

import kmtoolkit as km


def autoregression(kicks, *weights):
    return lfilter([1.0], [1.0, *(-w for w in weights)], kicks)[500:]


def ou(rng, n, tau):
    """Unit variance and unit rate."""
    return autoregression(rng.normal(size=n + 500), np.exp(-tau)) * np.sqrt(-np.expm1(-2 * tau))


def with_jumps(rng, n, tau):
    """OU with Poisson jumps, each of which decays for the rest of its interval."""
    at = np.repeat(np.arange(n + 500), rng.poisson(0.3 * tau, n + 500))
    jumps = 3 * rng.normal(size=len(at)) * np.exp(-tau * rng.random(len(at)))
    return ou(rng, n, tau) + autoregression(np.bincount(at, jumps, n + 500), np.exp(-tau))


def diagnose(values, dt=1.0, **options):
    return km.diagnose(km.Series(values, dt, missing=(), **options))


def says(d, words):
    return any(words in problem for problem in d.problems)


@pytest.mark.parametrize(("tau", "regime"), [(0.02, "resolved"), (0.5, "coarse"), (2, "coarse")])
def test_time_scale_and_entropy_are_those_of_ou(rng, tau, regime):
    found = [diagnose(ou(rng, 30_000, tau), tau) for _ in range(3)]
    # A true diffusion fails the Markov test once in 100 records, so one of three may.
    assert sum(bool(d.problems) or not (d.markov and d.stationary) for d in found) <= 1
    assert {d.regime for d in found} == {regime}
    assert np.mean([d.correlation_time for d in found]) == pytest.approx(1, rel=0.15)
    assert np.mean([d.tau_ratio for d in found]) == pytest.approx(tau, rel=0.15)
    entropy = np.mean([d.relative_entropy for d in found])
    assert entropy == pytest.approx(-np.log1p(-np.exp(-2 * tau)) / 2, 0.05, 0.002)


@pytest.mark.parametrize(
    ("name", "parameters", "tau"),
    [
        ("feller", {"a": 1, "b": 0.3, "B": 1}, 0.05),
        ("feller", {"a": 0.1, "b": 1, "B": 0.25}, 10),
        ("cubic", {"a": -0.1, "b": 1, "C": 0.0025}, 5),
        ("cubic", {"a": -0.1, "b": 1, "C": 0.0025}, 50),
        ("quadratic_noise", {"a": 1, "b": 0, "A": 0.7, "B": 0, "C": 1}, 0.3),
    ],
)
def test_walls_wells_and_heavy_tails_raise_no_alarm(name, parameters, tau):
    p = km.process(name, **parameters)
    found = [km.diagnose(km.simulate(p, 10_000, tau, rng=seed)) for seed in range(5)]
    # Each record has a chance of about 1.5% of a false alarm.
    assert sum(bool(d.problems) for d in found) <= 1
    assert all(d.recoverable and not d.jumps for d in found)


def test_entropy_of_a_double_well_agrees_with_theory():
    p = km.process("cubic", a=-0.1, b=1, C=0.0025)
    d = km.diagnose(km.simulate(p, 50_000, 20, rng=0))
    assert d.relative_entropy == pytest.approx(km.stationary(p).relative_entropy(20), rel=0.1)


def test_slow_hopping_does_not_hide_coarse_sampling_of_the_wells():
    d = km.diagnose(km.simulate(km.process("cubic", a=-0.1, b=1, C=0.0006), 30_000, 5, rng=0))
    assert d.tau / d.correlation_time < 0.02
    assert d.regime == "coarse"


def test_finely_sampled_runs_far_from_the_steady_state_are_resolved():
    runs = km.simulate(km.process("ou", a=1, b=0, C=1), 50, 0.02, paths=200, x0=30, rng=0)
    assert km.diagnose(runs).regime == "resolved"


def uneven(rng, n):
    gaps = rng.exponential(0.3, n)
    keep, values = np.exp(-gaps), rng.normal(size=n)
    for i in range(1, n):
        values[i] = keep[i] * values[i - 1] + np.sqrt(1 - keep[i] ** 2) * values[i]
    return km.Series(values, times=np.cumsum(gaps))


def relaxing(rng, n):
    kicks = np.sqrt(-np.expm1(-2)) * rng.normal(size=(n // 10, 10))
    kicks[:, 0] = 3
    return km.Series(lfilter([1.0], [1.0, -np.exp(-1)], kicks), 1)


DIFFUSIONS = {
    "short": lambda rng: km.Series(ou(rng, 300, 0.5), 1),
    "skewed": lambda rng: km.Series(np.exp(ou(rng, 1500, 0.2)), 1, missing=()),
    "gaps": lambda rng: km.Series(np.where(rng.random(1500) < 0.3, np.nan, ou(rng, 1500, 0.2)), 1),
    "irregular": lambda rng: uneven(rng, 1500),
    "runs": lambda rng: relaxing(rng, 1500),
    "angle": lambda rng: km.Series(np.cumsum(rng.normal(5, 30, 1500)) % 360, 1, period=360),
}


@pytest.mark.parametrize("kind", DIFFUSIONS)
def test_markov_p_values_of_diffusions_are_uniform(rng, kind):
    found = [km.diagnose(DIFFUSIONS[kind](rng)) for _ in range(80)]
    p = np.array([d.markov_p for d in found])
    assert stats.kstest(p, "uniform").pvalue > 0.001
    assert np.sum(p < 0.05) <= stats.binom.ppf(0.999, len(p), 0.05)
    assert sum(bool(d.problems) for d in found) <= 5


def test_irregular_times_are_not_sent_to_estimate(rng):
    series = uneven(rng, 5000)
    d = km.diagnose(series)
    assert d.correlation_time == pytest.approx(1, rel=0.15)
    assert "irregular" in d.verdict


@pytest.mark.parametrize("draw", ["normal", "standard_cauchy", "exponential"])
def test_white_noise_has_no_time_scale(rng, draw):
    d = diagnose(getattr(rng, draw)(size=5000))
    assert (d.regime, d.recoverable) == ("independent", False)
    assert np.isnan(d.correlation_time) and d.relative_entropy < 0.01
    assert says(d, "no time scale") and "independent" in d.verdict


@pytest.mark.parametrize(("tau", "noise"), [(0.01, 0.1), (0.1, 0.3), (0.5, 0.5)])
def test_sensor_noise_is_found_and_measured(rng, tau, noise):
    d = diagnose(ou(rng, 30_000, tau) + noise * rng.normal(size=30_000), tau)
    assert d.markov is False and not d.jumps
    assert d.measurement_noise == pytest.approx(noise, rel=0.15)


def test_an_oscillating_autoregression_has_memory_but_no_sensor_noise(rng):
    d = diagnose(autoregression(rng.normal(size=2500), 1.2, -0.4))
    assert (d.markov, d.measurement_noise) == (False, 0)
    assert says(d, "inertia")


def test_clustered_volatility_is_memory(rng):
    kicks = rng.normal(size=10_500) * np.exp(0.5 * ou(rng, 10_500, 0.05))
    assert says(diagnose(autoregression(kicks, 0.8)), "clusters")


@pytest.mark.parametrize("tau", [0.02, 0.3, 1.5])
def test_jumps_are_found_at_any_interval_and_are_markov(rng, tau):
    d = diagnose(with_jumps(rng, 20_000, tau), tau)
    assert d.jumps and d.markov and "jumps" in d.verdict


def test_a_coarse_diffusion_is_not_cleared_of_jumps(rng):
    d = diagnose(ou(rng, 10_000, 1.5))
    assert d.jumps is None and "jumps cannot be ruled out" in d.verdict


def test_one_outlier_in_a_long_record_is_found(rng):
    values = ou(rng, 50_000, 0.1)
    assert diagnose(values).pawula_ratio == pytest.approx(1, abs=0.05)
    values[777] += 10
    assert says(diagnose(values), "outliers")


@pytest.mark.parametrize(
    "change",
    [lambda x, t: x + 2 * t, lambda x, t: x + (t > 0.5), lambda x, t: x * (1 + t / 2)],
    ids=["trend", "shift", "growing noise"],
)
def test_slow_change_is_found(rng, change):
    found = [diagnose(change(ou(rng, 5000, 0.5), np.linspace(0, 1, 5000))) for _ in range(3)]
    assert all(d.stationary is False for d in found)
    assert sum(d.measurement_noise > 0 for d in found) <= 1


def test_random_walks_are_not_called_stationary(rng):
    found = [diagnose(np.cumsum(rng.normal(size=1000))) for _ in range(60)]
    assert sum(d.stationary is True for d in found) <= 2


def test_rounding_is_named_and_not_taken_for_memory_or_jumps(rng):
    d = diagnose(np.round(ou(rng, 20_000, 0.005) / 3, 1))
    assert d.markov and not d.jumps and says(d, "rounded")


def test_a_saturated_sensor_is_named(rng):
    assert says(diagnose(np.minimum(ou(rng, 5000, 0.3), 1.5)), "exactly 1.5")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda rng: np.arange(500.0), "no noise"),
        (lambda rng: 1 / (1 + np.exp(-np.linspace(-5, 5, 500))), "no noise"),
        (lambda rng: autoregression(rng.normal(size=3000), -0.6), "anticorrelated"),
        (lambda rng: np.cumsum(rng.random(3000) < 0.1) % 2.0, "2 distinct values"),
    ],
)
def test_what_no_diffusion_can_make_is_not_recoverable(rng, make, reason):
    d = diagnose(make(rng))
    assert not d.recoverable and says(d, reason)


def test_a_ramp_has_no_correlation_time():
    assert diagnose(0.3 * np.arange(500)).correlation_time == np.inf


@given(st.floats(-30, 30), st.floats(-1e3, 1e3), st.floats(-9, 9))
def test_units_do_not_matter(log_scale, shift, log_dt):
    rng = np.random.default_rng(1)
    values = ou(rng, 1000, 0.2) + 0.4 * rng.normal(size=1000)
    scale, dt = 10**log_scale, 10**log_dt
    plain, scaled = diagnose(values), diagnose(scale * (values + shift), dt)
    assert scaled.markov_p == pytest.approx(plain.markov_p, rel=1e-4)
    assert scaled.correlation_time / dt == pytest.approx(plain.correlation_time)
    assert scaled.measurement_noise / scale == pytest.approx(plain.measurement_noise, rel=1e-5)


def test_a_long_record_is_sampled_throughout(rng):
    values = ou(rng, 1_100_000, 0.2)
    values[-50_000:] *= 1.5
    d = diagnose(values)
    assert d.stationary is False


@pytest.mark.parametrize(
    ("values", "cause"), [(np.arange(12.0), "too few"), (np.ones(100), "constant")]
)
def test_useless_input_is_refused(values, cause):
    with pytest.raises(km.KMError, match=cause):
        diagnose(values)


def test_a_very_short_record_says_what_it_cannot_tell(rng):
    d = diagnose(ou(rng, 30, 0.1))
    assert d.markov is None and d.jumps is None
    assert "cannot tell" in repr(d) and repr(d).rstrip().endswith(d.verdict.split()[-1])
    assert d.to_frame().set_index("check").loc["Chapman-Kolmogorov", "finding"] == "cannot tell"


@pytest.mark.parametrize(("noise", "tau"), [(0.7, 2), (0.7, 4), (1.3, 1)])
def test_hops_between_wells_are_not_jumps(noise, tau):
    d = km.diagnose(km.simulate(km.process("cubic", a=-2, b=0.5, C=noise), 50_000, tau, rng=0))
    assert d.jumps is None and d.tau_ratio > 0.75 and d.problems == ()
