"""The steady state of a process with jumps, which has no formula and no detailed balance.

The density is what the backward operator's matrix leaves unchanged from the left. Its mesh is
widened until the tails are empty, and refined until each element is smooth.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.polynomial import hermite_e, legendre
from scipy import linalg
lazy from scipy.optimize import brentq
lazy from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigs

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NoSteadyState, NotAvailable
from kmtoolkit._theory import mesh
from kmtoolkit._theory.boundaries import Boundary, boundaries, steep_walls
from kmtoolkit._theory.density import StationaryDensity, require_steady_state
from kmtoolkit._theory.jumps import jump_range
from kmtoolkit._theory.landmarks import with_landmarks
from kmtoolkit._theory.landscape import has_noise
from kmtoolkit._theory.operators import CHECK_DEGREE, DEGREE, MOST_DENSE_ELEMENTS, Operators
from kmtoolkit._theory.panels import Piecewise

_TOLERANCE = 1e-7  # What an element's last terms may amount to, against the density there.
_FAINT = 1e-9  # An element with less mass is resolved only against this much.
_RESOLVED = 1e-14  # Beyond the last element with so much mass, the density is a guess.
_USELESS = 1e-4  # If a cruder solution differs by more, nothing is given.
_NEAREST = 1e-10  # In widths of the density: how near a singular wall the elements go.
_FAR = 1e8  # In widths of the density: where tails have their final power.
_LIGHT_TAIL = 64.0  # A tail that falls with a higher power is not continued beyond the mesh.
_MOST_ROUNDS = 30


class JumpDensity(StationaryDensity):
    """The stationary density with jumps. `operators` and `shares` give it on spectral elements."""

    def _classified_ends(self) -> tuple[Boundary, Boundary]:
        p = self.process
        if not has_noise(p):
            raise NotAvailable(
                f"The steady state of {p.name!r} cannot be computed from jumps alone, as it may "
                "have spikes. Make D2 positive, however small."
            )
        smooth = boundaries(p._as_diffusion)
        low, high = (
            _with_jumps(p, far) if math.isinf(end.position) else _at_a_wall(end, far)
            for end, far in zip(boundaries(p), smooth, strict=True)
        )
        require_steady_state(p, (low, high))
        return low, high

    def _build_mesh(self) -> None:
        edges = self._first_mesh()
        for _ in range(_MOST_ROUNDS):
            self.operators = Operators(self.process, edges, DEGREE)
            self.generator = self.operators.generator()
            self.shares, self._pdf = self._solved(self.operators, self.generator)
            better = self._improved(edges)
            if len(better) == len(edges):
                break
            edges = better
        crude = Operators(self.process, self.operators.edges, CHECK_DEGREE)
        self._crude_generator, edges = crude.generator(), self.operators.edges
        masses = self._pdf.terms[:, 0] * np.diff(edges)
        check = self._solved(crude, self._crude_generator)[1].terms[:, 0] * np.diff(edges)
        if not np.abs(np.cumsum(masses - check)).max() < _USELESS:
            raise NotAvailable(
                f"The steady state of {self.process.name!r} cannot be resolved: its wells exchange "
                "too rarely, or it has too much fine structure. Use stronger noise or longer jumps."
            )
        # Power laws stand in for a singular wall's element, and for tails lost in rounding.
        held = masses > self._least_mass
        held &= np.abs(masses - check) < 0.05 * masses
        held[[0, -1]] &= np.diff(edges)[[0, -1]] > _NEAREST * self._width
        first, last = np.flatnonzero(held)[[0, -1]]
        self.edges = edges[first : last + 2]

    @property
    def _least_mass(self) -> float:
        """The wide elements of a heavy tail collect more rounding."""
        heavy = any(math.isinf(end.position) and end.decay <= _LIGHT_TAIL for end in self.ends)
        return 1000 * _RESOLVED if heavy else _RESOLVED

    def _first_mesh(self) -> Floats:
        """From the steady state of the diffusion that has the same D1 and D2 overall."""
        p = self.process
        try:
            guide = StationaryDensity(p._as_diffusion)
        except NoSteadyState:  # Jumps in proportion to x can confine where their average does not.
            guide = StationaryDensity(replace(p, jumps=None))
        marks = guide.quantile(np.array([1e-4, 0.02, 0.2, 0.5, 0.8, 0.98, 1 - 1e-4]))
        self._peak, self._width = marks[3], marks[4] - marks[2]
        ends = [jump_range(p, marks[-side], side, 0.0, 10) for side in (0, 1)]
        ends = [
            wall if abs(wall - end) < self._width or wall in steep_walls(p) else end
            for wall, end in zip(p.bounds, ends, strict=True)
        ]
        fixed = np.r_[ends, [k for k in p.kinks if ends[0] < k < ends[1]]]
        apart = np.abs(marks[:, None] - fixed).min(axis=1) > self._width / 10
        return mesh.towards_steep_walls(p, with_landmarks(p, np.union1d(fixed, marks[apart])))

    def _solved(self, operators: Operators, generator: Floats) -> tuple[Floats, Piecewise]:
        """The mass at each node, and the density."""
        pace = np.abs(generator).sum(axis=1)
        matrix, right = (generator / pace[:, None]).T, np.zeros(len(pace))
        # One balance follows from the others. In its place, fix the flow through that node.
        pinned = np.abs(operators.x - self._peak).argmin()
        matrix[pinned], matrix[pinned, pinned], right[pinned] = 0, 1, 1
        shares = np.linalg.solve(matrix, right) / pace
        shares /= shares.sum()
        values = (shares / operators.mass)[operators.index] * operators.scale
        return shares, Piecewise(operators.edges, values @ operators.to_terms)

    def _improved(self, edges: Floats) -> Floats:
        p, widths, terms = self.process, np.diff(edges), self._pdf.terms
        masses = np.abs(terms[:, 0]) * widths
        excess = np.abs(terms[:, -2:]).max(axis=1) * widths / (_TOLERANCE * (masses + _FAINT))
        excess[widths <= _NEAREST * self._width] = 0
        # Rough elements pollute their neighbours, which may then need nothing.
        excess[excess < 1e-4 * excess.max()] = 0
        room = max(MOST_DENSE_ELEMENTS - len(edges), 0) // 4
        excess[np.argsort(-excess)[room:]] = 0
        better = mesh.refined(p, edges, excess)
        for side, wall in zip((0, -1), p.bounds, strict=True):
            distance = edges[side] - self._peak
            occupied = masses[side] > self._least_mass / 100 and abs(distance) < _FAR * self._width
            if occupied and edges[side] != wall:
                growth = 4 if self.ends[side].decay < 10 else 1.5  # A power law goes on for long.
                farther = self._peak + growth * distance
                kinks = [k for k in p.kinks if (k - edges[side]) * (farther - k) > 0]
                past = abs(wall - self._peak) < 1.2 * abs(farther - self._peak)
                better = np.union1d(better, [wall if past else farther, *kinks])
        return better

    def log_pdf(self, x: Floats) -> Floats:
        return np.log(np.maximum(self._pdf(x), 1e-300)) - self._log_norm

    def potential(self, x: Floats) -> Floats:
        """NaN where the density is too small to be known."""
        low, high = self.process.bounds
        with np.errstate(all="ignore"):
            result = -self._log_pdf_anywhere(x)
        lost = (low < x) & (x < high) & (result > -math.log(_RESOLVED / self._width))
        return np.where(lost, np.nan, result)

    def slope(self, x: Floats) -> Floats:
        terms = legendre.legder(self._pdf.terms, axis=1) * 2 / np.diff(self._pdf.edges)[:, None]
        return Piecewise(self._pdf.edges, terms)(x)

    def survey(self) -> Floats:
        points = self.points[self.weights > _FAINT / 100]
        # Where the density is flat, as at a reflecting wall, the sign of its slope is noise.
        return points[np.abs(self.slope(points)) * self._width > 1e-5 * self._pdf(points)]

    def moment(self, order: int, about: float = 0.0) -> float:
        """NaN if the moment rests on tails too faint to be known. There is never a plateau."""
        for end in self.ends[::-1]:
            if math.isinf(end.position) and order >= end.decay:
                return math.copysign(1, end.position) ** order * math.inf
        result = super().moment(order, about)
        with np.errstate(all="ignore"):
            shares = self.weights * np.abs(self.points - about) ** order
        cut_off = np.isinf(self.process.bounds) & (self._decays > _LIGHT_TAIL)
        lost = (shares[[0, -1], [0, -1]][cut_off] > _TOLERANCE / 10 * shares.sum()).any()
        return math.nan if lost else result

    def _resolvent(self, generator: Floats) -> tuple[float, LinearOperator]:
        """A rate r, and (r - L)^-1, in which the slowest modes are the largest."""
        rate = float(self.shares @ self.process._as_diffusion.D2(self.operators.x)) / self._width**2
        matrix = rate / 10 * np.eye(len(generator)) - generator
        pace = np.abs(matrix).sum(axis=1)
        factors = linalg.lu_factor(matrix / pace[:, None])
        return rate / 10, LinearOperator(
            matrix.shape, lambda f: linalg.lu_solve(factors, f.ravel() / pace), dtype=float
        )

    def slowest_rates(self, count: int) -> Floats:
        """The real parts of the `count` slowest non-zero eigenvalues."""
        found = []
        for generator in (self.generator, self._crude_generator):
            shift, resolvent = self._resolvent(generator)
            start = np.random.default_rng(0).standard_normal(len(generator))
            try:
                values = eigs(
                    resolvent, count + 1, v0=start, maxiter=20, tol=1e-9, return_eigenvectors=False
                )
            except ArpackNoConvergence:
                values = np.full(count + 1, np.nan)
            rates = np.sort((1 / values).real - shift)[1 : count + 1]
            found.append(np.minimum(rates, min(end.continuum for end in self.ends)))
        if not np.allclose(found[0], found[1], rtol=10 * _USELESS, atol=0):
            raise NotAvailable(
                f"The {count} slowest rates of {self.process.name!r} cannot be resolved. With "
                "jumps only the first few can, and none on a heavy tail. Try autocorrelation(tau)."
            )
        return found[0]

    @cached_property
    def _modes(self) -> tuple[np.ndarray, np.ndarray]:
        """The rates in the autocorrelation of x, and the share of each."""
        shift, resolvent = self._resolvent(self.generator)
        values, vectors = np.linalg.eig(resolvent @ np.eye(len(self.shares)))
        centred = self.operators.x - self.shares @ self.operators.x
        shares = (self.shares * centred) @ vectors * np.linalg.solve(vectors, centred)
        rates = 1 / values - shift
        return np.where(rates.real < -shift, np.abs(rates), rates), shares / shares.sum()

    def autocorrelation(self, tau: Floats) -> Floats:
        rates, shares = self._modes
        return np.array([(np.exp(-t * rates) @ shares).real for t in tau])


def _at_a_wall(end: Boundary, smooth: Boundary) -> Boundary:
    """Jumps that keep their length at a wall free the paths that drift into it."""
    freed = end.decay <= 0 and end.kind != "exit" and smooth.decay > 0
    return replace(end, decay=1.0) if freed else end


def _with_jumps(p: Process, smooth: Boundary) -> Boundary:
    """An infinite end. Far out, jumps act as diffusion unless they grow in proportion to x.

    Then the tail has the power k at which <|x|^k> neither grows nor shrinks (Kesten).
    """
    far = math.copysign(1e30, smooth.position)
    rate, size, mean = map(float, p.jump_law(far))
    if not rate > 0 or math.hypot(size, mean) < 1e-6 * abs(far):
        return smooth
    z, weights = hermite_e.hermegauss(120)
    factors = np.abs(1 + (mean + size * z) / far)

    def growth(k: float) -> float:
        jumps = rate * (weights @ factors**k / weights.sum() - 1)
        return float(p.D1(far) / far + (k - 1) * p.D2(far) / far**2 + jumps / k)

    least, most = 1e-6, _LIGHT_TAIL
    with np.errstate(all="ignore"):
        if growth(least) >= 0 or growth(most) < 0:
            return replace(smooth, decay=0.0 if growth(least) >= 0 else max(smooth.decay, most))
        return replace(smooth, decay=round(brentq(growth, least, most), 9))
