from pathlib import Path

import numpy as np
import pandas as pd

import kmtoolkit as km

MYSTERY = Path(__file__).parents[3] / "book/chapters/mystery.csv"
CHANGES = {
    "FILE": str(MYSTERY),
    "MISSING": None,
    "LOG": True,
    "NOISE": 0,
    "EXPOSURE": 0,
    "CANDIDATES": ["ou", "feller"],
}


def check_the_sample_is_recovered(s, best, truth, r):
    assert (s.dt, best.name) == (1, "feller") and abs(best.sensor.noise - 0.1) < 0.03
    assert all(
        abs(best.values[k] - v) < 4 * best.errors[k] < 0.3 * v for k, v in truth.parameters.items()
    )
    x = np.linspace(1.3, 3, 7)
    assert np.allclose(r.drift(x), truth.D1(x), atol=0.04)
    assert np.allclose(r.diffusion(x), truth.D2(x), rtol=0.15)


def follow_the_file_can_be_read_again(path, s):
    assert len(pd.read_csv(path)) == len(s)


def follow_the_settings(best, CANDIDATES, s, NOISE, EXPOSURE, readouts):
    assert best.name in CANDIDATES and s.sensor == km.Sensor(NOISE, EXPOSURE)
    assert readouts(lag=4)["τ"] in (4, "4 day")


def check_the_advice_holds_for_irregular_times():
    times = np.array([0, 1, 2.5, 2.7, 6])
    s = km.Series([1, 2, 3, 2, 1], times=times)
    assert np.array_equal(s.with_values(np.log(s.flat)).flat_times, times)
