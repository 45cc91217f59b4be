import numpy as np

import kmtoolkit as km

CHANGES = {"h": 2.0, "n_soft": 0.6, "n_stiff": 2.5, "C": 0.5, "tau": 0.7}


def follow_the_formulas(pairs):
    assert np.allclose(*np.transpose(pairs), rtol=1e-6, atol=0)


def follow_the_markers_sit_on_the_theory(estimates, noisy):
    for n, e in estimates.items():
        theory = km.coefficients(noisy.with_parameters(n=n), e.x0, e.tau)
        assert np.sqrt(np.nanmean(np.square((e[1] - theory[1]) / e.errors[1]))) < 1.7


def check_the_apparent_exponent(noisy, exponent, grid):
    for n in (0.5, 3):
        near = km.coefficients(noisy.with_parameters(n=n), [0.01, 0.02], 0.3)[1]
        assert abs(np.log2(near[1] / near[0]) - 1) < 0.01
    peaks = [exponent(km.coefficients(noisy, grid, tau, 1)[1]).max() for tau in (0.3, 0.1, 0.02)]
    assert np.round(peaks, 1).tolist() == [1.7, 2.3, 2.8]


def follow_the_readouts(units, n_stiff, h, readouts):
    length, time = units(n_stiff)
    crossover = (h * 0.3 * time) ** (1 / (1 - n_stiff))
    assert np.isclose(readouts()["crossover / ℓ"], crossover / length, rtol=0.01)


def follow_the_units_remove_h_and_C(explorer, grid):
    curves = {mark.label: mark.y[0] for mark in explorer.scene(n=2).panels[0].marks}
    unit = km.process("power_drift", h=1, n=2, C=1)
    assert np.allclose(curves["exact"], -km.coefficients(unit, grid, 0.3)[1], rtol=1e-3)


def check_the_exercises(slopes):
    assert round(slopes[0], 1) == 1.6 and slopes[0] > slopes[1] > slopes[2] > 1
