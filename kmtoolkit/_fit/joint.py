"""One process fitted to several series, with some parameters in common."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc
lazy import pandas as pd

from kmtoolkit._fit.assess import assess
from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.export import plain, table_text
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.matrices import inverse
from kmtoolkit._fit.pooling import pool
from kmtoolkit._fit.recording import Recording
from kmtoolkit._fit.result import Fit
from kmtoolkit._fit.stages import find_estimate
from kmtoolkit._series import Series
from kmtoolkit._support import checks
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError, KMError, UnknownName
from kmtoolkit._support.wording import interval_text, listed, p_text

# The parts are said to differ below the first p-value. Sharing is doubted only below the second.
DIFFER_BELOW, _NOT_SHARED_BELOW = 0.01, 0.001
MOST_PARTS = 500


@dataclass(frozen=True, repr=False, eq=False)
class JointFit(Displayed, Mapping[Any, Fit]):
    """A process fitted to several series at once. It maps the name of each to its `Fit`.

    Attributes
    ----------
    shared
        The parameters that have one value in all parts.
    p, p_values
        The chance of differences as large as these between the parts if there were none: in all
        the other parameters together, and in each by name. NaN where the data cannot tell.
    problems
        Reasons not to take the result at face value, those of each part included.
    """

    parts: Mapping[Any, Fit]
    shared: tuple[str, ...]
    p: float
    p_values: Mapping[str, float]
    problems: tuple[str, ...]

    def __getitem__(self, key: Any) -> Fit:
        if key not in self.parts:
            raise UnknownName("part", key, map(str, self.parts))
        return self.parts[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)

    @property
    def _first(self) -> Fit:
        return next(iter(self.parts.values()))

    @property
    def name(self) -> str:
        """The name of the process."""
        return self._first.name

    @property
    def time_unit(self) -> str | None:
        """The unit of time that rates are given in."""
        return self._first.time_unit

    @property
    def loglik(self) -> float:
        """The sum over all parts."""
        return sum(fit.loglik for fit in self.values())

    @property
    def differ(self) -> bool | None:
        """Whether the parts differ, at a level of 0.01. None if there is nothing to test."""
        return None if np.isnan(self.p) else self.p < DIFFER_BELOW

    @property
    def verdict(self) -> str:
        """The outcome of the test in plain words."""
        if self.differ is None:
            return "No parameter is left that the data could compare between the parts."
        tested = [name for name, p in self.p_values.items() if not np.isnan(p)]
        if not self.differ:
            return (
                f"The data show no difference between the parts in {listed(tested)} "
                f"({p_text(self.p)}). One smaller than the errors is not ruled out."
            )
        clear = [self._course(name) for name in tested if self.p_values[name] < DIFFER_BELOW]
        return f"The parts differ ({p_text(self.p, 1)})" + (f": {listed(clear)}." if clear else ".")

    def _course(self, name: str) -> str:
        values = [fit.values[name] for fit in self.values()]
        moves = np.sign(np.diff(values))
        if len(values) > 2 and len(set(moves)) == 1:
            way = "rises" if moves[0] > 0 else "falls"
            return f"{name} {way} from part to part, from {values[0]:.3g} to {values[-1]:.3g}"
        return f"{name} ranges from {min(values):.3g} to {max(values):.3g}"

    def to_frame(self) -> pd.DataFrame:
        """A row for each part and parameter, with the ends of its 95% interval."""
        frames = []
        for key, fit in self.items():
            frame = fit.to_frame()[["parameter", "value", "error"]]
            frame.insert(0, "part", [key] * len(frame))
            frame[["low", "high"]] = [fit.interval(name) for name in fit.values]
            frames.append(frame.assign(shared=frame["parameter"].isin(self.shared)))
        frame = pd.concat(frames, ignore_index=True)
        frame.attrs["time_unit"] = self.time_unit
        return frame

    def table(self, style: str = "markdown") -> str:
        """`Fit.table`, for all the parts in one."""
        rows = [replace(row, part="all") for row in self._first._rows() if row.name in self.shared]
        for key, fit in self.items():
            rows += [replace(r, part=str(key)) for r in fit._rows() if r.name not in self.shared]
        return table_text(rows, style)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values for `json.dump`."""
        names = ("shared", "p", "p_values", "differ", "verdict", "loglik", "problems")
        parts = {key: fit.to_dict() for key, fit in self.items()}
        return plain({"parts": parts, **{name: getattr(self, name) for name in names}})

    def _table(self) -> Table:
        def cell(fit: Fit, name: str) -> str:
            _, value, error = fit._row(name)
            if fit._misleads(name):
                return f"{value} ({interval_text(*fit.interval(name), fit.errors[name])})"
            return f"{value} ± {error}" if fit.errors[name] < np.inf else value

        free = self._first.free
        unit = f", time in {self.time_unit}" if self.time_unit else ""
        header = ["part", *(f"{name} (shared)" if name in self.shared else name for name in free)]
        rows = [[str(key), *(cell(fit, name) for name in free)] for key, fit in self.items()]
        remarks = [self.verdict, *problem_lines(self.problems)]
        if any(fit._misleads(name) for fit in self.values() for name in free):
            remarks.insert(0, "In brackets is the 95% interval, where value ± error would mislead.")
        return Table(f"{self.name} fitted to {len(self)} parts{unit}", header, rows, remarks)


