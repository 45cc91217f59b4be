from functools import cache

import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure

import kmtoolkit as km
from kmtoolkit._reconstruct.export import Export

x = km.x
OU = km.process("ou", a=1, b=0, C=1)
FELLER = km.process("feller", a=0.1, b=1, B=0.25)
WELLS = km.process("cubic", a=-0.1, b=1, C=0.0025)
TILTED = km.Process("tilted", x - x**3 + 0.15, 0.15 * (1 + x**2 + x / 2), {})
BOUNDED = km.Process("bounded", 0.6 - x, x * (1 - x) / 3, {}, domain=sp.Interval(0, 1))


@cache
def reconstruction(p, tau, n=100_000, seed=0):
    return km.reconstruct(km.simulate(p, n, tau, rng=seed))


def errors(r, p):
    """The relative errors of D1 and D2, weighted by the density of the data."""
    at = r.series.flat[np.isfinite(r.series.flat)][::10]
    pairs = (r.drift(at), p.D1(at)), (r.diffusion(at), p.D2(at))
    return np.array([np.linalg.norm(found - true) / np.linalg.norm(true) for found, true in pairs])


def coverage(r, p):
    at = r.series.flat[::10]
    pairs = (r.drift_band(at), p.D1(at)), (r.diffusion_band(at), p.D2(at))
    return np.mean([(low <= true) & (true <= high) for (low, high), true in pairs])


@pytest.mark.parametrize(
    ("p", "tau"),
    [(FELLER, 10), (WELLS, 5), (TILTED, 0.5), (BOUNDED, 0.5)],
    ids=["feller", "wells", "tilted", "two walls"],
)
def test_coarse_samples_give_the_true_curves(p, tau):
    r = reconstruction(p, tau)
    assert np.all(errors(r, p) < [0.08, 0.04])
    assert coverage(r, p) > 0.8
    assert r.identified and r.sensor == km.Sensor()


def test_bands_cover_and_are_as_wide_as_the_errors():
    at = np.array([3.0, 6, 10, 15, 22])
    scores = []
    for seed in range(10):
        r = reconstruction(FELLER, 5, 3000, seed)
        low, high = r.drift_band(at)
        scores.append((r.drift(at) - FELLER.D1(at)) / (high - low) * 2 * 1.96)
        low, high = r.diffusion_band(at)
        scores.append(np.log(r.diffusion(at) / FELLER.D2(at)) / np.log(high / low) * 2 * 1.96)
    # Errors over their standard errors. Bands twice or half as wide would fall outside.
    size = np.sqrt(np.mean(np.square(scores).reshape(10, 2, -1), axis=(0, 2)))
    assert np.all((size > 0.6) & (size < 1.2))


def test_bands_of_a_plain_process_are_little_wider_than_those_of_its_own_fit():
    r = reconstruction(OU, 1, 20_000)
    errors = km.fit("ou", r.series).errors
    assert 1 < np.ptp(r.diffusion_band(0.0)) / (2 * 1.96 * errors["C"]) < 1.6
    assert 0.9 < np.ptp(r.drift_band(1.0)) / (2 * 1.96 * np.hypot(errors["a"], errors["b"])) < 1.6


@pytest.mark.parametrize(
    ("p", "start", "tau", "length"),
    [
        (OU, 10, 3, 5),
        (OU, -1000, 2, 5),
        (km.process("feller", a=1, b=1, B=0.25), 30, 2, 4),
        (km.process("cubic", a=1, b=1, C=0.5), 6, 1, 4),
    ],
    ids=["ou", "ou from afar", "feller", "cubic"],
)
def test_runs_released_far_away_end_no_lower_than_their_own_model(p, start, tau, length):
    series = km.simulate(p, length, tau, paths=600, x0=start, rng=0)
    r = km.reconstruct(series)
    assert r.loglik > km.fit(p.name, series).loglik - 2
    low, high = r.diffusion_band(0.5)
    assert low < p.D2(0.5) < high < 5 * low


@pytest.mark.parametrize(
    ("drift", "diffusion", "told"),
    [
        (-sp.sign(x), sp.S.One, True),
        (sp.Piecewise((-3 * x, x < 0), (-x / 2, True)), sp.S.One, False),
    ],
    ids=["step", "corner"],
)
def test_bands_hold_a_kink(drift, diffusion, told):
    p = km.Process("kinked", drift, diffusion, {})
    r = reconstruction(p, 0.3, 50_000)
    at = np.linspace(-0.5, 0.5, 40)
    low, high = r.drift_band(at)
    assert np.mean((low < p.D1(at)) & (p.D1(at) < high)) > 0.9
    assert any("bend sharply" in problem for problem in r.problems) == told


