import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.signal import lfilter
from scipy.stats import norm

import kmtoolkit as km

TRUTH = {"a": 1, "b": 0, "C": 1}


def ou_values(size, tau):
    z = np.exp(-tau)
    return lfilter([np.sqrt(1 - z**2)], [1, -z], np.random.default_rng(1).normal(size=size))


@pytest.fixture(scope="module")
def coarse():
    return km.Series(ou_values(5000, 1), dt=1, name=r"$\oops$", time_unit="$_$", sensor=km.Sensor())


@pytest.fixture(scope="module")
def noise():
    return km.Series(ou_values(2000, 50), dt=1)


def slopes(ax):
    """The slope of each line, by its colour."""
    lines = (line for line in ax.lines if line.get_linestyle() == "-")
    return {line.get_color(): np.polyfit(*line.get_data(), 1)[0] for line in lines}


def outline(shading):
    return np.concatenate([path.vertices for path in shading.get_paths()]).T


def test_a_long_series_keeps_its_extremes_and_gaps(rng):
    values = rng.normal(size=300_000)
    values[123_457], values[200_000:210_000] = 7.5, np.nan
    every, middle = km.plot(km.Series(values, dt=0.5)).axes[0].collections
    t, y = outline(every)
    assert len(y) < 5000 and (y.min(), y.max()) == (np.nanmin(values), 7.5)
    assert t[y.argmax()] == pytest.approx(123_457 / 2, abs=200)
    assert not ((t > 100_100) & (t < 104_900)).any() and len(every.get_paths()) == 2
    assert np.median(np.abs(outline(middle)[1])) == pytest.approx(0.6745, abs=0.01)


def test_a_long_series_has_a_close_up_and_its_distribution_under_its_name():
    values = ou_values(50_000, 0.2).round(1)
    whole, close_up, distribution = km.plot(km.Series(values, dt=2, name="Level")).axes
    assert {ax.get_ylabel() for ax in (whole, close_up, distribution)} == {"Level"}
    t, y = close_up.lines[0].get_data()
    assert len(t) < 500 and np.array_equal(y, values[(t / 2).astype(int)])
    density, edges, _ = distribution.patches[0].get_data()
    assert density == pytest.approx(norm.pdf((edges[1:] + edges[:-1]) / 2), abs=0.03)
    ax = Figure().add_subplot()
    assert km.plot(km.Series(values, dt=2), ax=ax).axes == [ax]


def test_no_legend_lies_on_a_panel(coarse):
    borrowed = Figure(layout="constrained").subplots(1, 2)
    for figure in km.plot(km.diagnose(coarse)), km.plot(km.fit("ou", coarse), ax=borrowed):
        figure.draw_without_rendering()
        legends = [ax.get_legend().get_window_extent() for ax in figure.axes if ax.get_legend()]
        assert legends and not any(box.overlaps(ax.bbox) for box in legends for ax in figure.axes)


def test_a_steady_state_shows_its_wells_and_barrier(coarse):
    steady = km.stationary(km.process("cubic", a=-1, b=1, C=0.125))
    density, landscape = km.plot(steady, coarse).axes
    assert np.trapezoid(*density.lines[0].get_data()[::-1]) == pytest.approx(1, abs=0.003)
    _, wells, barriers = (np.array(line.get_data()) for line in landscape.lines)
    assert wells == pytest.approx(np.array([[-1, 1], [0, 0]]), abs=1e-6)
    assert barriers.ravel() == pytest.approx([0, 2], abs=1e-6)
    with pytest.raises(km.InputError, match="apart"):
        km.plot(steady, km.estimate(coarse))


def test_a_fit_lies_beside_a_reconstruction_in_either_order(coarse):
    f, r = km.fit("ou", coarse), km.reconstruct(coarse)
    for pair in (f, r), (r, f):
        found = list(slopes(km.plot(*pair).axes[0]).values())
        assert found == [pytest.approx(-1, abs=0.15), pytest.approx(-f.values["a"])]


def test_runs_are_not_joined_and_dates_stay_dates(rng):
    ax = km.plot(km.Series([rng.normal(size=5), rng.normal(size=9)], dt=2)).axes[0]
    assert [line.get_xdata()[-1] for line in ax.lines] == [8, 16]
    days = pd.date_range("2001-01-01", periods=40)
    ax = km.plot(km.Series(pd.Series(rng.normal(size=40), days))).axes[0]
    assert np.array_equal(ax.lines[0].get_xdata(), days)


def test_a_fit_shows_the_flattened_drift_beside_the_recovered_one(coarse):
    figure = km.plot(km.fit("ou", coarse))
    found = slopes(figure.axes[0])
    assert found.pop("black") == pytest.approx(-1, abs=0.12)
    assert list(found.values()) == [pytest.approx(np.exp(-1) - 1, abs=0.04)]
    assert figure.axes[0].containers
    figure.draw_without_rendering()


