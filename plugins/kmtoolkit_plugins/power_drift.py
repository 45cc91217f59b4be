"""Power-law drift: dx = -h sign(x) |x|^n dt + sqrt(2 C) dW."""

import sympy as sp

import kmtoolkit as km

h, n, C = sp.symbols("h n C", real=True)
x, tau = km.x, km.tau

# For n < 1 the noise-free path reaches the origin in a finite time and stays there.
remaining = sp.Max(0, sp.Abs(x) ** (1 - n) + (n - 1) * h * tau) ** (1 / (1 - n))
shift = sp.Piecewise((x * sp.exp(-h * tau), sp.Eq(n, 1)), (sp.sign(x) * remaining, True)) - x
mean_square = (C * (n + 1) / h) ** (2 / (n + 1)) * sp.gamma(3 / (n + 1)) / sp.gamma(1 / (n + 1))


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="power_drift",
            title="Power-law drift process",
            drift=-h * sp.sign(x) * sp.Abs(x) ** n,
            diffusion=C,
            parameters={h: 1.0, n: 2.0, C: 0.1},
            constraints=[n >= 0, C >= 0],
            description="A restoring force that grows as a power of the distance, "
            "with additive noise.",
            references=["Anteneodo and Queirós, arXiv:1010.0854, Eq. 43"],
            formulas=[
                km.Formula(1, "deterministic", shift / tau, "Eq. 43, for either sign of x"),
                km.Formula(2, "deterministic", shift**2 / (2 * tau), "Eq. 13"),
                km.Formula(1, "independent", -x / tau, "Eq. 7"),
                km.Formula(2, "independent", (x**2 + mean_square) / (2 * tau), "Eq. 7"),
            ],
        )
    ]
