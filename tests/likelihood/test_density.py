"""The numerical transition density, against closed forms and the backward equation."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import kmtoolkit as km
from kmtoolkit._fit.family import Family
from kmtoolkit._likelihood.density import FINAL, TransitionDensity
from kmtoolkit._likelihood.transitions import Transitions


def density(p, x0, x1, tau):
    family = Family(p)
    return TransitionDensity(family.dynamics(family.defaults), Transitions.of(x0, x1, tau), FINAL)


def normal_law(p, x0, tau):
    a, b, C = p.parameters.values()
    z = np.exp(-a * tau)
    return stats.norm(b / a + (x0 - b / a) * z, np.sqrt(C / a * (1 - z**2)))


def chi_square_law(p, x0, tau):
    a, b, B = p.parameters.values()
    scale = -B * np.expm1(-a * tau) / (2 * a)
    return stats.ncx2(2 * b / B, x0 * np.exp(-a * tau) / scale, scale=scale)


LAWS = {
    "ou": (km.process("ou", a=2, b=3, C=0.7), normal_law),
    "feller": (km.process("feller"), chi_square_law),
    "feller, reaching the wall": (km.process("feller", B=3), chi_square_law),
    "feller, weak noise": (km.process("feller", B=1e-3), chi_square_law),
}


@pytest.mark.parametrize("relaxations", [1e-4, 0.01, 0.1, 1, 30, "mixed"])
@pytest.mark.parametrize("name", LAWS)
def test_density_and_distribution_match_the_closed_forms(name, relaxations, rng):
    p, law = LAWS[name]
    tau = (rng.exponential(size=1000) if relaxations == "mixed" else relaxations) / p.parameters[
        "a"
    ]
    x0 = law(p, 1, 1e3).rvs(1000, random_state=rng)
    steps = law(p, x0, tau)
    x1 = steps.rvs(random_state=rng)
    found = density(p, x0, x1, tau)
    miss = found.values - np.log(steps.pdf(x1))
    assert np.sqrt(np.mean(miss**2)) < (3e-4 if relaxations == "mixed" else 1e-4)
    assert np.abs(found.cdf() - steps.cdf(x1)).max() < 5e-3


@pytest.mark.parametrize("tau", [0.001, 0.1, 3])
def test_a_reflecting_wall_matches_the_method_of_images(tau, rng):
    p = km.Process("free", 0, 0.5, {}, domain=sp.Interval(0, sp.oo))
    x0 = rng.exponential(size=500)
    x1 = np.abs(x0 + np.sqrt(tau) * rng.normal(size=500))
    images = sum(stats.norm.pdf(x1, start, np.sqrt(tau)) for start in (x0, -x0))
    assert density(p, x0, x1, tau).values == pytest.approx(np.log(images), abs=5e-3)


@pytest.mark.parametrize(
    ("p", "x0", "tau", "ends"),
    [
        (km.process("cubic"), 0.1, 0.05, (0, 0.2)),
        (km.process("cubic"), 0.1, 5, (-0.75, 0.75)),
        (km.process("cubic", C=0.1), -1, 2, (-1.8, 1.8)),
        (km.process("power_drift", n=0.5), 0.2, 1, (-2.5, 2.5)),
        (km.process("hull_white", A=0.03), 2, 0.5, (0.4, 6)),
        (km.process("three_halves"), 1.1, 1, (0.75, 1.5)),
    ],
)
def test_moments_match_the_backward_equation(p, x0, tau, ends):
    x1 = np.linspace(*ends, 801)
    pdf = np.exp(density(p, x0, x1, tau).values)
    theory = km.coefficients(p, x0, tau, orders=(1, 2, 4))
    width = np.sqrt(2 * tau * theory[2])
    assert np.trapezoid(pdf, x1) == pytest.approx(1, abs=2e-4)
    for k in (1, 2, 4):
        expected = theory[k] * tau * math.factorial(k) / width**k
        assert np.trapezoid(pdf * ((x1 - x0) / width) ** k, x1) == pytest.approx(expected, abs=2e-3)


def test_a_drift_that_ripples_across_the_data_is_resolved(rng):
    p = km.Process("washboard", -sp.sin(km.x), 0.4, {})
    x0 = rng.uniform(0, 2 * np.pi, 300)
    x1 = x0 + 0.2 * rng.normal(size=300)
    turns = 2 * np.pi * rng.integers(100, size=300)
    spread_out = density(p, x0 + turns, x1 + turns, 0.05).values
    assert spread_out == pytest.approx(density(p, x0, x1, 0.05).values, abs=2e-3)


def test_data_outside_the_domain_have_no_density():
    assert (density(km.process("feller"), [1, 2], [2, -1], 1).values == -np.inf).all()
