"""Processes with jumps, against Fourier transforms, closed forms and a lattice."""

import dataclasses
import math

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import linalg, stats
from scipy.special import exp1

import kmtoolkit as km

x = km.x
ORDERS = (1, 2, 3, 4)
JUMP_OU = km.process("jump_ou", a=1, b=0, C=0.25, rate=0.4, size=1.2)


def with_jumps(name, *law, **values):
    return dataclasses.replace(km.process(name, **values), jumps=km.Jumps(*law), formulas=())


WELLS = with_jumps("cubic", 0.3 + x**2 / 10, 0.5, 0.2, a=-1, b=1, C=0.2)
LINEAR = [
    JUMP_OU,
    with_jumps("ou", 2, 0.05, 0.3),
    with_jumps("ou", 0.5, 0, 1),
    with_jumps("ou", 0.5, sp.sqrt(1 + x**2) / 10, -x / 2),
    with_jumps("ou", 1 + x**2 / 2, 0.4),
]


def test_linear_drift_has_the_cumulants_of_shot_noise():
    tau, start = 0.7, 0.9
    shift = start * np.expm1(-tau)
    second = (0.5 + 0.4 * 1.2**2) * -np.expm1(-2 * tau) / 2
    fourth = 0.4 * 3 * 1.2**4 * -np.expm1(-4 * tau) / 4
    expected = (fourth + 3 * second**2 + 6 * second * shift**2 + shift**4) / (24 * tau)
    c = km.coefficients(JUMP_OU, start, tau, 4)
    assert c.method == "exact"
    assert c[4] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("p", "tau"), list(zip(LINEAR * 2, [1e-5, 0.5, 20] * 2, strict=False)))
def test_the_backward_equation_agrees_with_the_hierarchy(p, tau):
    found, exact = (
        km.coefficients(p, [-1, 0.3, 2], tau, ORDERS, m) for m in ("numerical", "exact")
    )
    assert not found.problems
    for k in ORDERS:
        assert_allclose(found[k], exact[k], rtol=2e-6)


@pytest.mark.parametrize("kind", ["exact", "independent"])
@pytest.mark.parametrize("p", LINEAR[1::2], ids=["constant", "proportional"])
def test_formulas_agree_with_the_numbers(p, kind):
    values = p.evaluate(km.formula(p, 3, kind, derive=True), [0.5, 2], 1.5)
    assert_allclose(values, km.coefficients(p, [0.5, 2], 1.5, 3, kind)[3], rtol=1e-6)


def test_the_intrinsic_coefficients_are_the_limit():
    limit = km.coefficients(WELLS, [-1, 0.4], orders=ORDERS, method="intrinsic")
    short = km.coefficients(WELLS, [-1, 0.4], 1e-7, ORDERS)
    for k in ORDERS:
        assert_allclose(limit[k], short[k], rtol=1e-4)


def lattice(p, low, high, cells):
    """Central differences on even cells, with jumps folded back at both ends."""
    width = (high - low) / cells
    at = low + width * (np.arange(cells) + 0.5)
    spread, push = p.D2(at) / width**2, p.D1(at) / (2 * width)
    generator = np.diag((spread + push)[:-1], 1) + np.diag((spread - push)[1:], -1)
    rate, size, mean = (part[:, None] for part in p.jump_law(at))
    for image in (at, 2 * low - at, 2 * high - at):
        generator += rate * width * stats.norm.pdf(image, at[:, None] + mean, size)
    return at, generator - np.diag(generator.sum(axis=1))


