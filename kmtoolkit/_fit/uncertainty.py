"""What a maximum of the likelihood does and does not tell: errors, and the problems behind them."""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import brentq

from kmtoolkit._fit.optimise import Summit
from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import KMError
from kmtoolkit._support.wording import rounded
from kmtoolkit._theory.stationary import stationary

# Twice the log-likelihood that must be lost when time runs four times as fast: 3.3 sigma.
MEMORY_NEEDED = 11.0
# From 14 sigma on, the peak is as good as a parabola.
MEMORY_AMPLE = 200.0
# The drift's own chi-square. For a linear drift it is half the record in relaxation times.
DRIFT_NEEDED = 12.0
# The fall in log-likelihood at the ends of a 95% interval.
LOSS_ALLOWED = 1.92


class Assessment:
    """The uncertainty of the free parameters.

    Attributes
    ----------
    covariance
        With inf on the diagonal, and NaN beside it, for a parameter that the data cannot tell.
    independent
        Whether the time scale is unknown. `ratios` and `lower_bounds` then hold what is known.
    """

    def __init__(self, summit: Summit) -> None:
        self._summit, self._frame, self._family = summit, summit.frame, summit.frame.family
        self._names = np.array(self._family.free, dtype=object)
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.ratios: dict[str, tuple[float, float]] = {}
        self.lower_bounds: dict[str, float] = {}
        self._data, self._dynamics = (
            summit.likelihood.data,
            self._family.dynamics(self._frame.theta),
        )
        self._loglik = Likelihood(self._dynamics, self._data).loglik

        clock, missed = self._frame.scaling(1, 1)
        memory = 2 * self._loss(4.0)
        forgetful = abs(memory) < MEMORY_NEEDED
        self.independent = bool(forgetful and missed < 1e-6)
        known = null_space(clock[None]) if self.independent else np.eye(self._frame.size)
        sizes, axes = np.linalg.eigh(known.T @ summit.information @ known)
        # The scores vanish along a ridge, where the Hessian is only rounding.
        flat = sizes < min(1e-3, 1e-8 * sizes.max(initial=0))
        self._root = self._covariance_root(known @ axes[:, ~flat])
        if MEMORY_NEEDED <= memory < MEMORY_AMPLE and missed < 1e-6:
            self._widen(clock)
        self.covariance = self._root @ self._root.T
        unknown = self._redundant(known @ axes[:, flat])
        if self.independent:
            unknown |= self._without_time_scale(self._frame.basis @ clock)
        elif forgetful:
            self.notes.append(
                "Successive samples look independent, so the time scale rests on what was fixed."
            )
        if not forgetful:
            self._check_drift()
        self._check_search()
        self.covariance[unknown] = self.covariance[:, unknown] = np.nan
        self.covariance[unknown, unknown] = np.inf

    def _loss(self, speed: float) -> float:
        """The log-likelihood that is lost if the process runs `speed` times as fast."""
        stretched = replace(self._data, tau=self._data.tau * speed)
        return self._loglik - Likelihood(self._dynamics, stretched).loglik

    def _covariance_root(self, directions: Floats) -> Floats:
        sizes, axes = np.linalg.eigh(directions.T @ self._summit.curvature @ directions)
        return self._frame.basis @ directions @ axes / np.sqrt(np.maximum(sizes, 1e-12))

    def _widen(self, clock: Floats) -> None:
        """Near independence the likelihood falls slowly towards faster clocks. Cover that side."""
        needed = (self._edge(1, 4) - 1) ** 2 / (2 * LOSS_ALLOWED)
        extra = needed - 1 / float(clock @ self._summit.curvature @ clock)
        column = np.sqrt(max(extra, 0)) * self._frame.basis @ clock
        self._root = np.column_stack([self._root, column])

    def _edge(self, slow: float, fast: float) -> float:
        """The speed between these at which a 95% interval ends."""
        return brentq(lambda k: min(self._loss(k), 1e3) - LOSS_ALLOWED, slow, fast, xtol=slow / 1e3)

    def _redundant(self, ridges: Floats) -> np.ndarray:
        """Parameters that move along `ridges`, or whose effect the others can undo."""
        frame = self._frame
        scaled = frame.slopes / (np.abs(frame.slopes).max(axis=0, initial=0) + 1e-300)
        unknown = np.abs(np.linalg.svd(scaled)[2][frame.size :]).max(axis=0, initial=0) > 1e-6
        moves = np.linalg.norm(frame.basis @ ridges, axis=1)
        unknown |= moves > 1e-3 * np.linalg.norm(frame.basis, axis=1)
        if unknown.any():
            self.problems.append(
                f"The data cannot tell {', '.join(self._names[unknown])}: other values make these "
                "steps just as likely. Fix one of them with fixed=."
            )
        return unknown

    def _without_time_scale(self, change: Floats) -> np.ndarray:
        """Report what survives independence. `change` is how theta grows with the log of speed."""
        theta, slopes = self._frame.theta, self._frame.slopes
        linear = np.isin(np.arange(len(theta)), self._family.linear)
        negligible = np.abs(theta) < 1e-6 * np.linalg.norm(self._root, axis=1)
        powers = np.round(np.where(negligible, linear, change / theta), 4)
        unit = int(np.argmax(np.linalg.norm(np.split(slopes, 2)[1] * change, axis=0)))
        slowest = self._slowest()
        for i in np.flatnonzero(powers):
            power = powers[i] / powers[unit]
            below = theta[unit] ** power
            ratio = theta[i] / below
            slope = self._root[i] / below - power * ratio / theta[unit] * self._root[unit]
            error = float(np.linalg.norm(slope))
            if 2 * powers[i] % 1 or not np.isfinite(ratio):
                continue  # Not a power of time, as with the logarithm of a rate.
            if i != unit:
                name = f"{self._names[i]}/{self._names[unit]}" + f"^{power:g}" * bool(power != 1)
                self.ratios[name] = (float(ratio), error)
            if powers[i] > 0 and ratio > 3 * error and slowest:
                self.lower_bounds[self._names[i]] = float(theta[i] * slowest ** powers[i])
        if rate := slowest * self._relaxation_rate():
            self.lower_bounds["relaxation rate"] = rate
        ratios = ", ".join(f"{k} = {' ± '.join(rounded(*pair))}" for k, pair in self.ratios.items())
        self.problems.append(
            "Successive samples are as good as independent, so the time scale is unknown, and with "
            f"it {', '.join(self._names[powers != 0])}. "
            + f"Only ratios are known: {ratios}. " * bool(ratios)
            + f"The relaxation rate is at least {rate:.2g} (a 95% lower bound). " * bool(rate)
            + "Sample more often."
        )
        return powers != 0

    def _relaxation_rate(self) -> float:
        """The slowest rate of the fitted process, or 0 if it has none."""
        process = self._family.process.with_parameters(**self._family.values(self._frame.theta))
        try:
            return 1 / stationary(process).relaxation_time
        except KMError:
            return 0.0

    def _slowest(self) -> float:
        """The least speed that the data allow, relative to the fitted one."""
        for speed in 0.5 ** np.arange(1, 60):
            if self._loss(speed) > LOSS_ALLOWED:
                return self._edge(speed, 2 * speed)
        return 0.0

    def _check_drift(self) -> None:
        step, missed = self._frame.scaling(1, 0)
        has_drift = np.abs(np.split(self._frame.slopes, 2)[0]).max(initial=0) > 0
        strength = float(step @ self._summit.curvature @ step)
        if has_drift and missed < 1e-6 and strength < DRIFT_NEEDED:
            self.problems.append(
                "The record is too short to fix the drift, which is only "
                f"{np.sqrt(max(strength, 0)):.1f} standard errors from none at all. Its parameters "
                "are biased and their errors rough, though the noise may be well known. "
                "Record for longer: sampling more often does not help."
            )

    def _check_search(self) -> None:
        summit, limits = self._summit, self._family.limits
        if not summit.converged:
            self.problems.append(
                "The search did not converge, so these values may not be the best. The model may "
                "not suit the data, or may have more parameters than they can fix."
            )
        slacks, slopes = self._family.slacks(self._frame.theta, np.zeros(0))
        touching = slacks < 1e-3 * np.linalg.norm(slopes @ self._root, axis=1)
        for i, limit in enumerate(limits):
            if i in summit.binding or touching[i]:
                self.problems.append(
                    f"The fit is at the limit of the constraint {limit}, where errors are only "
                    "rough. A simpler model, or another, may suit the data better."
                )
        if any(i >= len(limits) for i in summit.binding):
            self.problems.append(
                "The fit is at a limit: the noise vanishes at the data's edge. Errors are rough."
            )
