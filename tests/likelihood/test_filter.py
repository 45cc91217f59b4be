"""The filters against statsmodels' Kalman filter, exact densities, and Fourier inversion."""

from dataclasses import replace

import numpy as np
import pytest
import recordings
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad_vec, simpson
from statsmodels.tsa.statespace.sarimax import SARIMAX

import kmtoolkit as km
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.filter import FilterLikelihood
from kmtoolkit._likelihood.jumps import JumpDensity
from kmtoolkit._likelihood.readings import Blur, Readings
from kmtoolkit._likelihood.rounding import rounding_step
from kmtoolkit._likelihood.transitions import Transitions

OU = {"a": 1, "b": 0, "C": 0.5}
LINEAR = Dynamics(lambda x: -x, lambda x: 0.5 + 0 * x, gaussian=True)
ON_CELLS = replace(LINEAR, gaussian=False)
WITH_JUMPS = Dynamics(
    lambda x: -x, lambda x: 0.25 + 0 * x, jumps=lambda x: np.outer([0.4, 1.2, 0], 1 + 0 * x)
)


def arma(dt, noise, exposure):
    """Readings of `OU` are ARMA(1, 1). Its coefficients follow from their first covariances."""
    memory, u = np.exp(-dt), exposure
    own = 2 * (u + np.expm1(-u)) / u**2 if u else 1.0
    shared = 2 * (np.cosh(u) - 1) / u**2 if u else 1.0
    lag0, lag1 = 0.5 * own + noise**2, 0.5 * shared * memory
    first, second = (1 + memory**2) * lag0 - 2 * memory * lag1, lag1 - memory * lag0
    moving = 2 * second / (first + np.sqrt(first**2 - 4 * second**2))
    return memory, moving, first / (1 + moving**2)


@pytest.mark.parametrize("dt", [0.02, 0.5, 3])
@pytest.mark.parametrize(("noise", "share"), [(0, 0), (0.3, 0), (0, 1), (0.15, 0.5)])
def test_both_filters_give_the_likelihood_of_statsmodels(dt, noise, share):
    values = recordings.record("ou", OU, 2000, dt, 1, noise, share)
    values[[50, 51, 700]] = np.nan
    expected = SARIMAX(values, order=(1, 0, 1)).loglikeobs(arma(dt, noise, share * dt))
    expected = expected[~np.isnan(values)]
    readings, blur = Readings.of(km.Series(values, dt)), Blur(noise**2, share * dt)
    # The first terms depend on where each supposes that a run starts.
    assert FilterLikelihood(LINEAR, readings, blur).values[40:] == pytest.approx(
        expected[40:], abs=1e-5
    )
    on_cells = FilterLikelihood(ON_CELLS, readings, blur)
    assert on_cells.cells and np.std(on_cells.values[40:] - expected[40:]) < 0.004


def test_irregular_times_the_last_state_and_a_wild_reading_agree_between_the_filters(rng):
    intervals = rng.exponential(0.3, 1500)
    values = recordings.readings(recordings.path("ou", OU, intervals, rng), rng, noise=0.1)
    values[900] = 30
    readings = Readings.of(km.Series(values, times=np.cumsum(intervals), missing=()))
    kalman, cells = (FilterLikelihood(d, readings, Blur(0.01)) for d in (LINEAR, ON_CELLS))
    assert cells.values[900] == pytest.approx(kalman.values[900], rel=0.01)
    assert np.median(np.abs(cells.values - kalman.values)) < 0.01
    assert cells.last_state() == pytest.approx(kalman.last_state(), abs=0.005)


