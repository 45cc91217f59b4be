import math
import re

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import kmtoolkit as km


def test_text_gives_the_same_equation_as_the_plugin():
    p, ou = km.model(drift="b - a*x", diffusion="C", a=2), km.process("ou")
    assert (p.drift, p.diffusion, p.constraints) == (ou.drift, ou.diffusion, ou.constraints)
    assert list(p.parameters.items()) == [("a", 2), ("b", 1), ("C", 1)]


@pytest.mark.parametrize("name", ["gamma", "E", "S", "N", "I", "beta", "lambda", "κ", "k_1"])
def test_any_name_is_a_parameter(name):
    p = km.model(f"-{name}*x", 0.5, **{name: 4})
    assert list(p.parameters) == [name] and km.stationary(p).std == pytest.approx(0.125**0.5)


@pytest.mark.parametrize(
    ("text", "at_two"),
    [
        ("-x^2 + 1", -3),
        ("2^-x^2", 1 / 16),
        ("1/2*x - 3/x/4", 0.625),
        ("−x³ × 1.5e-1", -1.2),
        (" max(x, 3)\n * ln(exp(x)) + cos(pi)", 5),
        ("--x**2.0 * abs(.5 - x)", 6),
        ("10^40 * x / 1e40", 2),
    ],
)
def test_arithmetic_is_read_as_it_is_written(text, at_two):
    assert km.model(text, "C").D1(2) == pytest.approx(at_two)


FORMULAS = st.recursive(
    st.sampled_from(["x", "2", "0.5", "x**2", "-x"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("{}({})".format, st.sampled_from(["", "-", "sin", "3/2*tanh"]), inner)
    ),
    max_leaves=8,
)


@given(FORMULAS)
def test_python_agrees_on_any_formula(text):
    expected = eval(text, {"x": 0.7, "sin": math.sin, "tanh": math.tanh})
    assert km.model(text, 1).D1(0.7) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "pointed_at", "message"),
    [
        ("b - 2x", "x", "Write \\* to multiply"),
        ("gamma(1 - x)", "gamma", r"write gamma\*\("),
        ("expp(x)", "expp", "Did you mean 'exp'"),
        ("a*(1 - x", "(", "never closed"),
        ("a*x)", ")", "never opened"),
        ("a * * x", "*", "expected a number"),
        ("", "", "found the end"),
        ("0,5*x", ",", "with a point"),
        ("dx = -x", "=", "right of the equals"),
        ("sin(t) - x", "t", "cannot depend on time"),
        ("-x/tau", "tau", "Call this parameter"),
        ("e^x", "e", "write exp"),
        ("sqrt x", "sqrt", "is a function"),
        ("max(x)", "max", "two arguments"),
        ("x/0", "/", "divides by zero"),
        ("sqrt(-1)*x", "sqrt", "not a real number"),
        ("x.real", ".", "not arithmetic"),
        ("__import__('os')", "_", "expected a number"),
        ("x[0]", "[", "not arithmetic"),
        ("9**9**9**9", "**", "too high"),
        ("x^1e9", "^", "too high"),
        ("((x + 1)^40)^40", "^", "too high"),
        ("exp(1e15*log(3))", "exp", "too high"),
        ("(a + b + c + d + x)^30", "^", "1,000 terms"),
        ("exp(exp(exp(9)))", "exp", "can hold"),
        ("1e999", "1e999", "too large"),
        ("(" * 400 + "x" + ")" * 400, "(", "nest"),
        ("x^" * 400 + "x", "^", "nest"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_pointed_at(text, pointed_at, message):
    with pytest.raises(km.InputError, match=f"the diffusion at .*{message}") as caught:
        km.model("-x", text)
    *_, shown, pointer = str(caught.value).split("\n")
    assert shown[slice(*re.search(r"\^+", pointer).span())] == pointed_at


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"drift": "x+" * 10**6}, "at most 1,000"),
        ({"drift": "kappa*(theta - r)"}, "Call the variable x"),
        ({"drift": -km.x}, "use km.Process"),
        ({"diffusion": "-1"}, "is negative"),
        ({"A": 2}, "Did you mean 'a'"),
        ({"C": -1}, "C >= 0"),
        ({"domain": (1, 0)}, "lowest, highest"),
    ],
)
def test_other_slips_are_named(arguments, message):
    with pytest.raises(km.InputError, match=message):
        km.model(**{"drift": "-a*x", "diffusion": "C"} | arguments)


@pytest.mark.parametrize(
    ("drift", "diffusion", "options", "bounds"),
    [
        ("-r*log(x/K)", "C", {}, (0, np.inf)),
        ("b - a*x", "sigma^2*x^(2*gamma)/2", {}, (0, np.inf)),
        ("-log(2*x)", "x*(1 - x)", {}, (0, 1)),
        ("-abs(x)^n", "C", {}, (-np.inf, np.inf)),
        ("-x", "C", {"domain": (0.5, math.inf)}, (0.5, np.inf)),
    ],
)
def test_the_domain_is_where_the_text_makes_sense(drift, diffusion, options, bounds):
    assert km.model(drift, diffusion, **options).bounds == bounds


def test_nested_limits_have_a_slope():
    p = km.model("max(min(x, a), b)", "C", a=2, b=-1)
    np.testing.assert_array_equal(p.D1([-2, 0, 3], derivative=1), [0, 1, 0])
    a = p.symbols["a"]
    joined = sp.Piecewise((1, (km.x > 0) & (a > 0)), (2, (km.x < -1) | (a < 0)), (3, True))
    np.testing.assert_array_equal(p.evaluate(joined, [1, -2, -0.5]), [1, 2, 3])


def test_the_symbols_of_jumps_are_parameters_too():
    p = km.model("-x", "C", jumps=km.Jumps(sp.Symbol("r"), 1), r=3)
    assert p.jump_law(0)[0] == 3
