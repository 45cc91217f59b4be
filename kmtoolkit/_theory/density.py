"""The stationary density, exp(integral of D1/D2) / D2, on a mesh that finds its own scale."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NoSteadyState, NotAvailable
from kmtoolkit._theory.boundaries import Boundary, boundaries
from kmtoolkit._theory.landmarks import DOUBLINGS, landmarks, with_landmarks
from kmtoolkit._theory.landscape import CLOSEST, has_noise, probes, sign_changes
from kmtoolkit._theory.panels import NODES, Piecewise, quadrature, subdivide, summed_outwards

# A moment that diverges only beyond this many widths has a plateau: no experiment sees its tail.
FAR = 1e12
PLATEAU_TOLERANCE = 1e-5

_DEPTH = 800.0  # Below exp(-800) of the peak a density underflows.
_RESOLVED_DEPTH = 200.0
_STEEPEST = 4.0  # In e-folds across one panel.
_FAR_FROM_PEAK = 50.0  # In e-folds. Sums start at the peak, where rounding matters most.
_USELESS = 1e-5  # With a larger error in the log of the density, none is given.
_MOST_PANELS, _MOST_TURNS, _MOST_ROUNDS = 20_000, 200, 40


class StationaryDensity:
    """The normalised density as weights at Gauss points, with power laws beyond the mesh."""

    def __init__(self, p: Process) -> None:
        self.process = p
        self.ends = self._classified_ends()
        with np.errstate(all="ignore"):
            self._build_mesh()
            self.points, widths = quadrature(self.edges, NODES)
            self._log_norm = 0.0
            log_weights = self.log_pdf(self.points) + np.log(widths)
            rims = self.edges[[0, -1]]
            self._origins = np.array(
                [e.position if math.isfinite(e.position) else self._peak for e in self.ends]
            )
            self._reach = np.abs(rims - self._origins)
            self._decays = np.array([e.decay for e in self.ends])
            log_tails = self.log_pdf(rims) + np.log(self._reach) - np.log(self._decays)
            log_tails = np.nan_to_num(log_tails, nan=-np.inf, neginf=-np.inf)
        self._log_norm = float(logsumexp(np.append(log_weights, log_tails)))
        if not math.isfinite(self._log_norm):
            raise NotAvailable(
                f"The stationary density of {p.name!r} cannot be resolved in double precision. "
                "Check that D1 and D2 are real on the whole domain, and rescale x."
            )
        self.log_weights = log_weights - self._log_norm
        self.weights = np.exp(self.log_weights)
        self._log_tails = log_tails - self._log_norm
        self.tails = np.exp(self._log_tails)

    def _classified_ends(self) -> tuple[Boundary, Boundary]:
        p = self.process
        if not has_noise(p):
            raise NoSteadyState(
                f"{p.name!r} has no noise, so no stationary density. Make D2 positive."
            )
        require_steady_state(p, boundaries(p))
        return boundaries(p)

    def _build_mesh(self) -> None:
        p = self.process
        # Between these turning points, the mass for each unit of noise-scaled length is monotone.
        turns = sign_changes(p, lambda x: p.D1(x) - p.D2(x, 1) / 2, _nearest(landmarks(p), 8))
        turns = self.all_turns = np.sort(_nearest(turns, _MOST_TURNS))
        self.edges = with_landmarks(p, ladders(p, turns))
        self._peak = float(self.edges[np.abs(self.edges).argmin()])
        for _ in range(_MOST_ROUNDS):
            level = self._integrate()
            while level.max() > _FAR_FROM_PEAK and self._peak != self.edges[level.argmax()]:
                self._peak = float(self.edges[level.argmax()])
                level = self._integrate()
            self._peak = float(self.edges[level.argmax()])
            level -= level.max()
            alive = np.flatnonzero(level > -_DEPTH)
            first, last = max(alive[0] - 1, 0), min(alive[-1] + 1, len(level) - 1)
            error = np.abs(self._exponent.terms[first:last, -2:]).max(axis=1)
            self.edges, level = self.edges[first : last + 1], level[first : last + 1]
            self.turns = turns[(self.edges[0] < turns) & (turns < self.edges[-1])]
            pieces, rough = self._pieces(level, error)
            if pieces.max() == 1 or pieces.sum() > _MOST_PANELS:
                break
            self.edges = np.union1d(subdivide(self.edges, pieces), self._towards_kinks(rough))
        if (error * np.exp(np.maximum(level[1:], level[:-1]))).max() > _USELESS:
            raise NotAvailable(
                f"The stationary density of {p.name!r} cannot be resolved near x = "
                f"{self.edges[(error * np.exp(level[1:])).argmax()]:g}, where D1 / D2 has a pole "
                "or wiggles too fast. If a pole confines the process, end its domain= there."
            )
        self._integrate()

    def _pieces(self, level: Floats, error: Floats) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """How to cut each panel, and whether that is because D1/D2 is not smooth on it."""
        top, widths = np.maximum(level[1:], level[:-1]), np.diff(self.edges)
        # Barriers between wells are resolved to any depth, since they set the slowest rate.
        wells = np.flatnonzero((top > -_RESOLVED_DEPTH) | np.isin(self.edges[1:], self.turns))
        needed = np.zeros(len(top), bool)
        needed[wells[0] : wells[-1] + 1] = True
        needed &= top >= -2 * _DEPTH
        rounding = 1e-14 * np.abs(self.edges[1:]) / widths
        rough = needed & (error > (1e-11 + rounding) * (1 - top))
        pieces = np.ceil(np.abs(np.diff(level)) / _STEEPEST).clip(1 + rough, 8).astype(int)
        return np.where(needed, pieces, 1), rough

    def _towards_kinks(self, rough: NDArray[np.bool_]) -> Floats:
        """Halving is slow towards a singular point, so close in on kinks geometrically."""
        ends = np.array([self.edges[:-1][rough], self.edges[1:][rough]])
        at_kink = np.isin(ends, self.process.kinks)
        kinks, others = ends[at_kink], ends[::-1][at_kink]
        return (kinks + np.outer(2.0 ** -np.arange(1, 12), others - kinks)).ravel()

    def _integrate(self) -> Floats:
        """Integrate D1/D2, and return the log of the mass around each edge."""
        p, edges = self.process, self.edges
        slope = Piecewise.of(lambda x: p.D1(x) / p.D2(x), edges)
        peak = int(np.searchsorted(edges, self._peak))
        self._exponent = slope.integral(peak)
        exponent = summed_outwards(slope.terms[:, 0] * np.diff(edges), peak)
        ends = [e for e in p.bounds if math.isfinite(e)]
        length = np.abs(edges[:, None] - ends).min(axis=1) if ends else 1.0
        level = exponent + np.log(length / p.D2(edges))
        return np.nan_to_num(level - level[peak], nan=-1e300, neginf=-1e300, posinf=1e300)

    def log_pdf(self, x: Floats) -> Floats:
        """The log of the density, for x on the mesh."""
        return self._exponent(x) - np.log(self.process.D2(x)) - self._log_norm

    def mass_beyond(self, marks: Floats) -> Floats:
        """The mass of each tail if sorted `marks` reach the rim of the mesh there, else zero."""
        return self.tails * (marks[[0, -1]] == self.edges[[0, -1]])

    def _log_beyond(self, side: int, x: Floats) -> Floats:
        """The log of the mass between `x` and one end, for x beyond the mesh."""
        ratio = np.abs(x - self._origins[side]) / self._reach[side]
        return self._log_tails[side] - self._decays[side] * np.abs(np.log(ratio))

    def pdf(self, x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.exp(self._log_pdf_anywhere(x))

    def _log_pdf_anywhere(self, x: Floats) -> Floats:
        low, high = self.process.bounds
        # At a finite end, take the limit from inside.
        x = np.where(x == low, np.nextafter(low, high), x)
        x = np.where(x == high, np.nextafter(high, low), x)
        result = self.log_pdf(x)
        for side, outside in enumerate((x < self.edges[0], x > self.edges[-1])):
            if outside.any():
                distance = np.abs(x - self._origins[side])
                tail = self._log_beyond(side, x) + np.log(self._decays[side]) - np.log(distance)
                result = np.where(outside, np.where(np.isnan(tail), -np.inf, tail), result)
        return np.where((x < low) | (x > high), -np.inf, result)

    def potential(self, x: Floats) -> Floats:
        """Minus the log of the density, also where that underflows."""
        p, (low, high) = self.process, self.process.bounds
        with np.errstate(all="ignore"):
            result = np.array(-self._log_pdf_anywhere(x))
            deep = (result > _RESOLVED_DEPTH / 2) & (np.minimum(x - low, high - x) > DOUBLINGS[0])
            if deep.any():
                result[deep] = np.log(p.D2(x[deep])) + self._log_norm - self._far_exponent(x[deep])
        return result

    def _far_exponent(self, x: Floats) -> Floats:
        """The integral of D1/D2 from the peak, on panels that reach all of `x`."""
        p = self.process
        edges = np.union1d(with_landmarks(p, ladders(p, self.all_turns)), [*x, self._peak])
        edges = edges[(min(x.min(), self._peak) <= edges) & (edges <= max(x.max(), self._peak))]
        slope = Piecewise.of(lambda at: p.D1(at) / p.D2(at), subdivide(edges, 4))
        areas = slope.terms[:, 0] * np.diff(slope.edges)
        exponent = summed_outwards(areas, int(np.searchsorted(slope.edges, self._peak)))
        return exponent[np.searchsorted(slope.edges, x)]

    def slope(self, x: Floats) -> Floats:
        """A function with the sign of the density's slope."""
        return self.process.D1(x) - self.process.D2(x, 1)

    def survey(self) -> Floats:
        """Points so close that no well or barrier lies hidden between two of them."""
        return np.union1d(self.points, probes(self.process, _nearest(self.all_turns, 4)))

    @cached_property
    def _cumulative(self) -> Piecewise:
        return Piecewise.through(self.edges, np.exp(self.log_pdf(self.points))).integral()

    def cdf(self, x: Floats) -> Floats:
        inside = np.clip(x, *self.process.bounds)
        with np.errstate(all="ignore"):
            below, above = (np.exp(self._log_beyond(side, inside)) for side in (0, 1))
        result = np.where(x < self.edges[0], below, self.tails[0] + self._cumulative(x))
        return np.where(x > self.edges[-1], 1 - above, result).clip(0, 1)

    def quantile(self, q: Floats) -> Floats:
        grid = subdivide(self.edges, 8)
        table = np.maximum.accumulate(self.cdf(grid))
        at = np.searchsorted(table, q).clip(1, len(grid) - 1)
        x = np.interp(q, table, grid)
        with np.errstate(all="ignore"):
            for _ in range(4):
                step = np.nan_to_num((self.cdf(x) - q) / np.exp(self.log_pdf(x)))
                x = np.clip(x - step, grid[at - 1], grid[at])
            for side, mass in enumerate((q, 1 - q)):
                power = 1 if math.isfinite(self.ends[side].position) else -1
                ratio = (mass / self.tails[side]) ** (power / self._decays[side])
                rim = self.edges[-side] - self._origins[side]
                x = np.where(mass < self.tails[side], self._origins[side] + rim * ratio, x)
                x = np.where(mass == 0, self.ends[side].position, x)
        return x

    @cached_property
    def median(self) -> float:
        total = self.tails[0] + np.cumsum(self.weights)
        return float(self.points.flat[min(np.searchsorted(total, 0.5), total.size - 1)])

    def moment(self, order: int, about: float = 0.0) -> float:
        """<(x - about)^order>: the plateau if it diverges only unobservably far out, else inf."""
        if order == 0:
            return 1.0
        with np.errstate(all="ignore"):
            offset = self.points - about
            terms = np.exp(self.log_weights + order * np.log(np.abs(offset)))
            rims = self.edges[[0, -1]] - about
            infinite = np.isinf(self.process.bounds)
            share = np.where(infinite, 1 / (1 - order / self._decays), 1.0)
            beyond = np.exp(self._log_tails + order * np.log(np.abs(rims))) * share
            divergent = []
            for side in np.flatnonzero(infinite & (self._decays <= order)):
                outward = (self.points - self.median) * (2 * side - 1)
                spread = np.abs(outward)[self.weights > 1e-3 * self.weights.max()].max()
                spread += abs(self.median)
                terms[outward > FAR * spread] = beyond[side] = 0.0
                if not terms[outward > 1e3 * spread].sum() < PLATEAU_TOLERANCE * terms.sum():
                    divergent.append((2 * side - 1) ** order * math.inf)
        if divergent:
            return float(max(divergent))
        return float((terms * np.sign(offset) ** order).sum() + beyond @ np.sign(rims) ** order)


