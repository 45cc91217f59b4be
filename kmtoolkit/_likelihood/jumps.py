"""The transition density of a process with jumps, for exact readings.

With one interval for all transitions, it is read from one matrix of the walk on cells. Otherwise
each transition goes through the filter, as a run of two readings.
"""

import numpy as np

from kmtoolkit._likelihood.chain import FLOOR, read_table
from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._likelihood.filter import FilterLikelihood
from kmtoolkit._likelihood.interpolation import interpolate
from kmtoolkit._likelihood.readings import Blur, Readings
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._likelihood.walk import Walk, steps_in
from kmtoolkit._support.checks import Floats


class JumpDensity:
    """The log density of each transition under `dynamics`, and under dynamics close to it."""

    def __init__(self, dynamics: Dynamics, data: Transitions) -> None:
        self._data = data
        pairs = Readings(
            np.column_stack([data.x0, data.x1]).ravel(),
            np.column_stack([np.full(len(data), np.inf), data.tau]).ravel(),
            weights=np.repeat(data.weights, 2),
            cut=True,
        )
        self._filter = FilterLikelihood(dynamics, pairs, Blur())
        self._steps: int | None = None
        self.error, self.work = self._filter.error, self._filter.work
        self.values = self.nearby(dynamics)

    def nearby(self, dynamics: Dynamics) -> Floats:
        """The values for coefficients within a few per cent of the planned ones."""
        data, cells, (low, high) = self._data, self._filter.cells, dynamics.bounds
        if not low <= data.extent.low <= data.extent.high <= high:
            return np.full(len(data), -np.inf)
        if not (cells and data.regular):
            return self._filter.log_densities(dynamics)[1::2]
        with np.errstate(all="ignore"):
            lamperti = self._filter.lamperti(dynamics)
            if not lamperti.usable:
                return np.full(len(data), -np.inf)
            walk, tau = Walk(dynamics, lamperti, cells), float(data.tau[0])
            self._steps = self._steps or steps_in(tau, walk.h)
            # Over the speed density, the density is smooth and even at a wall.
            table = np.log(np.abs(walk.transitions(tau, self._steps)) + FLOOR) - walk.log_mass
            start, end = lamperti.position(data.x0), lamperti.position(data.x1)
            rows, columns = (walk.index(interpolate(lamperti.y, at)) for at in (start, end))
            values = read_table(table, rows, columns) + interpolate(lamperti.log_speed, end)
        return np.where(values < np.inf, values, -np.inf)

    def cdf(self) -> Floats:
        """The probability of ending below each observed end. It is uniform if the model is true."""
        return self._filter.cdf()
