"""A series, prepared once for any number of likelihoods."""

from functools import cached_property

import numpy as np

from kmtoolkit._likelihood.compress import coarsened, compress
from kmtoolkit._likelihood.readings import Readings
from kmtoolkit._likelihood.rounding import rounding_step
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

FEWEST = 10
# Up to the first size nothing is reduced, and up to the second nothing in the final likelihood.
SMALL, LARGE = 3000, 250_000
# Residuals are tested on at most this many transitions, in blocks from all over the record.
TESTED, BLOCKS = 40_000, 40
# The widths of the cells in standard deviations, for regular and for irregular times. The fine
# ones keep the log-likelihood to a fraction of a unit, and the coarse ones its peak.
_FINE, _COARSE = {True: 0.09, False: 0.18}, {True: 0.35, False: 0.5}


def require_enough(count: int, these: Floats, those: Floats) -> None:
    """Refuse too few transitions, or values that never differ from `those`."""
    if count < FEWEST:
        raise InputError(
            f"The series has only {count} pairs of consecutive values, which is too few. "
            f"At least {FEWEST} are needed, and hundreds to learn much."
        )
    if (these == those).all():
        raise InputError(
            f"The series is constant (it stays at {these[0]:g}), so it says nothing about drift "
            "or noise. Check that the right column was chosen."
        )


class Observations:
    """The transitions of a series in three forms, and its readings.

    With `fold`, each is moved by a multiple of that length to start near zero.

    Attributes
    ----------
    full
        Every transition or, in a large series, a reduction so fine that it has the same likelihood.
    reduced
        A few thousand weighted transitions, to search with.
    consecutive
        Transitions as they were observed and in order, to test residuals with.
    readings, rounding
        The values in order, for a filter, and the step to which they were rounded, or 0.
    """

    def __init__(self, series: Series, fold: float | None = None) -> None:
        self.series, self._fold = series, fold
        joins = np.zeros(0, np.int64)
        tau: float | Floats
        if series.size > LARGE and series.dt is not None and not (series.period or fold):
            # Views, with the gaps left in: a large series is never copied.
            x0, x1, tau = series.flat[:-1], series.flat[1:], series.dt
            joins = np.setdiff1d(np.asarray(series.starts, np.int64) - 1, [-1, len(x0)])
        else:
            x0, x1, tau = series.transitions()
            if fold:
                turns = fold * np.round(x0 / fold)
                x0, x1 = x0 - turns, x1 - turns
        self._pairs, self._joins = (x0, x1, np.broadcast_to(tau, len(x0))), joins
        if series.size > LARGE and len(x0) >= FEWEST:
            fineness = _FINE[np.ndim(tau) == 0]
            self.full = compress(x0, x1, np.atleast_1d(tau), np.ones(1), joins, fineness)
        else:
            self.full = Transitions.of(x0, x1, tau)
        self.count = round(self.full.count)
        require_enough(self.count, self.full.x0, self.full.x1)

    @cached_property
    def rounding(self) -> float:
        return rounding_step(self.series.flat)

    @cached_property
    def readings(self) -> Readings:
        readings = Readings.of(self.series)
        return readings.folded(self._fold) if self._fold else readings

    @cached_property
    def reduced(self) -> Transitions:
        full = self.full
        if len(full) <= SMALL:
            return full
        return coarsened(full, _COARSE[full.regular])

    @cached_property
    def consecutive(self) -> Transitions:
        x0, x1, tau = self._pairs
        at = np.arange(min(len(x0), TESTED))
        if len(x0) > TESTED:
            at += at // (TESTED // BLOCKS) * ((len(x0) - TESTED) // (BLOCKS - 1))
        at = at[~np.isnan(x0[at] + x1[at]) & ~np.isin(at, self._joins)]
        return Transitions.of(x0[at], x1[at], tau[at])