def test_exact_readings_near_a_wall_have_the_exact_density():
    values = recordings.record("feller", {"a": 1, "b": 1, "B": 0.5}, 3000, 0.3, 2)
    scale = 0.5 * -np.expm1(-0.3) / 2
    expected = stats.ncx2(4, values[:-1] * np.exp(-0.3) / scale, scale=scale).logpdf(values[1:])
    feller = Dynamics(lambda x: 1 - x, lambda x: 0.5 * x, (0, np.inf))
    found = FilterLikelihood(feller, Readings.of(km.Series(values, 0.3)), Blur())
    assert np.median(np.abs(found.values[1:] - expected)) < 0.002
    assert found.loglik == pytest.approx(expected.sum(), abs=2)


@pytest.mark.parametrize(("noise", "share", "step"), [(0.2, 1, 0), (0.4, 0, 0), (0, 0, 0.7)])
def test_predictions_of_a_double_well_are_uniform_and_independent(noise, share, step):
    values = recordings.record("cubic", {"a": -1, "b": 1, "C": 0.3}, 20_000, 0.5, 3, noise, share)
    readings = Readings.of(km.Series(np.round(values / step) * step if step else values, 0.5))
    cubic = Dynamics(lambda x: x - x**3, lambda x: 0.3 + 0 * x)
    right, wrong = (
        FilterLikelihood(cubic, readings, Blur(noise**2 + more, share * 0.5)).cdf()
        for more in (0, 0.05)
    )
    assert stats.kstest(right, "uniform").pvalue > 0.001 > stats.kstest(wrong, "uniform").pvalue
    assert abs(np.corrcoef(right[1:], right[:-1])[0, 1]) < 4 / np.sqrt(len(right))


def fourier_density(residuals, dt):
    """The step of `WITH_JUMPS` less its mean, from the characteristic function."""
    k = np.linspace(0, 14 / np.sqrt(min(dt, 0.5)), 3001)
    jumps = quad_vec(lambda u: np.expm1(-((1.2 * k * np.exp(-u)) ** 2) / 2), 0, dt)[0]
    characteristic = np.exp(k**2 * 0.25 * np.expm1(-2 * dt) / 2 + 0.4 * jumps)
    return simpson(characteristic * np.cos(np.outer(residuals, k)), x=k) / np.pi


@pytest.mark.parametrize(("dt", "jitter"), [(0.004, 0), (0.1, 0), (0.5, 0), (2, 0), (0.5, 1e-6)])
def test_the_density_with_jumps_is_the_fourier_density(dt, jitter, rng):
    values = recordings.record("ou", {**OU, "C": 0.25, "rate": 0.4, "size": 1.2}, 1500, dt, 4)
    steps = Transitions.of(values[:-1], values[1:], dt + jitter * rng.random(1499))
    expected = np.log(fourier_density(steps.x1 - steps.x0 * np.exp(-dt), dt))
    assert np.sqrt(np.mean((JumpDensity(WITH_JUMPS, steps).values - expected) ** 2)) < 0.005


@given(st.floats(-8, 4), st.floats(0.01, 1.5), st.floats(-1000, 1000))
def test_the_rounding_step_is_found_in_any_unit(log_unit, step, offset):
    unit, values = 10**log_unit, np.random.default_rng(5).normal(size=2000)
    rounded = (np.round(values / step) * step + offset) * unit
    assert rounding_step(rounded) == pytest.approx(step * unit, rel=1e-6)
    assert rounding_step((values + offset) * unit) == 0


@pytest.mark.parametrize("dt", [0.004, 0.5, 30])
def test_the_closed_form_of_jump_ou_is_that_density_at_any_mix_of_intervals(dt, rng):
    p, ends = km.process("jump_ou"), rng.normal(size=200)
    expected = np.log(fourier_density(ends - 0.3 * np.exp(-dt), dt))
    assert p.log_density(ends, 0.3, dt, **p.parameters) == pytest.approx(expected, abs=1e-4)
    mixed = p.log_density(
        np.tile(ends, 3), 0.3, np.repeat([dt, dt / 7, 3 * dt], 200), **p.parameters
    )
    assert mixed[:200] == pytest.approx(expected, abs=1e-3)
