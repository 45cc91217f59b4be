"""Jacobi process: dx = (b - a x) dt + sqrt(2 B x (1 - x)) dW, on 0 <= x <= 1."""

import sympy as sp

import kmtoolkit as km

a, b, B = sp.symbols("a b B", real=True)
x = km.x


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="jacobi",
            title="Jacobi (Wright-Fisher) process",
            derived={"kappa": a, "theta": b / a, "sigma": sp.sqrt(2 * B)},
            drift=b - a * x,
            diffusion=B * x * (1 - x),
            parameters={a: 1.0, b: 0.4, B: 0.15},
            constraints=[B >= 0, b >= 0, a >= b],
            domain=sp.Interval(0, 1),
            description="A share between 0 and 1 that is pulled towards one level, with noise that "
            "fades at both ends. Rescale a series with other bounds to these first.",
        )
    ]
