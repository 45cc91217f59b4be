"""A test for each numbered equation of the paper. Where it is misprinted, both forms are tried."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy.integrate import quad, solve_ivp

import kmtoolkit as km

x, tau = km.x, km.tau
a, b, A, B, C = sp.symbols("a b A B C", real=True)
z, w = sp.exp(-a * tau), sp.exp(2 * A * tau)

FELLER, CUBIC = km.process("feller"), km.process("cubic")
GENERAL = km.process("quadratic_noise", a=1.0, b=0.3, A=0.12, B=0.2, C=0.5)
CENTRED = GENERAL.with_parameters(b=0, B=0)
X0 = np.array([0.2, 0.45, 1.3])

# Eqs. 16, 23, 26 and 28, the last two for b = B = 0.
M1 = x * z + b / a * (1 - z)
M2 = (
    z**2 * w * x**2
    + 2 * (b + B) / (a - 2 * A) * (z - z**2 * w) * x
    + b * (b + B) / (a * (a - A) * (a - 2 * A)) * (a * z**2 * w - 2 * (a - A) * z + a - 2 * A)
    + C / (a - A) * (1 - z**2 * w)
)
M3 = 3 * x * C / (a - 3 * A) * (z - (z * w) ** 3) + (x * z * w) ** 3
M4 = (
    z**4 * w**6 * x**4
    + 6 * C * (z**2 * w - z**4 * w**6) / (a - 5 * A) * x**2
    + 3 * C**2 * ((a - A) * z**4 * w**6 - 2 * (a - 3 * A) * z**2 * w + a - 5 * A)
    / ((a - A) * (a - 3 * A) * (a - 5 * A))
)  # fmt: skip


def D(p, k, t, method="auto", x0=X0, **options):
    return km.coefficients(p, x0, t, k, method, **options)[k]


def M(p, k, t, x0=X0):
    return km.moments(p, x0, t, k)[k] if k > 0 else np.ones_like(x0)


def rate_of(function, t, h=1e-4):
    return (function(t + h) - function(t - h)) / (2 * h)


def assert_identical(left, right):
    """Equal to 50 digits at a point with nothing special about it."""
    point = {s: sp.Rational(3 + i**2, 17 + i) for i, s in enumerate((a, b, A, B, C, x, tau))}
    assert abs(left.subs(point).evalf(60) - right.subs(point).evalf(60)) < 1e-50


def derived(name, k, kind="exact"):
    return km.formula(name, k, kind, derive=True)


def test_eq_1():
    for k, limit in ((1, CUBIC.D1(X0)), (2, CUBIC.D2(X0)), (3, 0), (4, 0)):
        assert_allclose(D(CUBIC, k, 1e-9), limit, rtol=1e-6, atol=1e-10)
        assert_allclose(D(CUBIC, k, None, "intrinsic"), limit)


@pytest.mark.parametrize("p", [GENERAL, CUBIC.with_parameters(C=0.1)])
def test_eq_4(p):
    total = sum(math.comb(3, j) * M(p, j, 2.0) * (-X0) ** (3 - j) for j in range(4))
    assert_allclose(D(p, 3, 2.0), total / (6 * 2.0), rtol=1e-7)


def test_eq_7():
    p = CUBIC.with_parameters(C=0.1)
    for k in (1, 2, 4):
        assert_allclose(D(p, k, 100, "independent"), D(p, k, 100), rtol=1e-7)


def test_eq_8():
    """Itô's reading: multiplicative noise leaves the mean alone, and the variance rate is 2 D2."""
    p = km.process("hull_white", a=0, b=0, A=0.1)
    ends = km.simulate(p, n=2, dt=1, x0=1, paths=5000, rng=0).values[:, 1]
    assert abs(ends.mean() - 1) < 4 * ends.std() / np.sqrt(len(ends))
    assert np.log(ends).var() == pytest.approx(2 * 0.1, rel=4 * np.sqrt(2 / len(ends)))


def test_eq_9():
    """The stationary density carries no current."""
    pdf = km.stationary(GENERAL).pdf
    assert_allclose(GENERAL.D1(X0) * pdf(X0), rate_of(lambda y: GENERAL.D2(y) * pdf(y), X0), 1e-6)


def test_eq_10():
    p = CUBIC.with_parameters(C=0.1)
    change = rate_of(lambda t: M(p, 2, t), 1.0, 1e-3)
    assert_allclose(change, 2 * (0.1 * M(p, 2, 1.0) - M(p, 4, 1.0)) + 2 * 0.1, rtol=1e-4)


