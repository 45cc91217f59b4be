"""The backward operator D1 d/dx + D2 d^2/dx^2, with any jumps, on spectral elements."""

from functools import cache

import numpy as np
from numpy.polynomial import legendre

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.boundaries import boundaries, steep_walls
from kmtoolkit._theory.jumps import jump_matrices
from kmtoolkit._theory.landscape import CLOSEST
from kmtoolkit._theory.panels import NODES, gauss, quadrature, running_integral

DEGREE, CHECK_DEGREE = 12, 10
MOST_DENSE_ELEMENTS = 110  # A full matrix of more takes seconds to factorise.


@cache
def _basis(degree: int) -> tuple[np.ndarray, ...]:
    """Lobatto nodes and weights; the nodal basis as Legendre terms, and at the Gauss points."""
    polynomial = legendre.Legendre.basis(degree)
    nodes = np.r_[-1.0, np.sort(polynomial.deriv().roots().real), 1.0]
    weights = 2 / (degree * (degree + 1) * polynomial(nodes) ** 2)
    terms = np.linalg.inv(legendre.legvander(nodes, degree))
    points = gauss(degree + 1)[0]
    values, slopes = legendre.legval(points, terms), legendre.legval(points, legendre.legder(terms))
    return nodes, weights, terms.T, values, slopes.T


def _level_with_the_same_mass(p: Process, wall: float, edge: float, decay: float) -> float:
    """The constant D2 that, with no drift, holds the process's mass from a wall to an edge."""
    distances = abs(edge - wall) * 2.0 ** np.arange(-130, 1)
    distances = distances[distances >= min(CLOSEST * abs(wall), distances[-2])]
    inward = np.sign(edge - wall)
    points, weights = quadrature(distances, NODES)
    noise = p.D2(wall + inward * points)
    force = inward * p.D1(wall + inward * points) / noise
    exponent, at_edges = running_integral(force, distances, len(points))
    rest = np.exp(at_edges[0]) * distances[0] / (decay * p.D2(wall + inward * distances[0]))
    return float(distances[-1] / ((weights * np.exp(exponent) / noise).sum() + rest))


class Operators:
    """Weak forms on a mesh, each as a stack of element matrices.

    Attributes
    ----------
    x, mass
        The nodes and their quadrature weights.
    index
        The nodes of each element.
    to_terms
        The matrix from an element's values to its Legendre terms.
    scale
        A factor on each element's equations, which steps where D2 does.
    own, previous, second
        D2 d^2/dx^2 + D1 d/dx, then D1 + 2 D2 d/dx, then D2.
    """

    def __init__(self, p: Process, edges: Floats, degree: int) -> None:
        self.process, self.edges = p, edges
        nodes, lumped, self.to_terms, values, slopes = _basis(degree)
        points, weights = quadrature(edges, degree + 1)
        half = np.diff(edges)[:, None] / 2
        self.index = degree * np.arange(len(half))[:, None] + np.arange(degree + 1)
        self.x = np.append((edges[:-1, None] + half * (nodes[:-1] + 1)).ravel(), edges[-1])
        # Scaling the equations across a step in D2 keeps the slope, not the flux, continuous.
        self.scale = np.ones_like(half)
        for kink in set(p.kinks) & set(edges[1:-1]):
            left, right = p.D2(kink + np.array([-1, 1]) * max(4e-16 * abs(kink), 1e-100))
            self.scale[edges[:-1] >= kink] *= left / right if right else 1.0
        drift, noise, slope = p.D1(points), p.D2(points), p.D2(points, 1)
        at_walls = np.nan_to_num(p.D2(edges[[0, -1]])) * (edges[[0, -1]] == p.bounds)
        for side, inner in ((0, edges[1]), (-1, edges[-2])):
            if edges[side] in steep_walls(p):
                # No polynomial reflects there. The thin last element becomes a plain one that
                # holds the same stationary mass.
                level = _level_with_the_same_mass(p, edges[side], inner, boundaries(p)[side].decay)
                drift[side], noise[side], slope[side], at_walls[side] = 0, level, 0, level
                self.scale[side] *= p.D2(inner) / level
        weights = weights * self.scale
        drift, noise, advection = drift * weights, noise * weights, (drift - slope) * weights

        def form(test: Floats, weight: Floats, trial: Floats) -> Floats:
            return (test * weight[:, None, :]) @ trial

        self.own = form(values, advection / half, slopes) - form(slopes.T, noise / half**2, slopes)
        # At weak noise, wiggles would travel undamped. Damp the highest mode, at the flow's pace.
        speed = np.abs(drift).sum(axis=1, keepdims=True) / (2 * half)
        self.own -= speed[:, :, None] * np.outer(self.to_terms[:, -1], self.to_terms[:, -1])
        self.previous = form(values, drift, values.T) + form(values, 2 * noise / half, slopes)
        self.second = form(values, noise, values.T)
        # A true wall reflects: m_k' = -m_(k-1). A mere cut takes the gentler m_k' = 0.
        self.previous[0, 0, 0] += at_walls[0] * self.scale[0, 0]
        self.previous[-1, -1, -1] -= at_walls[1] * self.scale[-1, 0]
        self.mass = np.bincount(self.index.ravel(), (half * self.scale * lumped).ravel())

    def jumps(self, top: int) -> Floats:
        """The weak forms of `jump_matrices`, which are full."""
        matrices = jump_matrices(self.process, self.edges, self.x, self.to_terms, top)
        return matrices * self.mass[:, None]

    def assembled(self, blocks: Floats) -> Floats:
        """The full matrix of a stack of element matrices."""
        size = len(self.x)
        places = self.index[:, :, None] * size + self.index[:, None, :]
        return np.bincount(places.ravel(), blocks.ravel(), size * size).reshape(size, size)

    def generator(self) -> Floats:
        """The full matrix that takes the values of f to those of d<f>/dt."""
        jumps = self.jumps(0)[0] if self.process.jumps else 0.0
        return (self.assembled(self.own) + jumps) / self.mass[:, None]
