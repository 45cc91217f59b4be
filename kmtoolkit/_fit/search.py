"""Finds the highest maximum for exact readings: where to climb from, and when to try again."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from operator import attrgetter

import numpy as np

from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.objective import Evaluation, TransitionObjective
from kmtoolkit._fit.optimise import CONVERGED, STALLED, TOLERANCE, FisherScoring, Maximum
from kmtoolkit._fit.residuals import transition_predictions
from kmtoolkit._fit.scaling import DataScale
from kmtoolkit._fit.start import fallbacks, starts
from kmtoolkit._fit.suitability import require_continuous_noise
from kmtoolkit._likelihood.density import FINAL, SEARCH, Effort
from kmtoolkit._likelihood.loglik import has_closed_form
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

# An error in the log-likelihood of the square root of the count could move the values by a standard
# error. This share of it is ignored.
_NEGLIGIBLE = 0.01
# A density whose log is off by this much a transition is reported.
_ROUGH = 0.01
# Falls in log-likelihood: a point within the first is on the same flat as the top, and a path
# that has fallen by the second is given up.
_SAME_FLAT, _FALLEN_AWAY = 2.0, 5.0
# A curve is too fine for the reduced data if its fourth differences reach this share of its size.
_WIGGLY = 0.3
# A rough climb stops when it expects less than this gain, which is small beside a lead in BIC.
ROUGH_TOLERANCE = 0.2

_loglik = attrgetter("loglik")


def maximum_likelihood(family: Family, observations: Observations) -> Estimate:
    """The estimate that takes every reading as the value of the process itself."""
    search = _Search(family, observations)
    top, final = search.run()
    dynamics, extent = family.dynamics(top.theta), search.full.extent
    exact = has_closed_form(dynamics, search.full)
    if not exact:
        require_continuous_noise(family.process.name, dynamics, extent)
    notes = []
    if len(search.full.censored):
        notes.append(
            "Values on a wall of the domain were read as nearer to it than half the least "
            "distance seen."
        )
    return Estimate(
        maximum=top,
        objective=search.scoring.objective,
        in_order=TransitionObjective(family, observations.consecutive.off_walls(family.walls)),
        loglik=final.loglik,
        method="exact" if exact else "numerical",
        predict=partial(transition_predictions, dynamics, observations.consecutive, family.walls),
        problems=roughness(final),
        notes=tuple(notes),
    )


def roughness(final: Evaluation) -> tuple[str, ...]:
    """The problem to report if the numerical density cannot be trusted."""
    if final.error > _ROUGH:
        return ("The numerical density is rough at these values, and so is the log-likelihood.",)
    return ()


def rough_maximum(family: Family, observations: Observations, rival: float) -> Maximum | None:
    """The top of one quick climb on the reduced data, or None if those cannot judge the family.

    It stops early if it cannot reach the log-likelihood of the `rival`.
    """
    return _Search(family, observations).roughly(rival)


class _Search:
    """The search for one family on one series. It works on the reduced data where it can."""

    def __init__(self, family: Family, observations: Observations) -> None:
        self._family = family
        self.full = observations.full.off_walls(family.walls)
        self._data = observations.reduced.off_walls(family.walls)
        self._seen = self._data[self._data.weights > 0]
        self._scale = DataScale(self._seen, family.walls)
        self.scoring = self._scoring(self._data)

    def _scoring(self, data: Transitions, effort: Effort = SEARCH) -> FisherScoring:
        objective = TransitionObjective(self._family, data, effort)
        return FisherScoring(self._family, objective, self._scale)

    def run(self) -> tuple[Maximum, Evaluation]:
        """The maximum with its observed information, and the full data's likelihood there."""
        top = self._highest()
        reduced = len(self.full) > len(self._data)
        if reduced and not self.scoring.spent and self._blurred(top.theta):
            self._data, self.scoring = self.full, self._scoring(self.full)
            top = self._highest(top.theta)
        root_count = np.sqrt(self.full.count)
        if top.converged and top.evaluation.error * root_count > _NEGLIGIBLE:
            finer = self._scoring(self._data, FINAL)
            start = finer.objective(top.theta)
            if start.error < top.evaluation.error / 3:
                self.scoring, top = finer, finer.climb(start)
        top = self.scoring.with_hessian(top)
        whole = self._scoring(self.full, FINAL)
        final = whole.objective(top.theta)
        differs = _NEGLIGIBLE * root_count < abs(final.loglik - top.loglik) < np.inf
        if differs and top.gain < 1 and top.coordinates.size:
            return whole.polish(top, final)
        return top, final

    def roughly(self, rival: float) -> Maximum | None:
        trials = self._ranked(starts(self._family, self._seen, self._scale))
        if not trials:
            return None
        top = self._explore(trials[0], ROUGH_TOLERANCE, rival)
        return None if len(self.full) > len(self._data) and self._blurred(top.theta) else top

    def _blurred(self, theta: Floats) -> bool:
        """Whether the curves have features that are narrower than the reduction's cells."""
        low, high = np.quantile(self._scale.points, [0.1, 0.9])
        points = np.linspace(low, high, 80)
        slopes = np.moveaxis(self._family.jacobian(theta, points), -1, 0)
        rows = np.vstack([self._family.curves(theta, points), *slopes])
        wiggles = np.abs(np.diff(rows, 4)).max(axis=1)
        return bool((wiggles > _WIGGLY * np.abs(rows).max(axis=1)).any())

    def _highest(self, *known: Floats) -> Maximum:
        trials = self._ranked([*known, *starts(self._family, self._seen, self._scale)])
        trials = trials or self._ranked(fallbacks(self._family, self._scale))
        if not trials:
            extent = self._data.extent
            raise InputError(
                f"No parameter values were found at which {self._family.process.name!r} has noise "
                f"(D2 > 0) and a density over the data's range, {extent.low:g} to {extent.high:g}. "
                "Choose another process, or check any fixed values."
            )
        top = self._explore(trials[0])
        # A climb that stalls, and does not settle, may be on a false maximum.
        if top.gain > STALLED:
            crude = self._ranked(islice(fallbacks(self._family, self._scale), 1))
            for trial in crude + trials[1:2]:
                if top.gain > STALLED and not self.scoring.spent:
                    top = _higher(top, self._explore(trial))
        return top

    def _ranked(self, thetas: Iterable[Floats]) -> list[Evaluation]:
        """Those that give the data a likelihood, best first."""
        trials = map(self.scoring.objective, filter(self._family.allows, thetas))
        return sorted((trial for trial in trials if np.isfinite(trial.loglik)), key=_loglik)[::-1]

    def _explore(
        self, start: Evaluation, tolerance: float = TOLERANCE, rival: float = -np.inf
    ) -> Maximum:
        """Climb, and climb again if the top was only a flat with higher ground beyond."""
        climb = partial(self.scoring.climb, tolerance=tolerance, rival=rival)
        top = climb(start)
        found = [trial for path in _ways_out(top) for trial in self._walk(path, top.loglik)]
        if found and (best := max(found, key=_loglik)).loglik > top.loglik + CONVERGED:
            return climb(best)
        level = [trial for trial in found if trial.loglik > top.loglik - _SAME_FLAT]
        if level and top.coordinates.size < len(self._family.free):
            # From the far rim of the flat, the other parameters can move as well.
            return _higher(top, climb(level[-1]))
        return top

    def _walk(self, path: Iterable[Floats], height: float) -> Iterator[Evaluation]:
        """The points of a path, until it has clearly fallen away."""
        for theta in path:
            trials = self._ranked([theta])
            if not trials or trials[0].loglik < height - _FALLEN_AWAY:
                return
            height = max(height, trials[0].loglik)
            yield trials[0]


def _higher(*tops: Maximum) -> Maximum:
    """The highest. Of two that are about level, it is the one at which the climb converged."""
    return max(tops, key=lambda top: top.loglik + (2 * CONVERGED if top.converged else 0))


def _ways_out(top: Maximum) -> Iterator[Iterable[Floats]]:
    """Paths off the two kinds of flat on which a climb can end."""
    coordinates = top.coordinates
    # Every process that is fast enough forgets its start alike.
    _, missed = coordinates.faster()
    if coordinates.size and missed < 0.5:
        yield map(coordinates.slowed, 2.5 ** np.arange(1, 30))
    # A width or an exponent loses its effect when it is far too large or small.
    sizes, axes = np.linalg.eigh(top.information)
    errors = np.linalg.norm(coordinates.basis @ axes / np.sqrt(np.maximum(sizes, 1e-12)), axis=1)
    for i, value in enumerate(top.theta):
        vague = coordinates.size < len(top.theta) or errors[i] > abs(value) / 3
        if vague and i not in top.family.linear:
            yield from (coordinates.along(i, factor) for factor in (2.0, 0.5))
