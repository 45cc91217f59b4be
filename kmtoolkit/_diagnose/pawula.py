"""Whether the fourth coefficient is larger than a finite sampling interval explains.

By Pawula's theorem a Markov process either has D4 = 0 and continuous paths, or it jumps. At a
finite tau a diffusion has D~4 = tau D~2^2 / 2 from its Gaussian steps, and more where its noise
changes within a step. The second part is removed by measuring steps in the coordinate that makes
the noise uniform. What is left of the excess grows with the lag for a diffusion, and falls as
1 / lag for jumps.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from kmtoolkit._diagnose.record import sampled
from kmtoolkit._diagnose.significance import STRICT_LEVEL
from kmtoolkit._diagnose.steps import Steps
from kmtoolkit._support.checks import Floats

LEAST_STEPS = 100
# Past this many relaxation times a diffusion can cross a barrier in one step, as a jump would.
COARSEST = 0.75
_SHORTEST = 0.25  # The least interval of a step that is used, as a share of the mean one.
_CLIP = 6.0


@dataclass(frozen=True)
class PawulaTest:
    """`ratio` is D~4 over its Gaussian value; the arrays are the histogram of the steps.

    `outlier` is the longest step in standard deviations if it alone fails the check, else 0.
    """

    p: float = np.nan
    ratio: float = np.nan
    outlier: float = 0.0
    sizes: Floats = field(default_factory=lambda: np.empty(0))
    density: Floats = field(default_factory=lambda: np.empty(0))


def pawula(steps: Steps, relaxation: float) -> PawulaTest:
    """Test the steps for tails that a diffusion would not have.

    `relaxation` is the length of a step in relaxation times.
    """
    if relaxation > COARSEST or steps.noiseless:
        return PawulaTest()
    grid, uniform = _uniform_noise(steps)
    start = np.interp(steps.x, grid, uniform)
    usable = _clear_of_walls(start) | bool(steps.record.period)
    # Scaled to the usual interval, any sensor noise would make a very short step look huge.
    usable &= steps.record.interval() > _SHORTEST * steps.record.tau
    single, double = (_scores(steps, grid, uniform, start, lag)[usable] for lag in (1, 2))
    single, double = _unit(single), _unit(double)
    if len(single) < LEAST_STEPS:
        return PawulaTest()
    excess = _fourth_moment(np.clip(single, -_CLIP, _CLIP)) - 3
    # A short record follows changing noise less closely, so more of its effect is left.
    allowed = 0.15 + relaxation * (1 + 25 / np.sqrt(len(single)))
    # The fourth power is skewed, so a short record needs more than the Gaussian error of 24 / n.
    error = np.sqrt(24 / len(single)) * (1 + 12 / np.sqrt(len(single)))
    z = (excess - allowed) / error
    ratio = _fourth_moment(single) / 3
    if len(double) >= LEAST_STEPS and _fourth_moment(double) / 3 - 1 > 0.9 * (ratio - 1):
        z = min(z, 0.0)
    # A few huge steps hardly move the clipped power. The spread near them may be off by half.
    longest = float(np.abs(single).max())
    common, rare = float(ndtr(-z)), 2 * steps.record.pairs * float(ndtr(-longest / 1.5))
    counts, edges = np.histogram(single, 41, (-10.25, 10.25))
    density = counts / (len(single) * np.diff(edges))
    outlier = longest if rare < STRICT_LEVEL <= common else 0.0
    return PawulaTest(min(common, rare), ratio, outlier, (edges[1:] + edges[:-1]) / 2, density)


def _uniform_noise(steps: Steps) -> tuple[Floats, Floats]:
    """A grid, and the integral of dx / spread on it."""
    knots, x = steps.ahead.knots, steps.x
    cell = steps.ahead.cell % len(knots)
    count = np.bincount(cell, minlength=len(knots) - 1)
    filled = count > 0
    centres, spread = (
        np.bincount(cell, v, len(count))[filled] / count[filled]
        for v in (x, steps.spread / steps.growth(0, 1))
    )
    reach = np.nanmax(np.abs(steps.coordinate(1) - x))
    grid = np.union1d(np.linspace(knots[0] - 2 * reach, knots[-1] + 2 * reach, 2000), knots)
    local = np.interp(grid, centres, spread)
    uniform = np.append(0.0, np.cumsum(np.diff(grid) * 2 / (local[1:] + local[:-1])))
    return grid, uniform


def _clear_of_walls(position: Floats) -> NDArray[np.bool_]:
    """Near an end of the range a wall may fold the steps, and the spread beyond it is unknown."""
    low, high = np.quantile(sampled(position), [0.002, 0.998])
    margin = min(2.5, (high - low) / 4)
    return (position > low + margin) & (position < high - margin)


def _scores(steps: Steps, grid: Floats, uniform: Floats, start: Floats, lag: int) -> Floats:
    """Steps over `lag` samples in the uniform coordinate, in which the anchors lie at `start`."""
    change = np.interp(steps.x + steps.change(0, lag), grid, uniform) - start
    return steps.ahead.standardise(change / steps.growth(0, lag))[0]


def _unit(scores: Floats) -> Floats:
    """The known scores, with unit variance."""
    scores = scores[np.isfinite(scores)]
    if len(scores) == 0:
        return scores
    return scores / (np.sqrt(np.mean(np.clip(scores, -_CLIP, _CLIP) ** 2)) or 1.0)


def _fourth_moment(scores: Floats) -> float:
    return float(np.mean(np.square(scores * scores)))
