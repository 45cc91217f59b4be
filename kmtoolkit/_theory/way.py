"""The way from a start to a target, on panels, and the equation that passage times obey there.

Both the mean time and its Laplace transform lead to v' + (D1/D2) v = source. Each panel solves it
by the upwind Galerkin method, which stays accurate where a strong drift makes it stiff.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, NotAvailable
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.landmarks import DOUBLINGS, with_landmarks
from kmtoolkit._theory.landscape import CLOSEST, has_noise
from kmtoolkit._theory.panels import NODES, gauss, last_terms, quadrature, subdivide

MOST_PANELS = 20_000
_TOLERANCE = 1e-10
_MOST_ROUNDS = 60


@cache
def upwind() -> tuple[Floats, Floats, Floats]:
    """On [-1, 1]: d/dx for a function that enters at 0, the source for entering at 1, the exit."""
    nodes, weights, to_terms = gauss(NODES)
    entry, leaving = legendre.legval(np.array([-1.0, 1.0]), to_terms.T).T
    slopes = legendre.legval(nodes, legendre.legder(to_terms.T)).T
    return slopes + np.outer(entry / weights, entry), entry / weights, leaving


class Way:
    """Panels from the end behind the start up to the target.

    Positions are multiplied by `sign`, so that the target always lies above the start.
    """

    def __init__(self, p: Process, start: float, target: float) -> None:
        self.process, self.sign = p, 1 if target > start else -1
        self.behind, self.ahead = boundaries(p)[:: self.sign]
        self.target = self.sign * target
        edges = self._first_edges(self.sign * start, self.sign * self.behind.position)
        self.start = max(self.sign * start, edges[0])
        self._rounds = 0
        self._place(np.sort(self.sign * with_landmarks(p, np.sort(self.sign * edges))))

    def _first_edges(self, start: float, end: float) -> Floats:
        target, wall = self.target, self.sign * self.ahead.position
        marks: list[Any]
        if math.isinf(start):
            marks = [target - (abs(target) or 1.0) * DOUBLINGS[100:], [target]]
        else:
            marks = [np.linspace(start, target, 5)]
            if math.isinf(end):
                marks.append(start - (target - start) * DOUBLINGS[128:])
        if math.isfinite(end):
            marks += [self._towards(end, target), [end]]
        if math.isfinite(wall):
            marks.append(self._towards(wall, max(start, marks[0][0])))
        edges = np.unique(np.concatenate([*marks, self.sign * np.array(self.process.kinks)]))
        edges = edges[(end <= edges) & (edges <= target)]
        # At a singular wall, and where floats give out, the panels stop short.
        drift, noise = self._coefficients(edges)
        sound = (np.isfinite(drift / noise) & (noise > 0) & (noise < np.inf)) | (
            (start < edges) & (edges < target)
        )
        return edges[sound | np.isin(self.sign * edges, self.process.kinks)]

    def _towards(self, wall: float, origin: float) -> Floats:
        """Edges that halve the distance to a wall, unless the process is smooth there."""
        drift, noise = self._coefficients(np.array(wall))
        if noise > 0 and np.isfinite(drift / noise):
            return np.empty(0)
        distances = (origin - wall) * DOUBLINGS[:130]
        return wall + distances[np.abs(distances) > CLOSEST * abs(wall)]

    def _coefficients(self, points: Floats) -> tuple[Floats, Floats]:
        x = self.sign * points
        return self.sign * self.process.D1(x), self.process.D2(x)

    def _place(self, edges: Floats) -> None:
        self.edges = edges
        self.points, self.weights = quadrature(edges, NODES)
        self.drift, self.noise = self._coefficients(self.points)
        self.force = self.drift / self.noise
        if not (np.isfinite(self.force).all() and (self.noise > 0).all()):
            has_noise(self.process)
            where = self.sign * self.points[~(np.isfinite(self.force) & (self.noise > 0))][-1]
            raise InputError(
                f"D1 / D2 of {self.process.name!r} is undefined at x = {where:g}. Give the "
                "process a domain= on which both are real and D2 > 0."
            )

    @property
    def first(self) -> int:
        """The number of panels behind the start."""
        return int(np.searchsorted(self.edges, self.start))

    def drop(self, count: int) -> None:
        """Forget the `count` panels that lie farthest behind."""
        for name in ("edges", "points", "weights", "drift", "noise", "force"):
            setattr(self, name, getattr(self, name)[count:])

    def pieces_for(self, values: Floats, size: Floats | float, first: int = 0) -> np.ndarray:
        """How to cut each panel from the `first` on, to resolve `values` against their `size`."""
        edges = self.edges[first:]
        widths, distance = np.diff(edges), np.maximum(np.abs(edges[1:]), np.abs(edges[:-1]))
        rounding = 1e-14 * np.ptp(values, axis=1) * distance / widths
        excess = last_terms(values) / (_TOLERANCE * size + rounding)
        return np.where(excess > 1e4, 4, np.where(excess > 1, 2, 1))

    def pieces_for_force(self) -> np.ndarray:
        """How to cut each panel so that the integral of D1/D2 is right."""
        size = 1 / np.diff(self.edges) + 1e-3 * np.abs(self.force).max(axis=1)
        return self.pieces_for(self.force, size)

    def refine(self, pieces: np.ndarray) -> bool:
        """Cut the panels, and return whether any needed it."""
        if pieces.max() <= 1:
            return False
        self._rounds += 1
        if self._rounds > _MOST_ROUNDS or pieces.sum() > MOST_PANELS:
            raise self.unresolved()
        self._place(subdivide(self.edges, pieces.astype(int)))
        return True

    def unresolved(self) -> NotAvailable:
        return NotAvailable(
            f"The passage of {self.process.name!r} to {self.sign * self.target:g} cannot be "
            "resolved: the drift has too many wiggles or a pole on the way, or the noise is too "
            "weak beside it. Choose a nearer target, or check the drift and the diffusion."
        )

    def operators(self, first: int = 0) -> tuple[Floats, Floats]:
        """For each panel, the matrix of v' + (D1/D2) v, and the source for entering at v = 1."""
        slopes, entry, _ = upwind()
        half = np.diff(self.edges[first:])[:, None] / 2
        return slopes / half[:, None] + self.force[first:, None] * np.eye(NODES), entry / half

    def log_mass_behind(self) -> float:
        """The log of the integral of exp(integral of D1/D2) / D2 over what the panels leave out.

        The inner integral is zero at the first edge. Beyond it the density is a power law.
        """
        end = self.sign * self.behind.position
        distance = self.edges[0] - end if math.isfinite(end) else self.target - self.edges[0]
        noise = self._coefficients(self.edges[0])[1]
        return float(np.nan_to_num(np.log(distance / noise / self.behind.decay), nan=-np.inf))

    def last_stretch(self) -> float:
        """The integral of v from the last edge to a singular wall, over v at that edge."""
        gap = self.target - self.edges[-1]
        if not gap:
            return 0.0
        drift, noise = self._coefficients(self.edges[-1])
        return float(gap / (1 + gap * drift / noise))
