"""Linear drift with quadratic noise: dx = (b - a x) dt + sqrt(2 (A x^2 + B x + C)) dW."""

import sympy as sp

import kmtoolkit as km

a, b, A, B, C = sp.symbols("a b A B C", real=True)
x, tau = km.x, km.tau

z, w = sp.exp(-a * tau), sp.exp(2 * A * tau)
shift = (b / a - x) * (1 - z)
second = (
    (1 - 2 * z + z**2 * w) * x**2
    + 2 * ((b + B) * (z - z**2 * w) / (a - 2 * A) + b * (z - 1) / a) * x
    + b * (b + B) * (a * z**2 * w - 2 * (a - A) * z + a - 2 * A) / (a * (a - A) * (a - 2 * A))
    + C * (1 - z**2 * w) / (a - A)
)
variance = (A * (b / a) ** 2 + B * b / a + C) / (a - A)

# Where D2 has real zeros, the process lives beside them. D2 rises through one and falls through
# the other. With A > 0 there are two half-lines: take the one that the drift does not leave.
discriminant = B**2 - 4 * A * C
root = sp.sqrt(sp.Abs(discriminant))
rising = sp.Piecewise((-2 * C / (B + root), B > 0), ((root - B) / (2 * A), True))
falling = sp.Piecewise((2 * C / (root - B), B < 0), (-(root + B) / (2 * A), True))
has_zeros = (discriminant > 0) | (sp.Eq(discriminant, 0) & (A > 0))
kept_above = (b * 2 * A >= a * (root - B)) & (A > 0) | sp.Eq(A, 0) & (B > 0)
kept_below = (b * 2 * A <= -a * (root + B)) & (A > 0) | sp.Eq(A, 0) & (B < 0)
below = kept_below & ~kept_above
low = sp.Piecewise((rising, has_zeros & ~below), (-sp.oo, True))
high = sp.Piecewise((falling, has_zeros & (below | (A < 0))), (sp.oo, True))


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="quadratic_noise",
            title="Pearson diffusion (linear drift, quadratic noise)",
            drift=b - a * x,
            diffusion=A * x**2 + B * x + C,
            parameters={a: 1.0, b: 0.0, A: 0.1, B: 0.0, C: 0.5},
            constraints=[(A > 0) | (discriminant > 0) | (sp.Eq(A, 0) & (C >= 0))],
            domain=sp.Interval(low, high),
            description="The widest class whose moment hierarchy closes. With b = B = 0 it is "
            "the additive-multiplicative process. If D2 has zeros, they bound the domain.",
            references=["Anteneodo and Queirós, arXiv:1010.0854, section III.0.1"],
            formulas=[
                km.Formula(1, "exact", shift / tau, "Eq. 17"),
                km.Formula(2, "exact", second / (2 * tau), "Eq. 24"),
                km.Formula(1, "deterministic", shift / tau, "Eq. 13"),
                km.Formula(2, "deterministic", shift**2 / (2 * tau), "Eq. 13"),
                km.Formula(1, "independent", (b / a - x) / tau, "Eq. 7"),
                km.Formula(
                    2, "independent", ((b / a - x) ** 2 + variance) / (2 * tau), "Eq. 7, for a > A"
                ),
            ],
        )
    ]
