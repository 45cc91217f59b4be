"""How long a step may be at each x, tabulated over the whole domain before a run."""

import math

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._simulate import layers
from kmtoolkit._simulate.kernels import FORBIDDEN, SMOOTH, StepTable
from kmtoolkit._simulate.layers import Profile
from kmtoolkit._simulate.schemes import DERIVATIVES
from kmtoolkit._simulate.singular import singular_points
from kmtoolkit._simulate.source import derivatives
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import kernel

# A step as a fraction of the local time scale. benchmarks/simulation_bias.py measures the bias.
_FRACTION = 0.15
_LEAST_FRACTION = 0.002  # Without noise this leaves a relative error near 1e-9.
_STABLE_FRACTION = 1.0  # The most that a user's step may be.
_MEAN_TOLERANCE = 2e-4  # In units of a transition's spread; 1e6 points resolve 1e-3.
_SHORTEST = 1e-120  # Relative to dt. A path that needs shorter steps is on its way to infinity.
_MOST_CHANGE = 8  # The factor by which the steps of neighbouring grid points may differ.
_REACH = 6.0  # Standard deviations that one step in a billion exceeds.
_MOST_CHANCES = 2  # Of a jump, on average, in one step.
_CANCELLED = 1e-5  # Of the region's width. This near a 0/0, even D1 and D2 are rounding error.


def typical(table: StepTable, settled: Floats) -> float:
    """The median step in the steady state, or without one the longest."""
    if settled.size:
        return float(np.median(table.steps[np.searchsorted(table.edges[1:-1], settled)]))
    return float(np.max(table.steps, where=table.kinds != FORBIDDEN, initial=0)) or math.inf


def shortest(table: StepTable, x: Floats) -> float:
    """The shortest Taylor step from any of the points `x`."""
    cells = np.searchsorted(table.edges[1:-1], x)
    return float(np.min(table.steps[cells], where=table.kinds[cells] == SMOOTH, initial=np.inf))


def _local_step(p: Process, x: Floats, dt: float, step: float | None) -> Floats:
    """The rows of a `Profile`, with the step that the derivatives at x allow."""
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


@np.errstate(all="ignore")
def survey(p: Process, likely: Floats, dt: float, step: float | None) -> Profile:
    """`_local_step` on a grid, refined until neighbours agree within a small factor."""
    size = _size(p, likely, dt)
    rows = _local_step(p, _grid(p, likely, size), dt, step)
    for _ in range(4):
        x, h = rows[0], np.fmax(rows[-1], _SHORTEST * dt)
        coarse = np.flatnonzero(np.abs(np.diff(np.log(h))) > math.log(_MOST_CHANGE))
        if not coarse.size:
            break
        a, b, part = x[coarse, None], x[coarse + 1, None], np.arange(1, 8) / 8
        added = np.where(np.sign(a) == np.sign(b), a * (b / a) ** part, a + (b - a) * part)
        rows = np.hstack([rows, _local_step(p, added.ravel(), dt, step)])
        rows = rows[:, np.unique(rows[0], return_index=True)[1]]
    # Kinks and isolated points of 0/0 take their steps from their neighbours.
    known = rows[-1] > 0
    isolated = ~known & np.r_[False, known[:-1]] & np.r_[known[1:], False]
    kinks = p.kinks
    for point in singular_points(p):
        isolated |= np.abs(rows[0] - point) <= (0 if point in kinks else _CANCELLED * size)
    return Profile(*np.ascontiguousarray(rows[:, ~isolated]))


@kernel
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


