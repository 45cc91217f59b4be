"""Tells a trend, a shift or a slow wave from the slow wandering of the process itself.

Only the slowest cosines of the record bear on that (Müller and Watson's low-frequency approach).
Their amplitudes are nearly independent and Gaussian, with variances that follow a Lorentzian above
a floor of faster motion. A random walk is the Lorentzian of zero width. A change counts only if it
is needed under every spectrum that the data allow, and if a random walk is not among them.

Evidence is measured as a deviance: twice the logarithm of a ratio of likelihoods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.fft import dct

from kmtoolkit._diagnose.timed import TimedReadings
from kmtoolkit._support.checks import Floats

MOST_DEGREE = 4
SLOW_TURNS = 20  # A wave with more turns over the record is not slow.
_BLOCKS, _COSINES = 256, 64
_PARTS = 16  # The size of the steps is compared between this many parts of the record.
# The cosines at which a spectrum may start to fall, and at which it may meet its floor.
_WIDTHS = np.append(0.0, np.geomspace(1, 1000, 16))
_FLOORS = np.array([np.inf, 56])
# The evidence needed. Chance gives as much for a line in 1 of 400 records, for a further term or a
# shift in 1 of 1,000, and for a return in 1 of 400 random walks.
_TERM_NEEDED = {1: 9.0, 2: 12.0, 3: 13.0, 4: 14.0}
_SHIFT_NEEDED, _RETURN_NEEDED = 17.0, 8.0
_COST = 6.0  # Of each number that is fitted, when a trend and a shift are compared.


@dataclass(frozen=True)
class Level:
    """What the slow motion of a record needs: a polynomial of some `degree`, a `shift`, or neither.

    `returns` says that a random walk is ruled out for the rest. `drift` is the degree that even a
    random walk would need. `fast_share` is the share of the variance that is not slow.
    """

    degree: int = 0
    shift: float | None = None
    returns: bool = False
    drift: int = 0
    fast_share: float = 0.0


@dataclass(frozen=True)
class _Model:
    """For each spectrum: the misfit with the regressors, and the deviance with them unknown.

    `free` is the number of amplitudes less the number of regressors.
    """

    misfit: Floats
    deviance: Floats
    free: int

    def need(self, simpler: _Model) -> float:
        """The evidence for the added regressors, under the spectrum that is least kind to it."""
        gain = self.free * np.log(simpler.misfit / self.misfit)
        return float(np.min(self.deviance - self.deviance.min() + gain))

    @property
    def against_walk(self) -> float:
        return float(self.deviance[: len(_FLOORS)].min() - self.deviance.min())


class SlowMotion:
    """The slowest cosines of some values, one for each of the readings."""

    def __init__(self, readings: TimedReadings, values: Floats) -> None:
        self._times, self._values = readings.times[readings.order], values[readings.order]
        blocks = min(readings.size, _BLOCKS)
        firsts = np.arange(blocks) * readings.size // blocks
        counts = np.diff(firsts, append=readings.size)
        self._means, centres = (
            np.add.reduceat(v, firsts) / counts for v in (self._values, self._times)
        )
        self._position = (centres - readings.start) / readings.span
        self._cosines, self._shifts, self._weights = _tables(blocks)
        self._amplitudes = self._cosines @ self._means
        self._polynomials = self._cosines @ legvander(2 * self._position - 1, MOST_DEGREE)[:, 1:]

    def level(self) -> Level:
        """The trend or the shift that is needed, if any."""
        trends, shifted = self._trends, self._shifted
        needed = [d for d, bar in _TERM_NEEDED.items() if trends[d].need(trends[d - 1]) > bar]
        degree = max((d for d in needed if self._returns(trends[d])), default=0)
        shifts = shifted.need(trends[0]) > _SHIFT_NEEDED and self._returns(shifted)
        if shifts and self._cost(shifted, 2) < self._cost(trends[degree], degree):
            return Level(shift=self._time_of_shift(), returns=True)
        fast_share = 1 - float(np.var(self._means) / np.var(self._values))
        drift = max(needed, default=0)
        return Level(degree, None, self._returns(trends[degree]), drift, fast_share)

    def wave_p(self, turns: float) -> float:
        """The p-value of a wave with this many turns over the record, beside a straight line."""
        evidence = self._wave(turns).need(self._trends[1])
        return float(np.exp(-evidence / self._unevenness / 2))

    def long_wave(self, known: Sequence[float], unknown: Floats) -> float | None:
        """The turns of a wave that hardly repeats, if it fits clearly better than any trend."""
        if self._returns(self._trends[1]):
            return None
        # A line and two amplitudes are fitted, and an unknown period is a fourth number.
        numbers = dict.fromkeys(unknown.tolist(), 4) | dict.fromkeys(known, 3)
        waves = {turns: self._wave(turns) for turns in numbers}
        costs = {turns: self._cost(waves[turns], numbers[turns]) for turns in numbers}
        best = min(costs, key=costs.__getitem__)
        rivals = [*map(self._cost, self._trends, count()), self._cost(self._shifted, 2)]
        return best if self._returns(waves[best]) and costs[best] < min(rivals) else None

    @cached_property
    def _trends(self) -> list[_Model]:
        return [self._model(self._polynomials[:, :d]) for d in range(MOST_DEGREE + 1)]

    def _wave(self, turns: float) -> _Model:
        angle = 2 * np.pi * turns * self._position
        wave = self._cosines @ np.column_stack([np.cos(angle), np.sin(angle)])
        return self._model(np.hstack([self._polynomials[:, :1], wave]))

    def _model(self, regressors: Floats) -> _Model:
        """Weighted least squares under each spectrum, and the restricted likelihood of that."""
        columns = np.column_stack([regressors, self._amplitudes])
        gram = (self._weights[:, None, :] * columns.T) @ columns
        # The ridge serves a record with few distinct times, or one that the regressors fit exactly.
        identity = np.eye(columns.shape[1])
        gram = gram * (1 + 1e-12 * identity) + 1e-30 * identity
        pivots = np.linalg.cholesky(gram).diagonal(axis1=1, axis2=2) ** 2
        free = len(self._amplitudes) - regressors.shape[1]
        volume = np.log(pivots[:, :-1]).sum(axis=1) - np.log(self._weights).sum(axis=1)
        return _Model(pivots[:, -1], free * np.log(pivots[:, -1]) + volume, free)

    def _deviance(self, misfit: Floats) -> Floats:
        """Unlike the restricted one, this compares fits with different regressors."""
        return len(self._amplitudes) * np.log(misfit) - np.log(self._weights).sum(axis=1)

    def _cost(self, model: _Model, numbers: int) -> float:
        return float(self._deviance(model.misfit).min()) + _COST * numbers

    def _returns(self, model: _Model) -> bool:
        return model.against_walk > _RETURN_NEEDED * self._unevenness

    @cached_property
    def _shifted(self) -> _Model:
        """The model with a shift where it fits best."""
        weights, amplitudes, shifts = self._weights, self._amplitudes, self._shifts
        total = weights @ amplitudes**2
        explained = ((weights * amplitudes) @ shifts) ** 2 / (weights @ shifts**2)
        misfit = np.maximum(total - explained.T, 1e-12 * total + 1e-30)
        return self._model(shifts[:, [self._deviance(misfit).min(axis=1).argmin()]])

    def _time_of_shift(self) -> float:
        """That of the first reading after the cut that separates the means most clearly."""
        sums = np.cumsum(self._values - self._values.mean(), dtype=float)[:-1]
        before = np.arange(1.0, len(self._values))
        return float(self._times[np.argmax(sums**2 / (before * before[::-1])) + 1])

    @cached_property
    def _unevenness(self) -> float:
        """How much steps that change in size, as those of a growing price do, inflate evidence."""
        steps = np.diff(self._values)
        parts = min(_PARTS, len(steps) // _PARTS)
        sizes = np.add.reduceat(steps * steps, np.arange(parts) * len(steps) // parts).astype(float)
        return float(np.mean(sizes**2) / np.mean(sizes) ** 2)


@cache
def _tables(blocks: int) -> tuple[Floats, Floats, Floats]:
    """The cosines, their amplitudes for a shift after each block, and 1 / variance by spectrum."""
    slow = min(_COSINES, blocks - 1)
    cosines = dct(np.eye(blocks), norm="ortho", axis=0)[1 : slow + 1]
    walk = (2 * blocks / np.pi * np.sin(np.pi * np.arange(1, slow + 1) / (2 * blocks))) ** 2
    variances = 1 / (walk + _WIDTHS[:, None, None] ** 2) + 1 / _FLOORS[:, None] ** 2
    return cosines, np.cumsum(cosines, axis=1)[:, :-1], 1 / variances.reshape(-1, slow)
