"""`km.fit` on records that it should recover."""

import dataclasses
from functools import partial

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import kmtoolkit as km

declared_exact = partial(km.Series, sensor=km.Sensor())
x = km.x
a, d, m = sp.symbols("a d m", real=True)
b, c, k, w = sp.symbols("b c k w", positive=True)
HALF_LINE, UNIT = sp.Interval.open(0, sp.oo), sp.Interval(0, 1)

LOGISTIC = km.Process(
    "logistic", a * x * (1 - x / k), c * x**2, {a: 30, k: 5e4, c: 10}, domain=HALF_LINE
)
WRIGHT_FISHER = km.Process(
    "wright_fisher", k * (1 - x) - b * x, c * x * (1 - x), {k: 0.1, b: 0.2, c: 0.5}, domain=UNIT
)
TANH = km.Process("tanh", -k * sp.tanh((x - m) / w), c, {k: 200, m: 1e3, w: 3, c: 2000})
WELLS = km.Process(
    "wells", m + a * x - b * x**3, c + d * x**2, {m: -15, a: 20, b: 0.1, c: 300, d: 2}
)
FINANCE = km.Process(
    "finance", k * x * (m - x), c * x**3, {k: 22, m: 0.05, c: 36}, domain=HALF_LINE
)
WASHBOARD = km.Process("washboard", m - a * sp.sin(x), c, {m: 0.5, a: 1, c: 0.4})
GROWTH = km.Process("growth", m * x, c * x**2, {m: 0.05, c: 0.02}, domain=HALF_LINE)
RIPPLED = km.Process("rippled", m * sp.sin(20 * x) - a * x, c, {m: 8, a: 1, c: 0.5})


def recovered(p, series, **options):
    """Fit with no hint of the truth, and hold the result against it."""
    fit = km.fit(p.with_parameters(**dict.fromkeys(p.parameters, 1)), series, **options)
    miss = np.array([fit.values[name] - p.parameters[name] for name in fit.free])
    errors = np.array([fit.errors[name] for name in fit.free])
    assert (np.abs(miss) < 3.7 * errors).all(), fit
    # The errors must predict how much less likely the truth is, so wide ones cannot pass.
    loss = fit.loglik - km.fit(p, series, fixed=p.parameters).loglik
    correlation = fit.covariance / np.outer(errors, errors)
    predicted = (miss / errors) @ np.linalg.solve(correlation, miss / errors) / 2
    assert loss > -0.05
    assert predicted > 0.7 * loss - 0.02
    assert fit.problems == ()
    return fit


