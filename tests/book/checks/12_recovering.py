import numpy as np

import kmtoolkit as km

CHANGES = {"a": -0.12, "b": 1.3, "C": 0.003, "tau": 10.0, "samples": 8000}


def follow_the_fit_by_hand_and_by_the_toolkit(counts, samples, by_hand, fit, truth):
    assert counts.sum() == samples - 1
    assert np.allclose(by_hand, list(fit.values.values()), rtol=0.03)
    assert all(
        abs(fit.values[k] - v) < 4 * fit.errors[k] < 0.2 * abs(v)
        for k, v in truth.parameters.items()
    )


def check_the_naive_fit_and_the_two_times(fit, naive, record, a, b, C, truth):
    assert not fit.problems
    assert (np.array(naive(record)) / [a, b, C] < 0.5).all()
    assert np.isclose(-1 / truth.D1(np.sqrt(0.1), derivative=1), 5)
    assert round(km.stationary(truth).relaxation_time, 1) == 53.4


def check_the_fits_as_the_interval_grows(
    lost, found, told, naive, records, fits, C, speeds, profiles
):
    assert lost == [400, 1000] and all(fits[dt].lower_bounds["b"] < 1 for dt in lost)
    assert (np.abs(found[:, 0] - 1) < 4 * found[:, 1]).all()
    assert 5 <= told[found[:, 1].argmin()] <= 50 and naive(records[5])[1] < 0.6
    assert fits[0.05].errors["b"] > 0.08 and fits[0.05].errors["C"] < 0.012 * C
    assert np.isclose(speeds[profiles[150].argmax()], 1) and np.ptp(profiles[400][4:]) < 1.5


def follow_the_reconstruction(well, free_form, C):
    places = well * np.array([-1.3, -0.6, 0.6, 1.3])
    assert np.abs(free_form.diffusion(well * np.array([-1, 0, 1])) / C - 1).max() < 0.1
    assert list(np.sign(free_form.drift(places))) == [1, -1, 1, -1]


def follow_the_readouts(readouts, a, b, C):
    shown = readouts(tau=20)
    slowest = km.stationary(km.process("cubic", a=a, b=b, C=C)).relaxation_time
    assert np.isclose(shown["τ / relaxation time"], 20 / slowest, rtol=0.01)
    assert np.isclose(float(shown["fitted b"].split()[0]), b, rtol=0.15)


def check_the_exercises(rate, noise, centred, regular, scattered, times, wrong, C):
    assert np.allclose([rate, noise], [centred.values["a"], centred.values["C"]], rtol=1e-3)
    assert regular.independent
    assert abs(scattered.values["a"] - 0.1) < 4 * scattered.errors["a"] < 0.05
    assert 0.08 < np.mean(np.diff(times) < 10) < 0.11
    assert wrong.rejected and 0.6 < wrong.values["C"] / C < 0.72
    assert C - wrong.values["C"] > 10 * wrong.errors["C"]
