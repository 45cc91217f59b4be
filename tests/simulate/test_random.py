import numpy as np
import pytest
from numba import njit
from scipy import special, stats

from kmtoolkit._simulate.random import bits, noncentral_gamma, normal, stream

KEY = tuple(np.array([11, 2**63 + 5, 987654321, 2**40], dtype=np.uint64))


@njit
def normals(key, paths, count):
    out = np.empty((paths, count))
    for path in range(paths):
        state = stream(key, path)
        for i in range(count):
            out[path, i], state = normal(state)
    return out


@njit
def gammas(key, shape, mean, absorbing):
    out, state = np.empty(100_000), stream(key, 0)
    for i in range(len(out)):
        out[i], state = noncentral_gamma(shape, mean, absorbing, state)
    return out


def test_bits_are_those_of_numpys_sfc64():
    reference = np.random.SFC64(3)
    state = reference.state["state"]["state"]
    for expected in reference.random_raw(5):
        word, state = bits(tuple(np.array(state, dtype=np.uint64)))
        assert word == expected


def test_normals_follow_the_bell_into_its_tails():
    draws = normals(KEY, 1, 4_000_000)[0]
    edges = np.r_[-np.inf, np.linspace(-4.4, 4.4, 177), np.inf]
    expected = len(draws) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 1e-3


def test_neighbouring_streams_are_independent_from_their_first_draw():
    first, second = normals(KEY, 400_000, 2).T
    assert stats.kstest(first, "norm").pvalue > 1e-3
    for a, b in [(first, second), (first[1:], first[:-1]), (first[1:] ** 2, first[:-1] ** 2)]:
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / np.sqrt(len(a))


@pytest.mark.parametrize(("shape", "mean"), [(0.1, 0.7), (0.3, 400.0), (0.6, 2.0), (30.0, 5.0)])
def test_square_root_transitions_are_noncentral_chi_square(shape, mean):
    draws = 2 * gammas(KEY, shape, mean, False)
    assert stats.kstest(draws, stats.ncx2(2 * shape, 2 * mean).cdf).pvalue > 1e-3


@pytest.mark.parametrize("shape", [0.0, -0.7])
def test_absorption_has_the_bessel_hitting_probability(shape):
    absorbed = np.mean(gammas(KEY, shape, 1.3, True) == 0)
    assert absorbed == pytest.approx(special.gammaincc(1 - shape, 1.3), abs=0.006)
