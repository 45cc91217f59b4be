"""Small pieces of the sentences of a diagnosis."""

from collections.abc import Sequence

import numpy as np

from kmtoolkit._series import Series
from kmtoolkit._series.units import duration


def listed(parts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def time_span(series: Series, length: float, digits: int = 3) -> str:
    """A length of time with the series' unit, such as "2.5 hours"."""
    return duration(float(f"{length:.{digits}g}"), series.time_unit)


def moment(series: Series, time: float) -> str:
    """A time on the clock of `flat_times` as the user knows it: a date or a number."""
    label = series.to_frame()["time"].iloc[np.abs(series.flat_times - time).argmin()]
    return f"time {label:.6g}" if isinstance(label, float) else str(label).removesuffix(" 00:00:00")
