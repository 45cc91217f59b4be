"""What a fit says about the sensor."""

from collections.abc import Iterator

import numpy as np

from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.optimise import Maximum
from kmtoolkit._fit.sensor import EXPOSURE, NET, VARIANCE
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._support.wording import with_error

ALL_NOISE = (
    "Readings without memory cannot show how much of their spread is the sensor's noise: it may "
    "be all of it. What is given describes the readings, and holds for the process only if they "
    "are exact. If you know the noise, declare it with sensor=km.Sensor(noise=...)."
)
NONE_SEEN = (
    "The readings show no clear noise or averaging, and the errors allow for what may be there "
    "unseen."
)
# A sensor is named if its effect lies this many standard errors from none.
_SEEN = 3.0


def notes(found: Estimate, exact: Estimate | None, observations: Observations) -> Iterator[str]:
    """`exact` is the estimate that takes the readings as exact, if the domain allows that."""
    declared = observations.series.sensor
    if step := observations.rounding:
        yield f"The readings are rounded to steps of {step:.3g}, which was allowed for."
    if declared.known:
        return
    yield f"The sensor was fitted too. {_finding(found)}"
    if exact:
        values, errors = exact.maximum.family.values(exact.maximum.theta), _errors(exact.maximum)
        pairs = (f"{k} = {with_error(values[k], error)}" for k, error in errors.items())
        yield (
            f"Taken as exact, the readings would give {', '.join(pairs)}. If you know that they "
            "are, declare it with sensor=km.Sensor() in km.Series or km.read, or with --exact."
        )


def _errors(top: Maximum) -> dict[str, float]:
    variances = np.diag(top.covariance)
    return dict(zip(top.family.free, np.sqrt(np.abs(variances)).tolist(), strict=True))


def _finding(found: Estimate) -> str:
    values, errors = found.maximum.family.values(found.maximum.theta), _errors(found.maximum)
    parts = []
    if NET in errors:
        net, error = values[NET], errors[NET]
        if abs(net) < _SEEN * error:
            return NONE_SEEN
        if net > 0:
            effect = f"noise of {_noise(net, error)}"
        else:
            exposure = float(found.sensor.exposure or 0.0)
            effect = f"means over a time of {with_error(exposure, exposure * error / -net)}"
        return (
            f"The readings behave like {effect}. More noise together with more averaging would "
            "look much the same, and the errors allow for that."
        )
    if VARIANCE in errors:
        parts.append(f"Its noise is {_noise(values[VARIANCE], errors[VARIANCE])}.")
    if EXPOSURE in errors:
        exposure_text = with_error(values[EXPOSURE], errors[EXPOSURE])
        parts.append(f"Each reading is the mean over a time of {exposure_text}.")
    return " ".join(parts)


def _noise(variance: float, error: float) -> str:
    if variance < _SEEN * error:
        return f"at most {np.sqrt(variance + 2 * error):.2g}"
    return with_error(np.sqrt(variance), error / (2 * np.sqrt(variance)))
