"""The `Series` class."""

import copy
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from kmtoolkit._series import clock, stamps, units
from kmtoolkit._series.runs import as_runs, missing_codes, one_column, store
from kmtoolkit._series.samples import Samples, read_only
from kmtoolkit._series.sensor import UNKNOWN, Sensor, as_sensor
from kmtoolkit._series.survey import Survey, refuse_codes, refuse_unusable, seam_problems, survey
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError

_ROWS_ARE_RUNS = "Each row was taken as a short run. If time runs down the columns, transpose them."


class Series(Displayed):
    """Samples of one variable, with their spacing in time.

    Up to about four million samples are copied. Larger and memory-mapped arrays are used
    where they lie, so do not change them while the series is in use.

    Parameters
    ----------
    values
        An array, a pandas Series, a memory-mapped or Dask array, or several independent runs:
        a list of them, or an array with a run in each row. NaN marks a gap.
    dt
        The sampling interval. Beside a pandas index it names the length of the index's step.
    times
        In place of `dt`, the time of each value as a number or a date. The default is the
        pandas index. Times on a regular grid with holes give a regular series with gaps.
    time_unit
        The unit that dates are converted to, such as ``"year"``. For numbers it is a label.
    name
        What the values are.
    period
        For an angle, the full turn. Each step is then taken the short way round.
    missing
        A number, or several, that stands for a missing value. A value that looks like an
        undeclared code, such as a lone -9999, is an error; ``missing=()`` keeps it.
    age
        Whether the times count backwards from the present. By default they do if their
        name says so, as "age" and "yr BP" do.
    sensor
        The `Sensor` that took the readings. Left out, its noise and exposure are unknown.

    Attributes
    ----------
    dt
        The sampling interval, or None if the times are irregular.
    times
        The time of each item of `flat` if the times are irregular, else None.
    starts
        Where each run starts in `flat`, and lastly the length of `flat`.
    """

    dt: float | None
    times: Floats | None
    starts: NDArray[np.int64]
    time_unit: str | None
    name: str | None
    period: float | None
    sensor: Sensor
    _samples: Samples
    _origins: Floats
    _stamps: NDArray[Any] | None
    _notes: tuple[str, ...]
    _screened: bool

    def __init__(
        self,
        values: Any,
        dt: Any = None,
        *,
        times: Any = None,
        time_unit: str | None = None,
        name: str | None = None,
        period: float | None = None,
        missing: Any = None,
        age: bool | None = None,
        sensor: Sensor | None = None,
    ) -> None:
        if dt is not None and times is not None:
            raise InputError("Both dt and times were given. Give one of them.")
        dt, time_unit = stamps.interval(dt, units.label(time_unit))
        values, codes = one_column(values), missing_codes(missing)
        name = getattr(values, "name", None) if name is None and hasattr(values, "index") else name
        runs = as_runs(values.runs if isinstance(values, Series) else values)
        samples, starts = store(runs, codes)
        screened = missing is None or bool(codes)
        tall = screened and isinstance(runs, np.ndarray) and len(runs) > 50 * runs.shape[1]
        times = stamps.index_of(values, dt is not None) if times is None else times
        if times is None and dt is None:
            raise InputError("The sampling interval is unknown. Give dt=, or times=.")
        if times is None and age:
            raise InputError("age=True describes the times, but there are none. Give times=.")
        self.__dict__.update(
            dt=dt,
            times=None,
            starts=read_only(starts),
            time_unit=time_unit,
            name=None if name is None else str(name),
            period=None if period is None else checks.positive("period", period),
            sensor=as_sensor(sensor, values.sensor if isinstance(values, Series) else UNKNOWN),
            _samples=samples,
            _origins=np.zeros(len(starts) - 1),
            _stamps=None,
            _notes=(_ROWS_ARE_RUNS,) if tall else (),
            _screened=screened,
        )
        if times is not None:
            age = clock.names_an_age(getattr(times, "name", None)) if age is None else age
            flat = stamps.flat_stamps(times, starts)
            self._adopt(clock.arrange(flat, starts, dt, time_unit, age))
        if self.sensor.exposure:
            self.sensor.exposure_for(self.dt or float(np.min(self.transitions()[2])))
        if not self._samples.lazy:
            _ = self._survey

    def _adopt(self, layout: clock.Layout) -> None:
        size, labels = layout.starts[-1], layout.stamps
        if size != self.size or not isinstance(layout.order, slice):
            flat = np.full(size, np.nan)
            flat[layout.slots] = self._samples.read(0, self.size)[layout.order]
            labels = np.full(size, np.nan if labels.dtype == float else "NaT", labels.dtype)
            labels[layout.slots] = layout.stamps
            self.__dict__["_samples"] = Samples([flat])
        self.__dict__.update(
            dt=layout.dt,
            times=None if layout.times is None else read_only(layout.times),
            starts=read_only(layout.starts),
            time_unit=layout.unit,
            _origins=layout.clock[
                np.searchsorted(layout.slots, layout.starts[:-1]).clip(max=len(layout.slots) - 1)
            ],
            _stamps=labels,
            _notes=layout.notes,
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Series is frozen. Make a new one to change {name}.")

    def _with(self, **changes: Any) -> Series:
        changed = copy.copy(self)
        changed.__dict__.update(changes)
        return changed

    @cached_property
    def _survey(self) -> Survey:
        found = survey(self._samples)
        refuse_unusable(found)
        if self._screened:
            refuse_codes(self._samples, found, first=self._samples.read(0, 1)[0])
        return found

    @property
    def size(self) -> int:
        """The number of samples in all runs, gaps included."""
        return self._samples.size

    def __len__(self) -> int:
        return self.size

    @cached_property
    def flat(self) -> Floats:
        """All runs end to end, as read-only floats with NaN in the gaps."""
        _ = self._survey
        return self._samples.read(0, self.size)

    @property
    def values(self) -> Floats:
        """Like `flat`, but with a row for each run if there are several of equal length."""
        lengths = np.diff(self.starts)
        rows = len(lengths) > 1 and np.all(lengths == lengths[0])
        return self.flat.reshape(len(lengths), -1) if rows else self.flat

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)

    @property
    def runs(self) -> list[Floats]:
        """The values of each run."""
        return np.split(self.flat, self.starts[1:-1])

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done with the data, in plain sentences."""
        absent = self.size - self._survey.present
        note = f"{absent:,} of {self.size:,} samples are missing."
        return (*self._notes, note) if absent else self._notes

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """Signs that the values are not what they seem. Empty when all is well."""
        return () if self.period else seam_problems(self._samples, self._survey, self.starts)

    def transitions(self, lag: int = 1) -> tuple[Floats, Floats, float | Floats]:
        """Return ``(x0, x1, tau)`` for all pairs `lag` samples apart in the same run.

        Pairs with a missing end are left out. `tau` is an array if the times are irregular.
        For an angle, `x1` is unwrapped, so that ``x1 - x0`` is the distance turned.
        """
        lag = checks.whole("lag", lag)
        x0, x1 = self.flat[:-lag], self.flat[lag:]
        if self.period:
            path = unwrapped(self.flat, self.period)
            x1 = x0 + (path[lag:] - path[:-lag])
        keep = ~np.isnan(x0 + x1)
        if len(self.starts) > 2:
            run = self._run_numbers()
            keep &= run[:-lag] == run[lag:]
        chosen = slice(None) if keep.all() else keep
        if self.times is not None:
            return x0[chosen], x1[chosen], (self.times[lag:] - self.times[:-lag])[chosen]
        return x0[chosen], x1[chosen], lag * (self.dt or np.nan)

    def thin(self, k: int) -> Series:
        """Return every `k`-th sample of each run, as if sampled `k` times more slowly."""
        k = checks.whole("k", k)
        if np.diff(self.starts).max() <= k:
            raise InputError(f"Thinning by k = {k} leaves one sample a run. Use a smaller k.")
        if k == 1:
            return self
        sensor = self.sensor
        if sensor.exposure == "interval":
            # Dropping readings does not lengthen the means. Irregular ones have no single length.
            sensor = replace(sensor, exposure=self.dt)
        thinned = self._subset(self._places() % k == 0, f"Then one sample in {k:,} was kept.")
        return thinned._with(dt=self.dt and k * self.dt, sensor=sensor)

    def between(self, start: Any = None, end: Any = None) -> Series:
        """Return the part from `start` up to, but not including, `end`.

        Both are times as `to_frame` shows them: numbers, or dates such as ``"2020-03"``. Leave
        one out to go on to that end of the record.
        """
        times, ends = self.flat_times, [start, end]
        plain = all(end is None or isinstance(end, Real) for end in ends)
        if plain and self._stamps is not None and self._stamps.dtype.kind == "f":
            times = self._stamps
        low, high = (
            default if given is None else self.time_of(given)
            for given, default in zip(ends, (-np.inf, np.inf), strict=True)
        )
        # Sums of steps such as 0.1 miss the time that was typed by a rounding error.
        slack = 1e-6 * np.nanmin(np.abs(np.diff(times[: self.starts[1]])), initial=self.dt or 1)
        inside = (times >= low - slack) & (times < high - slack)
        span = (
            f"from {'the start' if start is None else start} to {'the end' if end is None else end}"
        )
        return self._part(inside, span)

    def split(self, k: int) -> frozendict[str, Series]:
        """Return `k` consecutive parts that are equally long in time, each under its span."""
        k = checks.whole("k", k, 1, self.size // 2)
        times = self.flat_times
        first, length = times.min(), np.ptp(times) + (self.dt or 0)
        numbers = np.minimum(((times - first + (self.dt or 0) / 2) / length * k).astype(int), k - 1)
        parts = [self._part(numbers == i, f"{i + 1} of {k}") for i in range(k)]
        return frozendict({part._span(): part for part in parts})

    def with_values(self, values: Any) -> Series:
        """Return a series like this one, with another value for each item of `flat`."""
        flat = checks.reals("values", values).reshape(-1)
        if flat.size != self.size:
            raise InputError(f"The series has {self.size:,} samples, but {flat.size:,} were given.")
        return self._with_samples(flat)

    @cached_property
    def flat_times(self) -> Floats:
        """The time of each item of `flat`, in `time_unit`, on a clock that runs forwards.

        Times that were given as numbers keep their origin, and dates count from the first.
        With `dt` alone, each run starts at 0. A part stays on the clock of the whole.
        """
        if self.times is not None:
            return self.times
        return read_only(self._origins[self._run_numbers()] + self._places() * self.dt)

    def time_of(self, when: Any) -> Any:
        """Return one date or several as times on the clock of `flat_times`. Numbers stay."""
        if np.asarray(when).dtype.kind in "fiu":
            return np.asarray(when, dtype=float)[()]
        if self._stamps is None or self._stamps.dtype.kind != "M":
            raise InputError(f"The series has no dates, so give a number, not {when!r:.80}.")
        from kmtoolkit._series.dates import as_index

        dates = as_index(np.atleast_1d(when)).tz_localize(None).to_numpy()
        seconds, times = self._calendar()
        wanted = (dates - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        beyond = wanted - np.clip(wanted, seconds[0], seconds[-1])
        found = np.interp(wanted, seconds, times) + beyond * self.duration("second")
        return found if np.ndim(when) else float(found[0])

    def duration(self, length: float | str) -> float:
        """Return a unit of the calendar, such as ``"year"``, in `time_unit`. Numbers stay."""
        if not isinstance(length, str):
            return checks.positive("A length of time", length)
        seconds = units.length(length, units.SECONDS)
        unit = units.recognise(self.time_unit or "")
        if self._stamps is not None and self._stamps.dtype.kind == "M":
            dates, times = self._calendar()
            measured = seconds * float(np.ptp(times) / np.ptp(dates))
            stated = seconds / units.SECONDS.get(unit or "", np.inf)
            return stated if np.isclose(measured, stated, rtol=0.02, atol=0) else measured
        if unit == units.TRADING_DAY:
            return float(units.length(length, units.TRADING_DAYS))
        if unit is None:
            raise InputError(
                f"The series has no dates and no known unit of time, so {length!r} has no length. "
                "Give a number, or give the series a time_unit= such as 'day'."
            )
        return seconds / units.SECONDS[unit]

    def _calendar(self) -> tuple[Floats, Floats]:
        assert self._stamps is not None
        seconds = (self._stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        seconds, first = np.unique(seconds, return_index=True)
        return seconds[~np.isnan(seconds)], self.flat_times[first][~np.isnan(seconds)]

    def _span(self) -> str:
        times = self.flat_times if self._stamps is None else self._stamps
        ends = np.array([np.nanmin(times), np.nanmax(times)])
        if ends.dtype.kind == "M":
            return " to ".join(np.datetime_as_string(ends, unit="auto")).replace("T", " ")
        return " to ".join(f"{end:.12g}" if ends.dtype.kind == "f" else str(end) for end in ends)

    def _part(self, kept: NDArray[np.bool_], which: str) -> Series:
        present = kept & ~np.isnan(self.flat)
        if np.bincount(self._run_numbers()[present], minlength=1).max() < 2:
            raise InputError(
                f"The part {which} has no two values to make a step. The series runs from "
                f"{self._span()}. Choose a longer part."
            )
        return self._subset(kept, f"Then the part {which} was taken.")

    def _subset(self, kept: NDArray[np.bool_], note: str) -> Series:
        run = self._run_numbers()[kept]
        firsts = np.flatnonzero(np.diff(run, prepend=-1))
        return self._with_samples(
            self.flat[kept],
            times=None if self.times is None else read_only(self.times[kept]),
            starts=read_only(np.append(firsts, len(run))),
            _origins=self.flat_times[kept][firsts],
            _stamps=None if self._stamps is None else self._stamps[kept],
            _notes=(*self._notes, note),
        )

    def _with_samples(self, flat: Floats, **changes: Any) -> Series:
        changed = self._with(_samples=Samples([flat]), _screened=False, **changes)
        for cached in ("_survey", "flat", "flat_times", "problems"):
            changed.__dict__.pop(cached, None)
        return changed

    def _places(self) -> NDArray[np.int64]:
        """How far into its run each sample lies."""
        return np.arange(self.size) - self.starts[self._run_numbers()]

    def _run_numbers(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def to_frame(self) -> pd.DataFrame:
        """A row for each sample, with columns ``time, value``, and ``run`` if there are several."""
        run = self._run_numbers()
        time = self.flat_times if self._stamps is None else self._stamps
        frame = pd.DataFrame({"time": time, "value": self.flat})
        if len(self.starts) > 2:
            frame["run"] = run
        frame.attrs.update(dt=self.dt, time_unit=self.time_unit, name=self.name)
        return frame

    def _table(self) -> Table:
        name = f" {self.name!r}" if self.name else ""
        runs = f" in {len(self.starts) - 1:,} runs" if len(self.starts) > 2 else ""
        unit = f" {self.time_unit}" if self.time_unit else ""
        spacing = f"dt = {self.dt:g}{unit}" if self.dt else "irregular times"
        # Showing a Dask series must not start a computation.
        remarks = () if self._samples.lazy else (*self.notes, *problem_lines(self.problems))
        return Table(f"Series{name}: {self.size:,} samples{runs}, {spacing}", remarks=remarks)


def unwrapped(angles: Floats, period: float) -> Floats:
    """The path that takes every step the short way round. Gaps stay NaN."""
    path, present = angles.copy(), ~np.isnan(angles)
    path[present] = np.unwrap(angles[present], period=period)
    return path


def as_series(value: Any) -> Series:
    """Return `value` if it is a `Series`, or convert a pandas Series that has its own times."""
    if isinstance(value, Series):
        return value
    if stamps.index_of(one_column(value)) is None:
        raise InputError(
            f"This {type(value).__name__} has no times. Give the values with their sampling "
            "interval, as km.Series(values, dt=...)."
        )
    return Series(value)
