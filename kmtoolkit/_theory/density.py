"""The stationary density, exp(integral of D1/D2) / D2, on a mesh that finds its own scale."""

import math
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NoSteadyState, NotAvailable
from kmtoolkit._theory.boundaries import Boundary, boundaries
from kmtoolkit._theory.landscape import CLOSEST, has_noise, sign_changes
from kmtoolkit._theory.panels import NODES, Piecewise, quadrature, subdivide, summed_outwards

# A moment that diverges only beyond this many widths has a plateau: no experiment sees its tail.
FAR = 1e12
PLATEAU_TOLERANCE = 1e-5

_DEPTH = 800.0  # Below exp(-800) of the peak a density underflows.
_RESOLVED_DEPTH = 200.0
_MOST_PANELS = 20_000


class StationaryDensity:
    """The normalised density as weights at Gauss points, with power laws beyond the mesh."""

    def __init__(self, p: Process) -> None:
        _require_steady_state(p)
        self.process, self.ends = p, boundaries(p)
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

    def _build_mesh(self) -> None:
        p = self.process
        low, high = p.bounds
        # Between these turning points, the mass for each unit of noise-scaled length is monotone.
        turns = sign_changes(p, lambda x: p.D1(x) - p.D2(x, 1) / 2)
        turns = turns[np.argsort(np.abs(turns))[:200]]
        ladders = [np.array([*turns, *p.kinks, *([0.0] if low < 0 < high else [])])]
        for centre in {*ladders[0], low, high} - {-math.inf, math.inf}:
            steps = 2.0 ** np.arange(-130, 130)
            steps = steps[steps > abs(centre) * (CLOSEST if centre in p.bounds else 1e-15)]
            for side in (-1, 1):
                x = centre + side * steps
                if centre not in p.bounds:
                    # Start at the scale on which the density changes, or far below it at a kink.
                    change = np.abs(steps * p.D1(x) / p.D2(x))
                    change += np.abs(np.log(p.D2(x) / p.D2(centre)))
                    x = x[np.argmax(change > (1e-9 if centre in p.kinks else 0.05)) :]
                ladders.append(x)
        edges = np.unique(np.concatenate(ladders))
        edges = edges[(low < edges) & (edges < high)]
        sound = np.isfinite(p.D1(edges) / p.D2(edges)) | np.isin(edges, p.kinks)
        self.edges = _thinned(edges[sound], ladders[0], p.bounds)
        self._peak = float(self.edges[np.abs(self.edges).argmin()])
        for _ in range(40):
            level = self._integrate()
            if level.max() > 50:  # Sum from the peak, where rounding matters most.
                self._peak = float(self.edges[level.argmax()])
                level = self._integrate()
            self._peak = float(self.edges[level.argmax()])
            level -= level.max()
            alive = np.flatnonzero(level > -_DEPTH)
            keep = slice(max(alive[0] - 1, 0), alive[-1] + 2)
            self.edges, level = self.edges[keep], level[keep]
            self._integrate()
            # Barriers between wells are resolved to any depth, since they set the slowest rate.
            top = np.maximum(level[1:], level[:-1])
            self.turns = np.sort(turns[(self.edges[0] < turns) & (turns < self.edges[-1])])
            wells = np.flatnonzero((top > -_RESOLVED_DEPTH) | np.isin(self.edges[1:], self.turns))
            needed = np.zeros(len(top), bool)
            needed[wells[0] : wells[-1] + 1] = True
            rough = np.abs(self._exponent.terms[:, -2:]).max(axis=1) > 1e-11 * (1 - top)
            rough &= np.diff(self.edges) > 1e-5 * np.abs(self.edges[1:])
            pieces = np.ceil(np.abs(np.diff(level)) / 4).clip(1 + rough, 8).astype(int)
            pieces[~needed | (top < -2 * _DEPTH)] = 1
            if pieces.max() == 1 or pieces.sum() > _MOST_PANELS:
                break
            self.edges = subdivide(self.edges, pieces)
        self._integrate()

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

    def _log_beyond(self, side: int, x: Floats) -> Floats:
        """The log of the mass between `x` and one end, for x beyond the mesh."""
        ratio = np.abs(x - self._origins[side]) / self._reach[side]
        return self._log_tails[side] - self._decays[side] * np.abs(np.log(ratio))

    def pdf(self, x: Floats) -> Floats:
        low, high = self.process.bounds
        with np.errstate(all="ignore"):
            # At a finite end, take the limit from inside.
            x = np.where(x == low, np.nextafter(low, high), x)
            x = np.where(x == high, np.nextafter(high, low), x)
            result = self.log_pdf(x)
            for side, outside in enumerate((x < self.edges[0], x > self.edges[-1])):
                distance = np.abs(x - self._origins[side])
                tail = self._log_beyond(side, x) + np.log(self._decays[side]) - np.log(distance)
                result = np.where(outside, np.where(np.isnan(tail), -np.inf, tail), result)
            return np.where((x < low) | (x > high), 0.0, np.exp(result))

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


def _thinned(edges: Floats, centres: Floats, bounds: tuple[float, float]) -> Floats:
    """Drop edges that overlapping ladders have put needlessly close together."""
    distance = np.abs(edges[:, None] - np.append(centres, bounds)).min(axis=1)
    kept = [0]
    for i in range(1, len(edges)):
        if edges[i] - edges[kept[-1]] >= 0.3 * distance[i]:
            kept.append(i)
    return edges[kept]


def _require_steady_state(p: Process) -> None:
    if not has_noise(p):
        raise NoSteadyState(f"{p.name!r} has no noise, so no stationary density. Make D2 positive.")
    for end in boundaries(p):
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
