"""The public entry to the theory: checks the request, and picks the route that answers it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmtoolkit._coefficients import Coefficients, Moments
from kmtoolkit._process import Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError, NotAvailable
from kmtoolkit._theory.adjoint import MAX_TERMS, series_moments
from kmtoolkit._theory.backward import TOLERANCE, numerical_moments
from kmtoolkit._theory.binomial import shifted_moment
from kmtoolkit._theory.flow import deterministic_moments, weak_noise_moments
from kmtoolkit._theory.hierarchy import closed_hierarchy, exact_moments
from kmtoolkit._theory.landscape import has_noise
from kmtoolkit._theory.reach import reach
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
_FORGOTTEN = 40  # After so many relaxation times, the memory of the start is below rounding.


@dataclass(frozen=True)
class _Answer:
    """Moments by order, at the valid starting points."""

    method: str
    values: dict[int, Floats]
    problems: list[str] = field(default_factory=list)
    errors: dict[int, Floats] | None = None


def coefficients(
    process: Process | str,
    x0: ArrayLike,
    tau: float | None = None,
    orders: int | Iterable[int] = (1, 2),
    method: str = "auto",
    *,
    terms: int = 8,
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
    points, valid = _starting_points(p, x0)
    if method == "intrinsic":
        interval = 0.0 if tau is None or np.array_equal(tau, 0) else checks.positive("tau", tau)
        values = {k: np.where(valid, p.evaluate(p.intrinsic(k), points), np.nan) for k in wanted}
        return Coefficients(points, interval, values, method)
    interval = _interval(tau)
    terms = checks.whole("terms", terms, 1, MAX_TERMS)
    answer = _answer(p, points[valid], interval, wanted, method, terms, centred=True)
    divisors = {k: math.factorial(k) * interval for k in wanted}
    return _package(Coefficients, answer, points, valid, interval, divisors)


def moments(
    process: Process | str, x0: ArrayLike, tau: float, orders: int | Iterable[int] = (1, 2)
) -> Moments:
    """Compute the raw conditional moments: ``m[k]`` is ``<x(tau)^k>``, given x(0) = x0.

    The arguments, the routes and the result's attributes are those of `coefficients`.
    """
    p, wanted, interval = resolve(process), checks.orders(orders), _interval(tau)
    points, valid = _starting_points(p, x0)
    answer = _answer(p, points[valid], interval, wanted, "auto", 0, centred=False)
    return _package(Moments, answer, points, valid, interval, dict.fromkeys(wanted, 1.0))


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


def _starting_points(p: Process, x0: ArrayLike) -> tuple[Floats, np.ndarray]:
    if isinstance(x0, np.ndarray):
        checks.whole("The size of x0", x0.size, 0, MAX_POINTS)
    points, (low, high) = checks.reals("x0", x0), p.bounds
    if (outside := (points < low) | (points > high) | np.isinf(points)).any():
        raise InputError(
            f"x0 = {points[outside].flat[0]:g} is outside the domain of {p.name!r}. "
            f"Choose finite values from {low:g} to {high:g}."
        )
    valid = ~np.isnan(points)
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
) -> _Answer:
    closed = closed_hierarchy(p)
    if method == "auto":
        method = "exact" if closed else "numerical"
    if method == "numerical" and not has_noise(p) and not p.jumps:
        method = "deterministic"
    if method in ("series", "weak_noise"):
        p.refuse_jumps(f"method={method!r}")
    if not len(x0):
        return _Answer(method, dict.fromkeys(orders, x0))
    match method:
        case "exact" if closed:
            rows = exact_moments(p, x0, tau, max(orders), centred)
            return _Answer(method, *_overflow_named({k: rows[k] for k in orders}))
        case "exact":
            return _Answer(method, supplied_moments(p, x0, tau, orders))
        case "numerical":
            return _numerical(p, x0, tau, orders, centred)
        case "series":
            values, last, problems = series_moments(p, x0, tau, orders, terms)
            return _Answer(method, values, problems, last)
        case "weak_noise":
            return _Answer(method, *weak_noise_moments(p, x0, tau, orders))
        case "deterministic" if not centred:
            shift, problems = deterministic_moments(p, x0, tau, (1,))
            return _Answer(method, {k: (x0 + shift[1]) ** k for k in orders}, problems)
        case "deterministic":
            return _Answer(method, *deterministic_moments(p, x0, tau, orders))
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


def _independent(p: Process, x0: Floats, orders: tuple[int, ...]) -> _Answer:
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
    return _Answer("independent", values, list(steady.missing_moments(orders)))


def _numerical(
    p: Process, x0: Floats, tau: float, orders: tuple[int, ...], centred: bool
) -> _Answer:
    distinct, back = np.unique(x0, return_inverse=True)

    def at(time: float) -> _Answer:
        values, errors, problems = numerical_moments(p, distinct, time, orders, centred)
        values, errors = ({k: row[back] for k, row in rows.items()} for rows in (values, errors))
        return _Answer("numerical", values, problems, errors)

    # Rounding grows with tau, but the moments stop changing once the start is forgotten.
    settled = _settling_time(p, distinct, tau)
    if tau > 2 * settled:
        early, late = at(settled), at(2 * settled)
        if all(
            np.allclose(early.values[k], row, TOLERANCE, 1e-9 * np.nanmax(np.abs(row), initial=0))
            for k, row in late.values.items()
            if np.isfinite(row).all()
        ):
            return late
    return at(tau)


def _settling_time(p: Process, x0: Floats, tau: float) -> float:
    """When the start is forgotten; inf if tau is plainly too short for that to be worth finding."""
    ways = reach(p._as_diffusion, x0[0], 0, tau), reach(p._as_diffusion, x0[-1], 1, tau)
    span = x0[-1] - x0[0] + ways[0].typical + ways[1].typical
    middle = (x0[0] - ways[0].typical + x0[-1] + ways[1].typical) / 2
    if not p.D2(middle) * tau > 100 * span**2:
        return math.inf
    try:
        return _FORGOTTEN * stationary(p).relaxation_time
    except NotAvailable:
        return math.inf


def _package(
    kind: type[Any],
    answer: _Answer,
    points: Floats,
    valid: np.ndarray,
    tau: float,
    divisors: dict[int, float],
) -> Any:
    def spread(rows: dict[int, Floats]) -> dict[int, Floats]:
        result = {k: np.full(points.shape, np.nan) for k in divisors}
        for k, divisor in divisors.items():
            result[k][valid] = rows[k] / divisor
        return result

    errors = None if answer.errors is None else spread(answer.errors)
    return kind(points, tau, spread(answer.values), answer.method, tuple(answer.problems), errors)
