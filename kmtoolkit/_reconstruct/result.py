"""What `reconstruct` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
lazy import pandas as pd

from kmtoolkit._diagnose import Diagnosis
from kmtoolkit._fit.baseline import FittedBaseline
from kmtoolkit._fit.derive import Derived, derive
from kmtoolkit._fit.matrices import square_root
from kmtoolkit._process import Process
from kmtoolkit._reconstruct.export import Export
from kmtoolkit._reconstruct.search import Posterior
from kmtoolkit._series import Sensor, Series
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError, NotAvailable
from kmtoolkit._support.wording import with_error

# `derive` leaves out directions of doubt that move no curve by this share of its error.
_NEGLIGIBLE = 0.1


@dataclass(frozen=True, repr=False, eq=False)
class Reconstruction(Displayed):
    """The true drift and diffusion behind a series, as smooth curves with bands.

    Attributes
    ----------
    support
        The range in which the data say something. Outside it the curves are a continuation.
    x
        200 points across the support.
    identified
        False if the data fix no curves, as when the samples are independent. The curves are then
        NaN, the bands are unbounded, and `problems` says why.
    loglik
        The log-likelihood of the transitions, comparable with that of `fit`.
    sensor
        The sensor, with any part that was not declared at its fitted value. That value is zero
        unless the data clearly show a sensor.
    baseline
        The fitted trend and cycles, if they were asked for. Call it with times or dates.
    problems
        Reasons to doubt the curves, with those of `diagnosis` that they do not allow for.
    series, fluctuations, diagnosis
        The data, the data without the baseline, and what `diagnose` says of the latter.
    """

    support: tuple[float, float]
    loglik: float
    sensor: Sensor
    baseline: FittedBaseline | None
    problems: tuple[str, ...]
    series: Series
    fluctuations: Series
    diagnosis: Diagnosis
    _histogram: tuple[Floats, Floats]
    _posterior: Posterior | None = None

    @property
    def identified(self) -> bool:
        return self._posterior is not None

    @property
    def x(self) -> Floats:
        return np.linspace(*self.support, 200)

    @property
    def time_unit(self) -> str | None:
        return self.series.time_unit

    @property
    def name(self) -> str | None:
        return self.series.name

    def drift(self, x: ArrayLike) -> Floats:
        """D1 at `x`."""
        return self._curve(1, x)[0]

    def diffusion(self, x: ArrayLike) -> Floats:
        """D2 at `x`. It is positive, and half the squared noise amplitude."""
        return self._curve(2, x)[0]

    def drift_band(self, x: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
        """Limits that hold the true D1 at each `x` with probability `level`.

        They are infinite beyond the range of the data.
        """
        value, error = self._curve(1, x, _quantile(level))
        value = np.where(np.isinf(error), 0.0, value)
        return value - error, value + error

    def diffusion_band(self, x: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
        """Limits that hold the true D2 at each `x` with probability `level`.

        They are zero and infinity beyond the range of the data.
        """
        value, error = self._curve(2, x, _quantile(level))
        value = np.where(np.isinf(error), 1.0, value)
        with np.errstate(over="ignore"):
            return value * np.exp(-error), value * np.exp(error)

    def density(self, x: ArrayLike) -> Floats:
        """The histogram of the data at `x`, interpolated. Independent samples give only this."""
        return np.interp(checks.reals("x", x), *self._histogram, left=0.0, right=0.0)

    def _curve(self, order: int, x: ArrayLike, errors: float = 0.0) -> tuple[Floats, Floats]:
        """A curve and so many of its standard errors, which for D2 are those of its log."""
        points = checks.reals("x", x)
        flat = points.reshape(-1)
        value, error = np.full(len(flat), np.nan), np.full(len(flat), np.inf)
        if self._posterior:
            posterior = self._posterior
            model = posterior.model
            theta, (low, high) = posterior.theta, model.bounds
            inside = np.flatnonzero(np.isfinite(flat) & (flat >= low) & (flat <= high))
            for at in np.array_split(inside, len(inside) // 50_000 + 1):
                value[at] = (model.drift_at if order == 1 else model.diffusion)(theta, flat[at])
                if errors:
                    at = at[(flat[at] >= model.basis.ends[0]) & (flat[at] <= model.basis.ends[1])]
                    slopes = (
                        model.drift_slopes(theta, flat[at])
                        if order == 1
                        else model.columns(flat[at])
                    )
                    covariance = posterior.covariance[: slopes.shape[1], : slopes.shape[1]]
                    variance = np.sum(slopes @ covariance * slopes, axis=1)
                    variance = np.maximum(variance, 0) + posterior.detail.at(order, flat[at]) ** 2
                    error[at] = errors * np.sqrt(variance)
        return value.reshape(points.shape)[()], error.reshape(points.shape)[()]

    def to_process(self, name: str = "reconstructed") -> Process:
        """The curves as a `Process` without parameters, for theory, simulation and sliders."""
        return self._export.process(name)

    def derive(self, function: Callable[[Process], Any]) -> Derived:
        """Any quantity that follows from the curves, with its error and its 95% interval.

        Parameters
        ----------
        function
            Takes a `Process`, and returns a number or an array.

        Examples
        --------
        >>> q = r.derive(lambda p: km.passage_time(p, start=-0.3, target=0.3))
        >>> q.value, q.error, q.interval
        """
        if not callable(function):
            raise InputError(
                "derive needs a function of a process, as in r.derive(lambda p: "
                f"km.stationary(p).mean), not {function!r:.80}."
            )
        export = self._export
        return derive(lambda theta: function(export.process_at(theta)), export.theta, self._root)

    @cached_property
    def _export(self) -> Export:
        if not self._posterior:
            raise NotAvailable(f"The data fix no drift or diffusion. {' '.join(self.problems)}")
        return Export(self._posterior.model, self._posterior.theta)

    @cached_property
    def _root(self) -> Floats:
        """A root of the covariance with few columns, since `derive` makes a call for each."""
        assert self._posterior
        model, theta, x = self._posterior.model, self._posterior.theta, self.x
        root = square_root(self._posterior.covariance)
        effects = np.vstack(
            [model.drift_slopes(theta, x) @ root, model.columns(x) @ root[model.noise]]
        )
        effects /= np.linalg.norm(effects, axis=1, keepdims=True)
        axes = np.linalg.svd(effects, full_matrices=False).Vh.T
        return root @ axes[:, np.abs(effects @ axes).max(axis=0) > _NEGLIGIBLE]

    def _columns(self, x: Floats) -> dict[str, Floats]:
        names = [f"{c}{end}" for c in ("drift", "diffusion") for end in ("", "_low", "_high")]
        values = self.drift(x), *self.drift_band(x), self.diffusion(x), *self.diffusion_band(x)
        return {"x": x, **dict(zip(names, values, strict=True))}

    def to_frame(self) -> pd.DataFrame:
        """Both curves with their 95% bands, a row for each point of `x`."""
        frame = pd.DataFrame(self._columns(self.x))
        frame.attrs["time_unit"] = self.time_unit
        return frame

    def _notes(self) -> list[str]:
        if not self.identified:
            return []
        parts = self.baseline.parts() if self.baseline else {}
        notes = [f"Baseline: {k} {with_error(*pair)}." for k, pair in parts.items()]
        noise, exposure = self.sensor.noise, self.sensor.exposure
        if not self.sensor.exact:
            length = "the whole interval" if exposure == "interval" else f"{exposure:.2g}"
            notes.append(f"Read through a sensor with noise {noise:.2g} and exposure {length}.")
        if not self.series.sensor.known:
            notes.append(
                "The sensor is not declared, so the bands allow for any that suits the data. If "
                "the readings are exact, sensor=km.Sensor() in km.Series or km.read narrows them."
            )
        return notes

    def _table(self) -> Table:
        per = f", per {self.time_unit}" if self.time_unit else ""
        title = f"Drift and diffusion of {self.name or 'the series'}{per}"
        points = np.linspace(*self.support, 9 if self.identified else 0)
        rows = [
            (x, f"{d1:.4g}", f"{a:.3g} to {b:.3g}", f"{d2:.4g}", f"{c:.3g} to {d:.3g}")
            for x, d1, a, b, d2, c, d in zip(*self._columns(points).values(), strict=True)
        ]
        header = ("x", "D1", "95% band", "D2", "95% band") if rows else ()
        return Table(title, header, rows, [*self._notes(), *problem_lines(self.problems)])


def _quantile(level: float) -> float:
    if not 0 < checks.number("level", level) < 1:
        raise InputError(f"level must lie between 0 and 1, as in 0.95, not {level!r}.")
    return float(ndtri((1 + level) / 2))
