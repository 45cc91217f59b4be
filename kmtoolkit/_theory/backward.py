"""Conditional moments of any process, with the domain, mesh and time step chosen and checked."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.special import factorial

from kmtoolkit._process import Process
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable
from kmtoolkit._theory import mesh
from kmtoolkit._theory.binomial import shifted_moment
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.domain import Domain, both_ways, diverges
from kmtoolkit._theory.elements import solve
from kmtoolkit._theory.long_times import long_time_moments
from kmtoolkit._theory.operators import CHECK_DEGREE, DEGREE, MOST_DENSE_ELEMENTS
from kmtoolkit._theory.panels import Piecewise
from kmtoolkit._theory.stationary import stationary

TOLERANCE = 1e-6
_USELESS = 1e-3  # Past this relative error a value is withheld.
_HOPELESS = 0.1  # Past this one, rounding is to blame more often than the mesh.
_BUDGET = 200_000  # Elements times steps times orders: about a second.
_FULL_MATRIX_COST = 3
_FIRST_STEPS = 8
_FIRST_ROUGHNESS, _LEAST_ROUGHNESS = 0.3, 1e-4  # An element's last terms, against the tolerance.
_HEAVY_TAIL = 300  # A domain this many times wider than the paths' range has a heavy tail.
_LONG = 100  # A tau is long if noise could cross the paths' range, or relax, so many times in it.
_FORGOTTEN = 80  # After so many relaxation times, no start is remembered.


def numerical_moments(
    p: Process, x0: Floats, tau: float, orders: tuple[int, ...], centred: bool, tolerance: float
) -> tuple[dict[int, Floats], dict[int, Floats], list[str]]:
    """Return <(x - x0)^k> (or <x^k>), its error, and the problems met, for sorted `x0`."""
    # A path that starts on an end that it cannot leave stays there.
    held = ("exit",) if p.jumps else ("exit", "natural")
    stuck = [
        int(start == end.position and end.kind in held)
        for start, end in zip(x0[[0, -1]], boundaries(p), strict=True)
    ]
    values = {k: np.zeros(len(x0)) if centred else x0**k for k in orders}
    errors = {k: np.zeros(len(x0)) for k in orders}
    problems: list[str] = []
    useless = max(_USELESS, 10 * tolerance)
    jobs: dict[tuple[int, int], list[int]] = {}
    for k in orders:
        # The moment is finite, or has a plateau, on x0[first:last].
        first, last = (_divergent_count(p, x0, tau, k, side) for side in (0, 1))
        values[k][:first] = (-1) ** k * np.inf
        values[k][len(x0) - last :] = np.inf
        problems += _divergence(p, k, min(first + last, len(x0)), len(x0))
        first, last = max(first, stuck[0]), max(last, stuck[1])
        if first + last < len(x0):
            jobs.setdefault((first, len(x0) - last), []).append(k)
    for (first, last), group in jobs.items():
        with np.errstate(all="ignore"):
            found, change, relative = _best(p, x0[first:last], tau, max(group), centred, tolerance)
        for k in group:
            values[k][first:last] = np.where(relative[k] < useless, found[k], np.nan)
            errors[k][first:last] = change[k]
            if failed := np.count_nonzero(~(relative[k] <= tolerance)):
                problems.append(
                    f"The solver did not converge for order {k} at {failed} of {len(x0)} points: "
                    f"the relative error is up to {relative[k].max():.0e}, and values worse than "
                    f"{useless:g} are NaN. Try a narrower range of x0, a shorter tau, or "
                    "method='weak_noise' if the noise is very weak."
                )
    return values, errors, problems


def _divergent_count(p: Process, x0: Floats, tau: float, order: int, side: int) -> int:
    """How many of the points nearest one end have not even a plateau."""
    if not diverges(boundaries(p)[side], order):
        return 0

    def has_plateau(start: float) -> bool:
        ways = both_ways(p, np.array([start, start]), tau)
        return ways[side].has_plateau(order, max(way.typical for way in ways))

    inward = x0[::-1] if side else x0
    return 0 if has_plateau(inward[0]) else bisect_left(inward, True, key=has_plateau)


def _divergence(p: Process, order: int, infinite: int, total: int) -> list[str]:
    ends = [end for end in boundaries(p) if diverges(end, order)]
    if not ends:
        return []
    cause = (
        "paths can explode in a finite time"
        if ends[0].reachable
        else f"the density's tail falls only as |x|^-{ends[0].decay + 1:.4g}"
    )
    message = f"The moment of order {order} does not exist (it is infinite): {cause}."
    if infinite < total:
        where = f"At {total - infinite} of {total} points that" if infinite else "That"
        message += (
            f" {where} is too rare to be seen, so the value given is the plateau, which does not "
            "depend on a cut-off."
        )
    return [message]


def _floors(m: Floats, width: float) -> Floats:
    """Sizes below which an odd moment counts as zero, from m shaped (order, ...)."""
    k = np.arange(len(m)).reshape(-1, *[1] * (m.ndim - 1))
    spread = np.fmin(np.sqrt(np.abs(2 * m[2])), width) if len(m) > 2 else width / 3
    return 1e-4 * (k % 2) * spread**k / factorial(k) + 1e-300


def _roughness(values: Floats, terms: Floats, least: Floats, width: float) -> Floats:
    """For each element, the last Legendre terms against the size of the solution there.

    Nothing needs to be known finer than the `least` value that was asked for, by order.
    """
    inner = np.abs(values[..., 1:-1]).swapaxes(0, 1)
    size = inner.mean(axis=-1)
    size[::2] = np.maximum(inner[::2].min(axis=-1), 1e-6 * size[::2])
    size += _floors(size, width)
    size = np.fmax(size[: len(least)], least[:, None, None])
    last = np.abs(terms[..., -2:]).max(axis=-1).swapaxes(0, 1)
    return np.nan_to_num(last[: len(least)] / size, nan=1.0)[1:].max(axis=(0, 1))


def _best(p: Process, x0: Floats, tau: float, top: int, centred: bool, tolerance: float) -> Floats:
    """Values, errors and relative errors, by order and start, from the solver that suits tau."""
    ways = both_ways(p, x0[[0, -1]], tau)
    low, high = x0[0] - ways[0].typical, x0[-1] + ways[1].typical
    long = p._as_diffusion.D2((low + high) / 2) * tau > _LONG * (high - low) ** 2
    if long and p.jumps:
        # Rounding grows with tau, but the moments stop changing once the start is forgotten.
        with suppress(NotAvailable):
            tau = min(tau, _FORGOTTEN * stationary(p).relaxation_time)
    result = np.full((3, top + 1, len(x0)), np.inf)

    def failures(allowed: float = tolerance) -> np.ndarray:
        return np.flatnonzero(result[2, 1:].max(axis=0) > allowed)

    def attempt(solver: Callable[..., Floats], points: np.ndarray) -> None:
        if len(points):
            found, known = (
                solver(p, x0[points], tau, top, centred, tolerance)[:, : top + 1],
                result[..., points],
            )
            result[..., points] = np.where(found[2] <= known[2], found, known)

    if not long:
        attempt(_on_elements, failures())
    if not p.jumps and len(failures(_HOPELESS)):
        with suppress(NotAvailable):  # The chain needs a steady state.
            attempt(_on_a_chain, failures())
            if not len(failures(max(_USELESS, tolerance))):
                return result
    # Points that fail together may succeed in narrower groups, each with a mesh of its own.
    for groups in (1, 2, 4) if long else (2, 4):
        if len(x0) >= groups:
            for part in np.array_split(failures(), groups):
                attempt(_on_elements, part)
    return result


def _on_a_chain(
    p: Process, x0: Floats, tau: float, top: int, centred: bool, tolerance: float
) -> Floats:
    scale = factorial(np.arange(max(top, 2) + 1))[:, None]
    for values, errors in long_time_moments(stationary(p)._density, x0, tau, max(top, 2), centred):
        relative = _relative(errors / scale, values / scale, np.inf)
        if relative[1 : top + 1].max() <= tolerance:
            break
    return np.array([values, errors, relative])


def _relative(errors: Floats, m: Floats, width: float) -> Floats:
    return np.nan_to_num(errors / (np.abs(m) + 100 * _floors(m, width)), nan=np.inf)


def _on_elements(
    p: Process, x0: Floats, tau: float, top: int, centred: bool, tolerance: float
) -> Floats:
    """Refine until a cruder solution on a smaller domain agrees. Rows are orders from zero."""
    domain = Domain(p, x0, tau, top)
    edges = domain.first_mesh
    width = 3 * domain.typical + x0[-1] - x0[0]
    # Far out on a heavy tail, (x(t) - x)^k is so large that its rounding would swamp the answer.
    heavy = np.ptp(domain.walls) > _HEAVY_TAIL * width
    solved = top if heavy else max(top, 2)  # The second moment is the yardstick for the first.
    origin = None if centred else 0.0
    if centred and heavy:
        origin = float(np.median(x0))

    scale = factorial(np.arange(solved + 1))[:, None]

    def at_starts(edges: Floats, terms: Floats) -> Floats:
        m = Piecewise(edges, terms[-1])(x0)
        if origin is None or not centred:
            return m
        return np.array([shifted_moment(m * scale, origin - x0, k) for k in range(len(m))]) / scale

    # The shift from an origin to each start costs digits.
    least_roughness = _LEAST_ROUGHNESS * tolerance
    allowed = least_roughness if centred and heavy else _FIRST_ROUGHNESS * tolerance
    steps, spent, previous = _FIRST_STEPS, 0, np.inf
    while True:
        values, terms = solve(p, edges, DEGREE, steps, tau, solved, origin)
        spent += (len(edges) + 10) * steps * solved * (_FULL_MATRIX_COST if p.jumps else 1)
        exhausted = 2 * spent > _BUDGET
        fine = at_starts(edges, terms)
        least = np.abs(fine).min(axis=1) if origin is None else np.zeros(len(fine))
        roughness = domain.weights(edges) * _roughness(values, terms, least[: top + 1], width)
        finer = mesh.refined(p, edges, roughness / allowed)
        exhausted |= bool(p.jumps) and len(finer) > MOST_DENSE_ELEMENTS
        if len(finer) > len(edges) and not exhausted:
            edges = finer
            continue
        smaller = mesh.with_layers(p, mesh.between(edges, domain.nearer_walls), tau)
        _, terms = solve(p, smaller, CHECK_DEGREE, steps * 3 // 4, tau, solved, origin)
        change = np.abs(fine - at_starts(smaller, terms))
        relative = _relative(change, fine, width)
        worst = relative[1 : top + 1].max()
        stalled = (steps >= 32 and previous / 2 < worst < _HOPELESS) or abs(
            worst / previous - 1
        ) < 1e-3
        if exhausted or stalled or worst <= tolerance or (heavy and worst > _HOPELESS):
            return np.array([fine * scale, change * scale, relative])
        stricter = np.clip(10 * worst / tolerance, 5, 100)
        steps, allowed, previous = 2 * steps, max(allowed / stricter, least_roughness), worst
