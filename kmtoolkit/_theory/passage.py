"""The mean first-passage time from an end of the domain: the double integral of Eq. 50."""

import math

import numpy as np

from kmtoolkit._support.errors import InputError
from kmtoolkit._theory.density import StationaryDensity
from kmtoolkit._theory.panels import NODES, Piecewise, quadrature, subdivide

_DEPTH = 500.0  # Deeper in the tail than exp(-500), the noise no longer matters.


def passage_time(density: StationaryDensity, target: float, from_above: bool) -> float:
    """Integrate (mass behind x) / (D2 P) from `target` to one end."""
    p, end, sign = density.process, density.ends[from_above], 1 if from_above else -1
    if not density.edges[0] < target < density.edges[-1]:
        raise InputError(
            f"top = {target:g} is outside the steady state's range. Choose a value between "
            f"{density.edges[0]:g} and {density.edges[-1]:g}."
        )
    if end.kind == "natural":
        return math.inf
    edges = np.sort(np.append(density.edges[sign * (density.edges - target) > 0], target))
    with np.errstate(all="ignore"):
        steep = np.abs(np.diff(density.log_pdf(edges)))
        edges = subdivide(edges, np.ceil(steep / 4).clip(1, 500).astype(int))
        level = density.log_pdf(edges)
        alive = np.flatnonzero((level > level.max() - _DEPTH) | (edges == target))
        edges = edges[alive[0] : alive[-1] + 1]
        rim = edges[-1] if from_above else edges[0]
        points, weights = quadrature(edges, NODES)
        pdf = np.exp(density.log_pdf(points) - level.max())
        behind = np.abs(Piecewise.through(edges, pdf).integral(from_above * len(points))(points))
        # Past the rim the density falls at its local rate, and the path just follows the drift.
        inward = -sign * (p.D1(rim) - p.D2(rim, 1))
        if rim in density.edges[[0, -1]] and density.tails[int(from_above)] > 0:
            behind += density.tails[int(from_above)] * np.exp(-level.max())
        else:
            behind += np.exp(density.log_pdf(rim) - level.max()) * p.D2(rim) / inward
        time = float((weights * behind / (pdf * p.D2(points))).sum())
        if math.isinf(end.position) and inward > 0:
            far, steps = quadrature(
                np.sort(rim + sign * np.ptp(edges) * (2.0 ** np.arange(99) - 1)), 8
            )
            time += float(np.nansum(steps / np.abs(p.D1(far) - p.D2(far, 1))))
    return time
