import ast
import copy
import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import kmtoolkit as km

x = km.x
r, s = sp.symbols("r s", real=True)


def test_values_change_only_in_a_copy():
    p = km.process("feller")
    q = p.with_parameters(B=0.5)
    assert (p.parameters["B"], q.parameters["B"], q.D2(4.0)) == (0.25, 0.5, 2.0)
    assert q == km.process("feller", B=0.5) != p
    with pytest.raises(dataclasses.FrozenInstanceError):
        p.name = "other"
    with pytest.raises(TypeError):
        p.parameters["B"] = 1


@pytest.mark.parametrize("name", km.processes())
def test_a_process_survives_pickling_and_replacing(name):
    p = km.process(name)
    assert pickle.loads(pickle.dumps(p)) == copy.deepcopy(p) == dataclasses.replace(p) == p


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("feler", {}, "Did you mean 'feller'"),
        ("ou", {"c": 1}, "Did you mean 'C'"),
        ("feller", {"B": -1}, "B >= 0, but B = -1"),
        ("feller", {"B": np.nan}, "B of 'feller' must be a finite real number"),
        ("feller", {"B": "1"}, "not '1'"),
        ("quadratic_noise", {"A": -1, "C": -1}, "constraint"),
        (3, {}, "km.Process or the name"),
    ],
)
def test_bad_requests_are_named(name, values, message):
    with pytest.raises(km.KMError, match=message):
        km.process(name, **values)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"diffusion": s}, "undeclared symbol s"),
        ({"drift": "-r*x"}, "sympy expression"),
        ({"drift": sp.Function("f")(x)}, "known functions"),
        ({"drift": km.tau}, "undeclared symbol tau"),
        ({"domain": (0, 1)}, "sympy.Interval"),
        ({"constraints": r > 0}, "a list"),
        ({"constraints": [r > 2]}, "r > 2, but r = 1"),
        ({"parameters": {r: 1, "x": 2}}, "not x or tau"),
        ({"drift": sp.sin(sp.Symbol("t")) - x}, "cannot depend on time"),
        ({"diffusion": sp.Symbol("time") * s}, "cannot depend on time"),
        ({"jumps": km.Jumps(sp.Symbol("t") ** 2, 1)}, "cannot depend on time"),
        ({"jumps": (1, 2)}, "a km.Jumps"),
        ({"jumps": km.Jumps(s, 1)}, "undeclared symbol s"),
        ({"jumps": km.Jumps(r - 2, 1)}, "r - 2 >= 0, but r = 1"),
        ({"jumps": km.Jumps(1, r * x)}, "size of the jumps .* is negative at x = -"),
        ({"sampler": 3}, "a function"),
    ],
)
def test_bad_definitions_are_named(fields, message):
    with pytest.raises(km.KMError, match=message):
        km.Process(
            **({"name": "p", "drift": -r * x, "diffusion": 1, "parameters": {r: 1}} | fields)
        )


def test_symbols_match_by_name_and_assumptions_constrain():
    rate, gamma = sp.Symbol("r", positive=True), sp.Symbol("gamma")
    p = km.Process("p", -r * sp.Symbol("x"), gamma, {rate: 2, "gamma": 3}, constraints=[rate > 0])
    assert km.stationary(p).std ** 2 == pytest.approx(1.5)
    with pytest.raises(km.KMError, match="r > 0"):
        p.with_parameters(r=-1)


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        ({}, (-np.inf, np.inf)),
        ({"b": 1, "A": 0, "B": 2, "C": 1}, (-0.5, np.inf)),
        ({"A": 0, "B": -1, "C": 1}, (-np.inf, 1)),
        ({"b": 0.5, "A": -1, "B": 1, "C": 0}, (0, 1)),
        ({"b": -1, "C": 0}, (-np.inf, 0)),
    ],
)
def test_the_domain_follows_the_zeros_of_quadratic_noise(values, bounds):
    p = km.process("quadratic_noise", **values)
    assert p.bounds == bounds
    assert km.stationary(p).mean == pytest.approx(p.parameters["b"], abs=1e-6)


def test_a_missing_order_names_the_remedy():
    with pytest.raises(km.KMError, match="orders="):
        km.coefficients("ou", 1.0, 1.0)[4]


def test_the_public_names_are_the_same_for_type_checkers():
    tree = ast.parse(Path(km.__file__).read_text(encoding="utf-8"))
    aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    assert {alias.asname or alias.name for alias in aliases} == set(km.__all__)
    assert all(getattr(km, name) for name in km.__all__)


def test_listing_processes_loads_no_solver():
    code = "import kmtoolkit, sys; kmtoolkit.processes(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "matplotlib", "pandas", "scipy.linalg"} & set(loaded)


r, s, K = sp.symbols("r s K", real=True)


