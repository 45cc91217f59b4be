"""Ornstein-Uhlenbeck process with jumps: dx = (b - a x) dt + sqrt(2 C) dW + jumps."""

import math

import numpy as np
import sympy as sp

import kmtoolkit as km

a, b, C, rate, size = sp.symbols("a b C rate size", real=True)
x = km.x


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
        )
    ]
