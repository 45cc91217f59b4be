"""Feller's classification of the ends of the domain, from drift and diffusion alone.

In t = |log(distance)| every end lies at t = infinity, and the process has a diffusion G(t) and a
drift G Q towards it. Feller's integrals then converge or not by the growth rates of G and G Q,
which two probes very near the end measure.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._support.errors import InputError

# A logarithm looks like a power of about 0.01 at the probes; a real power must beat that.
_LEAST_POWER = 0.02


@dataclass(frozen=True)
class Boundary:
    """One end of the domain.

    Attributes
    ----------
    position
        Where it is, possibly at infinity.
    kind
        ``"natural"``: never reached or left. ``"entrance"``: never reached, but a path can start
        there. ``"regular"``: reached and left; the toolkit reflects. ``"exit"``: reached and
        never left; the toolkit absorbs. Reaching infinity is an explosion.
    decay
        The stationary mass beyond x falls as ``|x|**-decay`` towards an infinite end, and as
        ``distance**decay`` towards a finite one. A steady state needs ``decay > 0``, and its
        k-th moment ``decay > k`` at infinite ends.
    continuum
        The relaxation rate at which this end makes the spectrum continuous; inf if it does not.
    """

    position: float
    kind: str
    decay: float
    continuum: float

    @property
    def reachable(self) -> bool:
        """Whether a path can arrive in a finite time."""
        return self.kind in ("regular", "exit")


def boundaries(process: Process | str) -> tuple[Boundary, Boundary]:
    """Classify the lower and the upper end of the domain."""
    return _both(resolve(process))


@lru_cache(maxsize=256)
def _both(p: Process) -> tuple[Boundary, Boundary]:
    low, high = p.bounds
    return _classify(p, low, high), _classify(p, high, low)


@lru_cache(maxsize=256)
def steep_walls(p: Process) -> tuple[float, ...]:
    """The reflecting ends at which D2 vanishes more slowly than the distance, as sqrt(x) does."""
    found = []
    for end, inward in zip(_both(p), (1, -1), strict=True):
        if end.kind == "regular" and math.isfinite(end.position):
            nearest = 1e-9 * abs(end.position) or 1e-30
            near, far = p.D2(end.position + inward * nearest * np.array([1, math.e]))
            if near > 0 and _LEAST_POWER < math.log(far / near) < 1 - _LEAST_POWER:
                found.append(end.position)
    return tuple(found)


def _classify(p: Process, end: float, other: float) -> Boundary:
    side = 1.0 if end > other else -1.0
    if math.isinf(end):
        origin = other if math.isfinite(other) else 0.0
        points = origin + side * max(abs(origin), 1.0) * 2.0 ** np.r_[0:10, 12:140:8]
        distance, sign, slack = np.abs(points - origin), 1.0, 1e-9
    else:
        size = min(abs(other - end), abs(end) or 1.0)
        # Beside a non-zero end, rounding sets how near a probe can go.
        points = end - side * size * 2.0 ** -np.arange(2, 31 if end else 140, 4)
        distance, sign, slack = np.abs(points - end), -1.0, 1e-5 if end else 1e-9
    with np.errstate(all="ignore"):
        noise = p.D2(points) / distance**2
        drift = side * p.D1(points) / distance - sign * noise
        usable = np.isfinite(noise) & np.isfinite(drift) & (noise >= 0)
        if (usable & (noise > 0)).sum() >= 2:
            usable &= noise > 0
        if usable.sum() < 2 or (end in (0, np.inf, -np.inf) and noise[-1] < 0):
            raise InputError(
                f"D2 of {p.name!r} is negative, or D1 or D2 undefined, near x = {end:g}. "
                "Give the process a domain= on which both are real and D2 >= 0."
            )
        last = np.flatnonzero(usable)[-2:]
        noise, drift = noise[last], drift[last]
        span = abs(math.log(distance[last[1]] / distance[last[0]]))

        def growth(values: np.ndarray) -> float:
            return float(np.nan_to_num(np.log(values[1] / values[0]) / span))

        pull = float(np.nan_to_num(drift[1] / noise[1]))
        decay = growth(noise) - pull
        # Borderline cases are common, and rounding must not decide them.
        if abs(decay) < 1e9 and abs(decay - round(decay)) < slack:
            decay = float(round(decay))
        if growth(np.maximum(noise, np.abs(drift))) > _LEAST_POWER:
            kind = "entrance" if pull < slack else "regular" if decay > 0 else "exit"
            return Boundary(end, kind, decay, math.inf)
        # The limit of the potential in the equivalent Schrödinger problem.
        level = (drift - noise * growth(noise) / 2) ** 2 / (4 * noise)
        trend = growth(level)
    continuum = 0.0 if trend < -1e-3 else math.inf if trend > 1e-3 else float(level[1])
    return Boundary(end, "natural", decay, continuum)
