"""Lamperti's map to the coordinate y in which the noise is constant: dy = mu dt + dW.

The knots are uniform in a stretched coordinate that is linear across the data and logarithmic
towards walls and infinity, so power laws are smooth in it. A *position* is a fractional knot index.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._likelihood.dynamics import Dynamics, Extent
from kmtoolkit._likelihood.interpolation import interpolate
from kmtoolkit._support.checks import Floats

# The usual spacing of the knots, and finer ones for coefficients that ripple.
SPACINGS = (0.01, 0.0025, 0.0006, 0.00015)
# Rounding hides how far a value is from a wall once it is this close, relative to the wall.
WALL_RESOLUTION = 1e-9
# Fourth differences of this relative size cost the six-point formulas their accuracy.
_RIPPLE = 0.003
# Paths hardly go where the log of the speed density has fallen this far: one in a million.
_RARE = 14.0


@dataclass(frozen=True)
class Cut:
    """Where a chain of cells ends. `x` is infinite at an end of the map.

    Paths that pass an `open` cut are as good as gone, and any other cut sends them back.
    """

    x: float
    y: float
    open: bool


def _integral(slope: Floats, origin: int) -> Floats:
    # Summing outwards from the data keeps the huge values of the far ends out of their digits.
    steps = (slope[1:] + slope[:-1]) / 2
    steps[2:-2] = np.convolve(slope, np.array([11, -93, 802, 802, -93, 11]) / 1440, "valid")
    below = -np.cumsum(steps[:origin][::-1])[::-1]
    return np.concatenate([below, [0.0], np.cumsum(steps[origin:])])


def _slope(values: Floats) -> Floats:
    result = np.gradient(values)
    result[2:-2] = np.convolve(values, np.array([-1, 8, 0, -8, 1]) / 12, "valid")
    return result


def _ripples(values: Floats) -> bool:
    """Whether a function changes from one even sample to the next over much of its range."""
    if len(values) < 9:
        return False
    return bool(np.median(np.abs(np.diff(values, 4))) > _RIPPLE * np.abs(values).mean())


class Knots:
    """The knots, `spacing` apart in the stretched coordinate."""

    def __init__(
        self, extent: Extent, bounds: tuple[float, float], kinks: tuple[float, ...], spacing: float
    ) -> None:
        self.key, self._spacing = (bounds, kinks, spacing), spacing
        reach = 1000 * extent.spread + 30 * (extent.high - extent.low)
        self.low = bounds[0] if extent.low - bounds[0] < 10 * reach else -np.inf
        self.high = bounds[1] if bounds[1] - extent.high < 10 * reach else np.inf
        self.ends = (
            max(extent.low - reach, self.low + _clearance(self.low, extent.low)),
            min(extent.high + reach, self.high - _clearance(self.high, extent.high)),
        )
        self.centre = self._unbounded(extent.centre)
        self.scale = extent.spread / self._bounded(self.centre)[1]
        if np.isfinite([self.low, self.high]).any():
            self.scale = min(self.scale, 1.0)
        # A kink that sits on a knot is integrated symmetrically.
        anchor = next((self._stretched(k) for k in kinks if extent.low < k < extent.high), 0.0)
        start, stop = (self._stretched(end) - anchor for end in self.ends)
        stretched = anchor + np.arange(np.ceil(start), np.floor(stop) + 1)
        self.first = stretched[0]
        self.x, slope = self._bounded(self.centre + self.scale * np.sinh(spacing * stretched))
        self.width = slope * self.scale * spacing * np.cosh(spacing * stretched)

    def position(self, x: Any) -> Floats:
        inside = np.clip(x, self.x[0], self.x[-1])
        return self._stretched(inside) - self.first

    def _stretched(self, x: Any) -> Any:
        return np.arcsinh((self._unbounded(x) - self.centre) / self.scale) / self._spacing

    def _unbounded(self, x: Any) -> Any:
        if np.isinf(self.high):
            return x if np.isinf(self.low) else np.log(x - self.low)
        return (0 if np.isinf(self.low) else np.log(x - self.low)) - np.log(self.high - x)

    def _bounded(self, v: Any) -> tuple[Any, Any]:
        """The inverse of `_unbounded`, and its slope."""
        if np.isinf(self.high):
            return (v, 1.0) if np.isinf(self.low) else (self.low + np.exp(v), np.exp(v))
        if np.isinf(self.low):
            return self.high - np.exp(-v), np.exp(-v)
        length = self.high - self.low
        above, below = length / (1 + np.exp(-v)), length / (1 + np.exp(v))
        return np.where(v < 0, self.low + above, self.high - below), above * below / length


def _clearance(wall: float, nearest: float) -> float:
    if np.isinf(wall):
        return 0.0
    return max(1e-11 * abs(nearest - wall), 0.1 * WALL_RESOLUTION * abs(wall), 1e-305)


class LampertiMap:
    """One diffusion on the knots. It is `usable` if its noise covers the data.

    Attributes
    ----------
    resolved
        Whether the knots are close enough for the coefficients.
    y
        The coordinate of constant noise.
    log_amplitude
        ``log sqrt(2 D2)``, which is ``log dx/dy``.
    log_speed
        The log of the speed density in x: the steady state, if there is one, up to a factor.
    """

    def __init__(self, dynamics: Dynamics, knots: Knots, extent: Extent) -> None:
        self.knots = knots
        D1, D2 = (f(knots.x) + np.zeros(len(knots.x)) for f in (dynamics.D1, dynamics.D2))
        force = D1 / D2 * knots.width
        low, origin, high = knots.position(np.array([extent.low, extent.centre, extent.high]))
        faults = np.flatnonzero(~((D2 > 0) & np.isfinite(D2) & (np.abs(force) < 1e100)))
        self.start = int(faults[faults < origin].max(initial=-1)) + 1
        stop = int(faults[faults >= origin].min(initial=len(D2)))
        self.usable = self.start <= low + 1e-6 and high <= stop - 1 + 1e-6 and stop > self.start + 9
        if not self.usable:
            return
        seen = slice(int(low), int(high) + 1)
        self.resolved = not (_ripples(force[seen]) or _ripples(D2[seen]))
        kept, middle = slice(self.start, stop), int(origin) - self.start
        self.x, self._D1, self._amplitude = knots.x[kept], D1[kept], np.sqrt(2 * D2[kept])
        self._dy = knots.width[kept] / self._amplitude
        self.y = np.maximum.accumulate(_integral(self._dy, middle))
        self.log_amplitude = np.log(self._amplitude)
        self.log_speed = _integral(force[kept], middle) - 2 * self.log_amplitude
        self.log_speed_per_knot = self.log_speed + np.log(knots.width[kept])
        self.log_speed_in_y = self.log_speed + self.log_amplitude

    @cached_property
    def drift(self) -> Floats:
        """A row a knot: y, mu and the first four derivatives of mu."""
        columns = [self.y, self._D1 / self._amplitude - _slope(self.log_amplitude) / self._dy / 2]
        for _ in range(4):
            columns.append(_slope(columns[-1]) / self._dy)
        return np.column_stack(columns)

    def position(self, x: Any) -> Floats:
        return self.knots.position(x) - self.start

    def position_of_y(self, y: Floats) -> Floats:
        last = len(self.y) - 1.0
        knots = np.arange(last + 1)
        position = np.interp(y, self.y, knots)
        for _ in range(2):
            step = (y - interpolate(self.y, position)) / np.interp(position, knots, self._dy)
            position = np.clip(position + np.clip(step, -0.5, 0.5), 0, last)
        return position

    def divide(self, ends: tuple[float, float], cells: int) -> tuple[Floats, float, float]:
        """The positions of the faces of equal cells, the y of the first face, and their width."""
        last = len(self.y) - 1
        outer = np.where(np.isinf(ends), [0, last], np.clip(self.position(np.array(ends)), 0, last))
        origin, top = interpolate(self.y, outer)
        width = (top - origin) / cells
        faces = self.position_of_y(origin + width * np.arange(cells + 1))
        faces[[0, -1]] = outer
        return faces, origin, width

    def cuts(self, low: float, high: float, margin: float, fall: float = _RARE) -> tuple[Cut, Cut]:
        """Where paths between two positions seldom go: `margin` further in y, or far uphill."""
        last = len(self.y) - 1
        below = np.arange(np.clip(int(np.floor(low)), 0, last), -1, -1)
        above = np.arange(np.clip(int(np.ceil(high)), 0, last), last + 1)
        return self._cut(below, margin, fall, -np.inf), self._cut(above, margin, fall, np.inf)

    def _cut(self, outwards: NDArray[np.intp], margin: float, fall: float, end: float) -> Cut:
        speed, y = self.log_speed_in_y[outwards], self.y[outwards]
        far = np.abs(y - y[0]) > margin
        rare = speed < np.maximum.accumulate(speed) - fall
        stop = int(np.argmax(far | rare)) or len(y) - 1
        # A wall just beyond the cut is cheap to include, and its stencil is the right one.
        if abs(y[-1] - y[stop]) <= abs(y[stop] - y[0]) / 5:
            return Cut(end, y[-1], open=False)
        is_open = bool(far[stop] and speed[stop] > speed.max() - _RARE / 2)
        return Cut(self.x[outwards[stop]], y[stop], is_open)
