"""How the steady state forgets: autocorrelation and relative entropy, from a chain of cells.

The cells are equally wide in y = integral of dx / sqrt(D2), where a step's spread is the same
everywhere. Two resolutions are extrapolated.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp, xlog1py

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
from kmtoolkit._theory.chain import ReversibleChain
from kmtoolkit._theory.density import StationaryDensity
from kmtoolkit._theory.panels import Piecewise, quadrature, subdivide

_CELLS = 320
_FORGOTTEN = 36  # After so many e-folds a mode is below rounding.
_LEAST_MASS = 1e-22  # In a lighter cell, a mode over the root of the mass is all rounding.


class _Modes:
    """The chain on cells whose faces and centres alternate in `marks`."""

    def __init__(self, density: StationaryDensity, marks: Floats, slowest: float) -> None:
        faces, self.centres = marks[::2], marks[1::2]
        points, widths = quadrature(faces, 8)
        log_mass = logsumexp(density.log_pdf(points) + np.log(widths), axis=1)
        # The density may be singular in an end cell, and the tails belong there too.
        outer = np.array([density.cdf(faces[1]), 1 - density.cdf(faces[-2])])
        log_mass[[0, -1]] = np.where(outer > 1e-7, np.log(outer + 1e-300), log_mass[[0, -1]])
        log_mass -= logsumexp(log_mass)
        inner = faces[1:-1]
        log_conductance = density.log_pdf(inner) + np.log(
            density.process.D2(inner) / np.diff(self.centres)
        )
        rates, modes = ReversibleChain(log_mass, log_conductance).modes()
        self.mass, self.root = np.exp(log_mass), np.exp(log_mass / 2)
        # Rounding mixes a very slow mode with the steady state: part them, and use its true rate.
        first, second = self.root @ modes[:, :2]
        modes[:, 1] = first * modes[:, 1] - second * modes[:, 0]
        if rates[1] < 1e-9 * rates[-1] and slowest > 0:
            rates[1] = slowest
        self.rates, self.modes = np.maximum(rates[1:], 0), modes[:, 1:]

    def autocorrelation(self, tau: Floats) -> Floats:
        shares = ((self.centres - self.mass @ self.centres) * self.root @ self.modes) ** 2
        return np.array([np.exp(-t * self.rates) @ shares for t in tau]) / shares.sum()

    def divergence(self, tau: float, x0: float | None) -> float:
        alive = (self.rates - self.rates[0]) * tau < _FORGOTTEN
        held = self.mass > _LEAST_MASS
        rows = held.copy()
        if x0 is not None:
            rows &= np.abs(np.arange(len(held)) - np.searchsorted(self.centres, x0)) < 4
        modes = self.modes[:, alive] / np.where(held, self.root, 1)[:, None]
        # The transition density over the stationary one, less 1.
        excess = (modes[rows] * np.exp(-tau * self.rates[alive]) @ modes[held].T).clip(-1)
        terms = np.where(np.abs(excess) < 1e-6, excess**2 / 2, xlog1py(1 + excess, excess) - excess)
        by_start = terms @ self.mass[held]
        if x0 is None:
            return float(self.mass[rows] @ by_start)
        if rows.sum() < 4:
            raise InputError(f"x0 = {x0:g} lies on too high a barrier. Choose one nearer a well.")
        return float(CubicSpline(self.centres[rows], by_start)(x0))


class Mixing:
    """Functions of tau in the steady state."""

    def __init__(self, density: StationaryDensity, slowest: float, has_variance: bool) -> None:
        self._density, p = density, density.process
        matters = density.weights.sum(axis=1) > 1e-11
        if has_variance and min(end.decay for end in density.ends) > 2:
            variance = (density.weights * (density.points - density.median) ** 2).sum(axis=1)
            matters |= variance > 1e-8 * variance.sum()
        first, last = np.flatnonzero(matters)[[0, -1]]
        edges = density.edges[first : last + 2]
        length = Piecewise.of(lambda x: p.D2(x) ** -0.5, edges).integral()
        table = subdivide(edges, 16)
        lengths = np.maximum.accumulate(length(table))
        targets = np.linspace(0, lengths[-1], 4 * _CELLS + 1)
        marks = np.interp(targets, lengths, table)
        for _ in range(3):
            marks = (marks - (length(marks) - targets) * np.sqrt(p.D2(marks))).clip(*edges[[0, -1]])
        self._span = marks[0], marks[-1]
        self._coarse = _Modes(density, marks[::2], slowest)
        self._fine = _Modes(density, marks, slowest)
        self._shortest = 8 * (lengths[-1] / _CELLS) ** 2  # A step then spreads over four cells.

    def autocorrelation(self, tau: Floats) -> Floats:
        return (4 * self._fine.autocorrelation(tau) - self._coarse.autocorrelation(tau)) / 3

    def relative_entropy(self, tau: float, x0: float | None) -> float:
        if x0 is not None and not self._span[0] <= x0 <= self._span[1]:
            raise InputError(
                f"x0 = {x0:g} is too far in the tail. Choose one between {self._span[0]:g} and "
                f"{self._span[1]:g}."
            )
        if tau == 0:
            return np.inf
        if tau >= self._shortest:
            fine, coarse = self._fine.divergence(tau, x0), self._coarse.divergence(tau, x0)
            return fine * (fine / coarse) ** (1 / 3) if coarse > 0 else fine
        # Below the cells' resolution, fade the correction to a narrow Gaussian as a power of tau.
        near, far = (
            self.relative_entropy(t, x0) - self._gaussian(t, x0)
            for t in (self._shortest, 2 * self._shortest)
        )
        power = np.clip(np.log2(far / near), 0.01, 1) if far * near > 0 else 1.0
        return float(self._gaussian(tau, x0) + near * (tau / self._shortest) ** power)

    def _gaussian(self, tau: float, x0: float | None) -> float:
        density = self._density
        x, weights = (density.points, density.weights) if x0 is None else (np.array(x0), 1.0)
        spread = (1 + np.log(4 * np.pi * tau * density.process.D2(x))) / 2
        return float(-np.sum(weights * (density.log_pdf(x) + spread)))
