"""One quick pass over the values, and the faults that it reveals."""

import re
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._series.samples import Block, Samples
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import GOLDEN
from kmtoolkit._support.errors import InputError

SAMPLE_SIZE = 2**14
_MOST_CODES = 4
_FEWEST_TO_JUDGE = 10
# The ends of integer types, and netCDF's default fill value.
_TYPE_LIMITS = (2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1, 9.96921e36, 3.40282e38)
# Small, middling and crossing steps, as shares of the range. Only a seam skips the middling ones.
_STEP_KINDS = ((0, 0.4), (0.4, 0.6), (0.75, np.inf))
# Long steps are the likelier to cross: for an angle these two figures are about 1.6 and 0.5.
_SEAM_STEPS = 4
_FEWEST_CROSSINGS = 0.05


@dataclass(frozen=True)
class Survey:
    """The extremes, the number of values present, and a fair sample of them."""

    low: float
    high: float
    present: int
    sample: Floats

    def merge(self, other: Survey) -> Survey:
        return Survey(
            float(np.fmin(self.low, other.low)),
            float(np.fmax(self.high, other.high)),
            self.present + other.present,
            np.concatenate([self.sample, other.sample]),
        )


def sample_positions(size: int, block: Block) -> NDArray[np.int64]:
    """Where in ``block.values`` the samples lie that stand for a series of `size`.

    There is one in each stretch, at a place that moves by the golden ratio, so that the choice
    is repeatable and cannot fall in step with a season or with the length of the runs.
    """
    stretch = -(-size // SAMPLE_SIZE)
    k = np.arange(block.start // stretch, block.stop // stretch + 1)
    positions = k * stretch + (k * GOLDEN % 1 * stretch).astype(np.int64)
    return positions[(positions >= block.start) & (positions < block.stop)] - block.offset


def survey(samples: Samples, without: tuple[float, ...] = ()) -> Survey:
    """Survey all values but those in `without`."""
    found = samples.reduce(partial(_survey_block, samples.size, without), Survey.merge)
    if 0 < found.present < samples.size / 16:
        # Most of the sample fell into gaps, so sample more densely.
        found = samples.reduce(partial(_survey_block, found.present, without), Survey.merge)
    return found if len(found.sample) else replace(found, sample=np.array([found.low, found.high]))


def _survey_block(size: int, without: tuple[float, ...], block: Block) -> Survey:
    values = block.values
    if without:
        values = np.where(np.isin(values, without), np.nan, values)
    low, present = values.min(), len(values)
    sample = values[sample_positions(size, block)]
    if np.isnan(low):
        low, present = np.fmin.reduce(values), present - int(np.count_nonzero(np.isnan(values)))
        sample = sample[~np.isnan(sample)]
    return Survey(float(low), float(np.fmax.reduce(values)), int(present), sample)


def refuse_unusable(found: Survey) -> None:
    """Raise if the values are infinite or too few."""
    if found.present < 2:
        raise InputError(f"A series needs at least 2 values, but {found.present} are not missing.")
    for value in (found.low, found.high):
        if np.isinf(value):
            raise InputError(
                f"The series holds {value}. Correct it, or leave it out with "
                f"missing=float('{value}')."
            )


def refuse_codes(samples: Samples, found: Survey, first: float) -> None:
    """Raise if an extreme value is both a typical code for "missing" and far from the rest.

    Distance alone is no evidence, since a heavy tail also leaves its largest value alone.
    """
    suspects: tuple[float, ...] = ()
    while len(suspects) < _MOST_CODES:
        new = {v for v in (found.low, found.high) if np.isfinite(_telling_gap(v, first))}
        if not new:
            return
        suspects += tuple(sorted(new))
        found = survey(samples, suspects)
        if found.present < _FEWEST_TO_JUDGE or found.low == found.high:
            return
        for value in suspects:
            gap = max(found.low - value, value - found.high)
            if gap > _telling_gap(value, first) * (found.high - found.low):
                shown = f"{value:.7g}" if np.float32(value) == value != round(value) else value
                code = str(shown).removesuffix(".0")
                raise InputError(
                    f"The value {code} looks like a code for missing data: the others lie between "
                    f"{found.low:.6g} and {found.high:.6g}. Leave it out with missing={code}, or "
                    "keep it with missing=()."
                )


def _telling_gap(value: float, first: float) -> float:
    """How far from the rest, in units of their range, this value must lie to be called a code."""
    mantissa, exponent = f"{abs(value):.6e}".split("e")
    digits = mantissa.replace(".", "").rstrip("0")
    if abs(value) > 9 and re.fullmatch("9{3,}|9{2,}8|8{3,}|7{3,}", digits):
        return 0.5 if value < 0 or int(exponent) > 2 else 2
    if any(abs(abs(value) - limit) < 2e-6 * limit for limit in _TYPE_LIMITS):
        return 2
    if value == -99:
        return 0.75
    # A round first value is more likely a chosen starting point.
    if (value in (99, 255) or (len(digits) <= 1 and value % 1 == 0)) and value != first:
        return 10
    return 200 if value % 1 == 0 and value != first else np.inf


def seam_problems(samples: Samples, found: Survey, starts: NDArray[np.int64]) -> tuple[str, ...]:
    """Flag steps across almost the whole range, if they are what a wrapped angle makes.

    Taken the short way round, an angle's steps across the seam are like its other steps. And it
    crosses on a good share of the occasions when it comes within a step of the seam.
    """
    span = found.high - found.low
    to_ends = (found.sample - found.low, found.high - found.sample)
    if min(len(np.unique(to_end[to_end < span / 10][:99])) for to_end in to_ends) < 5:
        return ()
    sums = samples.reduce(partial(_sum_steps, span, starts), add, margin=1)
    (small, small_length), (middling, _), (across, short_way) = sums
    if across <= 2 * middling or small < 2 * across:
        return ()
    step = small_length / small
    visits = found.present * np.mean(np.minimum(*to_ends) < step)
    if short_way / across > _SEAM_STEPS * step or across < _FEWEST_CROSSINGS * visits:
        return ()
    return (
        f"{across:,.0f} steps jump across almost the whole range, {found.low:.4g} to "
        f"{found.high:.4g}, and inflate the coefficients. If the values are angles that wrap "
        "round, give period= (360, or 2 pi).",
    )


def _sum_steps(span: float, starts: NDArray[np.int64], block: Block) -> Floats:
    """The number of small, middling and crossing steps, and their length the short way round."""
    shares = np.abs(np.diff(block.values[block.start - block.offset :])) / span
    # Besides the joins of runs, leave out their first steps: a run may be released far away.
    skipped = np.concatenate([starts - 1, starts]) - block.start
    shares[skipped[(skipped >= 0) & (skipped < len(shares))]] = np.nan
    kinds = [shares[(shares >= low) & (shares < high)] for low, high in _STEP_KINDS]
    return np.array([(len(kind), span * np.minimum(kind, 1 - kind).sum()) for kind in kinds])
