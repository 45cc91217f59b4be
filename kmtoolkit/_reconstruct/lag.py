"""The lag at which to read a series whose values are blurred by rounding or by a sensor."""

import numpy as np

from kmtoolkit._diagnose import Diagnosis
from kmtoolkit._diagnose.record import Record
from kmtoolkit._series import Series

_ANCHORS = 50_000
_HARMLESS = 0.01


def clearest_lag(series: Series, diagnosis: Diagnosis) -> tuple[int, float]:
    """A lag, and the share of the variance of a step there that is due to the blur.

    The likelihood is right at any lag, and a longer step hides the blur. So the lag is doubled
    while that bias is above the random error of D2, and while memory lasts.
    """
    record = Record(series, most=_ANCHORS)
    rounding = diagnosis.rounding**2 / 12
    blur = max(rounding, diagnosis.measurement_noise**2)

    def share(at: Record) -> float:
        variance = np.mean(at.difference(at.next, at.now) ** 2) * at.scale**2
        return float(2 * blur / (variance or np.inf))

    while share(record) > max(_HARMLESS, np.sqrt(2 / record.pairs)):
        longer = Record(series, 2 * record.lag, _ANCHORS)
        forgets = longer.lag * diagnosis.tau_ratio > 1.5
        if forgets or longer.size < 200 or share(longer) > 0.7 * share(record):
            break
        record = longer
    return record.lag, share(record)
