"""The likelihood of readings that came through a sensor, of a process that may jump.

A filter carries what is known of x from one reading to the next, and so gives each reading's
density given all before it. Which filter serves, and on what cells, is a plan. Under one plan the
likelihood is smooth in the process and the sensor, so its differences are good scores.
"""

from functools import cached_property

import numpy as np
from scipy.special import ndtr

from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.grid import GridFilter, choose_cells
from kmtoolkit._likelihood.kalman import linear_filter
from kmtoolkit._likelihood.lamperti import SPACINGS, Knots, LampertiMap
from kmtoolkit._likelihood.local import LONG_EXPOSURE, local_filter
from kmtoolkit._likelihood.readings import Blur, Filtered, Readings
from kmtoolkit._likelihood.walk import Cells, Walk
from kmtoolkit._support.checks import Floats

# More terms than this are summed in blocks, which keeps their scores small and loses nothing.
MOST_TERMS = 250_000
# The cells cannot be trusted with a reading whose density, in spreads of the data, is lower.
_LOST = 1e-9
# Kalman's filter judges such a reading, after running in on so many before it.
_HISTORY = 12
# Rounding acts as noise until its step is this many times the spread of a predicted reading.
_COARSE_ROUNDING = 1.5
# With jumps, Kalman's filter is as good as the cells below this error and this many jumps a step.
_KALMAN_ERROR, _FEW_JUMPS = 1e-3, 0.3
# It is the quicker with an exposure, and for records under this length.
_SHORT_RECORD = 2500


