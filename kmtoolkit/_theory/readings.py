"""Moments of the step between two readings of a sensor, given the first reading.

A reading does not fix the state behind it. That state is weighed by how often the process is
there, so the answer holds for a long record in the steady state.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import exprel, hyp1f1

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NoSteadyState
from kmtoolkit._support.expressions import x
from kmtoolkit._theory.answer import Answer
from kmtoolkit._theory.binomial import from_cumulants, shifted_moment
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.density import StationaryDensity
from kmtoolkit._theory.domain import diverges
from kmtoolkit._theory.exposure import exposed_moments
from kmtoolkit._theory.hierarchy import closed_hierarchy
from kmtoolkit._theory.panels import NODES, quadrature
from kmtoolkit._theory.stationary import stationary

type Moments = Callable[[Floats, tuple[int, ...]], Answer]

_BLOCK = 256  # Readings that share one quadrature.
_GRID = np.arange(-6, 8)  # Panel edges around a reading, two standard deviations apart.
_NEGLIGIBLE = 1e-20  # A state with a smaller share behind every reading is left out.


def reading_moments(
    p: Process,
    readings: Floats,
    tau: float,
    orders: tuple[int, ...],
    noise: float,
    exposure: float,
    exact: Moments,
    tolerance: float,
) -> Answer:
    """<(next reading - reading)^k>. `exact(x0, orders)` gives the moments with no sensor."""
    if cumulants := _cumulants(p, readings, tau, max(orders), noise, exposure):
        moments = from_cumulants(cumulants)
        return Answer("exact", {k: moments[k] + np.zeros(len(readings)) for k in orders})
    try:
        density = stationary(p)._density
    except NoSteadyState as error:
        raise NoSteadyState(
            "What a sensor shows depends on where the process spends its time, so it needs a "
            f"steady state. {error}"
        ) from None
    if exposure:
        return _through_exposure(density, readings, tau, orders, noise, exposure, exact, tolerance)
    order = np.argsort(readings)
    blocks = np.array_split(readings[order], len(readings) // _BLOCK + 1)
    parts = [_through_noise(density, block, orders, noise, exact) for block in blocks]
    values = {k: np.concatenate([a.values[k] for a in parts])[np.argsort(order)] for k in orders}
    problems = list(dict.fromkeys(problem for part in parts for problem in part.problems))
    return Answer(parts[0].method, values, problems)


def _cumulants(
    p: Process, readings: Floats, tau: float, top: int, noise: float, exposure: float
) -> list[Floats | float]:
    """The step's cumulants from the first on, for a random walk and a linear Gaussian process."""
    if np.isfinite(p.bounds).any() or not closed_hierarchy(p):
        return []
    rate, walks = -float(p.D1(0.0, 1)), not any(part.has(x) for part in p._parts[1:])
    if walks and rate == 0:
        # A walk is everywhere alike. Its increments count along a ramp up, a flat and a ramp down.
        return [
            math.factorial(k)
            * float(p.evaluate(p.intrinsic(k), 0.0))
            * (tau - exposure + 2 * exposure / (k + 1))
            + (2 * noise**2 if k == 2 else 0)
            for k in range(1, top + 1)
        ]
    if not walks or p.jumps or rate < 0:
        return []
    spread, u = float(p.D2(0.0)) / rate, rate * exposure
    variance = spread * hyp1f1(1, 3, -u) + noise**2
    covariance = spread * math.exp(u - rate * tau) * exprel(-u) ** 2
    if not variance:
        return []
    lost = 1 - covariance / variance
    mean = lost * p.D1(readings) / rate
    return [mean, variance * lost * (2 - lost), *[0.0] * top][:top]


def _through_exposure(
    density: StationaryDensity,
    readings: Floats,
    tau: float,
    orders: tuple[int, ...],
    noise: float,
    exposure: float,
    exact: Moments,
    tolerance: float,
) -> Answer:
    """A moment that the process lacks, its readings lack too. The others are computed."""
    if not any(diverges(end, max(orders)) for end in boundaries(density.process)):
        return exposed_moments(density, readings, tau, orders, noise, exposure, tolerance)
    typical = exact(np.array([density.median]), orders)
    values = {k: row + 0 * readings for k, row in typical.values.items()}
    if not (finite := tuple(k for k in orders if np.isfinite(values[k][0]))):
        return replace(typical, values=values, errors=None)
    found = exposed_moments(density, readings, tau, finite, noise, exposure, tolerance)
    errors = dict.fromkeys(orders, 0 * readings) | (found.errors or {})
    return Answer(found.method, values | found.values, typical.problems + found.problems, errors)


def _through_noise(
    density: StationaryDensity,
    readings: Floats,
    orders: tuple[int, ...],
    noise: float,
    exact: Moments,
) -> Answer:
    """Average over the states behind each reading, by Bayes's rule."""
    grid = 2 * noise * np.unique(np.floor(readings / (2 * noise))[:, None] + _GRID)
    edges = np.union1d(density.edges, grid[(density.edges[0] < grid) & (grid < density.edges[-1])])
    points, widths = (a.ravel() for a in quadrature(edges, NODES))
    with np.errstate(all="ignore"):
        states = np.r_[points, edges[[0, -1]]]
        log_mass = np.r_[density.log_pdf(points) + np.log(widths), np.log(density.tails)]
        weights = log_mass - ((readings[:, None] - states) / noise) ** 2 / 2
        weights = np.exp(weights - weights.max(axis=1, keepdims=True))
    # Where the states would lie beyond the known density, nothing can be said.
    open_ends = ~np.isclose(edges[[0, -1]], density.process.bounds, 1e-6, 1e-6 * noise)
    unknown = (weights[:, [0, len(points) - 1]][:, open_ends] > 1e-8).any(axis=1)
    counted = weights[~unknown].max(axis=0, initial=0) > _NEGLIGIBLE
    weights, top = weights[:, counted], max(orders)
    found = exact(states[counted], tuple(range(1, top + 1)))
    steps: list[Any] = [1.0, *(found.values[k] for k in range(1, top + 1))]
    # The step is the process's own, less the first reading's error, plus the second's.
    second_error = from_cumulants([0.0, noise**2, *[0.0] * top])
    with np.errstate(all="ignore"):
        steps = [
            sum(math.comb(k, j) * steps[k - j] * second_error[j] for j in range(0, k + 1, 2))
            for k in range(top + 1)
        ]
        values = {}
        for k in orders:
            terms = weights * shifted_moment(steps, states[counted] - readings[:, None], k)
            values[k] = terms.sum(axis=1, where=weights > _NEGLIGIBLE) / weights.sum(axis=1)
            infinite = ((weights > _NEGLIGIBLE) & np.isinf(steps[k])).any(axis=1)
            values[k] = np.where(unknown, np.nan, np.where(infinite, np.inf, values[k]))
    rare = ["Some readings lie too far out ever to occur, so their values are NaN."]
    return Answer(found.method, values, found.problems + rare * bool(unknown.any()))