def test_a_true_process_takes_the_black_line(coarse):
    found = slopes(km.plot(km.fit("ou", coarse), km.process("ou", **TRUTH)).axes[0])
    assert len(found) == 3 and found["black"] == pytest.approx(-1)


def test_no_intrinsic_curve_is_claimed_for_independent_samples(noise):
    ax = km.plot(km.fit("ou", noise)).axes[0]
    assert "black" not in slopes(ax) and "no time scale" in ax.get_title("left")
    ax = km.plot(km.reconstruct(noise)).axes[0]
    assert not slopes(ax) and "no time scale" in ax.get_title("left")


def test_irregular_times_give_markers_at_the_median_interval(rng):
    kept = np.sort(rng.choice(40_000, 4000, replace=False))
    times = 0.1 * kept + rng.uniform(0, 1e-2, 4000)
    series = km.Series(ou_values(40_000, 0.1)[kept], times=times, sensor=km.Sensor())
    figure = km.plot(km.fit("ou", series))
    assert "≈" in figure.legends[0].get_texts()[0].get_text()
    x, y = np.array(figure.axes[0].containers[0].lines[0].get_data(), dtype=float)
    assert np.polyfit(x[y == y], y[y == y], 1)[0] == pytest.approx(np.expm1(-0.7) / 0.7, abs=0.25)


def test_a_fit_has_a_band_as_wide_as_its_error(coarse):
    f = km.fit("ou", coarse)
    _, band = outline(km.plot(f).axes[1].collections[-1])
    assert np.ptp(band) == pytest.approx(2 * 1.96 * f.errors["C"], rel=0.1)


def test_the_curve_of_a_fit_passes_through_the_markers_of_noisy_readings(rng):
    noisy = km.Series(ou_values(5000, 0.1) + 0.5 * rng.normal(size=5000), dt=0.1)
    ax = km.plot(km.fit("ou", noisy)).axes[0]
    found = slopes(ax)
    assert found.pop("black") == pytest.approx(-1, abs=0.25)
    assert list(found.values()) == [pytest.approx((np.exp(-0.1) / 1.25 - 1) / 0.1, rel=0.15)]


def test_a_baseline_is_drawn_over_its_series():
    wave = 10 + 3 * np.sin(2 * np.pi * np.arange(2000) / 200)
    series = km.Series(ou_values(2000, 1) + wave, dt=1, sensor=km.Sensor())
    form = km.Baseline(periods=[200])
    f = km.fit("ou", series, baseline=form)
    for results in (f,), (f.baseline,), (series, f), (series, f.baseline), (series, form):
        (ax,) = (ax for ax in km.plot(*results).axes if ax.get_xlabel() == "time")
        assert ax.lines[-1].get_ydata() == pytest.approx(wave, abs=0.25)
    drift = km.plot(f, ax=Figure().subplots(2)).axes[0]
    assert slopes(drift)["black"] == pytest.approx(-1, abs=0.2)
    with pytest.raises(km.InputError, match="baseline"):
        km.plot(series, km.process("ou"))


def test_a_forecast_fans_out_from_the_last_reading():
    days = pd.date_range("2001-01-01", periods=300)
    series = km.Series(pd.Series(ou_values(300, 0.3), days), sensor=km.Sensor())
    ahead = km.forecast(km.fit("ou", series), horizon=10)
    ax = km.plot(ahead).axes[0]
    past, median = ax.lines
    assert past.get_xdata()[-1] == median.get_xdata()[0] == days[-1]
    assert median.get_xdata()[-1] == pd.Timestamp("2001-11-06")
    t, y = outline(ax.collections[0])
    assert np.unique(y[t == t.max()]) == pytest.approx(ahead.quantile([0.05, 0.95]))


def test_a_joint_fit_shows_each_parameter_across_its_parts():
    parts = {tau: km.Series(ou_values(1000, tau), 1, sensor=km.Sensor()) for tau in (0.2, 0.6)}
    joint = km.fit("ou", parts, shared=["b"])
    a, b, _ = km.plot(joint).axes
    assert np.array(a.lines[0].get_data()) == pytest.approx(np.array([[0.2, 0.6]] * 2), abs=0.1)
    assert a.collections[0].get_segments()[1][:, 1] == pytest.approx(joint[0.6].interval("a"))
    assert "shared" in b.get_title("left")


def test_a_reconstruction_has_its_bands(coarse):
    r = km.reconstruct(coarse)
    for ax, band in zip(km.plot(r).axes, (r.drift_band, r.diffusion_band), strict=True):
        outline = ax.collections[-1].get_paths()[0].vertices[:, 1]
        assert (outline.min(), outline.max()) == (band(r.x)[0].min(), band(r.x)[1].max())


def test_a_diagnosis_shows_its_evidence_or_says_that_there_is_none(coarse, noise):
    d = km.diagnose(coarse)
    figure = km.plot(d)
    assert np.array_equal(figure.axes[0].lines[0].get_ydata(), d.autocorrelation)
    figure.draw_without_rendering()
    assert "No decay" in km.plot(km.diagnose(noise)).axes[1].texts[0].get_text()
