import numpy as np

import kmtoolkit as km

CHANGES = {"a": 0.7, "C": 0.8, "noise": 0.3, "dt": 0.25, "n": 8000, "well_noise": 0.3}


def near(fit, truth):
    return all(
        abs(fit.values[name] - true) < 4 * fit.errors[name] < 0.5 * abs(true)
        for name, true in truth.items()
    )


def follow_the_three_cameras(cameras, measured, apparent_diffusion, taus, n):
    for name, sensor in cameras.items():
        assert np.allclose(measured[name], apparent_diffusion(taus, *sensor), rtol=8 / np.sqrt(n))


def follow_the_sum_of_three_errors(apparent_diffusion, C, a, fine):
    tau, sigma, share = 0.01, 0.005, 0.1
    assert np.isclose(
        apparent_diffusion(tau, sigma, share) / C,
        1 + sigma**2 / (C * tau) - share / 3 - a * tau / 2,
        atol=3e-4,
    )
    assert apparent_diffusion(fine, 0, 1).max() < 2 * C / 3


def follow_the_random_walk(sensors, dt, n):
    for y, predicted in sensors.values():
        assert np.isclose(np.mean(np.diff(y) ** 2) / (2 * dt), predicted, rtol=7 / np.sqrt(n))


def follow_the_double_well(well, seen, camera, blind, well_noise):
    theory = km.coefficients(well, seen.x0, 0.5, sensor=camera)
    exact = km.coefficients(well, seen.x0, 0.5)
    assert all(np.nanmax(np.abs(seen[k] - theory[k]) / seen.errors[k]) < 4.5 for k in (1, 2))
    assert np.nanmax(np.abs(seen[2] - exact[2]) / seen.errors[2]) > 4.5
    assert near(blind, well.parameters) and abs(blind.sensor.noise - well_noise) < 0.06


def follow_the_filter(by_hand, a, C, noise, fits, kalman, readings, truth):
    assert np.allclose(by_hand, [a, C, noise], rtol=0.3)
    known = fits["sensor known"]
    level = known.values["b"] / known.values["a"]
    loglik, m, v = kalman(readings - level, known.values["a"], known.values["C"], noise)
    assert abs(loglik - known.loglik) < 5  # The toolkit does not score the first reading.
    assert 0.94 < np.mean(np.abs(truth - level - m) < 2 * np.sqrt(v)) < 0.97


def follow_the_three_assumptions(fits, C, a):
    wrong, unknown, known = fits.values()
    assert wrong.values["C"] - C > 10 * wrong.errors["C"]
    assert near(unknown, {"a": a, "C": C}) and near(known, {"a": a, "C": C})
    assert known.errors["C"] < unknown.errors["C"]


def check_the_cost_of_doubt(errors):
    costs = [row["sensor unknown"] / row["declared exact"] for row in errors.values()]
    assert costs[0] < 1.2 and costs[-1] > 2
    assert [round(100 * ((np.sinh(u / 2) / (u / 2)) ** 2 - 1)) for u in (0.5, 1)] == [2, 9]


def follow_the_readouts(readouts, noise, a, C):
    shown = readouts(tau=0.01, sigma=noise, share=0)
    assert np.isclose(shown["τ / relaxation time"], 0.01 * a)
    assert np.isclose(shown["measured / true diffusion"], 1 + noise**2 / (0.01 * C), rtol=0.01)


def check_the_exercises(correlations, display_fit, a, C, thinned, careless):
    assert np.allclose(list(correlations.values()), [0, -1 / 7, 1 / 4], atol=0.03)
    assert near(display_fit, {"a": a, "C": C})
    assert km.diagnose(thinned).markov and careless.values["C"] - C > 3 * careless.errors["C"]
