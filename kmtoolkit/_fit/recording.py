"""A series made ready for any number of fits."""

import numpy as np

from kmtoolkit._diagnose import changes, independence
from kmtoolkit._diagnose.faults import find_faults, without
from kmtoolkit._fit.baseline import remove_baseline
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.level import with_level
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._series import as_series

# So many standard errors of the baseline can explain a value outside the domain.
_WITHIN_ERRORS = 4


class Recording:
    """A series, the baseline that was fitted to it if any, and the observations without that.

    If `jumps` are to be fitted, lone faulty readings become gaps, as each would pass for two.
    """

    def __init__(self, series: object, baseline: object = None, *, jumps: bool = False) -> None:
        self.series = as_series(series)
        fluctuations, self.baseline = remove_baseline(self.series, baseline)
        self.observations, self.notes = Observations(fluctuations), self.series.notes
        if jumps and independence(fluctuations).verdict == "dependent":
            faulty = find_faults(fluctuations, self.observations.rounding).faulty
            if len(faulty):
                self.observations = Observations(without(fluctuations, faulty))
                self.notes += (
                    "Lone readings that leap away and return at once are faults and not jumps, so "
                    f"they were left out: {len(faulty):,} in all, as km.diagnose(s).faulty lists.",
                )

    @property
    def changes(self) -> tuple[str, ...]:
        """The trends, cycles and shifts that remain, as `diagnose` reports them."""
        return changes(self.observations.series).problems

    def prepared(self, family: Family) -> tuple[Family, Observations]:
        """The family in which to search, and the observations for it."""
        if not self.baseline:
            return family, self.observations
        if self.baseline.form.trend:
            return with_level(family), self.observations
        # The baseline's own error can push a value just beyond a wall. It is mirrored back.
        beyond = self.observations.full.extent.beyond(family.walls)
        if not 0 < beyond < _WITHIN_ERRORS * np.linalg.norm(self.baseline.root):
            return family, self.observations
        values = self.observations.series.flat
        values = values + 2 * (np.clip(values, *family.walls) - values)
        return family, Observations(self.series.with_values(values))
