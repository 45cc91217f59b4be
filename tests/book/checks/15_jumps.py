import math

import numpy as np

import kmtoolkit as km

CHANGES = {"a": 0.8, "C": 0.2, "rate": 0.5, "size": 1.0, "dt": 0.2, "n": 6000}


def follow_the_coefficients(jumping, C, rate, size, x0, dt, smooth, estimate):
    intrinsic = km.coefficients(jumping, 0, 1, (2, 4, 6), "intrinsic")
    assert np.allclose(
        [intrinsic[k] for k in (2, 4, 6)],
        [C + rate * size**2 / 2, rate * size**4 / 8, rate * size**6 / 48],
    )
    assert np.allclose(km.coefficients(jumping, x0, dt)[2], km.coefficients(smooth, x0, dt)[2])
    theory = km.coefficients(jumping, estimate.x0, dt, (2, 4))
    assert all(
        np.sqrt(np.nanmean(((estimate[k] - theory[k]) / estimate.errors[k]) ** 2)) < 2
        for k in (2, 4)
    )


def check_the_opening_figure(fourth, rate, size, smooth):
    ratio = fourth["with jumps"] / fourth["without"]
    assert ratio[0] > 30 and ratio[-1] < 1.5
    assert round(rate * size**4 / (4 * smooth.parameters["C"] ** 2), 1) == 0.7


def check_the_usual_method(by_hand, rate, size):
    assert all(
        np.allclose(by_hand["with jumps", tau], [rate, size], rtol=0.3) for tau in (0.005, 0.25)
    )
    assert all(
        np.isclose(by_hand["without", tau][0] * tau, 1, rtol=0.05) for tau in (0.005, 0.25, 4)
    )
    assert by_hand["with jumps", 4][0] < rate / 2


def follow_the_density_and_the_readouts(step_density, rate, size, jumping, readouts, a):
    y = np.linspace(-12, 12, 1201)
    density = step_density(y, 0.5, rate, size)
    moments = km.moments(jumping, 0, 0.5, (2, 4))
    assert np.allclose(
        [np.trapezoid(density * y**k, y) for k in (0, 2, 4)], [1, moments[2], moments[4]], rtol=1e-3
    )
    assert np.allclose(
        list(readouts(tau=0.5).values()), [a / 2, rate / 2, moments[4] / moments[2] ** 2], rtol=0.01
    )


def follow_the_fits(fits, C, rate, size, innocent):
    for f in fits.values():
        assert all(
            abs(f.values[k] - v) < 4 * f.errors[k] < 1.5 * v
            for k, v in {"C": C, "rate": rate, "size": size}.items()
        )
    assert innocent.best.name == "ou"


def follow_the_impostors(bics, glitches):
    assert bics["ou"] - 50 > bics["jump_ou"] > bics["hull_white"] + 50
    assert not glitches.jumps and list(glitches.faulty) == [500, 1500, 2500]


def check_the_oil_price(calm, jumpy, oil, changes):
    assert calm.bic - jumpy.bic > 500 and any(
        "spells" in sentence for sentence in jumpy.differences
    )
    assert str(oil.dates[1:][changes.argmin()].date()) == "1991-01-17"
    assert round(1 / (math.erfc(4 / np.sqrt(2)) * 252), -1) == 60


def check_the_exercises(kurtosis, steady, levels, counted, rate):
    assert np.isclose(kurtosis, steady.moment(4) / steady.moment(2) ** 2, rtol=1e-3)
    assert levels[1] > 1.3 * levels[0] and counted < rate / 10
