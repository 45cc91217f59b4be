"""The `Series` class."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from kmtoolkit._series import clock, stamps, units
from kmtoolkit._series.runs import as_runs, missing_codes, one_column, store
from kmtoolkit._series.samples import Samples, read_only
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
    _samples: Samples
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
            _samples=samples,
            _stamps=None,
            _notes=(_ROWS_ARE_RUNS,) if tall else (),
            _screened=screened,
        )
        if times is not None:
            age = clock.names_an_age(getattr(times, "name", None)) if age is None else age
            flat = stamps.flat_stamps(times, starts)
            self._adopt(clock.arrange(flat, starts, dt, time_unit, age))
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
        lengths = -(-np.diff(self.starts) // k)
        if lengths.max() < 2:
            raise InputError(f"Thinning by k = {k} leaves one sample a run. Use a smaller k.")
        starts = np.concatenate([[0], np.cumsum(lengths)])
        kept = k * np.arange(starts[-1]) + np.repeat(self.starts[:-1] - k * starts[:-1], lengths)
        thinned = self._with(
            dt=self.dt and k * self.dt,
            times=None if self.times is None else read_only(self.times[kept]),
            starts=read_only(starts),
            _samples=Samples([self.flat[kept]]),
            _stamps=None if self._stamps is None else self._stamps[kept],
            _screened=False,
            _notes=(*self._notes, f"Then one sample in {k:,} was kept.") if k > 1 else self._notes,
        )
        for cached in ("_survey", "flat", "problems"):
            thinned.__dict__.pop(cached, None)
        return thinned

    def _run_numbers(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def to_frame(self) -> pd.DataFrame:
        """A row for each sample, with columns ``time, value``, and ``run`` if there are several."""
        run = self._run_numbers()
        time = self._stamps
        if time is None:
            time = (np.arange(self.size) - self.starts[run]) * (self.dt or np.nan)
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
