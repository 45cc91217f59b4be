"""Maximum likelihood on the true transition density at the data's own sampling interval."""

from collections.abc import Iterable, Mapping
from typing import Any, overload

from kmtoolkit import _registry
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.joint import JointFit, fit_jointly
from kmtoolkit._fit.recording import Recording
from kmtoolkit._fit.result import Fit
from kmtoolkit._fit.stages import fit_family
from kmtoolkit._process import Process
from kmtoolkit._series import Baseline, Series
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.progress import steps


@overload
def fit(
    process: str | Process,
    series: Series,
    fixed: Mapping[Any, float] | None = None,
    *,
    baseline: Baseline | None = None,
) -> Fit: ...
@overload
def fit(
    process: str | Process,
    series: Mapping[Any, Series],
    fixed: Mapping[Any, float] | None = None,
    *,
    baseline: Baseline | None = None,
    shared: Iterable[Any] = (),
) -> JointFit: ...
def fit(
    process: str | Process,
    series: Series | Mapping[Any, Series],
    fixed: Mapping[Any, float] | None = None,
    *,
    baseline: Baseline | None = None,
    shared: Iterable[Any] = (),
) -> Fit | JointFit:
    """Recover a process's true parameters from a series, however coarsely it was sampled.

    The likelihood uses the transition density at each sampling interval, not its small-tau limit.
    No starting values are needed, and those that `process` carries do not matter.

    Parameters
    ----------
    process
        A `Process`, or the name of one.
    series
        The data. Runs, gaps and irregular times are all taken into account. A mapping from names
        to series, such as ``s.split(4)``, gives a `JointFit` with a `Fit` for each.
    fixed
        Values of parameters that are known, such as ``{"b": 0}``.
    baseline
        A trend and cycles that lie under the process, and are fitted with it.
    shared
        For a mapping of series, the parameters that have one value in all of them.

    Raises
    ------
    InputError
        If the series is constant, too short, or outside the process's domain.

    Examples
    --------
    >>> s = km.simulate(km.process("feller"), n=100_000, dt=10, rng=0)
    >>> f = km.fit("feller", s)
    >>> f.values["a"], f.errors["a"], f.interval("a"), f.problems
    """
    family = Family(_registry.process(process), fixed)
    if isinstance(series, Mapping):
        with steps("Fitting the parts") as tick:
            return fit_jointly(family, series, shared, baseline, tick)
    if shared:
        raise InputError(
            f"shared={shared!r} needs several series, but there is one. Give a mapping, as in "
            '{"cold": s1, "warm": s2}, or s.split(4).'
        )
    return fit_family(family, Recording(series, baseline, jumps=bool(family.process.jumps)))
