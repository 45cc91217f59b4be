"""Geometric Brownian motion: dx = mu x dt + sigma x dW, on x > 0."""

import math
from typing import Any

import numpy as np
import sympy as sp

import kmtoolkit as km

mu, sigma = sp.symbols("mu sigma", real=True)
x, tau = km.x, km.tau

growth = sp.exp(mu * tau)
second = x**2 * (growth**2 * sp.exp(sigma**2 * tau) - 2 * growth + 1)


def sampler(rng: np.random.Generator, x0: float, tau: float, mu: float, sigma: float) -> float:
    return x0 * math.exp((mu - sigma**2 / 2) * tau + sigma * math.sqrt(tau) * rng.standard_normal())


def log_density(x: Any, x0: Any, tau: Any, mu: float, sigma: float) -> Any:
    gap, variance = np.log(x / x0) - (mu - sigma**2 / 2) * tau, sigma**2 * tau
    return -(gap**2 / variance + np.log(2 * np.pi * variance)) / 2 - np.log(x)


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="gbm",
            title="Geometric Brownian motion",
            drift=mu * x,
            diffusion=sigma**2 * x**2 / 2,
            parameters={mu: 0.05, sigma: 0.2},
            constraints=[sigma >= 0],
            domain=sp.Interval.open(0, sp.oo),
            description="Growth and noise both in proportion to x, as in Black and Scholes's model "
            "of a share price. It has no steady state.",
            sampler=sampler,
            log_density=log_density,
            formulas=[
                km.Formula(1, "exact", x * (growth - 1) / tau, "Lognormal moments"),
                km.Formula(2, "exact", second / (2 * tau), "Lognormal moments"),
            ],
        )
    ]
