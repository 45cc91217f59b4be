"""The functions of which drift and log diffusion are sums: splines on a line, waves on a circle."""

import numpy as np
from scipy.interpolate import BSpline

from kmtoolkit._support.checks import Floats

# The short-time likelihood takes five derivatives of D2, which lower degrees turn into spikes.
DEGREE = 5


class Splines:
    """Quintic splines across the data, with knots that spread out in heavy tails.

    Attributes
    ----------
    nodes
        One point for each function, in spreads from the centre.
    distances
        The distances between the nodes, on the scale on which the prior is uniform.
    from_nodes
        The matrix that turns values at the nodes into coefficients.
    """

    periodic = False

    def __init__(self, values: Floats, centre: float, spread: float, ends: tuple[float, float]):
        self.centre, self.spread, self.ends = centre, spread, ends
        ordered = np.sort(np.arcsinh((values - centre) / (2 * spread)))
        spare = min(5, len(ordered) // 20)
        low, high = ordered[spare], ordered[-1 - spare]
        if high <= low:
            low, high = ordered[0], ordered[-1]
        pieces = int(np.clip(len(values) ** 0.2 * max(1.6, (high - low) / 3), 5, 18))
        # Pieces as short as the spacing of rounded values would dig a well at each of them.
        pieces = min(pieces, max(2, len(np.unique(ordered)) // 4))
        self.knots = 2 * np.sinh(np.linspace(low, high, pieces + 1))
        self.knots[[0, -1]] = (np.array(ends) - centre) / spread
        padded = np.pad(self.knots, DEGREE, mode="edge")
        self.size = pieces + DEGREE
        self._splines = BSpline(padded, np.eye(self.size), DEGREE)
        self.nodes = np.convolve(padded[1:-1], np.ones(DEGREE) / DEGREE, "valid")
        self.distances = np.abs(np.subtract.outer(*[np.arcsinh(self.nodes)] * 2))
        self.from_nodes = np.linalg.inv(self._splines(self.nodes))

    def __call__(self, x: Floats, derivative: int = 0) -> Floats:
        """A row for each x. Beyond the ends, the functions keep their last values."""
        z = (np.clip(x, *self.ends) - self.centre) / self.spread
        return self._splines(z, derivative) / self.spread**derivative


class Waves:
    """A Fourier series, with the attributes of `Splines`."""

    periodic = True
    ends = (-np.inf, np.inf)

    def __init__(self, count: int, period: float) -> None:
        self.centre, self.spread = 0.0, period / (2 * np.pi)
        self._orders = np.arange(1, int(np.clip(0.7 * count**0.2, 2, 8)) + 1)
        self.size = 2 * len(self._orders) + 1
        self.nodes = 2 * np.pi * np.arange(self.size) / self.size
        self.distances = 2 * np.abs(np.sin(np.subtract.outer(self.nodes, self.nodes) / 2))
        self.from_nodes = np.linalg.inv(self(self.nodes * self.spread))

    def __call__(self, x: Floats) -> Floats:
        angles = np.outer(x / self.spread, self._orders)
        return np.column_stack([np.ones(len(x)), np.cos(angles), np.sin(angles)])
