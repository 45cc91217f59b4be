import re

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

import kmtoolkit as km
from kmtoolkit._diagnose import independence


@pytest.mark.parametrize(("tau", "regime"), [(0.02, "resolved"), (0.5, "coarse"), (2, "coarse")])
def test_time_scale_and_entropy_are_those_of_ou(ou, diagnose, tau, regime):
    found = [diagnose(ou(30_000, tau), tau) for _ in range(3)]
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
        ("cubic", {"a": -2, "b": 0.5, "C": 0.7}, 2),
        ("quadratic_noise", {"a": 1, "b": 0, "A": 0.7, "B": 0, "C": 1}, 0.3),
    ],
)
def test_walls_wells_and_heavy_tails_raise_no_alarm(diagnose, name, parameters, tau):
    runs = km.simulate(km.process(name, **parameters), 5000, tau, paths=5, rng=0).runs
    found = [diagnose(run, tau) for run in runs]
    # Each record has a chance of about 1.5% of a false alarm.
    assert sum(bool(d.problems) for d in found) <= 1
    assert all(d.recoverable and not d.jumps for d in found)


def test_entropy_of_a_double_well_agrees_with_theory():
    p = km.process("cubic", a=-0.1, b=1, C=0.0025)
    d = km.diagnose(km.simulate(p, 30_000, 20, rng=0))
    assert d.relative_entropy == pytest.approx(km.stationary(p).relative_entropy(20), rel=0.1)


def test_slow_hopping_does_not_hide_coarse_sampling_of_the_wells():
    d = km.diagnose(km.simulate(km.process("cubic", a=-0.1, b=1, C=0.0006), 30_000, 5, rng=0))
    assert d.tau / d.correlation_time < 0.02
    assert d.regime == "coarse"


def released(rng, runs, length, start, tau):
    kicks = np.sqrt(-np.expm1(-2 * tau)) * rng.normal(size=(runs, length))
    kicks[:, 0] = start + rng.normal(size=runs)
    return km.Series(list(lfilter([1.0], [1.0, -np.exp(-tau)], kicks)), 1, missing=())


@pytest.mark.parametrize(
    ("runs", "length", "start", "tau"),
    [
        (100, 20, 30, 2),
        (1000, 5, 10, 3),
        (20, 50, 40, 3),
        (200, 50, 30, 0.02),
        (5, 400, 100, 0.5),
        (1, 3000, 50, 0.2),
    ],
)
def test_runs_released_far_from_equilibrium_are_sound(rng, runs, length, start, tau):
    found = [km.diagnose(released(rng, runs, length, start, tau)) for _ in range(5)]
    assert sum(bool(d.problems) for d in found) <= 1
    assert {d.regime for d in found} == {"resolved" if tau < 0.1 else "coarse"}


def uneven(rng, n):
    gaps = rng.exponential(0.3, n)
    keep, values = np.exp(-gaps), rng.normal(size=n)
    for i in range(1, n):
        values[i] = keep[i] * values[i - 1] + np.sqrt(1 - keep[i] ** 2) * values[i]
    return km.Series(values, times=np.cumsum(gaps))


DIFFUSIONS = {
    "short": lambda rng, ou: km.Series(ou(300, 0.5), 1),
    "skewed": lambda rng, ou: km.Series(np.exp(ou(1000, 0.2)), 1, missing=()),
    "gaps": lambda rng, ou: km.Series(np.where(rng.random(1000) < 0.3, np.nan, ou(1000, 0.2)), 1),
    "irregular": lambda rng, ou: uneven(rng, 1000),
    "runs": lambda rng, ou: released(rng, 100, 10, 3, 1),
    "angle": lambda rng, ou: km.Series(np.cumsum(rng.normal(5, 30, 1000)) % 360, 1, period=360),
}


@pytest.mark.parametrize("kind", DIFFUSIONS)
def test_markov_p_values_of_diffusions_are_uniform(rng, ou, kind):
    found = [km.diagnose(DIFFUSIONS[kind](rng, ou)) for _ in range(50)]
    p = np.array([d.markov_p for d in found])
    assert stats.kstest(p, "uniform").pvalue > 0.001
    assert np.sum(p < 0.05) <= stats.binom.ppf(0.999, len(p), 0.05)
    assert sum(bool(d.problems) for d in found) <= stats.binom.ppf(0.999, len(p), 0.015)


def test_irregular_times_are_not_sent_to_estimate(rng):
    d = km.diagnose(uneven(rng, 5000))
    assert d.correlation_time == pytest.approx(1, rel=0.15)
    assert "irregular" in d.advice


@pytest.mark.parametrize("draw", ["normal", "standard_cauchy", "exponential"])
def test_white_noise_has_no_time_scale(rng, diagnose, draw):
    d = diagnose(getattr(rng, draw)(size=5000))
    assert (d.regime, d.recoverable, list(d.findings)) == ("independent", False, ["independent"])
    assert np.isnan(d.correlation_time) and d.relative_entropy < 0.01
    assert "sample more often" in d.advice


@pytest.mark.parametrize(("n", "tau"), [(50, 0.5), (25, 0.2), (100, 1.0)])
def test_a_short_record_is_not_called_independent(ou, n, tau):
    verdicts = [independence(km.Series(ou(n, tau), 1)).verdict for _ in range(100)]
    assert set(verdicts) == {"dependent", "too few"}