def test_eq_11():
    assert_allclose(D(GENERAL, 4, 1, "series", terms=40), D(GENERAL, 4, 1), rtol=1e-11)
    assert_allclose(D(CUBIC, 1, 1, "series", 0.3, terms=20), D(CUBIC, 1, 1, x0=0.3), rtol=1e-8)
    diverged = km.coefficients(CUBIC, 0.3, 5, 1, "series", terms=20)
    assert 0.3 + 5 * diverged[1] == pytest.approx(17.2, abs=0.05)
    assert "not converged" in diverged.problems[0]
    assert diverged.errors[1] > 1


def test_eq_12():
    path = solve_ivp(lambda _, m: CUBIC.D1(m), (0, 5), X0, "LSODA", rtol=1e-12, atol=1e-14)
    assert_allclose(X0 + 5 * D(CUBIC, 1, 5, "deterministic"), path.y[:, -1], rtol=1e-8)


def test_eq_13():
    growth = np.exp(0.1 * 5)
    end = X0 * growth / np.sqrt(1 + X0**2 * (growth**2 - 1) / 0.1)
    expected = (end - X0) ** 4 / (24 * 5)
    assert_allclose(D(CUBIC, 4, 5, "deterministic"), expected, rtol=1e-7)
    assert_allclose(D(CUBIC.with_parameters(C=1e-12), 4, 5), expected, rtol=1e-6)


def test_eq_14():
    """a > 0 is neither needed nor enough for a steady state."""
    assert km.stationary(km.process("quadratic_noise", a=-0.05)).cdf(0) == pytest.approx(0.5)
    with pytest.raises(km.NoSteadyState):
        km.stationary(FELLER.with_parameters(b=0))


def test_eq_15():
    assert_allclose(rate_of(lambda t: M(FELLER, 1, t), 3.0), 1 - 0.1 * M(FELLER, 1, 3.0), 1e-8)


def test_eq_16():
    assert_allclose(M(GENERAL, 1, 0.7), GENERAL.evaluate(M1, X0, 0.7), rtol=1e-13)


def test_eq_17():
    assert_identical(derived("quadratic_noise", 1), -(x - b / a) * (1 - z) / tau)
    # It is not true "whatever the noise". For D2 = C x^3 and b = 0 the mean has a closed form.
    kept = np.exp(-1)
    mean = 2 * kept * -np.expm1(-1 / (0.5 * 2 * (1 - kept)))
    assert M(km.process("three_halves", b=0, C=0.5), 1, 1.0, 2.0) == pytest.approx(mean, 1e-6)


def test_eq_18():
    assert_allclose(km.correlation(FELLER, 5, X0), FELLER.evaluate(x * M1, X0, 5))
    assert_allclose(km.correlation(FELLER, [0, 5]), 100 + 25 * np.exp([0, -0.5]))


def test_eq_19():
    """Quadratic noise closes the hierarchy; cubic noise does not."""
    assert_allclose(D(GENERAL, 4, 1, "exact"), D(GENERAL, 4, 1, "numerical"), rtol=1e-7)
    with pytest.raises(km.NotAvailable, match="does not close"):
        D("three_halves", 2, 1, "exact")


@pytest.mark.parametrize("n", [2, 3, 6])
def test_eq_20_25(n):
    expected = n * ((n - 1) * 0.12 - 1) * M(GENERAL, n, 1.0)
    expected += n * ((n - 1) * 0.2 + 0.3) * M(GENERAL, n - 1, 1.0)
    expected += n * (n - 1) * 0.5 * M(GENERAL, n - 2, 1.0)
    assert_allclose(rate_of(lambda t: M(GENERAL, n, t), 1.0), expected, rtol=1e-6)


def test_eq_21_22():
    rate, source, constant = -2 * (a - A), 2 * (b + B) * (x - b / a), 2 * (b + B) * b / a + 2 * C
    f = (a * constant + rate * (source + constant + (a + rate) * x**2)) / (rate * (a + rate))
    f = f * sp.exp(rate * tau) - source / (a + rate) * z - constant / rate
    assert_identical(f.diff(tau), rate * f + source * z + constant)
    assert_allclose(M(GENERAL, 2, 0.7), GENERAL.evaluate(f, X0, 0.7), rtol=1e-12)


def test_eq_23_24():
    assert_allclose(M(GENERAL, 2, 0.7), GENERAL.evaluate(M2, X0, 0.7), rtol=1e-12)
    assert_identical(derived("quadratic_noise", 2), (M2 - 2 * x * M1 + x**2) / (2 * tau))


