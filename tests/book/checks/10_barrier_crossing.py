import numpy as np

import kmtoolkit as km

CHANGES = {"a": -0.12, "b": 1.1, "C": 8e-4}


def follow_the_counted_rate(k, rates, error):
    assert abs(2 * k - rates[0]) < 4 * 2 * error < rates[0] / 2


def follow_the_approximations(heights, integral, spectrum, kramers, levels):
    high = heights >= 1
    assert np.all(np.abs(integral / spectrum[:, 0] - 1)[high] < 0.2)
    assert np.all(np.abs(kramers(levels) / spectrum[:, 0] - 1)[high] < 0.2)
    assert np.all(integral < spectrum[:, 0])


def check_the_numbers_in_the_text(p, rates, trapped, start, shares):
    assert round(2 * km.stationary(p.with_parameters(C=1e-4)).relaxation_time / 5000, -7) == 6.5e8
    assert round(rates[1] / rates[0], -1) == 300
    assert trapped.values.min() > 0
    assert round(start, 2) == 0.3 and 0.97 < shares[0] < 1 and round(float(shares[1]), 1) == 0.5


def check_the_papers_two_numbers(table):
    assert round(table[0.1][1], 4) == 0.2431 and round(table[0.1][3], 4) == 0.3704
    assert np.isclose(table[1e-4][1], table[1e-4][3], rtol=1e-5, atol=0)
    assert round(table[1e-4][3] * 1e13) == 6 and table[1e-4][0] > 1e8


def follow_the_readouts(readouts, a, b, C, rates):
    shown = readouts(tau=100)
    assert np.isclose(shown["ΔU / C"], a**2 / (4 * b * C), rtol=0.01)
    assert np.allclose([shown["λ₁ τ"], shown["λ₂ τ"]], 100 * rates[:2], rtol=0.01)


def check_the_exercises(ratios, weakest, seen, steady):
    assert ratios[10] < 0.2 and abs(ratios[2000] - 1) < 0.05
    assert weakest[1e8] > weakest[1e6] / 2
    assert round(seen) == 5 and round(steady.autocorrelation(200), 2) == 0.99
