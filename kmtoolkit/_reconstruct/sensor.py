"""The unknown parts of a sensor as coefficients, which are fitted along with the curves."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from kmtoolkit._likelihood.readings import Blur
from kmtoolkit._series import Sensor
from kmtoolkit._support.checks import Floats

# For each part, its largest coefficient and the width of its prior, which leaves all of it open.
_NOISE, _EXPOSURE = (np.inf, 1.0), (1.0, 0.7)


@dataclass(frozen=True)
class SensorTerms:
    """The noise's variance in units of `variance`, and the exposure as a share of `interval`.

    A part that is `declared` has no coefficient. Coefficients of zero mean exact readings.
    """

    declared: Sensor
    variance: float
    interval: float
    regular: bool

    @property
    def _parts(self) -> Floats:
        values = self.declared.noise, self.declared.exposure
        free = [part for part, v in zip((_NOISE, _EXPOSURE), values, strict=True) if v is None]
        return np.reshape(free, (-1, 2))

    @property
    def size(self) -> int:
        return len(self._parts)

    @property
    def largest(self) -> Floats:
        return self._parts[:, 0]

    @property
    def widths(self) -> Floats:
        return self._parts[:, 1]

    def blur(self, coefficients: Floats) -> Blur:
        noise, exposure = self.declared.noise, self.declared.exposure
        variance = coefficients[0] * self.variance if noise is None else noise**2
        if exposure is None:
            return Blur(variance, coefficients[-1] * self.interval)
        if exposure == "interval" and not self.regular:
            return Blur(variance, np.inf)
        return Blur(variance, self.declared.exposure_for(self.interval) or 0.0)

    def sensor(self, coefficients: Floats) -> Sensor:
        """The declared sensor, with its unknown parts at these coefficients."""
        blur, noise, exposure = self.blur(coefficients), self.declared.noise, self.declared.exposure
        return Sensor(
            np.sqrt(blur.variance) if noise is None else noise,
            blur.exposure if exposure is None else exposure,
        )

    def allowed(self, mean: Floats, covariance: Floats) -> Floats:
        """The peak of a Gaussian among vectors that end in the coefficients of a real sensor."""
        own = slice(len(mean) - self.size, None)
        if np.all((mean[own] >= 0) & (mean[own] <= self.largest)):
            return mean
        whiten = np.linalg.inv(np.linalg.cholesky(covariance[own, own]))
        bounded = lsq_linear(whiten, whiten @ mean[own], (0, self.largest), method="bvls").x
        peak = mean + covariance[:, own] @ whiten.T @ whiten @ (bounded - mean[own])
        peak[own] = np.clip(bounded, 0, self.largest)
        return peak
