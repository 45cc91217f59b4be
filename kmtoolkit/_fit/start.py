"""Starting values from the data alone: the parameters nearest to a rough drift and diffusion."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._fit.pilot import Pilot, pilots
from kmtoolkit._fit.scaling import Gauge, Target
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats

# How far inside the constraints a start lies, relative to the size of the coefficients.
MARGIN = 0.01


def starts(family: Family, data: Transitions, gauge: Gauge) -> Iterator[Floats]:
    """Parameter values near each of the rough estimates."""
    for pilot in pilots(data):
        target = _target(family, pilot, gauge)
        theta = target.approach(_scan(target, family.defaults), MARGIN, rounds=20)
        yield _tempered(target, theta).approach(theta, MARGIN, rounds=20)


def fallbacks(family: Family, gauge: Gauge) -> Iterator[Floats]:
    """Cruder values, for when the `starts` give the data no likelihood or lead nowhere."""
    # A restoring drift with even noise suits a model whose domain moves with its parameters.
    offsets = gauge.points - gauge.shares @ gauge.points
    noise = np.full(len(offsets), gauge.noise)
    pilot = gauge.points, -noise * offsets / gauge.spread**2, noise, gauge.shares, gauge.shares
    yield _target(family, pilot, gauge).approach(family.defaults, MARGIN, rounds=20)
    yield family.defaults


def _target(family: Family, pilot: Pilot, gauge: Gauge) -> Target:
    points, drift, diffusion, shares, time = pilot
    trust = np.sqrt(time / diffusion)
    trust /= np.linalg.norm(trust * np.hypot(drift, diffusion / gauge.spread))
    weights = np.concatenate([trust, np.sqrt(shares) / diffusion])
    return Target(family, points, np.concatenate([drift, diffusion]), weights, gauge.extremes)


def _scan(target: Target, theta: Floats) -> Floats:
    """Try every order of magnitude, and places among the data, for each non-linear parameter."""
    family, best = target.family, np.inf
    others = [i for i in range(len(theta)) if i not in family.linear]
    powers = 10.0 ** np.array(sorted(range(-33, 34), key=abs))

    def trial(i: int, value: float) -> Floats:
        changed = theta.copy()
        changed[i] = value
        changed[family.linear] = 0
        matrix = target.weights[:, None] * family.jacobian(changed, target.points)[:, family.linear]
        residual, norms = target.residual(changed), np.abs(matrix).max(axis=0) + 1e-300
        if np.isfinite(norms).all() and np.isfinite(residual).all():
            changed[family.linear] = np.linalg.lstsq(matrix / norms, residual)[0] / norms
        return changed if family.allows(changed) else target.solve_linear(changed, MARGIN)

    for sweep in range(min(len(others), 3)):
        for i in others:
            sign = np.sign(family.defaults[i]) or 1.0
            wide = np.concatenate(
                [[theta[i]], target.points[::3], sign * powers, -sign * powers[:13]]
            )
            for stage in range(2):
                values = theta[i] * np.array([0.3, 0.55, 1.8, 3.3]) if stage else wide
                for value in values if sweep < 2 or stage else ():
                    candidate = trial(i, value)
                    # A clear gain is asked for, so that a flat stretch leaves the value moderate.
                    if (misfit := target.misfit(candidate)) < 0.99 * best:
                        theta, best = candidate, misfit
    return theta


def _tempered(target: Target, theta: Floats) -> Target:
    """Trust a bin less where the model's noise is the larger, as it is far out in a heavy tail."""
    seen, (drift, diffusion) = np.split(target.values, 2)[1], np.split(target.weights, 2)
    ratio = np.split(target.family.shape(theta, target.points), 2)[1] / seen
    if not (ratio > 0).all() or not np.isfinite(ratio).all():
        return target
    typical = np.quantile(ratio, 0.5, weights=(diffusion * seen) ** 2, method="inverted_cdf")
    excess = np.maximum(ratio / typical, 1)
    return replace(target, weights=np.concatenate([drift / np.sqrt(excess), diffusion / excess]))
