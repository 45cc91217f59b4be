import numpy as np
import pandas as pd
import pytest

import kmtoolkit as km


def dated(rng, n, freq, **options):
    index = pd.date_range("2001-01-01", periods=n, freq=freq)
    return km.Series(pd.Series(rng.normal(size=n), index), **options)


def misfit(design, shape):
    design = np.column_stack([np.ones(len(shape)), design])
    return np.abs(design @ np.linalg.lstsq(design, shape)[0] - shape).max()


def test_terms_span_the_shapes_and_are_well_conditioned_far_from_time_zero(rng):
    t = 1.7e9 + np.cumsum(rng.exponential(1.0, 3000))
    terms = km.Baseline(3, [50]).terms(km.Series(rng.normal(size=3000), times=t), harmonics=2)
    u = t - t[0]
    assert misfit(terms(t), (u / 1000) ** 3 + np.sin(2 * np.pi * u / 50 + 1) ** 2) < 1e-9
    assert terms.size == 7 and np.linalg.cond(terms(t)) < 3
    assert terms(t[5]) == pytest.approx(terms(t)[5])


@pytest.mark.parametrize(("freq", "period", "phases"), [("MS", "year", 12), ("D", "week", 7)])
def test_all_harmonics_give_any_repeating_pattern(rng, freq, period, phases):
    s = dated(rng, 20 * phases, freq)
    terms = km.Baseline(periods=period).terms(s, harmonics=50)
    assert terms.size == phases - 1
    assert misfit(terms(s.flat_times), np.tile(rng.normal(size=phases), 20)) < 1e-6


def test_a_harmonic_that_two_periods_share_comes_once(rng):
    s = dated(rng, 2000, "h")
    terms = km.Baseline(periods=["week", "day"]).terms(s, harmonics=[8, 2])
    assert terms.size == 2 * (8 + 2 - 1) == np.linalg.matrix_rank(terms(s.flat_times))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"periods": [1.5]}, "aliasing"),
        ({"periods": [2]}, "aliasing"),
        ({"periods": [101]}, "longer than the record"),
        ({"periods": [10, 10.001]}, "cannot be told"),
        ({"periods": ["year"]}, "no dates"),
        ({"periods": ["yaer"]}, "year"),
        ({"periods": [-1]}, "above zero"),
        ({"trend": 1.5}, "whole"),
        ({"trend": 99}, "at most"),
    ],
)
def test_what_the_record_cannot_show_is_refused(rng, options, cause):
    with pytest.raises(km.InputError, match=cause):
        km.Baseline(**options).terms(km.Series(rng.normal(size=100), dt=1))


def test_a_baseline_is_a_value():
    assert {km.Baseline(1, [12, "years"])} == {km.Baseline(1.0, (12.0, "year", 12))}
