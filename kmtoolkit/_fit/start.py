"""Starting values from the data alone: the parameters nearest to a rough drift and diffusion."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import sympy as sp

from kmtoolkit._fit.family import Family
from kmtoolkit._fit.least_squares import LeastSquares
from kmtoolkit._fit.pilot import Pilot, pilots
from kmtoolkit._fit.scaling import DataScale
from kmtoolkit._likelihood.transitions import Transitions
from kmtoolkit._support.checks import Floats

# How far inside the constraints a start lies, relative to the size of the coefficients.
MARGIN = 0.01
_ROUNDS = 20
# The orders of magnitude that are tried for a non-linear parameter, the moderate ones first.
_MAGNITUDES = 10.0 ** np.array(sorted(range(-33, 34), key=abs))
_REFINEMENTS = np.array([0.3, 0.55, 1.8, 3.3])
# A value must cut the misfit to this share, so that a flat stretch leaves it moderate.
_CLEAR_GAIN = 0.99
# Jumps start at one in so many steps, and so many times as long as a typical step.
_STEPS_A_JUMP, _JUMP_LENGTH = 20, 2.0


def starts(family: Family, data: Transitions, scale: DataScale) -> Iterator[Floats]:
    """Parameter values near each of the rough estimates."""
    for pilot in pilots(data):
        wanted = _matching(family, pilot, scale)
        theta = wanted.approach(_scan(wanted, family.defaults), MARGIN, _ROUNDS)
        yield _tempered(wanted, theta).approach(theta, MARGIN, _ROUNDS)


def fallbacks(family: Family, scale: DataScale) -> Iterator[Floats]:
    """Cruder values, for when the `starts` give the data no likelihood or lead nowhere."""
    # A restoring drift with even noise suits a model whose domain moves with its parameters.
    offsets = scale.points - scale.shares @ scale.points
    noise = np.full(len(offsets), scale.noise)
    drift = -noise * offsets / scale.spread**2
    pilot = Pilot(scale.points, drift, noise, scale.shares, scale.shares)
    yield _matching(family, pilot, scale).approach(family.defaults, MARGIN, _ROUNDS)
    yield family.defaults


def _matching(family: Family, pilot: Pilot, scale: DataScale) -> LeastSquares:
    trust = np.sqrt(pilot.time / pilot.diffusion)
    trust /= np.linalg.norm(trust * np.hypot(pilot.drift, pilot.diffusion / scale.spread))
    evenly = np.sqrt(pilot.shares)
    values, weights = [pilot.drift, pilot.diffusion], [trust, evenly / pilot.diffusion]
    if family.process.jumps:
        rate = 1 / (_STEPS_A_JUMP * scale.interval)
        size = _JUMP_LENGTH * np.sqrt(2 * scale.noise * scale.interval)
        values += [np.full(len(evenly), part) for part in (rate, size, 0.0)]
        weights += [evenly / rate, evenly / size, evenly / size]
    return LeastSquares(family, pilot.points, np.array(values), np.array(weights), scale.extremes)


def _scan(wanted: LeastSquares, theta: Floats) -> Floats:
    """Try every order of magnitude, and places among the data, for each non-linear parameter."""
    family, least = wanted.family, np.inf
    nonlinear = [i for i in range(len(theta)) if i not in family.linear]
    # Exponents come last: beside a factor of the wrong size, an absurd one would fit best.
    powers = sp.Tuple(*family.process._parts).atoms(sp.Pow)
    exponents = {symbol.name for power in powers for symbol in power.exp.free_symbols}
    nonlinear.sort(key=lambda i: family.free[i] in exponents)

    def consider(index: int, values: Iterable[float]) -> None:
        nonlocal theta, least
        for value in values:
            trial = theta.copy()
            trial[index] = value
            trial = _with_best_linear(wanted, trial)
            if (misfit := wanted.misfit(trial)) < _CLEAR_GAIN * least:
                theta, least = trial, misfit

    # Parameters that act together need a second sweep, and a third only refines.
    for sweep in range(min(len(nonlinear), 3)):
        for i in nonlinear:
            if sweep < 2:
                sign = np.sign(family.defaults[i]) or 1.0
                magnitudes = sign * np.append(_MAGNITUDES, -_MAGNITUDES[:13])
                consider(i, [theta[i], *wanted.points[::3], *magnitudes])
            consider(i, theta[i] * _REFINEMENTS)
    return theta


def _with_best_linear(wanted: LeastSquares, theta: Floats) -> Floats:
    """`solve_linear`, which first tries the quicker way that ignores the constraints."""
    linear, theta = wanted.family.linear, theta.copy()
    theta[linear] = 0
    matrix, residual = wanted.jacobian(theta)[:, linear], wanted.residual(theta)
    norms = np.abs(matrix).max(axis=0) + 1e-300
    if np.isfinite(norms).all() and np.isfinite(residual).all():
        theta[linear] = np.linalg.lstsq(matrix / norms, residual)[0] / norms
    return theta if wanted.family.allows(theta) else wanted.solve_linear(theta, MARGIN)


def _tempered(wanted: LeastSquares, theta: Floats) -> LeastSquares:
    """Trust a bin less where the model's noise is the larger, as it is far out in a heavy tail."""
    seen, weights = wanted.values[1], wanted.weights.copy()
    ratio = wanted.family.curves(theta, wanted.points)[1] / seen
    if not (ratio > 0).all() or not np.isfinite(ratio).all():
        return wanted
    typical = np.quantile(ratio, 0.5, weights=(weights[1] * seen) ** 2, method="inverted_cdf")
    excess = np.maximum(ratio / typical, 1)
    weights[0] /= np.sqrt(excess)
    weights[1] /= excess
    return replace(wanted, weights=weights)
