"""One solution of the backward equation on a given mesh: spectral elements and Padé steps.

The unknowns are m_k(x, t) = <(x(t) - x)^k> / k! as functions of the starting point. They obey

    dm_k/dt = D2 m_k'' + D1 m_k' + (D1 + 2 D2 d/dx) m_(k-1) + D2 m_(k-2),      m_0 = 1,

from m_k = 0, so one solution serves every x0, and nothing cancels at short times. Jumps add
the sum over j of rate * <m_(k-j)(x + jump) jump^j / j!>, less rate * m_k.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.linalg.lapack import zgbtrf, zgbtrs

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.operators import Operators
from kmtoolkit._theory.pade import pade


class _System:
    """The operators times the time step, with rows scaled for the linear solver."""

    def __init__(self, operators: Operators, step: float, top: int, origin: float | None) -> None:
        p, edges = operators.process, operators.edges
        self.operators, self.index, self.size = operators, operators.index, len(operators.x)
        mass = operators.mass.copy()
        for side, end in zip((0, -1), boundaries(p), strict=True):
            if end.kind == "exit" and end.position == edges[side]:
                mass[side] = np.inf  # Nothing moves from an absorbing end.
        # Skeel's scaling by |row| |solution|, or pivoting would mix a heavy tail's huge values
        # into the rest.
        diagonal = np.bincount(self.index.ravel(), np.abs(operators.own).sum(axis=2).ravel())
        divisor = mass + step * diagonal
        if origin is not None:
            distance = np.abs(operators.x - origin) / (np.diff(edges).min() / 2)
            divisor *= np.minimum((1 + distance) ** top, 1e150)
        self.mass = np.nan_to_num(mass / divisor, nan=1.0)
        factor = (step / divisor)[self.index][:, :, None]
        self.own = operators.own * factor
        # About a fixed origin, the orders do not feed each other.
        lower = np.concatenate([operators.second, operators.previous], axis=2)
        self.lower = lower * factor if origin is None else np.zeros_like(lower)
        self.jumps = np.empty((0, self.size, self.size))
        if p.jumps:
            self.jumps = operators.jumps(top if origin is None else 0) * (step / divisor)[:, None]

    def gather(self, local: np.ndarray) -> np.ndarray:
        """Sum values of shape (element, node, column) into rows of shape (column, mesh node)."""
        result = np.empty((local.shape[2], self.size), local.dtype)
        result[:, :-1] = local[:, :-1].reshape(self.size - 1, -1).T
        result[:, -1] = 0
        result[:, self.index[:, -1]] += local[:, -1].T
        return result

    def solver(self) -> Callable[[np.ndarray], np.ndarray]:
        """A function that solves (step L - pole) u = right, with a row for each pole."""
        degree, poles = self.index.shape[1] - 1, pade()[0]
        if len(self.jumps):
            full = self.operators.assembled(self.own) + self.jumps[0]
            each = [lu_factor(full - np.diag(z * self.mass), check_finite=False) for z in poles]
            return lambda right: np.array(
                [lu_solve(f, row, check_finite=False) for f, row in zip(each, right, strict=True)]
            )
        # All the poles share one band matrix.
        rows = 2 * degree + self.index[:, :, None] - self.index[:, None, :]
        height = 3 * degree + 1
        band = np.bincount(
            (self.index[:, None, :] * height + rows).ravel(), self.own.ravel(), self.size * height
        )
        stacked = np.tile(band.reshape(-1, height), (len(poles), 1)).astype(complex)
        stacked[:, 2 * degree] -= np.outer(poles, self.mass).ravel()
        factors, pivots, _ = zgbtrf(stacked.T, degree, degree, overwrite_ab=True)
        return lambda right: zgbtrs(factors, degree, degree, right.ravel(), pivots)[0]


def solve(
    p: Process, edges: Floats, degree: int, steps: int, tau: float, top: int, origin: float | None
) -> tuple[Floats, Floats]:
    """Return m_0 to m_top at the nodes, shaped (time, order, element, node), and as Legendre terms.

    The times are tau and a few earlier ones. Given an `origin`, m_k is <(x(t) - origin)^k> / k!.
    """
    operators = Operators(p, edges, degree)
    system = _System(operators, tau / steps, top, origin)
    weights, index, own, lower = pade()[1], system.index, system.own, system.lower
    solver = system.solver()
    # Order k has column k + 1. The first stands for the order below zero.
    state = np.zeros((system.size, top + 2))
    state[:, 1] = 1
    if origin is not None:
        state[:, 2:] = np.cumprod((operators.x[:, None] - origin) / np.arange(1, top + 1), axis=1)
    parts = np.zeros((top + 2, system.size, len(weights)), complex)
    kept = []
    for done in range(1, steps + 1):
        local = state[index]
        # Subtracting a constant, which L ignores, keeps rounding errors small on fine elements.
        change = own @ (local[:, :, 2:] - local[:, :1, 2:])
        change += lower @ np.concatenate([local[:, :, :-2], local[:, :, 1:-1]], axis=1)
        sources = system.gather(change)
        for j, matrix in enumerate(system.jumps):
            first = max(j, 1)
            sources[first - 1 :] += (matrix @ state[:, first - j + 1 : top - j + 2]).T
        for k in range(1, top + 1):
            below = np.concatenate([parts[k - 1][index], parts[k][index]], axis=1)
            right = sources[k - 1] - system.gather((lower @ below.view(float)).view(complex))
            for j, matrix in enumerate(system.jumps[1:k], 1):
                right -= (matrix @ parts[k - j + 1].view(float)).view(complex).T
            parts[k + 1] = solver(right).reshape(len(weights), -1).T
        state = state + (parts @ weights).real.T
        if done == steps or (done >= 4 and math.log2(done).is_integer()):
            kept.append(state[:, 1:].T[:, index])
    values = np.array(kept)
    return values, values @ operators.to_terms
