import numpy as np

import kmtoolkit as km


def check_slow_sampling_shows_one_valley(p, x, series, readouts):
    assert np.allclose(30 * km.coefficients(p, x, 30)[1], -x, atol=0.02)
    assert [readouts(tau=tau)["valleys seen"] for tau in (0.05, series.dt)] == [2, 1]


def check_the_fit_finds_both(p, fit):
    assert all(abs(fit.values[k] - v) < 4 * fit.errors[k] < 0.1 for k, v in p.parameters.items())
