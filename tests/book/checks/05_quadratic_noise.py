import numpy as np

import kmtoolkit as km

CHANGES = {"a": 1.5, "b": 2.0, "variance": 0.3, "tau": 0.8, "A": 0.15, "C": 0.4}


def follow_the_three_share_a_mean_and_a_variance(trio, b, a, variance):
    for steady in map(km.stationary, trio.values()):
        assert np.allclose([steady.mean, steady.std**2], [b / a, variance])


def check_the_printed_equations(differences, ladder, values, moments):
    assert differences == {24: 0, 27: 0, 29: 0}
    assert np.allclose(ladder(2.0, 0.7, **values), [moments[k] for k in (1, 2, 3, 4)])


def follow_the_markers_sit_on_the_theory(estimates, p, orders):
    for e in estimates:
        exact = km.coefficients(p, e.x0, e.tau, orders)
        assert all(np.abs((e[k] - exact[k]) / e.errors[k]).max() < 4.5 for k in orders)


def follow_the_tail(p, a, C):
    for ratio in (0.2, 1):
        x = np.array([0, 1, 100, 1000])
        density = km.stationary(p.with_parameters(A=ratio * a)).pdf(x)
        assert np.isclose(np.log10(density[3] / density[2]), -2 - 1 / ratio, atol=0.01)
        assert np.isclose(density[0] / density[1], (1 + ratio * a / C) ** (1 + 1 / (2 * ratio)))


def check_a_third_of_the_limit(p):
    q = p.with_parameters(A=0.99)
    true, limit = (km.coefficients(q, 0, 20, 2, method)[2] for method in ("exact", "independent"))
    assert round(limit / true) == 3


def follow_the_readouts(readouts, a):
    shown = readouts(tau=2, A=0.9 * a)
    assert list(shown.values()) == [2 * a, "settles", "grows for ever"]
    assert readouts(A=0.3 * a)["⟨x⁴⟩"] == "settles"
