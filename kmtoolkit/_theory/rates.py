"""Relaxation rates: the eigenvalues of the Fokker-Planck operator, from ever finer chains."""

import numpy as np

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable
from kmtoolkit._theory.chain import ReversibleChain, chain_on
from kmtoolkit._theory.density import StationaryDensity
from kmtoolkit._theory.panels import romberg, subdivide

_TOLERANCE = 3e-7
_USELESS = 1e-3  # Past this relative error the rates are withheld.
_MOST_HALVINGS = 8
_DEPTH = 40  # Beyond so many e-folds below the wells, a slow mode has no weight.


def _chain(density: StationaryDensity, nodes: Floats) -> ReversibleChain:
    exponent = density.log_pdf(nodes) + np.log(density.process.D2(nodes))
    return chain_on(density.process, nodes, exponent, density.mass_beyond(nodes))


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
    found, rates = [], np.full(count, np.inf)
    with np.errstate(all="ignore"):
        for halvings in range(_MOST_HALVINGS):
            found.append(_chain(density, subdivide(edges, pieces << halvings)).slowest_rates(count))
            previous, rates = rates, np.clip(romberg(np.array(found[-5:])), 0, continuum)
            change = np.abs(rates - previous)
            if np.all(change <= _TOLERANCE * rates + 1e-300):
                return rates
    if np.all(change <= _USELESS * rates + 1e-300):
        return rates
    raise NotAvailable(
        f"The {count} slowest rates of {density.process.name!r} did not converge. Ask for fewer."
    )
