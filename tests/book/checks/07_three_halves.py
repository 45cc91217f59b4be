import numpy as np

import kmtoolkit as km

CHANGES = {"a": 1.2, "b": 0.9, "C_weak": 0.02, "C_strong": 0.6, "x0": 1.6, "tau": 0.8}


def follow_the_markers_sit_on_the_theory(difference, estimates, weak):
    assert difference == 0
    for e in estimates:
        exact = km.coefficients(weak, e.x0, e.tau)
        assert all(np.nanmax(np.abs(e[k] - exact[k]) / e.errors[k]) < 4.5 for k in (1, 2))


def check_the_weight_of_the_tail(weak, strong, full):
    assert round(np.log10(np.exp(-1 / 0.02))) == -22
    assert abs(np.log10(km.stationary(weak).pdf(1e5) * 1e15) + 22) < 1.5
    assert np.isinf(km.coefficients(strong, 2, 1)[2]) and "infinite" in full.problems[0]


def follow_the_leak(steady, b, C_strong, N, a, strong, x0, tau, landed):
    assert np.isclose(steady.mean, (b - C_strong * N) / a, rtol=1e-4) and steady.mean < 0.95 * b / a
    expected = km.moments(strong.with_parameters(b=0), x0, tau, 1)[1]
    assert np.isclose(landed.mean(), expected, rtol=0.02)


def follow_the_readouts(C_weak, C_strong, strong, x0, tau, walled, readouts):
    (weakly,), (strongly,) = (readouts(C=C).values() for C in (C_weak, C_strong))
    eq35 = km.coefficients(strong, x0, tau, 2, "weak_noise")[2]
    boxed = km.coefficients(walled.with_parameters(C=C_strong, L=1e9), x0, tau, 2)[2]
    assert abs(weakly - 1) < 0.02 and np.isclose(strongly, boxed / eq35, rtol=0.01)
