import numpy as np
import pytest

import kmtoolkit as km

FELLER = km.process("feller", a=0.5, b=1, B=0.25)


def test_it_is_the_maximum_likelihood_of_an_ou_process():
    series = km.simulate(km.process("ou", b=3), 5000, 1, rng=0)
    found, fit = km.invert_linear_drift(series), km.fit("ou", series)
    for name in "ab":
        assert found.values[name] == pytest.approx(fit.values[name], abs=fit.errors[name] / 50)
        assert found.errors[name] == pytest.approx(fit.errors[name], rel=0.05)
    assert found.naive["a"] == pytest.approx(-np.expm1(-found.values["a"]))
    assert found.to_frame()["parameter"].tolist() == ["a", "b", "mean"]


@pytest.mark.parametrize(("dt", "lag"), [(2, 1), (0.2, 10)])
def test_errors_allow_for_uneven_noise_and_overlap(dt, lag):
    runs = km.simulate(FELLER, 4000, dt, paths=150, rng=0).values
    found = [km.invert_linear_drift(km.Series(run, dt), lag) for run in runs]
    for name, truth in {"a": 0.5, "b": 1, "mean": 2}.items():
        held = [abs(r.values[name] - truth) < 1.96 * r.errors[name] for r in found]
        assert 0.9 <= np.mean(held) < 1
    assert sum(bool(r.problems) for r in found) <= 3


def test_independence_leaves_the_mean_and_a_bound():
    found = km.invert_linear_drift(km.simulate(FELLER, 5000, 40, rng=0))
    assert np.isnan(found.values["a"])
    assert abs(found.values["mean"] - 2) < 3 * found.errors["mean"] < 0.1
    assert "at least" in found.problems[0]
    assert "unknown" in repr(found)


@pytest.mark.parametrize(
    ("series", "words"),
    [
        (km.simulate("cubic", 20_000, 5, rng=0), "not a straight line"),
        (km.simulate("ou", 2000, 0.001, rng=0), "too short"),
        (km.Series(np.diff(np.random.default_rng(0).normal(size=999)), 1), "anticorrelated"),
    ],
)
def test_problems_are_reported(series, words):
    assert any(words in problem for problem in km.invert_linear_drift(series).problems)


def test_bad_input_is_refused(rng):
    values = rng.normal(size=100)
    for series, lag, words in [
        (km.Series(values, times=rng.exponential(size=100).cumsum()), 1, "irregular"),
        (km.Series(values, 1, period=7), 1, "periodic"),
        (km.Series(np.ones(100), 1), 1, "constant"),
        (km.Series(values, 1), 95, "only 5 pairs"),
        (km.Series(values, 1), 0, "lag"),
    ]:
        with pytest.raises(km.InputError, match=words):
            km.invert_linear_drift(series, lag)
