"""The objective for readings that came through a sensor, and the test of whether they did."""

from dataclasses import dataclass, replace

import numpy as np

from kmtoolkit._fit.objective import Evaluation
from kmtoolkit._fit.residuals import filter_predictions, goodness_of_fit
from kmtoolkit._likelihood.filter import FilterLikelihood
from kmtoolkit._likelihood.observations import TESTED
from kmtoolkit._likelihood.readings import Readings
from kmtoolkit._reconstruct.model import Model
from kmtoolkit._reconstruct.objective import DIFFERENCE, trusted
from kmtoolkit._reconstruct.priors import Quadratic
from kmtoolkit._support.checks import Floats


@dataclass(frozen=True)
class ThroughSensor:
    """The filter's likelihood of the readings, with the sensor's coefficients after the curves'."""

    model: Model
    readings: Readings

    def likelihood(self, theta: Floats) -> FilterLikelihood:
        blur = self.model.sensor_terms.blur(theta[self.model.sensor])
        with np.errstate(all="ignore"):
            return FilterLikelihood(self.model.dynamics(theta), self.readings, blur)

    def __call__(self, theta: Floats) -> Evaluation:
        model, sensor, here = self.model, self.model.sensor_terms, self.likelihood(theta)

        def nearby(other: Floats) -> Floats:
            own = other[model.sensor]
            if np.any((own < 0) | (own > sensor.largest)):
                return np.full(len(here.values), -np.inf)
            return here.nearby(model.dynamics(other), sensor.blur(own))

        return Evaluation(theta, here.values, here.weights, nearby, here.error, threaded=True)

    def goodness(self, theta: Floats) -> float:
        """The p-value of the tests that a fit makes of its predictions."""
        tested = replace(self, readings=self.readings.shortened(TESTED)).likelihood(theta)
        return goodness_of_fit(filter_predictions(tested)).p

    def quadratic(self, point: Evaluation, directions: Floats) -> Quadratic:
        scores = point.scores(directions, DIFFERENCE)
        gradient = directions @ scores.sum(axis=0)
        scores *= _trust(point)[:, None]
        return Quadratic(point.theta, gradient, directions @ (scores.T @ scores) @ directions.T)


def _trust(point: Evaluation) -> Floats:
    return trusted(np.median(point.values[point.values != 0]) - point.values)


def with_sensor_slopes(
    exact: Quadratic,
    prior_factor: Floats,
    short: ThroughSensor,
    whole: ThroughSensor,
    point: Evaluation,
) -> Quadratic:
    """Extend the quadratic of exact readings to a faint sensor. `point` is `whole` at its theta.

    Most of what a faint sensor does to the readings, other curves would do as well. A `short`
    record shows which curves those are, and what is left is then measured on the `whole` one.
    """
    model, few = short.model, short(point.theta)
    curves, own = slice(model.sensor.start), model.sensor
    scores = few.scores(np.eye(model.size), DIFFERENCE) * _trust(few)[:, None]
    # The regression is penalised as the curves are, but as if the record were the whole one.
    share = short.readings.count / whole.readings.count
    root = prior_factor[curves, curves] / np.sqrt(share)
    design = scores[:, curves] @ root
    normal = design.T @ design + np.eye(len(root))
    mimics = root @ np.linalg.solve(normal, design.T @ scores[:, own])
    leftovers = np.vstack([-mimics, np.eye(model.sensor_terms.size)])
    sizes = np.linalg.norm(leftovers, axis=0)
    left = point.scores(leftovers / sizes, DIFFERENCE) * sizes
    gradient = left.sum(axis=0)
    left *= _trust(point)[:, None]
    # A step of the sensor is a step along its leftover, and one of the curves that mimic it.
    to_curves = np.hstack([np.eye(len(root)), mimics])
    information = to_curves.T @ exact.information[curves, curves] @ to_curves
    information[own, own] += left.T @ left
    slopes = exact.gradient[curves] @ to_curves
    slopes[own] += gradient
    return Quadratic(point.theta, slopes, information)
