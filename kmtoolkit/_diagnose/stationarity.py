"""Whether the law of a step stays the same along the record."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc
lazy from scipy.stats import ks_2samp

from kmtoolkit._diagnose.record import Record
from kmtoolkit._diagnose.significance import STRICT_LEVEL
from kmtoolkit._diagnose.steps import Steps, direction, size
from kmtoolkit._support.checks import Floats

_BLOCKS = 64  # The record is cut into this many parts,
_SLOW = 3  # and this many of the cosines over them count as slow.
_LEAST_RUNS = 10


@dataclass(frozen=True)
class SlowChange:
    """P-values for a slow change in the mean step and in its size."""

    level_p: float = np.nan
    size_p: float = np.nan


def slow_change(steps: Steps) -> SlowChange:
    """Look for slow waves in what the present value leaves unexplained.

    The values of a double well can sit on one side for half the record, but its steps, given the
    value, are white noise. So the steps are tested, and not the values.
    """
    if steps.record.size < _BLOCKS or steps.noiseless:
        return SlowChange()
    return SlowChange(
        *(_slow_waves(steps.ahead.residual(f(steps.forward))) for f in (direction, size))
    )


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
    enough = min(len(first), len(last)) >= _LEAST_RUNS
    return enough and bool(ks_2samp(first, last, method="asymp").pvalue < STRICT_LEVEL)