def _nearest(points: Iterable[float], count: int) -> Floats:
    return np.array(sorted(points, key=abs)[:count])


def ladders(p: Process, turns: Floats) -> Floats:
    """Edges that double their distance from each turn, kink and end, up to half way to the next."""
    low, high = p.bounds
    fixed = np.array([low, high, *p.kinks, *([0.0] if low < 0 < high else [])])
    apart = ~np.isclose(turns[:, None], fixed, rtol=1e-12, atol=0).any(axis=1)
    centres = np.union1d(fixed, turns[apart])
    origins, gaps = np.r_[centres[:-1], centres[1:]], np.r_[np.diff(centres), -np.diff(centres)]
    origins, gaps = origins[np.isfinite(origins), None], gaps[np.isfinite(origins), None]
    rungs, at_end = origins + np.sign(gaps) * DOUBLINGS, np.isin(origins, p.bounds)
    kept = (np.abs(origins) * np.where(at_end, CLOSEST, 1e-15) < DOUBLINGS) & (
        0.4 * np.abs(gaps) > DOUBLINGS
    )
    # Inside the domain, a ladder starts at the scale on which the density changes.
    force, noise = np.zeros(rungs.shape), np.full(rungs.shape, np.nan)
    noise[kept] = p.D2(rungs[kept])
    force[kept] = p.D1(rungs[kept]) / noise[kept]
    innermost = np.take_along_axis(noise, kept.argmax(axis=1)[:, None], axis=1)
    change = np.abs(DOUBLINGS * force) + np.abs(np.log(noise / innermost))
    kept &= (at_end | np.logical_or.accumulate(change > 0.05, axis=1)) & np.isfinite(force)
    middles = (centres[1:] + centres[:-1]) / 2
    inner = np.r_[centres, middles]
    inner = inner[(low < inner) & (inner < high)]
    sound = np.isfinite(p.D1(inner) / p.D2(inner)) | np.isin(inner, p.kinks)
    return np.union1d(inner[sound], rungs[kept])


def require_steady_state(p: Process, ends: tuple[Boundary, Boundary]) -> None:
    """Raise `NoSteadyState` if probability leaks away at either end."""
    for end in ends:
        if reason := _leak(end):
            raise NoSteadyState(
                f"There is no steady state for {p!r}: {reason}. Choose parameters whose drift "
                "holds the process back, or start it from a given x0."
            )


def _leak(end: Boundary) -> str:
    where = f"x = {end.position:g}"
    if end.reachable and math.isinf(end.position):
        return f"paths explode to {where} in a finite time"
    if end.kind == "exit":
        return f"paths are absorbed at {where}"
    return f"the probability drifts away to {where}" if end.decay <= 0 else ""
