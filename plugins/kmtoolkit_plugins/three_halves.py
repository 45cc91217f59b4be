"""The paper's 3/2 model: dx = (b - a x) dt + sqrt(2 C x^3) dW, on x > 0.

Its density has an x^-3 tail, so D~k is infinite for k >= 2 and Eq. 17 is not exact. The paper's
formulas describe the plateau that the moments reach at weak noise.
"""

import sympy as sp

import kmtoolkit as km

a, b, C = sp.symbols("a b C", real=True)
x, tau = km.x, km.tau

z = sp.exp(-a * tau)
shift = (b / a - x) * (1 - z)
c2 = (C / a**4) * (
    b**3
    + 6 * b**2 * (a * x - b) * z
    + (3 * b**3 - 6 * a**2 * b * x**2 + 2 * a**3 * x**3) * z**2
    + 6 * a * b * tau * (a * x - b) ** 2 * z**2
    - 2 * z**3 * (a * x - b) ** 3
)


@km.hookimpl
def km_processes() -> list[km.Process]:
    return [
        km.Process(
            name="three_halves",
            title="Three-halves process",
            drift=b - a * x,
            diffusion=C * x**3,
            parameters={a: 1.0, b: 1.0, C: 0.002},
            constraints=[C >= 0, b >= 0],
            domain=sp.Interval(0, sp.oo),
            description="Linear drift with a noise amplitude that grows as x to the power 3/2. "
            "The 3/2 model of finance has the same noise and a quadratic drift.",
            references=["Anteneodo and Queirós, arXiv:1010.0854, section III.0.2"],
            formulas=[
                km.Formula(1, "weak_noise", shift / tau, "Eq. 17"),
                km.Formula(2, "weak_noise", (shift**2 + c2) / (2 * tau), "Eqs. 33 and 35"),
                km.Formula(1, "deterministic", shift / tau, "Eq. 13"),
                km.Formula(2, "deterministic", shift**2 / (2 * tau), "Eq. 13"),
            ],
        )
    ]
