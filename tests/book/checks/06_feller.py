import numpy as np

import kmtoolkit as km

CHANGES = {"a": 0.2, "b": 1.2, "B": 0.3, "tau": 4.0}


def check_the_numbers_in_the_text(fourth, p, differences):
    assert (fourth[4] / fourth.errors[4]).min() > 10
    assert round(np.exp(-20) * 1e9) == 2 and round(1 - np.exp(-0.5) ** 2, 3) == 0.632
    assert np.allclose([km.stationary(p).mean, km.stationary(p).std], [10, 5])
    scan = np.arange(1, 31)
    peaks = scan[np.argmax([km.coefficients(p, [10, 25], time, 4)[4] for time in scan], axis=0)]
    assert list(peaks) == [8, 15]
    assert differences == [0, 0, 0, 0]


def follow_the_cumulants_and_the_exact_rule(by_hand, start, tau, drawn, exact):
    expected = [exact[k] for k in (2, 3, 4)]
    assert np.allclose(by_hand(start, tau), expected) and np.allclose(drawn, expected, rtol=0.05)


def check_equations_30_and_31_as_written(a, tau, start, b, B, exact):
    z, x0, (b1, b2, b3) = np.exp(-a * tau), start, b + B * np.arange(1, 4)
    y, q = 1 - z, b2 * (b3 * z - 2 * b1) * z + b * b1
    third = -(x0**3) + b * b1 * b2 / a**3 + 3 * (b - b2 * z) / (a * y) * (x0**2 - b1 * x0 / a)
    fourth = x0**4 + b * b1 * b2 * b3 / a**4 + 6 * q * (x0 / (a * y)) ** 2
    fourth -= 4 * (b - b3 * z) / (a * y) * (x0**3 + b1 * b2 * x0 / a**2)
    assert np.allclose([y**3 * third / 6, y**4 * fourth / 24], [tau * exact[3], tau * exact[4]])


def follow_figures_1_and_2(estimates, strengths, results, p):
    pairs = [(p, e) for e in estimates]
    pairs += [
        (p.with_parameters(B=B), e) for B, (e, _) in zip(strengths, results.values(), strict=True)
    ]
    for process, e in pairs:
        theory = km.coefficients(process, e.x0, e.tau, e.orders)
        assert all(np.nanmax(np.abs(e[k] - theory[k]) / e.errors[k]) < 4.5 for k in e.orders)


def check_the_forms_in_stationary_moments(p, from_histogram):
    steady, z = km.stationary(p), np.exp(-0.5)
    quantiles = steady.quantile((np.arange(20_000) + 0.5) / 20_000)
    true = km.coefficients(p, 14, 5, (1, 2, 3, 4))
    assert np.allclose(from_histogram(quantiles, z, 5, 14), [true[2], true[4]], rtol=3e-3)
    third = (1 - z) ** 3 * steady.moment(3, 14) + 6 * z * (1 - z) ** 2 * 0.25 * 14 * (125 - 140)
    assert np.allclose([(1 - z) * (10 - 14) / 5, third / 30], [true[1], true[3]])
    assert np.isclose(steady.moment(3), 2.5**3 * 4 * 5 * 6)


def follow_the_readouts(readouts, b, a, p):
    shown = readouts(tau=5, x0=b / a)
    assert shown["τ / relaxation time"] == 5 * a
    assert np.isclose(shown["D̃₄"], km.coefficients(p, b / a, 5, 4)[4], rtol=0.01)


def check_only_the_first_series_has_jumps(at_zero, found):
    assert at_zero["first"] > 0.5 * found["first"][0]
    assert abs(at_zero["second"]) < 0.15 * found["second"][0]
