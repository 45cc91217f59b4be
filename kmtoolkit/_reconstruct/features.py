"""Features of fitted curves that call for more freedom or for wider bands."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._reconstruct.basis import Splines
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._support.checks import Floats

_FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1])
# Lengths in pieces of the splines: the difference's points, the room that they need at each end,
# and how far a corner is felt.
_STENCIL, _MARGIN, _REACH = 0.7 * np.arange(-2, 3), 2, 0.7
# The standard error for each unit of fourth difference, from fits to corners, cusps and steps.
_MISSED = 0.45
# A missed part of this share of the curve is worth telling the user of.
_SHARP = 0.3
# Rare excursions can have wells of their own, so those with less of the data beyond do not count.
_RARE = 0.01


@dataclass(frozen=True)
class Detail:
    """How far the true curves may stray from the fitted ones on scales finer than the splines.

    A smooth curve that is fitted to a corner or a step bends sharply and rings around it. The
    part that it misses is about as large as those bends, and no posterior of the splines holds it.

    Attributes
    ----------
    x
        Points across the data.
    drift, noise
        A standard error there, of D1 and of log D2.
    """

    x: Floats
    drift: Floats
    noise: Floats

    @classmethod
    def of(cls, model: Model, wiggles: Floats, theta: Floats) -> Detail:
        """From the `wiggles`, which are the part of `theta` that no simple trend explains."""
        basis = model.basis
        if not isinstance(basis, Splines) or len(basis.knots) <= 2 * _MARGIN + 1:
            return cls(*np.zeros((3, 1)))
        knots = basis.centre + basis.spread * basis.knots
        pieces = np.linspace(_MARGIN, len(knots) - 1 - _MARGIN, 200)
        x = np.interp(pieces, np.arange(len(knots)), knots)
        stencil = x[:, None] + np.quantile(np.diff(knots), 0.25) * _STENCIL
        rows = _FOURTH_DIFFERENCE @ basis(stencil.ravel()).reshape(*stencil.shape, -1)
        nearby = softmax(-(np.subtract.outer(pieces, pieces) ** 2) / (2 * _REACH**2), axis=1)
        errors = []
        for curve in (model.drift_unit(theta) * wiggles[model.drift], wiggles[model.shape]):
            squares = nearby @ (rows @ curve) ** 2
            # Ripples that run through the whole curve are resolved, and are no sign of a corner.
            background = np.quantile(squares, 0.25)
            errors.append(_MISSED * np.sqrt(np.maximum(squares - background, 0)))
        return cls(x, *errors)

    def sharp(self, model: Model, theta: Floats, values: Floats) -> Floats:
        """The `values` around the place where most is missed, if that is much of a curve."""
        typical_drift = np.sqrt(np.mean(model.drift_at(theta, values) ** 2))
        shares = np.maximum(self.at(1, values) / typical_drift, self.at(2, values))
        return values[shares > 0.7 * shares.max()] if shares.max() > _SHARP else values[:0]

    def at(self, order: int, x: Floats) -> Floats:
        """The standard error of D1, or of log D2."""
        return np.interp(x, self.x, self.drift if order == 1 else self.noise)


def wells_forgotten(model: Model, theta: Floats, data: Transitions) -> bool:
    """Whether there are several wells, and a sample forgets its place in one by the next."""
    x, spacing = np.linspace(data.extent.low, data.extent.high, 400, retstep=True)
    drift = model.drift_at(theta, x)
    wells = np.flatnonzero((drift[:-1] > 0) & (drift[1:] <= 0))
    above = np.array([data.weights[data.x0 > x[k]].sum() / data.count for k in wells])
    rates = -np.diff(drift)[wells[(above > _RARE) & (above < 1 - _RARE)]] / spacing
    if len(rates) < 2:
        return False
    # The correlation within the steepest well is less than two standard errors.
    return bool(data.weights @ np.exp(-rates.max() * data.tau) < 2 * np.sqrt(data.count))
