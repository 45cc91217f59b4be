import numpy as np
import pytest

import kmtoolkit as km


@pytest.mark.parametrize("tau", [0.02, 0.3, 1.5])
def test_jumps_are_found_at_any_interval_and_are_markov(with_jumps, diagnose, tau):
    d = diagnose(with_jumps(20_000, tau), tau)
    assert d.jumps and d.markov_p > 0.001 and len(d.faulty) == 0
    assert "jump_ou" in d.advice and "km.Jumps" in d.advice


def test_jumps_are_found_through_noise_and_a_cycle(rng, with_jumps, diagnose):
    n = 20_000
    d = diagnose(with_jumps(n, 0.1) + 0.4 * rng.normal(size=n) + 5 * np.sin(np.arange(n) / 20))
    assert list(d.findings) == ["baseline", "noise", "jumps"]


def test_a_coarse_diffusion_is_not_cleared_of_jumps(ou, diagnose):
    d = diagnose(ou(10_000, 1.5))
    assert d.jumps is None and "jumps cannot be ruled out" in d.verdict


def test_one_jump_in_a_long_record_is_found(ou, diagnose):
    values = ou(300_000, 0.1)
    values[777:877] += 10 * np.exp(-0.1 * np.arange(100))
    d = diagnose(values)
    assert "one step is" in d.findings["jumps"] and len(d.faulty) == 0


@pytest.mark.parametrize("tau", [0.5, 2])
def test_hops_between_wells_are_neither_jumps_nor_faults(euler, diagnose, tau):
    drift, diffusion = (lambda x: 2 * x - x**3 / 2), (lambda x: 0.7)
    runs = euler(drift, diffusion, 2, runs=60, n=500, tau=tau, substeps=round(20 * tau))
    found = [diagnose(run) for run in runs]
    assert sum(bool(d.jumps) or len(d.faulty) > 0 for d in found) <= 1


@pytest.mark.parametrize(
    ("tau", "count", "height"),
    [(0.1, 1, 10), (0.02, 3, -2), (0.1, 40, 6), (1, 3, 15), (0.1, 2, 1e4)],
)
def test_lone_faulty_readings_are_no_jumps(rng, ou, tau, count, height):
    values = ou(10_000, tau)
    places = np.sort(rng.choice(9800, count, replace=False)) + 3 * np.arange(1, count + 1)
    values[places] += height
    d = km.diagnose(km.Series(values, tau, missing=()))
    assert list(d.findings) == ["faulty"] and d.faulty.tolist() == places.tolist()
    assert np.flatnonzero(np.isnan(d.cleaned.flat)).tolist() == places.tolist()
    assert d.correlation_time == pytest.approx(1, rel=0.3)


def test_faults_of_all_sizes_are_no_jumps(rng, ou, diagnose):
    values = ou(10_000, 0.1)
    values[50::200] += 5 * rng.normal(size=50)
    d = diagnose(values)
    assert d.jumps is False and len(d.faulty) > 20 and np.all(d.faulty % 200 == 50)


def test_a_fault_is_told_from_the_jumps_beside_it(with_jumps, diagnose):
    values = with_jumps(10_000, 0.1)
    values[4321] += 60
    d = diagnose(values)
    assert d.jumps and d.faulty.tolist() == [4321] and "time 4321" in d.findings["faulty"]


def test_excursions_of_a_heavy_tail_are_no_faults(ou, diagnose):
    found = [diagnose(np.exp(ou(1000, 0.6))) for _ in range(60)]
    assert sum(len(d.faulty) > 0 for d in found) <= 1
