"""Holds the sampler and the transition density against theory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import ks_2samp

from kmtoolkit._authoring.trials import Check, Fault, Trial, verdict
from kmtoolkit._process import Process
from kmtoolkit._simulate import simulate
from kmtoolkit._simulate.compiler import exact
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import KMError, NotAvailable
from kmtoolkit._theory.boundaries import boundaries
from kmtoolkit._theory.landscape import has_noise
from kmtoolkit._theory.routes import coefficients

_DRAWS, _FEW_DRAWS = 100_000, 10_000
_STANDARD_ERRORS = 5.5
_CHANCE = 1e-7  # Of a false alarm in one test of a distribution.
_TOLERANCE = 1e-4


def check(cases: Sequence[Trial]) -> Iterator[Check]:
    """A verdict on the sampler and on the density, for those that the process has."""
    p = cases[0].process
    if p.sampler:
        yield verdict("sampler", cases, _sampler)
    if p.log_density:
        yield verdict("log_density", cases, _density)


def _settings(case: Trial) -> Iterator[tuple[float, float]]:
    return zip(case.x0[[3, 1, 0]].tolist(), case.intervals, strict=True)


def _moments(case: Trial, x0: float, tau: float) -> dict[int, float]:
    """<(x - x0)^k> from drift and diffusion alone, for the orders up to 4 that are finite."""
    c = coefficients(replace(case.process, formulas=()), x0, tau, (1, 2, 3, 4))
    return {k: float(c[k]) * math.factorial(k) * tau for k in c.orders if np.isfinite(c[k])}


def _draw(p: Process, x0: float, tau: float, count: int) -> Floats:
    return simulate(p, 2, tau, rng=0, paths=count, x0=x0).values[:, 1]


def _sampler(case: Trial) -> str:
    p, bare = case.process, replace(case.process, sampler=None)
    assert p.sampler is not None
    compiled = hasattr(exact(p.sampler, len(p.parameters)), "py_func")
    for x0, tau in _settings(case):
        where = case.where(x0, tau)
        try:
            drawn = _draw(p, x0, tau, _DRAWS if compiled else _FEW_DRAWS)
        except KMError as error:
            raise Fault(f"{error} This was {where}.") from None
        first, again = (_draw(p, x0, tau, 8) for _ in range(2))
        if (first != again).any():
            raise Fault("the same seed gives other draws. Take all random numbers from rng.")
        moments = _moments(case, x0, tau)
        for k in (1, 2):
            if 2 * k in moments:
                found, expected = np.mean((drawn - x0) ** k), moments[k]
                error_bar = math.sqrt(max(moments[2 * k] - expected**2, 0) / len(drawn))
                if abs(found - expected) > _STANDARD_ERRORS * error_bar + 1e-6 * abs(expected):
                    raise Fault(
                        f"its draws have <(x - x0)^{k}> = {found:.4g} +- {error_bar:.1g} where "
                        f"theory has {expected:.4g}, {where}."
                    )
        if has_noise(p):
            test = ks_2samp(drawn, _draw(bare, x0, tau, len(drawn)), method="asymp")
            if test.pvalue < _CHANCE:
                raise Fault(
                    f"the share of its draws below x = {test.statistic_location:.4g} is off by "
                    f"{test.statistic:.1%} from that of integrated paths, {where}."
                )
    slow = "" if compiled else "; it is slow, since numba cannot compile it"
    return f"agrees with the moments and with integrated paths{slow}"


def _evaluate(case: Trial, x: Floats, x0: Any, tau: Any) -> Floats:
    p = case.process
    assert p.log_density is not None
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(p.log_density(x, x0, tau, *p.parameters.values()), dtype=float)
            return np.exp(values).reshape(x.shape)
    except Exception as error:
        raise Fault(
            f"it raised {type(error).__name__}: {error}. It is called as log_density(x, x0, tau, "
            f"{', '.join(p.parameters)}), where x, x0 and tau may be arrays."
        ) from None


def _quadrature(case: Trial, drawn: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights that follow a sample, and are graded into the tails and the ends."""
    low, high = case.process.bounds
    body = np.quantile(drawn, np.linspace(0, 1, 41))
    far, near = np.ptp(body) * 2.0 ** np.arange(-6, 30), np.ptp(body) * 2.0 ** -np.arange(400)
    parts = [body, body[0] - far, body[-1] + far, low + near, high - near, case.process.kinks]
    edges = np.unique(np.concatenate(parts))
    edges = edges[(low + near[-1] / 2 < edges) & (edges < high - near[-1] / 2)]
    nodes, weights = np.polynomial.legendre.leggauss(16)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


def _density(case: Trial) -> str:
    if not has_noise(case.process):
        raise NotAvailable("Without noise there is no density.")
    bare = replace(case.process, sampler=None)
    ends = [end.position for end in boundaries(bare) if end.reachable]
    for x0, tau in _settings(case):
        # The draws show where to integrate, and how much lies at an end that paths can reach.
        where, drawn = case.where(x0, tau), _draw(bare, x0, tau, _DRAWS if ends else _FEW_DRAWS)
        x, weights = _quadrature(case, drawn)
        density = _evaluate(case, x, np.full(len(x), x0), np.full(len(x), tau))
        if (lost := ~np.isfinite(density) & (drawn.min() < x) & (x < drawn.max())).any():
            raise Fault(f"it is not a number for x = {x[lost][0]:.6g}, {where}.")
        mass = weights * np.nan_to_num(density, posinf=0)
        # What has been absorbed, or lies nearer an end than floats resolve, is not in the sum.
        nearness = [np.abs(drawn - end) <= np.abs(x - end).min() for end in ends]
        lumps = np.array([near.mean() for near in nearness])
        doubt = _STANDARD_ERRORS * np.sqrt((lumps + 4 / len(drawn)) / len(drawn)) * (lumps > 0)
        doubt += _TOLERANCE
        moments = {0: 1.0, **_moments(case, x0, tau)}
        for k, expected in moments.items():
            at_ends = (np.array(ends) - x0) ** k
            found = mass @ (x - x0) ** k + lumps @ at_ends
            allowed = (
                _TOLERANCE * (mass @ np.abs(x - x0) ** k) + doubt @ np.abs(at_ends) * lumps.any()
            )
            if not abs(found - expected) <= allowed:
                what = f"<(x - x0)^{k}> is" if k else "its integral over x is"
                raise Fault(f"{what} {found:.6g} where theory has {expected:.6g}, {where}.")
    return f"integrates to 1, and has the moments of theory up to order {max(moments)}"
