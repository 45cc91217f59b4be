"""The integration steps as formulas, in the Itô convention.

``f[k]`` and ``g[k]`` are the k-th derivatives of D1 and D2 at x, ``h`` is the step, ``z`` a
standard normal draw, and ``spread`` is sqrt(2 D2 h).
``u`` is D2'/D2 and ``v`` is D1/D2, or 0 without noise.
"""

import sympy as sp

from kmtoolkit._support.expressions import x

DERIVATIVES = 4

f = sp.symbols(f"f:{DERIVATIVES + 1}")
g = sp.symbols(f"g:{DERIVATIVES + 1}")
h, z, spread, u, v = sp.symbols("h z spread u v")


def euler() -> sp.Expr:
    """Euler-Maruyama, of weak order 1."""
    return x + spread * z + h * f[0]


def taylor() -> sp.Expr:
    """A polynomial in z whose moments agree with the process's through h^3: weak order 3."""
    mean2 = (f[0] * f[1] + f[2] * g[0]) / 2
    mean3 = (
        f[0] * (f[0] * f[2] + f[1] ** 2 + f[2] * g[1])
        + g[0] * (2 * f[3] * (f[0] + g[1]) + f[2] * (3 * f[1] + g[2]) + f[4] * g[0])
    ) / 6
    width1 = f[1] / 2 + g[2] / 4 + u * (f[0] / 4 - g[1] / 8)
    width2 = (
        f[0] * (f[2] / 3 + g[3] / 6)
        + g[0] * (f[3] / 3 + g[4] / 12)
        + 5 * (f[1] * (f[1] + g[2]) + 2 * f[2] * g[1]) / 24
        - g[2] ** 2 / 32
        + u * (f[1] * (6 * f[0] - 5 * g[1]) + 7 * g[2] * (g[1] / 2 - f[0])) / 48
        + (u * f[0]) * (u * (7 * g[1] - 3 * f[0])) / 96
        - 11 * (u * g[1]) ** 2 / 384
        + f[0] * v * g[2] / 12
    )
    skew2 = (f[0] * g[2] + f[1] * g[1] + g[0] * (f[2] + g[3])) / 3 - g[1] * (
        g[2] + u * (f[0] - g[1] / 2)
    ) / 12
    return (
        x
        + h * (f[0] + h * (mean2 + h * mean3))
        + spread * z * (1 + h * (width1 + h * width2 + g[2] * (z**2 - 3) / 6))
        + h * (z**2 - 1) * (g[1] / 2 + h * skew2)
        + h**2 * (z**4 - 6 * z**2 + 3) * (g[1] * g[2] + 2 * g[0] * g[3]) / 24
    )
