"""Whole intervals drawn from a table, against laws that are known in closed form."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import kmtoolkit as km
from kmtoolkit._simulate import transitions

x = km.x
HALF_LINE = sp.Interval(0, sp.oo)
WALL = km.Process("own", -1, 0.5, {}, domain=HALF_LINE)
STEP = km.Process("own", 0, sp.Piecewise((0.125, x < 0), (2, True)), {})
FELLER = km.Process("own", 0.05 - x, x, {}, domain=HALF_LINE)


@pytest.fixture
def tables(monkeypatch):
    made, tabulate = [], transitions.tabulate
    monkeypatch.setattr(transitions, "_WORTH_A_TABLE", 1e5)
    monkeypatch.setattr(transitions, "tabulate", lambda *a: made.append(tabulate(*a)) or made[-1])
    return made


def reflected(y, x0, t):
    """Brownian motion with drift -1, reflected at 0."""
    below = stats.norm(scale=math.sqrt(t)).cdf
    return below(y - x0 + t) - np.exp(-2 * y) * below(-y - x0 + t)


def oscillating(y, x0, t):
    """With noise 1/2 below 0 and 2 above, x / noise is a skew Brownian motion."""
    below, w, start = stats.norm(scale=math.sqrt(t)).cdf, np.where(y < 0, 2 * y, y / 2), x0 / 2
    return below(w - start) + 0.6 * below(-np.abs(w) - start)


def feller(y, x0, t):
    scale = -math.expm1(-t) / 2
    return stats.ncx2(0.1, x0 * math.exp(-t) / scale, scale=scale).cdf(y)


@pytest.mark.parametrize(("x0", "dt"), [(0.0, 0.3), (0.3, 1), (2.0, 6)])
@pytest.mark.parametrize(("p", "law"), [(WALL, reflected), (STEP, oscillating), (FELLER, feller)])
def test_a_tabulated_interval_has_the_true_law(p, law, x0, dt, tables):
    ends = km.simulate(p, 2, dt, rng=0, x0=x0, paths=100_000).values[:, 1]
    assert tables[0].covered[np.searchsorted(tables[0].nodes, x0, "right") - 1]
    assert stats.kstest(ends, law, (x0, dt)).pvalue > 1e-3
    assert stats.kstest(ends, law, (x0, dt / 2)).pvalue < 1e-3 or dt > 1


def test_a_path_passes_between_the_table_and_its_steps_unharmed(tables):
    path = km.simulate(WALL, 200_000, 0.03, rng=0).values
    nodes, covered = tables[0][:2]
    assert 0.002 < np.mean(path > nodes[covered].max()) < 0.9
    assert stats.kstest(reflected(path[1:], path[:-1], 0.03), "uniform").pvalue > 1e-3


def test_an_exit_still_absorbs(tables):
    p = km.Process("own", 0, x, {}, domain=HALF_LINE)
    ends = km.simulate(p, 2, 1, rng=0, x0=1, paths=20_000).values[:, 1]
    assert abs(np.mean(ends == 0) - math.exp(-1)) < 4 * stats.sem(ends == 0)


def test_a_mesh_that_is_too_coarse_is_not_used(tables, monkeypatch):
    monkeypatch.setattr(transitions, "_NODES_A_SPREAD", 4)
    monkeypatch.setattr(transitions, "_FEWEST_NODES", 40)
    km.simulate(WALL, 2, 1, rng=0, x0=0.3, paths=1000)
    assert tables == [None]
