"""Weighted transitions: the form in which every likelihood takes its data."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._likelihood.dynamics import Extent
from kmtoolkit._likelihood.lamperti import WALL_RESOLUTION
from kmtoolkit._support.checks import Floats


def bins_of(values: Floats, weights: Floats) -> NDArray[np.intp]:
    """Number the values by bins that resolve both the bulk and the tails. None is empty."""
    count = int(np.clip(weights.sum() ** 0.4, 4, 20))
    even = np.quantile(values, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    edges = np.union1d(even, np.linspace(values.min(), values.max(), count)[1:-1])
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Band:
    """The transitions whose interval is `tau` or, if it `varies`, up to four times as long."""

    tau: float
    varies: bool
    members: NDArray[np.intp]

    @property
    def longest(self) -> float:
        return 4 * self.tau if self.varies else self.tau


@dataclass(frozen=True, eq=False)
class Transitions:
    """Steps from `x0` to `x1` in a time `tau`, each standing for `weights` observed ones.

    Those listed in `censored` ended on a wall. See `off_walls`.
    """

    x0: Floats
    x1: Floats
    tau: Floats
    weights: Floats
    censored: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))

    @classmethod
    def of(cls, x0: Any, x1: Any, tau: Any, weights: Any = 1.0) -> Transitions:
        """From arrays and numbers that broadcast to one dimension."""
        return cls(*(np.array(a, dtype=float) for a in np.broadcast_arrays(x0, x1, tau, weights)))

    def __len__(self) -> int:
        return len(self.x0)

    def __getitem__(self, index: Any) -> Transitions:
        return Transitions.of(self.x0[index], self.x1[index], self.tau[index], self.weights[index])

    def off_walls(self, walls: tuple[float, float]) -> Transitions:
        """Read a value on a wall as one nearer to it than half the least distance seen.

        The density on a wall is zero or infinite, so its mean over that stretch is used. It is a
        power law there, whose exponent comes from a second, weightless transition to a point
        nearer the wall. These are appended, and `averaged` puts each pair together.
        """
        x0, x1, nearer = self.x0, self.x1, None
        for wall, inwards in zip(walls, (1, -1), strict=True):
            least = max(16 * WALL_RESOLUTION * abs(wall), 1e-280)
            edge = self.extent.low if inwards > 0 else self.extent.high
            if np.isinf(wall) or inwards * (edge - wall) > least:
                continue
            distances = inwards * (np.concatenate([x0, x1]) - wall)
            stretch = max(distances[distances > least].min(initial=1.0) / 2, least)
            on0, on1 = np.split(distances <= least, 2)
            # If no step ends there, the runs were started on the wall and not rounded onto it.
            start = stretch / 2 if on1.any() else max(stretch / 1000, least)
            x0 = np.where(on0, wall + inwards * start, x0)
            x1 = np.where(on1, wall + inwards * stretch, x1)
            nearer = np.where(
                on1, wall + inwards * stretch / 4, np.nan if nearer is None else nearer
            )
        if nearer is None:
            return self
        at = np.flatnonzero(~np.isnan(nearer))
        extra = (x0[at], nearer[at], self.tau[at], np.zeros(len(at)))
        x0, x1, tau, weights = map(np.append, (x0, x1, self.tau, self.weights), extra, strict=False)
        return Transitions(x0, x1, tau, weights, at)

    def averaged(self, log_density: Floats) -> Floats:
        """The log densities, with those of the censored transitions replaced by their means."""
        result = np.array(log_density, dtype=float)
        if len(self.censored):
            rise = result[self.censored] - result[-len(self.censored) :]
            result[self.censored] -= np.log(np.maximum(1 + rise / np.log(4), 1e-6))
            result[-len(self.censored) :] = 0
        return np.where(result < np.inf, result, -np.inf)

    @cached_property
    def count(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def regular(self) -> bool:
        return bool(self.tau.min() == self.tau.max())

    @cached_property
    def extent(self) -> Extent:
        low, high = min(self.x0.min(), self.x1.min()), max(self.x0.max(), self.x1.max())
        centre = float(self.weights @ (self.x0 + self.x1)) / (2 * self.count)
        distance = np.abs(self.x0 - centre) + np.abs(self.x1 - centre)
        return Extent(low, high, centre, float(self.weights @ distance) / (2 * self.count))

    @cached_property
    def bands(self) -> list[Band]:
        if self.regular:
            return [Band(float(self.tau[0]), False, np.arange(len(self)))]
        band = np.floor(np.log2(self.tau / self.tau.min()) / 2)
        groups = [np.flatnonzero(band == k) for k in np.unique(band)]
        return [Band(self.tau[at].min(), bool(np.ptp(self.tau[at]) > 0), at) for at in groups]