def test_noise_keeps_growing_in_heavy_tails():
    p = km.process("quadratic_noise", a=1, b=0, A=0.4, B=0, C=1)
    r = reconstruction(p, 0.5)
    far = np.array([r.series.flat.min(), r.series.flat.max()]) / 2
    assert r.diffusion(far) == pytest.approx(p.D2(far), rel=0.15)


def test_a_million_samples_give_smaller_errors():
    r = reconstruction(FELLER, 10, 10**6, 1)
    assert np.all(errors(r, FELLER) < [0.015, 0.01])
    assert coverage(r, FELLER) > 0.8


def test_a_wall_that_is_reached_has_its_true_power():
    p = km.process("feller", a=1, b=0.4, B=1)
    r = reconstruction(p, 0.5, seed=1)
    assert r.diffusion(1e-6) == pytest.approx(1e-6, rel=0.1)
    assert r.drift(1e-6) == pytest.approx(0.4, rel=0.1)


def test_forgotten_wells_are_reported_and_widen_the_bands():
    r = reconstruction(TILTED, 6, 30_000)
    assert any("which well" in problem for problem in r.problems)
    low, high = r.diffusion_band(1.2)
    assert high / low > 2


def test_the_likelihood_is_comparable_with_that_of_the_true_model():
    r = reconstruction(FELLER, 10)
    assert r.loglik == pytest.approx(km.fit("feller", r.series).loglik, abs=12)


def test_units_do_not_matter():
    plain = reconstruction(OU, 1, 3000)
    at = np.array([-1.0, 0.5, 1.5])
    for scale, shift, dt in [(1e-9, 0, 1e6), (1e80, 0, 1), (1, 1e6, 1e-3)]:
        r = km.reconstruct(km.Series(scale * plain.series.values + shift, dt, sensor=km.Sensor()))
        moved = scale * at + shift
        assert r.drift(moved) * dt / scale == pytest.approx(plain.drift(at), rel=0.01)
        assert r.to_process().D2(moved) * dt / scale**2 == pytest.approx(plain.diffusion(at), 0.01)


def test_runs_gaps_and_irregular_times(rng):
    runs = km.simulate(OU, 20, 0.5, paths=500, x0=3, rng=0)
    values = km.simulate(OU, 10_000, 0.5, rng=0).values
    gaps = km.Series(np.where(rng.random(10_000) < 0.2, np.nan, values), 0.5, sensor=km.Sensor())
    kept = np.sort(rng.choice(500_000, 5000, replace=False))
    uneven = km.Series(
        km.simulate(OU, 500_000, 0.005, rng=0).values[kept], times=0.005 * kept, sensor=km.Sensor()
    )
    for series in (runs, gaps, uneven):
        assert np.all(errors(km.reconstruct(series), OU) < [0.12, 0.08])


def test_an_angle_gives_periodic_curves():
    p = km.Process("washboard", 0.5 - sp.sin(x), sp.Rational(1, 2), {})
    path = km.simulate(p, 20_000, 0.3, x0=0, rng=0).values
    r = km.reconstruct(km.Series(path % (2 * np.pi), 0.3, period=2 * np.pi))
    assert np.all(errors(r, p) < [0.1, 0.05])
    assert r.to_process().D1(1 + 2 * np.pi) == pytest.approx(r.drift(1), rel=1e-4)


@pytest.mark.parametrize(
    ("p", "resolution"), [(OU, 0.7), (km.process("feller", a=1, b=0.4, B=1), 0.01)]
)
def test_the_curves_do_not_follow_the_grid_of_rounded_values(p, resolution):
    values = km.simulate(p, 20_000, 0.3, rng=0).values
    r = km.reconstruct(km.Series(resolution * np.round(values / resolution), 0.3))
    assert np.all(errors(r, p) < 0.15) and coverage(r, p) > 0.8


