"""`km.fit` on records that it should doubt or refuse."""

from functools import partial

import numpy as np
import pytest
import sympy as sp
from scipy.signal import lfilter

import kmtoolkit as km
from kmtoolkit._fit import optimise

declared_exact = partial(km.Series, sensor=km.Sensor())
a, b, c = sp.symbols("a b c", real=True)


def reports(fit, words):
    return any(words in problem for problem in fit.problems)


@pytest.mark.parametrize(
    ("p", "dt"),
    [(km.process("ou", b=2), 30), (km.process("feller"), 300), (km.process("cubic", C=0.1), 50)],
    ids=["ou", "feller", "cubic"],
)
def test_independence_leaves_ratios_and_a_bound(p, dt):
    fit = km.fit(p.name, km.simulate(p, 10_000, dt, rng=0))
    assert fit.independent
    assert len(fit.problems) == 1
    assert reports(fit, "independent")
    assert set(fit.errors.values()) == {np.inf}
    assert fit.to_frame()["value"].isna().all()
    assert repr(fit).splitlines()[2].split()[:2] == ["a", "unknown"]
    assert len(fit.ratios) == 2
    for name, (value, error) in fit.ratios.items():
        top, bottom = name.split("/")
        assert abs(value - p.parameters[top] / p.parameters[bottom]) < 3.5 * error
    assert 2 / dt < fit.lower_bounds["relaxation rate"] < 7 / dt
    assert all(least < p.parameters.get(name, np.inf) for name, least in fit.lower_bounds.items())


def test_the_bound_is_on_the_slowest_rate_of_a_double_well():
    fit = km.fit("cubic", km.simulate("cubic", 10_000, 1000, rng=0))
    slowest = km.process(
        "cubic", **{n: fit.lower_bounds["C"] * v / fit.values["C"] for n, v in fit.values.items()}
    )
    assert fit.lower_bounds["relaxation rate"] == pytest.approx(km.stationary(slowest).rates(1)[0])


def test_near_independence_the_interval_reaches_the_likelihoods_far_side():
    series = km.simulate("ou", 10_000, 3, rng=0)
    fit = km.fit("ou", series)
    edge = km.fit("ou", series, fixed={"a": fit.values["a"] + 1.96 * fit.errors["a"]})
    assert fit.loglik - edge.loglik == pytest.approx(1.92, abs=0.05)


def test_a_huge_independent_record_still_converges(rng):
    fit = km.fit("ou", declared_exact(rng.normal(size=1_000_000), 1))
    assert fit.independent
    assert len(fit.problems) == 1


def test_a_known_noise_restores_the_time_scale():
    fit = km.fit("ou", km.simulate("ou", 5000, 50, rng=0), fixed={"C": 0.5})
    assert not fit.independent
    assert abs(fit.values["a"] - 1) < 3 * fit.errors["a"] < 0.1
    assert "rests on what was fixed" in fit.notes[0]


def test_a_short_record_fixes_the_noise_but_not_the_drift():
    fit = km.fit("ou", km.simulate("ou", 5000, 0.001, rng=0))
    assert reports(fit, "too short")
    assert abs(fit.values["C"] - 0.5) < 3 * fit.errors["C"] < 0.04


def test_a_limit_is_named():
    heavy = km.simulate("quadratic_noise", 5000, 1, rng=0)
    assert reports(km.fit("cubic", heavy), "limit of the constraint b >= 0")


def test_a_search_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(optimise, "MOST_STEPS", 0)
    assert reports(km.fit("cubic", km.simulate("cubic", 5000, 20, rng=0)), "did not converge")


def test_wrong_models_are_rejected_with_the_reason(rng):
    assert km.fit("ou", km.simulate("cubic", 5000, 5, rng=0)).rejected
    oscillating = declared_exact(lfilter([1], [1, -1.2, 0.5], rng.normal(size=5000)), 1)
    assert reports(km.fit("ou", oscillating), "memory")
    spiked = km.simulate("ou", 5000, 0.01, rng=0).values.copy()
    spiked[2000:] += 0.9
    assert reports(km.fit("ou", declared_exact(spiked, 0.01)), f"from {spiked[1999]:.6g} to")


def test_parameters_that_only_appear_together_are_unknown():
    p = km.Process("product", -a * b * km.x, c, {a: 1, b: 3, c: 1})
    fit = km.fit(p, km.simulate(p, 3000, 0.3, rng=0))
    assert reports(fit, "cannot tell a, b:")
    assert fit.errors["a"] == fit.errors["b"] == np.inf
    assert abs(fit.values["c"] - 1) < 3 * fit.errors["c"] < 0.2


def test_one_mean_and_one_variance_cannot_give_three_parameters():
    fit = km.fit("ou", km.simulate("ou", 2, 2, paths=3000, x0=3, rng=0))
    assert reports(fit, "cannot tell a, b, C")


def test_a_moving_wall_cannot_buy_likelihood_by_touching_a_value():
    series = km.simulate(km.process("feller", B=3), 100, 5, rng=0)
    fit, (least, second) = km.fit("quadratic_noise", series), np.sort(series.values)[:2]
    assert least - fit.process.bounds[0] > (second - least) / 11
    assert reports(fit, "noise vanishes")


def test_a_power_that_overflows_is_survived(rng):
    values = 3 + 1e-3 * lfilter([1], [1, -0.8], rng.normal(size=2000))
    assert km.fit("power_drift", declared_exact(values, 1)).problems


WALK = np.random.default_rng(0).normal(size=200).cumsum()
STEPPED = km.Process(
    "stepped", -a * km.x, sp.Piecewise((b, km.x < WALK.mean()), (c, True)), {a: 1, b: 1, c: 2}
)


@pytest.mark.parametrize(
    ("process", "series", "fixed", "words"),
    [
        (
            "feller",
            declared_exact(WALK - WALK.min() - 1, 1),
            None,
            "reaches -1, outside the domain",
        ),
        ("ou", declared_exact(np.full(100, 2.5), 1), None, "constant"),
        ("ou", declared_exact(WALK[:8], 1), None, "only 7 pairs"),
        ("ou", WALK, None, r"km\.Series"),
        ("fellr", declared_exact(WALK, 1), None, "Did you mean 'feller'"),
        ("ou", declared_exact(WALK, 1), {"c": 1}, "Did you mean 'C'"),
        ("ou", declared_exact(WALK, 1), {"C": -1}, "C >= 0"),
        ("ou", declared_exact(WALK, 1), {"C": 0}, "has noise"),
        ("ou", declared_exact(WALK, 1), {"a": np.nan}, "fixed value of a"),
        ("ou", declared_exact(WALK, 1), ["a"], "map names to values"),
        ("ou", declared_exact(WALK % 20, 1, period=20), None, "does not repeat"),
        ("feller", declared_exact(np.append(np.abs(WALK), np.zeros(9)), 1), None, "absorbs"),
        (STEPPED, declared_exact(WALK, 1), None, "jumps at x"),
    ],
)
def test_bad_input_is_refused_with_the_cause(process, series, fixed, words):
    with pytest.raises(km.KMError, match=words):
        km.fit(process, series, fixed)
