"""Finds the maximum for readings that came through a sensor, starting from that for exact ones."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmtoolkit._fit import sensor_notes
from kmtoolkit._fit.estimate import Estimate
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.independence import MUCH_FASTER, SpeedProfile
from kmtoolkit._fit.optimise import FisherScoring, Maximum
from kmtoolkit._fit.residuals import filter_predictions, goodness_of_fit
from kmtoolkit._fit.ridge import ridge_from
from kmtoolkit._fit.scaling import DataScale
from kmtoolkit._fit.search import maximum_likelihood, roughness
from kmtoolkit._fit.sensor import FilterObjective, SensorFamily
from kmtoolkit._fit.suitability import inside_domain, require_explained
from kmtoolkit._fit.uncertainty import MEMORY_NEEDED
from kmtoolkit._likelihood.observations import TESTED, Observations
from kmtoolkit._series import Sensor, Series
from kmtoolkit._support.checks import Floats

# The search begins on so many readings, and goes on to ever more by this factor.
_FIRST_READINGS, _GROWTH = 10_000, 16
# A part of the record has done its work when it is this near its top, in log-likelihood.
_NEAR_ENOUGH = 4.0
# The filter is dear, so a climb ends within a fifteenth of a standard error of the top.
_TOLERANCE = 2e-3
# On the whole of a long record, so small a gain is taken in one last step.
_LAST_STEP = 8.0
# No earlier reading says anything about x at the last.
_REMEMBERED = 2000
# Noise makes a process look faster, and averaging slower: by up to 3/2. These undo that.
_SLOWER: Floats = 1.6 ** np.arange(1.0, 20)
_FASTER: Floats = 1 / np.array([1.07, 1.2, 1.5])
# Near a wall one reading can rule the slope by the noise at zero, and stop a climb that starts
# there. So the first guess has this share of the longest exposure.
_FIRST_EXPOSURE = 0.003
# A numerical plan that errs by this much log-likelihood has been outgrown.
_OUTGROWN = 0.5
# The exposure and the noise are fitted apart if that gains so much: two standard errors.
_WORTH_A_PARAMETER = 2.0
# The filter's usual errors cost far less log-likelihood than this for each reading.
_FILTER_LOSS = 1e-4
# Rounding whose variance is below this share of the steps' changes no result.
_FINE_ROUNDING = 1e-4
# With noise, D2 may vanish among the readings. A change of it then counts against this share of
# its mean.
_LEAST_DIFFUSION = 0.2


def needs_filter(observations: Observations) -> bool:
    """Whether the readings may differ from the process, by their sensor or by rounding."""
    if not observations.series.sensor.exact:
        return True
    steps = observations.consecutive
    variance = observations.rounding**2 / 12
    return bool(variance > _FINE_ROUNDING * np.mean((steps.x1 - steps.x0) ** 2))


def through_sensor(family: Family, observations: Observations) -> Estimate:
    """The estimate that allows for the series' sensor, and fits its unknown parts."""
    series, readings = observations.series, observations.readings
    inside = inside_domain(family, observations)
    exact = maximum_likelihood(family, inside)
    sensors = SensorFamily.of(series, readings)
    if family.process.jumps:
        # Averaging splits a jump over two steps, so it is nothing like a negative noise.
        sensors = replace(sensors, least_net=0.0)
    guide = exact
    if not series.dt and _forgetful(exact):
        # Noise between two readings that come close together makes any process look forgetful.
        evenly = Series(inside.series.runs, dt=sensors.interval, period=series.period, missing=())
        guide = maximum_likelihood(family, Observations(evenly))
    if sensors.extras() and _forgetful(guide):
        if sensors.variance is None:
            require_explained(family, observations, noise=0.0)
            return _without_memory(exact, sensors, observations)
        sensors = replace(sensors, exposure=0.0)

    objective = FilterObjective.of(family, sensors, readings)
    scale = _scale_for_noise(exact.maximum.coordinates.scale)
    top = _climb(objective, scale, _start(guide.maximum, objective))
    extra_errors = None
    if sensors.by_net_effect and objective.blur(top.theta).exposure < 0.999 * sensors.longest:
        longest = FilterObjective.of(family, sensors.with_longest_exposure(), readings)
        if ridge := ridge_from(top, objective, longest):
            extra_errors = np.append(ridge.error[:-2], 0.0)[:, None]
        if ridge and ridge.heights.max() > _WORTH_A_PARAMETER:
            both = FilterObjective.of(family, sensors.with_both_free(), readings)
            higher = _climb(both, scale, both.family.within_extras(ridge.highest))
            if higher.loglik > top.loglik + _WORTH_A_PARAMETER:
                objective, top, extra_errors = both, higher, None
    require_explained(family, observations, np.sqrt(objective.blur(top.theta).variance))
    found = _estimate(objective, top, scale, series.sensor)
    found = replace(found, extra_errors=extra_errors)
    as_exact = exact if inside is observations else None
    if as_exact and sensors.by_net_effect and _fits_better(as_exact, found, observations):
        found = _with_errors_for_unseen_sensor(as_exact, top)
        return replace(found, notes=(*found.notes, sensor_notes.NONE_SEEN))
    return replace(found, notes=tuple(sensor_notes.notes(found, as_exact, observations)))


