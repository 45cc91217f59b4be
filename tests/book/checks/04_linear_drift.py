import numpy as np

import kmtoolkit as km

CHANGES = {"a": 0.3, "b": 1.5, "C": 0.1, "B": 0.3, "dt": 2.5}


def follow_one_drift_for_every_noise(systems, b, a, waits):
    x0 = np.array([1, 5])
    for p in systems.values():
        assert np.allclose(km.coefficients(p, x0, 4)[1], (x0 - b / a) * np.expm1(-4 * a) / 4)
        covariance = km.stationary(p).std ** 2 * np.exp(-a * waits)
        assert np.allclose(km.correlation(p, waits), (b / a) ** 2 + covariance)


def follow_the_inversion(rate, found, a, scatter, relative_error, taus):
    assert np.isclose(rate, found[0].values["a"])
    assert all(abs(r.values["a"] - a) < 4 * r.errors["a"] for r in found)
    assert found[0].errors["a"] < found[1].errors["a"] < found[2].errors["a"] < 0.1 * a
    assert np.allclose(scatter, relative_error(a * taus, 2000), rtol=0.2)


def check_the_numbers_in_the_text(s, a_tau, relative_error, too_slow, wild):
    assert round(100 * (1 - np.exp(-2)) / 2) == 43 and 0.3 < 1 - s / 0.5 < 0.42
    assert round(a_tau[relative_error(a_tau, 1).argmin()], 1) == 0.8
    assert round(100 * (1 + np.expm1(-0.8) / 0.8)) == 31 and round(np.log(100) / 2, 1) == 2.3
    assert np.isnan(too_slow.values["a"]) and too_slow.problems
    assert np.isclose(wild[1], -0.86682, atol=1e-4)


def follow_the_readouts(readouts, a):
    shown = readouts(tau=2, pairs=10**5)
    low, high = map(float, shown["a is"].split(" to "))
    assert shown["τ / relaxation time"] == 2 * a and 0.97 * a < low < a < high < 1.03 * a


def follow_the_band_gets_thinner_on_fixed_axes(explorer):
    panels = [explorer.scene(tau=tau).panels[0] for tau in explorer.sliders["tau"].values]
    bands = [mark for panel in panels for mark in panel.marks if mark.label == "measurement"]
    assert len({panel.ylim for panel in panels}) == 1
    assert np.all(np.diff([(band.other - band.y)[0, 0] for band in bands]) < 0)


def check_the_exercises(once, twice, needed, apparent):
    assert abs(once * (1 - once) - twice) < 0.01
    assert min(needed, key=needed.get) == 8 and min(needed, key=lambda d: d * needed[d]) == 1
    assert apparent[0.5] > 1.4 * apparent[200] and abs(apparent[200] / apparent[400] - 1) < 0.01
