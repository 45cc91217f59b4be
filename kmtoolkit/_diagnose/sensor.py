"""Whether a sensor explains the memory of the readings, and what sensor.

Through any sensor, readings of a process that relaxes at one rate have the correlations
``A phi^k``. Noise makes A less than 1, so that a step tends to undo the one before. Averaging makes
it more, so that a step tends to go on. One partial correlation fixes A, and the steps further back
then test the model: inertia and hidden variables leave another pattern there.

All is taken given the present value, so the correlations are those within a well, and hops between
levels do not hide the sensor. Noise and averaging together show only their net effect.
"""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._diagnose.markov import LEAST_TRIPLES, MarkovTest, whitened_sums
from kmtoolkit._diagnose.record import sampled
from kmtoolkit._diagnose.significance import MARKOV_LEVEL
from kmtoolkit._diagnose.steps import EARLIER, MOST_CORRELATION, Steps, direction
from kmtoolkit._series.sensor import Sensor
from kmtoolkit._support.checks import Floats

_CLEAR = 3.0  # Standard errors by which a step must undo or continue the last.
_MISFIT_BY_CHANCE = 18.0  # A chi-square of four terms passes this once in 800 records.
# Shares of the memory. A nonlinear process through a sensor leaves up to the first unexplained.
# Noise is still named, beside other memory, if it leaves less than the second.
_MISFIT_ALLOWED, _MOSTLY = 0.04, 0.3
_SLOPE_DOUBT = (0.87, 1.0, 1.15)  # A nonlinear drift has no single slope.
_NONLINEAR_SLACK = 0.02  # By so much a nonlinear drift may move the partial correlation.
_BEYOND_LIMIT = 2.3  # Standard errors, for a chance of 1%.
_NEARLY_WHOLE = 0.75  # An exposure of this share of the interval is most likely all of it.
# Steps that undo each other as much as this are mostly white noise round a level that lasts.
_WHITE_STEPS, _LASTING = -0.4, 10


@dataclass(frozen=True)
class SensorSigns:
    """What the readings show of their sensor.

    Attributes
    ----------
    noise, exposure
        A standard deviation, and a share of the interval. At most one is not 0.
    complete
        Whether they explain all of the memory that steps have of earlier steps.
    relaxation
        The interval times the rate of the process behind the sensor, or NaN.
    excess
        1 if steps undo each other more than the declared sensor allows, -1 if less, else 0.
    """

    noise: float = 0.0
    exposure: float = 0.0
    complete: bool = False
    relaxation: float = np.nan
    excess: int = 0


def sensor_signs(steps: Steps, memory: MarkovTest, correlation_time: float) -> SensorSigns:
    """Find the noise or the averaging that would give the steps their memory."""
    if np.isnan(memory.p) or not correlation_time > 0:
        return SensorSigns()
    signs = _modelled(steps, memory)
    if not signs.noise and (noise := _white_round_levels(steps, correlation_time)):
        return SensorSigns(noise, complete=memory.p >= MARKOV_LEVEL)
    return signs


def _modelled(steps: Steps, memory: MarkovTest) -> SensorSigns:
    record, declared = steps.record, steps.record.series.sensor
    clear = memory.p < MARKOV_LEVEL and abs(memory.z) > _CLEAR
    if not (clear or declared.noise or declared.exposure):
        return SensorSigns()

    columns, variance = _columns(steps)
    first = steps.correlation
    partial = float(np.corrcoef(columns[0], columns[1])[0, 1])
    excess = _excess(declared, first, partial, variance, steps)
    if not clear:
        return SensorSigns(excess=excess)

    before = _chi_square(columns, np.zeros(len(EARLIER)))
    guesses = [_weights(min(first * k, MOST_CORRELATION), partial) for k in _SLOPE_DOUBT]
    after, weights = min(((_chi_square(columns, w), w) for w in guesses), key=lambda fit: fit[0])
    # The model takes the intervals to be equal, so it cannot be held against uneven ones.
    complete = after < _MISFIT_BY_CHANCE + _MISFIT_ALLOWED * before or not record.series.dt
    second = _second(first, _possible(first, partial))
    relaxation = float(np.log(first / second))
    if partial < 0:
        shares = np.linspace(1, 0, 21)
        partials = [_partial(first, 0.0, share) for share in shares]
        # Not even a mean over the whole interval makes steps follow each other more than this.
        limit = partials[0] - _NONLINEAR_SLACK - _BEYOND_LIMIT / np.sqrt(columns.shape[1])
        if not complete or partial < limit:
            return SensorSigns()
        share = float(np.interp(partial, partials, shares))
        return SensorSigns(0.0, 1.0 if share > _NEARLY_WHOLE else share, True, relaxation, excess)
    # A slower variable beside the noise makes the memory last longer than the noise alone would.
    lasting = (columns[0] - weights @ columns[1:]) @ columns[2:].sum(axis=0) > 0
    if not (complete or (lasting and after < _MOSTLY * before)):
        return SensorSigns()
    noise = variance * _possible(first, partial) / second - record.rounding**2 / 12
    return SensorSigns(float(np.sqrt(max(noise, 0))), 0.0, complete, relaxation, excess)


