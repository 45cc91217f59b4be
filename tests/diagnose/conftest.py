import numpy as np
import pytest
from scipy.signal import lfilter

import kmtoolkit as km


@pytest.fixture
def autoregression(rng):
    """Makes n values that follow these weights, from Gaussian kicks unless others are given."""

    def make(n, *weights, kicks=0.0):
        all_kicks = np.append(rng.normal(size=2000), rng.normal(size=n) + kicks)
        return lfilter([1.0], [1.0, *(-w for w in weights)], all_kicks)[-n:]

    return make


@pytest.fixture
def ou(rng):
    """Makes n exact samples, `tau` apart, of a process with unit variance and unit rate."""

    def make(n, tau):
        kicks = rng.normal(size=n)
        kicks[1:] *= np.sqrt(-np.expm1(-2 * tau))
        return lfilter([1.0], [1.0, -np.exp(-tau)], kicks)

    return make


@pytest.fixture
def with_jumps(rng, ou):
    """Adds Poisson jumps, each of which decays for the rest of its interval."""

    def make(n, tau):
        at = np.repeat(np.arange(n), rng.poisson(0.3 * tau, n))
        jumps = 3 * rng.normal(size=len(at)) * np.exp(-tau * rng.random(len(at)))
        return ou(n, tau) + lfilter([1.0], [1.0, -np.exp(-tau)], np.bincount(at, jumps, n))

    return make


@pytest.fixture
def euler(rng):
    """Makes an array of runs by small Euler steps, with no help from the toolkit."""

    def make(drift, diffusion, start, *, runs, n, tau, substeps=10):
        x, step, out = np.full(runs, float(start)), tau / substeps, np.empty((n, runs))
        for i in range(n):
            for kick in rng.normal(size=(substeps, runs)):
                x = x + drift(x) * step + np.sqrt(2 * diffusion(x) * step) * kick
            out[i] = x
        return out.T

    return make


@pytest.fixture
def diagnose():
    return lambda values, dt=1.0, **options: km.diagnose(
        km.Series(values, dt, missing=(), **options)
    )
