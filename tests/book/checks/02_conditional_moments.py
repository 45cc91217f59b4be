from math import factorial

import numpy as np
import sympy as sp

import kmtoolkit as km

CHANGES = {"a": -0.2, "b": 1.2, "C": 0.005, "start": 0.35}


def check_the_double_well(well, total, mean):
    assert round(0.1**0.5, 2) == 0.32 and np.isclose(well.D1(0.1**0.5, 1), -0.2)
    assert abs(total - mean[1]) < 1e-6
    assert np.isclose(km.moments(well, 0.3, 5)[1], 0.285739, atol=1e-6)


def check_the_moments_of_the_spring():
    spring = km.moments(km.process("ou", a=2, b=0, C=3), 1.5, 0.4)
    assert np.isclose(spring[1], 1.5 * np.exp(-0.8))
    assert np.isclose(spring[2], 2.25 * np.exp(-1.6) + 1.5 * (1 - np.exp(-1.6)))


def check_the_series_by_hand(well, grid, truth_and_sums):
    for tau, terms in ((1, 40), (3, 40), (5, 10)):
        c = km.coefficients(well, grid, tau, orders=1, method="series", terms=terms)
        assert np.allclose(truth_and_sums(tau)[1][terms - 1, :-1], c[1], rtol=1e-4, atol=1e-10)


def check_the_series_turns_sooner_at_long_waits_and_far_out(points, truth_and_sums):
    errors = {t: np.abs(truth_and_sums(t)[1] - truth_and_sums(t)[0]) for t in (2, 3, 5)}
    assert errors[2][:, -1].argmin() > errors[3][:, -1].argmin() >= errors[5][:, -1].argmin()
    assert abs(points[errors[3][9].argmax()]) > 0.4
    assert errors[5][39, -1] > 1000 * errors[5][9, -1]


def follow_the_releases(releases, well, grid):
    for tau in (1, 5):
        moved = (releases[:, tau] - releases[:, 0]).reshape(13, 2000)
        for k in (1, 2):
            sample = moved**k / (k * tau)
            gap = sample.mean(axis=1) - km.coefficients(well, grid[::5], tau)[k]
            assert np.all(np.abs(gap) < 4.5 * sample.std(axis=1) / np.sqrt(2000))


def check_the_routes_up_and_down(adjoint):
    x, (b, C) = km.x, sp.symbols("b C")
    powers = [x**2]
    for _ in range(9):
        powers.append(adjoint(powers[-1], -b * x**3, C))
    assert powers[2] == 8 * b**2 * x**6 - 24 * b * C * x**2
    assert powers[3] == -48 * b**3 * x**8 + 288 * b**2 * C * x**4 - 48 * b * C**2
    for m, power in enumerate(powers[1::2]):
        term = (-1) ** m * power.subs({x: 0, b: 1, C: 1}) / factorial(2 * m + 1)
        assert term >= (2 * m + 2) * factorial(m) * 2**m


def follow_the_readouts(readouts, well, a, b, total, mean, start):
    shown = readouts(tau=1, terms=6)
    assert np.isclose(shown["τ / relaxation time within a well"], -well.D1(np.sqrt(-a / b), 1))
    assert abs(total - mean[1]) < 1e-3
    first_term = readouts(tau=2, terms=1)[f"error at x₀ = {start:g}"]
    assert np.isclose(
        first_term, abs(well.D1(start) - km.coefficients(well, start, 2)[1]), rtol=0.01
    )


def check_the_cut_ladder(cut, well):
    assert abs(cut.y[0, 1] / 0.285739 - 1) < 0.01
    assert abs(cut.y[0, 2] / km.moments(well, 0.3, 50)[1] - 1) > 0.2