def _white_round_levels(steps: Steps, correlation_time: float) -> float:
    """The noise on levels that are themselves at rest, which is nearly Markov, or else 0."""
    record = steps.record
    if record.series.sensor.noise == 0 or correlation_time < _LASTING * record.tau:
        return 0.0
    ahead, behind = (record.difference(record.at(k), record.now) for k in (1, -1))
    undone = np.nanmean(ahead * behind)
    undone -= (record.rounding / record.scale) ** 2 / 12
    white = -undone < _WHITE_STEPS * np.mean(ahead**2) and record.lag == 1
    return float(record.scale * np.sqrt(undone)) if white else 0.0


def _columns(steps: Steps) -> tuple[Floats, float]:
    """The step and those before it, given the present value, and the variance of the first.

    Each anchor is divided by the size of a step from it. The variance is in the series' units.
    """
    size = np.maximum(steps.spread, np.quantile(sampled(steps.spread), 0.1))
    pairs = [(steps.forward, steps.spread), *steps.earlier]
    columns = np.array([direction(scores) * spread / size for scores, spread in pairs])
    known = np.isfinite(columns).all(axis=0)
    if known.sum() < LEAST_TRIPLES:  # The runs are short, or the gaps are many.
        known = np.isfinite(columns[1])
    columns = np.nan_to_num(columns[:, known])
    weight = np.mean(1 / (size * steps.stretch)[known] ** 2)
    return columns, float(np.mean(columns[0] ** 2) / weight * steps.record.scale**2)


def _chi_square(columns: Floats, weights: Floats) -> float:
    """How clearly earlier steps still predict the next, once these `weights` are taken out."""
    step, earlier = columns[0], columns[1:]
    return float(np.sum(whitened_sums(earlier * (step - weights @ earlier)) ** 2))


def _second(first: float, partial: float) -> float:
    """The correlation two samples apart, from the first and the partial one."""
    return max(first**2 + partial * (1 - first**2), first**2 / 100)


def _partial(first: float, noise_share: float, exposure: float) -> float:
    """The partial correlation that a sensor gives to readings with this `first` correlation."""
    u = np.geomspace(20, 1e-5, 400)
    g = np.maximum(u * exposure, 1e-4)
    gain = (np.sinh(g / 2) / (g / 2)) ** 2 / (2 * (g + np.expm1(-g)) / g**2) if exposure else 1.0
    firsts = (1 - noise_share) * gain * np.exp(-u)
    partials = (firsts * np.exp(-u) - firsts**2) / (1 - firsts**2)
    return float(np.interp(first, firsts, partials))


def _possible(first: float, partial: float) -> float:
    """The nearest partial correlation that some sensor can give."""
    on_a_random_walk = first / (1 + first)
    return float(np.clip(partial, _partial(first, 0.0, 1.0), 0.999 * on_a_random_walk))


def _weights(first: float, partial: float) -> Floats:
    """The regression of a step on the earlier ones, given the present value, through a sensor."""
    decay = _second(first, _possible(first, partial)) / first
    ends = np.array([(0, 1), *EARLIER])
    offsets = np.arange(ends.min(), 2)
    apart = np.abs(offsets[:, None] - offsets)
    correlation = np.where(apart, first * decay ** (apart - 1.0), 1.0)
    present = correlation[offsets == 0]
    differences = 1.0 * (offsets == ends[:, 1:]) - (offsets == ends[:, :1])
    covariance = differences @ (correlation - present.T @ present) @ differences.T
    return np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])


def _excess(declared: Sensor, first: float, partial: float, variance: float, steps: Steps) -> int:
    """On which side of the range that the declared sensor allows the partial correlation lies."""
    record = steps.record
    exposure = declared.exposure
    if exposure is not None:
        exposure = 1 / record.lag if exposure == "interval" else min(exposure / record.tau, 1.0)
    blur = (declared.noise or 0.0) ** 2 + record.rounding**2 / 12
    share = min(blur * (1 - first**2) / variance, 1 - first)
    low = _partial(first, share, 1.0 if exposure is None else exposure)
    high = np.inf if declared.noise is None else _partial(first, share, exposure or 0.0)
    # Four standard errors, and a share for a noise that matters more in some places than in others.
    slack = (
        0.0 if declared.exact else 4 / np.sqrt(record.size) + _NONLINEAR_SLACK + 0.3 * abs(partial)
    )
    return int(partial > high + slack) - int(partial < low - slack)
