import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmtoolkit as km
from kmtoolkit._series.runs import COPY_LIMIT


def test_later_changes_by_the_caller_do_not_reach_a_series(rng):
    values, times = rng.normal(size=50), np.cumsum(rng.exponential(size=50))
    s = km.Series(values, times=times)
    before = s.values.copy(), s.times.copy()
    values[:], times[:] = 0, 0
    np.testing.assert_array_equal((s.values, s.times), before)
    with pytest.raises(ValueError, match="read-only"):
        s.values[0] = 1
    with pytest.raises(AttributeError, match="frozen"):
        s.dt = 2


def test_a_large_array_is_neither_copied_nor_locked(rng):
    values = rng.random(COPY_LIMIT + 1)
    assert np.shares_memory(km.Series(values, 1).values, values)
    assert values.flags.writeable


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 3, 4],
        (1.0, np.nan, 3, 4),
        np.array([1, np.nan, 3, 4], ">f4"),
        np.array([[1], [np.nan], [3], [4]]),
        np.ma.masked_equal([1, 7, 3, 4], 7),
        pd.Series([1, pd.NA, 3, 4], dtype="Int64"),
        pd.Series([1, pd.NA, 3, 4], dtype="Float64"),
        pd.DataFrame({"a": [1, np.nan, 3, 4]}),
        pd.Series([1, np.nan, 3, 4], index=[3, 2, 1, 0]),
        pd.Series([1, np.nan, 3, 4], index=list("abcd")),
        pd.Series([1, 3, 4], index=[0, 2, 3]),
    ],
)
def test_every_container_gives_the_same_values(values):
    np.testing.assert_array_equal(km.Series(values, 0.5).values, [1, np.nan, 3, 4])


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2], {}, "dt="),
        (pd.Series([1, 2]), {}, "dt="),
        ([1, 2], {"dt": 0}, "above zero"),
        ([1, 2], {"dt": 1, "times": [0, 1]}, "one of them"),
        ([1, 2], {"times": [0, 1, 2]}, "3 times for 2 values"),
        ([1, 2], {"times": ["a", "b"]}, "numbers or dates"),
        ([1, 2], {"dt": 1, "time_unit": 5}, "time_unit"),
        ([1, 2], {"dt": 1, "missing": "x"}, "missing"),
        ([1, 2], {"dt": np.timedelta64(1, "M")}, "no fixed length"),
        ([], {"dt": 1}, "at least 2"),
        ([np.nan, np.nan], {"dt": 1}, "at least 2"),
        ([1, np.inf], {"dt": 1}, "holds inf"),
        ([1, "two"], {"dt": 1}, "item 1 is 'two'"),
        ([1, [2, 3]], {"dt": 1}, "mixes"),
        ([1j, 2], {"dt": 1}, "real numbers"),
        ("data.csv", {"dt": 1}, "km.read"),
        (np.ones((2, 2, 2)), {"dt": 1}, "shape"),
        (pd.DataFrame({"a": [1, 2], "b": [1, 2]}), {"dt": 1}, "2 columns"),
        (np.broadcast_to(0.0, 10**12), {"dt": 1}, "past the limit"),
    ],
)
def test_bad_input_is_named(values, options, message):
    with pytest.raises(km.InputError, match=message):
        km.Series(values, **options)


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("code", [-9999, -999.9, -99.99, -99, 9999, 1e20, -32768, 9.96921e36])
def test_a_code_for_missing_is_refused_until_declared(rng, code, dtype):
    values = (20 + 3 * rng.normal(size=2000)).astype(dtype)
    values[[5, 70]] = code
    with pytest.raises(km.InputError, match="missing=") as error:
        km.Series(values, 1)
    suggested = float(str(error.value).split("missing=")[1].split(",")[0])
    assert np.flatnonzero(np.isnan(km.Series(values, 1, missing=suggested).values)).tolist() == [
        5,
        70,
    ]
    assert km.Series(values, 1, missing=()).values[5] == dtype(code)


