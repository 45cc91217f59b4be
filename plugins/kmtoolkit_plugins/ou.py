"""Ornstein-Uhlenbeck process: dx = (b - a x) dt + sqrt(2 C) dW."""

import math
from typing import Any

import numpy as np
import sympy as sp

import kmtoolkit as km

a, b, C = sp.symbols("a b C", real=True)
x, tau = km.x, km.tau

z = sp.exp(-a * tau)
shift = (b / a - x) * (1 - z)
variance = C * (1 - z**2) / a


def sampler(rng: np.random.Generator, x0: float, tau: float, a: float, b: float, C: float) -> float:
    memory = -math.expm1(-a * tau) / a if a else tau
    spread = math.sqrt(C * memory * (2 - a * memory))
    return x0 + (b - a * x0) * memory + spread * rng.standard_normal()


def log_density(x: Any, x0: Any, tau: Any, a: float, b: float, C: float) -> Any:
    memory = -np.expm1(-a * tau) / a if a else tau
    variance = C * memory * (2 - a * memory)
    return -((x - x0 - (b - a * x0) * memory) ** 2 / variance + np.log(2 * np.pi * variance)) / 2


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="ou",
            title="Ornstein-Uhlenbeck (Vasicek) process",
            aliases=["vasicek"],
            derived={"kappa": a, "theta": b / a, "sigma": sp.sqrt(2 * C)},
            drift=b - a * x,
            diffusion=C,
            parameters={a: 1.0, b: 0.0, C: 0.5},
            constraints=[C >= 0],
            description="A pull towards one level in proportion to the distance, with constant "
            "noise. In finance it is the Vasicek model of interest rates.",
            references=["Anteneodo and Queirós, arXiv:1010.0854, section III"],
            sampler=sampler,
            log_density=log_density,
            formulas=[
                km.Formula(1, "exact", shift / tau, "Eq. 17"),
                km.Formula(2, "exact", (shift**2 + variance) / (2 * tau), "Eq. 24 at A = B = 0"),
                km.Formula(
                    3, "exact", shift * (shift**2 + 3 * variance) / (6 * tau), "Eq. 27 at A = 0"
                ),
                km.Formula(
                    4,
                    "exact",
                    (shift**4 + 6 * shift**2 * variance + 3 * variance**2) / (24 * tau),
                    "Eq. 29 at A = 0",
                ),
                km.Formula(1, "deterministic", shift / tau, "Eq. 13"),
                km.Formula(2, "deterministic", shift**2 / (2 * tau), "Eq. 13"),
                km.Formula(1, "independent", (b / a - x) / tau, "Eq. 7"),
                km.Formula(2, "independent", ((b / a - x) ** 2 + C / a) / (2 * tau), "Eq. 7"),
            ],
        )
    ]
