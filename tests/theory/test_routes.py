"""Each route against another, and what it does with awkward requests."""

import math
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import erf

import kmtoolkit as km
from kmtoolkit._theory import backward
from kmtoolkit._theory.long_times import long_time_moments
from kmtoolkit._theory.routes import METHODS

x = km.x
ORDERS = (1, 2, 3, 4)
HALF_LINE = sp.Interval(0, sp.oo)


def assert_same(left, right, rtol=1e-6):
    assert not left.problems
    for k in left.orders:
        assert_allclose(left[k], right[k], rtol=rtol, atol=1e-9 * np.abs(right[k]).max())


@given(
    name=st.sampled_from(["ou", "feller", "hull_white", "quadratic_noise"]),
    a=st.floats(0.5, 3),
    b=st.floats(0.02, 2),
    log_tau=st.floats(-5, 2),
)
def test_backward_equation_agrees_with_the_hierarchy(name, a, b, log_tau):
    p, x0 = km.process(name, a=a, b=b), np.linspace(0, 3, 7)
    assert_same(*(km.coefficients(p, x0, 10**log_tau, ORDERS, m) for m in ("numerical", "exact")))


@given(scale=st.sampled_from([1e-9, 1e-3, 1e6]), clock=st.sampled_from([1e-6, 1.0, 1e5]))
def test_units_do_not_matter(scale, clock):
    x0 = np.array([-0.4, 0.1, 0.5])
    plain = km.coefficients("cubic", x0, 5, ORDERS)
    p = km.process("cubic", a=-0.1 / clock, b=1 / scale**2 / clock, C=0.0025 * scale**2 / clock)
    scaled = km.coefficients(p, x0 * scale, 5 * clock, ORDERS)
    for k in ORDERS:
        assert_allclose(scaled[k] * clock / scale**k, plain[k], rtol=1e-6)
    assert km.stationary(p).relaxation_time / clock == pytest.approx(1 / 0.0187170418)


def test_a_regular_boundary_reflects():
    """Reflected Brownian motion is the absolute value of a free one."""
    p = km.Process("reflected", 0, 0.5, {}, domain=HALF_LINE)
    m = km.moments(p, [0.0, 1.0], 2.0, (1, 2))
    assert m.method == "numerical"
    assert m[1][0] == pytest.approx(np.sqrt(4 / np.pi), rel=1e-6)
    assert_allclose(m[2], [2, 3], rtol=1e-6)
    assert km.coefficients(p, 0.0, 2.0, 1)[1] == pytest.approx(np.sqrt(1 / np.pi), rel=1e-6)


def test_an_exit_boundary_absorbs():
    """Neutral Wright-Fisher is a martingale that ends at 0 or 1."""
    p = km.Process("neutral", 0, x * (1 - x), {}, domain=sp.Interval(0, 1))
    x0 = np.array([0.0, 0.3, 1.0])
    c = km.coefficients(p, x0, 30, 2, "numerical")
    assert_allclose(c[2] * 60, x0 * (1 - x0), rtol=1e-6)
    assert not c.problems


def test_a_jump_in_the_diffusion_keeps_the_steady_state():
    p = km.Process("two_media", -x, sp.Piecewise((1, x < 0.3), (3, True)), {})
    assert_same(*(km.coefficients(p, [-1, 2], 40, ORDERS, m) for m in ("auto", "independent")))


def test_high_moments_on_a_power_law_tail():
    p = km.Process("finance", 2 * x * (1 - x), x**3 / 2, {}, domain=HALF_LINE)
    c = km.coefficients(p, [0.5, 2], 20, ORDERS)
    assert_same(c, km.coefficients(p, [0.5, 2], 20, ORDERS, "independent"))
    assert km.coefficients(p, 1, 1, 6)[6] == np.inf


def test_a_missing_moment_is_infinite_with_its_reason():
    c = km.coefficients(km.process("three_halves", C=0.5), 2, 1, (1, 2))
    assert c[1] == pytest.approx(-0.866820, rel=1e-6)
    assert c[2] == np.inf
    assert "|x|^-3" in c.problems[0]
    assert "plateau" not in c.problems[0]


def test_the_plateau_is_judged_point_by_point():
    c = km.coefficients("three_halves", [1, 1e4], 0.3, (1, 2))
    assert np.isfinite(c[2]).tolist() == [True, False]
    assert c[2][0] == pytest.approx(km.coefficients("three_halves", 1, 0.3)[2])


def test_a_marginal_plateau_still_converges():
    p = km.process("three_halves", C=0.02)
    c = km.coefficients(p, [0.7, 1.4], 30)
    assert_allclose(c[2], km.coefficients(p, [0.7, 1.4], 30, method="independent")[2], rtol=1e-5)


def test_an_explosion_is_infinite_with_its_reason():
    p = km.Process("explosive", x**3, 0.1, {})
    c = km.coefficients(p, 1.0, 2.0, 2)
    assert c[2] == np.inf
    assert "explode" in c.problems[0]
    assert km.coefficients(p, -1.0, 2.0, 1, "deterministic")[1] == -np.inf


