"""`derive`, the tables and `km.forecast`."""

import json

import numpy as np
import pytest
from scipy import stats

import kmtoolkit as km


@pytest.fixture(scope="module")
def fit(ou, exact):
    return km.fit("ou", exact(3 + ou(5000, 0.5), 0.5, time_unit="hour", name="level_%"))


def test_a_ratio_gets_the_error_that_the_covariance_gives(fit):
    a, b, _ = fit.values.values()
    slopes = np.array([-b / a**2, 1 / a, 0])
    mean = fit.derive(lambda p: p.parameters["b"] / p.parameters["a"])
    assert mean.value == b / a
    assert mean.error == pytest.approx(np.sqrt(slopes @ fit.covariance @ slopes), rel=0.01)
    assert fit.derived["theta"].error == pytest.approx(mean.error)
    assert "θ = " in repr(fit)


def test_an_interval_follows_a_curved_function(fit):
    plain = fit.derive(lambda p: p.parameters["C"]).interval
    curved = fit.derive(lambda p: np.exp(30 * p.parameters["C"])).interval
    assert np.log(curved) / 30 == pytest.approx(plain, abs=0.02 * fit.errors["C"])


def test_an_array_gets_an_error_for_each_item(fit):
    drift = fit.derive(lambda p: p.D1([0.0, 3.0]))
    assert drift.error[0] == pytest.approx(fit.errors["b"])
    assert drift.error[1] < drift.error[0] / 3
    assert (drift.interval[0] < drift.value).all()


def test_at_independence_only_what_needs_no_time_scale_is_known(rng, exact):
    values = rng.normal(0, 2, 4000)
    fit = km.fit("ou", exact(values, 1))
    variance = fit.derive(lambda p: km.stationary(p).std ** 2)
    assert variance.value == pytest.approx(values.var(), rel=0.003)
    assert variance.error == pytest.approx(4 * np.sqrt(2 / 4000), rel=0.1)
    time = fit.derive(lambda p: km.passage_time(p, 0, 1))
    assert (np.isnan(time.value), time.error, time.interval) == (True, np.inf, (-np.inf, np.inf))
    assert "unknown" in repr(time)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["values"]["a"] is None
    with pytest.raises(km.NotAvailable, match="at least that"):
        km.forecast(fit, 0, 0.1)
    assert km.forecast(fit, 5, 3).std == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(
    ("function", "words"),
    [(lambda p: 1 / 0, "ZeroDivisionError"), (lambda p: "a", "must return"), (3, "a function")],
)
def test_a_function_that_fails_is_refused(fit, function, words):
    with pytest.raises(km.InputError, match=words):
        fit.derive(function)


def test_tables_have_rounded_values_and_units(fit):
    rows = [line.split(" | ") for line in fit.table("markdown").strip("| ").splitlines()]
    assert rows[2][1] == f"{fit.values['a']:.3f} ± {fit.errors['a']:.3f}"
    units = [row[3].strip(" |") for row in rows[2:5]]
    assert units == ["hour⁻¹", r"level\_% hour⁻¹", r"level\_%² hour⁻¹"]
    latex = fit.table("latex")
    assert rf"$a$ & ${fit.values['a']:.3f} \pm {fit.errors['a']:.3f}$" in latex
    assert r"level\_\%\,hour$^{-0.5}$" in latex
    with pytest.raises(km.InputError, match="latex"):
        fit.table("tex")


def test_a_unit_that_depends_on_an_exponent_is_left_out():
    table = km.fit("ckls", km.simulate("ckls", 1000, 1, rng=0), fixed={"gamma": 0.5}).table()
    units = {row.split()[1]: row.split("|")[4].strip() for row in table.splitlines()}
    assert (units["b"], units["C"], units["γ"]) == ("ckls time⁻¹", "", "")


def test_the_dict_holds_plain_values(fit):
    found = fit.to_dict()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["values"] == dict(fit.values)
    assert found["intervals"]["a"] == list(fit.interval("a"))


def test_the_forecast_of_ou_is_its_gaussian_law(fit):
    a, b, noise = fit.values.values()
    law = stats.norm(b / a + (5 - b / a) * np.exp(-a), np.sqrt(noise / a * -np.expm1(-2 * a)))
    for source in (fit, fit.process):
        ahead = km.forecast(source, start=5, horizon=1)
        assert ahead.quantile([0.05, 0.5, 0.95]) == pytest.approx(
            law.ppf([0.05, 0.5, 0.95]), abs=0.05
        )
        assert ahead.cdf(law.ppf(0.2)) == pytest.approx(0.2, abs=0.012)
        assert ahead.band(0.5)[0] == 5
    assert km.forecast(fit, horizon="hour").paths[0, 0] == fit.series.flat[-1]


def test_uncertain_parameters_widen_a_forecast(ou, exact):
    fit = km.fit("ou", exact(ou(300, 0.1), 0.1))

    def mean(p):
        a, b, _ = p.parameters.values()
        return b / a + (6 - b / a) * np.exp(-a)

    added = km.forecast(fit, 6, 1).std ** 2 - km.forecast(fit.process, 6, 1).std ** 2
    assert added == pytest.approx(fit.derive(mean).error ** 2, rel=0.25)


def test_a_forecast_has_the_jumps():
    ahead = km.forecast(km.process("jump_ou", a=1, b=0, C=0.25, rate=0.4, size=1.2), 0, 2)
    assert ahead.std**2 == pytest.approx((0.25 + 0.4 * 1.44 / 2) * -np.expm1(-4), rel=0.05)


def test_a_forecast_refuses_bad_input(fit):
    positive = km.fit("feller", km.simulate("feller", 500, 5, rng=0))
    for source, options, words in [
        (fit, {"horizon": -1}, "horizon must be above zero"),
        (fit, {}, "how far ahead"),
        (fit, {"horizon": 1, "time": 3}, "Give both"),
        (positive, {"start": -1, "horizon": 1}, "outside the domain"),
        ("ou", {"horizon": 1}, "Give start="),
        (fit.series, {"start": 0, "horizon": 1}, "needs a Fit"),
    ]:
        with pytest.raises(km.InputError, match=words):
            km.forecast(source, **options)
    with pytest.raises(km.InputError, match="between 0 and 1"):
        km.forecast(fit, horizon=1).quantile(95)