@pytest.mark.parametrize(
    ("drift", "diffusion", "bounds"),
    [
        (-km.x, s * (1 + km.x**2), (-np.inf, np.inf)),
        (r * km.x * (1 - km.x / K), s * km.x**2, (0, np.inf)),
        (-km.x * sp.log(km.x / K), s * km.x**2, (0, np.inf)),
        (r - km.x, s * km.x**2, (0, np.inf)),
        (-r - km.x, s * km.x**2, (-np.inf, 0)),
        (r - km.x, s * km.x, (0, np.inf)),
        (r - km.x, km.x ** (1 + s), (0, np.inf)),
        (km.x * (1 - km.x), s * km.x**3, (0, np.inf)),
        (r - km.x, s * (km.x - km.x**2), (0, 1)),
        (r - km.x, s * km.x * (K - km.x), (0, 3)),
        (-km.x, s * sp.sqrt(K**2 - km.x**2), (-3, 3)),
        (km.x * (1 - km.x) * (r - km.x), s * km.x**2 * (1 - km.x) ** 2, (0, 1)),
        (-km.x, s + km.x**999 * (1 + r * km.x), (-np.inf, np.inf)),
        (-km.x, K + s * km.x, (-np.inf, np.inf)),
        (-km.x, km.x**2 - 1, (-np.inf, np.inf)),
        (-km.x, -s * km.x**2, (-np.inf, np.inf)),
    ],
)
def test_a_missing_domain_is_read_from_the_noise(drift, diffusion, bounds):
    values = {r: 0.5, s: 0.2, K: 3}
    assert km.Process("own", drift, diffusion, values).bounds == bounds
    assert km.Process("own", drift, diffusion, values, domain=sp.S.Reals).domain == sp.S.Reals


def test_an_inferred_domain_gives_the_known_steady_state_at_any_parameters():
    p = km.Process("own", r - km.x, s * km.x**2, {r: 0.5, s: 0.2})
    for mean in (0.5, -2):
        steady = km.stationary(p.with_parameters(r=mean))
        assert (steady.mean, steady.std) == pytest.approx((mean, abs(mean) / 2))


def test_replacing_a_coefficient_infers_the_domain_anew():
    p = km.Process("own", r - x, s, {r: 0.5, s: 0.2})
    for old in (p, p.with_parameters(r=1), pickle.loads(pickle.dumps(p)), copy.deepcopy(p)):
        positive = dataclasses.replace(old, diffusion=x)
        assert positive.bounds == (0, np.inf)
        assert dataclasses.replace(positive, diffusion=s).bounds == (-np.inf, np.inf)
    declared = dataclasses.replace(p, domain=sp.S.Reals)
    assert dataclasses.replace(declared, diffusion=x**2).bounds == (-np.inf, np.inf)


def test_jumps_are_part_of_the_value():
    plain = km.Process("own", -x, 1, {"r": 0.5})
    p = dataclasses.replace(plain, jumps=km.Jumps(r, 2, mean=-x))
    assert len({plain, p, dataclasses.replace(p, jumps=km.Jumps(r, 3)), copy.deepcopy(p)}) == 3
    assert "jumps(rate r, size 2, mean -x)" in repr(p)
    assert p.with_parameters(r=3).jump_law(4.0) == (3, 2, -4)
    with pytest.raises(km.InputError, match="r >= 0, but r = -1"):
        p.with_parameters(r=-1)
    with pytest.raises(km.NotAvailable, match="This cannot handle jumps"):
        p.refuse_jumps("This")


@pytest.mark.parametrize(
    ("parts", "message"),
    [((-1, 1), "rate .* negative"), ((1, -0.5), "size .* negative"), ((1, 1, np.nan), "finite")],
)
def test_bad_jumps_are_named(parts, message):
    with pytest.raises(km.InputError, match=message):
        km.Jumps(*parts)


def test_results_cannot_be_changed():
    with pytest.raises(TypeError):
        km.coefficients("cubic", 0.1, 1.0).values[1] = 0


def test_a_function_with_no_derivative_is_refused_clearly():
    with pytest.raises(km.NotAvailable, match="floor"):
        km.Process("own", -sp.floor(km.x), 1, {}).D1(0, 1)


def test_the_start_of_a_name_suggests_the_name():
    with pytest.raises(km.InputError, match="Did you mean 'quadratic_noise'"):
        km.process("Qu")


def test_a_spline_is_evaluated_piece_by_piece():
    pieces = [(r * x**k, x < k) for k in range(6)]
    p = km.Process("spline", sp.Piecewise(*pieces, (-1, True)), 1, {r: 2})
    assert p.D1([[-3, 0.5], [2, 9]]).tolist() == [[2, 1], [16, -1]]
    assert p.D1(1.5) == 4.5
    assert p.D1(1.5, 1) == 6
