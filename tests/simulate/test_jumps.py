import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

import kmtoolkit as km

x = km.x
a, C, rate, size, mean, slope = SYMBOLS = sp.symbols("a C rate size mean slope", real=True)
# One equation serves most of the tests, so that it is compiled once.
LINEAR = km.Process(
    "linear",
    -a * x,
    C,
    dict(zip(SYMBOLS, [1, 0.25, 0.4, 1.2, 0, 0], strict=True)),
    jumps=km.Jumps(rate + slope * abs(x), size, mean),
)


def ends(p, x0, tau, paths=30_000, **options):
    return km.simulate(p, 2, tau, rng=1, x0=x0, paths=paths, **options).values[:, 1]


def standard_errors(sample, expected):
    return abs(sample.mean() - expected) / stats.sem(sample)


@pytest.mark.parametrize("options", [{}, {"scheme": "euler", "step": 0.01}])
def test_a_step_has_the_characteristic_function_of_theory(options):
    sample = ends(LINEAR, 0, 1, **options)
    for k in (0.5, 1, 2, 4):
        of_jumps = integrate.quad(
            lambda u, k=k: math.expm1(-((1.2 * k * math.exp(-u)) ** 2) / 2), 0, 1
        )
        plain = math.exp(k**2 * 0.25 * math.expm1(-2) / 2)
        assert standard_errors(np.cos(k * sample), plain * math.exp(0.4 * of_jumps[0])) < 4
        assert standard_errors(np.cos(k * sample), plain) > 4


def test_a_rate_in_proportion_to_x_gives_yules_geometric_law():
    p = LINEAR.with_parameters(a=0, C=0, rate=0, slope=1, size=0, mean=1)
    counts = np.bincount(np.minimum(np.round(ends(p, 1, 1)), 9).astype(int))[1:]
    law = stats.geom(math.exp(-1))
    expected = np.r_[law.pmf(np.arange(1, 9)), law.sf(8)] * counts.sum()
    assert stats.chisquare(counts, expected).pvalue > 1e-3


def test_the_rate_follows_the_path_between_jumps():
    # x decays as exp(-t), so the chance of no jump is exp(-3 (1 - exp(-2))).
    p = LINEAR.with_parameters(C=0, rate=0, slope=3, size=0, mean=1)
    calm = np.isclose(ends(p, 1, 2, 10_000), math.exp(-2), rtol=1e-5)
    assert standard_errors(calm, math.exp(3 * math.expm1(-2))) < 4


def test_size_and_mean_may_depend_on_x():
    p = km.Process(
        "own", 0, 0.1 * x**2, {}, domain=sp.S.Reals, jumps=km.Jumps(2, abs(x) / 5, -x / 4)
    )
    sample = ends(p, 1, 1)
    assert standard_errors(sample, math.exp(-0.5)) < 4
    assert standard_errors(sample**2, math.exp(0.2 + 2 * (0.75**2 + 0.04 - 1))) < 4


def test_jumps_are_mirrored_as_often_as_it_takes():
    p = km.Process("own", 0, 0, {}, domain=sp.Interval(1, 2), jumps=km.Jumps(20, 30))
    assert stats.kstest(ends(p, 1.1, 1, 3000) - 1, "uniform").pvalue > 1e-3


def test_a_mean_over_an_exposure_counts_a_jump_from_its_moment_on():
    p = LINEAR.with_parameters(a=0, C=0, rate=2, size=0, mean=1)
    sample = ends(p, 0, 1, sensor=km.Sensor(exposure="interval"))
    assert standard_errors(sample, 1) < 4
    assert standard_errors((sample - 1) ** 2, 2 / 3) < 4


def test_a_rate_that_rises_steeply_costs_little():
    p = km.Process("own", 0, 50, {}, jumps=km.Jumps(sp.exp(x), 0, -20))
    assert ends(p, -10, 1, 300).max() < 15


@pytest.mark.parametrize("scheme", ["exact", "taylor"])
def test_paths_start_and_stay_in_the_steady_state_that_the_jumps_make(scheme):
    for sample in km.simulate("jump_ou", 2, 1, rng=0, paths=20_000, scheme=scheme).values.T:
        assert standard_errors(sample**2, 0.25 + 0.4 * 1.2**2 / 2) < 4


def test_a_double_well_with_jumps_agrees_with_theory():
    jumps = km.Jumps(0.3 * (1 + x**2), 0.5 + 0.2 * sp.tanh(x), -x / 3)
    p = km.Process("own", x - x**3, 0.2, {}, jumps=jumps)
    moved, theory = ends(p, 0.8, 1) - 0.8, km.coefficients(p, 0.8, 1, (1, 2, 4))
    for k in theory.orders:
        assert standard_errors(moved**k / math.factorial(k), theory[k]) < 4


def test_a_rate_past_all_reach_is_refused():
    with pytest.raises(km.InputError, match="past the limit"):
        km.simulate(LINEAR.with_parameters(rate=1e13), 10, 1, x0=0)
