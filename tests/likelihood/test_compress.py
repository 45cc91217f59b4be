"""A reduced record must have the likelihood of the whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmtoolkit as km
from kmtoolkit._likelihood.observations import LARGE, Observations


@given(st.integers(0, 1000), st.floats(0.001, 5), st.floats(-9, 9))
def test_sums_of_quadratics_are_kept(seed, dt, exponent):
    values = km.simulate("ou", 6000, dt, rng=seed).values
    reduced = Observations(km.Series(values * 10**exponent, dt)).reduced
    x0, x1 = reduced.x0 / 10**exponent, reduced.x1 / 10**exponent
    assert reduced.count == pytest.approx(5999)
    assert (reduced.weights > 0).all()
    assert reduced.weights @ (x1 - x0) ** 2 == pytest.approx(np.sum(np.diff(values) ** 2), rel=2e-3)
    assert reduced.weights @ x0**2 == pytest.approx(np.sum(values[:-1] ** 2), rel=2e-3)


@pytest.mark.parametrize("dt", [0.01, 10])
def test_a_large_record_with_runs_and_gaps_keeps_its_likelihood(dt, rng):
    runs = km.simulate("feller", LARGE // 250, dt, paths=400, rng=0).values.copy()
    runs[rng.random(runs.shape) < 0.05] = np.nan
    fit = km.fit("feller", km.Series(runs, dt, sensor=km.Sensor()))
    x0, x1 = runs[:, :-1].ravel(), runs[:, 1:].ravel()
    kept = ~np.isnan(x0 + x1)
    exact = fit.process.log_density(x1[kept], x0[kept], dt, *fit.values.values()).sum()
    assert fit.count == kept.sum()
    assert fit.loglik == pytest.approx(exact, abs=0.5)
