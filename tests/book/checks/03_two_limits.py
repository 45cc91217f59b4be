import numpy as np

import kmtoolkit as km

CHANGES = {"tau": 0.5, "a": -1.2, "b": 0.9, "C": 0.4}


def follow_the_impostors(machine, travel, tau, lottery):
    assert np.allclose(machine[2], travel, atol=0.01)
    assert np.allclose(tau * lottery[1], -lottery.x0, atol=0.12)


def follow_shuffling_gives_the_independence_limit(well, mixed, tau, in_order):
    limit = km.coefficients(well, mixed.x0, tau, method="independent")
    truth = km.coefficients(well, in_order.x0, tau)
    for k in (1, 2):
        assert np.abs((mixed[k] - limit[k]) / mixed.errors[k]).max() < 4.5
        assert np.abs((in_order[k] - truth[k]) / in_order.errors[k]).max() < 4.5


def follow_the_stationary_density(a, b, C, well, grid):
    doubled = km.process("cubic", a=2 * a, b=2 * b, C=2 * C)
    density = km.stationary(well).pdf(grid)
    assert np.allclose(km.stationary(doubled).pdf(grid), density)
    shape = np.exp(-(a * grid**2 / 2 + b * grid**4 / 4) / C)
    assert np.allclose(density / density.max(), shape / shape.max())


def check_what_is_forgotten(well, quiet, slide, waits):
    for C, tau in ((0.2, 100), (1, 10)):
        assert abs(km.moments(well.with_parameters(C=C), 1, tau)[1]) < 0.01
    low, high = km.coefficients(quiet, [1, 0], 2)[2] / 0.025
    assert 0 < low < 1 and 3 < high < 10
    assert km.moments(quiet, 1, 100)[1] > 0.95
    assert np.allclose(slide, 1 / np.sqrt(1 + 3 * np.exp(-2 * waits)))


def follow_the_readouts(a, b, C, readouts):
    slowest = km.stationary(km.process("cubic", a=a, b=b, C=C)).relaxation_time
    assert np.isclose(readouts(tau=5, C=C)["τ / relaxation time"], 5 / slowest, rtol=0.01)


def check_the_exercises(third, predicted, ratios, line, parabola):
    assert np.all(np.abs(third[3] - predicted) < 4.5 * third.errors[3])
    raw, corrected = ratios[0.05]
    assert 7 < raw[2] < 8 and np.abs(corrected - 1).max() < 0.25
    assert ratios[2][1].max() < 0.5
    assert np.allclose(line, [-2, 6], atol=0.05) and np.allclose(parabola, [1, 0, 0.25], atol=0.03)
