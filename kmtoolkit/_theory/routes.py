"""The public entry to the theory: checks the request, and picks the route that answers it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmtoolkit._coefficients import Coefficients, Moments
from kmtoolkit._process import Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._series.sensor import Sensor, as_sensor
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
from kmtoolkit._theory.adjoint import MAX_TERMS, series_moments
from kmtoolkit._theory.answer import Answer
from kmtoolkit._theory.backward import TOLERANCE, numerical_moments
from kmtoolkit._theory.binomial import shifted_moment
from kmtoolkit._theory.flow import deterministic_moments, weak_noise_moments
from kmtoolkit._theory.hierarchy import closed_hierarchy, exact_moments
from kmtoolkit._theory.landscape import has_noise
from kmtoolkit._theory.readings import reading_moments
from kmtoolkit._theory.stationary import stationary
from kmtoolkit._theory.supplied import supplied_moments

METHODS = (
    "auto",
    "exact",
    "numerical",
    "weak_noise",
    "series",
    "deterministic",
    "independent",
    "intrinsic",
)
MAX_POINTS = 10**7
MAX_READINGS = 10**5
_TOLERANCES = (1e-9, 1e-2)


def coefficients(
    process: Process | str,
    x0: ArrayLike,
    tau: float | None = None,
    orders: int | Iterable[int] = (1, 2),
    method: str = "auto",
    *,
    terms: int = 8,
    sensor: Sensor | None = None,
    tolerance: float = TOLERANCE,
) -> Coefficients:
    """Compute the finite-time coefficients ``D~k = <(x(tau) - x0)^k> / (k! tau)`` (Eq. 4).

    Parameters
    ----------
    process
        A `Process`, or the name of an installed one.
    x0
        Starting points in the domain, of any shape. NaN gives NaN.
    tau
        The interval. Only ``method="intrinsic"`` does without it.
    orders
        The values of k, up to 32.
    method
        ``"auto"`` gives the true values, never an expansion: by ``"exact"``, the moment
        hierarchy, where that closes, and by ``"numerical"``, the backward equation, elsewhere.
        The expansions are ``"weak_noise"`` (first order in D2) and ``"series"`` (Eq. 11). The
        limits are ``"deterministic"`` (Eq. 13), ``"independent"`` (Eq. 7) and ``"intrinsic"``
        (Eq. 1).
    terms
        The highest power of tau in the moments' series, for ``method="series"``.
    sensor
        A `Sensor` with both parts declared. The result is then what `km.estimate` finds in a long
        record of its readings, and `x0` is the first reading of each pair. An exposure of
        ``"interval"`` means `tau`.
    tolerance
        The relative error that the numerical route aims for, from 1e-9 to 1e-2. A looser one is
        quicker, and 1e-3 is enough for a plot.

    Returns
    -------
    Coefficients
        A moment that does not exist is inf, and ``problems`` says why.

    Examples
    --------
    >>> c = km.coefficients("feller", [5.0, 10.0, 15.0], tau=5, orders=(1, 2, 4))
    >>> c[2]
    """
    p, wanted = resolve(process), checks.orders(orders)
    method = checks.choice("method", method, METHODS)
    if not _TOLERANCES[0] <= checks.number("tolerance", tolerance) <= _TOLERANCES[1]:
        raise InputError(f"tolerance must lie between 1e-9 and 1e-2, not {tolerance!r}.")
    sensor = as_sensor(sensor, Sensor())
    if not sensor.exact:
        return _through(sensor, p, x0, _interval(tau), wanted, method, tolerance)
    points, valid = _starting_points(p, x0)
    if method == "intrinsic":
        interval = 0.0 if tau is None or np.array_equal(tau, 0) else checks.positive("tau", tau)
        values = {k: np.where(valid, p.evaluate(p.intrinsic(k), points), np.nan) for k in wanted}
        return Coefficients(points, interval, values, method)
    interval = _interval(tau)
    terms = checks.whole("terms", terms, 1, MAX_TERMS)
    answer = _answer(
        p, points[valid], interval, wanted, method, terms, centred=True, tolerance=tolerance
    )
    return _package(Coefficients, answer, points, valid, interval)


def _through(
    sensor: Sensor,
    p: Process,
    x0: ArrayLike,
    tau: float,
    orders: tuple[int, ...],
    method: str,
    tolerance: float,
) -> Coefficients:
    noise, exposure = sensor.noise, sensor.exposure_for(tau)
    if noise is None or exposure is None:
        raise InputError(
            f"{sensor!r} has an unknown part, so what it shows cannot be computed. Give numbers "
            "for both the noise and the exposure, or pass the sensor of a fit."
        )
    if method != "auto":
        raise InputError(
            f"method={method!r} describes the process itself, not its readings. Leave out either "
            "method or sensor."
        )
    # Noise carries readings out of the domain.
    points, valid = _points(x0, p.name, (-np.inf, np.inf) if noise else p.bounds, MAX_READINGS)

    def exact(starts: Floats, wanted: tuple[int, ...]) -> Answer:
        return _answer(p, starts, tau, wanted, "auto", 0, centred=True, tolerance=tolerance)

    if valid.any():
        answer = reading_moments(p, points[valid], tau, orders, noise, exposure, exact, tolerance)
    else:
        answer = exact(points[valid], orders)
    return _package(Coefficients, answer, points, valid, tau)


def moments(
    process: Process | str, x0: ArrayLike, tau: float, orders: int | Iterable[int] = (1, 2)
) -> Moments:
    """Compute the raw conditional moments: ``m[k]`` is ``<x(tau)^k>``, given x(0) = x0.

    The arguments, the routes and the result's attributes are those of `coefficients`.
    """
    p, wanted, interval = resolve(process), checks.orders(orders), _interval(tau)
    points, valid = _starting_points(p, x0)
    answer = _answer(p, points[valid], interval, wanted, "auto", 0, centred=False)
    return _package(Moments, answer, points, valid, interval)


def correlation(process: Process | str, tau: ArrayLike, x0: ArrayLike | None = None) -> Any:
    """Compute the raw two-time correlation ``<x(0) x(tau)>`` (Eq. 18).

    With `x0` it is conditional on x(0) = x0, and shaped ``tau.shape + x0.shape``. Without, it is
    the average in the steady state. `Stationary.autocorrelation` is the normalised form.
    """
    if x0 is None:
        steady = stationary(process)
        return steady.autocorrelation(tau) * steady.std**2 + steady.mean**2
    times, (points, _) = checks.reals("tau", tau), _starting_points(resolve(process), x0)
    means = [moments(process, points, t, 1)[1] if t else points for t in times.ravel().tolist()]
    return (points * np.reshape(means, times.shape + points.shape))[()]


def _interval(tau: Any) -> float:
    if tau is None or np.array_equal(tau, 0):
        raise InputError(
            f"tau must be above zero, not {tau!r}. For the limit tau -> 0 use method='intrinsic'."
        )
    return checks.positive("tau", tau)


def _points(
    x0: ArrayLike, name: str, bounds: tuple[float, float], most: int
) -> tuple[Floats, np.ndarray]:
    """The points as an array, and which of them are not NaN."""
    if isinstance(x0, np.ndarray):  # Before it is copied
        checks.whole("The size of x0", x0.size, 0, most)
    points, (low, high) = checks.reals("x0", x0), bounds
    checks.whole("The size of x0", points.size, 0, most)
    if (outside := (points < low) | (points > high) | np.isinf(points)).any():
        raise InputError(
            f"x0 = {points[outside].flat[0]:g} is outside the domain of {name!r}. "
            f"Choose finite values from {low:g} to {high:g}."
        )
    return points, ~np.isnan(points)


def _starting_points(p: Process, x0: ArrayLike) -> tuple[Floats, np.ndarray]:
    (points, valid), (low, high) = _points(x0, p.name, p.bounds, MAX_POINTS), p.bounds
    inside = (low < points) & (points < high)
    if (unsound := inside & ~(p.D2(points) >= 0)).any():
        raise InputError(
            f"D2 of {p.name!r} is negative or undefined at x0 = {points[unsound].flat[0]:g}. "
            "Choose other points, and give the process a domain= on which D2 >= 0."
        )
    return points, valid


def _answer(
    p: Process,
    x0: Floats,
    tau: float,
    orders: tuple[int, ...],
    method: str,
    terms: int,
    centred: bool,
    tolerance: float = TOLERANCE,
) -> Answer:
    closed = closed_hierarchy(p)
    if method == "auto":
        method = "exact" if closed else "numerical"
    if method == "numerical" and not has_noise(p) and not p.jumps:
        method = "deterministic"
    if method in ("series", "weak_noise"):
        p.refuse_jumps(f"method={method!r}")
    if not len(x0):
        return Answer(method, dict.fromkeys(orders, x0))
    match method:
        case "exact" if closed:
            rows = exact_moments(p, x0, tau, max(orders), centred)
            return Answer(method, *_overflow_named({k: rows[k] for k in orders}))
        case "exact":
            return Answer(method, supplied_moments(p, x0, tau, orders))
        case "numerical":
            return _numerical(p, x0, tau, orders, centred, tolerance)
        case "series":
            values, last, problems = series_moments(p, x0, tau, orders, terms)
            return Answer(method, values, problems, last)
        case "weak_noise":
            return Answer(method, *weak_noise_moments(p, x0, tau, orders))
        case "deterministic" if not centred:
            shift, problems = deterministic_moments(p, x0, tau, (1,))
            return Answer(method, {k: (x0 + shift[1]) ** k for k in orders}, problems)
        case "deterministic":
            return Answer(method, *deterministic_moments(p, x0, tau, orders))
    return _independent(p, x0, orders)


def _overflow_named(values: dict[int, Floats]) -> tuple[dict[int, Floats], list[str]]:
    lost = [k for k, row in values.items() if not np.isfinite(row).all()]
    for k in lost:
        values[k] = np.where(np.isnan(values[k]), np.inf, values[k])
    return values, [
        f"The moment of order {k} has grown past the largest floating-point number. "
        "Use a shorter tau."
        for k in lost
    ]


def _independent(p: Process, x0: Floats, orders: tuple[int, ...]) -> Answer:
    """Eq. 7, expanded about the mean so that a large offset costs no digits."""
    steady = stationary(p)
    centre = steady.mean if math.isfinite(steady.mean) else float(steady.quantile(0.5))
    central = [steady.moment(j, centre) for j in range(max(orders) + 1)]
    values: dict[int, np.ndarray] = {
        k: shifted_moment(central, centre - x0, k)
        if math.isfinite(central[k])
        else np.full(len(x0), central[k])
        for k in orders
    }
    return Answer("independent", values, list(steady.missing_moments(orders)))


def _numerical(
    p: Process, x0: Floats, tau: float, orders: tuple[int, ...], centred: bool, tolerance: float
) -> Answer:
    distinct, back = np.unique(x0, return_inverse=True)
    values, errors, problems = numerical_moments(p, distinct, tau, orders, centred, tolerance)
    values, errors = ({k: row[back] for k, row in rows.items()} for rows in (values, errors))
    return Answer("numerical", values, problems, errors)


def _package[T: Coefficients](
    kind: type[T], answer: Answer, points: Floats, valid: np.ndarray, tau: float
) -> T:
    def spread(rows: dict[int, Floats]) -> dict[int, Floats]:
        result = {k: np.full(points.shape, np.nan) for k in rows}
        for k, row in rows.items():
            result[k][valid] = row if kind is Moments else row / (math.factorial(k) * tau)
        return result

    errors = None if answer.errors is None else spread(answer.errors)
    return kind(points, tau, spread(answer.values), answer.method, tuple(answer.problems), errors)
