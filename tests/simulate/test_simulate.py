import _thread
import io
import sys
import threading
import tracemalloc
from dataclasses import replace

import numba
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from scipy import stats

import kmtoolkit as km
from kmtoolkit._simulate import workers

x = km.x
ROUTES = [("ou", "exact"), ("cubic", "taylor"), ("cubic", "euler")]


@pytest.mark.parametrize(("name", "scheme"), ROUTES)
def test_shapes_and_starting_points(name, scheme):
    one = km.simulate(name, 7, 0.5, x0=0.2, scheme=scheme)
    assert (one.values.shape, one.dt, one.values[0]) == ((7,), 0.5, 0.2)
    many = km.simulate(name, 7, 0.5, x0=[0.1, 0.2, 0.3], scheme=scheme).values
    assert many.shape == (3, 7) and many[:, 0].tolist() == [0.1, 0.2, 0.3]
    same_start = km.simulate(name, 7, 0.5, x0=0.2, paths=5, scheme=scheme).values
    assert len(set(same_start[:, 1:].ravel())) == 30


@pytest.mark.parametrize(("name", "scheme"), ROUTES)
def test_a_seed_fixes_the_paths_on_any_number_of_threads(name, scheme, monkeypatch):
    def run(threads, rng):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return km.simulate(name, 400, 1, rng=rng, paths=301, step=0.2, scheme=scheme).values

    expected = run(1, 5)
    assert len(set(expected[:, -1])) == 301
    np.testing.assert_array_equal(run(3, np.random.default_rng(5)), expected)
    assert not np.any(run(1, 6) == expected)


def test_a_generator_moves_on_between_calls(rng):
    first, second = (km.simulate("cubic", 3, 1, rng=rng, x0=0).values for _ in range(2))
    assert first[1] != second[1]


def test_new_parameter_values_compile_nothing():
    def run(value):
        for scheme in ("exact", "taylor", "euler"):
            km.simulate(km.process("feller", b=value), 2, value, scheme=scheme)

    run(1.5)
    with event.install_recorder("numba:compile") as compilations:
        run(3)
    assert not compilations.buffer


def test_memory_follows_the_samples_and_not_the_steps():
    km.simulate("cubic", 2, 1)
    tracemalloc.start()
    km.simulate("cubic", 500_000, 5, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * 8 * 500_000


@given(
    st.floats(-1, 2), st.floats(-1, 1), st.floats(-1, 1), st.floats(-1, 1), st.floats(0.01, 1),
    st.sampled_from([0.01, 0.3, 2.0]), st.sampled_from([None, 0.3]),
)  # fmt: skip
def test_paths_stay_inside_any_domain(a, b, A, B, C, dt, step):
    values = {k: round(v, 2) for k, v in zip("abABC", (a, b, A, B, C), strict=True)}
    p = km.process("quadratic_noise", **values)
    low, high = p.bounds
    paths = km.simulate(p, 10, dt, rng=0, x0=np.clip([-1, 1], low, high), step=step).values
    assert np.isfinite(paths).all() and low <= paths.min() and paths.max() <= high
    assert np.ptp(paths, axis=1).max() > 0


def test_a_parameter_may_have_any_name():
    h, values = sp.symbols("h values", real=True)
    p = km.Process("own", -h * x, values, {h: 1.0, values: 0.0})
    assert km.simulate(p, 2, 1, x0=1).values[1] == pytest.approx(np.exp(-1))


def test_a_sampler_that_numba_cannot_compile_still_works():
    def sampler(rng, x0, tau, a, b, C):
        return stats.norm.ppf(rng.random()) + x0

    path = km.simulate(replace(km.process("ou"), sampler=sampler), 300, 1, rng=0).values
    assert stats.kstest(np.diff(path), "norm").pvalue > 1e-3


def test_samplers_that_differ_only_in_a_closure_are_told_apart():
    def shifted(by):
        return replace(km.process("ou"), sampler=lambda rng, x0, tau, a, b, C: x0 + by)

    assert [km.simulate(shifted(by), 2, 1, x0=0).values[1] for by in (1.0, 2.0)] == [1, 2]


SHIFT = 1.0


def test_a_sampler_follows_a_global_that_has_changed(monkeypatch):
    def sampler(rng, x0, tau, a, b, C):
        return x0 + SHIFT

    for shift in (1.0, 2.0):
        monkeypatch.setitem(globals(), "SHIFT", shift)
        assert (
            km.simulate(replace(km.process("ou"), sampler=sampler), 2, 1, x0=0).values[1] == shift
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 1}, "n must be at least 2"),
        ({"n": 10**12}, "past the limit"),
        ({"n": 10**6, "paths": 10**6}, r"n \* paths"),
        ({"dt": 0}, "dt must be above zero"),
        ({"step": -1}, "step must be above zero"),
        ({"step": 1e-15}, "steps of .* past the limit"),
        ({"step": 1e-15, "scheme": "euler"}, "steps of .* past the limit"),
        ({"dt": 1e15, "x0": 1}, "steps of .* past the limit"),
        ({"scheme": "Euler"}, "Did you mean 'euler'"),
        ({"scheme": "exact"}, "no exact sampler"),
        ({"rng": "seed"}, "rng must be"),
        ({"rng": -1}, "rng must be"),
        ({"x0": -1}, "x0 = -1 is outside the domain"),
        ({"x0": np.nan}, "outside the domain"),
        ({"x0": [[1, 2]]}, "shape"),
        ({"x0": [1, 2], "paths": 3}, "2 values but paths = 3"),
    ],
)
def test_bad_requests_are_named(arguments, message):
    with pytest.raises(km.KMError, match=message):
        km.simulate("hull_white", **{"n": 10, "dt": 1} | arguments)


