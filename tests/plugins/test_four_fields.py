"""Processes unlike the built-in ones, with only the four required fields, through every feature.

The truth comes from closed forms, and from SciPy and a plain Markov chain on a grid.
"""

import math
from collections import namedtuple
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, linalg, special, stats

import kmtoolkit as km

x, r, m, s, w = km.x, *sp.symbols("r m s w", real=True)
ORDERS, TAU = (1, 2, 4), 0.8

# `weight` is the stationary density but for a factor. `place` maps [-1, 1] onto where paths go.
Case = namedtuple("Case", "process ends weight place")
CASES = [
    Case(
        km.Process("logistic", r * x * (1 - x / m), s * x**2, {r: 1, m: 50, s: 0.2}),
        ("natural", "entrance"),
        stats.gamma(4, scale=10).pdf,
        lambda u: 8 * np.exp(5 * u),
    ),
    Case(
        km.Process(
            "wright_fisher",
            r * (1 - x) - m * x + w * x * (1 - x),
            s * x * (1 - x),
            {r: 0.6, m: 0.9, w: 1.5, s: 0.3},
        ),
        ("entrance", "entrance"),
        lambda y: y * (1 - y) ** 2 * np.exp(5 * y),
        lambda u: special.expit(7 * u),
    ),
    Case(
        km.Process("tanh", -r * sp.tanh(x - m), s, {r: 1.5, m: -2, s: 0.5}),
        ("natural", "natural"),
        lambda y: np.cosh(y + 2) ** -3.0,
        lambda u: -2 + 9 * u,
    ),
    Case(
        km.Process("double_well", r * (x - x**3) + m, s * (1 + x**2), {r: 1, m: 0.1, s: 0.2}),
        ("entrance", "entrance"),
        lambda y: (1 + y**2) ** 4 * np.exp(np.arctan(y) / 2 - 2.5 * y**2),
        lambda u: 4.5 * u,
    ),
    Case(
        km.Process("finance", r * x * (m - x), s * x**3, {r: 20, m: 0.05, s: 2}),
        ("natural", "entrance"),
        stats.invgamma(12, scale=0.5).pdf,
        lambda u: 0.2 * np.exp(3.3 * u),
    ),
    Case(
        km.Process("runaway", r * sp.tanh(x), s, {r: 1, s: 0.5}),
        ("natural", "natural"),
        None,
        lambda u: 9 * u,
    ),
]
STEADY, RUNAWAY = CASES[:-1], CASES[-1].process


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.process.name)


def starts(case):
    return case.place(np.array([-0.4, -0.2, 0.1, 0.3]))


def chain_moments(case, cells):
    """<(x - x0)^k> for a walk between neighbouring points, with the process's D1 and D2."""
    y = case.place(np.linspace(-1, 1, cells + 1))
    below, above = np.diff(y)[:-1], np.diff(y)[1:]
    drift, noise = case.process.D1(y[1:-1]), 2 * case.process.D2(y[1:-1])
    up = (noise + drift * below) / (above * (above + below))
    down = (noise - drift * above) / (below * (above + below))
    rates = np.diag(up[:-1], 1) + np.diag(down[1:], -1)
    rows = [np.abs(y[1:-1] - x0).argmin() for x0 in starts(case)]
    chances = linalg.expm(TAU * (rates - np.diag(rates.sum(axis=1))))[rows]
    return np.array([(chances * (y[1:-1] - y[1:-1][rows, None]) ** k).sum(axis=1) for k in ORDERS])


@cache
def true_moments(case):
    return (4 * chain_moments(case, 320) - chain_moments(case, 160)) / 3


def weighted_integral(case, function=np.ones_like, up_to=3):
    pieces = pairwise(case.place(np.linspace(-3, up_to, 61)))
    return sum(
        integrate.fixed_quad(lambda y: function(y) * case.weight(y), a, b, n=30)[0]
        for a, b in pieces
    )


