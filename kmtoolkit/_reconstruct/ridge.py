"""The ridge of the likelihood along which more noise and a longer exposure cancel.

A mean over an exposure e takes as much from a step as noise of variance D2 e / 3 adds. What is left
is of second order, so no slope shows it: at u relaxation times, the same readings mean a D2 that is
lower by a factor (sinh(u / 2) / (u / 2))^2. Where the drift is not linear, u depends on x.
"""

import numpy as np

from kmtoolkit._reconstruct.model import Model
from kmtoolkit._support.checks import Floats

# D2 visibly varies if its logarithm changes by this much across the data.
_VISIBLE = 0.03
# In relaxation times. Beyond this the doubt about D2 is a factor of several, and says no more.
_LONGEST_EXPOSURE = 6.0


def _lowering(model: Model, theta: Floats, exposure: float, values: Floats) -> Floats:
    """The coefficients of the logarithm of that factor."""
    bulk, width = np.quantile(values, [0.001, 0.999]), model.basis.spread / 4

    def log_factor(x: Floats) -> Floats:
        x = x if model.basis.periodic else np.clip(x, *bulk)
        rate = (model.drift_at(theta, x + width) - model.drift_at(theta, x - width)) / (2 * width)
        half = np.clip(np.abs(rate) * exposure, 1e-9, _LONGEST_EXPOSURE) / 2
        return 2 * np.log(np.sinh(half) / half)

    change = np.zeros(model.size)
    change[model.shape] = model.through(log_factor)
    return change


def ridge_error(model: Model, theta: Floats, covariance: Floats, values: Floats) -> Floats:
    """One error of the coefficients. Two of them span the exposures that the data allow."""
    sensor = model.sensor_terms
    if sensor.declared.exposure is not None:
        return np.zeros(model.size)
    share = min(2 * np.sqrt(covariance[-1, -1]), max(theta[-1], 1 - theta[-1]))
    return _lowering(model, theta, share * sensor.interval, values) / 2


def may_be_faked(model: Model, theta: Floats, values: Floats) -> bool:
    """Whether D2 varies, and a sensor elsewhere on the ridge could be the cause of that."""
    if model.sensor_terms.size < 2:
        return False
    start = across_ridge(model, theta, values)
    lowering = _lowering(
        model, theta, abs(start[-1] - theta[-1]) * model.sensor_terms.interval, values
    )
    columns = model.columns(np.quantile(values, np.linspace(0.02, 0.98, 25)))
    return all(np.ptp(columns @ each[model.noise]) > _VISIBLE for each in (theta, lowering))


def across_ridge(model: Model, theta: Floats, values: Floats) -> Floats:
    """The same curves, with the sensor at the end of the ridge that lies further away."""
    sensor, (variance, share) = model.sensor_terms, theta[model.sensor]
    diffusion = np.median(model.diffusion(theta, values[:: 1 + len(values) // 1000]))
    # However long the exposure, the noise that makes up for it is less than a step.
    slope = min(diffusion * sensor.interval / 3 / sensor.variance, 0.4)
    change = max(1 - share, -min(share, variance / slope), key=abs)
    return np.append(theta[:-2], [max(variance + slope * change, 0.0), share + change])
