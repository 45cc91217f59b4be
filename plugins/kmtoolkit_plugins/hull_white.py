"""Hull and White's variance model (the GARCH diffusion): dx = (b - a x) dt + sqrt(2 A) x dW."""

import sympy as sp

import kmtoolkit as km

a, b, A = sp.symbols("a b A", real=True)
x, tau = km.x, km.tau

z, w = sp.exp(-a * tau), sp.exp(2 * A * tau)
shift = (b / a - x) * (1 - z)
second = (
    (1 - 2 * z + z**2 * w) * x**2
    + 2 * b * ((z - z**2 * w) / (a - 2 * A) + (z - 1) / a) * x
    + b**2 * (a * z**2 * w - 2 * (a - A) * z + a - 2 * A) / (a * (a - A) * (a - 2 * A))
)
variance = A * b**2 / (a**2 * (a - A))


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="hull_white",
            title="Hull-White variance process (GARCH diffusion)",
            drift=b - a * x,
            diffusion=A * x**2,
            parameters={a: 1.0, b: 1.0, A: 0.1},
            constraints=[A >= 0, b >= 0],
            domain=sp.Interval(0, sp.oo),
            description="Linear drift with noise in proportion to x: Hull and White's variance "
            "model, also called the GARCH diffusion. It is not their Gaussian short-rate model.",
            references=["Anteneodo and Queirós, arXiv:1010.0854, section III"],
            formulas=[
                km.Formula(1, "exact", shift / tau, "Eq. 17"),
                km.Formula(2, "exact", second / (2 * tau), "Eq. 24 at B = C = 0"),
                km.Formula(1, "deterministic", shift / tau, "Eq. 13"),
                km.Formula(2, "deterministic", shift**2 / (2 * tau), "Eq. 13"),
                km.Formula(1, "independent", (b / a - x) / tau, "Eq. 7"),
                km.Formula(
                    2, "independent", ((b / a - x) ** 2 + variance) / (2 * tau), "Eq. 7, for a > A"
                ),
            ],
        )
    ]