@pytest.mark.parametrize(
    ("p", "dt"),
    [
        *(
            (p, km.stationary(p).relaxation_time)
            for p in km.processes().values()
            if p.name not in ("gbm", "jump_ou")  # These have no steady state, or have jumps.
        ),
        (km.process("feller"), 0.1),
        (km.process("feller", B=3), 5),
        (km.process("cubic"), 0.1),
        (km.process("cubic", a=-3e3, b=2e9, C=1e-3), 3e-4),
        (km.process("hull_white", A=1.5), 1),
        (km.process("quadratic_noise", a=0.1, A=1), 1),
        (km.process("quadratic_noise", A=-0.3, C=0.3), 1),
        (km.process("power_drift", n=6), 1),
        (LOGISTIC, 0.03),
        (WRIGHT_FISHER, 1),
        (TANH, 0.05),
        (WELLS, 0.05),
        (FINANCE, 0.5),
        (RIPPLED, 0.5),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_a_process_is_recovered_from_its_own_simulation(p, dt):
    recovered(p, km.simulate(p, 3000 if p is RIPPLED else 6000, dt, rng=1))


@pytest.mark.parametrize(("p", "dt"), [(WASHBOARD, 1), (GROWTH, 0.3)], ids=["washboard", "growth"])
def test_no_steady_state_is_needed(p, dt):
    fit = recovered(p, km.simulate(p, 5000, dt, x0=1, rng=0))
    assert all(fit.errors[name] < 0.15 * value for name, value in p.parameters.items())


def test_the_search_leaves_the_plateau_of_independence():
    p = km.process("feller", B=20)
    assert not recovered(p, km.simulate(p, 1000, 5, rng=0)).independent


def test_the_search_leaves_flats_where_a_width_has_no_effect():
    series = km.simulate(TANH, 20_000, 0.001, rng=3)
    assert km.fit(TANH, series).loglik > km.fit(TANH, series, fixed=TANH.parameters).loglik - 0.05


def test_a_stalled_climb_is_tried_again():
    p = WELLS.with_parameters(m=0.1, a=1, b=1, c=0.2, d=0.1)
    recovered(p, km.simulate(p, 10_000, 1, rng=208))


def test_ou_agrees_with_least_squares():
    series = km.simulate(km.process("ou", a=0.5, b=2, C=3), 5000, 1.5, rng=0)
    line = stats.linregress(series.values[:-1], series.values[1:])
    rest = series.values[1:] - line.intercept - line.slope * series.values[:-1]
    rate = -np.log(line.slope) / 1.5
    expected = {
        "a": rate,
        "b": rate * line.intercept / (1 - line.slope),
        "C": rate * rest.var() / (1 - line.slope**2),
    }
    fit = km.fit("ou", series)
    assert all(abs(fit.values[n] - value) < 0.02 * fit.errors[n] for n, value in expected.items())
    assert fit.errors["a"] == pytest.approx(line.stderr / (1.5 * line.slope), rel=0.01)
    assert fit.loglik == pytest.approx(stats.norm.logpdf(rest, scale=rest.std()).sum(), abs=1e-3)
    assert fit.bic == pytest.approx(3 * np.log(4999) - 2 * fit.loglik)
    assert stats.kstest(fit.residuals, "norm").pvalue > 0.01


@pytest.mark.parametrize(("noise", "dt"), [(0.25, 0.05), (0.25, 10), (3, 5)])
def test_the_numerical_route_agrees_with_the_closed_form(noise, dt):
    p = km.process("feller", B=noise)
    series = km.simulate(p, 10_000, dt, rng=0)
    exact, numerical = km.fit(p, series), km.fit(dataclasses.replace(p, log_density=None), series)
    assert (exact.method, numerical.method) == ("exact", "numerical")
    assert numerical.loglik == pytest.approx(exact.loglik, abs=0.02)
    scale = np.outer(*[list(exact.errors.values())] * 2)
    assert numerical.covariance / scale == pytest.approx(exact.covariance / scale, abs=0.03)
    assert all(abs(numerical.values[n] - exact.values[n]) < 0.05 * exact.errors[n] for n in "abB")


def test_the_cubics_errors_are_the_cramer_rao_bound():
    # From the Fisher information of a finite-volume chain: benchmarks/fit_accuracy.py.
    fit = recovered(km.process("cubic"), km.simulate("cubic", 100_000, 5, rng=0))
    relative = [fit.errors[name] / abs(value) for name, value in fit.values.items()]
    assert relative == pytest.approx([0.011, 0.0092, 0.0056], rel=0.05)


def test_intervals_cover_and_true_models_are_seldom_doubted():
    p = km.process("feller")
    fits = [km.fit(p, km.simulate(p, 600, 8, rng=seed)) for seed in range(50)]
    scores = np.array(
        [[(f.values[n] - p.parameters[n]) / f.errors[n] for n in "abB"] for f in fits]
    )
    assert 0.9 <= np.mean(np.abs(scores) < 1.96) <= 0.99
    assert (np.abs(scores.mean(axis=0)) < 0.4).all()
    assert sum(fit.goodness < 0.05 for fit in fits) <= 7
    assert sum(bool(fit.problems) for fit in fits) <= 2


@pytest.fixture(scope="module")
def cubic():
    return km.fit("cubic", km.simulate("cubic", 1500, 5, rng=0))


@settings(max_examples=3)
@given(length=st.floats(-12, 12), time=st.floats(-12, 12))
def test_units_make_no_difference(cubic, length, time):
    length, time = 10**length, 10**time
    fit = km.fit("cubic", declared_exact(cubic.series.values * length, 5 * time))
    for name, power in {"a": 0, "b": -2, "C": 2}.items():
        scale = length**power / time
        assert abs(fit.values[name] / scale - cubic.values[name]) < 0.03 * cubic.errors[name]
        assert fit.errors[name] / scale == pytest.approx(cubic.errors[name], rel=0.01)
    assert fit.loglik + fit.count * np.log(length) == pytest.approx(cubic.loglik, abs=0.01)


@pytest.mark.parametrize("offset", [3e3, 1e6, 5e9])
@pytest.mark.parametrize("name", ["ou", "feller", "hull_white"])
def test_far_from_zero_every_linear_drift_is_an_ou_process(name, offset):
    plain = km.fit("ou", km.simulate("ou", 2000, 0.3, rng=0))
    fit = km.fit(name, declared_exact(plain.series.values + offset, 0.3))
    assert fit.loglik == pytest.approx(plain.loglik, abs=0.1)
    assert fit.values["a"] == pytest.approx(plain.values["a"], rel=0.005)
    assert fit.errors["a"] == pytest.approx(plain.errors["a"], rel=0.03)


def test_fixed_parameters_stay_and_sharpen_the_others(cubic):
    fit = recovered(km.process("cubic"), cubic.series, fixed={sp.Symbol("b"): 1})
    assert (fit.values["b"], fit.errors["b"], fit.fixed, fit.free) == (1, 0, ("b",), ("a", "C"))
    expected = np.linalg.inv(np.linalg.inv(cubic.covariance)[::2, ::2])
    assert np.diag(fit.covariance) == pytest.approx(np.diag(expected), rel=0.3)


@pytest.mark.parametrize("name", ["ou", "cubic"])
def test_runs_stay_apart(name):
    series = km.simulate(name, 20, 0.3, paths=500, x0=3, rng=0)
    assert recovered(km.process(name), series).count == 500 * 19


def test_steps_down_a_steep_slope_get_the_finer_density():
    p = km.process("cubic", C=0.1)
    recovered(p, km.simulate(p, 20, 0.5, paths=4000, x0=3, rng=0))


@pytest.mark.parametrize(("name", "dt"), [("feller", 2), ("hull_white", 0.2)])
def test_runs_may_start_on_a_wall(name, dt):
    recovered(km.process(name), km.simulate(name, 10, dt, paths=500, x0=0, rng=0))


def test_single_steps_from_one_place_suffice_if_their_law_does():
    p = km.process("hull_white")
    recovered(p, km.simulate(p, 2, 1, paths=20_000, x0=3, rng=0))


def test_a_gap_costs_only_the_pairs_that_touch_it(cubic):
    values = cubic.series.values.copy()
    values[[100, 700, 701]] = np.nan
    fit = km.fit("cubic", declared_exact(values, 5))
    apart = km.fit("cubic", declared_exact([values[:100], values[101:700], values[702:]], 5))
    assert fit.count == cubic.count - 5
    assert fit.loglik == pytest.approx(apart.loglik, abs=1e-6)
    assert "3 of 1,500 samples are missing" in repr(fit)


@pytest.mark.parametrize(("name", "mean"), [("ou", 1), ("cubic", 5)])
def test_each_irregular_interval_is_used(name, mean, rng):
    ticks = np.cumsum(rng.geometric(0.01, 4000))
    path = km.simulate(name, ticks[-1] + 1, mean / 100, rng=0).values
    times = (ticks + rng.uniform(0, 1e-3, 4000)) * mean / 100
    fit = recovered(km.process(name), declared_exact(path[ticks], times=times))
    assert fit.series.dt is None
    assert fit.errors["a"] < 0.1 * abs(fit.values["a"])


def test_exact_zeros_give_a_finite_fit():
    p = km.process("feller", B=3)
    values = km.simulate(p, 5000, 5, rng=0).values.round(3)
    assert (values == 0).sum() > 50
    assert "on a wall" in recovered(p, declared_exact(values, 5)).notes[-1]


def test_a_wrapped_angle_gives_the_unwrapped_fit():
    path = km.simulate(WASHBOARD, 3000, 0.2, x0=0, rng=0)
    wrapped = declared_exact(path.values % (2 * np.pi), 0.2, period=2 * np.pi)
    assert recovered(WASHBOARD, wrapped).loglik == pytest.approx(
        km.fit(WASHBOARD, path).loglik, abs=0.02
    )


def test_500_points_give_wide_errors():
    fit = recovered(km.process("cubic"), km.simulate("cubic", 500, 5, rng=0))
    assert 0.08 < fit.errors["b"] / fit.values["b"] < 0.25


def test_the_table_and_frame_show_every_parameter(cubic):
    fit = km.fit("cubic", declared_exact(cubic.series.values, 5, time_unit="<s>"), fixed={"b": 1})
    lines = repr(fit).splitlines()
    assert lines[0] == "cubic fitted to 1,499 transitions, time in <s>"
    assert float(lines[2].split()[1]) == pytest.approx(fit.values["a"], abs=fit.errors["a"] / 10)
    assert lines[3].split() == ["b", "1", "fixed"]
    assert "&lt;s&gt;" in fit._repr_html_()
    assert fit.to_frame().set_index("parameter")["error"].to_dict() == dict(fit.errors)
