import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kmtoolkit as km
from kmtoolkit._diagnose import changes

N = 5000
SHARE = np.linspace(0, 1, N)


def wave(period, n=N):
    return np.sin(2 * np.pi * np.arange(n) / period + 1)


def dated(values, step="D"):
    return km.Series(pd.Series(values, pd.date_range("2001-01-01", periods=len(values), freq=step)))


@pytest.mark.parametrize(("size", "degree"), [(2, 1), (-3, 1), (1000, 1), (8, 2), (2000, 2)])
def test_a_trend_is_found_and_the_other_checks_look_past_it(ou, diagnose, size, degree):
    d = diagnose(ou(N, 0.5) + size * SHARE**degree, 0.5)
    assert d.baseline == km.Baseline(trend=degree)
    assert d.stationary is False and d.stationary_p < 0.001
    assert d.correlation_time == pytest.approx(1, rel=0.2)
    assert set(d.findings) - {"memory"} == {"baseline"} and d.markov_p > 0.001
    assert f"baseline=km.Baseline(trend={degree})" in d.advice


@pytest.mark.parametrize(
    ("height", "period"), [(0.5, 47.3), (0.5, 365.25), (10, 3.7), (10, 1400), (3, 2400)]
)
def test_an_unknown_period_is_found_to_its_standard_error(ou, diagnose, height, period):
    d = diagnose(ou(N, 0.5) + height * wave(period))
    assert d.baseline.trend == 0 and len(d.baseline.periods) == 1
    # The Cramér-Rao bound on the number of turns, from the spectrum of the process there.
    spectrum = -np.expm1(-1) / abs(1 - np.exp(-0.5 + 2j * np.pi / period)) ** 2
    error = np.sqrt(6 * spectrum / N) / (np.pi * height)
    assert N / d.baseline.periods[0] == pytest.approx(N / period, abs=4 * error)
    assert d.correlation_time == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("days", [500, 730, 3000])
def test_a_season_is_a_yearly_cycle_and_no_sensor_noise(ou, days):
    d = km.diagnose(dated(ou(days, 0.25) + 4 * wave(365.25, days)))
    assert d.baseline == km.Baseline(periods=["year"])
    assert d.measurement_noise == 0 and "yearly cycle" in d.verdict


def test_a_period_near_a_year_is_not_called_a_year(ou):
    (period,) = changes(dated(ou(N, 0.25) + 4 * wave(350))).baseline.periods
    assert period == pytest.approx(350, abs=1)


def test_cycles_of_any_shape_are_found_together_with_a_trend(ou):
    n = 20_000
    daily = wave(24, n) + 2 * wave(12, n) + wave(8, n)
    values = ou(n, 0.1) + daily + wave(168, n) + 3 * wave(8766, n) + np.linspace(0, 3, n)
    found = changes(dated(values, "h"))
    assert (found.baseline.trend, set(found.baseline.periods)) == (1, {"day", "week", "year"})
    assert np.std(found.remainder.flat) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "shape", [np.sign(wave(300.3)), wave(300.3) / 2 + wave(150.15)], ids=["square", "two humps"]
)
def test_harmonics_belong_to_their_cycle(ou, shape):
    found = changes(km.Series(ou(N, 0.1) + 3 * shape, 1))
    assert found.baseline.periods == pytest.approx([300.3], abs=0.5)


@pytest.mark.parametrize("layout", ["gaps", "weekdays", "irregular", "runs", "noise", "outliers"])
def test_a_baseline_is_found_in_any_layout(rng, ou, layout):
    process, times = ou(N, 0.2), np.arange(N)
    values = process + 2 * wave(61.7) + 4 * SHARE
    kept = {"gaps": rng.random(N) > 0.3, "weekdays": times % 7 < 5}.get(layout, times >= 0)
    if layout == "irregular":
        series = km.Series(values, times=times + rng.uniform(-0.45, 0.45, N))
    elif layout == "runs":
        series = km.Series([values, values - process + ou(N, 0.2)], 1)
    else:
        values += (layout == "noise") * 0.5 * rng.normal(size=N)
        values[100::1000] += (layout == "outliers") * 500
        series = km.Series(np.where(kept, values, np.nan), 1, missing=())
    baseline = changes(series).baseline
    assert baseline.trend == 1 and baseline.periods == pytest.approx([61.7], abs=0.1)


