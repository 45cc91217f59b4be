"""Each newer plugin is fitted to series that the toolkit did not simulate."""

import numpy as np
import pytest

import kmtoolkit as km

# The true values, the interval, a start, and the drift and noise amplitude written out again.
CASES = {
    "gbm": ({"mu": 0.3, "sigma": 0.5}, 0.2, 50.0, lambda x: (0.3 * x, 0.5 * x)),
    "ckls": (
        {"a": 0.8, "b": 0.04, "C": 0.125, "gamma": 1.1},
        0.5,
        0.05,
        lambda x: (0.04 - 0.8 * x, 0.5 * x**1.1),
    ),
    "jacobi": (
        {"a": 2.0, "b": 1.3, "B": 0.2},
        0.3,
        0.6,
        lambda x: (1.3 - 2 * x, np.sqrt(0.4 * x * (1 - x))),
    ),
    "double_well": (
        {"a": -1.0, "b": 0.04, "m": 120.0, "h": -0.4, "C": 8.0},
        0.5,
        120.0,
        lambda x: (-0.4 + (x - 120) - 0.04 * (x - 120) ** 3, 4.0),
    ),
}


def euler(start, dt, equation, rng, paths=400, n=25, steps=200):
    x, kept = np.full(paths, start), []
    for _ in range(n):
        for _ in range(steps):
            drift, noise = equation(x)
            x = x + drift * dt / steps + noise * np.sqrt(dt / steps) * rng.standard_normal(paths)
        kept.append(x)
    return km.Series(np.transpose(kept), dt=dt, sensor=km.Sensor())


@pytest.mark.parametrize("name", CASES)
def test_a_fit_recovers_the_values(name, rng):
    true, dt, start, equation = CASES[name]
    found = km.fit(name, euler(start, dt, equation, rng))
    for key, value in true.items():
        assert abs(found.values[key] - value) < 4 * found.errors[key] < abs(value), found


def test_a_model_from_text_is_fitted_without_values_to_start_from(rng):
    true, dt, start, equation = CASES["ckls"]
    typed = km.model("kappa*(theta - x)", "sigma^2*x^(2*gamma)/2")
    found = km.fit(typed, euler(start, dt, equation, rng))
    for key, value in {"kappa": 0.8, "theta": 0.05, "sigma": 0.5, "gamma": true["gamma"]}.items():
        assert abs(found.values[key] - value) < 4 * found.errors[key] < abs(value), found
