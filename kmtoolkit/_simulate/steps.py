"""How long a step may be at each x, tabulated over the whole domain before a run."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kmtoolkit._process import Process
from kmtoolkit._simulate import layers
from kmtoolkit._simulate.kernels import FORBIDDEN, SMOOTH
from kmtoolkit._simulate.schemes import DERIVATIVES
from kmtoolkit._simulate.singular import singular_points
from kmtoolkit._simulate.source import derivatives
from kmtoolkit._support.checks import Floats

# A step as a fraction of the local time scale. benchmarks/simulation_bias.py measures the bias.
_FRACTION = 0.15
_LEAST_FRACTION = 0.002  # Without noise this leaves a relative error near 1e-9.
_STABLE_FRACTION = 1.0
_MEAN_TOLERANCE = 2e-4  # In units of a transition's spread; 1e6 points resolve 1e-3.
_SHORTEST = 1e-120  # Relative to dt. A path that needs shorter steps is on its way to infinity.


class Table(NamedTuple):
    """Cell i lies between ``edges[i]`` and ``edges[i + 1]``. `kernels.taylor` reads it."""

    edges: Floats
    steps: Floats
    kinds: NDArray[np.int64]
    layers: Floats

    def typical(self, settled: Floats) -> float:
        """The median step in the steady state, or without one the longest."""
        if settled.size:
            return float(np.median(self.steps[np.searchsorted(self.edges[1:-1], settled)]))
        return float(np.max(self.steps, where=self.kinds != FORBIDDEN, initial=0)) or math.inf

    def shortest(self, x: Floats) -> float:
        """The shortest Taylor step from any of the points `x`."""
        cells = np.searchsorted(self.edges[1:-1], x)
        return float(np.min(self.steps[cells], where=self.kinds[cells] == SMOOTH, initial=np.inf))


def _local_step(p: Process, x: Floats, dt: float, step: float | None) -> Floats:
    """Rows x, D1, D2, the slope of D1, and the step that the derivatives at x allow."""
    f, g = ([p.evaluate(e, x) for e in derivatives(expr)] for expr in (p.drift, p.diffusion))
    speed, sigma = np.abs(f[0]), np.sqrt(2 * g[0])
    per_g = np.where(g[0] > 1e-300, 1 / g[0], 0)
    # Each rate is 1/h for the h at which a term of the expansion would reach order one, when
    # the path moves by speed * h or by sigma * sqrt(h).
    of_drift, of_noise = np.abs(f[1]), np.zeros(len(x))
    for k in range(1, DERIVATIVES + 1):
        bend, swell = np.abs(f[k]), np.abs(g[k]) * per_g / math.factorial(k)
        rates = [of_noise, 2 * speed * swell ** (1 / k), 2 * g[0] * swell ** (2 / k)]
        if k > 1:
            of_drift = np.maximum(of_drift, bend ** (1 / k) * speed ** (1 - 1 / k))
            rates.append(bend ** (2 / (k + 1)) * sigma ** (2 * (k - 1) / (k + 1)))
        of_noise = np.max(rates, axis=0)
    rate = np.maximum(of_drift, of_noise)
    if step is None:
        # Where the drift outruns the noise, the mean must be right to a small part of the spread.
        allowed = 24 * _MEAN_TOLERANCE * sigma / (speed * np.sqrt(np.minimum(dt, 1 / of_drift)))
        h = np.fmax(np.cbrt(allowed), _LEAST_FRACTION) / of_drift
        # Over a short interval the jump is small too, so the same error weighs more in D~4.
        h = np.minimum(h, _FRACTION / np.maximum(rate, np.cbrt(rate) ** 2 / np.cbrt(dt)))
    else:
        h = np.minimum(_STABLE_FRACTION / rate, step)
    return np.array([x, f[0], g[0], f[1], np.minimum(h, dt)])


def _size(p: Process, likely: Floats, dt: float) -> float:
    """The width of the region where paths will be."""
    first, last = likely.min(), likely.max()
    moves = np.abs(p.D1(likely)) * dt + np.sqrt(2 * np.abs(p.D2(likely)) * dt)
    size = last - first or min(np.nanmin(moves, initial=np.inf), abs(first) or np.inf)
    return float(min(size if 0 < size < np.inf else abs(first) or 1.0, p.bounds[1] - p.bounds[0]))


def _grid(p: Process, likely: Floats, size: float) -> Floats:
    """Points that are dense where paths will be, and geometric towards ends, kinks and infinity."""
    (low, high), first, last = p.bounds, likely.min(), likely.max()
    near, far = size * 2 ** np.arange(-44, 16, 0.25), size * 2.0 ** np.arange(16, 1024, 8)
    middle = np.median(likely)
    points = [np.linspace(first - size, last + size, 512), likely, middle - far, middle + far]
    for centre in {middle, 0.0, *singular_points(p)}:
        points += [centre - near, centre + near]
    points += [low + near, high - near, low + size**2 / far, high - size**2 / far]
    x = np.unique(np.concatenate(points))
    for end in filter(math.isfinite, (low, high)):
        # Any closer, D2 would be rounding error or underflow.
        gap = max(min(1e-9 * abs(end), 1e-6 * size), 1e-15 * abs(end), 1e-70 * size)
        x = x[np.abs(x - end) > gap]
    return x[(low < x) & (x < high)]


def _survey(p: Process, likely: Floats, dt: float, step: float | None) -> Floats:
    """`_local_step` on a grid, refined until neighbours agree within a small factor."""
    size = _size(p, likely, dt)
    survey = _local_step(p, _grid(p, likely, size), dt, step)
    for _ in range(4):
        x, h = survey[0], np.fmax(survey[-1], _SHORTEST * dt)
        coarse = np.flatnonzero(np.abs(np.diff(np.log(h))) > math.log(8))
        if not coarse.size:
            break
        a, b, part = x[coarse, None], x[coarse + 1, None], np.arange(1, 8) / 8
        added = np.where(np.sign(a) == np.sign(b), a * (b / a) ** part, a + (b - a) * part)
        survey = np.hstack([survey, _local_step(p, added.ravel(), dt, step)])
        survey = survey[:, np.unique(survey[0], return_index=True)[1]]
    # Kinks and isolated points of 0/0 take their steps from their neighbours.
    known = survey[-1] > 0
    isolated = ~known & np.r_[False, known[:-1]] & np.r_[known[1:], False]
    kinks = p.kinks
    for point in singular_points(p):
        # Beside a 0/0 even D1 and D2 are rounding error.
        isolated |= np.abs(survey[0] - point) <= (0 if point in kinks else 1e-5 * size)
    return survey[:, ~isolated]


@njit(cache=True, error_model="numpy")
def _anticipate(x: Floats, f: Floats, g: Floats, h: Floats, sigmas: float) -> None:
    """Shorten steps so that none leaps into a region that needs much shorter ones."""
    for side in (1, -1):
        for i in range(1, len(x)) if side == 1 else range(len(x) - 2, -1, -1):
            gap, before = abs(x[i] - x[i - side]), h[i - side]
            noise, towards = sigmas * math.sqrt(2 * g[i]), max(-side * f[i], 0.0)
            # A step reaches noise * sqrt(h) + towards * h, which may grow only by the gap.
            reach = noise * math.sqrt(before) + towards * before + gap
            by_noise = (2 * reach / (noise + math.sqrt(noise**2 + 4 * towards * reach))) ** 2
            by_drift = before + gap / (2 * abs(f[i]))
            if by_noise < h[i]:
                h[i] = by_noise
            if by_drift < h[i]:
                h[i] = by_drift


def tabulate(p: Process, starts: Floats, settled: Floats, dt: float, step: float | None) -> Table:
    """The steps for a run from `starts`. `settled` holds quantiles of the steady state, if any.

    A given `step` is used wherever it is stable. Otherwise the steps are chosen for accuracy.
    """
    with np.errstate(all="ignore"):
        x, f, g, slope, h = _survey(p, np.r_[starts, settled], dt, step)
        h[~(h > _SHORTEST * dt) | ~np.isfinite(f + g)] = np.nan
        points = layers.special_points(p, x, f, g)
        for point in points:
            point.seed(x, f, g, h)
        _anticipate(x, f, g, h, layers.CLEARANCE)
        steps = np.r_[h[0], np.minimum(h[:-1], h[1:]), h[-1]]
        table = Table(
            np.r_[p.bounds[0], x, p.bounds[1]],
            steps,
            np.where(steps > 0, SMOOTH, FORBIDDEN),
            np.zeros((len(steps), 3)),
        )
        table.kinds[[0, -1]] = FORBIDDEN  # At a finite end, its layer takes the cell over.
        time_scale = min(dt, np.nanmedian(np.r_[np.interp(settled, x, h) / _FRACTION, dt]))
        for point in points:
            point.lay(table, x, f, g, slope, h, time_scale)
        # Halvings of one step that divides dt, so that cells merge and steps fit together.
        longest = dt / math.ceil(dt / min(step or dt, dt) - 1e-9)
        halvings = np.maximum(np.ceil(np.log2(longest / steps) - 1e-6), 0)
        steps[:] = np.where(table.kinds == FORBIDDEN, np.inf, longest * 0.5**halvings)
    rows = np.column_stack([steps, table.kinds, table.layers])
    keep = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
    edges = np.r_[table.edges[keep], p.bounds[1]]
    return Table(edges, steps[keep], table.kinds[keep], table.layers[keep])
