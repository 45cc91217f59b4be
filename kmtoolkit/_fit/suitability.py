"""Refuses data that a process cannot hold, and processes that the likelihood does not cover."""

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._likelihood.dynamics import Dynamics, Extent
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._support.errors import InputError, NotAvailable


def require_suitable(family: Family, observations: Observations) -> None:
    process, data = family.process, observations.full
    if observations.series.period is not None:
        _require_periodic(family, observations, observations.series.period)
    (low, high), domain = family.walls, process.domain
    left = "(" if domain.left_open or np.isinf(low) else "["
    right = ")" if domain.right_open or np.isinf(high) else "]"
    for value in (data.extent.low, data.extent.high):
        if not (low < value < high or (value, "[") == (low, left) or (value, "]") == (high, right)):
            raise InputError(
                f"The series reaches {value:g}, outside the domain of {process.name!r}, "
                f"{left}{low:g}, {high:g}{right}. Choose a process that allows it, or shift the "
                "data."
            )
    for wall in family.walls:
        on = data.x0 == wall
        if data.weights[on].sum() >= 5 and (data.x1[on] == wall).all():
            raise InputError(
                f"The series never leaves {wall:g} once it is there, so this wall absorbs, and the "
                "likelihood does not cover that. If those values only pad the runs, declare them "
                f"with missing={wall:g}."
            )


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
