"""`simulate`: checks the request, picks the starting points and the scheme, and runs it."""

import numpy as np
from numpy.typing import ArrayLike

from kmtoolkit._process import Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._series import Sensor, Series
from kmtoolkit._series.sensor import as_sensor
from kmtoolkit._simulate import fill
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

_SCHEMES = {"exact": fill.by_sampler, "taylor": fill.by_taylor, "euler": fill.by_euler}
MAX_SAMPLES = 10**9


def simulate(
    process: Process | str,
    n: int,
    dt: float,
    *,
    rng: int | np.random.Generator | None = None,
    paths: int | None = None,
    x0: ArrayLike | None = None,
    step: float | None = None,
    scheme: str = "auto",
    sensor: Sensor | None = None,
) -> Series:
    """Sample paths of ``dx = D1 dt + sqrt(2 D2) dW``, with the jumps of a process that has them.

    A regular end of the domain reflects, and an exit absorbs (see `km.boundaries`).

    Parameters
    ----------
    process
        A `Process`, or the name of an installed one.
    n
        Samples in each path, counting the first, which is at time 0.
    dt
        The sampling interval. It has no bearing on accuracy.
    rng
        A seed or a NumPy Generator. A seed gives the same paths on any number of threads.
    paths
        The number of independent paths. They are computed in parallel.
    x0
        The first sample: one value, or one for each path. By default it is drawn from the
        steady state.
    step
        The integration step, shortened to divide `dt`. By default it is chosen to keep the bias
        below the sampling error of a million points. Exact transitions have no use for it.
    scheme
        ``"exact"`` draws from the process's own sampler. ``"taylor"`` integrates to weak order 3
        (2 across kinks) and shortens its step where the process demands it. ``"auto"`` is the
        first if there is a sampler and no exposure, else the second, with whole intervals drawn
        from a table where steps would be many. ``"euler"`` is the paper's scheme, at a fixed step.
    sensor
        The `Sensor` that takes the readings. By default they are exact. A path from `x0` has
        rested there until time 0, so its first reading is `x0` plus the noise.

    Returns
    -------
    Series
        Its ``values`` have shape ``(n,)`` for one path and ``(paths, n)`` for several. It
        declares its sensor.

    Raises
    ------
    NoSteadyState
        If `x0` is left out and there is no steady state to start from.
    NotAvailable
        If a path explodes.

    Examples
    --------
    >>> s = km.simulate("cubic", n=10**6, dt=5, rng=0)
    >>> fan = km.simulate("feller", n=200, dt=0.1, x0=2, paths=1000, rng=0)
    >>> means = km.simulate("ou", n=1000, dt=1, sensor=km.Sensor(0.1, "interval"), rng=0)
    """
    p = resolve(process)
    n, dt = checks.whole("n", n, 2, MAX_SAMPLES), checks.positive("dt", dt)
    step = None if step is None else checks.positive("step", step)
    sensor = as_sensor(sensor, Sensor())
    noise, exposure = sensor.noise, sensor.exposure_for(dt)
    if noise is None or exposure is None:
        raise InputError(
            f"A simulation needs both parts of its sensor, but {sensor} leaves one unknown. "
            "Give a number in place of None."
        )
    if automatic := checks.choice("scheme", scheme, ["auto", *_SCHEMES]) == "auto":
        scheme = "exact" if p.sampler and not exposure else "taylor"
    starts = None if x0 is None else _starts(p, x0)
    paths = _count_paths(paths, starts, n)
    generator = checks.generator(rng)
    out = _allocate(paths, n)
    if starts is None:
        fill.from_steady_state(p, out[:, 0], generator)
    else:
        out[:, 0] = starts
    request = fill.Request(
        dt, exposure, step, stationary_start=starts is None, may_tabulate=automatic
    )
    _SCHEMES[scheme](p, out, request, generator)
    if noise:
        fill.add_noise(out, noise, generator)
    return Series(out, dt, name=p.name, missing=(), sensor=sensor)._with(_simulated=True)


def _starts(p: Process, x0: ArrayLike) -> Floats:
    starts, (low, high) = checks.reals("x0", x0), p.bounds
    if starts.ndim > 1 or not starts.size:
        raise InputError(f"x0 must be a number or one for each path, not of shape {starts.shape}.")
    outside = starts[~((low <= starts) & (starts <= high) & np.isfinite(starts))]
    if outside.size:
        raise InputError(
            f"x0 = {outside[0]:g} is outside the domain of {p.name!r}. "
            f"Start at a finite value from {low:g} to {high:g}."
        )
    return starts.reshape(-1)


def _count_paths(paths: int | None, starts: Floats | None, n: int) -> int:
    given = 1 if starts is None else len(starts)
    count = given if paths is None else checks.whole("paths", paths)
    if given not in (1, count):
        raise InputError(f"x0 holds {given} values but paths = {count}. Give one, or one a path.")
    checks.whole("n * paths", n * count, most=MAX_SAMPLES)
    return count


def _allocate(paths: int, n: int) -> Floats:
    try:
        return np.empty((paths, n))
    except MemoryError:
        raise InputError(
            f"{paths * n:,} samples need {paths * n / 2**27:.1f} GiB, more than is free. "
            "Ask for fewer."
        ) from None
