"""Refuses data that a process cannot hold, and processes that the likelihood does not cover."""

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._likelihood.dynamics import Dynamics, Extent
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._support.errors import InputError, NotAvailable

# Noise carries no reading further outside the domain than so many standard deviations, and even at
# half the process's spread it carries no larger share of them there.
_REACH, _MOST_OUTSIDE = 6.0, 0.35


def require_suitable(family: Family, observations: Observations) -> None:
    data = observations.full
    if observations.series.period is not None:
        _require_periodic(family, observations, observations.series.period)
    # The noise has at most half the variance of the steps.
    noise, steps = observations.series.sensor.noise, observations.consecutive
    if noise is None:
        noise = float(np.sqrt(np.mean((steps.x1 - steps.x0) ** 2) / 2))
    require_explained(family, observations, noise)
    for wall in family.walls:
        on = data.x0 == wall
        if data.weights[on].sum() >= 5 and (data.x1[on] == wall).all():
            raise InputError(
                f"The series never leaves {wall:g} once it is there, so this wall absorbs, and the "
                "likelihood does not cover that. If those values only pad the runs, declare them "
                f"with missing={wall:g}."
            )


def require_explained(family: Family, observations: Observations, noise: float) -> None:
    """Refuse readings that lie further outside the domain than this `noise` can carry them."""
    process, data = family.process, observations.full
    (low, high), domain = family.walls, process.domain
    left = "(" if domain.left_open or np.isinf(low) else "["
    right = ")" if domain.right_open or np.isinf(high) else "]"
    for value in (data.extent.low, data.extent.high):
        if low < value < high or (value, "[") == (low, left) or (value, "]") == (high, right):
            continue
        outside = data.weights @ ((data.x1 < low) | (data.x1 > high)) / data.count
        if max(low - value, value - high) >= _REACH * noise or outside > _MOST_OUTSIDE:
            raise InputError(
                f"The series reaches {value:g}, outside the domain of {process.name!r}, "
                f"{left}{low:g}, {high:g}{right}. Choose a process that allows it, or shift the "
                "data."
            )


def inside_domain(family: Family, observations: Observations) -> Observations:
    """The observations or, to find a start with, a copy that is bent softly into the domain."""
    extent, (low, high) = observations.full.extent, family.walls
    beyond = extent.beyond(family.walls)
    domain = family.process.domain
    if beyond < 0 or (beyond == 0 and not (domain.left_open and domain.right_open)):
        return observations
    softness = min(max(beyond / 3, extent.spread / 100), (high - low) / 10)
    values = observations.series.flat
    if np.isfinite(low):
        values = low + np.hypot(np.maximum(values - low, 0), softness)
    if np.isfinite(high):
        values = high - np.hypot(np.maximum(high - values, 0), softness)
    return Observations(observations.series.with_values(np.maximum(values, low + softness / 2)))


def require_continuous_noise(name: str, dynamics: Dynamics, extent: Extent) -> None:
    """Refuse a jump in D2 among the data, which the numerical density would smear."""
    for kink in dynamics.kinks:
        below, above = dynamics.D2(kink + np.array([-1e-7, 1e-7]) * extent.spread)
        if extent.low < kink < extent.high and abs(above - below) > 1e-3 * max(above, below):
            raise NotAvailable(
                f"D2 of {name!r} jumps at x = {kink:g}, where the numerical density does not hold. "
                "Write the jump as a smooth step, such as a tanh, or supply a log_density."
            )


def _require_periodic(family: Family, observations: Observations, period: float) -> None:
    if not family.repeats(period):
        raise InputError(
            f"The series has period {period:g}, but {family.process.name!r} does not repeat with "
            "it. Use a process on the real line whose drift and diffusion do or, if the values "
            "stay near one angle, unwrap them with numpy.unwrap and leave out period=."
        )
    data = observations.full
    wide = data.weights @ (np.abs(data.x1 - data.x0) > 0.4 * period) / data.count
    if wide > 0.002:
        raise InputError(
            f"{wide:.1%} of the steps are close to half the period, so whole turns between samples "
            "cannot be counted. Sample more often."
        )
