"""The two limits against which the coefficients of a series are drawn."""

import math

import numpy as np

from kmtoolkit._coefficients import Coefficients
from kmtoolkit._process import Process
from kmtoolkit._series import Series
from kmtoolkit._theory.binomial import shifted_moment
from kmtoolkit._theory.routes import coefficients

ORDERS = (1, 2, 3, 4)


def independence_limit(series: Series, x0: np.ndarray, tau: float) -> Coefficients:
    """Eq. 7 with the data's own distribution, so that it needs no model."""
    values = series.flat[:: series.size // 10**6 + 1]
    values = values[~np.isnan(values)]
    if series.period:
        steps = (values[:: len(values) // 10**4 + 1] - x0[:, None]) / series.period
        steps = (steps - np.round(steps)) * series.period
        raw = {k: np.mean(steps**k, axis=1) for k in ORDERS}
    else:
        centre = values.mean()
        central = [np.mean((values - centre) ** j) for j in range(max(ORDERS) + 1)]
        raw = {k: shifted_moment(central, centre - x0, k) for k in ORDERS}
    scaled = {k: moment / (math.factorial(k) * tau) for k, moment in raw.items()}
    return Coefficients(x0, tau, scaled, "independent", time_unit=series.time_unit)


def deterministic_limit(process: Process, x0: np.ndarray, tau: float) -> Coefficients:
    inside = x0[(x0 > process.bounds[0]) & (x0 < process.bounds[1])]
    return coefficients(process, inside, tau, ORDERS, method="deterministic")