def test_runs_survive_rewrapping_and_columns_of_runs_are_remarked_on():
    assert km.Series(km.Series([[1, 2, 3], [3, 4]], 1), 2).starts.tolist() == [0, 3, 5]
    assert "transpose" in km.Series(np.ones((1000, 3)), 1).notes[0]


@pytest.mark.parametrize("block", [20, 77, 10**5])
def test_the_joins_between_runs_are_not_a_seam(rng, monkeypatch, block):
    monkeypatch.setattr("kmtoolkit._series.samples.BLOCK", block)
    runs = np.linspace(30, 10, 20) + 0.1 * rng.normal(size=(50, 20))
    assert km.Series(runs, 1).problems == ()
    assert km.Series(runs.ravel(), 1).problems[0].startswith("49 steps jump")


def test_one_code_does_not_hide_another(rng):
    values = np.append(rng.normal(size=100), [-9999, -8888, 9999])
    for declared in (None, -9999, (-9999, 9999)):
        with pytest.raises(km.InputError, match="code for missing"):
            km.Series(values, 1, missing=declared)


def test_heavy_tails_and_exact_zeros_are_not_codes(rng):
    for _ in range(100):
        for values in (rng.standard_cauchy(300), rng.pareto(0.5, 300), rng.poisson(0.3, 300)):
            assert km.Series(values, 1).problems == ()


runs = st.lists(st.lists(st.floats(-1, 1) | st.just(np.nan), max_size=8), min_size=1, max_size=4)


@given(runs, st.integers(1, 4))
def test_transitions_and_thinning_agree_with_plain_loops(runs, lag):
    runs = [[0.1, 0.2, 0.3, 0.4, 0.5], *runs]
    s = km.Series(runs, 0.5, missing=())
    pairs = [(a, b) for run in runs for a, b in zip(run, run[lag:], strict=False) if a + b == a + b]
    x0, x1, tau = s.transitions(lag)
    assert (list(zip(x0, x1, strict=True)), tau) == (pairs, 0.5 * lag)
    for thinned, run in zip(filter(len, s.thin(lag).runs), filter(len, runs), strict=True):
        np.testing.assert_array_equal(thinned, run[::lag])
    assert s.thin(lag).dt == tau


def test_a_series_shows_itself_and_survives_pickling():
    s = km.Series([[1, 2, np.nan], [3, 4, 5]], 0.5, name="<b>", time_unit="s")
    assert repr(pickle.loads(pickle.dumps(s))).splitlines() == [
        "Series '<b>': 6 samples in 2 runs, dt = 0.5 s",
        "1 of 6 samples are missing.",
    ]
    assert "<b>" not in s._repr_html_()
    assert s.to_frame().iloc[-1].to_dict() == {"time": 1, "value": 5, "run": 1}


def test_two_columns_are_two_variables(rng):
    table = rng.normal(size=(30, 2))
    with pytest.raises(km.InputError, match=r"two variables.*values\[:, 1\]"):
        km.Series(table, 1)
    assert len(km.Series(list(table), 1).runs) == 30


@pytest.mark.parametrize(("drift", "step"), [(0, 0.05), (0, 0.4), (0.3, 0.05), (0.01, 0.002)])
def test_a_wrapped_angle_is_noticed(rng, drift, step):
    angles = (np.cumsum(drift + step * rng.normal(size=5000))) % (2 * np.pi)
    assert "period=" in km.Series(angles, 1).problems[0]


def test_other_long_steps_are_no_seam(rng):
    released = np.column_stack([30 + rng.normal(size=100), rng.normal(size=(100, 19))])
    bounded = np.sin(np.cumsum(0.1 * rng.normal(size=24_000)))
    bounded[np.argmax(bounded) + 1 :] *= -1
    switching = np.cumsum(rng.random(5000) < 0.01) % 2 + 0.02 * rng.normal(size=5000)
    for values in (released, bounded, switching):
        assert km.Series(values, 1).problems == ()