def test_the_process_works_in_theory():
    r = reconstruction(FELLER, 10)
    p = r.to_process()
    assert p.D1(r.x) == pytest.approx(r.drift(r.x), abs=1e-6)
    assert p.D2(r.x) == pytest.approx(r.diffusion(r.x), rel=1e-4)
    found, true = (km.coefficients(q, [4, 16], 10, (1, 2)) for q in (p, FELLER))
    assert found[1] == pytest.approx(true[1], rel=0.05)
    assert found[2] == pytest.approx(true[2], rel=0.05)
    assert km.stationary(p).std == pytest.approx(5, rel=0.02)


def test_derived_quantities_carry_the_errors_of_the_bands():
    r = reconstruction(FELLER, 10)
    q = r.derive(lambda p: [p.D1(15.0), np.log(p.D2(5.0))])
    assert q.value == pytest.approx([r.drift(15), np.log(r.diffusion(5))], rel=1e-4)
    widths = np.ptp(r.drift_band(15)), np.ptp(np.log(r.diffusion_band(5)))
    assert 2 * 1.96 * q.error == pytest.approx(widths, rel=0.05)
    low, high = r.derive(lambda p: km.passage_time(p, 10, 20)).interval
    assert low < km.passage_time(FELLER, 10, 20) < high < 1.15 * low
    for bad, message in (lambda p: 1 / 0, "ZeroDivisionError"), (3, "needs a function"):
        with pytest.raises(km.InputError, match=message):
            r.derive(bad)


def test_a_baseline_is_fitted_and_kept_out_of_the_curves():
    t = 0.25 * np.arange(6000)
    under = 4 * np.sin(2 * np.pi * t / 90) + (t - t.mean()) / 500
    series = km.Series(km.simulate(OU, 6000, 0.25, rng=0).values + under, 0.25)
    r = km.reconstruct(series, baseline=km.Baseline(trend=1, periods=[90]))
    assert r.drift([-1, 1]) == pytest.approx([1, -1], abs=0.15) and not r.problems
    assert np.abs(r.baseline(t) - under).max() < 4 * r.baseline.error(t).max()
    assert "cycle of period 90" in repr(r) and r.series is series


def test_jumps_are_named():
    p = km.process("jump_ou", a=1, b=0, C=0.25, rate=0.4, size=1.2)
    assert "has jumps" in reconstruction(p, 1, 5000).problems[0]


def test_wild_curves_are_exported_faithfully(rng):
    posterior = reconstruction(OU, 1, 3000)._posterior
    model = posterior.model
    theta = posterior.theta + 15 * rng.normal(size=model.size)
    at = np.linspace(-4, 4, 701)
    diffusion = sp.lambdify(x, Export(model, theta).process("wild").diffusion)
    with np.errstate(over="ignore"):
        assert diffusion(at) == pytest.approx(model.diffusion(theta, at), rel=1e-3, abs=0)


def test_independent_samples_give_only_the_density(rng):
    r = km.reconstruct(km.Series(rng.normal(size=20_000), 1))
    assert not r.identified and "independent" in r.problems[0]
    assert np.isnan(r.drift(0.5)) and np.isnan(r.diffusion(0.5))
    assert r.drift_band(0.5) == (-np.inf, np.inf) and r.diffusion_band(0.5) == (0, np.inf)
    assert r.density(0) == pytest.approx((2 * np.pi) ** -0.5, rel=0.1)
    with pytest.raises(km.KMError, match="independent"):
        r.to_process()


def test_anticorrelated_samples_give_no_curves(rng):
    r = km.reconstruct(km.Series(np.diff(rng.normal(size=2000)), 1))
    assert not r.identified and "anticorrelated" in repr(r)
    assert km.plot(r, ax=Figure()).axes[0].get_title("left") == "No curves can be recovered"


def test_bands_are_unbounded_beyond_the_data_and_grow_with_the_level():
    r = reconstruction(OU, 1, 3000)
    assert r.drift_band(50) == (-np.inf, np.inf) and r.diffusion(50) > 0
    assert np.ptp(r.drift_band(1, 0.9545)) == pytest.approx(
        2 * np.ptp(r.drift_band(1, 0.6827)), 1e-3
    )
    assert r.drift(np.zeros((2, 3))).shape == (2, 3)
    frame = r.to_frame()
    assert (frame.diffusion_low < frame.diffusion).all() and (frame.drift < frame.drift_high).all()
    with pytest.raises(km.KMError, match="between 0 and 1"):
        r.drift_band(0, 95)
