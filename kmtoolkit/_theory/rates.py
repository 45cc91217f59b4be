"""Relaxation rates: the eigenvalues of the Fokker-Planck operator, from ever finer chains."""

import numpy as np
from scipy.special import exprel

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable
from kmtoolkit._theory.chain import ReversibleChain
from kmtoolkit._theory.density import StationaryDensity
from kmtoolkit._theory.panels import subdivide

_TOLERANCE = 3e-7
_USELESS = 1e-3  # Past this relative error the rates are withheld.
_DEPTH = 40  # Beyond so many e-folds below the wells, a slow mode has no weight.


def _chain(density: StationaryDensity, nodes: Floats) -> ReversibleChain:
    widths, middles = np.diff(nodes), (nodes[1:] + nodes[:-1]) / 2
    p = density.process
    # Half cells take D2 from their middle, as it may jump at a node.
    flux = density.log_pdf(nodes) + np.log(p.D2(nodes))
    halves = np.log(widths / 2 / p.D2(middles))
    log_mass = flux + np.logaddexp(np.r_[-np.inf, halves], np.r_[halves, -np.inf])
    for side in (0, -1):
        if nodes[side] == density.edges[side] and density.tails[side] > 0:
            log_mass[side] = np.logaddexp(log_mass[side], np.log(density.tails[side]))
    # Scharfetter and Gummel's conductance stays finite on a barrier too steep for the grid.
    log_conductance = np.minimum(flux[1:], flux[:-1]) - np.log(exprel(-np.abs(np.diff(flux))))
    return ReversibleChain(log_mass, log_conductance - np.log(widths))


def slowest_rates(density: StationaryDensity, count: int) -> Floats:
    """The `count` lowest non-zero rates, capped where the spectrum turns continuous."""
    continuum = min(end.continuum for end in density.ends)
    if continuum == 0:
        return np.zeros(count)
    weights = density.log_weights.max(axis=1)
    # States near a continuum reach far into the tails, and so do high ones.
    depth = _DEPTH + 4 * count if np.isinf(continuum) else np.inf
    # A shallow well holds little mass, but may hold the slowest rate.
    wells = np.searchsorted(density.edges[1:-1], density.turns)
    shallowest = weights[[weights.argmax(), *wells[:1], *wells[-1:]]].min()
    alive = np.flatnonzero(weights > shallowest - depth)
    edges = density.edges[alive[0] : alive[-1] + 2]
    if np.isfinite(continuum):
        steep = np.abs(np.diff(density.log_pdf(edges)))
        edges = subdivide(edges, np.ceil(steep / 4).clip(1, 50).astype(int))
    pieces = max(2, 2 * count // len(edges) + 1)
    row: list[Floats] = []
    with np.errstate(all="ignore"):
        for _ in range(8):  # Romberg's extrapolation in the square of the spacing
            previous, row = row, [_chain(density, subdivide(edges, pieces)).slowest_rates(count)]
            for j, coarser in enumerate(previous[:4], 1):
                row.append(row[-1] + (row[-1] - coarser) / (4**j - 1))
            rates = np.clip(row[-1], 0, continuum)
            if previous:
                change = np.abs(rates - np.clip(previous[-1], 0, continuum))
                if np.all(change <= _TOLERANCE * rates + 1e-300):
                    return rates
            pieces *= 2
    if np.all(change <= _USELESS * rates + 1e-300):
        return rates
    raise NotAvailable(
        f"The {count} slowest rates of {density.process.name!r} did not converge. Ask for fewer."
    )
