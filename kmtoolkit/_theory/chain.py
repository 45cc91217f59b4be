"""A diffusion as a chain of cells that hop to their neighbours in detailed balance.

Two arrays fix such a chain: each cell's stationary mass, and the conductance of each face between
two cells. The rate of hopping through a face is its conductance over the mass left behind.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal
from scipy.special import exprel

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats


@dataclass(frozen=True)
class ReversibleChain:
    """The logs of n masses, and of the n - 1 conductances between them."""

    log_mass: Floats
    log_conductance: Floats

    def hop_rates(self) -> tuple[Floats, Floats]:
        """For each face, the rate of hopping up through it and the rate of hopping down."""
        return (
            np.exp(self.log_conductance - self.log_mass[:-1]),
            np.exp(self.log_conductance - self.log_mass[1:]),
        )

    def modes(self, below: float | None = None) -> tuple[Floats, Floats]:
        """The relaxation rates from zero up, and a column for each: its mode times sqrt(mass)."""
        up, down = self.hop_rates()
        diagonals = np.r_[up, 0] + np.r_[0, down], -np.sqrt(up * down)
        if below is None:
            return eigh_tridiagonal(*diagonals)
        rounding = 1e-14 * diagonals[0].max()  # The rate zero comes out only this small.
        return eigh_tridiagonal(*diagonals, select="v", select_range=(-np.inf, below + rounding))

    def slowest_rates(self, count: int) -> Floats:
        """The lowest non-zero rates. One of 1e-100 is as accurate as one of 1.

        The generator is B^T B, where B is bidiagonal and holds the roots of the hop rates.
        Bisection finds B's singular values to full relative accuracy (Demmel and Kahan).
        """
        links = np.sqrt(np.column_stack(self.hop_rates())).ravel()
        unit, first = np.median(links), len(self.log_mass)
        roots = eigvalsh_tridiagonal(
            np.zeros(len(links) + 1),
            links / unit,
            select="i",
            select_range=(first, first + count - 1),
            tol=1e-170,  # The square of anything smaller underflows.
        )
        return (unit * roots) ** 2


def chain_on(p: Process, nodes: Floats, exponent: Floats, tails: Floats) -> ReversibleChain:
    """A cell around each node, given log(D2 * density) there and the mass beyond both ends."""
    widths, middles = np.diff(nodes), (nodes[1:] + nodes[:-1]) / 2
    # Half cells take D2 from their middle, as it may step at a node.
    halves = np.log(widths / 2 / p.D2(middles))
    log_mass = exponent + np.logaddexp(np.r_[-np.inf, halves], np.r_[halves, -np.inf])
    with np.errstate(divide="ignore"):
        log_mass[[0, -1]] = np.logaddexp(log_mass[[0, -1]], np.log(tails))
    # Scharfetter and Gummel's conductance stays finite on a barrier too steep for the grid.
    lower = np.minimum(exponent[1:], exponent[:-1])
    return ReversibleChain(log_mass, lower - np.log(exprel(-np.abs(np.diff(exponent))) * widths))
