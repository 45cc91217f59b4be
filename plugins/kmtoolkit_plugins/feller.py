"""Feller process: dx = (b - a x) dt + sqrt(2 B x) dW, on x >= 0."""

import math
from typing import Any

import numpy as np
import sympy as sp

import kmtoolkit as km

a, b, B = sp.symbols("a b B", real=True)
x, tau = km.x, km.tau

z = sp.exp(-a * tau)
shift = (b / a - x) * (1 - z)
second = (1 - z) ** 2 * ((b / a - x) ** 2 + B * b / a**2) + 2 * z * (1 - z) * B * x / a
third = (1 - z) ** 3 * (b * (b + B) * (b + 2 * B) / a**3 - x**3) + 3 * (1 - z) ** 2 * (
    b - (b + 2 * B) * z
) * (x**2 / a - (b + B) * x / a**2)
fourth = (
    (1 - z) ** 4 * (x**4 + b * (b + B) * (b + 2 * B) * (b + 3 * B) / a**4)
    - 4 * (1 - z) ** 3 * (b - (b + 3 * B) * z) * (x**3 / a + (b + B) * (b + 2 * B) * x / a**3)
    + 6
    * (1 - z) ** 2
    * ((b + 2 * B) * ((b + 3 * B) * z - 2 * (b + B)) * z + b * (b + B))
    * (x / a) ** 2
)


def sampler(rng: np.random.Generator, x0: float, tau: float, a: float, b: float, B: float) -> float:
    """A scaled noncentral chi-square, with 2 b / B degrees of freedom."""
    memory = -math.expm1(-a * tau) / a if a else tau
    kept, scale = x0 * math.exp(-a * tau), B * memory
    if B == 0:
        return kept + b * memory
    if 2 * b > B:
        root = math.sqrt(kept) + math.sqrt(scale / 2) * rng.standard_normal()
        return root * root + scale * rng.standard_gamma(b / B - 0.5)
    shape = b / B + rng.poisson(kept / scale)
    return scale * rng.standard_gamma(shape) if shape > 0 else 0.0


def log_density(x: Any, x0: Any, tau: Any, a: float, b: float, B: float) -> Any:
    from scipy.special import gammaln, xlogy

    scale = B * (-np.expm1(-a * tau) / a if a else tau)
    u, v = np.broadcast_arrays(x0 * np.exp(-a * tau) / scale, x / scale)
    order = b / B - 1
    with np.errstate(all="ignore"):
        # Up to 150, forty terms of the Bessel function's series are exact, and five times as quick.
        product, k = u * v, np.arange(1, 41)
        small = (product <= 150) & ((order > -1) | (product == 0))
        series = np.zeros_like(product)
        for coefficient in np.cumprod(1 / (k * (k + order)))[::-1] if order > -1 else ():
            series += coefficient
            series *= product
        result = np.array(xlogy(order, v) - u - v - gammaln(order + 1) + np.log1p(series))
        result[~small] = _far_from_origin(u[~small], v[~small], order)
    return result - np.log(scale)


def _far_from_origin(u: Any, v: Any, order: float) -> Any:
    from scipy.special import ive

    argument = 2 * np.sqrt(u * v)
    bessel = np.log(ive(order, argument))
    # ive underflows at high order and gives up at huge arguments: use Debye's expansion.
    radius = np.hypot(order, argument)
    debye = (
        order**2 / (radius + argument)
        - order * np.arcsinh(order / argument)
        - np.log(2 * np.pi * radius) / 2
        + np.log1p((3 - 5 * (order / radius) ** 2) / (24 * radius))
    )
    bessel = np.where(bessel > -650, bessel, debye)
    return bessel + order / 2 * np.log(v / u) - (np.sqrt(u) - np.sqrt(v)) ** 2


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="feller",
            title="Feller (Cox-Ingersoll-Ross, CIR) process",
            aliases=["cir"],
            derived={"kappa": a, "theta": b / a, "sigma": sp.sqrt(2 * B)},
            drift=b - a * x,
            diffusion=B * x,
            parameters={a: 0.1, b: 1.0, B: 0.25},
            constraints=[B >= 0, b >= 0],
            domain=sp.Interval(0, sp.oo),
            description="A positive quantity that is pulled towards one level, with noise that "
            "grows as its square root. Paths touch the origin when b < B.",
            references=["Anteneodo and Queirós, arXiv:1010.0854, section III and Figs. 1 and 2"],
            sampler=sampler,
            log_density=log_density,
            formulas=[
                km.Formula(1, "exact", shift / tau, "Eq. 17"),
                km.Formula(2, "exact", second / (2 * tau), "Eq. 24 at A = C = 0"),
                km.Formula(3, "exact", third / (6 * tau), "Eq. 30"),
                km.Formula(4, "exact", fourth / (24 * tau), "Eq. 31"),
                km.Formula(1, "deterministic", shift / tau, "Eq. 13"),
                km.Formula(2, "deterministic", shift**2 / (2 * tau), "Eq. 13"),
                km.Formula(1, "independent", (b / a - x) / tau, "Eq. 7"),
                km.Formula(
                    2, "independent", ((b / a - x) ** 2 + B * b / a**2) / (2 * tau), "Eq. 7"
                ),
            ],
        )
    ]