def test_eq_26_27():
    assert_allclose(M(CENTRED, 3, 0.7), CENTRED.evaluate(M3, X0, 0.7), rtol=1e-12)
    printed = (M3 - 3 * x * M2 + 3 * x**2 * M1 - x**3) / (6 * tau)
    assert_identical(*(e.subs({b: 0, B: 0}) for e in (derived("quadratic_noise", 3), printed)))


def test_eq_28_29():
    assert_allclose(M(CENTRED, 4, 0.7), CENTRED.evaluate(M4, X0, 0.7), rtol=1e-12)
    printed = (M4 - 4 * x * M3 + 6 * x**2 * M2 - 4 * x**3 * M1 + x**4) / (24 * tau)
    assert_identical(*(e.subs({b: 0, B: 0}) for e in (derived("quadratic_noise", 4), printed)))


def test_eq_30():
    u = (b - (b + 2 * B) * z) / (a * (1 - z))
    bracket = -(x**3) + 3 * u * x**2 - 3 * u * (b + B) / a * x + b * (b + B) * (b + 2 * B) / a**3
    assert_identical(derived("feller", 3), (1 - z) ** 3 / (6 * tau) * bracket)


def test_eq_31():
    u = (b - (b + 3 * B) * z) / (a * (1 - z))
    square = ((b + 2 * B) * ((b + 3 * B) * z - 2 * (b + B)) * z + b * (b + B)) / (a * (1 - z)) ** 2
    bracket = x**4 - 4 * u * x**3 + 6 * square * x**2 - 4 * u * (b + B) * (b + 2 * B) / a**2 * x
    bracket += b * (b + B) * (b + 2 * B) * (b + 3 * B) / a**4
    assert_identical(derived("feller", 4), (1 - z) ** 4 / (24 * tau) * bracket)


def test_feller_forms_in_stationary_moments():
    steady, kept, x0 = km.stationary(FELLER), np.exp(-0.5), 10.0
    assert steady.moment(3) == pytest.approx(2.5**3 * math.gamma(4 + 3) / math.gamma(4))
    spread = steady.std**2 / steady.mean
    printed = (1 - kept) ** 2 * steady.moment(2, x0) / 10
    assert D(FELLER, 2, 5, x0=x0) == pytest.approx(printed + kept * (1 - kept) * spread * x0 / 5)
    weighted = (steady.moment(3, x0) + x0 * steady.moment(2, x0)) / steady.mean
    fourth = (1 - kept) ** 4 * steady.moment(4, x0) / 120
    fourth += kept * (1 - kept) ** 3 * spread * weighted * x0 / 10
    fourth += (kept * (1 - kept) * spread * x0) ** 2 / 10
    assert D(FELLER, 4, 5, x0=x0) == pytest.approx(fourth)


def test_eq_32():
    p = km.process("three_halves")
    plateau = -2 * M(p, 2, 1.0) + 2 * M(p, 1, 1.0) + 2 * 0.002 * M(p, 3, 1.0)
    assert_allclose(rate_of(lambda t: M(p, 2, t), 1.0, 1e-3), plateau, rtol=1e-4)
    assert M(p.with_parameters(C=0.5), 2, 1.0, 2.0) == np.inf


def test_eq_33():
    gap = a * x - b
    c2 = b**3 + 6 * b**2 * gap * z + (3 * b**3 - 6 * a**2 * b * x**2 + 2 * a**3 * x**3) * z**2
    c2 = C / a**4 * (c2 + 6 * a * b * tau * gap**2 * z**2 - 2 * z**3 * gap**3)
    total = ((M1 - x) ** 2 + c2) / (2 * tau)
    assert_identical(derived("three_halves", 2, "weak_noise"), total)
    p = km.process("three_halves")
    assert_allclose(D(p, 2, 0.8, "weak_noise"), p.evaluate(total, X0, 0.8), rtol=1e-8)


def error_order(p, k, t, approximation):
    errors = [
        np.abs(approximation(q) - D(q, k, t)).max()
        for q in (p.with_parameters(C=noise) for noise in (4e-4, 2e-4))
    ]
    return np.log2(errors[0] / errors[1])


def test_eq_34_35():
    p = km.process("three_halves")
    assert error_order(p, 2, 0.8, lambda q: D(q, 2, 0.8, "weak_noise")) == pytest.approx(2, 0.02)


def test_eq_36():
    potential = -0.1 * X0**2 / 2 + X0**4 / 4
    steady = km.stationary(CUBIC.with_parameters(C=0.1))
    assert_allclose(steady.pdf(X0) / steady.pdf(0), np.exp(-potential / 0.1), rtol=1e-10)


