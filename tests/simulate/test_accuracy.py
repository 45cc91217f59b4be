"""Quick forms of benchmarks/simulation_bias.py, and cases with answers in closed form."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import kmtoolkit as km
from kmtoolkit._simulate.kernels import noncentral_gamma

x = km.x
HALF_LINE = sp.Interval(0, sp.oo)


def own(drift, diffusion, domain=sp.S.Reals):
    return km.Process("own", drift, diffusion, {}, domain=domain)


def ends(p, x0, tau, paths=40_000, **options):
    return km.simulate(p, 2, tau, rng=1, x0=x0, paths=paths, **options).values[:, 1]


def standard_errors(sample, expected):
    return abs(sample.mean() - expected) / stats.sem(sample)


@pytest.mark.parametrize(
    ("name", "values", "tau"),
    [
        ("cubic", {"C": 1e-4}, 10),
        ("hull_white", {"A": 2}, 1),
        ("three_halves", {"C": 0.5}, 1),
        ("power_drift", {"n": 0}, 0.2),
        ("power_drift", {"n": 0.5}, 0.5),
        ("power_drift", {"n": 5}, 3),
        ("quadratic_noise", {"b": 0.1, "A": 0, "B": 1, "C": 0}, 1),
        ("quadratic_noise", {"b": 0.2, "A": -1, "B": 0.3, "C": 1}, 0.3),
        ("feller", {"b": 0.05}, 10),
    ],
)
def test_hard_cases_keep_their_steady_state_and_forget_their_start_on_time(name, values, tau):
    p = km.process(name, **values)
    steady = km.stationary(p)
    sample = ends(p, None, tau, 10_000)
    assert p.bounds[0] <= sample.min() and sample.max() <= p.bounds[1]
    assert stats.kstest(sample, steady.cdf).pvalue > 1e-3
    # Paths that stood still would pass so far.
    x0 = steady.quantile(0.9)
    moved = ends(p, x0, tau, 10_000) - x0
    if name in ("hull_white", "three_halves"):
        # 1 / x has no heavy tail, and Ito's rule gives its equation.
        drift = (-(x**2) * p.drift.subs(x, 1 / x) + 2 * x**3 * p.diffusion.subs(x, 1 / x)).expand()
        noise = (x**4 * p.diffusion.subs(x, 1 / x)).expand()
        p = km.Process("inverse", drift, noise, p.parameters, domain=HALF_LINE)
        x0, moved = 1 / x0, 1 / (x0 + moved) - 1 / x0
    assert standard_errors(moved, km.coefficients(p, x0, tau, 1)[1] * tau) < 4
    assert standard_errors(moved, 0) > 10


@pytest.mark.parametrize(("shape", "mean"), [(0.1, 0.7), (0.3, 400.0), (0.6, 2.0), (30.0, 5.0)])
def test_square_root_transitions_are_noncentral_chi_square(shape, mean, rng):
    draws = [2 * noncentral_gamma(rng, shape, mean, False) for _ in range(10_000)]
    assert stats.kstest(draws, stats.ncx2(2 * shape, 2 * mean).cdf).pvalue > 1e-3


def test_absorption_has_the_bessel_hitting_probability(rng):
    draws = np.array([noncentral_gamma(rng, -0.7, 1.3, True) for _ in range(10_000)])
    assert standard_errors(draws == 0, special.gammaincc(1.7, 1.3)) < 4


def test_integration_has_the_exact_law_at_a_reachable_origin():
    p = km.process("feller", a=1, b=0.2, B=1)
    assert stats.ks_2samp(ends(p, 0.1, 0.5), ends(p, 0.1, 0.5, scheme="taylor")).pvalue > 1e-3


def test_huge_excursions_of_the_three_halves_model_lower_its_mean():
    sample = ends(km.process("three_halves", b=0, C=0.5), 2, 1)
    decay = math.exp(-1)
    assert standard_errors(sample, 2 * decay * -math.expm1(-1 / (1 - decay))) < 4
    assert standard_errors(sample, 2 * decay) > 10


@pytest.mark.parametrize(
    ("p", "x0", "tau"),
    [
        (own(-1, 0.5, HALF_LINE), 0.8, 0.058),
        (own(x - x**3 + 0.2, 0.15 * (1 + x**2)), 0.1, 0.1),
        (own(-sp.tanh(5 * x), 0.5), 2.2, 0.33),
    ],
    ids=["wall", "well", "bend"],
)
def test_an_interval_of_about_one_step_leaves_the_fourth_moment_unbiased(p, x0, tau):
    expected = km.coefficients(p, x0, tau, 4)[4] * 24 * tau
    assert standard_errors((ends(p, x0, tau, 10**6) - x0) ** 4, expected) < 3


@pytest.mark.parametrize("drift", [1 - x / (1 - sp.exp(-x)), sp.sin(x - 1) / (x - 1) - x])
def test_a_path_crosses_a_harmless_zero_over_zero(drift):
    p = own(drift, 1)
    assert standard_errors(ends(p, 0.7, 1, 10_000) - 0.7, km.coefficients(p, 0.7, 1)[1]) < 4


def test_a_regular_wall_reflects():
    sample = ends(own(0, 0.5, HALF_LINE), 0.3, 1)
    assert stats.kstest(sample, stats.foldnorm(0.3).cdf).pvalue > 1e-3


def test_a_start_on_a_singular_entrance_gives_the_bessel_law():
    assert stats.kstest(ends(own(1 / x, 0.5, HALF_LINE), 0, 1), "maxwell").pvalue > 1e-3


@pytest.mark.parametrize("scheme", ["taylor", "euler"])
def test_an_exit_absorbs_with_the_right_probability(scheme):
    p = km.process("feller", a=0, b=0, B=1)
    paths = km.simulate(p, 5, 0.5, rng=0, x0=1, paths=5000, scheme=scheme, step=0.002).values
    assert standard_errors(paths[:, 2] == 0, math.exp(-1)) < 4
    assert not paths[paths[:, 2] == 0, 3:].any()


def test_a_stiff_start_comes_down_from_infinity_on_time():
    sample = ends(km.process("cubic", a=0, C=1e-8), 1e6, 0.5, 20)
    np.testing.assert_allclose(sample, 1, atol=3e-4)


@pytest.mark.parametrize("n", [0, 0.5, 1, 2, 5])
def test_without_noise_a_path_is_the_deterministic_one(n):
    p = km.process("power_drift", n=n, C=0)
    path = km.simulate(p, 6, 0.7, x0=-1.0).values
    t = 0.7 * np.arange(6)
    expected = np.exp(-t) if n == 1 else np.maximum(1 + (n - 1) * t, 0) ** (1 / (1 - n))
    np.testing.assert_allclose(path, -expected, atol=1e-7)


@pytest.mark.parametrize(("length", "time"), [(1e-9, 1), (1e12, 1e-6), (1e-30, 1e9)])
def test_units_change_nothing(length, time):
    p = km.process("cubic")
    scaled = p.with_parameters(a=-0.1 / time, b=1 / time / length**2, C=0.0025 * length**2 / time)
    path = km.simulate(scaled, 20, 5 * time, rng=0).values / length
    np.testing.assert_allclose(path, km.simulate(p, 20, 5, rng=0).values, atol=1e-6)
    assert np.ptp(path) > 0.1


def test_a_path_can_decay_through_every_scale():
    path = km.simulate(km.process("three_halves", b=0, C=0.5), 1000, 1, rng=0, x0=2).values
    assert path.min() >= 0
    np.testing.assert_allclose(path[101:400] / path[100:399], math.exp(-1), rtol=1e-5)


def test_a_narrow_well_is_not_leapt_over():
    p = own(-sp.tanh(20 * x), 0.02)
    assert stats.kstest(ends(p, 3, 6, 2000), km.stationary(p).cdf).pvalue > 1e-3


def test_euler_is_the_papers_recursion():
    p = km.process("ou", a=1, b=0, C=0.5)
    path = km.simulate(p, 100_000, 0.5, rng=0, step=0.5, scheme="euler").values
    assert stats.kstest((path[1:] - 0.5 * path[:-1]) / math.sqrt(0.5), "norm").pvalue > 1e-3


def test_eulers_default_step_leaves_no_visible_bias():
    sample = ends("ou", 2, 0.5, scheme="euler")
    assert standard_errors(sample, 2 * math.exp(-0.5)) < 4
    assert sample.var() == pytest.approx((1 - math.exp(-1)) / 2, rel=0.03)


@pytest.mark.parametrize(("scheme", "order"), [("euler", 1), ("taylor", 3)])
def test_a_given_step_is_used_and_converges_at_the_schemes_order(scheme, order):
    p = km.process("cubic", a=0, C=0)
    coarse, fine = (ends(p, 1, 1.5, 2, step=h, scheme=scheme)[0] - 0.5 for h in (0.02, 0.01))
    assert math.log2(coarse / fine) == pytest.approx(order, abs=0.1)


def test_samples_many_relaxation_times_apart_are_independent():
    p = km.process("cubic", C=0.1)
    path = km.simulate(p, 20_000, 1e9, rng=0).values
    assert stats.kstest(path, km.stationary(p).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(path[1:], path[:-1])[0, 1]) < 0.03


def test_functions_that_numba_lacks_go_through_scipy():
    # This Bessel function is sinh(y) sqrt(2 / (pi y)).
    y = 1 + x**2
    bessel = sp.besseli(sp.S.Half, y) * sp.sqrt(sp.pi * y / 2)
    options = {"rng": 0, "x0": 0.2, "step": 0.01, "scheme": "euler"}
    found, expected = (
        km.simulate(own(-x * e, 0.1), 20, 0.1, **options) for e in (bessel, sp.sinh(y))
    )
    np.testing.assert_allclose(found.values, expected.values, atol=1e-12)
    assert np.ptp(found.values) > 0.1
