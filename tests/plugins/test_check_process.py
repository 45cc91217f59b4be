import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

import kmtoolkit as km
from kmtoolkit.testing import CheckFailed, check_process

x, tau = km.x, km.tau
OU, FELLER, CUBIC, HULL_WHITE = map(km.process, ("ou", "feller", "cubic", "hull_white"))
a, b, A, B, C = sp.symbols("a b A B C", real=True)
z = sp.exp(-a * tau)


def bare(p, **fields):
    return replace(p, **{"formulas": (), "sampler": None, "log_density": None} | fields)


def with_formula(p, order, kind, change):
    return bare(p, formulas=[km.Formula(order, kind, change(km.formula(p, order, kind)))])


def faults(p):
    with pytest.raises(CheckFailed) as caught:
        check_process(p)
    return caught.value.faults


def only_fault(p):
    (fault,) = faults(p)
    return fault


@pytest.mark.parametrize(
    ("drift", "diffusion", "start"),
    [
        (-x, x, "diffusion: D2 of 'own' is negative at x = -1"),
        (-x, 1 - x**2, "diffusion: D2 of 'own' is negative at x = 1.0"),
        (
            5 - x,
            1 - 1.1 * sp.exp(-50 * (x - 5) ** 2),
            "diffusion: D2 of 'own' is negative at x = 4.9",
        ),
        (-x, sp.sqrt(x), "diffusion: sqrt(x) is not a real number at x = -1"),
        (-sp.log(x), 1, "drift: -log(x) is not a real number at x = -1"),
        (sp.I - x, 1, "drift: -x + I is not a real number"),
        (1 / x - x, 1, "drift: -x + 1/x is infinite at x = 0"),
        (-x, (x - 3) ** -2, "diffusion: (x - 3)**(-2) is infinite at x = 3"),
        (-sp.tan(x), 1, "drift: -tan(x) is infinite at x = -1.57"),
        (-sp.floor(x), 1, "drift: NumPy and SciPy cannot evaluate -Derivative(floor(x)"),
    ],
)
def test_a_fault_in_the_equation_is_located(drift, diffusion, start):
    assert only_fault(km.Process("own", drift, diffusion, {})).startswith(start)


@pytest.mark.parametrize(
    ("p", "start"),
    [
        (replace(FELLER, diffusion=sp.sqrt(2 * B * x)), "diffusion: it looks like sigma, "),
        (replace(OU, diffusion=2 * C), "diffusion: it looks like sigma**2, "),
        (replace(HULL_WHITE, drift=b - a * x - A * x), "drift: it looks like Stratonovich's"),
    ],
)
def test_another_convention_beside_right_formulas_is_named_first(p, start):
    assert faults(replace(p, sampler=None, log_density=None))[0].startswith(start)


@pytest.mark.parametrize(
    ("order", "factor", "hint"),
    [
        (2, 2, "1/2! is missing"),
        (3, 6, "1/3! is missing"),
        (4, 24, "1/4! is missing"),
        (1, tau, "division by tau is missing"),
        (4, 24 * tau, "division by 4! tau is missing"),
    ],
)
def test_a_missing_factor_is_named(order, factor, hint):
    assert hint in faults(with_formula(FELLER, order, "exact", lambda e: factor * e))[-1]


JUMP_OU = km.process("jump_ou")


def test_a_formula_must_count_the_jumps():
    right = km.formula(JUMP_OU, 2)
    assert not check_process(with_formula(JUMP_OU, 2, "exact", lambda _: right)).problems
    without = with_formula(JUMP_OU, 2, "exact", lambda _: km.formula(OU, 2))
    assert "must tend to D2 = 0.538, but it tends to 0.25" in only_fault(without)


def test_a_sampler_must_count_the_jumps():
    def without(rng, x0, tau, a, b, C, rate, size):
        spread = math.sqrt(-C * math.expm1(-2 * a * tau) / a)
        return b / a + (x0 - b / a) * math.exp(-a * tau) + spread * rng.standard_normal()

    assert only_fault(bare(JUMP_OU, sampler=without)).startswith("sampler: its draws have")


@pytest.mark.parametrize(
    ("jumps", "start"),
    [
        (km.Jumps(1, 1, sp.log(x)), "jumps: log(x) is not a real number at x = -1"),
        (km.Jumps(1 / (x - 2) ** 2, 1), "jumps: (x - 2)**(-2) is infinite at x = 2"),
    ],
)
def test_a_fault_in_the_jumps_is_located(jumps, start):
    assert only_fault(km.Process("own", -x, 1, {}, jumps=jumps)).startswith(start)


def test_the_papers_misprinted_feller_coefficient_is_caught():
    printed = (1 - z) ** 2 * ((x - b / a) ** 2 + B * b / a**2) / (2 * tau)
    fault = only_fault(with_formula(FELLER, 2, "exact", lambda _: printed))
    assert "order 2: as tau -> 0 it must tend to D2 = " in fault and "tends to 0 at x0" in fault
    lost = z * (1 - z) * B * x / (a * tau)
    assert not check_process(with_formula(FELLER, 2, "exact", lambda _: printed + lost)).problems


