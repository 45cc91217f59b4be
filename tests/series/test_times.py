import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import kmtoolkit as km
from kmtoolkit._series.units import duration


def dated(index, **options):
    return km.Series(pd.Series(np.sin(np.arange(len(index))), index), **options)


@pytest.mark.parametrize(
    ("frequency", "unit", "dt", "named"),
    [
        ("100ms", None, 100, "millisecond"),
        ("15min", None, 15, "minute"),
        ("15min", "h", 0.25, "h"),
        ("D", None, 1, "day"),
        ("30D", None, 30, "day"),
        ("W", "weeks", 1, "weeks"),
        ("MS", None, 1, "month"),
        ("ME", "year", 1 / 12, "year"),
        ("BME", None, 1, "month"),
        ("QE", "year", 0.25, "year"),
        ("YS", None, 1, "year"),
        ("B", None, 1, "trading day"),
        ("B", "year", 1 / 252, "year"),
    ],
)
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_calendars_are_regular(frequency, unit, dt, named, zone):
    s = dated(pd.date_range("1999-03-27", periods=150, freq=frequency, tz=zone), time_unit=unit)
    assert (s.dt, s.time_unit, len(s)) == (pytest.approx(dt, rel=1e-12), named, 150)


def test_other_types_of_time():
    assert dated(pd.period_range("1959Q1", periods=9, freq="Q"), time_unit="year").dt == 0.25
    assert dated(pd.to_timedelta(np.arange(9), unit="h")).time_unit == "hour"
    assert dated([datetime.date(2020, 1, day) for day in range(1, 9)]).dt == 1
    assert km.Series([1, 2, 3], times=["2020-01-01", "2020-01-03", "2020-01-05"]).dt == 2
    assert km.Series([1, 2, 3], times=17 * 10**17 + np.array([0, 1000, 2000])).dt == 1000
    newest_first = pd.Series([1, 2], ["2020-01-02", "2020-01-01"])
    assert km.Series(newest_first, dt=1).values.tolist() == [2, 1]
    assert km.Series([1, 2], datetime.timedelta(minutes=30), time_unit="hour").dt == 0.5
    with pytest.raises(km.InputError, match="Did you mean 'year'"):
        dated(pd.date_range("2020", periods=9), time_unit="yeer")


def test_holidays_take_no_time_but_a_long_closure_is_a_gap():
    s = dated(pd.bdate_range("2020", periods=200).delete([20, 61, *range(100, 110)]))
    assert (len(s), np.isnan(s.values).sum()) == (198, 10)
    assert "2 absent weekdays, taken for holidays" in s.notes[0]


@given(st.sets(st.integers(1, 58), max_size=25), st.floats(1e-9, 1e6), st.integers(0, 10**6))
def test_holes_in_a_grid_are_gaps(holes, dt, origin):
    kept = np.delete(np.arange(60), list(holes))
    s = km.Series(kept + 0.5, times=(origin + kept) * dt)
    assert s.dt == pytest.approx(dt, rel=1e-9)
    assert set(np.flatnonzero(np.isnan(s.values))) == holes


@pytest.mark.parametrize("digits", [2, 3])
def test_rounded_stamps_are_regular(rng, digits):
    s = km.Series(rng.normal(size=600), times=np.round(1950 + np.arange(600) / 12, digits))
    assert (len(s), s.dt) == (600, pytest.approx(1 / 12, rel=2e-4))


@pytest.mark.parametrize("rate", [300, 365.25, 400, 750])
@pytest.mark.parametrize("absent", [[], [500, 501, 502]])
def test_stamps_rounded_to_nearly_a_step_are_regular(rng, rate, absent):
    times = np.delete(np.round(1990 + np.arange(3000) / rate, 3), absent)
    s = km.Series(rng.normal(size=len(times)), times=times)
    assert s.dt == pytest.approx(1 / rate, rel=1e-3)
    # Such stamps show where a gap is, but its length only to within a sample.
    assert np.flatnonzero(np.isnan(s.values))[:3].tolist() == absent


def test_random_holes_and_uneven_steps_are_not_taken_for_rounding(rng):
    for share in (0.03, 0.1, 0.3):
        kept = np.flatnonzero(rng.random(2000) > share)
        assert km.Series(rng.normal(size=len(kept)), times=kept / 1000).dt == 0.001
    assert km.Series(rng.normal(size=500), times=np.cumsum(rng.integers(3, 5, 500))).dt is None


def test_a_long_or_uneven_pause_ends_a_run_and_costs_no_memory(rng):
    for pause in (1e12, 0.5):
        times = np.arange(200.0) + pause * (np.arange(200) >= 100)
        s = km.Series(rng.normal(size=200), times=times)
        assert (s.dt, s.starts.tolist()) == (1, [0, 100, 200])


