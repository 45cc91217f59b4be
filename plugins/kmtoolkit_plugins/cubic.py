"""Cubic drift: dx = (-a x - b x^3) dt + sqrt(2 C) dW. A double well for a < 0."""

import sympy as sp

import kmtoolkit as km

a, b, C = sp.symbols("a b C", real=True)
x, tau = km.x, km.tau

E = sp.exp(-2 * a * tau)
g = b * x**2 / a
p = 1 + g
Q = p - g * E
y = b * x**2 * tau


def by_curvature(flat: sp.Expr, general: sp.Expr) -> sp.Expr:
    """The general forms are 0/0 at a = 0, the only case that Eqs. 45 and 48 cover."""
    return sp.Piecewise((flat, sp.Eq(a, 0)), (general, True))


shift = x * by_curvature(1 / sp.sqrt(1 + 2 * y), sp.exp(-a * tau) / sp.sqrt(Q)) - x
c1 = by_curvature(
    -C * b * x * tau**2 * (3 + 4 * y + 2 * y**2) / (1 + 2 * y) ** sp.Rational(5, 2),
    (-3 * b * C * x * sp.exp(-a * tau) / (4 * a**2 * Q ** sp.Rational(5, 2)))
    * (4 * a * tau * p * (p + 2 * g * E) - (1 - E) * (2 + 8 * g + 5 * g**2 + g**2 * E)),
)
c2 = by_curvature(
    2 * C * tau / (1 + 2 * y) ** 3,
    (C / (a * Q**3))
    * (
        (1 - E) * (p**3 + g * (3 + 15 * g + 10 * g**2) * E + g**3 * E**2)
        - 12 * a * tau * g * p * E * (p + g * E)
    ),
)


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="cubic",
            title="Cubic-drift process",
            drift=-a * x - b * x**3,
            diffusion=C,
            parameters={a: -0.1, b: 1.0, C: 0.0025},
            constraints=[b >= 0, C >= 0],
            description="Cubic drift with additive noise: one well for a > 0, two for a < 0.",
            references=["Anteneodo and Queirós, arXiv:1010.0854, section IV and Figs. 3 and 4"],
            formulas=[
                km.Formula(1, "deterministic", shift / tau, "Eqs. 37, 38 and 40"),
                km.Formula(2, "deterministic", shift**2 / (2 * tau), "Eq. 13"),
                km.Formula(1, "weak_noise", (shift + c1) / tau, "Eq. 46, with c1 for any a"),
                km.Formula(
                    2,
                    "weak_noise",
                    (shift**2 + c2 - 2 * x * c1) / (2 * tau),
                    "Eq. 49, with c1 and c2 for any a",
                ),
                km.Formula(1, "independent", -x / tau, "Eqs. 7 and 39"),
            ],
        )
    ]
