"""Whether the fourth coefficient is larger than a finite sampling interval explains.

By Pawula's theorem a Markov process either has D4 = 0 and continuous paths, or it jumps. At a
finite tau a diffusion has D~4 = tau D~2^2 / 2 from its Gaussian steps, and more where its noise
changes within a step. The second part is removed by measuring steps in the coordinate that makes
the noise uniform. What is left of the excess grows with the lag for a diffusion, and falls as
1 / lag for jumps.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from kmtoolkit._diagnose.significance import STRICT_LEVEL
from kmtoolkit._diagnose.steps import Steps
from kmtoolkit._support.checks import Floats

LEAST_STEPS = 100
# Past this many relaxation times a diffusion can cross a barrier in one step, as a jump would.
COARSEST = 0.75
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
    grid, uniform, usable = _uniform_noise(steps)
    single, double = (_scores(steps, grid, uniform, usable, lag) for lag in (1, 2))
    if len(single) < LEAST_STEPS:
        return PawulaTest()
    excess = np.mean(np.minimum(np.abs(single), _CLIP) ** 4) - 3
    # A short record follows changing noise less closely, so more of its effect is left.
    allowed = 0.15 + relaxation * (1 + 25 / np.sqrt(len(single)))
    # The fourth power is skewed, so a short record needs more than the Gaussian error of 24 / n.
    error = np.sqrt(24 / len(single)) * (1 + 12 / np.sqrt(len(single)))
    z = (excess - allowed) / error
    ratio = float(np.mean(single**4) / 3)
    if len(double) >= LEAST_STEPS and np.mean(double**4) / 3 - 1 > 0.9 * (ratio - 1):
        z = min(z, 0.0)
    # A few huge steps hardly move the clipped power. The spread near them may be off by half.
    longest = float(np.abs(single).max())
    common, rare = float(ndtr(-z)), 2 * len(single) * float(ndtr(-longest / 1.5))
    counts, edges = np.histogram(single, 41, (-10.25, 10.25))
    density = counts / (len(single) * np.diff(edges))
    outlier = longest if rare < STRICT_LEVEL <= common else 0.0
    return PawulaTest(min(common, rare), ratio, outlier, (edges[1:] + edges[:-1]) / 2, density)


def _uniform_noise(steps: Steps) -> tuple[Floats, Floats, np.ndarray]:
    """The integral of dx / spread on a grid, and the anchors at which it can be trusted."""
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
    if steps.record.period:
        return grid, uniform, np.ones(len(x), dtype=bool)
    # Near an end of the range a wall may fold the steps, and the spread beyond it is unknown.
    position = np.interp(x, grid, uniform)
    low, high = np.quantile(position, [0.002, 0.998])
    margin = min(2.5, (high - low) / 4)
    return grid, uniform, (position > low + margin) & (position < high - margin)


def _scores(steps: Steps, grid: Floats, uniform: Floats, usable: np.ndarray, lag: int) -> Floats:
    """Steps over `lag` samples in the uniform coordinate, with unit variance."""
    start = steps.x
    stop = start + steps.record.difference(steps.coordinate(lag), start)
    change = np.interp(stop, grid, uniform) - np.interp(start, grid, uniform)
    scores, _ = steps.ahead.standardise(change / steps.growth(0, lag))
    scores = scores[usable & np.isfinite(scores)]
    if len(scores) == 0:
        return scores
    return scores / (np.sqrt(np.mean(np.minimum(np.abs(scores), _CLIP) ** 2)) or 1.0)
