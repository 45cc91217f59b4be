"""The noise-free path (Eq. 12), and the first correction for weak noise around it.

With m the path, v the variance and c the shift of the mean, to first order in D2:

    m' = D1(m),      v' = 2 D1'(m) v + 2 D2(m),      c' = D1'(m) c + D1''(m) v / 2.

Each starting point has its own step, so one that blows up or halts does not slow the others.
SciPy's integrators share one step among all equations, so the steps are taken here.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import exprel

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.expressions import derivative
from kmtoolkit._theory.landscape import coefficients_of

_TOLERANCE = 1e-10
_MOST_STEPS = 3000
_BLOCK = 2048  # Starting points advanced at once, so that they stay in the cache.
_SUBSTEPS = np.array([2, 4, 6, 8, 10])  # Extrapolating these midpoint rules gives order 10.


class _Equations:
    """The right-hand sides for the displacement m - x0 and, if `size` is 3, for v and c."""

    def __init__(self, p: Process, size: int) -> None:
        self.size, self.bounds = size, p.bounds
        self.noise = p._bound(p.diffusion)
        self.drifts = [p._bound(derivative(p.drift, n)) for n in range(max(size, 2))]
        self.has_walls, self.has_kinks = bool(np.isfinite(p.bounds).any()), bool(p.kinks)

    def slope(self, x: Floats, order: int) -> Floats:
        function = self.drifts[order]
        result = function(x)
        if self.has_kinks and np.isnan(result).any():  # The derivative of |x|^n is 0/0 at 0.
            nudge = np.maximum(4e-16 * np.abs(x), 1e-40)
            return np.where(
                np.isnan(result), (function(x + nudge) + function(x - nudge)) / 2, result
            )
        return result

    def rates(self, x0: Floats, heading: Floats, state: Floats) -> Floats:
        m, out = x0 + state[0], np.empty_like(state)
        if self.has_walls:
            m = np.minimum(np.maximum(m, self.bounds[0]), self.bounds[1])
            heading = heading * (m != np.where(heading > 0, self.bounds[1], self.bounds[0]))
        # A path in one dimension cannot turn round: past a zero of D1 or at a wall, it has arrived.
        out[0] = heading * np.maximum(heading * self.drifts[0](m), 0)
        if self.size > 1:
            slope = self.slope(m, 1)
            out[1] = 2 * (slope * state[1] + self.noise(m))
            out[2] = slope * state[2] + self.slope(m, 2) * state[1] / 2
        return out


def _extrapolated_step(
    rates: Callable[[Floats], Floats], state: Floats, step: Floats
) -> tuple[Floats, Floats, Floats]:
    """One step of Gragg, Bulirsch and Stoer: the new state, its error, and the rates there."""
    substep, start = step / _SUBSTEPS[:, None], state[:, None]
    first = rates(start)
    now = substep * first  # The change so far, shaped (unknown, midpoint rule, point).
    before, halted = np.zeros_like(now), np.zeros(len(step), bool)
    for done in range(1, _SUBSTEPS[-1]):
        going = np.s_[:, done // 2 :]
        slopes = rates(start + now[going])
        halted |= (slopes[0] == 0).any(axis=0)
        after = before[going] + 2 * substep[done // 2 :] * slopes
        before[going], now[going] = now[going], after
    table = now
    for gap in range(1, len(_SUBSTEPS)):  # Neville's scheme, in the square of the substep
        ratios = (_SUBSTEPS[gap:] / _SUBSTEPS[:-gap])[:, None] ** 2
        correction = np.diff(table, axis=1) / (ratios - 1)
        table = table[:, 1:] + correction
    change, error = table[:, 0], np.abs(correction[:, 0])
    halted |= rates(state + change)[0] == 0
    # An arrival breaks the smoothness that extrapolation assumes. Take Euler's step, and doubt it.
    change[0] = np.where(halted, step * first[0, 0], change[0])
    error[0] = np.where(halted, np.abs(change[0]), error[0])
    return state + change, error, rates(state + change)


def _advance(equations: _Equations, x0: Floats, tau: float) -> Floats:
    """The unknowns at tau; inf or NaN where the path blows up or the expansion fails."""
    result = np.full((equations.size, len(x0)), np.nan)
    state, time, active = np.zeros_like(result), np.zeros(len(x0)), np.arange(len(x0))
    heading = np.sign(equations.drifts[0](x0) + time)
    step = np.fmin(tau + time, 0.2 / np.abs(equations.slope(x0, 1))).clip(1e-15 * tau)
    shortest = 1e-13 if equations.size == 1 else 1e-7  # An arrival has no expansion to wait for.
    for _ in range(_MOST_STEPS):
        step = np.minimum(step, tau - time)
        trial, error, final = _extrapolated_step(partial(equations.rates, x0, heading), state, step)
        scale = np.maximum(np.abs(state), np.abs(trial)) + 1e-300
        scale[0] += 1e-5 * np.abs(x0)  # The drift is only known to the rounding of x.
        scale[2:] += 1e-6 * np.sqrt(scale[1:2])
        error = np.nan_to_num((error / scale).max(axis=0) / _TOLERANCE, nan=np.inf)
        good = error <= 1
        state, time = np.where(good, trial, state), np.where(good, time + step, time)
        # Once at rest in a stable place, nothing more happens however long tau is.
        pull = np.nan_to_num(np.fmax(-equations.slope(x0 + state[0], 1), 0), posinf=0)
        resting = (np.abs(final) <= _TOLERANCE * pull * scale).all(axis=0)
        done = good & ((time >= tau * (1 - 1e-15)) | resting)
        step = step * np.clip(0.8 * error ** (-1 / 9), 0.1, 6)
        if equations.size > 1:
            step = np.fmin(step, 1.5 / pull)  # At the edge of stability, v would never settle.
        stuck = ~done & ((step < shortest * time) | (step < 1e-200 * tau))
        if (leaving := done | stuck).any():
            result[:, active[done]] = state[:, done]
            escaped = stuck & (np.abs(state[0]) > 10 * np.abs(x0))
            result[0, active[escaped]] = heading[escaped] * np.inf
            if leaving.all():
                break
            going = ~leaving
            active, x0, heading = active[going], x0[going], heading[going]
            time, step, state = time[going], step[going], state[:, going]
    return result


def _follow(p: Process, x0: Floats, tau: float, size: int) -> Floats:
    with np.errstate(all="ignore"):
        drift = coefficients_of(p, p.drift)
        if size == 1 and drift is not None and not drift[2:].any():  # Eq. 16
            speed = p.D1(x0)
            result = np.where(speed == 0, 0, speed * tau * exprel(drift[1:2].sum() * tau))[None]
        else:
            equations, blocks = _Equations(p, size), np.array_split(x0, len(x0) // _BLOCK + 1)
            result = np.concatenate([_advance(equations, block, tau) for block in blocks], axis=1)
    result[0] = np.clip(result[0], p.bounds[0] - x0, p.bounds[1] - x0)
    return result


def deterministic_moments(
    p: Process, x0: Floats, tau: float, orders: tuple[int, ...]
) -> tuple[dict[int, Floats], list[str]]:
    """Eq. 13: powers of the noise-free displacement."""
    (shift,) = _follow(p, x0, tau, 1)
    problems = []
    if lost := np.count_nonzero(~np.isfinite(shift)):
        problems.append(f"The noise-free path blows up before tau from {lost} of the points.")
    with np.errstate(over="ignore"):
        return {k: shift**k for k in orders}, problems


def weak_noise_moments(
    p: Process, x0: Floats, tau: float, orders: tuple[int, ...]
) -> tuple[dict[int, Floats], list[str]]:
    """<(x - x0)^k> to first order in D2."""
    shift, variance, bias = _follow(p, x0, tau, 3)
    with np.errstate(all="ignore"):
        # The expansion needs a smooth drift along the whole path.
        for point in (*p.kinks, *p.bounds):
            variance[(point - x0) * (shift - (point - x0)) > 1e-8 * shift**2] = np.nan
        values = {
            k: shift**k
            + k * shift ** (k - 1) * bias
            + k * (k - 1) / 2 * shift ** max(k - 2, 0) * variance
            for k in orders
        }
        rough = np.count_nonzero(np.abs(bias) > 0.3 * np.sqrt(variance))
        spread = np.count_nonzero(shift**2 < 10 * variance) if max(orders) > 2 else 0
    problems = []
    if lost := np.count_nonzero(~np.isfinite(variance)):
        problems.append(
            f"There is no weak-noise expansion at {lost} of the points: the path blows up, or "
            "meets a place where the drift is not smooth. Use method='auto'."
        )
    if rough:
        problems.append(
            f"The noise is not weak at {rough} of the points: the drift bends within the spread "
            "of the paths. Use method='auto' for the true values."
        )
    if spread:
        problems.append(
            f"At {spread} of the points the paths spread about as far as they drift, so first "
            "order in D2 misses leading terms of the orders above 2. Use method='auto'."
        )
    return values, problems
