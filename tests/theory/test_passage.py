"""Passage times against quadrature, closed forms and each other."""

import dataclasses

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats
from scipy.integrate import quad

import kmtoolkit as km

x = km.x
v, C = sp.symbols("v C", real=True)
WALK = km.Process("walk", v, C, {v: 1, C: 0.5})
BOX = km.Process("box", 0, 1, {}, domain=sp.Interval(0, 1))


def exactly(value, rel=1e-7):
    return pytest.approx(value, rel=rel, abs=0)


def integral(function, low, high, **options):
    return quad(function, low, high, epsabs=0, epsrel=1e-10, limit=200, **options)[0]


@given(start=st.floats(-4, 4), target=st.floats(-4, 4))
def test_ou_has_siegerts_time(start, target):
    sign = np.sign(target - start)
    expected = np.sqrt(np.pi) * integral(lambda y: special.erfcx(-y), sign * start, sign * target)
    found = km.passage_time(km.process("ou", a=1, b=0, C=0.5), start, target)
    assert found == pytest.approx(expected, rel=1e-8, abs=1e-14)


@pytest.mark.parametrize("height", [0.3, 30, 300])
@pytest.mark.parametrize(("start", "target"), [(-1, 1), (-1, 0), (0.9, 1.05)])
def test_a_double_well_against_quadrature(height, start, target):
    def potential(y):
        return height * (y * y - 1) ** 2

    def outer(y):
        wells = [w for w in (-1, 0, 1) if w < y]
        return integral(lambda z: np.exp(potential(y) - potential(z)), -5, y, points=wells)

    p = km.process("cubic", a=-1, b=1, C=0.25 / height)
    expected = integral(outer, start, target) * 4 * height
    assert km.passage_time(p, start, target) == exactly(expected)
    assert km.passage_time(p, -start, -target) == exactly(expected)


@pytest.mark.parametrize("b", [0, 0.05, 0.9])
def test_feller_reaches_its_wall(b):
    """With a = B = 1, the inner integral is an incomplete gamma function."""
    p = km.process("feller", a=1, b=b, B=1)
    expected = integral(lambda u: special.hyperu(1, 1 + b, u**10) * 10 * u**9, 0, 2**0.1)
    assert km.passage_time(p, 2, 0) == exactly(expected)


def test_starts_on_a_wall():
    assert km.passage_time(BOX, 0, 1) == exactly(0.5)
    p = km.process("feller", a=0, b=0.02, B=1)  # x - b t is a martingale.
    assert_allclose(km.passage_time(p, [0, 1], 3), [150, 100], rtol=1e-8)


def test_weak_noise_and_none_follow_the_flow():
    for noise in (1e-12, 0):
        p = km.process("ou", a=1, b=0, C=noise)
        assert km.passage_time(p, 2, 1) == exactly(np.log(2))
        assert km.passage_time(p, 1, 2) == np.inf
        assert km.passage_probability(p, 2, 1, [0.5, 2]) == exactly([0, 1])


@pytest.mark.parametrize(
    ("p", "start", "target"),
    [
        (WALK, 1, 0),
        (WALK.with_parameters(v=0), 0, 1),
        (km.process("feller"), 1, 0),
        (km.process("feller", b=0), 1, 2),
        (km.process("power_drift", h=-1), 0, 1),
    ],
)
def test_a_time_with_no_mean_is_infinite(p, start, target):
    assert km.passage_time(p, start, target) == np.inf


@given(
    speed=st.floats(-5, 5),
    noise=st.sampled_from([0.002, 0.1, 3]),
    log_time=st.floats(-2, 3),
)
def test_a_drifting_walk_has_the_inverse_gaussian_law(speed, noise, log_time):
    t = 10**log_time
    spread = np.sqrt(2 * noise * t)
    direct = stats.norm.cdf((speed * t - 1) / spread)
    mirrored = np.exp(speed / noise + stats.norm.logcdf((-speed * t - 1) / spread))
    found = km.passage_probability(WALK.with_parameters(v=speed, C=noise), 2, 3, t)
    assert found == pytest.approx(direct + mirrored, rel=1e-6, abs=1e-300)


def test_ou_reaches_its_mean_as_a_walk_on_another_clock():
    times = np.array([0.01, 0.3, 2, 30])
    found = km.passage_probability(km.process("ou", a=1, b=0, C=0.5), 1.5, 0, times)
    assert_allclose(found, special.erfc(1.5 / np.sqrt(np.expm1(2 * times))), rtol=1e-6)


def test_feller_dies_out():
    p, times = km.process("feller", a=0, b=0, B=1), np.array([0.1, 1, 50])
    assert_allclose(km.passage_probability(p, 2, 0, times), np.exp(-2 / times), rtol=1e-6)
    assert km.passage_probability(p, 1, 4, 1e4) == exactly(1 / 4, 1e-6)
    leaving = km.passage_probability(p.with_parameters(b=0.8), 2, 0, times)
    assert_allclose(leaving, special.gammaincc(0.2, 2 / times), rtol=1e-6)


def test_escape_over_a_high_barrier_is_exponential():
    p = km.process("cubic", a=-1, b=1, C=0.25 / 30)
    mean = km.passage_time(p, -1, 1)
    times = mean * np.array([1e-5, 1, 5])
    assert_allclose(km.passage_probability(p, -1, 1, times), -np.expm1(-times / mean), rtol=1e-6)
    early, late = km.passage_probability(p, -1, 1, [40, 60])
    assert late - early == exactly(20 / mean, 1e-6)


@pytest.mark.parametrize(
    ("p", "start", "target"),
    [
        (BOX, 0.2, 1),
        (km.process("feller", a=1, b=0.3, B=1), 0, 1),
        (km.process("power_drift", n=0.5), -0.3, 0.1),
        (km.process("three_halves", C=0.5), 2, 0.7),
        (km.Process("two_media", -x, sp.Piecewise((1, x < 0.3), (3, True)), {}), 0, 1),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_the_mean_is_the_area_above_the_probability(p, start, target):
    mean = km.passage_time(p, start, target)
    times = mean * np.exp(np.arange(-6, 4, 0.4))
    area = 0.4 * times @ (1 - km.passage_probability(p, start, target, times))
    assert area + 0.4 * times[0] / np.expm1(0.4) == exactly(mean, 1e-5)


def test_a_narrow_trap_on_the_way_is_found():
    def potential(y, exp=np.exp):
        return -12 * exp(-((y - 0.3137) ** 2) / 2e-10)

    p = dataclasses.replace(BOX, drift=-potential(x, sp.exp).diff(x))
    held = integral(lambda y: np.expm1(-potential(y)), 0.3136, 0.3138)
    assert km.passage_time(p, 0, 1) == exactly(0.5 + held * (1 - 0.3137), 1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": -1}, "target = -1 is outside the domain"),
        ({"start": np.nan}, "start = nan is outside"),
        ({"within": -2}, "within = -2 is no length of time"),
        ({"start": [1, 2], "within": [1, 2, 3]}, "do not match"),
        ({"start": "low"}, "real numbers"),
    ],
)
def test_bad_requests_are_named(arguments, message):
    with pytest.raises(km.InputError, match=message):
        km.passage_probability("feller", **({"start": 1, "target": 2, "within": 1} | arguments))
