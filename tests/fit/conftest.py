import numpy as np
import pytest
from scipy.signal import lfilter

import kmtoolkit as km


@pytest.fixture(scope="session")
def ou():
    """Draws an Ornstein-Uhlenbeck path of unit variance, so that C = a, without the toolkit."""

    def draw(n, a_dt, seed=0):
        kept, kicks = np.exp(-a_dt), np.random.default_rng(seed).standard_normal(n)
        kicks[1:] *= np.sqrt(1 - kept**2)
        return lfilter([1], [1, -kept], kicks)

    return draw


@pytest.fixture(scope="session")
def exact():
    """Makes a series whose readings are declared exact."""
    return lambda values, dt=None, **options: km.Series(values, dt, sensor=km.Sensor(), **options)
