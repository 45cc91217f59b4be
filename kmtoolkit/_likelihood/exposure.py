"""The mean of x over a window of time, given the cells at the window's start and end.

Its first four moments are carried along the walk. They are stored as the coefficients of a
generating function, moment over factorial, so that adding two stretches is a convolution.
"""

from dataclasses import dataclass, replace

import numpy as np

from kmtoolkit._likelihood.chain import FLOOR
from kmtoolkit._likelihood.forward import NEGLIGIBLE, Indices
from kmtoolkit._likelihood.walk import Walk, steps_in
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.compiled import kernel

type Five = tuple[float, float, float, float, float]

# Longer windows are built by doubling a shorter one.
_MOST_STEPS = 64
# Jumps come between stretches of the walk, so there must be a good many of those.
_JUMP_DOUBLINGS = 3


@dataclass(frozen=True)
class Division:
    """A window is ``2 ** doublings`` stretches of so many `steps` each."""

    steps: int
    doublings: int
    with_jumps: bool

    @classmethod
    def of(cls, window: float, h: float, with_jumps: bool) -> Division:
        steps = steps_in(window, h)
        doublings = int(np.ceil(np.log2(max(steps / _MOST_STEPS, 1))))
        if with_jumps:
            doublings += min(_JUMP_DOUBLINGS, int(np.log2(max(steps / 2, 1))))
        return cls(max(round(steps / 2**doublings), 1) if window else 0, doublings, with_jumps)


@dataclass(frozen=True, eq=False)
class Bridges:
    """The moves that matter: their cells, their chance, and four cumulants of the mean of x."""

    start: Indices
    end: Indices
    chance: Floats
    mean: Floats
    variance: Floats
    third: Floats
    fourth: Floats

    def shortened(self, share: float) -> Bridges:
        """The mean over only this `share` of the window, in its middle, which varies more."""
        wider = 3 - 2 * share  # As for a Brownian bridge. The rest grow as a gamma law's do.
        third, fourth = self.third * wider**2, self.fourth * wider**3
        return replace(self, variance=self.variance * wider, third=third, fourth=fourth)


@kernel
def _added(moments: Five, shift: float, variance: float) -> Five:
    """The moments after adding an independent Gaussian."""
    m0, m1, m2, m3, m4 = moments
    c2 = (shift * shift + variance) / 2
    c3 = shift * (c2 + variance) * (1 / 3)
    c4 = (shift * c3 + variance * c2) / 4
    return (
        m0,
        m1 + shift * m0,
        m2 + shift * m1 + c2 * m0,
        m3 + shift * m2 + c2 * m1 + c3 * m0,
        m4 + shift * m3 + c2 * m2 + c3 * m1 + c4 * m0,
    )


@kernel
def _step(old: Floats, new: Floats, hops: Floats, shifts: Floats, rough: Floats, band: int) -> None:
    """One step of the walk, after which `shifts` and the variance `rough` are added to the sum.

    The moments have a row for each start, and a spare column on either side of the ends.
    """
    cells = len(rough)
    for i in range(cells):
        for j in range(max(i - band, 0), min(i + band + 1, cells)):
            a, b, c = hops[0, j], hops[1, j], hops[2, j]
            moments = (
                a * old[0, i, j] + b * old[0, i, j + 1] + c * old[0, i, j + 2],
                a * old[1, i, j] + b * old[1, i, j + 1] + c * old[1, i, j + 2],
                a * old[2, i, j] + b * old[2, i, j + 1] + c * old[2, i, j + 2],
                a * old[3, i, j] + b * old[3, i, j + 1] + c * old[3, i, j + 2],
                a * old[4, i, j] + b * old[4, i, j + 1] + c * old[4, i, j + 2],
            )
            moments = _added(moments, shifts[j] - shifts[i], rough[j])
            for order in range(5):
                new[order, i, j + 1] = moments[order]


def _stretch(walk: Walk, window: float, division: Division) -> Floats:
    """The moments of one stretch's share of the mean, less the start, by the trapezoidal rule."""
    cells, steps = len(walk.x), max(division.steps, 1) * 2**division.doublings
    down, up = walk.hops(window / steps)
    arriving = np.array([np.roll(up, 1), 1 - down - up, np.roll(down, -1)])
    # Within a step the path is a Brownian bridge, whose mean varies too.
    rough = (walk.dx / walk.h) ** 2 * window / (12 * steps**3)
    shifts = (walk.x - walk.x[cells // 2]) / steps
    old, new = np.zeros((5, cells, cells + 2)), np.zeros((5, cells, cells + 2))
    np.fill_diagonal(old[0, :, 1:-1], 1)
    for step in range(1, division.steps + 1):
        _step(old, new, arriving, shifts / 2 if step == division.steps else shifts, rough, step)
        old, new = new, old
    return old[:, :, 1:-1]


def _shifted(moments: Floats, shift: Floats) -> Floats:
    return np.array(_added.__wrapped__(tuple(moments), shift, 0.0))


def _doubled(moments: Floats, doublings: int, shift: Floats) -> Floats:
    """The moments over many stretches. Each start's own `shift` must be undone to join them."""
    if not doublings:
        return moments
    moments = _shifted(moments, shift)
    for _ in range(doublings):
        pairs = (sum(moments[k] @ moments[n - k] for k in range(n + 1)) for n in range(5))
        moments = np.array(list(pairs))
        moments[0] += FLOOR
    return _shifted(moments, -shift * 2**doublings)


def _moments(walk: Walk, window: float, division: Division) -> list[Floats]:
    """Paths that jump in the window come apart from the others: their means are far more spread."""
    stretches, moments = 2**division.doublings, _stretch(walk, window, division)
    shift = (walk.x - walk.x[len(walk.x) // 2])[:, None] / stretches
    if not division.with_jumps:
        return [_doubled(moments, division.doublings, shift)]
    half = window / (2 * stretches)
    staying, jumps = walk.staying(half), walk.jumps(half)
    smooth = _doubled(staying[:, None] * moments * staying, division.doublings, shift)
    jumping = _shifted(jumps @ _shifted(moments, shift) @ jumps, -shift)
    return [smooth, _doubled(jumping, division.doublings, shift) - smooth]


def bridges(walk: Walk, window: float, division: Division) -> Bridges:
    """The moves of the walk in a `window` of time."""
    parts = _moments(walk, window, division)
    part, start, end = np.nonzero(np.array([moments[0] > NEGLIGIBLE for moments in parts]))
    kept = np.hstack([m[:, start[part == k], end[part == k]] for k, m in enumerate(parts)])
    chance, mean = kept[0], kept[1] / kept[0]
    _, _, second, third, fourth = _shifted(kept / chance, -mean)
    cumulants = 2 * second, 6 * third, 24 * fourth - 12 * second**2
    return Bridges(start, end, chance, mean + walk.x[start], *cumulants)