@pytest.mark.parametrize("curvature", [0.7, -0.1])
def test_eq_37_40(curvature):
    p = CUBIC.with_parameters(a=curvature)
    printed = (z / sp.sqrt(1 + b * x**2 * (1 - z**2) / a) - 1) * x / tau
    assert_allclose(D(p, 1, 5, "deterministic"), p.evaluate(printed, X0, 5), rtol=1e-8)


def test_eq_38():
    expected = (1 / np.sqrt(1 + 10 * X0**2) - 1) * X0 / 5
    assert_allclose(D(CUBIC.with_parameters(a=0), 1, 5, "deterministic"), expected, rtol=1e-8)


def test_eq_39():
    assert_allclose(D(CUBIC.with_parameters(a=1), 1, 1e6, "deterministic"), -X0 / 1e6, rtol=1e-8)


def test_eq_41():
    x0 = np.array([-0.5, 0.5])
    expected = (np.sign(x0) * np.sqrt(0.1) - x0) / 300
    assert_allclose(D(CUBIC, 1, 300, "deterministic", x0), expected, rtol=1e-8)


def test_eq_42():
    x0 = 3e-4
    cubic_part = D(CUBIC, 1, 30, "deterministic", x0) - np.expm1(3) / 30 * x0
    assert cubic_part == pytest.approx(-np.exp(9) / (2 * 3) * x0**3, rel=0.005)


@pytest.mark.parametrize("n", [0, 0.5, 1.5, 2, 5])
def test_eq_43(n):
    x0 = np.r_[-1.0, 9.0, np.linspace(0.01, 2, 81)]
    end = np.sign(x0) * np.maximum(0, np.abs(x0) ** (1 - n) + (n - 1) * 4) ** (1 / (1 - n))
    p = km.process("power_drift", n=n)
    assert_allclose(D(p, 1, 4, "deterministic", x0), (end - x0) / 4, rtol=1e-7)


def printed_corrections(noise, t):
    y = X0**2 * t
    c1 = -noise * X0 * t**2 * (3 + 4 * y + 2 * y**2) / (1 + 2 * y) ** 2.5
    return c1, 2 * noise * t / (1 + 2 * y) ** 3


def test_eq_44_45_46():
    flat, (c1, _) = CUBIC.with_parameters(a=0), printed_corrections(0.0025, 5)
    assert_allclose(D(flat, 1, 5, "weak_noise"), D(flat, 1, 5, "deterministic") + c1 / 5, 1e-8)
    assert error_order(CUBIC, 1, 2, lambda q: D(q, 1, 2, "weak_noise")) == pytest.approx(2, 0.02)


def test_eq_47_48_49():
    flat, (c1, c2) = CUBIC.with_parameters(a=0), printed_corrections(0.0025, 5)
    expected = D(flat, 2, 5, "deterministic") + (c2 - 2 * X0 * c1) / 10
    assert_allclose(D(flat, 2, 5, "weak_noise"), expected, rtol=1e-8)
    assert error_order(CUBIC, 2, 2, lambda q: D(q, 2, 2, "weak_noise")) == pytest.approx(2, 0.02)


@pytest.mark.parametrize(
    ("noise", "integral", "rates"),
    [
        (0.1, 0.411341, [0.370357384, 1.30736]),
        (0.0025, 0.160413, [0.0187170418, 0.150103]),
        (1e-4, 1.62479e8, [6.15465018e-13, 0.0967864]),
    ],
)
def test_eq_50(noise, integral, rates):
    steady = km.stationary(CUBIC.with_parameters(C=noise))
    assert_allclose(steady.rates(2), rates, rtol=5e-6)
    assert steady.rates(1)[0] == pytest.approx(rates[0], rel=1e-8, abs=0)
    assert steady.barrier_rate(0.0) == pytest.approx(noise / integral, rel=1e-5, abs=0)


def test_barrier_rate_is_one_over_the_mean_passage_time():
    steady = km.stationary(FELLER)
    time = quad(lambda y: steady.cdf(y) / (FELLER.D2(y) * steady.pdf(y)), 0, 20)[0]
    assert steady.barrier_rate(20.0, side="below") == pytest.approx(1 / time)


def test_every_equation_has_a_test_and_a_row_in_the_book():
    numbered = set(range(1, 51)) - {2, 3, 5, 6}
    names = [name for name in globals() if name.startswith("test_eq_")]
    assert {int(n) for name in names for n in re.findall(r"\d+", name)} == numbered
    page = (Path(__file__).parents[2] / "book/reference/equations.md").read_text(encoding="utf-8")
    assert {int(n) for n in re.findall(r"\[Eq\. (\d+)\]", page)} == numbered