def fit_jointly(
    family: Family,
    parts: Mapping[Any, Series],
    shared: Iterable[Any],
    baseline: object,
    tick: Callable[[], object],
) -> JointFit:
    """`fit`, for a mapping of series. Each part gets a baseline and a sensor of its own.

    `tick` is called after each step of the work.
    """
    names = _shared_names(family, shared)
    if not 0 < len(parts) <= MOST_PARTS:
        raise InputError(f"There are {len(parts)} series. Give from 1 to {MOST_PARTS}.")
    recordings, estimates, apart = {}, [], []
    for key, series in parts.items():
        with _naming(key):
            recording = Recording(series, baseline, jumps=bool(family.process.jumps))
            recordings[key] = recording
            estimates.append(find_estimate(*recording.prepared(family)))
            apart.append(assess(family.process, estimates[-1], recording))
        tick()
    if len(units := {fit.time_unit for fit in apart if fit.time_unit}) > 1:
        raise InputError(
            f"The parts have different units of time ({listed(sorted(units))}), so their rates "
            "cannot be compared. Give them all the same time_unit=."
        )

    fits, problems = apart, []
    if names and len(parts) > 1:
        indices = [family.free.index(name) for name in names]
        with np.errstate(all="ignore"):
            pooled = pool(estimates, [fit._uncertainty for fit in apart], indices, tick)
        fits = []
        for (key, recording), estimate in zip(recordings.items(), pooled, strict=True):
            with _naming(key):
                fits.append(
                    assess(family.process, _refreshed(estimate, names, recording), recording)
                )
        if unlike := [name for name in names if _p_value(apart, [name]) < _NOT_SHARED_BELOW]:
            problems.append(
                f"The parts do not seem to share {listed(unlike)}: fitted apart, they give clearly "
                "different values. Take it out of shared=."
            )
    own = [name for name in family.free if name not in names]
    p_values = {name: _p_value(fits, [name], names) for name in own}
    testable = [name for name in own if not np.isnan(p_values[name])]
    for key, fit in zip(parts, fits, strict=True):
        problems += [f"{key}: {problem}" for problem in fit.problems]
    return JointFit(
        frozendict(zip(parts, fits, strict=True)),
        names,
        _p_value(fits, testable, names),
        frozendict(p_values),
        tuple(problems),
    )


def _shared_names(family: Family, shared: Any) -> tuple[str, ...]:
    what, known = f"shared parameter of {family.process.name}:", family.process.parameters
    names = {
        checks.choice(what, str(name), known) for name in checks.several(shared) if name is not None
    }
    return tuple(name for name in family.free if name in names)


@contextmanager
def _naming(key: object) -> Iterator[None]:
    """Work on one part, and name it in any error."""
    try:
        with np.errstate(all="ignore"):
            yield
    except KMError as error:
        error.args = (f"In the part {key!r}: {error}",)
        raise


def _refreshed(estimate: Estimate, shared: Sequence[str], recording: Recording) -> Estimate:
    """The estimate with the likelihood, the predictions and the sensor at the shared values."""
    family = estimate.maximum.family
    values = family.values(estimate.maximum.theta)
    own = {name: value for name, value in family.fixed.items() if name in family.process.parameters}
    held = Family(family.process, own | {name: values[name] for name in shared})
    found = find_estimate(*recording.prepared(held))
    return replace(
        estimate,
        loglik=found.loglik,
        predict=found.predict,
        sensor=found.sensor,
        last_state=found.last_state,
    )


def _p_value(fits: Sequence[Fit], names: Sequence[str], shared: Sequence[str] = ()) -> float:
    """Wald's test that each of `names` has one value in all the parts that can tell it."""
    fits = [fit for fit in fits if all(fit.errors[name] < np.inf for name in names)]
    if len(fits) < 2 or not names:
        return np.nan
    own = [fits[0].free.index(name) for name in names]
    known = (name for name in shared if all(fit.errors[name] < np.inf for fit in fits))
    common = [fits[0].free.index(name) for name in known]
    # The parts are independent but for how each follows the shared parameters.
    following, rests = [], []
    for fit in fits:
        between = fit.covariance[np.ix_(own, common)]
        following.append(between @ inverse(fit.covariance[np.ix_(common, common)]))
        rests.append(fit.covariance[np.ix_(own, own)] - following[-1] @ between.T)
    in_common = np.mean([fit.covariance[np.ix_(common, common)] for fit in fits], axis=0)
    covariance = block_diag(*rests) + np.vstack(following) @ in_common @ np.vstack(following).T
    values = np.array([fit.values[name] for fit in fits for name in names])
    contrasts = np.kron(np.diff(np.eye(len(fits)), axis=0), np.eye(len(names)))
    gaps = contrasts @ values
    return float(chdtrc(len(gaps), gaps @ inverse(contrasts @ covariance @ contrasts.T) @ gaps))