def test_overflow_spares_the_lower_orders():
    c = km.coefficients(km.process("hull_white", a=0.5, A=0.5), 1.0, 1e3, (1, 4))
    assert c[1] == pytest.approx(1e-3)
    assert c[4] == np.inf
    assert "order 4" in c.problems[0]


def test_failure_to_converge_is_reported(monkeypatch):
    monkeypatch.setattr(backward, "_BUDGET", 1)
    monkeypatch.setattr(backward, "_HOPELESS", np.inf)
    c = km.coefficients(km.process("cubic", C=1e-7), np.linspace(-1, 1, 41), 80, ORDERS)
    assert "did not converge" in c.problems[0]
    assert np.isnan(c[2]).any()


def test_very_long_intervals_reach_independence():
    x0 = [-0.5, 0.2]
    assert_same(*(km.coefficients("cubic", x0, 1e12, ORDERS, m) for m in ("auto", "independent")))


def test_weak_noise_settles_at_long_intervals():
    c = km.coefficients("three_halves", [0.01, 1.0], 1e9, 2, "weak_noise")
    assert_allclose(c[2] * 2e9, np.array([0.99, 0]) ** 2 + 0.002, rtol=1e-8)


def test_weak_noise_says_when_it_does_not_apply():
    strong = km.coefficients(km.process("cubic", C=0.1), 0.3, 5, method="weak_noise")
    assert "not weak" in strong.problems[0]
    kinked = km.coefficients(km.process("power_drift", n=0.5), 1.0, 4, method="weak_noise")
    assert np.isnan(kinked[2])
    assert "not smooth" in kinked.problems[0]


def test_without_noise_the_flow_is_the_answer():
    c = km.coefficients(km.process("cubic", a=0, C=0), 1.0, 4.0)
    assert c.method == "deterministic"
    assert c[1] == pytest.approx((1 / 3 - 1) / 4)


def test_raw_moments_do_not_cancel_after_a_distant_start():
    assert km.moments("ou", 1e6, 100, 4)[4] == pytest.approx(3 * 0.5**2)


def test_a_supplied_exact_formula_serves_the_exact_route():
    """Beneš's process, with drift tanh x and unit noise, is a mixture of two drifting Gaussians."""
    formula = km.Formula(1, "exact", sp.tanh(x))
    p = km.Process("benes", sp.tanh(x), sp.Rational(1, 2), {}, formulas=[formula])
    assert_same(*(km.coefficients(p, [-1, 0.4], 3, 1, m) for m in ("exact", "auto")))


def test_supplied_formulas_leave_the_precision_of_mpmath_alone():
    cancelling = (sp.exp(x / 10**30) - 1) * 10**30 + sp.gamma(x + 1) - x * sp.gamma(x)
    p = km.Process("own", sp.tanh(x), 1, {}, formulas=[km.Formula(1, "exact", cancelling)])
    x0, seen = np.linspace(1, 2, 20), set()
    km.coefficients(p, x0, 1, 1, "exact")
    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(km.coefficients, p, x0, 1, 1, "exact") for _ in range(6)]
        while not jobs[-1].done():
            seen.add(mpmath.mp.dps)
    assert seen | {mpmath.mp.dps} == {15}
    for job in jobs:
        assert_allclose(job.result()[1], x0, rtol=1e-14)


@pytest.mark.parametrize("kind", ["exact", "deterministic", "weak_noise", "independent"])
@pytest.mark.parametrize("name", ["ou", "feller", "hull_white"])
def test_derived_formulas_agree_with_the_numbers(name, kind):
    p, x0 = km.process(name), np.array([0.5, 2.0])
    values = p.evaluate(km.formula(p, 3, kind, derive=True), x0, 1.5)
    assert_allclose(values, km.coefficients(p, x0, 1.5, 3, kind)[3], rtol=1e-8)


def test_formula_handles_repeated_rates():
    v = sp.Symbol("v", real=True)
    assert sp.expand(km.formula(km.Process("walk", v, 3, {v: 1}), 2)) == 3 + v**2 * km.tau / 2
    with pytest.raises(km.NotAvailable, match=r"km\.coefficients"):
        km.formula("cubic", 2)


@pytest.mark.parametrize("method", METHODS)
def test_results_have_the_shape_of_x0(method):
    for name in ("ou", "cubic")[: 1 if method == "exact" else 2]:
        c = km.coefficients(name, [[0.3, np.nan], [0.1, 0.3]], 0.1, method=method)
        assert np.isnan(c[2]).tolist() == [[False, True], [False, False]]
        single = km.coefficients(name, 0.3, 0.1, method=method)[1]
        assert single.shape == ()
        assert c[1][0, 0] == c[1][1, 1] == pytest.approx(single)
        assert km.coefficients(name, [], 0.1, method=method)[1].shape == (0,)
        assert len(c.to_frame()) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tau": -1}, "tau must be above zero, not -1"),
        ({"tau": 0}, "method='intrinsic'"),
        ({"tau": [1, 2]}, "finite real number"),
        ({"x0": -2}, "x0 = -2 is outside the domain"),
        ({"x0": "ten"}, "real numbers"),
        ({"orders": (0,)}, "at least 1"),
        ({"orders": 1.5}, "whole number"),
        ({"tolerance": 0}, "between 1e-9 and 1e-2"),
        ({"orders": 1000}, "at most 32"),
        ({"method": "numeric"}, "Did you mean 'numerical'"),
    ],
)
def test_bad_requests_are_named(arguments, message):
    with pytest.raises(km.KMError, match=message):
        km.coefficients("feller", **({"x0": 1.0, "tau": 1.0} | arguments))


