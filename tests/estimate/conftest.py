import numpy as np
import pytest
from scipy.signal import lfilter


@pytest.fixture
def ou(rng):
    """Exact samples of dx = -x dt + sqrt(2) dW, made without the toolkit."""

    def sample(n, dt):
        decay = np.exp(-dt)
        kicks = rng.normal(size=n) * np.sqrt(1 - decay**2)
        kicks[0] = rng.normal()
        return lfilter([1], [1, -decay], kicks)

    return sample
