"""Finds the sharp line that a cycle leaves in the periodogram.

The spectrum of a diffusion, with or without sensor noise, is a sum of Lorentzians about zero. It
therefore falls with frequency, but never faster than that of a random walk. So the ordinates below
a frequency bound its background from above, and so do those beyond it once they are raised by the
random walk's slope. A line is judged against that bound by an F test, which needs no model and
errs on the safe side for slow double wells and random walks.

Frequencies are counted in turns over the whole record.
"""

from typing import Any

import numpy as np
from scipy.fft import next_fast_len, rfft

from kmtoolkit._diagnose.timed import TimedReadings
from kmtoolkit._support.checks import Floats

FEWEST_TURNS = 2.5  # With fewer, a line cannot be told from the peak at zero.
_MOST_CELLS = 2**21  # Bounds time and memory. A longer record is averaged to this length.
_GUARD = 1.5  # The width on each side of a line that its own power fills.
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 8, 128  # On each side.
_GROUP = 64  # Of this many fast ordinates, only the highest is tested.


class Spectrum:
    """The periodogram of whitened values, at twice as many frequencies as are independent."""

    def __init__(self, readings: TimedReadings, values: Floats) -> None:
        whiten = readings.whitener(values)
        news = whiten(values)
        news -= news.mean()
        most = min(_MOST_CELLS, 16 * readings.size)
        merged = int(np.ceil(readings.span / readings.interval / most))
        cell = merged * readings.interval
        # Gaps, uneven times and averaging can all put power where it does not belong.
        self.faithful = readings.even and merged == 1
        if readings.even:
            news = news if merged == 1 else np.add.reduceat(news, np.arange(0, len(news), merged))
        else:
            cells = np.rint((readings.times[1:] - readings.start) / cell).astype(np.intp)
            news = np.bincount(cells, news).astype(np.float32)
        length = next_fast_len(2 * len(news), real=True)
        amplitudes = rfft(news, length)
        self._power = amplitudes.real**2 + amplitudes.imag**2
        self._spacing = readings.span / (cell * length)
        self._angle = np.pi * readings.interval / (cell * length)
        self._correlation = whiten.correlation
        self.fastest = (len(self._power) - 1) * self._spacing - _GUARD

        walk, colour = self._responses(np.arange(len(self._power), dtype=np.float32))
        raw = self._power / colour
        raw[0] = 0.0
        # Each sum starts at the end where its terms are small, so that differences keep digits.
        self._raw_beyond = np.cumsum(raw[::-1], dtype=float)[::-1]
        self._steps_up_to = np.cumsum(raw * walk, dtype=float)

    def _responses(self, index: Floats) -> tuple[Floats, Floats]:
        """The factors by which differencing and whitening multiply the power."""
        walk = 4 * np.sin(index * index.dtype.type(self._angle)) ** 2
        return walk, (1 - self._correlation) ** 2 + self._correlation * walk

    def height(self, turns: Floats) -> tuple[Floats, Floats]:
        """The power at each frequency over its background, and the chance of as much."""
        last = len(self._power) - 1
        reach = np.clip(turns / 4, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)
        below, above = turns - _GUARD, turns + _GUARD
        edges = np.array([below - reach, below, turns, above, above + reach])
        edges = np.clip(np.maximum(edges, 1.0) / self._spacing, 0, last)
        first, below, index, above, end = np.rint(edges).astype(np.intp)
        walk, colour = self._responses(index.astype(float))
        total = self._raw_beyond[first] - self._raw_beyond[below]
        total += (self._steps_up_to[end] - self._steps_up_to[above]) / walk
        count = np.maximum(below - first + end - above, 1)
        ratio = self._power[index] / colour / np.maximum(total / count, 1e-300)
        independent = count * self._spacing
        return ratio, np.exp(-independent * np.log1p(ratio / independent))

    def trials(self, turns: Any) -> Any:
        """The factor on a p-value that allows for the search. Each octave gets an equal share."""
        return turns * np.log(self.fastest / 2) / self._spacing

    def strongest(self, fastest: float = np.inf) -> tuple[float, float] | None:
        """The frequency and the height of the clearest line up to `fastest`."""
        power = self._power[: int(min(fastest, 2 * self.fastest) / self._spacing) + 3]
        slow = min(8 * _GROUP, len(power))
        groups = power[slow : len(power) - len(power) % _GROUP].reshape(-1, _GROUP)
        tops = slow + _GROUP * np.arange(len(groups)) + groups.argmax(axis=1)
        index = np.concatenate([np.arange(slow), tops, np.arange(slow + groups.size, len(power))])
        turns = index * self._spacing
        index = index[(turns >= FEWEST_TURNS) & (turns <= min(fastest, self.fastest))]
        index = index[power[index] > np.maximum(power[index - 1], power[index + 1])]
        if len(index) == 0:
            return None
        turns = index * self._spacing
        ratio, p = self.height(turns)
        p = p * self.trials(turns)
        # The gaps of a record give a line weaker copies, and the p-values of all may be tiny.
        clear = p <= max(p.min(), 1e-12)
        best = np.argmax(np.where(clear, power[index], 0))
        before, top, after = np.sqrt(power[index[best] - 1 : index[best] + 2].astype(float))
        offset = (after - before) / (2 * (2 * top - before - after))
        return float((index[best] + offset) * self._spacing), float(ratio[best])