def found_moments(case, method):
    c = km.coefficients(case.process, starts(case), TAU, ORDERS, method)
    assert not c.problems
    return np.array([c[k] * math.factorial(k) * TAU for k in ORDERS])


@each(CASES)
def test_boundaries(case):
    assert tuple(end.kind for end in km.boundaries(case.process)) == case.ends


@each(CASES)
def test_coefficients_and_simulation(case):
    truth = true_moments(case)
    np.testing.assert_allclose(found_moments(case, "auto"), truth, rtol=1e-4, atol=1e-12)
    x0 = starts(case)[1]
    jumps = km.simulate(case.process, 2, TAU, rng=0, x0=x0, paths=100_000).values[:, 1] - x0
    for k, expected in zip(ORDERS, truth[:, 1], strict=True):
        assert abs(np.mean(jumps**k) - expected) < 4 * stats.sem(jumps**k)


@each(CASES)
def test_deterministic_limit(case):
    x0 = starts(case)
    path = integrate.solve_ivp(
        lambda t, y: case.process.D1(y), (0, TAU), x0, rtol=1e-11, atol=1e-14
    )
    expected = [(path.y[:, -1] - x0) ** k for k in ORDERS]
    np.testing.assert_allclose(found_moments(case, "deterministic"), expected, rtol=1e-7)


@each(STEADY)
def test_independence_limit(case):
    expected = [
        [weighted_integral(case, lambda y, k=k, x0=x0: (y - x0) ** k) for x0 in starts(case)]
        for k in ORDERS
    ]
    found = found_moments(case, "independent") * weighted_integral(case)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@each(STEADY)
def test_steady_state(case):
    steady, y, total = km.stationary(case.process), starts(case), weighted_integral(case)
    np.testing.assert_allclose(steady.pdf(y), case.weight(y) / total, rtol=1e-7)
    assert steady.cdf(case.place(0)) == pytest.approx(weighted_integral(case, up_to=0) / total)


@each(CASES)
def test_explorer(case):
    explorer = km.explore(case.process, tau=km.Slider([TAU, 2 * TAU], TAU), x0=starts(case))
    assert explorer.labels[1:] == [*case.process.parameters, "sensor noise", "exposure / τ"]
    curves = {mark.style: mark.y[0] for mark in explorer.scene().panels[1].marks}
    np.testing.assert_allclose(curves["theory"] * 2 * TAU, true_moments(case)[1], rtol=1e-4)
    assert "deterministic" in curves and ("independent" in curves) == bool(case.weight)


@each(STEADY)
def test_fit(case):
    assert_recovered(case.process, km.simulate(case.process, 20_000, 0.5, rng=1))


def assert_recovered(p, series):
    # Other defaults, so that the answer cannot come from them.
    fit = km.fit(p.with_parameters(**{k: 1.7 * v for k, v in p.parameters.items()}), series)
    assert not fit.problems
    for name, value in p.parameters.items():
        assert abs(fit.values[name] - value) < 4 * fit.errors[name] < abs(value)


def test_without_a_steady_state_what_needs_one_is_refused():
    for call in (
        lambda: km.stationary(RUNAWAY),
        lambda: km.coefficients(RUNAWAY, 0, 1, method="independent"),
        lambda: km.simulate(RUNAWAY, 10, 1),
    ):
        with pytest.raises(km.NoSteadyState, match="runaway"):
            call()


def test_without_a_steady_state_a_fit_works_on_runs(rng):
    # Each path of this process (Beneš's) is a Brownian motion with a drift of +1 or -1.
    steps = rng.normal(rng.choice([-0.5, 0.5], (2000, 1)), math.sqrt(0.5), (2000, 9))
    runs = np.c_[np.zeros(2000), steps.cumsum(axis=1)]
    assert_recovered(RUNAWAY, km.Series(list(runs), dt=0.5))
