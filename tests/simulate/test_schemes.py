import math

import pytest
import sympy as sp

from kmtoolkit._simulate import schemes
from kmtoolkit._simulate.schemes import f, g, h, spread, u, v, z
from kmtoolkit._simulate.source import derivatives
from kmtoolkit._support.expressions import x


@pytest.mark.parametrize(("scheme", "order"), [(schemes.euler, 1), (schemes.taylor, 3)])
def test_a_step_has_the_true_moments_through_its_order_and_no_further(scheme, order):
    drift = sum(c * x**k for k, c in enumerate([3, -5, 7, 11, -13, 17, 19])) / sp.Integer(10)
    diffusion = 2 + sum(c * x**k for k, c in enumerate([0, 23, -29, 31, 37, 41])) / sp.Integer(10)
    root = sp.Symbol("root")
    at_zero = {
        names[k]: expr.diff(x, k).subs(x, 0)
        for names, expr in ((f, drift), (g, diffusion))
        for k in range(5)
    }
    ratios = {u: at_zero[g[1]] / 2, v: at_zero[f[0]] / 2}
    jump = sp.Poly(
        scheme().subs({x: 0, h: root**2, spread: 2 * root, **at_zero, **ratios}), root, z
    )
    drift, diffusion, errors = sp.Poly(drift), sp.Poly(diffusion), set()
    for k in range(1, 2 * order + 2):
        truth, terms = sp.Poly(x**k), (jump**k).terms()
        for j in range(1, order + 2):
            truth = drift * truth.diff() + diffusion * truth.diff().diff()
            average = sum(
                c * sp.factorial2(m - 1) for (i, m), c in terms if i == 2 * j and m % 2 == 0
            )
            if average != truth.eval(0) / math.factorial(j):
                errors.add(j)
    assert errors == {order + 1}


@pytest.mark.parametrize("point", [-1.7, 0.4])
def test_tidied_derivatives_of_a_kinked_power_are_right_on_both_sides(point):
    n, side = sp.Symbol("n", real=True), sp.sign(point)
    for k, found in enumerate(derivatives(sp.sign(x) * abs(x) ** n + x * abs(x - 1))):
        expected = (side * (side * x) ** n + x * (1 - x)).diff(x, k)
        at = {x: point, n: 2.3}
        assert float(found.subs(at)) == pytest.approx(float(expected.subs(at)))
