import numpy as np

import kmtoolkit as km

CHANGES = {"a": -0.15, "b": 1.3, "C": 0.004, "tau": 3.0}


def misfit(process, estimate):
    """Root mean square distance of an estimate from the theory, in standard errors."""
    theory = km.coefficients(process, estimate.x0, estimate.tau, estimate.orders)
    scores = [(estimate[k] - theory[k]) / estimate.errors[k] for k in estimate.orders]
    return np.sqrt(np.nanmean(np.square(scores)))


def minima(values):
    return int(np.sum((values[1:-1] < values[:-2]) & (values[1:-1] < values[2:])))


def follow_figures_3_and_4(estimates, results, p):
    assert all(misfit(p, e) < 1.6 for e in estimates)
    assert all(misfit(p.with_parameters(C=noise), e) < 2 for noise, e in results.items())


def follow_the_formulas(remainders, pairs):
    assert set(remainders.values()) == {0}
    assert np.allclose(*np.transpose(pairs), rtol=1e-6, atol=0)


def check_the_dips(exact, p, x0):
    assert [minima(c[2]) for c in exact] == [minima(c[4]) for c in exact] == [2, 2, 2, 2, 1]
    assert [minima(km.coefficients(p.with_parameters(C=C), x0, 5)[2]) for C in (1e-4, 0.1)] == [
        3,
        1,
    ]


def check_the_numbers_in_the_text(well, p, printed, path_end):
    shares = [km.coefficients(p.with_parameters(C=C), 0.5, 5)[1] / -0.1 for C in (0.01, 0.1)]
    assert [round(100 * float(share)) for share in shares] == [41, 83]
    assert round(well, 3) == 0.316
    faint = p.with_parameters(C=1e-4)
    top, corrected = (km.coefficients(faint, 0.0, 5, method=m)[2] for m in ("auto", "weak_noise"))
    assert round(100 * (1 - printed(0.0, 5, 1e-4)[2] / top)) == 41
    assert round(100 * (corrected / top - 1)) == 2
    assert km.coefficients(faint, 0.3, 5)[2] > (path_end(0.3, 5) - 0.3) ** 2 / 10


def check_the_two_errors_have_opposite_signs(p, printed):
    q = p.with_parameters(C=0.01)
    true, corrected = (km.coefficients(q, 0.0, 5, method=m)[2] for m in ("auto", "weak_noise"))
    paper = printed(0.0, 5, 0.01)[2]
    assert paper < corrected and true < corrected and abs(paper - true) < corrected - true


def follow_the_readouts(readouts, C, a, well, p):
    shown = readouts(tau=30, C=C)
    assert np.isclose(shown["|a| τ"], 30 * abs(a))
    predicted = np.sqrt(C * np.expm1(-60 * a) / -a) / well
    assert np.isclose(shown["its first-order prediction"], predicted, rtol=0.01)
    assert np.isclose(shown["true spread from the hilltop"], km.stationary(p).std / well, rtol=0.03)


def follow_exact_and_corrected_are_one_process(explorer):
    curves = {mark.label: mark.y for mark in explorer.scene(tau=1).panels[1].marks}
    assert np.allclose(curves["corrected"], curves["exact"], rtol=0.01)


def check_the_exercises(fitted, rates):
    assert abs(fitted[1e-4][0] + 0.1) < 0.01 < abs(fitted[1e-3][0] + 0.1) and fitted[1e-2][0] > 0
    assert 0.3 < 1 - rates[-1] / rates[0] < 0.4 and rates[4] / rates[-1] < 1.05