@pytest.mark.parametrize(
    ("noise", "fault"), [(x**2 - 0.1, "negative"), (sp.sin(x) ** 2, "(vanishes|negative)")]
)
def test_a_forgotten_domain_is_asked_for(noise, fault):
    with pytest.raises(km.KMError, match=f"{fault}.*domain="):
        km.coefficients(km.Process("loose", x * (1 - x), noise, {}), 0.5, 1)


@pytest.mark.parametrize("height", [18, 30, 250])
def test_hopping_between_deep_wells(height):
    """So long after the start, a symmetric double well is a system of two states."""
    p = km.process("cubic", a=-1, b=1, C=0.25 / height)
    crossing, x0 = km.passage_time(p, 1, -1), np.array([-1.6, -0.9, 1.0])
    grid = np.linspace(0, 2, 4001)
    weights = np.exp(-height * (grid**2 - 1) ** 2)
    for tau in (1e-3 * crossing, crossing):
        hopped = -np.expm1(-2 * tau / crossing) / 2
        c = km.coefficients(p, x0, tau, ORDERS)
        assert not c.problems
        for k in ORDERS:
            stay, leave = (
                np.average((np.outer(side * np.sign(x0), grid) - x0[:, None]) ** k, 1, weights)
                for side in (1, -1)
            )
            expected = (stay + hopped * (leave - stay)) / (math.factorial(k) * tau)
            assert_allclose(c[k], expected, rtol=1e-6 if height > 20 else 1e-3)


def test_sealed_wells_share_the_paths_from_the_barrier():
    p, x0 = km.process("cubic", a=-1, b=1, C=1e-5), np.array([-0.002, 0, 0.004, 0.5])
    c = km.moments(p, x0, 1e15, 1)
    assert not c.problems
    assert_allclose(c[1], erf(x0 / np.sqrt(2e-5)), atol=1e-4)


@pytest.mark.parametrize(
    "p", [km.process("cubic"), km.process("feller", B=3)], ids=lambda p: p.name
)
def test_the_chain_agrees_with_the_elements(p):
    x0 = np.array([0.05, 0.3, 0.7])
    values, errors = next(long_time_moments(km.stationary(p)._density, x0, 30.0, 3, centred=False))
    assert_allclose(values[1:], list(km.moments(p, x0, 30, (1, 2, 3)).values.values()), rtol=1e-7)
    assert (errors < 1e-6 * values).all()


def test_the_backward_equation_finds_a_narrow_well():
    potential = x**2 / 2 - 9 * sp.exp(-((x - 1.3) ** 2) / (2 * 0.003**2))
    p = km.Process("trap", -potential.diff(x), 1, {})
    values, _ = next(long_time_moments(km.stationary(p)._density, np.zeros(1), 2.0, 1, False))
    assert km.moments(p, 0, 2, 1)[1] == pytest.approx(values[1, 0], rel=1e-5)
    assert values[1, 0] > 0.3


@pytest.mark.parametrize(("power", "side"), [(0.1, 1), (0.5, -1), (0.8, 1)])
def test_a_wall_reflects_where_the_noise_vanishes_slowly(power, side):
    domain = HALF_LINE if side > 0 else sp.Interval(-sp.oo, 0)
    p = km.Process("steep", side * 0.1 - x, (side * x) ** power / 2, {}, domain=domain)
    x0 = np.sort(side * np.array([0.2, 1.8]))
    values, _ = next(long_time_moments(km.stationary(p)._density, x0, 1.0, 2, centred=True))
    c = km.coefficients(p, x0, 1.0)
    assert not c.problems
    assert_allclose([c[1], 2 * c[2]], values[1:], rtol=2e-6)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
def test_the_tolerance_is_met(tolerance):
    """With D2 = C x^3 and no drift, the mean still falls: it is a strict local martingale."""
    p, x0 = km.Process("local", 0, x**3 / 500, {}, domain=HALF_LINE), np.array([100, 150, 200])
    c = km.coefficients(p, x0, 1, 1, tolerance=tolerance)
    assert_allclose(c[1], -x0 * np.exp(-500 / x0), rtol=tolerance)


def test_a_rare_but_huge_tail_goes_to_the_chain():
    p = km.process("ckls", gamma=3)
    assert_same(*(km.coefficients(p, [0.9, 1.5], 25, (2, 4), m) for m in ("auto", "independent")))
