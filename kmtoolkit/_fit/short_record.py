"""What a record of few relaxation times does to the drift: it overstates the pull to the centre.

A short path seems to return to its own mean, wherever that is. For a linear drift the rate is too
high by 1.5 / sqrt(chi-square) standard errors, with the chi-square of the drift against none at
all. Each further drift parameter, and each slow term of a baseline, adds 1 to the 1.5. For a random
walk the excess levels off, at the values that Dickey and Fuller tabulated.
"""

from dataclasses import dataclass

import numpy as np

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.constants import Z95

# The least chi-square at which value ± error can be trusted. For a linear drift it is half the
# record in relaxation times, and the rate is then a third of a standard error too high.
DRIFT_NEEDED = 20.0
# The excess of a random walk, in standard errors, for each unit of `ShortRecord.excess`.
_RANDOM_WALK = 0.75
# A bias of so many standard errors costs a 95% interval under half a point of coverage.
_HARMLESS = 0.2


@dataclass(frozen=True, eq=False)
class ShortRecord:
    """The bias of the drift.

    Attributes
    ----------
    strength
        The chi-square of the drift.
    excess
        The 1.5 of a linear drift, or 0 for a drift that does not pull back.
    stronger
        The change of theta that strengthens the drift by one standard error.
    others
        Changes of theta, one a column, by which the rest of the drift is less certain than the
        curvature says, since that was taken at too strong a pull.
    """

    strength: float
    excess: float
    stronger: Floats
    others: Floats

    @property
    def bias(self) -> Floats:
        """The change of theta that the errors must hold besides the scatter."""
        bias = self.excess * min(1 / np.sqrt(self.strength), _RANDOM_WALK)
        return self.stronger * np.sqrt(max(bias**2 - _HARMLESS**2, 0))

    def ends(self, share: Floats | float) -> tuple[Floats, Floats]:
        """The ends of a 95% interval, in standard errors from the estimate.

        The quantity rises by `share` of its standard error along `stronger`.
        """

        def end(usual: float) -> Floats:
            found = np.full(np.shape(share), usual)
            for _ in range(2):  # The bias that counts is the one that holds if the end is true.
                strength = self.strength + found * share * np.sqrt(self.strength)
                bias = np.minimum(1 / np.sqrt(np.maximum(strength, 1e-9)), _RANDOM_WALK)
                found = usual - share * self.excess * bias
            return found

        return end(-Z95), end(Z95)