class FilterLikelihood:
    """The likelihood of `readings`, given the first of each run.

    Attributes
    ----------
    values, weights
        The log density of each reading (0 for the first of a run) or their sums in blocks; ones.
    loglik
        Their sum. It is -inf if the process has no noise where the readings lie.
    exact
        Whether the filter makes no approximation.
    cells
        The cells of the walk, unless Kalman's filter serves.
    error
        A rough size of the numerical error of one value.
    """

    def __init__(self, dynamics: Dynamics, readings: Readings, blur: Blur) -> None:
        self.dynamics, self.readings, self.blur = dynamics, readings, blur
        self.cells: Cells | None = None
        self._grid: GridFilter | None = None
        self._lost: np.ndarray | None = None
        self._noise_reach, self._spacing = 2 * np.sqrt(blur.variance), SPACINGS[0]
        self.error = 0.0
        with np.errstate(all="ignore"):
            self.exact = dynamics.gaussian and not self._coarsely_rounded()
            if not self.exact:
                self._plan()

    @cached_property
    def values(self) -> Floats:
        return self.nearby(self.dynamics)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.values))

    @property
    def loglik(self) -> float:
        return float(self.values.sum())

    @property
    def work(self) -> float:
        """Roughly the arithmetic in one evaluation, counted in products of 200 x 200 matrices."""
        if self.exact:
            return len(self.readings) / 30_000
        if self._grid:
            return 6 + len(self.readings) / 2000 + self._grid.work
        timed = self.dynamics.jumps and self.blur.exposure > LONG_EXPOSURE * self.readings.short
        return 3 + len(self.readings) / (40 if timed else 400)

    def _coarsely_rounded(self) -> bool:
        readings = self.readings
        diffusion = float(np.max(self.dynamics.D2(np.array([readings.extent.centre]))))
        step = min(2 * diffusion * readings.short, readings.extent.spread**2)
        return readings.rounding**2 > _COARSE_ROUNDING**2 * (abs(step) + 2 * self.blur.variance)

    def _plan(self) -> None:
        dynamics, readings, blur = self.dynamics, self.readings, self.blur
        for self._spacing in SPACINGS:
            lamperti = self.lamperti(dynamics)
            if not lamperti.usable or lamperti.resolved:
                break
        if not lamperti.usable:
            return
        cells = choose_cells(dynamics, lamperti, readings, blur)
        if cells and blur.exposure < np.inf and not _kalman_suits_jumps(dynamics, readings, blur):
            walk = Walk(dynamics, lamperti, cells)
            if walk.usable:
                self.cells, self._grid = cells, GridFilter(walk, cells, readings, blur)
        if self._grid:
            self.error = self._grid.crowding**2
        else:
            self.error = 1.0 if self._coarsely_rounded() else _kalman_error(dynamics, readings)

    def lamperti(self, dynamics: Dynamics) -> LampertiMap:
        """The map of a `nearby` process, over the range that x covered."""
        extent = self.readings.extent.drawn_in(self._noise_reach, dynamics.bounds)
        knots = Knots(extent, dynamics.bounds, dynamics.kinks, self._spacing)
        return LampertiMap(dynamics, knots, extent)

    def log_densities(self, dynamics: Dynamics, blur: Blur | None = None) -> Floats:
        """`nearby`, with a term for each reading however many there are."""
        with np.errstate(all="ignore"):
            terms = self._run(dynamics, blur or self.blur, with_cdf=False).log_density
        terms[self.readings.firsts] = 0
        terms[~(terms < np.inf)] = -np.inf
        return terms

    def nearby(self, dynamics: Dynamics, blur: Blur | None = None) -> Floats:
        """The `values` for a process and a sensor within a few per cent of these."""
        if self._grid and self._lost is None and dynamics is not self.dynamics:
            _ = self.values  # Which readings are lost is part of the plan.
        terms = self.log_densities(dynamics, blur)
        block = -(-len(terms) // MOST_TERMS)
        return np.add.reduceat(terms, np.arange(0, len(terms), block)) if block > 1 else terms

    def cdf(self) -> Floats:
        """The chance of a lower reading, for each but a run's first. Uniform if the model holds."""
        with np.errstate(all="ignore"):
            below = self._run(self.dynamics, self.blur, with_cdf=True).below
        return np.clip(np.delete(below, self.readings.firsts), 0, 1)

    def last_state(self) -> tuple[float, float]:
        """The mean and the variance of x at the last reading, given all readings."""
        with np.errstate(all="ignore"):
            mean, variance = self._run(self.dynamics, self.blur, with_cdf=False).last_state
        return mean, max(variance, 0.0)

    def _run(self, dynamics: Dynamics, blur: Blur, with_cdf: bool) -> Filtered:
        readings = self.readings
        if self.exact:
            return self._linear(dynamics, blur, with_cdf)
        lamperti = self.lamperti(dynamics)
        walk = None
        if self._grid and lamperti.usable:
            walk = Walk(dynamics, lamperti, self._grid.cells)
        if not (walk.usable if walk else lamperti.usable):
            nothing = np.full(len(readings), np.nan)
            return Filtered(np.full(len(readings), -np.inf), nothing, (np.nan, np.nan))
        if not (self._grid and walk):
            return self._local(dynamics, lamperti, blur, readings, with_cdf)
        found = self._grid.run(walk, blur, with_cdf)
        least = np.log(_LOST / readings.extent.spread)
        if self._lost is None:
            lost = np.flatnonzero((found.log_density < least) | self._grid.too_soon)
            self._lost = np.setdiff1d(lost, readings.firsts)
        if len(lost := self._lost):
            some, places = readings.leading_up_to(lost, _HISTORY)
            local = self._local(dynamics, lamperti, blur, some, with_cdf)
            ceiling = np.where(self._grid.too_soon[lost], np.inf, least)
            found.log_density[lost] = np.minimum(local.log_density[places], ceiling)
            if with_cdf:
                found.below[lost] = local.below[places]
        return found

    def _sensor(self, blur: Blur) -> tuple[tuple[float, float], float, float]:
        """What Kalman's filters take: the start, the noise with the rounding, and the exposure."""
        noise = blur.variance + self.readings.rounding**2 / 12
        start = self.readings.start.without(noise)
        return (start.mean, start.variance), float(noise), float(blur.exposure)

    def _linear(self, dynamics: Dynamics, blur: Blur, with_cdf: bool) -> Filtered:
        readings = self.readings
        points = readings.start.mean + np.array([0, readings.extent.spread])
        drift, diffusion = dynamics.D1(points) + np.zeros(2), np.max(dynamics.D2(points))
        linear = float(drift[0]), float(np.diff(drift)[0] / np.diff(points)[0]), float(diffusion)
        values, intervals = readings.values, readings.intervals
        terms, scores, last = linear_filter(values, intervals, linear, *self._sensor(blur))
        return Filtered(terms, ndtr(scores) if with_cdf else np.zeros(0), last)

    def _local(
        self,
        dynamics: Dynamics,
        lamperti: LampertiMap,
        blur: Blur,
        readings: Readings,
        with_cdf: bool,
    ) -> Filtered:
        x = lamperti.x
        columns = [
            x,
            dynamics.D1(x),
            dynamics.D2(x),
            *(dynamics.jumps(x) if dynamics.jumps else ()),
        ]
        table = np.column_stack(np.broadcast_arrays(*columns))
        values, intervals = readings.values, readings.intervals
        return Filtered(*local_filter(values, intervals, table, *self._sensor(blur), with_cdf))


def _kalman_error(dynamics: Dynamics, readings: Readings) -> float:
    """The mean square of what Kalman's filter leaves out of a step: the bends of D1 and D2."""
    x = readings.sample
    width = np.minimum(np.sqrt(2 * dynamics.D2(x) * readings.short), readings.extent.spread)
    bend = dynamics.D1(x + width) - 2 * dynamics.D1(x) + dynamics.D1(x - width)
    tilt = (dynamics.D2(x + width) - dynamics.D2(x - width)) / (4 * dynamics.D2(x))
    effects = np.nan_to_num((bend * readings.short / width) ** 2 + tilt**4)
    return float(np.mean(np.minimum(effects, 1)))


def _kalman_suits_jumps(dynamics: Dynamics, readings: Readings, blur: Blur) -> bool:
    """Jumps need many cells, and more so within an exposure. Kalman's filter is often as good."""
    if not dynamics.jumps or _kalman_error(dynamics, readings) > _KALMAN_ERROR:
        return False
    jumps_a_step = float(np.mean(dynamics.jumps(readings.sample)[0])) * readings.short
    if blur.exposure > 0:
        return True
    return jumps_a_step < _FEW_JUMPS and len(readings) < _SHORT_RECORD
