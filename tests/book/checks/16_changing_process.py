import numpy as np

CHANGES = {"a": 0.4, "C": 1.5, "amplitude": 5.0, "warming": 3.0, "years": 6}


def follow_the_ignored_season(readouts, a, naive):
    shown = readouts()
    assert shown["true rate"] == a and naive.values["a"] < a / 3
    assert np.isclose(shown["apparent rate"], naive.values["a"], rtol=0.25)


def check_the_numbers_in_the_text(C, a, amplitude, readouts):
    assert (
        np.isclose((C / a) / (C / a + amplitude**2 / 2), 1 / 9) and round(1 / np.tanh(a / 2)) == 8
    )
    assert readouts(period=5)["apparent rate"] > 2 * a


def follow_the_baseline(fit, warming, amplitude, honest_error, z, a, C):
    (rise, rise_error), (swing, swing_error) = fit.baseline.parts().values()
    assert abs(rise - warming) < 4 * rise_error and abs(swing - 2 * amplitude) < 4 * swing_error
    assert np.isclose(rise_error, honest_error, rtol=0.25) and np.isclose(
        -np.log(z), fit.values["a"], rtol=0.03
    )
    assert all(
        abs(fit.values[k] - v) < 4 * fit.errors[k] < 0.4 * v for k, v in {"a": a, "C": C}.items()
    )


def follow_the_falling_rate(joint, rates):
    assert joint.differ
    for part, true in zip(joint.values(), rates.reshape(5, -1).mean(axis=1), strict=True):
        assert abs(part.values["a"] - true) < 4 * part.errors["a"] < 0.6 * true


def check_the_random_walks(verdicts):
    assert all(d.baseline is None and "wandering" in d.findings for d in verdicts)


def check_the_carbon_dioxide(keeling, degrees):
    (rise, rise_error), (swing, swing_error) = keeling.baseline.parts().values()
    assert (round(rise), round(swing, 1), round(keeling.sensor.noise, 1)) == (56, 6.4, 0.3)
    assert max(rise_error / rise, swing_error / swing) < 0.025
    assert degrees[5].values["a"] > 1.5 * degrees[2].values["a"] and 0.5 < keeling.values["a"] < 4


def check_the_exercises(factor, steady, alarm, a):
    assert abs(factor - 4 / 7) < 0.06 and not steady.differ
    assert all(0.06 < part.errors["a"] / a < 0.15 for part in steady.values())
    assert alarm.p_values["C"] < 0.01 < alarm.p_values["a"]
