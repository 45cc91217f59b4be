"""Where a process is tried: which parameter values, starting points and intervals."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import GOLDEN
from kmtoolkit._support.errors import KMError
from kmtoolkit._theory.stationary import stationary

ROUTES = {
    "exact": "the moment hierarchy",
    "numerical": "the backward equation",
    "weak_noise": "the weak-noise equations",
    "deterministic": "the noise-free path",
    "independent": "the stationary moments",
}


@dataclass(frozen=True)
class Check:
    """The verdict on one part of a process."""

    part: str
    verdict: Literal["sound", "fault", "unchecked"]
    text: str


class Fault(Exception):
    """Raised by a comparison that fails. Its text says how and where."""


@dataclass(frozen=True)
class Trial:
    """A process at one set of values, with typical starting points and a typical time."""

    process: Process
    x0: Floats
    time: float

    @property
    def intervals(self) -> tuple[float, ...]:
        return tuple(_rounded(share * self.time) for share in (0.6, 0.04, 2.5))

    def where(self, x0: float, tau: float | None = None) -> str:
        values = {"x0": x0, **({} if tau is None else {"tau": tau}), **self.process.parameters}
        return "at " + ", ".join(f"{name} = {value:.10g}" for name, value in values.items())


def verdict(part: str, cases: Iterable[Trial], compare: Callable[[Trial], str]) -> Check:
    """Run `compare` on each trial. It raises `Fault`, or a `KMError` if theory has no answer."""
    found, obstacles = [], []
    for case in cases:
        try:
            found.append(compare(case))
        except Fault as fault:
            return Check(part, "fault", str(fault))
        except KMError as error:
            obstacles.append(str(error))
    return Check(part, "sound", found[0]) if found else Check(part, "unchecked", obstacles[0])


def trials(p: Process) -> list[Trial]:
    """The given values, and a second set, since values such as 0 and 1 hide mistakes."""
    other = p
    for i, (name, value) in enumerate(p.parameters.items()):
        share = 0.05 + 0.1 * (GOLDEN * (i + 1) % 1)
        for step in (share, -share):
            with suppress(KMError):
                other = other.with_parameters(**{name: _rounded(value + step * (value or 0.1), 3)})
                break
    found = [_trial(p)]
    with suppress(KMError):
        found.append(_trial(other))
    return found


def _rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")


def _trial(p: Process) -> Trial:
    low, high = p.bounds
    shares = np.array([0.62, 0.1, 0.35, 0.9])
    try:
        steady = stationary(p)
        x0 = steady.quantile(shares)
        if math.isfinite(steady.mean) and not x0.min() <= steady.mean <= x0.max():
            # The density is heaped against an end, where a mistake would hardly show.
            far = steady.quantile(0.999 if steady.mean > x0[0] else 0.001)
            x0 = x0[0] + shares * (far - x0[0])
    except KMError:
        if math.isfinite(high - low):
            x0 = low + shares * (high - low)
        elif math.isfinite(low) or math.isfinite(high):
            x0 = low + 2 * shares if math.isfinite(low) else high - 2 * shares
        else:
            x0 = 3 * shares - 1.4
    width = np.ptp(x0)
    short = np.round(x0, 2 - math.floor(math.log10(width)))  # For messages that can be read.
    x0 = np.where((low < short) & (short < high), short, x0)
    rates = np.abs(p.D1(x0, 1)), np.abs(p.D1(x0)) / width, p.D2(x0) / width**2
    rate = max(float(np.nanmean(values)) for values in rates)
    return Trial(p, x0, 1 / rate if rate > 0 else 1.0)
