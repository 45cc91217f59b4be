"""Whether the law of a step stays the same along the record."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from kmtoolkit._diagnose.record import Record
from kmtoolkit._diagnose.steps import Steps, direction, size
from kmtoolkit._support.checks import Floats

_BLOCKS, _SLOW = 64, 3


@dataclass(frozen=True)
class Change:
    """P-values for a slow change in the mean step and in its size."""

    level_p: float = np.nan
    size_p: float = np.nan


def slow_change(steps: Steps) -> Change:
    """Look for slow waves in what the present value leaves unexplained.

    The values of a double well can sit on one side for half the record, but its steps, given the
    value, are white noise. So the steps are tested, and not the values.
    """
    if steps.record.size < _BLOCKS or steps.noiseless:
        return Change()
    return Change(*(_slow_waves(steps.ahead.residual(f(steps.forward))) for f in (direction, size)))


def _slow_waves(residuals: Floats) -> float:
    """An F test of the slowest cosines against faster ones, which tolerates a short memory."""
    sums = np.add.reduceat(residuals, np.arange(_BLOCKS) * len(residuals) // _BLOCKS)
    phases = np.pi * np.outer(np.arange(1, _BLOCKS), np.arange(_BLOCKS) + 0.5) / _BLOCKS
    power = (np.cos(phases) @ sums) ** 2
    ratio = power[:_SLOW].mean() / (power[_SLOW:].mean() + 1e-12)
    return float(fdtrc(_SLOW, len(power) - _SLOW, ratio))


def runs_relax(record: Record) -> bool:
    """Whether many runs start from another distribution than the one in which they end."""
    first = record.now[record.index == record.first]
    last = record.next[record.index + record.lag == record.end - 1]
    if min(len(first), len(last)) < 10:
        return False
    both = np.concatenate([first, last])
    gap = np.searchsorted(np.sort(first), both, "right") / len(first)
    gap -= np.searchsorted(np.sort(last), both, "right") / len(last)
    # Kolmogorov and Smirnov's distance, at a level of 0.001.
    return bool(np.abs(gap).max() > 1.95 * np.sqrt(1 / len(first) + 1 / len(last)))
