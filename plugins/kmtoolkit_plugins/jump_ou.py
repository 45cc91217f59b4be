"""Ornstein-Uhlenbeck process with jumps: dx = (b - a x) dt + sqrt(2 C) dW + jumps."""

import math
from typing import Any

import numpy as np
import sympy as sp
lazy from scipy import ndimage

import kmtoolkit as km

a, b, C, rate, size = sp.symbols("a b C rate size", real=True)
x = km.x

AGES, WEIGHTS = np.polynomial.legendre.leggauss(24)
# A jump that is so many relaxation times old has left no trace in the density.
FORGOTTEN = 10
# A Fourier transform knows nothing below the first share of its peak. There the density goes on
# as an exponential tail of the second share.
ROUNDING, TAIL = 1e-14, 1e-11


def sampler(
    rng: np.random.Generator,
    x0: float,
    tau: float,
    a: float,
    b: float,
    C: float,
    rate: float,
    size: float,
) -> float:
    """Given the times of the jumps the step is Gaussian, and each jump has decayed since."""
    memory = -math.expm1(-a * tau) / a if a else tau
    variance = C * memory * (2 - a * memory)
    remembered = min(tau, 40 / a) if a > 0 else tau  # Older jumps are below rounding error.
    age = rng.standard_exponential() / rate if rate else math.inf
    while age < remembered:
        variance += size**2 * math.exp(-2 * a * age)
        age += rng.standard_exponential() / rate
    return x0 + (b - a * x0) * memory + math.sqrt(variance) * rng.standard_normal()


def _variance(tau: Any, a: float, C: float) -> Any:
    return C * (-np.expm1(-2 * a * tau) / a if a else 2 * tau)


def _log_density_after_jumps(
    distance: Any, tau: Any, a: float, C: float, rate: float, size: float
) -> Any:
    """The log density of the steps that hold a jump, over the time in which jumps count.

    It is the Fourier transform of their characteristic function, tabulated and interpolated.
    """
    shortest, longest = np.min(tau), np.max(tau)
    steps = math.ceil(8 * math.log(longest / shortest))
    spacing = math.log(longest / shortest) / steps if steps else 0.0
    # Spare rows at both ends keep the spline in tau accurate there.
    rows = np.arange(-3, steps + 4) if steps else np.zeros(1)
    times = shortest * np.exp(spacing * rows)[:, None]
    counted = np.minimum(times, FORGOTTEN / a) if a > 0 else times
    variance, oldest = _variance(times, a, C), size * np.exp(-a * counted)
    narrowest = np.sqrt(variance + np.minimum(oldest, size) ** 2).min()
    widest = np.sqrt(variance + np.maximum(oldest, size) ** 2 * (2 + rate * counted)).max()
    points = 2 ** int(np.clip(np.nan_to_num(np.ceil(np.log2(40 * widest / narrowest))), 8, 14))
    step = 10 * widest / points
    k = np.pi / (points * step) * np.arange(points + 1)
    left = size * np.exp(-a * counted * (AGES + 1) / 2)
    spared = np.array([WEIGHTS / 2 @ np.exp(-(np.outer(row, k) ** 2) / 2) for row in left])
    expected = max(rate, 1e-100) * counted
    jumped = np.exp(expected * (spared - 1) - variance * k**2 / 2) * -np.expm1(-expected * spared)
    table = np.fft.irfft(jumped / counted)[:, :points] / step
    peak, tail = table[:, :1], np.exp(-step * np.arange(points) / widest)
    table = np.log(np.maximum(table - ROUNDING * peak, 0) + TAIL * peak * tail)
    inside = np.minimum(distance, 9 * widest)
    places = [np.log(tau / shortest) / spacing + 3, inside / step] if steps else [inside / step]
    found = ndimage.map_coordinates(np.squeeze(table), places, mode="mirror")
    return found - (distance - inside) / widest


def log_density(
    x: Any, x0: Any, tau: Any, a: float, b: float, C: float, rate: float, size: float
) -> Any:
    memory = -np.expm1(-a * tau) / a if a else tau
    distance = np.abs(x - x0 - (b - a * x0) * memory)
    variance, counted = _variance(tau, a, C), np.minimum(tau, FORGOTTEN / a) if a > 0 else tau
    smooth = -(distance**2 / variance + np.log(2 * np.pi * variance)) / 2 - rate * counted
    times = np.broadcast_to(tau, np.shape(distance)).ravel() if np.ndim(tau) else tau
    jumped = _log_density_after_jumps(np.ravel(distance), times, a, C, rate, size)
    return np.logaddexp(smooth, jumped.reshape(np.shape(distance)) + np.log(counted))


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="jump_ou",
            title="Ornstein-Uhlenbeck process with jumps",
            drift=b - a * x,
            diffusion=C,
            jumps=km.Jumps(rate=rate, size=size),
            parameters={a: 1.0, b: 0.0, C: 0.25, rate: 0.4, size: 1.2},
            constraints=[C >= 0],
            description="A pull towards one level with constant noise, and sudden jumps up or down "
            "at random times.",
            sampler=sampler,
            log_density=log_density,
        )
    ]