def test_irregular_times_keep_each_interval(rng):
    times = np.cumsum(1 + np.round(rng.exponential(60, 500)))
    s = km.Series(rng.normal(size=500), times=times)
    assert s.dt is None
    np.testing.assert_array_equal(s.transitions(2)[2], times[2:] - times[:-2])


def test_runs_may_share_their_times_or_have_their_own():
    assert km.Series(np.ones((3, 4)), times=[0, 2, 4, 6]).values.shape == (3, 4)
    s = km.Series([pd.Series([1, 2, 3], [0.0, 2, 6]), pd.Series([5, 4], [3.0, 1])])
    np.testing.assert_array_equal(s.flat, [1, 2, np.nan, 3, 4, 5])
    assert (s.dt, s.starts.tolist()) == (2, [0, 4, 6])


def test_duplicate_and_missing_times_are_located():
    with pytest.raises(km.InputError, match="Duplicate time 1 at position 1 and position 3"):
        km.Series([1, 2, 3, 4], times=[0, 1, 2, 1])
    with pytest.raises(km.InputError, match="position 1 is missing"):
        dated(pd.to_datetime(["2020-01-01", None, "2020-01-03"]))


def ou(rng, n, a):
    z = np.exp(-a)
    return lfilter([np.sqrt(1 - z * z)], [1, -z], rng.normal(size=n))


@pytest.mark.parametrize("weekmask", ["Mon Tue Wed Thu Fri", "Sun Mon Tue Wed Thu", "1111110"])
@pytest.mark.parametrize("a", [0.003, 0.3])
def test_the_steps_across_weekends_choose_the_clock(rng, weekmask, a):
    days = pd.date_range("2005-01-03", periods=3000)
    column = pd.Series(ou(rng, len(days), a), days)
    moving = column[np.is_busday(days.to_numpy("M8[D]"), weekmask)]
    resting = pd.Series(column.values[: len(moving)], moving.index)
    for weekdays, unit, other in ((moving, "day", "trading"), (resting, "trading day", "calendar")):
        s = km.Series(weekdays)
        assert (s.dt, s.time_unit) == (1, unit)
        assert f"clock={other!r}" in " ".join(s.notes)
        assert km.Series(weekdays, clock=other).time_unit != unit


def test_markets_rest_at_weekends():
    datasets = pytest.importorskip("arch.data.sp500"), pytest.importorskip("arch.data.vix")
    for column in (np.log(datasets[0].load()["Close"]), datasets[1].load()["vix"].dropna()):
        assert km.Series(column).time_unit == "trading day"


def test_custom_business_days():
    s = dated(pd.bdate_range("2020-01-01", periods=500, freq="C", holidays=["2020-12-25"]))
    assert (s.dt, s.time_unit, len(s)) == (1, "trading day", 500)


def test_a_clock_that_cannot_apply_is_refused():
    for times in (pd.date_range("2020", periods=9, freq="h"), np.arange(9.0)):
        with pytest.raises(km.InputError, match="clock="):
            dated(times, clock="trading")
    with pytest.raises(km.InputError, match="Did you mean 'calendar'"):
        dated(pd.bdate_range("2020", periods=9), clock="calender")


@pytest.mark.parametrize("jitter", [0.08, 0.2])
def test_dt_beside_jittering_times_keeps_the_gaps(rng, jitter):
    kept = np.append(rng.random(2000) > 0.1, True) | (np.arange(2001) == 0)
    times = np.arange(2001) + rng.uniform(-jitter, jitter, 2001)
    s = dated(times[kept], dt=1)
    np.testing.assert_array_equal(~np.isnan(s.flat), kept)
    assert len(s.runs) == 1


def test_dt_does_not_hide_irregular_times(rng):
    with pytest.raises(km.InputError, match=r"far from regular.*Leave out dt="):
        dated(np.cumsum(rng.exponential(size=500)), dt=1)


@pytest.mark.parametrize("names", [("track", "frame"), ("frame", "particle"), (None, None)])
def test_an_index_of_track_and_frame_gives_runs(rng, names):
    runs = rng.normal(size=(5, 5))
    column = pd.Series(runs.ravel(), pd.MultiIndex.from_product([range(5)] * 2, names=names))
    expected = runs.T if names[0] == "frame" else runs
    np.testing.assert_array_equal(km.Series(column, dt=0.1).values, expected)


def test_a_length_of_time_is_singular_or_plural_as_its_number_is():
    spans = [duration(1, "hours"), duration(2, "h"), duration(2, "ka"), duration(2, None)]
    assert spans == ["1 hour", "2 hours", "2 ka", "2"]
