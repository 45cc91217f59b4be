"""The two ways to the curves: from exact readings, which is quick, and through the sensor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from kmtoolkit._likelihood.density import FINAL
from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._reconstruct.climb import Climb, Iterate
from kmtoolkit._reconstruct.features import wells_forgotten
from kmtoolkit._reconstruct.filtered import ThroughSensor, with_sensor_slopes
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.objective import ExactReadings, Objective
from kmtoolkit._reconstruct.prepared import Prepared
from kmtoolkit._reconstruct.priors import Priors, Quadratic
from kmtoolkit._reconstruct.ridge import across_ridge, may_be_faked, ridge_error
from kmtoolkit._reconstruct.search import Posterior, Search
from kmtoolkit._reconstruct.start import linear_through_sensor, regressed
from kmtoolkit._support.checks import Floats

# A sensor is seen if it raises the log-likelihood by this much, which is 2.5 standard errors.
_SEEN = 3.0
# The p-value above which the filter's predictions leave no memory to speak of.
_PREDICTIONS_HOLD = 0.01
# Between two peaks, the one with a sensor needs this much more log evidence.
_LEAD = 1.0
# The most by which the filter's log density of an exact reading should fall short, on average.
_FILTER_ERROR = 0.01
# Beyond this work for one evaluation of the filter, a second climb would take minutes.
_MOST_WORK = 60


@dataclass(frozen=True)
class Found:
    """The posterior, and how it came about.

    `memory_explained` says that a sensor was fitted, and that the filter's predictions then hold.
    """

    posterior: Posterior
    loglik: float
    evidence: float
    wells_forgotten: bool
    memory_explained: bool = False


class Stages:
    """Finds the curves of a prepared series. `tick` is called after each step."""

    def __init__(self, prepared: Prepared, tick: Callable[[], object]) -> None:
        self.prepared, self.tick = prepared, tick

    def find(self, blurred: bool) -> Found:
        """`blurred` says that the diagnosis has seen a sensor already."""
        prepared = self.prepared
        declared, unknown = prepared.series.sensor, prepared.sensor_terms.size
        if declared.noise or declared.exposure or prepared.rounded or (unknown and blurred):
            return self._through_sensor()
        search = self._exact_search()
        top = search.peak()
        return self._with_any_sensor(search, top) if unknown else self._as_exact(search, top)

    def _exact_search(self) -> Search:
        prepared = self.prepared
        model = prepared.model(prepared.typical_diffusion(), prepared.linear.rate)
        exact = [ExactReadings(model, t, prepared.rate) for t in (prepared.data, prepared.sketch)]
        return self._search(Priors(model), exact, [prepared.linear.within(model)])

    def _as_exact(self, search: Search, top: Iterate, wider: Quadratic | None = None) -> Found:
        found = self._finished(search, top, wider)
        dynamics = search.model.dynamics(found.posterior.theta)
        return replace(found, loglik=Likelihood(dynamics, self.prepared.full, FINAL).loglik)

    def _with_any_sensor(self, search: Search, top: Iterate) -> Found:
        """A sensor too faint to see may still be there. It widens the bands but moves no curve."""
        priors = search.priors
        short, whole = self._filters(search.model)[::-1]
        point = whole(top.point.theta)
        count = whole.readings.count
        shortfall = top.point.loglik / self.prepared.data.count - point.loglik / count
        if not shortfall < _FILTER_ERROR + _SEEN / count:
            # The readings are sharper than the filter's cells, as where they pile up at a wall.
            # A sensor would have blurred that.
            return self._as_exact(search, top)
        wider = with_sensor_slopes(top.at, priors.factor(priors.roomy), short, whole, point)
        exact = self._as_exact(search, top, wider)
        if search.promise(top, wider) > _SEEN:
            rival = self._through_sensor(priors, top.point.theta)
        elif self._has_other_end(search.model, top.point.theta):
            rival = self._other_end(self._filter_search(priors, []), top)
        else:
            return exact
        # The two must be compared by one likelihood.
        evidence = search.climb.judge(top.prior, point, wider).evidence
        return _contest(replace(exact, evidence=evidence + _LEAD), rival)

    def _filters(self, model: Model) -> list[ThroughSensor]:
        return [
            ThroughSensor(model, r) for r in (self.prepared.readings, self.prepared.few_readings)
        ]

    def _through_sensor(self, priors: Priors | None = None, *starts: Floats) -> Found:
        """Climb the filter's likelihood, in a model of its own unless `priors` bring one."""
        prepared = self.prepared
        linear, sensor = linear_through_sensor(
            prepared.few_readings, prepared.sensor_terms, prepared.linear, prepared.rate
        )
        priors = priors or Priors(prepared.model(linear.noise, linear.rate))
        first = linear.within(priors.model)
        first[priors.model.sensor] = sensor
        search = self._filter_search(priors, [first, *starts])
        top = search.peak()
        found = self._as_blurred(search, top)
        if self._has_other_end(search.model, top.point.theta):
            return _contest(found, self._other_end(search, top))
        return found

    def _filter_search(self, priors: Priors, starts: list[Floats]) -> Search:
        return self._search(priors, self._filters(priors.model), starts)

    def _has_other_end(self, model: Model, theta: Floats) -> bool:
        """Whether to look for a second peak. If not, the bands still span the ridge."""
        values = self.prepared.values
        if not may_be_faked(model, theta, values):
            return False
        there = self._filters(model)[1].likelihood(across_ridge(model, theta, values))
        return there.work < _MOST_WORK

    def _other_end(self, search: Search, top: Iterate) -> Found:
        """The likelihood may have a second peak, with a sensor of the same net effect."""
        start = across_ridge(search.model, top.point.theta, self.prepared.values)
        moderate = search.priors.moderate._replace(powers=top.prior.powers)
        return self._as_blurred(search, search.climb.choosing(moderate, start, moderate))

    def _as_blurred(self, search: Search, top: Iterate) -> Found:
        found, whole = self._finished(search, top), self._filters(search.model)[0]
        theta = found.posterior.theta
        explained = whole.goodness(theta) > _PREDICTIONS_HOLD
        return replace(found, loglik=whole(theta).loglik, memory_explained=explained)

    def _search(
        self, priors: Priors, objectives: Sequence[Objective], starts: list[Floats]
    ) -> Search:
        sketch, rate = self.prepared.sketch, self.prepared.rate
        whole, rough = (Climb(priors, each, sketch.x0, self.tick) for each in objectives)
        return Search(whole, rough, lambda prior: [*starts, regressed(priors, prior, sketch, rate)])

    def _finished(self, search: Search, top: Iterate, wider: Quadratic | None = None) -> Found:
        """The posterior, with the doubts that no quadratic shows."""
        model, posterior = search.model, search.posterior(top, wider)
        if forgotten := wells_forgotten(model, posterior.theta, self.prepared.data):
            # The evidence favours simple curves where the data are silent, but the bands must not.
            posterior = posterior.widened(search.roomy_doubt(top, posterior.theta))
        change = ridge_error(model, posterior.theta, posterior.covariance, self.prepared.values)
        posterior = posterior.widened(np.outer(change, change))
        return Found(posterior, top.point.loglik, top.evidence, forgotten)


def _contest(first: Found, second: Found) -> Found:
    """The peak with more evidence, with bands that reach the other while that keeps a chance."""
    winner = max(first, second, key=lambda found: found.evidence)
    chance = expit(-abs(first.evidence - second.evidence))
    gap = first.posterior.theta - second.posterior.theta
    return replace(winner, posterior=winner.posterior.widened(np.sqrt(chance) * np.outer(gap, gap)))
