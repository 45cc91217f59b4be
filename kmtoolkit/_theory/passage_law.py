"""The distribution of the first-passage time T, from its Laplace transform.

<exp(-s T)> is f(start) / f(target), where D2 f'' + D1 f' = s f. Carrying f'/f forwards keeps the
relative accuracy of a transform of any size, so a chance of 1e-13 is as exact as one of 1/2. The
transform is inverted along a vertical line, with Euler's summation (Abate and Whitt).
"""

import math

import numpy as np
from scipy.special import betainc

from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.way import Way, upwind

_TOLERANCE = 1e-7
_SHIFT = 11.0  # Re(s) t. Later times leak in as exp(-2 * this), and rounding grows as exp(this).
_FORGOTTEN = 40.0  # In e-folds: what lies farther behind the start cannot be felt.
_UNDERFLOW = 760.0
_STEEPEST = 3.0  # In e-folds: how much f may grow or turn across a panel.
_POWERS = 28  # Terms of the power series in s, which converges as that of exp(_STEEPEST).
_FIRST_TERMS = 40
_MOST_WORK = 2e7  # Panels times terms: a few seconds.


def probability(way: Way, within: float) -> float:
    """The chance of having reached the target by the time `within`."""
    _drop_the_unfelt(way, _SHIFT / within)
    while way.refine(way.pieces_for_force()):
        _drop_the_unfelt(way, _SHIFT / within)
    # Chernoff's bound in the WKB approximation. Its best s is where the line should cross.
    trials, first = 2.0 ** np.arange(-2, 24, 0.5) / within, way.first
    growth = _growth(way.drift[first:], way.noise[first:], trials[:, None, None])
    action = (growth * way.weights[first:]).sum(axis=(1, 2)) - trials * within
    if action.max() > _UNDERFLOW:
        return 0.0
    line, count = trials[action.argmax()] + _SHIFT / within, _FIRST_TERMS
    while True:
        s = line + 1j * np.pi / within * np.arange(count)
        logs = _log_transform(way, s) + line * within
        terms = (np.exp(logs - logs[0]) / (s * within)).real * (-1) ** np.arange(count)
        terms[0] /= 2
        total, check = _euler_sum(terms), _euler_sum(terms[: count * 7 // 8])
        if abs(total - check) <= _TOLERANCE * total:
            return min(float(np.exp(logs[0].real + np.log(total))), 1.0)
        count *= 2
        if count * len(way.edges) > _MOST_WORK:
            raise way.unresolved()


def _euler_sum(terms: Floats) -> float:
    """The binomial average of the later half of the partial sums."""
    half = len(terms) // 2
    rest = np.arange(1, len(terms) - half + 1)
    return float(terms[:half].sum() + terms[half:] @ betainc(rest, rest[::-1], 0.5))


def _growth(drift: Floats, noise: Floats, s: np.ndarray | complex) -> np.ndarray:
    """f'/f where the coefficients are constant: the larger root of D2 w^2 + D1 w = s."""
    root = np.sqrt(drift**2 + 4 * noise * s)
    return np.where(drift > 0, 2 * s / (root + drift), (root - drift) / (2 * noise))


def _drop_the_unfelt(way: Way, s: float) -> None:
    """Cut the way where paths, for all their attempts, do not both get to and come back from."""
    drift, noise, weights = (a[: way.first] for a in (way.drift, way.noise, way.weights))
    folds = (np.sqrt(drift**2 + 4 * noise * s) / noise * weights).sum(axis=1)
    attempts = np.log1p((drift**2 / noise).max(axis=1) / s)
    unfelt = np.flatnonzero(np.cumsum(folds[::-1])[::-1] > _FORGOTTEN + attempts)
    way.drop(int(unfelt.max(initial=0)))


def _log_transform(way: Way, s: np.ndarray) -> np.ndarray:
    """log <exp(-s T)>, on panels refined for these values of s."""
    unit = abs(s[-1])
    powers = (s / unit) ** np.arange(_POWERS + 1)[:, None]
    while True:
        _drop_the_unfelt(way, s[0].real)
        turning = np.abs(_growth(way.drift, way.noise, s[-1])).max(axis=1) * np.diff(way.edges)
        if way.refine(np.ceil(turning / _STEEPEST).clip(1, 16)):
            continue
        slopes = _power_series(way, unit)
        # By panel, for f = 1 and for f' = 1 at its entry: the rise of f, and f' at its exit.
        rises = np.einsum("pn,kpnc->pck", way.weights, slopes) @ powers
        exits = (upwind()[2] @ slopes).transpose(1, 2, 0) @ powers
        ratios, growths = [_ratio_at_the_end(way, s)], []
        for rise, leaving in zip(rises, exits, strict=True):
            growths.append(1 + rise[0] + rise[1] * ratios[-1])
            ratios.append((leaving[0] + leaving[1] * ratios[-1]) / growths[-1])
        parts = np.tensordot(powers[:, 0].real, slopes, 1)
        slope = parts[..., 0] + parts[..., 1] * np.array(ratios)[:-1, :1].real
        size = np.abs(slope).max(axis=1) * (
            1 + 1e-3 * np.ptp(way.edges[way.first :]) / np.diff(way.edges)
        )
        if not way.refine(way.pieces_for(slope, size)):
            growths.append(1 + ratios[-1] * way.last_stretch())
            return -np.log(growths[way.first :]).sum(axis=0)


def _power_series(way: Way, unit: float) -> Floats:
    """f' in powers of s / unit, shaped (power, panel, node, the two ways of entering)."""
    matrices, entry = way.operators()
    inverse = np.linalg.inv(matrices)
    response = inverse * (unit / way.noise)[:, None, :]
    integral = np.linalg.inv(upwind()[0]) * np.diff(way.edges)[:, None, None] / 2
    step = response @ integral
    series = np.zeros((_POWERS + 1, *way.points.shape, 2))
    series[0, ..., 1:] = inverse @ entry[..., None]
    series[1, ..., 0] = response.sum(axis=2)
    for power in range(_POWERS):
        series[power + 1] += step @ series[power]
    return series


def _ratio_at_the_end(way: Way, s: np.ndarray) -> np.ndarray:
    """f'/f at the first edge. It does not matter if the way was cut before its end."""
    end = way.behind
    if end.kind == "exit" or (end.reachable and math.isinf(end.position)):
        return np.full(len(s), 1e12 / (way.edges[1] - way.edges[0]), complex)  # f is 0 there.
    return s * np.exp(way.log_mass_behind()) if end.decay > 0 else 0 * s
