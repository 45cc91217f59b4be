"""Piecewise Legendre polynomials: quadrature, interpolation and antiderivatives on a mesh."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from kmtoolkit._support.checks import Floats

NODES = 16  # Gauss points in a panel, unless a caller has a reason for another number.
_BLOCK = 8192  # Points evaluated at once, so that their basis stays in the cache.


@cache
def gauss(count: int) -> tuple[Floats, Floats, np.ndarray]:
    """Nodes and weights on [-1, 1], and the matrix from values there to Legendre coefficients."""
    nodes, weights = legendre.leggauss(count)
    return nodes, weights, np.linalg.inv(legendre.legvander(nodes, count - 1)).T


def quadrature(edges: Floats, count: int) -> tuple[Floats, Floats]:
    """Gauss points and weights, a row for each panel."""
    nodes, weights, _ = gauss(count)
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (nodes + 1), half * weights


def subdivide(edges: Floats, pieces: int | NDArray[np.int64]) -> Floats:
    """Cut each panel into equal pieces."""
    counts = np.broadcast_to(pieces, len(edges) - 1)
    panel = np.repeat(np.arange(len(counts)), counts)
    fraction = (np.arange(len(panel)) - (np.cumsum(counts) - counts)[panel]) / counts[panel]
    return np.unique(np.append(edges[panel] + fraction * np.diff(edges)[panel], edges[-1]))


def with_rungs(edges: Floats, rungs: Floats, scales: Floats) -> Floats:
    """Add each rung whose panel is much wider than its scale, unless that would leave a sliver."""
    inside = (edges[0] < rungs) & (rungs < edges[-1])
    rungs, scales = rungs[inside], scales[inside]
    at = np.searchsorted(edges, rungs)
    clearance = np.minimum(edges[at] - rungs, rungs - edges[at - 1])
    return np.union1d(
        edges, rungs[(np.diff(edges)[at - 1] > 2 * scales) & (clearance > scales / 10)]
    )


def summed_outwards(areas: Floats, origin: int) -> Floats:
    """An integral at the edges of panels with these areas, zero at edge `origin`.

    Summing outwards keeps the huge areas of far panels out of the digits of near ones.
    """
    below = -np.cumsum(areas[:origin][::-1])[::-1]
    return np.concatenate([below, [0.0], np.cumsum(areas[origin:])])


def romberg(results: np.ndarray) -> np.ndarray:
    """The limit of results for ever halved steps, whose error is a series in the step squared."""
    for j in range(1, len(results)):
        results = results[1:] + np.diff(results, axis=0) / (4**j - 1)
    return results[0]


def last_terms(values: Floats) -> Floats:
    """For values at the Gauss points of each panel, about how far their polynomial is off."""
    return np.abs(values @ gauss(values.shape[-1])[2][:, -2:]).max(axis=-1)


@cache
def _antiderivative(count: int) -> np.ndarray:
    """The matrix from Legendre terms to those of the integral from -1."""
    return legendre.legint(np.eye(count), lbnd=-1, axis=1)


def running_integral(values: Floats, edges: Floats, origin: int) -> tuple[Floats, Floats]:
    """The integral from edge `origin` of values at the Gauss points: there, and at the edges."""
    half = np.diff(edges)[:, None] / 2
    at_edges = summed_outwards((values * half) @ gauss(NODES)[1], origin)
    return at_edges[:-1, None] + half * (values @ _integral_at_nodes()), at_edges


@cache
def _integral_at_nodes() -> np.ndarray:
    nodes, _, to_terms = gauss(NODES)
    return to_terms @ _antiderivative(NODES) @ legendre.legvander(nodes, NODES).T


@dataclass(frozen=True)
class Piecewise:
    """A function given by Legendre `terms` of shape (..., panel, degree + 1)."""

    edges: Floats
    terms: Floats

    @classmethod
    def through(cls, edges: Floats, values: Floats) -> Piecewise:
        """Interpolate values at the Gauss points."""
        return cls(edges, values @ gauss(values.shape[-1])[2])

    @classmethod
    def of(cls, function: Callable[[Floats], Floats], edges: Floats) -> Piecewise:
        """Interpolate a function."""
        return cls.through(edges, function(quadrature(edges, NODES)[0]))

    def panel(self, x: Floats) -> NDArray[np.intp]:
        return np.clip(np.searchsorted(self.edges, x) - 1, 0, len(self.edges) - 2)

    def __call__(self, x: Floats) -> Floats:
        flat = np.ravel(x)
        result = np.empty((*self.terms.shape[:-2], flat.size))
        for start in range(0, flat.size, _BLOCK):
            block = flat[start : start + _BLOCK]
            at = self.panel(block)
            local = 2 * (block - self.edges[at]) / (self.edges[at + 1] - self.edges[at]) - 1
            basis = legendre.legvander(np.clip(local, -1, 1), self.terms.shape[-1] - 1)
            result[..., start : start + _BLOCK] = np.einsum(
                "...ij,ij->...i", self.terms[..., at, :], basis
            )
        return result.reshape(self.terms.shape[:-2] + np.shape(x))

    def integral(self, zero_at: int = 0) -> Piecewise:
        """The antiderivative that vanishes at edge `zero_at`."""
        widths = np.diff(self.edges)
        terms = self.terms @ _antiderivative(self.terms.shape[1]) * widths[:, None] / 2
        terms[:, 0] += summed_outwards(self.terms[:, 0] * widths, zero_at)[:-1]
        return Piecewise(self.edges, terms)