def _fits_better(exact: Estimate, found: Estimate, observations: Observations) -> bool:
    """The filter covers exact readings, so it loses only by its own error at a crowded wall."""
    count = observations.count
    comparable = observations.readings.count == count and not observations.rounding
    return comparable and exact.loglik > found.loglik + _WORTH_A_PARAMETER + _FILTER_LOSS * count


def _with_errors_for_unseen_sensor(exact: Estimate, top: Maximum) -> Estimate:
    """Add what one standard error of the sensor's first parameter does to the others."""
    first = len(exact.maximum.theta)
    covariances = top.covariance[:, first]
    return replace(exact, extra_errors=covariances[:first, None] / np.sqrt(covariances[first]))


def _forgetful(estimate: Estimate) -> bool:
    return abs(2 * SpeedProfile(estimate).loss(MUCH_FASTER)) < MEMORY_NEEDED


def _without_memory(exact: Estimate, sensors: SensorFamily, observations: Observations) -> Estimate:
    """Readings that forget one another at once cannot show how much of their spread is noise."""
    loglik = exact.loglik
    if observations.readings.count != observations.count:
        # Candidates are compared on the same terms, and the filter has those across gaps too.
        none = replace(sensors, variance=0.0, exposure=0.0, by_net_effect=False)
        objective = FilterObjective(exact.maximum.family, none, observations.readings)
        loglik = objective(exact.maximum.theta).loglik
    problems = (*exact.problems, sensor_notes.ALL_NOISE)
    return replace(exact, loglik=loglik, sensor=observations.series.sensor, problems=problems)


def _scale_for_noise(scale: DataScale) -> DataScale:
    """Noisy readings may lie where the process cannot, so D2 need not be positive at them all."""
    scale = copy.copy(scale)
    scale.extremes, scale.least_diffusion = np.zeros(0), _LEAST_DIFFUSION
    return scale


def _start(exact: Maximum, objective: FilterObjective) -> Floats:
    """The best of the exact fit's slower and faster versions, each with the sensor it calls for."""
    short, sensors = objective.shortened(_FIRST_READINGS), objective.sensors
    # Only noise takes a reading outside the domain, and seldom by over twice its size.
    beyond = objective.readings.extent.beyond(objective.family.walls)
    first_net = (beyond / 2) ** 2 if beyond > 0 else -_FIRST_EXPOSURE * sensors.deficit

    def versions(factors: Floats) -> Iterator[Floats]:
        for factor in factors:
            # This keeps the correlation of neighbours as it is.
            net = sensors.spread * (1 - sensors.correlation ** (1 - 1 / factor))
            yield np.append(exact.coordinates.slowed(factor), sensors.near(net))

    best = first = short(np.append(exact.theta, sensors.near(first_net)))
    for factors in (_SLOWER, _FASTER):
        for theta in filter(short.family.allows, versions(factors)):
            if not (trial := short(theta)).loglik > best.loglik:
                break
            best = trial
        if best is not first:
            break
    return best.theta


def _climb(objective: FilterObjective, scale: DataScale, theta: Floats) -> Maximum:
    """Climb on ever more of the readings. The curvature is the outer product of the scores."""
    count, most = len(objective.readings), _FIRST_READINGS
    while 2 * most <= count:
        short = objective.shortened(most)
        theta = FisherScoring(short.family, short, scale).climb(short(theta), _NEAR_ENOUGH).theta
        most *= _GROWTH
    scoring = FisherScoring(objective.family, objective, scale)
    here = objective(theta)
    for _ in range(2):
        if count < 2 * _FIRST_READINGS:
            top = scoring.climb(here, _TOLERANCE)
        else:
            top = scoring.climb_briefly(here, _LAST_STEP)
        # Short steps keep the plan, even if they cross from averaging to noise.
        here = objective(top.theta)
        if not _OUTGROWN < abs(here.loglik - top.loglik) < np.inf:
            break
    return top


def _estimate(
    objective: FilterObjective, top: Maximum, scale: DataScale, declared: Sensor
) -> Estimate:
    tested = objective.shortened(TESTED).likelihood(top.theta)
    predictions = filter_predictions(tested)
    long = len(objective.readings) >= 2 * _FIRST_READINGS
    # For a true model on a long record the scores give the curvature, at a fraction of the cost.
    # With jumps they must: differences would reach past a whole exposure, where it has a kink.
    if top.family.process.jumps and objective.blur(top.theta).exposure > 0:
        top = replace(top, curvature=top.information)
    elif not long or goodness_of_fit(predictions).rejected:
        top = FisherScoring(objective.family, objective, scale).with_hessian(top)
    blur = objective.blur(top.theta)
    exposure = min(blur.exposure, objective.sensors.longest)
    whole_intervals = blur.exposure == np.inf
    latest = replace(objective, readings=objective.readings.latest(_REMEMBERED))
    mean, variance = latest.likelihood(top.theta).last_state()
    return Estimate(
        maximum=top,
        objective=objective,
        in_order=objective,
        loglik=top.loglik,
        method="exact" if tested.exact else "numerical",
        predict=lambda: predictions,
        sensor=Sensor(
            np.sqrt(blur.variance) if declared.noise is None else declared.noise,
            "interval" if whole_intervals else exposure,
        ),
        last_state=(mean, np.sqrt(variance)),
        problems=roughness(top.evaluation),
    )
