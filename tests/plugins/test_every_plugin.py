import math
from functools import cache

import numpy as np
import pytest
from scipy import stats

import kmtoolkit as km

NOISE = {"exact": 1, "independent": 1, "weak_noise": 0.02, "deterministic": 1e-16}
PATHS = {"exact": 30_000, "independent": 2000, "weak_noise": 30_000, "deterministic": 10}


@cache
def simulated(p, kind):
    """A start, an interval and integrated jumps, in the regime that a kind of formula describes."""
    try:
        x0 = float(km.stationary(p).quantile(0.9))
    except km.NoSteadyState:
        x0 = 2.0
    tau = (
        8 * km.stationary(p).relaxation_time
        if kind == "independent"
        else 0.7 / abs(float(p.D1(x0, 1)))
    )
    strengths = [s.name for s in p.diffusion.free_symbols - {km.x}]
    p = p.with_parameters(**{name: NOISE[kind] * p.parameters[name] for name in strengths})
    ends = km.simulate(p, 2, tau, rng=0, x0=x0, paths=PATHS[kind], scheme="taylor").values[:, 1]
    return p, x0, tau, ends - x0


@pytest.mark.parametrize("name", [*km.processes(), "example"])
def test_formulas_agree_with_the_generic_routes_and_a_simulation(name, gompertz):
    p = gompertz if name == "example" else km.process(name)
    report = km.testing.check_process(p)
    assert not report.problems
    for f in p.formulas:
        assert report.checks[f"{f.kind} formula of order {f.order}"].startswith("agrees")
        regime, x0, tau, jumps = simulated(p, f.kind)
        sample = jumps**f.order / (math.factorial(f.order) * tau)
        expected = regime.evaluate(f.expr, x0, tau)
        assert np.mean(sample) == pytest.approx(expected, rel=1e-6, abs=4 * stats.sem(sample)), f
