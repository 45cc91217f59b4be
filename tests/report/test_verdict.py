"""The verdict says what a series does, with numbers that agree with how the series was made."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import recordings
from scipy.signal import lfilter

import kmtoolkit as km
from kmtoolkit._analyse import models
from kmtoolkit._analyse.words import to_place
from kmtoolkit._diagnose.words import named_parts

JARGON = r"BIC|Markov|Pawula|stationar|likelihood|residual|\binf\b|\bnan\b|\b1 hours"


def ou(rng, n, a):
    z = np.exp(-a)
    return lfilter([np.sqrt(1 - z * z)], [1, -z], rng.normal(size=n))


def hourly(values, exact=True):
    times = pd.date_range("2020", periods=len(values), freq="h")
    column = pd.Series(values, times, name="Level (m)")
    return km.Series(column, sensor=km.Sensor() if exact else None)


def agrees(a, **truths):
    """Whether each quantity whose name holds the keyword is near its truth, and well measured."""
    assert not re.search(JARGON, a.verdict)
    for word, truth in truths.items():
        (answer,) = (x for x in a.summary.answers if word.replace("_", " ") in x.what)
        assert str(answer) in a.verdict
        assert abs(answer.quantity.value - truth) < 3.5 * answer.quantity.error < abs(truth)


def test_a_level_and_a_return_time_lead(rng):
    a = km.analyse(hourly(20 + ou(rng, 3000, 0.5)), ["power_drift", "ckls", "ou"])
    assert re.match(
        r"Level returns to [\d.]+ ± [\d.]+ m in about [\d.]+ ± [\d.]+ hours\.", a.verdict
    )
    agrees(a, Usual=20, Return=2)
    assert (a.summary.level, a.fit.name) == ("sound", "ou")
    for words in ("Ornstein-Uhlenbeck", "pull back, per hour", "κ", "What to do next"):
        assert words in a.verdict


def test_white_noise_gets_no_rate(rng):
    a = km.analyse(hourly(5 + rng.normal(size=3000)))
    agrees(a, Average=5)
    assert (a.fit, a.summary.level, len(a.summary.answers)) == (None, "stop", 1)
    assert "cannot be known" in a.verdict and "more often" in a.summary.advice


def test_a_random_walk_is_offered_no_level(rng, monkeypatch):
    installed = {"ou": km.process("ou")}
    monkeypatch.setattr(models, "_registry", SimpleNamespace(processes=lambda: installed))
    a = km.analyse(hourly(np.cumsum(0.3 * rng.normal(size=2000))))
    agrees(a, Typical_change=0.3)
    assert (a.fit.name, len(a.summary.answers)) == ("random_walk", 1)
    assert "wanders" in a.summary.headline and "Ornstein" not in a.verdict


def test_a_cycle_a_trend_and_a_noisy_sensor_are_applied_and_named(rng):
    hours = np.arange(5000)
    course = 3 * np.sin(2 * np.pi * hours / 24) + 4 * (hours / 5000 - 0.5)
    values = 10 + course + ou(rng, 5000, 0.1) + 0.3 * rng.normal(size=5000)
    a = km.analyse(hourly(values, exact=False), "ou")
    agrees(a, Usual=10, Return=10, daily_cycle=6, Trend=4)
    assert a.fit.sensor.noise == pytest.approx(0.3, rel=0.15)
    assert re.search("daily cycle.*Measurement noise", " ".join(a.summary.allowances))


def test_a_cycle_of_any_unit_of_time_is_named():
    baseline = km.Baseline(periods=["day", "month"])
    names = named_parts(hourly(np.arange(10.0)), baseline)
    assert names == ["a daily cycle", "a cycle of one month"]


def test_faulty_readings_and_a_shift_are_taken_out(rng):
    values = 20 + ou(rng, 3000, 0.2) + 4 * (np.arange(3000) >= 1700)
    values[[100, 900]] = 45
    a = km.analyse(hourly(values), "ou")
    agrees(a, Usual=20, Return=5, Shift=4)
    assert "2 faulty readings" in a.verdict


def test_jumps_are_added_to_a_candidate_without_them():
    true = {"a": 0.2, "b": 2, "C": 0.02, "rate": 0.03, "size": 2}
    a = km.analyse(hourly(recordings.record("ou", true, 3000, 1, seed=0)), "ou")
    agrees(a, Return=5, between_jumps=1 / 0.03, Size=2)


def test_a_double_well_switches():
    true = {"a": -1, "b": 1, "C": 0.15}
    a = km.analyse(hourly(recordings.record("cubic", true, 8000, 0.5, seed=0)), ["ou", "cubic"])
    stay = km.passage_time(km.process("cubic", **true), -1, 1) / 0.5
    agrees(a, Lower=-1, Upper=1, the_lower=stay)


def test_a_rejected_model_is_still_quoted_with_care(rng):
    a = km.analyse(hourly(lfilter([1], [1, -1.5, 0.8], rng.normal(size=2000))), "ou")
    assert a.summary.level == "caution" and "±" in a.summary.headline
    assert "memory" in a.verdict and not re.search(JARGON, a.verdict)


def test_few_samples_or_few_values_are_not_relied_on(rng):
    values = ou(rng, 1000, 0.7)
    assert km.analyse(hourly(values[:100]), "ou").summary.level == "caution"
    assert km.analyse(hourly(1.0 * (values > 0))).summary.level == "stop"


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(20.123, 0.23, "20.1"), (-2.013, 0.14, "−2.01"), (123456, 800, "123,500"), (-1e-3, 3, "0")],
)
def test_a_value_is_rounded_to_its_error(value, error, text):
    assert to_place(value, error) == text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["a.csv"], "km.read"), ([np.ones(99)], "dt="), ([km.Series([1, 2, 4], 1), []], "no cand")],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises(km.InputError, match=words):
        km.analyse(*arguments)
