"""One solution of the backward equation on a given mesh: spectral elements and Padé steps.

The unknowns are m_k(x, t) = <(x(t) - x)^k> / k! as functions of the starting point. They obey

    dm_k/dt = D2 m_k'' + D1 m_k' + (D1 + 2 D2 d/dx) m_(k-1) + D2 m_(k-2),      m_0 = 1,

from m_k = 0, so one solution serves every x0, and nothing cancels at short times.
"""

import math
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from scipy.linalg.lapack import zgbtrf, zgbtrs

from kmtoolkit._process import Process
from kmtoolkit._process.precise import many_digits
from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.panels import gauss, quadrature


@cache
def _pade() -> tuple[np.ndarray, np.ndarray]:
    """Poles and weights in (R(z) - 1)/z = Re sum(w / (z - p)), R being exp's (5, 6) Padé form."""
    with many_digits() as mp:
        above, below = mp.pade([1 / mp.factorial(j) for j in range(12)], 5, 6)
        above, below = (np.polynomial.Polynomial(np.array(c, object)) for c in (above, below))
        slope = below.deriv()
        poles = [mp.mpc(z) for z in np.roots(below.coef[::-1].astype(float)) if z.imag > 0]
        for _ in range(3):
            poles = [z - below(z) / slope(z) for z in poles]
        weights = [2 * above(z) / (z * slope(z)) for z in poles]
    return np.array(poles, complex), np.array(weights, complex)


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


class _System:
    """The operators of the equation, each as a stack of element matrices."""

    def __init__(
        self, p: Process, edges: Floats, degree: int, step: float, top: int, origin: float | None
    ) -> None:
        nodes, lumped, terms, values, slopes = _basis(degree)
        points, weights = quadrature(edges, degree + 1)
        half = np.diff(edges)[:, None] / 2
        self.index = degree * np.arange(len(half))[:, None] + np.arange(degree + 1)
        self.size = degree * len(half) + 1
        self.x = np.append((edges[:-1, None] + half * (nodes[:-1] + 1)).ravel(), edges[-1])
        # Scaling the equations across a jump in D2 keeps the slope, not the flux, continuous.
        scale = np.ones_like(half)
        for kink in set(p.kinks) & set(edges[1:-1]):
            left, right = p.D2(kink + np.array([-1, 1]) * max(4e-16 * abs(kink), 1e-100))
            scale[edges[:-1] >= kink] *= left / right
        weights = weights * scale
        drift, noise = p.D1(points) * weights, p.D2(points) * weights
        advection = drift - p.D2(points, 1) * weights

        def form(test: Floats, weight: Floats, trial: Floats) -> Floats:
            return (test * weight[:, None, :]) @ trial

        own = form(values, advection / half, slopes) - form(slopes.T, noise / half**2, slopes)
        # At weak noise, wiggles would travel undamped. Damp the highest mode, at the flow's pace.
        speed = np.abs(drift).sum(axis=1, keepdims=True) / (2 * half)
        own -= speed[:, :, None] * np.outer(terms[:, -1], terms[:, -1])
        previous = form(values, drift, values.T) + form(values, 2 * noise / half, slopes)
        second = form(values, noise, values.T)
        # A true wall reflects: m_k' = -m_(k-1). A mere cut takes the gentler m_k' = 0.
        walls = np.nan_to_num(p.D2(edges[[0, -1]])) * (edges[[0, -1]] == p.bounds)
        previous[0, 0, 0] += walls[0]
        previous[-1, -1, -1] -= walls[1] * scale[-1, 0]
        mass = np.bincount(self.index.ravel(), (half * scale * lumped).ravel())
        for side, end in zip((0, -1), boundaries(p), strict=True):
            if end.kind == "exit" and end.position == edges[side]:
                mass[side] = np.inf  # Nothing moves from an absorbing end.
        # Skeel's scaling by |row| |solution|, or pivoting would mix a heavy tail's huge values
        # into the rest.
        diagonal = np.bincount(self.index.ravel(), np.abs(own).sum(axis=2).ravel())
        divisor = mass + step * diagonal
        if origin is not None:
            divisor *= np.minimum((1 + np.abs(self.x - origin) / half.min()) ** top, 1e150)
        self.mass = np.nan_to_num(mass / divisor, nan=1.0)
        factor = (step / divisor)[self.index][:, :, None]
        self.own = own * factor
        self.lower = np.concatenate([second, previous], axis=2) * (factor * (origin is None))

    def gather(self, local: np.ndarray) -> np.ndarray:
        """Sum values of shape (element, node, column) into rows of shape (column, mesh node)."""
        result = np.empty((local.shape[2], self.size), local.dtype)
        result[:, :-1] = local[:, :-1].reshape(self.size - 1, -1).T
        result[:, -1] = 0
        result[:, self.index[:, -1]] += local[:, -1].T
        return result

    def factorise(self) -> tuple[np.ndarray, np.ndarray]:
        """LU factors of (step L - pole), for all the poles in one band matrix."""
        degree, poles = self.index.shape[1] - 1, _pade()[0]
        rows = 2 * degree + self.index[:, :, None] - self.index[:, None, :]
        height = 3 * degree + 1
        band = np.bincount(
            (self.index[:, None, :] * height + rows).ravel(), self.own.ravel(), self.size * height
        )
        stacked = np.tile(band.reshape(-1, height), (len(poles), 1)).astype(complex)
        stacked[:, 2 * degree] -= np.outer(poles, self.mass).ravel()
        return zgbtrf(stacked.T, degree, degree, overwrite_ab=True)[:2]


def solve(
    p: Process, edges: Floats, degree: int, steps: int, tau: float, top: int, origin: float | None
) -> tuple[Floats, Floats]:
    """Return m_0 to m_top at the nodes, shaped (time, order, element, node), and as Legendre terms.

    The times are tau and a few earlier ones. Given an `origin`, m_k is <(x(t) - origin)^k> / k!.
    """
    system = _System(p, edges, degree, tau / steps, top, origin)
    weights, index, own, lower = _pade()[1], system.index, system.own, system.lower
    factors, pivots = system.factorise()
    # Two spare columns stand for the orders below zero.
    state = np.zeros((system.size, top + 2))
    state[:, 1] = 1
    if origin is not None:
        state[:, 2:] = np.cumprod((system.x[:, None] - origin) / np.arange(1, top + 1), axis=1)
    parts = np.zeros((top + 2, system.size, len(weights)), complex)
    kept = []
    for done in range(1, steps + 1):
        local = state[index]
        # Subtracting a constant, which L ignores, keeps rounding errors small on fine elements.
        change = own @ (local[:, :, 2:] - local[:, :1, 2:])
        change += lower @ np.concatenate([local[:, :, :-2], local[:, :, 1:-1]], axis=1)
        sources = system.gather(change)
        for k in range(top):
            below = np.concatenate([parts[k][index], parts[k + 1][index]], axis=1)
            right = sources[k] - system.gather((lower @ below.view(float)).view(complex))
            solved = zgbtrs(factors, degree, degree, right.ravel(), pivots, overwrite_b=True)[0]
            parts[k + 2] = solved.reshape(len(weights), -1).T
        state = state + (parts @ weights).real.T
        if done == steps or (done >= 4 and math.log2(done).is_integer()):
            kept.append(state[:, 1:].T[:, index])
    values = np.array(kept)
    return values, values @ _basis(degree)[2]
