"""What an instrument does to the process that it records."""

from dataclasses import dataclass
from typing import Literal

from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError

# An exposure typed as 0.3 must pass beside an interval computed as 0.29999999999999993.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Sensor:
    """How readings differ from the process: ``reading = mean of x over the exposure + noise``.

    ``Sensor()`` gives exact readings. A part that is None is unknown, and a fit estimates it.

    Parameters
    ----------
    noise
        The standard deviation of an error that is drawn afresh for each reading.
    exposure
        The length of the mean that ends at each reading, in the series' unit of time.
        ``"interval"`` means all the time since the reading before, as in monthly means.

    Examples
    --------
    >>> s = km.Series(x, dt=0.1, sensor=km.Sensor(noise=None, exposure="interval"))
    """

    noise: float | None = 0.0
    exposure: float | Literal["interval"] | None = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.exposure, str) and self.exposure != "interval":
            raise InputError(
                f"The exposure must be a length of time or 'interval', not {self.exposure!r}."
            )
        for part in ("noise", "exposure"):
            value = getattr(self, part)
            if value is None or (part == "exposure" and isinstance(value, str)):
                continue
            if checks.number(part, value) < 0:
                raise InputError(f"The {part} cannot be negative, as {value} is. Give 0 or more.")
            object.__setattr__(self, part, float(value))

    @property
    def exact(self) -> bool:
        """Whether the readings are known to be the process itself."""
        return self.noise == 0 and self.exposure == 0

    @property
    def known(self) -> bool:
        """Whether both parts are declared."""
        return self.noise is not None and self.exposure is not None

    def exposure_for(self, interval: float) -> float | None:
        """The exposure of readings that lie `interval` apart, or None if it is unknown."""
        if self.exposure is None:
            return None
        if isinstance(self.exposure, str):
            return interval
        if self.exposure > interval * (1 + _ROUNDING):
            raise InputError(
                f"The exposure {self.exposure:g} is longer than the interval {interval:g} between "
                "two readings. Give it in the series' unit of time, or as 'interval' if each "
                "reading is the mean since the one before."
            )
        return min(self.exposure, interval)


UNKNOWN = Sensor(None, None)


def as_sensor(value: object, default: Sensor) -> Sensor:
    """Check a ``sensor=`` argument, which is `default` if it was left out."""
    if value is None:
        return default
    if not isinstance(value, Sensor):
        raise InputError(f"sensor must be like km.Sensor(noise=0.2), not {value!r:.80}.")
    return value
