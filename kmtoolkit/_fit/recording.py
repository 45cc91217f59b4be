"""A series made ready for any number of fits."""

from kmtoolkit._diagnose import changes
from kmtoolkit._fit.baseline import remove_baseline
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.level import with_level
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._series import as_series


class Recording:
    """A series, the baseline that was fitted to it if any, and the observations without that."""

    def __init__(self, series: object, baseline: object = None) -> None:
        self.series = as_series(series)
        fluctuations, self.baseline = remove_baseline(self.series, baseline)
        self.observations = Observations(fluctuations)

    @property
    def changes(self) -> tuple[str, ...]:
        """The trends, cycles and shifts that remain, as `diagnose` reports them."""
        return changes(self.observations.series).problems

    def searched(self, family: Family) -> Family:
        """The family in which to search: with a trend, it must be able to take any level."""
        return with_level(family) if self.baseline and self.baseline.form.trend else family
