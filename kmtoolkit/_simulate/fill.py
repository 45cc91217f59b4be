"""Fills an array with paths by one of the schemes, and says why if a path is lost.

Each path is a row of `out`, and starts from the value in the first column.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._simulate import compiler, kernels, steps, transitions, workers
from kmtoolkit._simulate.kernels import ROUGH, SQUARE_ROOT, Readings, StepTable, TransitionTable
from kmtoolkit._simulate.source import Equation
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, KMError, NotAvailable
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.stationary import stationary

MAX_STEPS = 10**12

_BLOCK = 2**18  # Draws at a time, which keeps temporary arrays small.
_SAMPLER_COST = 4  # In steps.
_EULER_SHARE = 0.005  # Of the default step. Euler's bias is then about as small.
# Of the default step during an exposure. A trapezoid is then off by about one part in 10,000.
_EXPOSED_REFINEMENT = 4.0
_FORGOTTEN = 40  # Relaxation times after which a path's memory is below rounding error.
_MANY_STEPS = 2000  # Between samples. From here on it pays to ask whether they are independent.
_NEAR_OVERFLOW = 1e30  # Beyond this, a power of x may be infinite for that reason alone.


@dataclass(frozen=True)
class Request:
    """What `simulate` was asked for, after its checks."""

    dt: float
    exposure: float
    step: float | None
    stationary_start: bool
    may_tabulate: bool

    def readings(self, refinement: float) -> Readings:
        """A stationary path begins one exposure early. One from x0 has rested there till time 0."""
        first = 0 if self.stationary_start and self.exposure else 1
        return Readings(self.dt, self.exposure, refinement, first)


def from_steady_state(p: Process, out: Floats, rng: np.random.Generator) -> None:
    """Fill a flat array with independent draws."""
    try:
        steady = stationary(p)
    except NotAvailable as error:
        raise type(error)(f"{error} To simulate it, give a starting point as x0=.") from None
    for first in range(0, len(out), _BLOCK):
        block = out[first : first + _BLOCK]
        block[:] = steady.sample(len(block), rng)


def add_noise(out: Floats, noise: float, rng: np.random.Generator) -> None:
    for first in range(0, out.size, _BLOCK):
        block = out.reshape(-1)[first : first + _BLOCK]
        block += rng.normal(0, noise, len(block))


def by_sampler(p: Process, out: Floats, request: Request, rng: np.random.Generator) -> None:
    if p.sampler is None:
        raise NotAvailable(f"{p.name!r} has no exact sampler. Use scheme='auto'.")
    if request.exposure:
        raise NotAvailable(
            "An exact sampler gives the end of an interval, but a mean over an exposure needs the "
            "path in between. Use scheme='auto'."
        )
    dt, values = request.dt, tuple(p.parameters.values())
    kernel = compiler.exact(p.sampler, len(values))
    try:
        lost = workers.fill(out, kernel, (dt, values, *p.bounds), _SAMPLER_COST * out.size, rng)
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


def by_euler(p: Process, out: Floats, request: Request, rng: np.random.Generator) -> None:
    dt, step = request.dt, request.step
    if step is None:
        starts, settled = _spread(out[:, 0]), _settled(p)
        profile = steps.survey(p, np.r_[starts, settled], dt, None)
        table = steps.tabulate(p, profile, settled, dt, None)
        step = _EULER_SHARE * min(steps.typical(table, settled), steps.shortest(table, starts))
    work, count = _work(out, dt, step), max(math.ceil(dt / step - 1e-9), 1)
    if p.jumps or request.exposure:
        table = steps.fixed(p, _spread(out[:, 0]), dt, dt / count)
        lost = _integrate(p, out, "euler", request.readings(1.0), table, work, rng)
    else:
        plan = dt, tuple(p.parameters.values()), _walls(p), count
        lost = workers.fill(out, compiler.euler(Equation.of(p)), plan, work, rng)
    if lost:
        raise _why_lost(p, float(out[lost]), lost[1] * dt, euler_step=dt / count)


def by_taylor(p: Process, out: Floats, request: Request, rng: np.random.Generator) -> None:
    compiler.pointers(Equation.of(p), "taylor")  # First, since it says best what cannot be done.
    dt, exposure, step = request.dt, request.exposure, request.step
    starts, settled = np.empty(0) if request.stationary_start else _spread(out[:, 0]), _settled(p)
    likely = np.r_[starts, settled]
    profile = steps.survey(p, likely, dt, step)
    table = steps.tabulate(p, profile, settled, dt, step)
    typical = steps.typical(table, settled)
    if request.stationary_start and step is None and _independent(p, dt - exposure, typical):
        out, dt = out.reshape(-1, 1), exposure  # Each reading is then a path of its own.
        from_steady_state(p, out[:, 0], rng)
    readings = request.readings(1.0 if step else _EXPOSED_REFINEMENT)
    work, whole = _work(out, dt, typical), None
    if request.may_tabulate and out.shape[1] > 1 and not (step or exposure or p.jumps):
        whole = transitions.tabulate(p, profile.x, table, likely, dt, out.shape)
    if lost := _integrate(p, out, "taylor", readings, table, work, rng, whole):
        raise _why_lost(p, float(out[lost]), lost[1] * dt)


def _integrate(
    p: Process,
    out: Floats,
    scheme: str,
    readings: Readings,
    table: StepTable,
    work: float,
    rng: np.random.Generator,
    whole: TransitionTable | None = None,
) -> tuple[int, int] | None:
    advance, local = compiler.pointers(Equation.of(p), scheme)
    values = np.array(list(p.parameters.values()), float)
    layers = table.layers if np.isin(table.kinds, (ROUGH, SQUARE_ROOT)).any() else None
    plan = readings, values, _walls(p), advance.ctypes, local.ctypes, table, layers, whole
    return workers.fill(out, kernels.integrate, plan, work, rng)


def _spread(starts: Floats) -> Floats:
    """A few points that stand for all the starts."""
    return np.quantile(starts, np.linspace(0, 1, 9))


def _settled(p: Process) -> Floats:
    """Evenly spaced quantiles of the steady state, or none."""
    with suppress(KMError):
        return stationary(p).quantile((np.arange(64) + 0.5) / 64)
    return np.empty(0)


def _walls(p: Process) -> kernels.Walls:
    absorbs = (end.kind == "exit" and math.isfinite(end.position) for end in boundaries(p))
    return kernels.Walls(*p.bounds, *absorbs)


def _work(out: Floats, dt: float, step: float) -> float:
    """About how many steps the run takes."""
    work = len(out) * max(out.shape[1] - 1, 1) * max(dt / step, 1)
    if work > MAX_STEPS:
        raise InputError(
            f"This run needs about {work:.1e} steps of {step:.2g}, past the limit of "
            f"{MAX_STEPS:.0e}. Use fewer samples, a shorter dt or a longer step."
        )
    return work


def _independent(p: Process, dt: float, step: float) -> bool:
    with suppress(KMError):
        return dt > _MANY_STEPS * step and dt > _FORGOTTEN * stationary(p).relaxation_time
    return False


def _why_lost(p: Process, x: float, time: float, euler_step: float | None = None) -> KMError:
    if any(end.reachable and math.isinf(end.position) for end in boundaries(p)):
        return NotAvailable(
            f"A path of {p.name!r} exploded before t = {time:g}: the process reaches infinity in "
            "a finite time. Simulate a shorter time, or change the parameters or x0."
        )
    if euler_step:
        return NotAvailable(
            f"A path of {p.name!r} overflowed before t = {time:g}, with Euler steps of "
            f"{euler_step:.3g}. Use a shorter step, or scheme='auto'."
        )
    if abs(x) < _NEAR_OVERFLOW and not (p.D2(x) >= 0 and np.isfinite(p.D1(x))):
        return InputError(
            f"A path of {p.name!r} reached x = {x:g}, where D1 = {p.D1(x):g} and D2 = {p.D2(x):g}. "
            "Give the process a domain= on which both are finite and D2 >= 0."
        )
    return NotAvailable(
        f"A path of {p.name!r} reached x = {x:g} before t = {time:g}, past the range in which "
        "floating-point numbers can follow it. Simulate a shorter time, or change the units."
    )
