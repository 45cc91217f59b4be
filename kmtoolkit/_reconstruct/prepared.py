"""A series in the forms that the search needs, and the family of curves that suits it."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import exprel

from kmtoolkit._diagnose import Diagnosis
from kmtoolkit._likelihood.compress import coarsened
from kmtoolkit._likelihood.observations import SMALL, Observations
from kmtoolkit._likelihood.readings import Readings
from kmtoolkit._likelihood.rounding import rounding_step
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.basis import Splines, Waves
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.sensor import SensorTerms
from kmtoolkit._reconstruct.start import Linear
from kmtoolkit._reconstruct.walls import find_walls, spread_off
from kmtoolkit._series import Series
from kmtoolkit._series.series import unwrapped
from kmtoolkit._support.checks import Floats

# More transitions than this would give bands narrower than the error of the numerical density.
MOST_COUNTED = 3_000_000
# The widths, in standard deviations, of the cells that the first steps of the search make do with.
_SKETCHY_IF_REGULAR, _SKETCHY_OTHERWISE = 0.5, 0.9
# The readings that those steps make do with.
_FEW_READINGS = 8000
# An angle is unwrapped in stretches of this many readings, so that none winds far.
_STRETCH = 100


class Prepared:
    """What is worked out once from a series. `values` are a sample of its values.

    Attributes
    ----------
    rate
        A rough rate of relaxation.
    full, data, sketch
        Every transition, stand-ins to search with, and fewer of those to start with.
    linear
        The likeliest linear diffusion, if the readings are exact.
    """

    def __init__(self, series: Series, diagnosis: Diagnosis, values: Floats) -> None:
        self.series, self.values = series, values
        self.rate = float(np.clip(diagnosis.tau_ratio, 1 / diagnosis.pairs, 4.0) / diagnosis.tau)
        full, walls = Observations(series).full, (-np.inf, np.inf)
        if series.period is None:
            independent = full.count * min(1.0, self.rate * diagnosis.tau)
            walls = find_walls(np.append(values, [full.extent.low, full.extent.high]), independent)
        data = sketch = _stand_ins(spread_off(walls, full))
        if len(data) > SMALL:
            sketch = coarsened(data, _SKETCHY_IF_REGULAR if data.regular else _SKETCHY_OTHERWISE)
        self.full, self.data, self.sketch = (t.off_walls(walls) for t in (full, data, sketch))
        self.walls, self.linear = walls, Linear.fitted(self.sketch)
        shortest = series.dt or float(np.min(series.transitions()[2]))
        variance = self._typical(self.linear.misses) ** 2
        self.sensor_terms = SensorTerms(series.sensor, variance, shortest, bool(series.dt))

    def _typical(self, values: Floats) -> float:
        """The standard deviation of a Gaussian that has the same mean size over the sketch."""
        return float(np.sqrt(np.pi / 2) * np.average(np.abs(values), weights=self.sketch.weights))

    @property
    def rounded(self) -> bool:
        """Whether rounding would change D2 by more than half of its standard error."""
        share = rounding_step(self.values) ** 2 / 6 / self.sensor_terms.variance
        return share > np.sqrt(2 / self.data.count) / 2

    @cached_property
    def readings(self) -> Readings:
        readings, period = Readings.of(self.series).shortened(MOST_COUNTED), self.series.period
        if not period:
            return readings
        intervals, values = readings.intervals.copy(), unwrapped(readings.values, period)
        intervals[::_STRETCH] = np.inf
        firsts = np.isinf(intervals)
        turns = (values - readings.values)[firsts][np.cumsum(firsts) - 1]
        return replace(readings, values=values - turns, intervals=intervals)

    @cached_property
    def few_readings(self) -> Readings:
        return self.readings.shortened(_FEW_READINGS)

    def typical_diffusion(self) -> float:
        """The D2 at which a linear drift of the rough rate would take steps of the size seen."""
        data, rate = self.sketch, self.rate
        steps = (data.x1 - data.x0) / np.sqrt(2 * data.tau * exprel(-rate * data.tau))
        # Runs released far from equilibrium take long steps for another reason.
        misses = self.linear.misses / np.sqrt(2 * data.tau * exprel(-2 * rate * data.tau))
        return min(self._typical(steps), self._typical(misses)) ** 2

    def model(self, unit: float, rate: float) -> Model:
        """The family of curves, for a typical D2 and a typical slope of the drift."""
        values, walls = self.values, self.walls
        if self.series.period:
            waves = Waves(len(values), self.series.period)
            return Model(waves, walls, unit, unit / waves.spread, self.sensor_terms)
        centre = float(np.median(values))
        spread = float(np.mean(np.abs(values - centre))) or self.data.extent.spread
        # The curves have a corner where the splines end, so that is kept clear of the data.
        low = min(self.data.extent.low, self.full.extent.low)
        high = max(self.data.extent.high, self.full.extent.high)
        ends = (
            max(low - max(centre - low, spread) / 10, (low + walls[0]) / 2),
            min(high + max(high - centre, spread) / 10, (high + walls[1]) / 2),
        )
        pull = max(unit / spread, rate * spread)
        return Model(Splines(values, centre, spread, ends), walls, unit, pull, self.sensor_terms)


def _stand_ins(data: Transitions) -> Transitions:
    """Stand-ins for the transitions, finer for more data so that no curve can fit their errors."""
    count = min(data.count, MOST_COUNTED)
    fineness = (0.25 if data.regular else 0.3) * min(1e5 / count, 2.0) ** 0.25
    if len(data) > SMALL and fineness > (0.1 if data.regular else 0.2):
        data = coarsened(data, fineness)
    return replace(data, weights=data.weights * count / data.count)
