"""The distribution of a series some time ahead, from paths of the fitted process."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import hadamard
lazy import pandas as pd

from kmtoolkit import _registry
from kmtoolkit._fit.level import LEVEL
from kmtoolkit._fit.matrices import compact
from kmtoolkit._fit.result import Fit
from kmtoolkit._process import Process
from kmtoolkit._series import Sensor, units
from kmtoolkit._simulate import simulate
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError, KMError, NotAvailable

# With so many paths, chance moves a 5% quantile by 0.02 standard deviations.
PATHS = 12_000
# The fan is drawn at up to so many times.
_STEPS = 24
_SHOWN = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Displayed):
    """Possible futures of a series.

    Attributes
    ----------
    times
        The times ahead, from 0 to the `horizon`.
    paths
        A possible future in each row, with a value for each of the `times`.
    origin
        The time of the start, on the clock of the fitted series.
    readings
        Whether the values are what the sensor would read, and not x itself.
    fit
        The fit that it comes from, or None if it comes from a process.
    """

    times: Floats
    paths: Floats
    origin: float
    readings: bool
    fit: Fit | None

    @property
    def horizon(self) -> float:
        return float(self.times[-1])

    @property
    def mean(self) -> float:
        """The mean at the horizon."""
        return float(self.paths[:, -1].mean())

    @property
    def std(self) -> float:
        """The standard deviation at the horizon."""
        return float(self.paths[:, -1].std())

    @property
    def problems(self) -> tuple[str, ...]:
        """Those of the fit."""
        return self.fit.problems if self.fit else ()

    def quantile(self, probability: ArrayLike) -> Any:
        """The value that the series lies below at the horizon, with each given probability."""
        return np.quantile(self.paths[:, -1], _probabilities(probability))

    def band(self, probability: ArrayLike) -> Floats:
        """`quantile` at each of the `times`, along the last axis."""
        return np.quantile(self.paths, _probabilities(probability), axis=0)

    def cdf(self, value: ArrayLike) -> Any:
        """The probability of lying at or below each value at the horizon."""
        ends = np.sort(self.paths[:, -1])
        return np.searchsorted(ends, checks.reals("value", value), side="right") / len(ends)

    def to_frame(self) -> pd.DataFrame:
        """A row for each time ahead, with five quantiles."""
        quantiles = {f"{p:.0%}": row for p, row in zip(_SHOWN, self.band(_SHOWN), strict=True)}
        return pd.DataFrame({"ahead": self.times, **quantiles})

    def _table(self) -> Table:
        ahead = units.duration(self.horizon, self.fit.time_unit if self.fit else None)
        what = "the reading" if self.readings else "the value"
        low, lower, middle, upper, high = self.quantile(_SHOWN)
        places = max(2 - int(np.floor(np.log10(high - low or 1))), 0)
        rows = [
            ("median", f"{middle:.{places}f}"),
            ("half of all futures", f"{lower:.{places}f} to {upper:.{places}f}"),
            ("nine in ten", f"{low:.{places}f} to {high:.{places}f}"),
        ]
        title = f"Forecast of {what}, {ahead} ahead"
        return Table(title, rows=rows, remarks=problem_lines(self.problems))


def forecast(
    fit: Fit | Process | str,
    start: float | None = None,
    horizon: float | str | None = None,
    *,
    time: Any = None,
    readings: bool | None = None,
    rng: int | np.random.Generator | None = 0,
) -> Forecast:
    """Say where a series may be after some time, and with what probability.

    The forecast holds the noise and the jumps of the process, the uncertainty of the fitted
    parameters, and the baseline with its own uncertainty.

    Parameters
    ----------
    fit
        A `Fit`. A process, or the name of one, is taken as exactly known.
    start
        The value now, with any baseline in it. Left out, the forecast continues the fitted series
        from its last reading, and allows for the sensor in that reading.
    horizon
        How far ahead, in the series' unit of time, or a unit such as ``"week"``.
    time
        The time or date of `start`, which matters to a baseline. By default it is that of the
        last reading.
    readings
        Whether to forecast what the sensor will read. By default that is done when the series is
        continued, and x itself is forecast from a given `start`.
    rng
        A seed or a NumPy Generator. By default every call gives the same result.

    Examples
    --------
    >>> ahead = km.forecast(f, start=0.3, horizon=2.0)
    >>> ahead.quantile([0.05, 0.95])
    """
    if horizon is None:
        raise InputError("Say how far ahead to look, as in km.forecast(f, horizon=2.0).")
    rng = checks.generator(rng)
    if not isinstance(fit, Fit):
        if start is None:
            raise InputError("A process has no last reading to continue from. Give start=.")
        times = _times(checks.positive("horizon", horizon), shortest=0)
        start = checks.number("start", start)
        found = simulate(_known(fit), len(times), times[1], x0=start, paths=PATHS, rng=rng)
        return Forecast(times, found.values, 0.0, False, None)
    if start is None and time is not None:
        raise InputError(f"time={time!r} is the time of start=, which is missing. Give both.")

    series = fit.series
    ahead = series.duration(horizon) if isinstance(horizon, str) else horizon
    ahead = checks.positive("horizon", ahead)
    interval = fit._uncertainty.coordinates.scale.interval
    if fit.independent and ahead < 0.99 * interval:
        raise NotAvailable(
            f"The samples are independent, so the data cannot tell what happens within their "
            f"interval of {interval:g}. Use a horizon of at least that, not {ahead:g}."
        )
    readings = start is None if readings is None else readings
    sensor = fit.sensor if readings else Sensor()
    exposure = min(sensor.exposure_for(interval) or 0.0, ahead)
    times = _times(ahead, shortest=interval if fit.independent else exposure)

    last = int(np.flatnonzero(~np.isnan(series.flat))[-1])
    origin = float(series.flat_times[last] if time is None else series.time_of(time))
    under = _baselines(fit, origin + times, rng)
    x0 = _starts(fit, start, last, origin, rng) - under[:, 0]
    sensor = replace(sensor, noise=sensor.noise or 0.0, exposure=min(exposure, times[1]))
    return Forecast(times, under + _paths(fit, x0, times, sensor, rng), origin, readings, fit)


def _known(process: Any) -> Process:
    if not isinstance(process, Process | str):
        raise InputError(
            f"forecast needs a Fit or a process, not a {type(process).__name__}. Take one fit from "
            "a comparison or a joint fit, or use to_process() of a reconstruction."
        )
    return _registry.process(process)


def _probabilities(probability: ArrayLike) -> Floats:
    found = checks.reals("probability", probability)
    if not ((found > 0) & (found < 1)).all():
        raise InputError(f"A probability must lie between 0 and 1, as 0.05 does, not {found}.")
    return found


def _times(horizon: float, shortest: float) -> Floats:
    steps = max(int(horizon / max(shortest, horizon / _STEPS) + 1e-6), 1)
    return np.linspace(0, horizon, steps + 1)


def _baselines(fit: Fit, times: Floats, rng: np.random.Generator) -> Floats:
    """A plausible baseline for each path (rows), at the `times`."""
    if not fit.baseline:
        return np.zeros((1, len(times)))
    changes = fit.baseline.terms(times) @ fit.baseline.root
    return fit.baseline(times) + rng.standard_normal((PATHS, changes.shape[1])) @ changes.T


def _starts(fit: Fit, start: Any, last: int, origin: float, rng: np.random.Generator) -> Floats:
    """The present value for each path, with the baseline in it."""
    level = fit.baseline(origin) if fit.baseline else 0.0
    if start is not None:
        start, (low, high) = checks.number("start", start), np.add(fit.process.bounds, level)
        if not low <= start <= high:
            raise InputError(
                f"start = {start:g} is outside the domain of {fit.name!r}. Start between {low:g} "
                f"and {high:g}."
            )
        return np.full(PATHS, start)
    if fit._last_state is None:
        return np.full(PATHS, fit.series.flat[last])
    mean, spread = fit._last_state
    without_level = level - fit.baseline.level if fit.baseline else 0.0
    return without_level + mean + spread * rng.standard_normal(PATHS)


def _paths(fit: Fit, x0: Floats, times: Floats, sensor: Sensor, rng: np.random.Generator) -> Floats:
    """Paths from each of `x0`, shared out among parameter values that have the fit's covariance."""
    uncertainty = fit._uncertainty
    root = compact(uncertainty.root)
    # Hadamard's signs are uncorrelated, and with their opposites they have mean zero.
    signs = hadamard(2 ** int(np.ceil(np.log2(max(root.shape[1], 1)))))[:, : root.shape[1]]
    changes = np.vstack([signs, -signs]) @ root.T
    paths = []
    for change, starts in zip(changes, np.array_split(x0, len(changes)), strict=True):
        process, shift = _moved(fit, change)
        inside = np.clip(starts - shift, *np.nextafter(process.bounds, process.bounds[::-1]))
        found = simulate(process, len(times), times[1], x0=inside, sensor=sensor, rng=rng)
        paths.append(found.values + shift)
    return np.vstack(paths)


def _moved(fit: Fit, change: Floats) -> tuple[Process, float]:
    """The process after as much of a change of theta as is allowed, and the change of the level."""
    uncertainty = fit._uncertainty
    family, theta = uncertainty.coordinates.family, uncertainty.coordinates.theta
    for share in (1, 0.5, 0.25):
        moved = uncertainty.moved(share * change)
        # A parameter at its limit stays there, and the others move all the same.
        limits = [[family.limit_of(theta, i, side) for i in range(len(theta))] for side in (-1, 1)]
        moved = np.where((moved <= limits[0]) | (moved >= limits[1]), theta, moved)
        with suppress(KMError):
            shift = family.values(moved).get(LEVEL, 0.0) - family.values(theta).get(LEVEL, 0.0)
            return fit._process_at(moved), shift
    return fit.process, 0.0
