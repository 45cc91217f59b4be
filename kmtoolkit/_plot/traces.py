"""The paper's visual code: which line, colour and label each result gets. Nothing is drawn here."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmtoolkit._coefficients import Coefficients
from kmtoolkit._process import Process
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError
lazy from kmtoolkit._theory.routes import coefficients

LIMITS = {
    "intrinsic": "intrinsic",
    "independent": "independence limit",
    "deterministic": "deterministic limit",
}
EXPANSIONS = {"weak_noise": "weak noise", "series": "series in τ"}


@dataclass(frozen=True)
class Trace:
    """A result and its look.

    `colour` counts along the palette, and is None for a limit. `band` holds the lower and upper
    95% limits at the result's points, by order.
    """

    result: Coefficients
    style: str
    colour: int | None
    label: str
    leading: bool = False
    band: Mapping[int, tuple[Floats, Floats]] | None = None
    window: tuple[float, float] = (-math.inf, math.inf)

    @property
    def sets_scale(self) -> bool:
        """Whether all of it must be in view."""
        return self.leading or self.style in ("estimate", "theory")

    def points(self, order: int) -> tuple[Floats, Floats, Floats | None]:
        """x, y and the error bars, from left to right, with NaN for what cannot be drawn."""
        x = np.ravel(self.result.x0)
        rank = np.argsort(x)
        first, last = np.searchsorted(x[rank], self.window[0]), np.sum(x <= self.window[1])
        beyond = 0 if self.style == "estimate" else 1  # A line runs on to the edge of the window.
        rank = rank[max(first - beyond, 0) : last + beyond]
        y = np.ravel(self.result[order])[rank]
        errors = self.result.errors if self.style == "estimate" else None
        bars = None if errors is None else np.ravel(errors[order])[rank]
        return x[rank], np.where(np.isfinite(y), y, np.nan), bars


def _flatten(items: Iterable[Any], name: str | None = None) -> Iterator[tuple[str | None, Any]]:
    for item in items:
        if isinstance(item, Coefficients | Process):
            yield name, item
        elif isinstance(item, Mapping):
            for key, value in item.items():
                yield from _flatten([value], str(key))
        elif isinstance(item, list | tuple | Iterator):
            yield from _flatten(item, name)
        else:
            raise InputError(
                f"Cannot draw the {type(item).__name__} {item!r:.60} among coefficients. Give "
                "results of km.estimate or km.coefficients, or wrap raw data in km.Series."
            )


def _intrinsic(p: Process, beside: Sequence[Coefficients]) -> Coefficients:
    seen = np.concatenate([np.ravel(c.x0) for c in beside])
    low, high = span(seen) or (0.0, 1.0)
    x = np.linspace(low, high, 201)
    x = x[(p.bounds[0] < x) & (x < p.bounds[1])]
    orders = sorted({k for c in beside for k in c.orders})
    return coefficients(p, x, beside[0].tau or 1.0, orders, method="intrinsic")


def traces(results: Iterable[Any], beside: Sequence[Coefficients] = ()) -> list[Trace]:
    """Give each result its look.

    Results under one key of a dict share a colour and take the key as their label. Otherwise the
    n-th estimate at some tau shares its colour with the n-th theory at that tau.
    """
    named = list(_flatten(results))
    given = [*beside, *(c for _, c in named if isinstance(c, Coefficients))]
    if not given:
        raise InputError(
            "Nothing to draw. Give a result of km.estimate or km.coefficients, or try km.explore."
        )
    named = [(name, _intrinsic(c, given) if isinstance(c, Process) else c) for name, c in named]
    finite_tau = {name for name, c in named if c.method not in LIMITS}

    colours: dict[str, int] = {}
    seen: Counter[tuple[str, str]] = Counter()
    found = []
    for name, c in named:
        if c.method in LIMITS:
            own_name = name is not None and name not in finite_tau
            found.append(Trace(c, c.method, None, str(name) if own_name else LIMITS[c.method]))
            continue
        kind = c.method if c.method in (*EXPANSIONS, "estimate") else "theory"
        if name is None:
            name = tau_label(c.tau, given)
            seen[name, kind] += 1
            name += f" ({seen[name, kind]})" if seen[name, kind] > 1 else ""
        colour = colours.setdefault(name, len(colours))
        found.append(Trace(c, "expansion" if kind in EXPANSIONS else kind, colour, name))
    return found


def tau_label(tau: float, given: Sequence[Coefficients]) -> str:
    """A theory has no time unit, and takes that of an estimate at its tau."""
    units = (c.time_unit for c in given if c.time_unit and math.isclose(c.tau, tau, rel_tol=1e-6))
    return f"τ = {tau:.4g} {next(units, '')}".strip()


def orders_of(found: Sequence[Trace], wanted: Any = None) -> tuple[int, ...]:
    """The orders that get a panel."""
    held = sorted({k for trace in found for k in trace.result.orders})
    chosen = tuple(held) if wanted is None else checks.orders(wanted)
    if missing := [k for k in chosen if k not in held]:
        raise InputError(f"No result holds order {missing[0]}, only {held}. Compute it first.")
    return chosen


def span(*arrays: Any) -> tuple[float, float] | None:
    """The least and greatest finite value, if there is one."""
    values = np.concatenate([np.empty(0), *map(np.ravel, arrays)])
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if values.size else None


def y_range(found: Sequence[Trace], order: int) -> tuple[float, float] | None:
    """A range that holds the estimates and exact curves.

    Limits and expansions can be larger by orders of magnitude, so they widen it only a little.
    """
    main: list[Floats] = []
    others: list[Floats] = []
    intrinsic = []
    for trace in found:
        if order in trace.result.orders:
            _, y, bars = trace.points(order)
            if bars is not None and (extent := span(y)):
                bars = np.minimum(np.nan_to_num(bars), (extent[1] - extent[0]) / 4 or np.inf)
                y = np.concatenate([y - bars, y + bars])
            if trace.band and order in trace.band:
                # Most of the band stays in view. Its flaring ends need not.
                lower, upper = trace.band[order]
                with np.errstate(invalid="ignore"):
                    main.append(np.array([np.quantile(lower, 0.15), np.quantile(upper, 0.85)]))
            (main if trace.sets_scale else others).append(y)
            if trace.style == "intrinsic":
                intrinsic.append(y)
    core, rest = span(*main), span(*others)
    if core is None or rest is None:
        return core or rest
    low, high = core
    reach = (high - low) / 3 or abs(high)
    low, high = min(low, max(rest[0], low - reach)), max(high, min(rest[1], high + reach))
    if truth := span(*intrinsic):  # Some of the intrinsic curve stays in view, however far off.
        low, high = min(low, truth[1]), max(high, truth[0])
    return low, high


def absence(found: Sequence[Trace], order: int) -> str | None:
    """What to write in a panel where a curve is missing altogether."""
    for trace in found:
        c = trace.result
        if trace.colour is not None and order in c.orders and span(c[order]) is None:
            if np.isinf(c[order]).any():
                return f"{trace.label}: infinite"
            return f"{trace.label}: {'too few data' if trace.style == 'estimate' else 'no value'}"
    return None