def _bound_rates(p: Process, profile: Profile, table: StepTable, dt: float) -> None:
    """Write the highest rate of jumps within reach of a step from each cell.

    Steps are halved until they hold few chances of a jump, which keeps the bound near the rate
    where that rises steeply.
    """
    x, steps, bounds = profile.x, table.steps, table.rate_bounds
    rates = np.r_[np.nan_to_num(p.jump_law(x)[0], posinf=np.inf), 0]
    below, above = np.r_[0, : len(x)], np.r_[: len(x), -1]  # The grid points around each cell.
    speed = np.fmax(np.abs(profile.f[below]), np.abs(profile.f[above]))
    noise = np.fmax(profile.g[below], profile.g[above])
    cells = np.flatnonzero(table.kinds != FORBIDDEN)
    while cells.size:
        reach = 2 * speed[cells] * steps[cells] + _REACH * np.sqrt(2 * noise[cells] * steps[cells])
        firsts = np.maximum(np.searchsorted(x, x[below[cells]] - reach, "right") - 1, 0)
        ends = np.minimum(np.searchsorted(x, x[above[cells]] + reach) + 1, len(x))
        highest = np.maximum.reduceat(rates, np.column_stack([firsts, ends]).ravel())[::2]
        bounds[cells] = 2 ** np.ceil(np.log2(highest))  # Rounded up, so that cells merge.
        cells = cells[bounds[cells] * steps[cells] > _MOST_CHANCES]
        steps[cells] /= 2
        hopeless = steps[cells] < _SHORTEST * dt
        table.kinds[cells[hopeless]] = FORBIDDEN
        cells = cells[~hopeless]


def _cells(p: Process, profile: Profile, steps: Floats) -> StepTable:
    """A table of smooth steps, with a cell between each two grid points and one at each end."""
    edges = np.r_[p.bounds[0], profile.x, p.bounds[1]]
    kinds = np.where(steps > 0, SMOOTH, FORBIDDEN)
    return StepTable(edges, steps, kinds, np.zeros((len(steps), 3)), np.zeros(len(steps)))


def _merged(table: StepTable) -> StepTable:
    """The same table, in which neighbours that are alike have become one cell."""
    edges = table.edges
    columns: tuple[np.ndarray, ...] = table[1:]
    rows = np.column_stack(columns)
    keep = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
    return StepTable(np.r_[edges[keep], edges[-1]], *(column[keep] for column in columns))


@np.errstate(all="ignore")
def fixed(p: Process, likely: Floats, dt: float, step: float) -> StepTable:
    """The same step everywhere, unless jumps come too often for it."""
    profile = survey(p, likely, dt, step)
    table = _cells(p, profile, np.full(len(profile.x) + 1, step))
    if p.jumps:
        _bound_rates(p, profile, table, dt)
    return _merged(table)


@np.errstate(all="ignore")
def tabulate(
    p: Process, profile: Profile, settled: Floats, dt: float, step: float | None
) -> StepTable:
    """The steps for a run. `settled` holds quantiles of the steady state, if there is one.

    A given `step` is used wherever it is stable. Otherwise the steps are chosen for accuracy.
    """
    x, f, g, _, h = profile
    h[~(h > _SHORTEST * dt) | ~np.isfinite(f + g)] = np.nan
    points = layers.special_points(p, profile)
    for point in points:
        point.keep_clear(profile)
    _anticipate(x, f, g, h, layers.CLEARANCE)
    table = _cells(p, profile, np.r_[h[0], np.minimum(h[:-1], h[1:]), h[-1]])
    table.kinds[[0, -1]] = FORBIDDEN  # At a finite end, its layer takes the cell over.
    time_scale = min(dt, np.nanmedian(np.r_[np.interp(settled, x, h) / _FRACTION, dt]))
    for point in points:
        point.lay(table, profile, time_scale)
    # Halvings of one step that divides dt, so that cells merge and steps fit together.
    longest = dt / math.ceil(dt / min(step or dt, dt) - 1e-9)
    halvings = np.maximum(np.ceil(np.log2(longest / table.steps) - 1e-6), 0)
    table.steps[:] = longest * 0.5**halvings
    if p.jumps:
        _bound_rates(p, profile, table, dt)
    table.steps[table.kinds == FORBIDDEN] = np.inf
    return _merged(table)
