"""Tilted double well: dx = (h - a (x - m) - b (x - m)^3) dt + sqrt(2 C) dW."""

import sympy as sp

import kmtoolkit as km

a, b, m, h, C = sp.symbols("a b m h C", real=True)
x = km.x


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="double_well",
            title="Tilted double well",
            drift=h - a * (x - m) - b * (x - m) ** 3,
            diffusion=C,
            parameters={a: -1.0, b: 1.0, m: 2.0, h: 0.1, C: 0.3},
            constraints=[b >= 0, C >= 0],
            description="The cubic process, centred on any level m and tilted by a push h. "
            "For a < 0 and a small push it has two wells, and h > 0 favours the upper one.",
        )
    ]
