"""Whether the law of a step stays the same along the record.

The values of a double well can sit on one side for half the record, but its steps, given the value,
are white noise. So these tests look at the steps, and not at the values.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.special import chdtrc, fdtrc
lazy from scipy.stats import ks_2samp

from kmtoolkit._diagnose.markov import whitened_sums
from kmtoolkit._diagnose.record import LEAST_PAIRS, Record
from kmtoolkit._diagnose.significance import STRICT_LEVEL
from kmtoolkit._diagnose.steps import Smoother, Steps, direction, size
from kmtoolkit._diagnose.timed import Design
from kmtoolkit._series import Series
from kmtoolkit._series.baseline import Terms
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.statistics import sidak

# This many steps show a change of 5% in their size, and less than that does a fit no harm.
_ANCHORS = 2**14
_BLOCKS = 64  # The record is cut into this many parts.
_SLOW = 3  # This many of the cosines over them count as slow,
_FAST = 12  # and those after this many as fast.
_LEAST_RUNS = 10
_LONGEST_STEP = 0.3  # In correlation times. A longer step would hide the size of the noise.


@dataclass(frozen=True)
class SlowWaves:
    """P-values for a slow change in the mean step, in its size, and in the pull to the centre.

    `noisy_level_p` allows for the slow waves that sensor noise on a slow process would make.
    """

    level_p: float = np.nan
    size_p: float = np.nan
    pull_p: float = np.nan
    noisy_level_p: float = np.nan

    @property
    def p(self) -> float:
        made = [p for p in (self.level_p, self.size_p, self.pull_p) if not np.isnan(p)]
        return sidak(*made) if made else np.nan


def long_steps(series: Series, longest: float = np.inf) -> Steps | None:
    """A bounded number of steps from all over the record, or None if it has too few.

    A diffusion is Markov at every lag, so the steps of a finely sampled record are lengthened to
    cover it, though to no more than the time `longest`.
    """
    few = Record(series, most=_ANCHORS // 8)
    if few.size < LEAST_PAIRS:
        return None
    forgotten = np.mean(few.difference(few.next, few.now) ** 2) / (2 * np.var(few.now) or 1.0)
    if not forgotten:
        return None
    time = few.tau / -np.log1p(-min(forgotten, 0.99))
    run = np.median(np.diff(series.starts))
    lag = min(-(-series.size // _ANCHORS), run / 4, min(_LONGEST_STEP * time, longest) / few.tau)
    record = Record(series, max(int(lag), 1), _ANCHORS)
    return Steps(record if record.size >= few.size else few, time)


def slow_waves(steps: Steps) -> SlowWaves:
    """Look for slow waves in what the present value leaves unexplained."""
    if steps.record.size < _BLOCKS or steps.noiseless:
        return SlowWaves()
    heading, length = (steps.ahead.residual(f(steps.forward)) for f in (direction, size))
    pull = heading * np.tanh(steps.x)
    level, *others = map(_slow_over_fast, (heading, length, pull))
    ratios = [level, *others, level * _slowed_by_noise(steps, heading) ** 2]
    return SlowWaves(*fdtrc(_SLOW, _BLOCKS - 1 - _FAST, ratios).tolist())


def _slow_over_fast(residuals: Floats) -> float:
    """The power of the slowest cosines over that of faster ones, which tolerates a short memory."""
    sums = np.add.reduceat(residuals, np.arange(_BLOCKS) * len(residuals) // _BLOCKS)
    power = dct(sums)[1:] ** 2
    return float(power[:_SLOW].mean() / (power[_FAST:].mean() + 1e-12))


def _slowed_by_noise(steps: Steps, heading: Floats) -> float:
    """The rate of the process over that of its readings, if noise is why steps undo each other."""
    behind = steps.behind.residual(direction(steps.standardised(0, -1, steps.behind)[0]))
    partial = heading @ behind / (behind @ behind or 1.0)
    return float(np.clip(1 - partial * (1 + 1 / steps.correlation), 0, 1))


def time_matters(steps: Steps, design: Design) -> float:
    """The p-value that these functions of time add nothing to the value in predicting a step."""
    record = steps.record
    # Not the coordinate of `steps`: only in the values themselves does a baseline simply add.
    smoother = Smoother(record.now, None if record.series.dt else record.interval())
    scores, _ = smoother.standardise(record.next - record.now)
    times = record.series.flat_times[record.index]
    columns = np.array([smoother.residual(column) for column in design(times).T])
    # The regressors of a large baseline are nearly dependent once the value is known.
    basis = np.linalg.qr(columns.T)[0].T
    products = basis * smoother.residual(direction(scores))
    return float(chdtrc(len(products), np.sum(whitened_sums(products) ** 2)))


def terms_matter(series: Series, terms: Terms) -> float:
    """`time_matters`, on steps that are short enough to show the fastest cycle of the terms."""
    shortest = min((wave.period for wave in terms.waves), default=np.inf)
    steps = long_steps(series, longest=shortest / 4)
    return time_matters(steps, terms) if steps else 1.0


def runs_relax(record: Record) -> bool:
    """Whether many runs start from another distribution than the one in which they end."""
    series = record.series
    first, last = series.flat[series.starts[:-1]], series.flat[series.starts[1:] - 1]
    first, last = first[~np.isnan(first)], last[~np.isnan(last)]
    enough = min(len(first), len(last)) >= _LEAST_RUNS
    return enough and bool(ks_2samp(first, last, method="asymp").pvalue < STRICT_LEVEL)
