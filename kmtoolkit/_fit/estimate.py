"""The value that passes from the stages that maximise a likelihood to those that assess it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from kmtoolkit._fit.objective import Objective
from kmtoolkit._fit.optimise import Maximum
from kmtoolkit._fit.residuals import Predictions
from kmtoolkit._series import Sensor
from kmtoolkit._support.checks import Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    """The most likely parameters, and all that is needed to judge them.

    Attributes
    ----------
    maximum, objective
        The top with its observed information, and the objective that was climbed to reach it.
    in_order
        An objective whose terms are single steps in the order of time, from all of the record or
        from long stretches of it. The robust errors come from its scores.
    loglik, method
        The log-likelihood of the whole record, and how the density was computed.
    predict
        Gives where each reading fell in the distribution that was predicted for it.
    sensor
        The sensor, with any unknown parts at their fitted values.
    last_state
        The mean and the standard deviation of x at the last reading, unless that is exact.
    extra_errors
        Uncertainty that the curvature does not show. Each column is an independent change of theta
        by one standard error.
    """

    maximum: Maximum
    objective: Objective
    in_order: Objective
    loglik: float
    method: str
    predict: Callable[[], Predictions]
    sensor: Sensor = field(default_factory=Sensor)
    last_state: tuple[float, float] | None = None
    extra_errors: Floats | None = None
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
