from dataclasses import replace

import numpy as np

import kmtoolkit as km

CHANGES = {"growth": 0.8, "capacity": 2.0, "noise": 0.2, "interval": 1.5}


def follow_the_colony(
    colony, steady, capacity, noise, growth, theory, coefficient, grid, interval, fit
):
    assert colony.bounds == (0, np.inf)
    assert np.isclose(steady.mean, capacity * np.exp(-noise / (2 * growth)))
    assert np.isclose(steady.relaxation_time, 1 / growth, atol=1e-4)
    assert all(
        abs(fit.values[k] - v) < 4 * fit.errors[k] < 0.1 * v for k, v in colony.parameters.items()
    )
    assert np.allclose(theory[2], colony.evaluate(coefficient(2).expr, grid, interval), rtol=1e-5)


def check_the_text_makes_the_same_process(colony, grid):
    typed = km.model(drift="-r*x*log(x/K)", diffusion="s*x**2", **colony.parameters)
    assert np.allclose([typed.D1(grid), typed.D2(grid)], [colony.D1(grid), colony.D2(grid)])


def follow_the_readouts(readouts, interval, crossing, steady):
    shown = readouts(tau=interval)
    assert np.allclose(list(shown.values()), [crossing, steady.mean], rtol=0.01)


def check_the_fates(fragile, fates):
    assert km.boundaries(replace(fragile, drift=fragile.drift + 0.1))[0].kind == "regular"
    safe, doomed = fates.values()
    assert safe.min() > 0 and np.mean(doomed[:, -1] == 0) > 0.5 and not doomed[:4, -1].all()


def follow_disasters_lower_the_mean(struck, steady):
    simulated = km.simulate(struck, n=10_000, dt=1, rng=0).values.mean()
    assert np.isclose(km.stationary(struck).mean, simulated, rtol=0.04)
    assert km.stationary(struck).mean < 0.96 * steady.mean


def check_the_exercises(crossing, colony, zero, best, margin):
    assert round(100 * (1 - crossing)) == 12
    assert np.isclose(colony.evaluate(zero, 0, 2), crossing, atol=1e-3)
    assert best.process.name == "colony" and margin > 10
