"""Intervals, and errors for a model that is wrong."""

import pickle

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.signal import lfilter

import kmtoolkit as km


@pytest.fixture(scope="module")
def short(ou, exact):
    """Fits to five relaxation times."""
    return [km.fit("ou", exact(ou(200, 5 / 200, seed), 5 / 200)) for seed in range(40)]


def test_the_interval_of_a_short_record_is_centred_where_value_and_error_are_not(short):
    ends = np.array([fit.interval("a") for fit in short])
    assert np.mean((ends[:, 0] < 1) & (ends[:, 1] > 1)) >= 0.87
    errors = np.array([fit.errors["a"] for fit in short])
    assert np.mean(([fit.values["a"] for fit in short] - np.ones(1)) / errors) > 0.6
    assert abs(np.mean((ends.mean(axis=1) - 1) / errors)) < 0.35
    assert np.mean(np.diff(ends)[:, 0] / errors) < 4.8


def test_a_short_record_is_flagged_and_printed_with_intervals(short, ou, exact):
    assert all(any("too short" in problem for problem in fit.problems) for fit in short)
    assert repr(short[0]).splitlines()[1].endswith("95% interval")
    assert "interval" not in repr(km.fit("ou", exact(ou(5000, 0.5), 1)))


def test_the_interval_of_a_variance_is_as_lopsided_as_its_likelihood(rng, exact):
    steps = rng.normal(size=15)
    fit = km.fit("ou", exact(np.append(0, steps.cumsum()), 1), fixed={"a": 0, "b": 0})

    def excess(noise):
        return fit.loglik - stats.norm.logpdf(steps, scale=np.sqrt(2 * noise)).sum() - 1.92

    best = np.mean(steps**2) / 2
    expected = optimize.brentq(excess, best / 9, best), optimize.brentq(excess, best, 9 * best)
    assert fit.interval("C") == pytest.approx(expected, abs=0.05 * fit.errors["C"])
    assert fit.interval("a") == (0, 0)


def test_near_independence_the_ends_cost_what_the_profile_likelihood_says(ou, exact):
    series = exact(ou(10_000, 3), 1)
    fit = km.fit("ou", series)
    low, high = fit.interval("a")
    assert high - fit.values["a"] > 1.2 * (fit.values["a"] - low)
    for end in (low, high):
        assert fit.loglik - km.fit("ou", series, {"a": end}).loglik == pytest.approx(1.92, abs=0.1)


def test_at_independence_an_interval_has_no_upper_end(rng, exact):
    fit = km.fit("ou", exact(rng.normal(size=3000), 1))
    assert fit.interval("a") == (fit.lower_bounds["a"], np.inf)
    assert fit.interval("b") == (-np.inf, np.inf)


def test_a_lower_bound_from_few_samples_lets_the_other_parameters_adjust(ou, exact):
    series = exact(ou(100, 3), 1)
    fit = km.fit("ou", series)
    low, high = fit.interval("a")
    assert high == np.inf
    assert fit.loglik - km.fit("ou", series, {"a": low}).loglik == pytest.approx(1.92, abs=0.1)


def test_an_interval_stops_at_a_constraint(ou, exact):
    assert km.fit("cubic", exact(ou(1000, 0.3), 1)).interval("b")[0] == 0


def test_a_few_rows_are_too_few_to_tell_and_not_independent(ou, exact):
    fits = [km.fit("ou", exact(ou(30, 0.7, seed), 1)) for seed in range(10)]
    problems = " ".join(fit.problems[0] for fit in fits if fit.independent)
    assert "Record for longer" in problems
    assert "more often" not in problems


def test_an_unknown_name_is_refused(short):
    with pytest.raises(km.InputError, match="Did you mean 'C'"):
        short[0].interval("c")


def test_a_fit_survives_pickling(short):
    assert pickle.loads(pickle.dumps(short[1])).interval("C") == short[1].interval("C")


def test_the_errors_of_a_rejected_model_match_the_scatter_of_its_values(ou, exact):
    def fitted(seed):
        kicks = np.random.default_rng(seed).normal(size=4000) * np.exp(
            0.4 * ou(4000, 0.03, seed + 99)
        )
        return km.fit("ou", exact(lfilter([1], [1, -0.8], kicks), 1))

    fits = [fitted(seed) for seed in range(16)]
    assert all(fit.rejected for fit in fits)
    assert "large steps come in spells" in " ".join(fits[0].differences)
    scatter = np.std([fit.values["C"] for fit in fits], ddof=1)
    assert scatter > 3 * fits[0].values["C"] * np.sqrt(2 / 4000)
    assert np.mean([fit.errors["C"] for fit in fits]) == pytest.approx(scatter, rel=0.35)


def test_the_misfit_is_put_in_words_with_its_size(rng, exact):
    heavy = km.fit("ou", exact(lfilter([1], [1, -0.8], rng.standard_t(4, 20_000)), 1))
    share = np.mean(np.abs(heavy.residuals) > 3)
    assert f"{100 * share:.2g}% are very large, where the model expects 0.27%" in heavy.problems[0]
    assert (
        "times as much as predicted"
        in km.fit("ou", km.simulate("feller", 5000, 2, rng=0)).problems[0]
    )
