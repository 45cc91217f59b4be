"""The `Series` class."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from kmtoolkit._series import stamps, units
from kmtoolkit._series.arrange import arrange
from kmtoolkit._series.runs import as_runs, column_notes, missing_codes, one_column, store
from kmtoolkit._series.samples import Samples, read_only
from kmtoolkit._series.sensor import UNKNOWN, Sensor, as_sensor
from kmtoolkit._series.survey import Survey, refuse_codes, refuse_unusable, seam_problems, survey
from kmtoolkit._series.timeline import Timeline
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError


class Series(Displayed):
    """Samples of one variable, with their spacing in time.

    Up to about four million samples are copied. Larger and memory-mapped arrays are used
    where they lie, so do not change them while the series is in use.

    Parameters
    ----------
    values
        An array, a pandas Series, a memory-mapped or Dask array, or several independent runs:
        a list of them, an array with a run in each row, or a pandas Series with an index
        such as (track, frame). NaN marks a gap.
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
        Whether the times count backwards from the present. A name like "yr BP" says so.
    clock
        For daily samples without weekends: ``"trading"`` if the process rests then,
        ``"calendar"`` if it goes on. By default the steps across the weekends decide.
    time_zone
        Where local times were written, such as ``"Europe/Berlin"``.
    sensor
        The `Sensor` that took the readings. Left out, its noise and exposure are unknown.
    """

    timeline: Timeline
    name: str | None
    period: float | None
    sensor: Sensor
    _simulated = False  # If so, the name is that of the process, and not of what was measured.
    _samples: Samples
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
        clock: str | None = None,
        time_zone: str | None = None,
        sensor: Sensor | None = None,
    ) -> None:
        if dt is not None and times is not None:
            raise InputError("Both dt and times were given. Give one of them.")
        time_unit = time_unit or getattr(values, "attrs", {}).get("time_unit")
        dt, time_unit = stamps.interval(dt, units.label(time_unit))
        values, codes = one_column(values), missing_codes(missing)
        name = getattr(values, "name", None) if name is None and hasattr(values, "index") else name
        runs = as_runs(values.runs if isinstance(values, Series) else values)
        screened = missing is None or bool(codes)
        notes = column_notes(runs) if screened and times is None else []
        samples, starts = store(runs, codes)
        times = stamps.index_of(values, dt is not None) if times is None else times
        if times is None and dt is None:
            raise InputError("The sampling interval is unknown. Give dt=, or times=.")
        if times is None and age:
            raise InputError("age=True describes the times, but there are none. Give times=.")
        timeline = Timeline(read_only(starts), time_unit, dt, np.zeros(len(starts) - 1))
        if clock is not None:
            checks.choice("clock", clock, ("trading", "calendar"))
        if times is not None:
            flat_stamps, run, notes = stamps.flat_stamps(times, starts, age, time_zone)
            flat = samples.read(0, samples.size)
            flat, timeline, more = arrange(flat, flat_stamps, run, dt, time_unit, clock)
            samples, notes = Samples([flat]), notes + more
        if timeline.dates is None and (clock == "trading" or time_zone):
            raise InputError("clock= and time_zone= describe dates, but there are none.")
        self.__dict__.update(
            timeline=timeline,
            name=None if name is None else str(name),
            period=None if period is None else checks.positive("period", period),
            _samples=samples,
            _notes=tuple(notes),
            _screened=screened,
        )
        inherited = values.sensor if isinstance(values, Series) else UNKNOWN
        self.__dict__["sensor"] = self._checked(as_sensor(sensor, inherited))
        if not samples.lazy:
            _ = self._survey

    def _checked(self, sensor: Sensor) -> Sensor:
        if sensor.exposure:
            sensor.exposure_for(self.dt or float(np.min(self.transitions()[2])))
        return sensor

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
    def dt(self) -> float | None:
        """The sampling interval, or None if the times are irregular."""
        return self.timeline.dt

    @property
    def times(self) -> Floats | None:
        """The time of each item of `flat` if the times are irregular, else None."""
        return self.timeline.times

    @property
    def flat_times(self) -> Floats:
        """The time of each item of `flat`, in `time_unit`, on a clock that runs forwards.

        Numbers keep their origin, ages are negative, and dates count from the first.
        With `dt` alone, each run starts at 0. A part stays on the clock of the whole.
        """
        return self.timeline.flat

    @property
    def dates(self) -> pd.DatetimeIndex | None:
        """The date of each item of `flat` if dates were given, else None."""
        return self.timeline.dates

    @property
    def time_unit(self) -> str | None:
        return self.timeline.unit

    @property
    def starts(self) -> NDArray[np.int64]:
        """Where each run starts in `flat`, and lastly the length of `flat`."""
        return self.timeline.starts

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
            run = self.timeline.run_numbers()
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
        kept = self.timeline.places() % k == 0
        return self._subset(kept, f"Then one sample in {k:,} was kept.", k).with_sensor(sensor)

    def between(self, start: Any = None, end: Any = None) -> Series:
        """Return the part from `start` up to, but not including, `end`.

        Both are numbers as in `flat_times`, or dates such as ``"2020-03"``. Leave one out to go
        on to that end of the record.
        """
        times = self.flat_times
        low = -np.inf if start is None else self.time_of(start)
        high = np.inf if end is None else self.time_of(end)
        # Sums of steps such as 0.1 miss the time that was typed by a rounding error.
        slack = 1e-6 * np.min(np.diff(times[: self.starts[1]]), initial=self.dt or 1)
        inside = (times >= low - slack) & (times < high - slack)
        start, end = "the start" if start is None else start, "the end" if end is None else end
        return self._part(inside, f"from {start} to {end}")

    def split(self, k: int) -> frozendict[str, Series]:
        """Return `k` consecutive parts that are equally long in time, each under its span."""
        k = checks.whole("k", k, 1, self.size // 2)
        times = self.flat_times
        first, length = times.min(), np.ptp(times) + (self.dt or 0)
        numbers = np.minimum(((times - first + (self.dt or 0) / 2) / length * k).astype(int), k - 1)
        parts = [self._part(numbers == i, f"{i + 1} of {k}") for i in range(k)]
        return frozendict({part.timeline.span(): part for part in parts})

    def with_values(self, values: Any) -> Series:
        """Return a series like this one, with another value for each item of `flat`."""
        flat = checks.reals("values", values).reshape(-1)
        if flat.size != self.size:
            raise InputError(f"The series has {self.size:,} samples, but {flat.size:,} were given.")
        return self._with_samples(flat)

    def with_sensor(self, sensor: Sensor) -> Series:
        """Return the same readings, declared to come from `sensor`."""
        return self._with(sensor=self._checked(as_sensor(sensor, UNKNOWN)))

    def time_of(self, when: Any) -> Any:
        """Return one date or several as times on the clock of `flat_times`. Numbers stay."""
        return self.timeline.time_of(when)

    def duration(self, length: float | str) -> float:
        """Return a unit of the calendar, such as ``"year"``, in `time_unit`. Numbers stay."""
        return self.timeline.duration(length)

    def _part(self, kept: NDArray[np.bool_], which: str) -> Series:
        present = kept & ~np.isnan(self.flat)
        if np.bincount(self.timeline.run_numbers()[present], minlength=1).max() < 2:
            raise InputError(
                f"The part {which} has no two values to make a step. The series runs from "
                f"{self.timeline.span()}. Choose a longer part."
            )
        return self._subset(kept, f"Then the part {which} was taken.")

    def _subset(self, kept: NDArray[np.bool_], note: str, stride: int = 1) -> Series:
        timeline = self.timeline.subset(kept, stride)
        return self._with_samples(self.flat[kept], timeline=timeline, _notes=(*self._notes, note))

    def _with_samples(self, flat: Floats, **changes: Any) -> Series:
        changed = self._with(_samples=Samples([flat]), _screened=False, **changes)
        for cached in ("_survey", "flat", "problems"):
            changed.__dict__.pop(cached, None)
        return changed

    def to_frame(self) -> pd.DataFrame:
        """A row for each sample, with columns ``time, value``, and ``run`` if there are several.

        Times with a zone are in UTC. `Series` and `read` take the table back.
        """
        dates = self.dates
        dates = dates.tz_convert("UTC") if dates is not None and dates.tz else dates
        frame = pd.DataFrame({"time": self.flat_times if dates is None else dates})
        frame["value"] = self.flat
        if len(self.starts) > 2:
            frame["run"] = self.timeline.run_numbers()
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
