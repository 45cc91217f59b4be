"""Drift and diffusion as functions of one vector of coefficients.

With ``rate = exp(theta[0])``, splines B and distances d to the walls::

    D1 = rate * pull * B(x) . theta[drift]
    D2 = rate * unit * exp(B(x) . theta[shape]) * prod(d ** theta[powers])

The common rate is what coarse data leave uncertain, so it has a coefficient of its own. The last
coefficients are those of the sensor's unknown parts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmtoolkit._likelihood.dynamics import Dynamics
from kmtoolkit._reconstruct.basis import Splines, Waves
from kmtoolkit._reconstruct.sensor import SensorTerms
from kmtoolkit._support.checks import Floats


@dataclass(frozen=True)
class Tail:
    """The straight line that continues the drift beyond one end; `forced` if it is no tangent."""

    end: float
    outwards: int
    value: float
    slope: float
    forced: bool


class Model:
    """The family of curves. `unit` is a typical D2, and `pull` a typical D1."""

    def __init__(
        self,
        basis: Splines | Waves,
        walls: tuple[float, float],
        unit: float,
        pull: float,
        sensor_terms: SensorTerms,
    ) -> None:
        self.basis, self.bounds, self.unit, self.pull = basis, walls, unit, pull
        self.walls = [wall for wall in walls if np.isfinite(wall)]
        self.powers = slice(1, 1 + len(self.walls))
        self.noise = slice(0, self.powers.stop + basis.size)
        self.shape = slice(self.powers.stop, self.noise.stop)
        self.drift = slice(self.noise.stop, self.noise.stop + basis.size)
        self.sensor = slice(self.drift.stop, self.drift.stop + sensor_terms.size)
        self.size, self.sensor_terms = self.sensor.stop, sensor_terms
        self._last: tuple[Floats, Floats] = np.empty(0), np.empty((0, self.noise.stop))
        if isinstance(basis, Splines):
            ends = np.array(basis.ends)
            self._at_ends, self._end_slopes = self._columns(ends), basis(ends, 1)

    def _columns(self, x: Floats) -> Floats:
        logs = [np.log(np.maximum(np.abs(x - w) / self.depth(w), 1e-300)) for w in self.walls]
        return np.column_stack([np.ones(len(x)), *logs, self.basis(x)])

    def depth(self, wall: float) -> float:
        """The unit in which distances from a wall are measured."""
        return max(abs(self.basis.centre - wall), self.basis.spread)

    def columns(self, x: Floats) -> Floats:
        """The slopes of log D2 by its coefficients. The last ones are the basis itself."""
        # The likelihood asks for the same points again and again.
        points, columns = self._last
        if not np.array_equal(x, points):
            points, columns = self._last = x.copy(), self._columns(x)
        return columns

    def diffusion(self, theta: Floats, x: Floats) -> Floats:
        return self.unit * np.exp(self.columns(x) @ theta[self.noise])

    def smooth_diffusion(self, theta: Floats, x: Floats) -> Floats:
        """D2 without its powers of the distances to the walls."""
        return self.unit * np.exp(theta[0] + self.basis(x) @ theta[self.shape])

    def drift_unit(self, theta: Floats) -> float:
        return float(np.exp(theta[0]) * self.pull)

    def drift_at(self, theta: Floats, x: Floats) -> Floats:
        shape = self.columns(x)[:, -self.basis.size :] @ theta[self.drift]
        result = self.drift_unit(theta) * shape
        for tail in self.tails(theta):
            result += tail.slope * tail.outwards * np.maximum(tail.outwards * (x - tail.end), 0)
        return result

    def drift_slopes(self, theta: Floats, x: Floats) -> Floats:
        """The slopes of D1 by every coefficient, a row for each x."""
        slopes = np.zeros((len(x), self.size))
        slopes[:, 0] = self.drift_at(theta, x)
        slopes[:, self.drift] = self.drift_unit(theta) * self.basis(x)
        return slopes

    def through(self, values: Callable[[Floats], Floats]) -> Floats:
        """The weights of the basis that interpolate a function of x, or each column of one."""
        basis = self.basis
        return basis.from_nodes @ values(basis.centre + basis.spread * basis.nodes)

    def tails(self, theta: Floats) -> list[Tail]:
        """Beyond the data the drift leads back to them, so that a steady state exists."""
        if self.basis.periodic:
            return []
        unit, weights = self.drift_unit(theta), theta[self.drift]
        values = unit * (self._at_ends[:, -len(weights) :] @ weights)
        slopes = unit * (self._end_slopes @ weights)
        noises = self.unit * np.exp(self._at_ends @ theta[self.noise])
        powers = iter(theta[self.powers])
        tails = []
        for side, outwards in enumerate((-1, 1)):
            end, gap = self.basis.ends[side], abs(self.bounds[side] - self.basis.ends[side])
            if np.isinf(gap):
                reach = max(self.basis.spread, abs(end - self.basis.centre) / 2)
                slope = min(slopes[side], -noises[side] / reach**2)
            else:
                # Where the noise dies out at a wall, too weak a push would leave paths stuck there.
                push = max(next(powers) - 0.95, 0.0) * 2 * noises[side] / gap
                needed = -(push + outwards * values[side]) / gap
                slope = min(slopes[side], needed) if push else slopes[side]
            tails.append(Tail(end, outwards, values[side], slope, slope != slopes[side]))
        return tails

    def dynamics(self, theta: Floats) -> Dynamics:
        return Dynamics(
            lambda x: self.drift_at(theta, x), lambda x: self.diffusion(theta, x), self.bounds
        )
