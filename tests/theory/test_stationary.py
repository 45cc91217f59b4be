"""Steady states and boundaries against known laws and spectra."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import cumulative_simpson, simpson

import kmtoolkit as km

x = km.x
HALF_LINE, UNIT = sp.Interval(0, sp.oo), sp.Interval(0, 1)
LOGISTIC = km.Process("logistic", x * (1 - x), x**2 / 10, {}, domain=HALF_LINE)
WRIGHT_FISHER = km.Process("wright_fisher", 0.3 - x / 2, x * (1 - x) / 2, {}, domain=UNIT)
FINANCE = km.Process("finance", 2 * x * (1 - x), x**3 / 2, {}, domain=HALF_LINE)

KNOWN = [
    (km.process("ou", b=3), stats.norm(3, 0.5**0.5), [1, 2, 3]),
    (km.process("ou", b=1e6, C=4), stats.norm(1e6, 2), [1, 2, 3]),
    (km.process("ou", C=1e-18), stats.norm(0, 1e-9), [1, 2, 3]),
    (km.process("feller"), stats.gamma(4, scale=2.5), [0.1, 0.2, 0.3]),
    (km.process("feller", B=50), stats.gamma(0.02, scale=500), [0.1, 0.2, 0.3]),
    (km.process("hull_white"), stats.invgamma(11, scale=10), [1, 1.8, 2.4]),
    (km.process("hull_white", A=0.5), stats.invgamma(3, scale=2), [1, 1.125, 1.125]),
    (km.process("power_drift", n=0), stats.laplace(0, 0.1), [2.5, 2.5, 2.5]),
    (LOGISTIC, stats.gamma(9, scale=0.1), [0.8, 1.4, 1.8]),
    (WRIGHT_FISHER, stats.beta(0.6, 0.4), [0.5, 2, 4.5]),
    (FINANCE, stats.invgamma(6, scale=4), [2, 4, 6]),
    (km.Process("box", 0, 1, {}, domain=UNIT), stats.uniform(), np.pi**2 * np.array([1, 4, 9])),
]


@pytest.mark.parametrize(("p", "law", "rates"), KNOWN, ids=lambda v: getattr(v, "name", ""))
def test_known_laws_and_spectra(p, law, rates):
    steady, shares = km.stationary(p), np.array([0.001, 0.3, 0.5, 0.999])
    points = law.ppf(shares)
    assert_allclose(steady.pdf(points), law.pdf(points), rtol=1e-7)
    assert_allclose(steady.cdf(points), shares, rtol=1e-7)
    assert_allclose(
        steady.quantile(shares), points, rtol=1e-6, atol=1e-9 * law.std() * (0 in points)
    )
    assert steady.mean == pytest.approx(law.mean(), abs=1e-8 * law.std())
    assert steady.std == pytest.approx(law.std(), rel=1e-8, abs=0)
    assert_allclose(steady.rates(3), rates, rtol=1e-6)


def test_samples_follow_the_density():
    draws = km.stationary(WRIGHT_FISHER).sample(5000, rng=0)
    assert stats.kstest(draws, stats.beta(0.6, 0.4).cdf).pvalue > 0.01


def test_the_density_at_and_beyond_the_ends():
    assert_allclose(km.stationary(km.process("feller", B=1)).pdf([-1, 0, 1e9]), [0, 0.1, 0])
    assert km.stationary("feller").cdf([-1, 0, np.inf]).tolist() == [0, 0, 1]
    assert km.stationary("feller").quantile([0, 1]).tolist() == [0, np.inf]


def test_moments_exist_only_below_the_tail_exponent():
    steady = km.stationary(km.process("quadratic_noise", A=0.99, C=1))
    assert steady.moment(2) == pytest.approx(100, rel=1e-6)
    assert steady.moment(3) == steady.moment(4) == np.inf
    assert "order 3 and above" in steady.problems[0]
    assert km.stationary(km.process("hull_white", A=1)).moment(2) == np.inf


def test_three_halves_has_a_plateau_only_at_weak_noise():
    strong, weak = km.stationary(km.process("three_halves", C=0.5)), km.stationary("three_halves")
    assert strong.mean == pytest.approx(0.898767, rel=1e-6)
    assert strong.std == np.inf
    with pytest.raises(km.NotAvailable, match="infinite variance"):
        strong.autocorrelation(1)
    assert weak.std**2 == pytest.approx(0.002, rel=0.01)
    assert "plateau" in weak.problems[0]


def test_a_barrier_too_high_for_floats_leaves_the_other_rates():
    assert km.stationary(km.process("cubic", C=1e-5)).rates(1)[0] == pytest.approx(
        np.sqrt(2) * 0.1 / np.pi * np.exp(-250), rel=0.005, abs=0
    )
    assert_allclose(km.stationary(km.process("cubic", C=1e-8)).rates(3), [0, 0.1, 0.2], rtol=1e-3)


def test_relative_entropy_of_a_gaussian_process():
    steady, tau = km.stationary("ou"), np.array([1e-6, 1e-3, 0.1, 1, 8])
    kept = np.exp(-2 * tau)
    assert_allclose(steady.relative_entropy(tau), -np.log1p(-kept) / 2, rtol=1e-4)
    from_one = (2 * kept - kept - np.log1p(-kept)) / 2
    assert_allclose(steady.relative_entropy(tau, x0=1.0), from_one, rtol=1e-3)


def test_two_sealed_wells_keep_one_bit():
    steady = km.stationary(km.process("cubic", C=1e-4))
    assert steady.relative_entropy(1e4) == pytest.approx(np.log(2), rel=1e-5)
    assert steady.autocorrelation(steady.relaxation_time) == pytest.approx(np.exp(-1), rel=0.01)


@pytest.mark.parametrize("p", [km.process("cubic"), LOGISTIC, FINANCE], ids=lambda p: p.name)
def test_autocorrelation_agrees_with_the_backward_equation(p):
    steady = km.stationary(p)
    grid = np.linspace(*steady.quantile([1e-10, 1 - 1e-10]), 20_001)
    tau = steady.relaxation_time
    product = steady.pdf(grid) * (grid - steady.mean) * km.moments(p, grid, tau, 1)[1]
    expected = np.trapezoid(product, grid) / steady.std**2
    assert_allclose(steady.autocorrelation([0, tau]), [1, expected], rtol=1e-4)


@pytest.mark.parametrize(
    ("p", "kinds"),
    [
        (km.process("ou"), ("natural", "natural")),
        (km.process("cubic"), ("entrance", "entrance")),
        (km.process("feller", b=0.25), ("entrance", "natural")),
        (km.process("feller", b=0.24), ("regular", "natural")),
        (km.process("feller", b=0), ("exit", "natural")),
        (km.process("hull_white", b=0), ("natural", "natural")),
        (km.process("three_halves"), ("entrance", "entrance")),
        (km.process("power_drift", h=-1), ("exit", "exit")),
        (LOGISTIC, ("natural", "entrance")),
        (WRIGHT_FISHER, ("regular", "regular")),
        (km.Process("gompertz", -x * sp.log(x), x**2, {}, domain=HALF_LINE), ("natural",) * 2),
    ],
    ids=lambda v: getattr(v, "name", ""),
)
def test_boundaries_follow_fellers_classes(p, kinds):
    assert tuple(end.kind for end in km.boundaries(p)) == kinds


@pytest.mark.parametrize(
    ("p", "reason"),
    [
        (km.process("ou", a=0), "drifts away"),
        (km.process("ou", a=-1), "drifts away"),
        (km.process("ou", C=0), "no noise"),
        (km.process("feller", b=0), "absorbed at x = 0"),
        (km.process("hull_white", b=0), "drifts away to x = 0"),
        (km.process("quadratic_noise", a=-0.1), "drifts away"),
        (km.process("power_drift", h=-1), "explode"),
    ],
)
def test_no_steady_state_says_why(p, reason):
    with pytest.raises(km.NoSteadyState, match=reason):
        km.stationary(p)


def by_quadrature(potential, grid):
    density = np.exp(potential(grid).min() - potential(grid))
    return density / simpson(density, x=grid)


@pytest.mark.parametrize("width", [0.003, 1e-6])
@pytest.mark.parametrize(
    "shape",
    [lambda u: sp.exp(-(u**2) / 2), lambda u: 1 / (1 + u**2), lambda u: 1 - sp.tanh(u) ** 2],
    ids=["gauss", "lorentz", "tanh"],
)
def test_a_narrow_deep_well_is_found(shape, width):
    potential = x**2 / 2 - 14 * shape((x - 1.3) / width)
    steady = km.stationary(km.Process("trap", -potential.diff(x), 1, {}))
    grid = 1.3 + width * np.sinh(np.linspace(-1, 1, 40_001) * np.arcsinh(10 / width))
    density = by_quadrature(sp.lambdify(x, potential), grid)
    assert steady.mean == pytest.approx(simpson(grid * density, x=grid), rel=1e-6)
    assert steady.wells[-1] == pytest.approx(1.3, abs=width / 100)
    assert len(steady.wells) == len(steady.barriers) + 1 == 2


def test_a_density_that_cannot_be_resolved_says_so():
    with pytest.raises(km.NotAvailable, match="cannot be resolved"):
        km.stationary(km.Process("comb", -x + 1e7 * sp.sin(1e7 * x), 1, {}))


@pytest.mark.parametrize(
    ("term", "centre", "limit"),
    [
        (sp.sin(x) / x, 0, 1),
        ((1 - sp.cos(x)) / x**2, 0, 0.5),
        (1 / sp.tanh(x) - 1 / x, 0, 0),
        ((x - 0.3) / (1 - sp.exp(-(x - 0.3) / 0.7)) / 3, 0.3, 0.7 / 3),
        ((sp.sqrt(1 + x**2) - 1) / x**2, 0, 0.5),
    ],
    ids=str,
)
def test_a_removable_zero_over_zero(term, centre, limit):
    grid = centre + 0.01 * (np.arange(-1500, 1500) + 0.5)
    for p in (km.Process("drift", term - x, 1, {}), km.Process("noise", -x, 1 + term**2, {})):
        exponent = cumulative_simpson(p.D1(grid) / p.D2(grid), x=grid, initial=0)
        density = by_quadrature(lambda at: np.log(p.D2(at)) - exponent, grid)  # noqa: B023
        assert_allclose(km.stationary(p).pdf(grid[1400:1600]), density[1400:1600], rtol=1e-6)
        assert np.isfinite(km.stationary(p).pdf(centre) + km.stationary(p).relaxation_time)
        assert len(km.stationary(p).wells) == 1
        assert not km.coefficients(p, centre, 0.5).problems
    assert_allclose(p.D2(centre + np.array([0, 1e-13, -1e-10])), 1 + limit**2, rtol=1e-9)


def test_a_zero_over_zero_at_a_wall():
    p = km.Process("own", 2 * (1 - sp.exp(-x)) / x - x, sp.exp(x / 9) - 1 + x, {}, domain=HALF_LINE)
    assert km.boundaries(p)[0].decay == pytest.approx(1.8)


@pytest.mark.parametrize("noise", [0.3, 0.25 / 30, 1e-5])
def test_wells_barriers_and_heights_of_a_tilted_double_well(noise):
    y = x - 100
    steady = km.stationary(km.Process("tilted", y - y**3 + 0.3, noise, {}))
    roots = np.sort(np.roots([-1, 0, 1, 0.3]))
    assert_allclose(steady.wells - 100, roots[::2], rtol=1e-9)
    assert_allclose(steady.barriers - 100, roots[1:2], rtol=1e-9)
    heights = np.diff(roots**4 / 4 - roots**2 / 2 - 0.3 * roots) / noise
    assert_allclose(np.diff(steady.potential(100 + roots)), heights, rtol=1e-8)


def test_the_potential_is_minus_the_log_of_the_density():
    points = np.array([-1, 1e-300, 3, 1e5])
    expected = -stats.gamma(4, scale=2.5).logpdf(points)
    assert_allclose(km.stationary("feller").potential(points), expected, rtol=1e-9)
    assert km.stationary("feller").wells == pytest.approx([7.5])


def test_wells_at_walls():
    steady = km.stationary(WRIGHT_FISHER)
    assert steady.wells.tolist() == [0, 1]
    assert steady.barriers == pytest.approx([0.4])
    assert km.stationary(KNOWN[-1][0]).wells.size == 0