@pytest.mark.parametrize(
    ("p", "order", "kind", "change"),
    [
        (FELLER, 2, "exact", lambda e: e * (1 + a * tau / 1000)),
        (OU, 1, "exact", lambda e: e.subs(b, 0)),  # Right at the defaults, where b = 0 and a = 1.
        (OU, 2, "exact", lambda e: e.subs(a, 1)),
        (CUBIC, 1, "deterministic", lambda e: e.subs(tau, 1.01 * tau)),
        (CUBIC, 1, "weak_noise", lambda e: e.subs(C, 1.1 * C)),
        (CUBIC, 2, "weak_noise", lambda e: e.subs(C, C * (1 + tau / 100))),
        (FELLER, 2, "independent", lambda e: e.subs(B, 2 * B)),
        (km.process("three_halves", C=0.5), 1, "weak_noise", lambda e: e + C * tau),
    ],
)
def test_a_small_or_hidden_error_in_a_formula_is_caught(p, order, kind, change):
    fault = only_fault(with_formula(p, order, kind, change))
    assert fault.startswith(f"{kind} formula of order {order}: ") and "at x0 = " in fault
    assert "missing" not in fault


def test_an_expansion_is_held_to_its_order_and_may_not_pass_as_exact():
    assert not check_process(
        with_formula(CUBIC, 2, "weak_noise", lambda e: e + C**2 * tau)
    ).problems
    claim = km.Formula(2, "exact", km.formula(CUBIC, 2, "weak_noise"))
    assert "backward equation" in only_fault(bare(CUBIC, formulas=[claim]))


def test_a_repeated_formula_is_a_fault():
    assert "given twice" in only_fault(bare(OU, formulas=OU.formulas[:1] * 2))


def euler_sampler(rng, x0, tau, a, b, C):
    return x0 + (b - a * x0) * tau + math.sqrt(2 * C * tau) * rng.standard_normal()


def uniform_sampler(rng, x0, tau, a, b, C):
    z = math.exp(-a * tau)
    return b / a + (x0 - b / a) * z + math.sqrt(3 * C * (1 - z * z) / a) * rng.uniform(-1, 1)


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (euler_sampler, "where theory has"),
        (uniform_sampler, "from that of integrated paths"),
        (lambda rng, x0, tau, *_: np.random.default_rng().normal(), "random numbers from rng"),
        (lambda x0, tau: x0, "sampler(rng, x0, tau, a, b, C)"),
    ],
)
def test_a_wrong_sampler_is_caught(sampler, message):
    assert message in only_fault(bare(OU, sampler=sampler))


@pytest.mark.parametrize(
    ("density", "message"),
    [
        (lambda *given: OU.log_density(*given) + 0.001, "its integral over x is 1.001"),
        (lambda x, x0, *rest: OU.log_density(x0, x, *rest), "its integral over x is"),
        (lambda x, x0, t, a, b, C: OU.log_density(x, x0, t, a, b, 1.01 * C), "<(x - x0)^2> is"),
        (lambda x, *rest: OU.log_density(x, *rest) + 0 * np.log(x), "not a number"),
        (lambda x, *rest: math.log(x), "may be arrays"),
    ],
)
def test_a_wrong_density_is_caught(density, message):
    assert message in faults(bare(OU, log_density=density))[-1]


@pytest.mark.parametrize(
    "p",
    [
        km.process("ou", a=1e4, b=1e10, C=1e-3),
        km.process("ou", a=0),
        bare(km.process("feller", a=50, b=0.01, B=3), log_density=FELLER.log_density),
        km.process("hull_white", A=0.5),  # A resonance.
        km.process("hull_white", A=0.98),  # Beside values with no stationary variance.
        km.process("three_halves", C=0.5),
        km.process("cubic", a=0),
        km.process("power_drift", n=0),
        km.Process("removable", 1 - (x - 3) / (1 - sp.exp(3 - x)), 1, {}),
        km.Process("walled", -sp.tan(x), 0.5, {}, domain=sp.Interval(-sp.pi / 2, sp.pi / 2)),
    ],
    ids=lambda p: p.name,
)
def test_a_right_process_raises_no_alarm(p):
    assert not check_process(p).problems


def test_what_cannot_be_checked_is_said_and_is_no_fault():
    unused = check_process(km.Process("own", -x, 1, {"spare": 1}))
    assert "parameter spare" in unused.problems[0] and unused.problems[0] in repr(unused)
    unstable = check_process(replace(km.process("ou", a=-1), sampler=None, log_density=None))
    assert all("independent formula" in problem for problem in unstable.problems)
    assert unstable.to_frame().set_index("part").finding["steady state"].startswith("none")


def test_a_failure_serves_pytest_and_crosses_processes():
    with pytest.raises(AssertionError, match="'own' has 2 faults") as caught:
        check_process(km.Process("own", sp.log(x), x, {}, domain=sp.S.Reals))
    assert pickle.loads(pickle.dumps(caught.value)).faults == caught.value.faults