def test_no_steady_state_asks_for_a_start():
    with pytest.raises(km.NoSteadyState, match="x0="):
        km.simulate(km.process("ou", a=0), 10, 1)


@pytest.mark.parametrize(
    ("drift", "scheme"), [(x**2, "taylor"), (x**2, "euler"), (sp.exp(x), "taylor")]
)
def test_an_explosion_is_said(drift, scheme):
    with pytest.raises(km.NotAvailable, match="exploded before t = "):
        km.simulate(km.Process("own", drift, 1, {}), 100, 1, rng=0, x0=1, scheme=scheme)


@pytest.mark.parametrize(
    ("p", "options", "message"),
    [
        (km.process("cubic"), {"x0": 100, "step": 0.5, "scheme": "euler"}, "shorter step"),
        (km.process("hull_white", a=-1), {"x0": 1}, "shorter time"),
        (km.process("ou", a=-1), {"x0": 1}, "shorter time"),
        (km.Process("own", -x, x, {}, domain=sp.S.Reals), {"x0": 1}, "domain="),
        (km.Process("own", -x, x**2 - 1, {}), {"x0": 0}, "domain="),
        (km.Process("own", -sp.floor(x), 1, {}), {"x0": 1}, "cannot be compiled"),
        (replace(km.process("ou"), sampler=lambda rng: 0), {}, r"sampler\(rng, x0, tau, a, b, C\)"),
    ],
)
def test_a_lost_path_is_an_error_and_never_a_nan(p, options, message):
    with pytest.raises(km.KMError, match=message):
        km.simulate(p, 2000, 1, rng=0, **options)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_a_long_run_shows_progress_to_a_terminal_and_stops_on_ctrl_c(stream, monkeypatch):
    km.simulate("cubic", 2, 1, scheme="euler", step=1)
    monkeypatch.setattr("sys.stderr", stderr := stream())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(workers, "QUIET_SECONDS", 0)
    threads, alarm = threading.active_count(), threading.Timer(0.8, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        alarm.start()
        km.simulate("cubic", 2, 1e9, x0=0, scheme="euler", step=0.01)
    alarm.join()
    assert ("Simulating" in stderr.getvalue()) == stderr.isatty()
    assert threading.active_count() <= threads + 1  # tqdm keeps a monitor.


def test_a_short_run_prints_nothing(monkeypatch):
    monkeypatch.setattr("sys.stderr", stderr := Terminal())
    km.simulate("cubic", 1000, 1)
    assert not stderr.getvalue()
