"""`simulate`: checks the request, picks the starting points and the scheme, and runs it."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmtoolkit._process import Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._series import Series
from kmtoolkit._simulate import compiler, kernels, steps, workers
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, KMError, NoSteadyState, NotAvailable
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.stationary import stationary

SCHEMES = ("auto", "exact", "taylor", "euler")
MAX_SAMPLES = 10**9
MAX_STEPS = 10**12

_SHARES = (np.arange(64) + 0.5) / 64
_EULER_SHARE = 0.005  # Of the default step. Euler's bias is then about as small.
_FORGOTTEN = 40  # Relaxation times after which a path's memory is below rounding error.
_MANY_STEPS = 2000  # Between samples. From here on it pays to ask whether they are independent.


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
) -> Series:
    """Sample paths of ``dx = D1 dt + sqrt(2 D2) dW``.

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
        first if there is a sampler, else the second. ``"euler"`` is the paper's scheme, at a
        fixed step.

    Returns
    -------
    Series
        Its ``values`` have shape ``(n,)`` for one path and ``(paths, n)`` for several.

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
    """
    p = resolve(process)
    n, dt = checks.whole("n", n, 2, MAX_SAMPLES), checks.positive("dt", dt)
    step = None if step is None else checks.positive("step", step)
    if checks.choice("scheme", scheme, SCHEMES) == "auto":
        scheme = "exact" if p.sampler else "taylor"
    starts = None if x0 is None else _starts(p, x0)
    paths = _count_paths(paths, starts, n)
    generator = _generator(rng)
    out = _allocate(paths, n)
    if starts is None:
        _draw_stationary(p, out[:, 0], generator)
    else:
        out[:, 0] = starts
    if scheme == "exact":
        _draw_transitions(p, out, dt, generator)
    else:
        _integrate(p, out, dt, step, scheme, generator, starts)
    return Series(out, dt, name=p.name, missing=())


def _generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(
            f"rng must be a seed (a whole number from 0) or a NumPy Generator, not {rng!r:.80}."
        ) from None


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


def _draw_stationary(p: Process, out: Floats, rng: np.random.Generator) -> None:
    try:
        steady = stationary(p)
    except NoSteadyState as error:
        raise NoSteadyState(f"{error} To simulate it, give a starting point as x0=.") from None
    for first in range(0, len(out), 2**18):
        block = out[first : first + 2**18]
        block[:] = steady.sample(len(block), rng)


def _draw_transitions(p: Process, out: Floats, dt: float, rng: np.random.Generator) -> None:
    if p.sampler is None:
        raise NotAvailable(f"{p.name!r} has no exact sampler. Use scheme='auto'.")
    values = tuple(p.parameters.values())
    kernel = compiler.exact(p.sampler, len(values))
    key = rng.integers(2**63, size=3).tolist()

    def task(block: Floats, control: Any, first: int) -> int:
        own = np.random.Generator(np.random.SFC64([first, *key]))
        return kernel(block, control, own, dt, values, *p.bounds)

    try:
        lost = workers.fill(out, task, 4 * out.size)
    except Exception as error:
        raise InputError(
            f"The sampler of {p.name!r} raised {type(error).__name__}: {error}. It is called as "
            f"sampler(rng, x0, tau, {', '.join(p.parameters)}). scheme='taylor' does without it."
        ) from error
    if lost:
        row, i = lost
        raise NotAvailable(
            f"The sampler of {p.name!r} went from {out[row, i - 1]:g} to {out[row, i]:g} at "
            f"t = {i * dt:g}, which is not in its domain. If paths grow without bound, "
            "simulate a shorter time."
        )


def _integrate(
    p: Process,
    out: Floats,
    dt: float,
    step: float | None,
    scheme: str,
    rng: np.random.Generator,
    starts: Floats | None,
) -> None:
    walls = (*p.bounds, *(e.kind == "exit" and math.isfinite(e.position) for e in boundaries(p)))
    values, (paths, n) = tuple(p.parameters.values()), out.shape
    compiled = getattr(compiler, scheme)(p.drift, p.diffusion, tuple(p.symbols.values()))
    typical = step
    if scheme == "taylor" or not typical:
        given = np.empty(0) if starts is None else np.quantile(starts, np.linspace(0, 1, 9))
        settled = np.empty(0)
        with suppress(KMError):
            settled = stationary(p).quantile(_SHARES)
        table = steps.tabulate(p, given, settled, dt, step)
        typical = table.typical(settled)
        if scheme == "euler":
            typical = _EULER_SHARE * min(typical, table.shortest(given))
        elif starts is None and step is None and _independent(p, dt, typical):
            _draw_stationary(p, out.reshape(-1), rng)
            return
    per_sample = max(dt / typical, 1)
    work = paths * (n - 1) * per_sample
    if work > MAX_STEPS:
        raise InputError(
            f"This run needs about {work:.1e} steps of {typical:.2g}, past the limit of "
            f"{MAX_STEPS:.0e}. Use fewer samples, a shorter dt or a longer step."
        )
    count = math.ceil(per_sample - 1e-9)
    if scheme == "euler":
        kernel, plan = compiled, [values, walls, count]
    else:
        pointers = [function.ctypes for function in compiled]
        kernel, plan = kernels.taylor, [np.array(values, float), walls, *pointers, tuple(table)]
    key = tuple(rng.integers(2**64, size=4, dtype=np.uint64))

    def task(block: Floats, control: Any, first: int) -> int:
        return kernel(block, control, first, key, dt, *plan)

    if lost := workers.fill(out, task, work):
        raise _why_lost(p, float(out[lost]), lost[1] * dt, dt / count if scheme == "euler" else 0)


def _independent(p: Process, dt: float, step: float) -> bool:
    with suppress(KMError):
        return dt > _MANY_STEPS * step and dt > _FORGOTTEN * stationary(p).relaxation_time
    return False


def _why_lost(p: Process, x: float, time: float, fixed_step: float) -> KMError:
    if any(end.reachable and math.isinf(end.position) for end in boundaries(p)):
        return NotAvailable(
            f"A path of {p.name!r} exploded before t = {time:g}: the process reaches infinity in "
            "a finite time. Simulate a shorter time, or change the parameters or x0."
        )
    if fixed_step:
        return NotAvailable(
            f"A path of {p.name!r} overflowed before t = {time:g}, with Euler steps of "
            f"{fixed_step:.3g}. Use a shorter step, or scheme='auto'."
        )
    if math.isfinite(x) and abs(x) < 1e30 and not (p.D2(x) >= 0 and np.isfinite(p.D1(x))):
        return InputError(
            f"A path of {p.name!r} reached x = {x:g}, where D1 = {p.D1(x):g} and D2 = {p.D2(x):g}. "
            "Give the process a domain= on which both are finite and D2 >= 0."
        )
    return NotAvailable(
        f"A path of {p.name!r} reached x = {x:g} before t = {time:g}, past the range in which "
        "floating-point numbers can follow it. Simulate a shorter time, or change the units."
    )
