"""A sampled time series: its values, its clock, and the checks made on both."""

from kmtoolkit._series.baseline import Baseline
from kmtoolkit._series.sensor import Sensor
from kmtoolkit._series.series import Series, as_series

__all__ = ["Baseline", "Sensor", "Series", "as_series"]
