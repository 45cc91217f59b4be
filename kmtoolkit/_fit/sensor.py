"""The parts of a sensor that are not declared, as extra parameters of a fit.

Noise lengthens the steps between readings, and averaging shortens them. So where both are unknown,
the data show mostly their *net* effect. The fit then takes the simplest sensor that has it: noise
alone, or averaging alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from kmtoolkit._fit.family import Extra, Family
from kmtoolkit._fit.objective import Evaluation
from kmtoolkit._likelihood.filter import FilterLikelihood
from kmtoolkit._likelihood.readings import Blur, Readings
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats

VARIANCE, EXPOSURE, NET = "sensor_variance", "sensor_exposure", "sensor_net"
# Lower correlations of neighbours are too noisy to set a scale by.
_LEAST_CORRELATION = 0.05
# Below this work, most of an evaluation is Python, which runs on one thread at a time.
_WORTH_THREADS = 20


@dataclass(frozen=True)
class SensorFamily:
    """The sensors that a declaration leaves open. None stands for a part that is unknown.

    Attributes
    ----------
    longest
        The longest exposure that fits between the readings.
    spread, correlation
        The variance of the readings, and the correlation of neighbours.
    by_net_effect
        Whether two unknown parts are one parameter: a variance that is negative for averaging.
    least_net
        A bound on that variance, besides the one that the longest exposure sets.
    """

    variance: float | None
    exposure: float | None
    longest: float
    interval: float
    spread: float
    correlation: float
    by_net_effect: bool
    least_net: float = -np.inf

    @classmethod
    def of(cls, series: Series, readings: Readings) -> SensorFamily:
        sensor, some = series.sensor, readings.shortened(20_000)
        following = np.isfinite(some.intervals[1:])
        spread, steps = float(some.values.var()), np.diff(some.values)[following]
        correlation = max(1 - float(np.mean(steps**2)) / (2 * spread), _LEAST_CORRELATION)
        whole_intervals = sensor.exposure == "interval" and not series.dt
        return cls(
            variance=None if sensor.noise is None else sensor.noise**2,
            exposure=np.inf if whole_intervals else sensor.exposure_for(series.dt or np.inf),
            longest=series.dt or readings.shortest,
            interval=float(some.intervals[1:][following].mean()),
            spread=spread,
            correlation=correlation,
            by_net_effect=sensor.noise is None and sensor.exposure is None,
        )

    @property
    def deficit(self) -> float:
        """Roughly the variance of noise that makes up for the longest exposure."""
        return -self.spread * np.log(self.correlation) / 3 * self.longest / self.interval

    def extras(self) -> list[Extra]:
        scale = self.spread * (1 - self.correlation) / 2
        if self.by_net_effect:
            return [Extra(NET, scale, low=max(-self.deficit, self.least_net))]
        both = Extra(VARIANCE, scale), Extra(EXPOSURE, self.longest, high=self.longest)
        parts = zip(both, (self.variance, self.exposure), strict=True)
        return [extra for extra, declared in parts if declared is None]

    def with_both_free(self) -> SensorFamily:
        return replace(self, by_net_effect=False)

    def with_longest_exposure(self) -> SensorFamily:
        return replace(self, exposure=self.longest, by_net_effect=False)

    def blur(self, values: Mapping[str, float], averaging: bool | None = None) -> Blur:
        """The sensor at these values. `averaging` keeps a net effect to one kind across zero."""
        if not self.by_net_effect:
            variance, exposure = self.variance or 0.0, self.exposure or 0.0
            return Blur(values.get(VARIANCE, variance), values.get(EXPOSURE, exposure))
        if values[NET] < 0 if averaging is None else averaging:
            return Blur(0.0, self.longest * (-values[NET] / self.deficit))
        return Blur(values[NET], 0.0)

    def near(self, net: float) -> list[float]:
        """The values of the `extras` that come nearest to a `net` effect."""
        if self.by_net_effect:
            return [max(net, -self.deficit, self.least_net)]
        if self.variance is None:
            averaged = min(self.exposure or 0.0, self.interval) / self.longest * self.deficit
            return [max(net + averaged, 0.0)]
        share = float(np.clip((self.variance - net) / self.deficit, 0, 1))
        return [share * self.longest] if self.exposure is None else []


@dataclass(frozen=True, eq=False)
class FilterObjective:
    """The objective of readings through a sensor. `family` includes the extras of `sensors`."""

    family: Family
    sensors: SensorFamily
    readings: Readings

    @classmethod
    def of(cls, process_only: Family, sensors: SensorFamily, readings: Readings) -> FilterObjective:
        return cls(process_only.with_extras(*sensors.extras()), sensors, readings)

    def shortened(self, most: int) -> FilterObjective:
        return replace(self, readings=self.readings.shortened(most))

    def blur(self, theta: Floats) -> Blur:
        return self.sensors.blur(self.family.values(theta))

    def likelihood(self, theta: Floats, speed: float = 1.0) -> FilterLikelihood:
        return FilterLikelihood(self.family.dynamics(theta, speed), self.readings, self.blur(theta))

    def __call__(self, theta: Floats, speed: float = 1.0) -> Evaluation:
        here = self.likelihood(theta, speed)

        def nearby(other: Floats) -> Floats:
            blur = self.sensors.blur(self.family.values(other), here.blur.exposure > 0)
            return here.nearby(self.family.dynamics(other, speed), blur)

        terms, threaded = (here.values, here.weights), here.work > _WORTH_THREADS
        return Evaluation(theta, *terms, nearby, here.error, here.work, threaded)