def test_too_few_samples_ask_for_a_longer_record(rng, diagnose):
    d = diagnose(rng.normal(size=50))
    assert (d.regime, d.recoverable) == ("too few", False)
    assert "record for longer" in d.advice and "more often" not in repr(d)


def test_the_bound_on_a_correlation_holds(ou):
    bounds = [independence(km.Series(ou(400, 2), 1)).bound for _ in range(200)]
    rank_correlation = 6 / np.pi * np.arcsin(np.exp(-2) / 2)
    assert np.sum(np.less(bounds, rank_correlation)) <= stats.binom.ppf(0.999, 200, 0.005)
    assert np.median(bounds) < rank_correlation + 3 / np.sqrt(400)


def test_autocorrelations_of_random_walks_lie_between_minus_one_and_one(rng, diagnose):
    found = [diagnose(np.cumsum(rng.normal(size=300))) for _ in range(60)]
    assert max(np.nanmax(np.abs(d.autocorrelation)) for d in found) <= 1
    assert sum(d.stationary is True for d in found) <= 2


def test_a_saturated_sensor_is_named(ou, diagnose):
    assert "exactly 1.5" in diagnose(np.minimum(ou(5000, 0.3), 1.5)).findings["pile"]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda rng: np.arange(500.0), "no noise"),
        (lambda rng: 1 / (1 + np.exp(-np.linspace(-5, 5, 500))), "no noise"),
        (lambda rng: lfilter([1], [1, 0.6], rng.normal(size=3000)), "anticorrelated"),
        (lambda rng: np.cumsum(rng.random(3000) < 0.1) % 2.0, "2 distinct values"),
    ],
)
def test_what_no_diffusion_can_make_is_not_recoverable(rng, diagnose, make, reason):
    d = diagnose(make(rng))
    assert not d.recoverable and reason in " ".join(d.problems)


def test_a_ramp_has_no_correlation_time(diagnose):
    assert diagnose(0.3 * np.arange(500)).correlation_time == np.inf


def test_units_do_not_matter(rng, ou, diagnose):
    values = ou(2000, 0.2) + 0.4 * rng.normal(size=2000) + 2 * np.sin(np.arange(2000) / 9)
    plain = diagnose(values)
    assert list(plain.findings) == ["baseline", "noise"]
    for scale, dt in 10 ** rng.uniform([-30, -9], [30, 9], (8, 2)):
        scaled = diagnose(scale * (values + rng.uniform(-1e3, 1e3)), dt)
        assert np.log(scaled.markov_p) == pytest.approx(np.log(plain.markov_p), rel=1e-3)
        assert scaled.correlation_time / dt == pytest.approx(plain.correlation_time, rel=1e-4)
        assert scaled.measurement_noise / scale == pytest.approx(plain.measurement_noise, rel=1e-3)
        assert scaled.baseline.periods[0] / dt == pytest.approx(plain.baseline.periods[0], rel=1e-5)


@pytest.mark.parametrize(
    ("values", "cause"), [(np.arange(12.0), "too few"), (np.ones(100), "constant")]
)
def test_useless_input_is_refused(diagnose, values, cause):
    with pytest.raises(km.KMError, match=cause):
        diagnose(values)


def test_a_very_short_record_says_what_it_cannot_tell(ou, diagnose):
    d = diagnose(ou(30, 0.1))
    assert d.markov is None and d.jumps is None and d.stationary is None
    assert re.search("jumps +cannot tell", repr(d)) and repr(d).endswith(d.verdict)
    assert d.to_frame().set_index("check").loc["Chapman-Kolmogorov", "finding"] == "cannot tell"


def test_any_series_gets_a_diagnosis_in_plain_words(rng, ou):
    """Random mixes of faults, lengths and layouts give no warning, no blank and no jargon."""
    ingredients = [
        lambda n: ou(n, 10 ** rng.uniform(-3, 1)),
        lambda n: np.cumsum(rng.standard_t(2, n)),
        lambda n: np.sin(np.arange(n) * rng.uniform(0, np.pi)),
        lambda n: np.linspace(0, 1, n) ** 2,
        lambda n: 1.0 * (rng.random(n) < 0.01),
        lambda n: np.cumsum(rng.random(n) < 0.01) % 2.0,
    ]
    for _ in range(120):
        n = 4 * int(10 ** rng.uniform(1, 2.8))
        chosen = rng.choice(ingredients, rng.integers(1, 4))
        values = sum(10 ** rng.uniform(-1, 1) * make(n) for make in chosen)
        values[1] += 1
        values = np.round(values, rng.choice([0, 1, 12]))
        values[2:][rng.random(n - 2) < rng.choice([0, 0.1])] = np.nan
        layout = rng.choice(["plain", "runs", "times", "angle"], p=[0.55, 0.15, 0.15, 0.15])
        series = km.Series(
            values.reshape(4, -1) if layout == "runs" else values,
            None if layout == "times" else 1,
            times=np.cumsum(rng.exponential(1, n)) if layout == "times" else None,
            period=3 if layout == "angle" else None,
            time_unit="hours",
            missing=(),
        )
        d = km.diagnose(series)
        assert all(check and finding for check, finding in d._table().rows)
        assert d.verdict.endswith(d.advice)
        banned = r"\b(inf|nan|None|(?<![.,])1 hours|Pawula|Kolmogorov|tau|thin|D1|D2)\b|p [<=]"
        assert not re.search(banned, repr(d))