def test_true_diffusions_get_a_baseline_at_most_once_in_a_hundred(rng, ou, euler):
    n, runs = 600, 50
    wells = [
        euler(lambda x: x - x**3, lambda x, c=c: c, 1, runs=runs, n=n, tau=0.4, substeps=4)
        for c in (0.06, 0.1)
    ]
    walks = [np.cumsum(rng.normal(drift, 1, (runs, n)), axis=1) for drift in (0, 0.3)]
    slow = [ou(n, 20 / n) for _ in range(runs)]
    records = [*np.concatenate([*wells, *walks, np.exp(walks[1] / 30)]), *slow]
    found = [changes(km.Series(x, 1, time_unit="day", missing=())) for x in records]
    assert sum(bool(c.baseline) for c in found) <= stats.binom.ppf(0.99, len(found), 0.005)
    assert sum(bool(c.problems) for c in found) <= stats.binom.ppf(0.99, len(found), 0.01)


def test_a_drifting_walk_says_that_a_trend_cannot_be_told(rng, diagnose):
    d = diagnose(np.cumsum(rng.normal(0.2, 1, N)))
    assert d.baseline is None and d.stationary is None
    assert "trend cannot be told from slow wandering" in d.findings["wandering"]


@pytest.mark.parametrize("size", [1, 4])
def test_a_shift_is_placed_in_time(ou, size):
    d = km.diagnose(dated(ou(N, 0.5) + size * (SHARE > 0.3)))
    assert d.shift == pytest.approx(0.3 * N, abs=0.03 * N)
    assert list(d.findings) == ["shift"] and d.stationary is False
    assert d.correlation_time == pytest.approx(2, rel=0.2)
    assert " 2005-" in d.findings["shift"] or " 2004-" in d.findings["shift"]


def test_other_changes_are_named_and_sent_to_split(rng, ou, diagnose):
    kicks, rates = rng.normal(size=N), np.linspace(0.5, 0.05, N)
    for i in range(1, N):
        kicks[i] += np.exp(-rates[i]) * kicks[i - 1]
    records = {
        "its steps are larger": ou(N, 0.5) * (1 + SHARE / 2),
        "its level moves": ou(N, 0.5) + (np.abs(SHARE - 0.4) < 0.15),
        "faster in some parts": kicks,
    }
    for words, values in records.items():
        d = diagnose(values)
        assert d.stationary is False and "s.split" in d.findings["change"]
        assert words in d.findings["change"]


def test_a_long_record_is_sampled_throughout(ou, diagnose):
    values = ou(400_000, 0.2)
    assert diagnose(values).stationary is True
    values[-30_000:] *= 1.5
    assert diagnose(values).stationary is False


@pytest.mark.parametrize(
    "change", [2 * SHARE, SHARE > 0.5, wave(500)], ids=["trend", "shift", "cycle"]
)
def test_a_fit_has_the_problems_that_the_diagnosis_finds(ou, change):
    s = km.Series(ou(N, 0.5) + change, 1, sensor=km.Sensor())
    (sentence,) = changes(s).problems
    assert sentence in km.diagnose(s).problems and sentence in km.fit("ou", s).problems


@pytest.mark.parametrize("values", [[1.0, 2.0], np.ones(100), np.arange(100.0), wave(10, 100)])
def test_nothing_is_claimed_without_random_steps(values):
    assert changes(km.Series(values, 1)).stationary is not True


def test_a_change_of_no_simple_form_is_found_but_noise_on_a_slow_process_is_none(rng, ou):
    assert "change" in changes(km.Series(ou(N, 0.5) + 3 * SHARE + 2 * (SHARE > 0.3), 1)).findings
    noisy = [ou(2000, 0.01) + 0.5 * rng.normal(size=2000) for _ in range(40)]
    assert sum(bool(changes(km.Series(values, 1)).problems) for values in noisy) <= 2


@pytest.mark.parametrize("length", [2, 3, 5, 40])
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_many_short_runs_of_any_size_are_steady(ou, length, scale):
    runs = [scale * ou(length, 0.5) for _ in range(2000 // length)]
    assert changes(km.Series(runs, 1, missing=())).problems == ()


def test_a_chance_run_of_hops_is_no_trend():
    s = km.simulate(km.process("cubic", a=-0.12, b=1.3, C=0.003), 8000, 10, rng=3)
    assert changes(s).baseline is None
