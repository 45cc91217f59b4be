"""The CKLS process: dx = (b - a x) dt + sqrt(2 C) x^gamma dW, on x >= 0."""

import sympy as sp

import kmtoolkit as km

a, b, C, gamma = sp.symbols("a b C gamma", real=True)
x = km.x


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="ckls",
            title="Chan-Karolyi-Longstaff-Sanders (CKLS) process",
            derived={"kappa": a, "theta": b / a, "sigma": sp.sqrt(2 * C)},
            drift=b - a * x,
            diffusion=C * x ** (2 * gamma),
            parameters={a: 1.0, b: 1.0, C: 0.1, gamma: 0.75},
            constraints=[b >= 0, C >= 0, gamma >= 0],
            domain=sp.Interval(0, sp.oo),
            description="A pull towards one level, with noise that grows as any power gamma of x. "
            "It is feller at gamma = 1/2, hull_white at 1 and three_halves at 3/2.",
        )
    ]
