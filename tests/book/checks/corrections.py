import numpy as np

import kmtoolkit as km


def check_the_corrected_equation_43(D, corrected_43, printed_43):
    for n, x0, tau in ((0.5, 1, 4), (2, -1, 2)):
        true = D(km.process("power_drift", h=1, n=n), 1, x0, tau, "deterministic")
        assert np.isclose(corrected_43(n, x0, tau), true)
        assert abs(printed_43(n, x0, tau) - true) > 0.2


def check_the_numbers_quoted_for_equation_50(integral_50, cubic):
    assert round(1e13 * 1e-4 / integral_50(1e-4)) == 6
    assert round(0.1 / integral_50(0.1, 4.2), 4) == 0.2448
    assert (
        round(km.stationary(cubic.with_parameters(C=0.1)).rates(1)[0] * integral_50(0.1) / 0.1, 1)
        == 1.5
    )
