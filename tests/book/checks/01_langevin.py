import numpy as np

import kmtoolkit as km

CHANGES = {"a": 2.0, "C": 0.3}


def check_the_estimator_by_hand(x0, drift, diffusion, estimate):
    assert round(x0[13], 1) == 0.9
    assert abs(drift[13] + 0.9) < 0.25 and abs(diffusion[13] - 0.5) < 0.05
    assert np.allclose(estimate.errors[1], np.sqrt(1 / (0.1 * estimate.counts)), rtol=0.2)


def follow_the_toolkit_agrees_with_the_hand(estimate, drift, diffusion):
    assert np.allclose(estimate[1], drift) and np.allclose(estimate[2], diffusion)


def check_the_bead(bead, reach):
    assert round(-100 * float(km.coefficients(bead, 1, 2)[1])) == 43
    assert np.isclose(km.stationary(bead).relaxation_time, 1)
    assert np.isclose(km.moments(bead, 2, 1.5)[1], 2 * np.exp(-1.5))
    assert round(float(km.stationary(bead).quantile(0.995)), 1) == reach


def follow_the_markers_sit_on_the_theory(estimates, bead, orders):
    for e in estimates:
        exact = km.coefficients(bead, e.x0, e.tau, orders)
        assert all(np.abs((e[k] - exact[k]) / e.errors[k]).max() < 4.5 for k in orders)


def follow_the_readouts(readouts, a):
    shown = readouts(tau=2, x0=2)
    assert shown["τ / relaxation time"] == 2 * a and shown["tangent D₁"] == -2 * a
    assert np.isclose(shown["chord D̃₁"], np.expm1(-2 * a), rtol=0.01)


def check_the_exercises(stream, fast, slow, slope, intercept):
    assert np.isclose(km.coefficients(stream, 0, 0.025)[2], 0.55)
    assert [np.count_nonzero(np.diff(np.sign(e[1]))) for e in (fast, slow)] == [3, 1]
    assert round(fast.x0[10], 1) == 0.6 and fast[1][10] > 0 > slow[1][10]
    assert abs(slope - 0.5) < 0.02 and abs(np.sqrt(intercept) - 0.1) < 0.005
