"""The mean first-passage time, the double integral of Eq. 50.

With F the integral of D1/D2, the time is the integral from start to target of

    v(y) = exp(-F(y)) * (the integral of exp(F) / D2 over all that lies behind y).

The part behind the start is summed in logarithms. From there on, v' + (D1/D2) v = 1 / D2.
"""

import math

import numpy as np

from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.panels import running_integral
from kmtoolkit._theory.way import Way, upwind

_NEGLIGIBLE = 40.0  # In e-folds: a panel with a smaller share of the mass is left out.
_STEEPEST = 6.0  # In e-folds: what one panel's polynomial follows to rounding.
_OVERFLOW = 720.0  # A climb of so many e-folds takes longer than the largest float.


def mean_time(way: Way) -> float:
    """The mean time along a way whose end behind sends every path back."""
    while True:
        pieces, first = way.pieces_for_force(), way.first
        exponent, at_edges = running_integral(way.force, way.edges, first)
        log_mass, lost, behind = _mass_behind(way, exponent[:first], at_edges[: first + 1])
        pieces[:first] = np.maximum(pieces[:first], behind)
        way.drop(lost)
        pieces, first, exponent = pieces[lost:], first - lost, exponent[first:]
        # Beyond the start, a panel may fall steeply but must climb gently.
        climb = (np.maximum.accumulate(exponent.ravel()) - exponent.ravel()).max()
        if pieces[first:].max() == 1 and climb > _OVERFLOW:
            return math.inf
        uphill = np.maximum(-way.force[first:].min(axis=1), 0) * np.diff(way.edges[first:])
        if climb <= _OVERFLOW:
            pieces[first:] = np.maximum(pieces[first:], np.ceil(uphill / _STEEPEST).clip(1, 8))
        if way.refine(pieces):
            continue
        v, last = _integrand(way, float(np.exp(log_mass)))
        if not np.isfinite(v).all():
            return math.inf
        pieces[first:] = way.pieces_for(v, np.abs(v).max(axis=1), first)
        if not way.refine(pieces):
            return float((way.weights[first:] * v).sum() + last * way.last_stretch())


def _mass_behind(way: Way, exponent: Floats, at_edges: Floats) -> tuple[float, int, Floats]:
    """The log of v at the start, how many far panels add nothing, and how to cut the others."""
    first = len(exponent)
    beyond = way.log_mass_behind() + at_edges[0]
    if not first:
        return beyond, 0, np.empty(0)
    level = exponent - np.log(way.noise[:first])
    shares = level + np.log(way.weights[:first])
    peak = shares.max()
    values = np.exp(shares - peak)
    # The highest point of a steep panel may lie between its nodes, or at its edge.
    variation = np.ptp(level, axis=1)
    matters = shares.max(axis=1) + variation / 20 > peak - _NEGLIGIBLE
    pieces = np.ceil(variation / _STEEPEST).clip(1, 8)
    rough = way.pieces_for(np.log(way.noise), 1 + (way.target - way.start) / np.diff(way.edges))
    pieces = np.where(matters, np.maximum(pieces, rough[:first]), 1)
    # One idle panel is kept, so that the power law beyond it counts for nothing either.
    lost = max(int(matters.argmax()) - 1, 0)
    return float(np.logaddexp(peak + np.log(values.sum()), beyond)), lost, pieces


def _integrand(way: Way, entering: float) -> tuple[Floats, float]:
    """v at the nodes beyond the start, and at the last edge."""
    matrices, entry = way.operators(way.first)
    parts = np.linalg.solve(matrices, np.stack([1 / way.noise[way.first :], entry], axis=2))
    values = [entering]
    for added, kept in (upwind()[2] @ parts).tolist():
        values.append(added + kept * values[-1])
    return parts[..., 0] + parts[..., 1] * np.array(values[:-1])[:, None], values[-1]
