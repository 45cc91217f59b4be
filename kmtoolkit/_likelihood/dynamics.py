"""A process as plain functions, and the range of the data on which it is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmtoolkit._support.checks import Floats


@dataclass(frozen=True)
class Dynamics:
    """Drift and diffusion as functions of an array, and where they apply.

    `log_density(x1, x0, tau)` is the transition density in closed form, if there is one. `jumps`
    gives three rows: their rate, size and mean. `gaussian` promises a linear drift, constant noise,
    and neither walls nor jumps, also for any dynamics that this one is compared with.
    """

    D1: Callable[[Floats], Floats]
    D2: Callable[[Floats], Floats]
    bounds: tuple[float, float] = (-np.inf, np.inf)
    kinks: tuple[float, ...] = ()
    log_density: Callable[[Floats, Floats, Any], Floats] | None = None
    jumps: Callable[[Floats], Floats] | None = None
    gaussian: bool = False


@dataclass(frozen=True)
class Extent:
    """Where the data lie. The spread is their mean distance from the centre."""

    low: float
    high: float
    centre: float
    spread: float

    @property
    def rounding(self) -> float:
        """The rounding error of a value, relative to the spread."""
        return float(np.finfo(float).eps * abs(self.centre) / self.spread)

    @property
    def remote(self) -> bool:
        """Whether the data lie so far from zero that several digits go on the offset."""
        return self.rounding > 1e-12

    def beyond(self, walls: tuple[float, float]) -> float:
        """How far the data reach past the `walls`. It is negative if they stay inside."""
        return max(walls[0] - self.low, self.high - walls[1])

    def drawn_in(self, reach: float, bounds: tuple[float, float]) -> Extent:
        """Where x surely went, if noise of this `reach` was added to it: inside its `bounds`."""
        margin = min(self.spread, bounds[1] - bounds[0]) / 100
        lowest, highest = bounds[0] + margin, bounds[1] - margin
        centre = float(np.clip(self.centre, lowest + margin, highest - margin))
        low = min(self.low + reach, centre - margin)
        high = max(self.high - reach, centre + margin)
        # Readings that stay inside a wall may come as near to it as they like.
        low = low if low > bounds[0] else lowest
        high = high if high < bounds[1] else highest
        return Extent(low, high, centre, self.spread)
