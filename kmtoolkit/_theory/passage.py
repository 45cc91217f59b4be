"""How long a process takes to get from one level to another."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.integrate import quad

from kmtoolkit._process import Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.landscape import has_noise, sign_changes
from kmtoolkit._theory.mean_passage import mean_time
from kmtoolkit._theory.passage_law import probability
from kmtoolkit._theory.way import Way

MAX_PASSAGES = 10**5


def passage_time(process: Process | str, start: ArrayLike, target: ArrayLike) -> Any:
    """Compute the mean time that a process takes to first reach `target` from `start`.

    Parameters
    ----------
    process
        A `Process`, or the name of an installed one.
    start, target
        Levels in the domain. The target may lie above or below the start. Arrays broadcast.

    Returns
    -------
    float or array
        It is inf if some paths never arrive, or if they wander for so long that the time has no
        mean, as in a random walk. `passage_probability` still has an answer then.

    Examples
    --------
    >>> km.passage_time(km.process("ou", a=1, C=0.5), start=0, target=1)  # 4.038
    """
    p = resolve(process)
    p.refuse_jumps("km.passage_time")
    return _each(time_between, p, _levels(p, "start", start), _levels(p, "target", target))


def passage_probability(
    process: Process | str, start: ArrayLike, target: ArrayLike, within: ArrayLike
) -> Any:
    """Compute the chance that a process has reached `target` from `start` within a time.

    A path counts once it has touched the target, wherever it goes afterwards.

    Parameters
    ----------
    process, start, target
        As for `passage_time`.
    within
        The time allowed, in the process's unit of time. Arrays broadcast.

    Examples
    --------
    >>> km.passage_probability("ou", start=0, target=1, within=[1.0, 2.0, 5.0])
    """
    p, times = resolve(process), checks.reals("within", within)
    p.refuse_jumps("km.passage_probability")
    if (bad := ~np.isfinite(times) | (times < 0)).any():
        raise InputError(
            f"within = {times[bad].flat[0]:g} is no length of time. Give a finite one, 0 or more."
        )
    return _each(_chance, p, _levels(p, "start", start), _levels(p, "target", target), times)


def _levels(p: Process, name: str, given: ArrayLike) -> Floats:
    levels, (low, high) = checks.reals(name, given), p.bounds
    if (outside := ~np.isfinite(levels) | (levels < low) | (levels > high)).any():
        raise InputError(
            f"{name} = {levels[outside].flat[0]:g} is outside the domain of {p.name!r}. "
            f"Choose a finite value from {low:g} to {high:g}."
        )
    return levels


def _each(function: Callable[..., float], p: Process, *arrays: Floats) -> Any:
    try:
        cases = np.broadcast(*arrays)
    except ValueError:
        shapes = " and ".join(str(a.shape) for a in arrays)
        raise InputError(f"The shapes {shapes} do not match. Give arrays of one length.") from None
    checks.whole("The number of passages", cases.size, 0, MAX_PASSAGES)
    values = np.reshape([function(p, *map(float, case)) for case in cases], cases.shape)
    return values if values.ndim else float(values)


def time_between(p: Process, start: float, target: float) -> float:
    """The mean passage time. The start may be an end of the domain, even at infinity."""
    if start == target:
        return 0.0
    if _is_noise_free(p, start, target):
        return _noise_free_time(p, start, target)
    behind = boundaries(p)[target < start]
    escapes = behind.kind == "exit" or (behind.reachable and math.isinf(behind.position))
    if escapes or behind.decay <= 0 or _is_out_of_reach(p, start, target):
        return math.inf
    with np.errstate(all="ignore"):
        return mean_time(Way(p, start, target))


def _chance(p: Process, start: float, target: float, within: float) -> float:
    if start == target or _is_noise_free(p, start, target):
        return float(time_between(p, start, target) <= within)
    if within == 0 or _is_out_of_reach(p, start, target):
        return 0.0
    with np.errstate(all="ignore"):
        return probability(Way(p, start, target), within)


def _is_out_of_reach(p: Process, start: float, target: float) -> bool:
    """Whether the start is an end that no path leaves, or the target one that no path reaches."""
    return any(
        (end.position == start and end.kind in ("natural", "exit"))
        or (end.position == target and not end.reachable)
        for end in boundaries(p)
    )


def _is_noise_free(p: Process, start: float, target: float) -> bool:
    return not p.D2((start + target) / 2) > 0 and not has_noise(p)


def _noise_free_time(p: Process, start: float, target: float) -> float:
    ends = np.array([start, target])
    rests = sign_changes(p, p.D1, ends)
    halts = ((ends.min() <= rests) & (rests <= ends.max())).any()
    if halts or not (p.D1(np.linspace(start, target, 65)) * (target - start) > 0).all():
        return math.inf
    return float(quad(lambda x: 1 / p.D1(x), start, target, epsabs=0, limit=500)[0])
