"""Lone faulty readings: far from both neighbours, which agree with each other.

A jump moves the process, which then goes on from where it landed. A fault leaves no trace in the
next reading. But a process can return at once too: from far out if it is coarsely sampled, from a
shallow well, or by a second jump. So a spike counts as faulty only if the series does not move like
that at such times, nor from such values, and if chance would not pair up so many large steps.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from kmtoolkit._diagnose.record import sampled, wrap
from kmtoolkit._diagnose.steps import MEAN_SIZE
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats

type Indices = NDArray[np.intp]

# Heights in standard deviations of a step. No Gaussian process has a spike of the first.
_FAULTY, _SUSPECT = 5.0, 2.5
_NEAR_IN_TIME = 8  # Steps on each side that show the size of the steps at the time.
_NEAR_IN_VALUE = 30  # Readings that show how the series leaves a value.
# Where steps spread this much more than usual, they are taken to grow with the squared distance
# from the centre, though by no more than the second factor.
_ROUGHER, _MOST_GROWTH = 1.35, 10.0
_ONE_DEVIATION = 0.683  # The share of a Gaussian that lies within it.
_CHANCE = 0.01
_MOST_BY_CHANCE = 0.2  # The share of the named readings that may be the process's own.
_PERSISTENT = 0.6  # With a correlation above this, Gaussian steps make no spikes.
# Below this correlation a heavy tail makes its own, up to several times its other steps.
_FINE, _BEYOND_TAIL = 0.85, 5.0


@dataclass(frozen=True)
class Faults:
    """Places in `Series.flat`. Beside any `faulty` readings, `suspects` has the lesser spikes."""

    faulty: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    suspects: Indices = field(default_factory=lambda: np.empty(0, np.intp))


def find_faults(series: Series, rounding: float) -> Faults:
    """Look at every reading of a series whose values are rounded to this step."""
    steps = _steps(series)
    lengths = np.abs(steps)
    usual = max(_usual_size(lengths), rounding)
    places, heights = _spikes(steps, lengths, _SUSPECT * usual)
    high = heights > _FAULTY * np.maximum(usual, _size_at_the_time(lengths, places, usual))
    if not (usual and high.any()):
        return Faults()

    spread = _usual_size(np.abs(series.flat - np.median(sampled(series.flat))))
    correlation = 1 - (usual / (spread or usual)) ** 2 / 2
    suspects = places if correlation > _PERSISTENT else places[high]
    lengths[suspects] = lengths[suspects - 1] = np.nan
    places, heights = places[high], heights[high]
    ends = np.concatenate([places - 1, places])
    longest, growth = _longest_step(series.flat, ends, np.copysign(lengths, steps), usual)
    longest *= growth if correlation < _FINE else 1.0
    unlike = heights > 2 * longest.reshape(2, -1).max(axis=0)
    if correlation < _FINE and (wildest := np.fmax.reduce(lengths)) > _FAULTY * usual:
        unlike &= heights > _BEYOND_TAIL * wildest
    faulty = _beyond_chance(places[unlike], heights[unlike], lengths)
    return Faults(faulty, suspects) if len(faulty) else Faults()


def without(series: Series, places: Indices) -> Series:
    """The series with gaps at these places."""
    if len(places) == 0:
        return series
    flat = series.flat.copy()
    flat[places] = np.nan
    return series.with_values(flat)


def _steps(series: Series) -> Floats:
    """Each step, scaled down if it took unusually long. NaN across a gap or between runs."""
    steps = np.diff(series.flat).astype(float, copy=False)
    steps = wrap(steps, series.period) if series.period else steps
    if series.times is not None:
        intervals = np.abs(np.diff(series.times))
        steps /= np.sqrt(np.maximum(intervals / np.median(sampled(intervals)), 1))
    steps[series.starts[1:-1] - 1] = np.nan
    return steps


def _usual_size(lengths: Floats) -> float:
    """The standard deviation of Gaussian values of such lengths, proof against a few wild ones."""
    some = sampled(lengths)
    return float(np.mean(np.minimum(some, 2 * np.quantile(some, 0.8))) / MEAN_SIZE)


def _spikes(steps: Floats, lengths: Floats, least: float) -> tuple[Indices, Floats]:
    """The readings that lie beyond both neighbours by more than `least`, and by how much."""
    large = lengths > least
    places = np.flatnonzero(large[:-1] & large[1:]) + 1
    heights = np.minimum(lengths[places - 1], lengths[places])
    returns = np.abs(steps[places - 1] + steps[places]) < np.minimum(0.75 * heights, 2 * least)
    return places[returns], heights[returns]


def _size_at_the_time(lengths: Floats, places: Indices, usual: float) -> Floats:
    """The size of the steps round each spike, from their median so that other faults pass."""
    offsets = np.r_[-1 - _NEAR_IN_TIME : -1, 1 : 1 + _NEAR_IN_TIME]
    near = np.nan_to_num(lengths.take(places[:, None] + offsets, mode="clip"), nan=usual)
    return np.median(near, axis=1) / MEAN_SIZE


def _longest_step(
    values: Floats, places: Indices, steps: Floats, usual: float
) -> tuple[Floats, Floats]:
    """The longest ordinary step from the values nearest to each place, and how it may grow."""
    known = ~np.isnan(steps)
    if known.sum() < _NEAR_IN_VALUE:
        return np.full(len(places), np.inf), np.ones(len(places))
    order = np.argsort(values[:-1][known])
    starts, steps = values[:-1][known][order], steps[known][order]
    first = np.searchsorted(starts, values[places]) - _NEAR_IN_VALUE // 2
    near = np.clip(first, 0, len(starts) - _NEAR_IN_VALUE)[:, None] + np.arange(_NEAR_IN_VALUE)
    centre = starts[len(starts) // 2]
    farther = np.abs(values[places] - centre) / (np.abs(starts[near] - centre).mean(axis=1) + usual)
    scatter = np.abs(steps[near] - np.median(steps[near], axis=1, keepdims=True))
    rougher = np.quantile(scatter, _ONE_DEVIATION, axis=1) > _ROUGHER * usual
    growth = np.where(rougher, np.clip(farther**2, 1, _MOST_GROWTH), 1.0)
    return np.abs(steps[near]).max(axis=1), growth


def _beyond_chance(places: Indices, heights: Floats, lengths: Floats) -> Indices:
    """The highest spikes, for as far down as pairs of ordinary large steps cannot explain them."""
    order = np.argsort(-heights)
    large = np.sort(lengths[lengths > heights.min(initial=np.inf) / 2])
    others = len(large) - np.searchsorted(large, heights[order] / 2)
    counts = np.arange(1, len(places) + 1)
    expected = others * (others + counts) / len(lengths)
    sure = (pdtrc(counts - 1, expected) < _CHANCE) & (expected < _MOST_BY_CHANCE * counts)
    return np.sort(places[order[: counts[sure].max(initial=0)]])
