"""The stages of one fit: maximise the likelihood, then assess what was found."""

import numpy as np

from kmtoolkit._fit.assess import assess
from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.recording import Recording
from kmtoolkit._fit.result import Fit
from kmtoolkit._fit.search import maximum_likelihood
from kmtoolkit._fit.sensor_search import needs_filter, through_sensor
from kmtoolkit._fit.suitability import require_suitable
from kmtoolkit._likelihood.observations import Observations


def fit_family(family: Family, recording: Recording) -> Fit:
    """`fit`, on a recording that may be shared with other fits."""
    with np.errstate(all="ignore"):
        estimate = find_estimate(*recording.prepared(family))
        return assess(family.process, estimate, recording)


def find_estimate(family: Family, observations: Observations) -> Estimate:
    """The stages that maximise the likelihood."""
    require_suitable(family, observations)
    if period := family.period():
        # A path that runs over many periods would be too long for any table of the coefficients.
        observations = Observations(observations.series, fold=period)
    if needs_filter(observations):
        return through_sensor(family, observations)
    return maximum_likelihood(family, observations)
