"""Finds the weights of a baseline's terms, without assuming which process lies on top of it.

With the right baseline taken off, the mean of a step depends on its start and not on its time.
So the baseline's weights are found together with a flexible mean step, by weighted least squares
(Gauss-Newton). That is right for any steady process, through any sensor, and it uses what a
nonlinear process shows: a narrow well pins the baseline down, however slowly the series hops.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._fit.matrices import inverse, square_root
from kmtoolkit._likelihood.observations import require_enough
from kmtoolkit._series import Series
from kmtoolkit._series.baseline import Terms
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

# The mean step is a straight line and, if they gain this chi-square, so many bends (p = 5e-5).
_BENDS, _BENDS_NEEDED = 4, 25.0
# The search ends when a round gains less than this chi-square.
_SETTLED, _MOST_ROUNDS = 2.0, 40
# The mean step has changed its shape if a round gains this share of its whole chi-square.
_RESHAPED = 0.02
# Steps are handled so many at a time, and the rough start is taken from so many.
CHUNK, _SAMPLE = 32_768, 5_000
# The scatter of a step is measured at up to so many levels, from at least so many steps each.
_LEVELS, _STEPS_A_LEVEL = 8, 300
# Residuals have memory if they correlate by this many standard errors. The errors then come from
# the scatter between so many stretches of the record.
_MEMORY_SEEN, _STRETCHES = 3.0, 32


class Steps:
    """The pairs of successive readings, with their times."""

    def __init__(self, series: Series) -> None:
        self.values, self.times, self._dt = series.flat, series.flat_times, series.dt
        self.usable = ~np.isnan(self.values[:-1] + self.values[1:])
        joins = series.starts[1:-1] - 1
        self.usable[joins[(joins >= 0) & (joins < len(self.usable))]] = False
        first = np.flatnonzero(self.usable)
        self.count = len(first)
        if self.count > _SAMPLE:
            first = np.sort(np.random.default_rng(0).choice(first, _SAMPLE, replace=False))
        self.sample = first
        require_enough(self.count, self.values[first], self.values[first + 1])

    def chunks(self, terms: Terms) -> Iterator[tuple[Floats, Floats, Floats, Any]]:
        """Stretches of values, the terms there (rows), the intervals and the usable pairs."""
        for start in range(0, len(self.usable), CHUNK):
            times, usable = self.times[start:][: CHUNK + 1], self.usable[start:][:CHUNK]
            pairs = slice(None) if usable.all() else np.flatnonzero(usable)
            tau = np.diff(times)[pairs] if self._dt is None else np.full(1, self._dt)
            if usable.any():
                yield self.values[start:][: CHUNK + 1], terms.rough(times).T, tau, pairs


@dataclass(frozen=True, eq=False)
class MeanStep:
    """The form of the mean and the scatter of a step, as they depend on its start and interval.

    The mean is ``time_felt(tau) * coefficients @ columns(x)``, so that the sum is a drift.
    """

    centre: float
    spread: float
    rate: float
    interval: float
    coefficients: Floats
    levels: Floats
    variances: Floats

    @classmethod
    def rough(cls, x0: Floats, x1: Floats, tau: Floats) -> MeanStep:
        """A straight line through a sample of steps."""
        centre, spread, interval = x0.mean(), x0.std(), tau.mean()
        if not spread > 1e-12 * abs(centre) + 1e-300:
            raise InputError("Nothing is left of the series once the baseline is taken off.")
        decay = np.clip(np.mean((x1 - x0) ** 2) / (2 * spread**2), 1e-9, 0.95)
        rate = -np.log1p(-decay) / interval
        coefficients = np.array([0, -rate * spread])
        line = cls(centre, spread, rate, interval, coefficients, np.zeros(1), np.ones(1))
        return line.with_scatter(x0, x1, tau)

    def changed(self, change: Floats) -> MeanStep:
        """With a change of the coefficients, which may bring in the bends."""
        added = len(change) - len(self.coefficients)
        return replace(self, coefficients=np.pad(self.coefficients, (0, added)) + change)

    def with_scatter(self, x0: Floats, x1: Floats, tau: Floats) -> MeanStep:
        rest = x1 - x0 - self.time_felt(tau) * (self.coefficients @ self.columns(x0)[0])
        count = int(np.clip(len(x0) // _STEPS_A_LEVEL, 1, _LEVELS))
        groups = np.array_split(np.argsort(x0), count)
        squares = rest**2 / self._scatter_in_time(tau)
        levels, variances = (np.array([v[at].mean() for at in groups]) for v in (x0, squares))
        # A level at which the series sticks must not get all the weight.
        return replace(self, levels=levels, variances=np.maximum(variances, squares.mean() / 100))

    def time_felt(self, tau: Floats) -> Floats:
        return -np.expm1(-self.rate * tau) / self.rate

    def _scatter_in_time(self, tau: Floats) -> Floats:
        # A sensor's noise does not vanish with the interval, so no step is trusted without limit.
        return self.time_felt(2 * (tau + self.interval / 10))

    def scatter(self, x: Floats, tau: Floats) -> Floats:
        return np.sqrt(np.interp(x, self.levels, self.variances) * self._scatter_in_time(tau))

    def columns(self, x: Floats, size: int | None = None) -> tuple[Floats, Floats]:
        """The functions of x (rows), and the slope of their sum. The bends fade in the tails."""
        z = (x - self.centre) / self.spread
        rows = np.ones((size or len(self.coefficients), len(z)))
        rows[1], slope = z, np.full(len(z), self.coefficients[1])
        if len(rows) > 2:
            lower = bounded = np.tanh(z / 2)
            rise = (1 - bounded**2) / 2
            for power in range(2, len(rows)):
                if power < len(self.coefficients):
                    slope += (power * self.coefficients[power]) * lower * rise
                lower = np.multiply(lower, bounded, out=rows[power])
        return rows, slope / self.spread


@dataclass(frozen=True, eq=False)
class Solution:
    """The weights, and the information about them and then about the mean step's coefficients.

    `inflation` is the factor by which memory in the residuals widens each weight's error.
    """

    weights: Floats
    mean_step: MeanStep
    information: Floats
    inflation: Floats

    def covariance(self, kept: NDArray[np.bool_]) -> Floats:
        among = np.append(kept, np.ones(len(self.mean_step.coefficients), dtype=bool))
        return inverse(self.information[np.ix_(among, among)])

    def keeping(self, kept: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
        """The `kept` weights if the rest are 0, their root, and how the mean step follows it."""
        size, covariance = kept.sum(), self.covariance(kept)
        dropped = self.information[:, : len(kept)][:, ~kept] @ self.weights[~kept]
        dropped = np.append(dropped[: len(kept)][kept], dropped[len(kept) :])
        weights = self.weights[kept] + (covariance @ dropped)[:size]
        own = covariance[:size, :size]
        root = self.inflation[kept, None] * square_root(own)
        return weights, root, covariance[size:, :size] @ inverse(own) @ root


def solve(steps: Steps, terms: Terms) -> Solution:
    ends = (steps.sample, steps.sample + 1)
    before, after = (terms(steps.times[at]) for at in ends)
    y0, y1 = (steps.values[at] for at in ends)
    tau = steps.times[ends[1]] - steps.times[ends[0]]
    weights = np.linalg.lstsq(before - before.mean(axis=0), y0 - y0.mean())[0]
    mean_step = MeanStep.rough(y0 - before @ weights, y1 - after @ weights, tau)

    size = terms.size
    last, least = (weights, mean_step), np.inf
    for _ in range(_MOST_ROUNDS):
        products, slopes, squares, inflation = _sums(steps, terms, weights, mean_step)
        if squares > least * (1 + _SETTLED / steps.count):  # The last step went too far.
            weights = (weights + last[0]) / 2
            mean_step = mean_step.changed((last[1].coefficients - mean_step.coefficients) / 2)
            continue
        variance = max(squares, 1e-12) / max(steps.count - size - 2, 1)
        information, gradient = products / variance, slopes / variance
        straight, bent = slice(size, size + 2), slice(size, None)
        gain_of_bends = _gain(information, gradient, bent) - _gain(information, gradient, straight)
        if len(mean_step.coefficients) == 2 and gain_of_bends < _BENDS_NEEDED:
            information, gradient = information[: size + 2, : size + 2], gradient[: size + 2]
        # The step of the weights rests on the slope of the mean step, so that must be right first.
        alone = mean_step.changed(inverse(information[bent, bent]) @ gradient[bent])
        pull = alone.coefficients @ information[bent, bent] @ alone.coefficients
        if _gain(information, gradient, bent) > _SETTLED + _RESHAPED * pull:
            mean_step = alone.with_scatter(y0 - before @ weights, y1 - after @ weights, tau)
            least = np.inf
            continue
        change = inverse(information) @ gradient
        last, least = (weights, mean_step.changed(np.zeros(len(change) - size))), squares
        weights, mean_step = weights + change[:size], mean_step.changed(change[size:])
        # For a straight mean step the problem is nearly linear, and one step solves it.
        linear = len(gradient) == size + 2 and change @ gradient < _RESHAPED * pull
        if linear or change @ gradient < _SETTLED:
            break
    return Solution(weights, mean_step, information, inflation)


def _gain(information: Floats, gradient: Floats, among: slice) -> float:
    """The chi-square that a step in some of the unknowns would gain."""
    return float(gradient[among] @ inverse(information[among, among]) @ gradient[among])


def _sums(
    steps: Steps, terms: Terms, weights: Floats, mean_step: MeanStep
) -> tuple[Floats, Floats, float, Floats]:
    """One pass: the normal equations, the sum of squares, and `Solution.inflation`."""
    size = terms.size + 2 + _BENDS
    products, lagged, stretches = np.zeros((size + 1, size + 1)), np.zeros(2), []
    for values, design, tau, pairs in steps.chunks(terms):
        x = values - weights @ design
        x0, x1 = x[:-1][pairs], x[1:][pairs]
        felt, (columns, slope) = mean_step.time_felt(tau), mean_step.columns(x0, 2 + _BENDS)
        mean = felt * (mean_step.coefficients @ columns[: len(mean_step.coefficients)])
        rows = np.empty((size + 1, len(x0)))
        rows[: terms.size] = design[:, 1:][:, pairs] - (1 + felt * slope) * design[:, :-1][:, pairs]
        rows[terms.size : size], rows[size] = felt * columns, x1 - x0 - mean
        rows /= mean_step.scatter(x0, tau)
        products += rows @ rows.T
        residuals = rows[size]
        lagged += [residuals[lag:] @ residuals[:-lag] for lag in (1, 2)]
        pieces = max(round(_STRETCHES * len(x0) / steps.count), 1)
        stretches += [p[: terms.size] @ p[size] for p in np.array_split(rows, pieces, axis=1)]
    squares, inflation = float(products[size, size]), np.ones(terms.size)
    if np.abs(lagged).max() / squares * np.sqrt(steps.count) > _MEMORY_SEEN:
        scatter = len(stretches) * np.var(stretches, axis=0, ddof=1)
        inflation = np.sqrt(scatter / (np.diag(products)[: terms.size] * squares / steps.count))
    return products[:size, :size], products[:size, size], squares, inflation
