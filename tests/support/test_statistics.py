import numpy as np
import pytest

from kmtoolkit._support.statistics import legendre_scores, sidak


def test_legendre_scores_of_a_uniform_variable_are_orthonormal():
    scores = legendre_scores((np.arange(10_000) + 0.5) / 10_000, 4)
    assert scores.mean(axis=0) == pytest.approx(0, abs=1e-6)
    assert scores.T @ scores / len(scores) == pytest.approx(np.eye(4), abs=1e-5)


def test_sidak_gives_the_law_of_the_least_p_value():
    assert sidak(0.5, 0.1, 7.0) == pytest.approx(1 - 0.9**3)
    assert sidak(1e-30, 0.4) == pytest.approx(2e-30, rel=1e-9, abs=0)
    assert np.isnan(sidak(0.1, np.nan))