@pytest.mark.parametrize(
    ("p", "low", "high"),
    [
        (WELLS, -4, 4.5),
        (
            km.Process(
                "box", 1 - x, 0.3, {}, jumps=km.Jumps(2, 0.2, -0.1), domain=sp.Interval(0, 1)
            ),
            0,
            1,
        ),
        (with_jumps("feller", 1, 0.5, a=2, b=1, B=0.25), 0, 6),
    ],
    ids=["wells", "box", "feller"],
)
def test_a_nonlinear_process_against_a_lattice(p, low, high):
    at, generator = lattice(p, low, high, 300)
    kernel, rows = linalg.expm(0.6 * generator), [110, 135, 190] if low else [10, 40, 90]
    c = km.coefficients(p, at[rows], 0.6, ORDERS)
    assert not c.problems
    for k in ORDERS:
        expected = (kernel * (at - at[:, None]) ** k).sum(axis=1)[rows] / (0.6 * math.factorial(k))
        assert_allclose(c[k], expected, atol=2e-3 * np.abs(expected).max())
    steady, shares = km.stationary(p), np.linalg.matrix_power(kernel, 512)[150]
    assert_allclose(steady.cdf(at + (at[1] - at[0]) / 2), np.cumsum(shares), atol=1e-3)
    centred = at - shares @ at
    memory = shares * centred @ kernel @ centred / (shares @ centred**2)
    assert steady.autocorrelation([0, 0.6]) == pytest.approx([1, memory], rel=2e-3)
    slowest = -np.log(np.sort(np.abs(np.linalg.eigvals(kernel)))[-2]) / 0.6
    assert steady.rates(1)[0] == pytest.approx(slowest, rel=2e-3)


@pytest.mark.parametrize("noise", [0.25, 1e-3])
def test_the_steady_state_against_its_fourier_transform(noise):
    k, points = 0.05 * (np.arange(6000) + 0.5), np.array([-6, -1, 0, 0.03, 2.5])
    u = (1.2 * k) ** 2 / 2
    transform = np.exp(-noise * k**2 / 2 - 0.2 * (exp1(u) + np.log(u) + np.euler_gamma))
    steady = km.stationary(JUMP_OU.with_parameters(C=noise))
    assert_allclose(
        steady.pdf(points), np.cos(np.outer(points, k)) @ transform / (20 * np.pi), 1e-6
    )
    assert steady.std**2 == pytest.approx(noise + 0.2 * 1.2**2, rel=1e-8)
    assert steady.rates(2) == pytest.approx([1, 2], rel=1e-6)
    assert steady.wells == pytest.approx([0], abs=1e-6)
    assert np.isnan(steady.potential(50)) and np.isnan(steady.moment(32))


@pytest.mark.parametrize(
    ("name", "values"), [("feller", {"B": 3}), ("cubic", {}), ("power_drift", {"n": 0.5})]
)
def test_jumps_that_never_happen_change_nothing(name, values):
    plain, idle = (
        km.stationary(km.process(name, **values)),
        km.stationary(with_jumps(name, 0, 0.3, **values)),
    )
    shares = np.array([0.01, 0.3, 0.9])
    assert_allclose(idle.cdf(plain.quantile(shares)), shares, rtol=1e-5)
    assert idle.wells == pytest.approx(plain.wells, abs=1e-4)
    assert idle.relaxation_time == pytest.approx(plain.relaxation_time, rel=1e-4)


def test_jumps_decide_whether_there_is_a_steady_state():
    reset = km.stationary(km.Process("reset", 0, 1, {}, jumps=km.Jumps(4, 0, -x)))
    assert_allclose(reset.pdf([-1, 0.2]), stats.laplace(0, 0.5).pdf([-1, 0.2]), rtol=1e-5)
    with pytest.raises(km.NoSteadyState, match="drifts away"):
        km.stationary(with_jumps("ou", 2, 0.1, x))
    heavy = km.stationary(with_jumps("ou", 1, abs(x) / 2))  # <|1 + z/2|^k> - 1 = k at k = 5.75
    assert heavy.std**2 == pytest.approx(1 / (2 - 0.25), rel=1e-6)
    assert heavy.moment(6) == np.inf
    assert "order 6 and above" in heavy.problems[0]
    assert "plateau" not in heavy.problems[0]


@pytest.mark.parametrize(
    "call",
    [
        lambda: km.coefficients(JUMP_OU, 0, 1, method="series"),
        lambda: km.coefficients(JUMP_OU, 0, 1, method="weak_noise"),
        lambda: km.formula(JUMP_OU, 2, "weak_noise"),
        lambda: km.stationary(JUMP_OU).relative_entropy(1),
        lambda: km.stationary(JUMP_OU).barrier_rate(),
        lambda: km.passage_time(JUMP_OU, 0, 1),
        lambda: km.passage_probability(JUMP_OU, 0, 1, 1),
    ],
)
def test_what_cannot_handle_jumps_says_so(call):
    with pytest.raises(km.NotAvailable, match="cannot handle jumps"):
        call()
