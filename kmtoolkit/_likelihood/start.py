"""Where x is taken to lie before the first reading of a run.

The process's steady state would be wrong for runs that were released somewhere else, and some
processes have none. So this comes from the readings themselves (empirical Bayes).
"""

import math
from dataclasses import dataclass

import numpy as np

from kmtoolkit._likelihood.walk import Walk
from kmtoolkit._support.checks import Floats

# The share of the variance that goes into smoothing the sample.
_SMOOTHING = 0.1
# Richardson and Lucy's iteration sharpens the noise too if it goes on for longer.
_ROUNDS = 25
# It empties the cells beyond the sample, so this share of the smooth guess is kept.
_KEPT = 0.02


@dataclass(frozen=True)
class Start:
    """A sample of first readings, or of readings like them, with its mean and its variance."""

    sample: Floats
    mean: float
    variance: float

    def without(self, noise_variance: float) -> Start:
        """The same, drawn together so that the sensor's share of the variance is gone."""
        left = max(self.variance - noise_variance, 0.0)
        shrink = np.sqrt(left / self.variance) if self.variance else 0.0
        return Start(self.mean + shrink * (self.sample - self.mean), self.mean, left)

    def on_cells(self, walk: Walk, window: float) -> Floats:
        """The chance of each cell: the sample, smoothed at the same variance."""
        centres = self.mean + math.sqrt(1 - _SMOOTHING) * (self.sample[2::4] - self.mean)
        variance = _SMOOTHING * self.variance + walk.dx**2 * (1 + window / walk.h**2)
        bumps = np.exp(-((walk.x - centres[:, None]) ** 2) / (2 * variance)).sum(axis=0)
        chances = bumps * walk.dx / np.sqrt(variance) + 1e-300
        return chances / chances.sum()


def deconvolved(guess: Floats, densities: Floats) -> Floats:
    """Chances of the cells that explain a sample better. `densities` has a row for each reading."""
    chances = guess
    for _ in range(_ROUNDS):
        chances = chances * (1 / (densities @ chances + 1e-300) @ densities) / len(densities)
    return (1 - _KEPT) * chances + _KEPT * guess
