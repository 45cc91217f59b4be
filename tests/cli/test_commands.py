import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kmtoolkit as km
from kmtoolkit._registry import Registry


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "kmtoolkit", "analyse", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--column" in done.stdout
    assert "numpy" not in done.stderr


def test_processes_lists_them_all(run):
    assert all(name in run("processes").out for name in km.processes())


def test_coefficients_are_the_closed_form(run):
    out = run("coefficients ou a=2 b=0 -p C=3 --tau 1/2 --x0 -1e0,0 2 --orders 1 2").out
    table = pd.read_csv(io.StringIO(out))
    np.testing.assert_allclose(table["D1"], 2 * np.expm1(-1) * np.array([-1, 0, 2]), atol=1e-14)
    assert table["D2"][1] == pytest.approx(-1.5 * np.expm1(-2))
    assert len(run("coefficients feller --tau 1").out.splitlines()) == 52


def test_a_simulated_file_reads_back_exactly(run):
    assert run("simulate ou -n 1e2 --dt 0.1 --paths 3 --seed 4 -o s.csv").status == 0
    s = km.read("s.csv")
    np.testing.assert_array_equal(s.values, km.simulate("ou", 100, 0.1, paths=3, rng=4).values)
    assert s.dt == 0.1


def test_analyse_recovers_a_simulated_process(run):
    run("simulate feller a=0.1 b=1 B=0.25 -n 5000 --dt 5 --seed 0 -o s.csv")
    done = run("analyse s.csv --processes ou,feller --exact --json")
    best = json.loads(done.out)["fits"][0]
    assert best["process"] == "feller"
    assert abs(best["values"]["a"] - 0.1) < 4 * best["errors"]["a"]
    assert "returns to" in done.err and "Cox-Ingersoll-Ross" in done.err
    assert "Fitting" in done.err
    assert os.listdir() == ["s.csv"]


def test_a_formula_and_a_sensor_may_be_typed(run):
    run("simulate ou a=1 -n 2000 --dt 0.5 --seed 0 -o s.csv")
    line = "analyse s.csv --drift=-k*x --diffusion D --noise 0 --exposure 0 --trend 1 --json"
    fit = json.loads(run(line).out)["fit"]
    assert abs(fit["values"]["k"] - 1) < 4 * fit["errors"]["k"] < 0.5
    assert (fit["sensor"], fit["baseline"]["trend"]) == ({"noise": 0, "exposure": 0}, 1)
    *_, formula, pointer = run("analyse s.csv --drift b-*x").err.splitlines()
    assert formula[pointer.index("^")] == "*"


def test_a_question_is_asked_in_the_words_of_the_command_line(run):
    Path("t.csv").write_text("Time,x\n00:01,1\n00:02,3\n00:03,2\n")
    assert "or --time-format '%M:%S' if" in run("analyse t.csv").err


def test_thinning_lengthens_the_interval_and_leaves_the_rate(run):
    run("simulate ou a=1 -n 6000 --dt 0.1 --seed 0 -o s.csv")
    numbers = json.loads(run("analyse s.csv --processes ou --thin 5 --exact --json").out)
    (fit,) = numbers["fits"]
    assert (numbers["series"]["dt"], fit["count"]) == (0.5, 1199)
    assert abs(fit["values"]["a"] - 1) < 4 * fit["errors"]["a"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("analyse absent.csv", "Cannot read absent.csv"),
        ("analyse . --dt 1", "Cannot read"),
        ("analyse d.csv --column x", "--time, or give --dt."),
        ("analyse d.csv --dt 1", "Choose one with --column."),
        ("analyse d.csv --dt 1 --column x", "--missing -9999, or keep it with --keep-all"),
        ("analyse d.csv --dt 1 --column flat", "constant"),
        ("analyse d.csv --dt soon", "'soon' is not a number"),
        ("analyse d.csv --dt -1 --column y", "above zero"),
        ("analyse d.csv --dt 1 --processes feler", "Did you mean 'feller'"),
        ("analyse d.csv --dt 1 --column y --thin 0", "--thin must be at least 1"),
        ("analyse d.csv --dt 1 --column y --thin 99", "smaller --thin"),
        ("analyse d.csv --dt 1 --column y --noise -1", "cannot be negative"),
        ("analyse d.csv --dt 1 --column y --exposure 2", "longer than the interval"),
        ("analyse d.csv --dt 1 --column y --exact --noise 1", "--exposure 0"),
        ("analyse d.csv --dt 1 --column y --cycle 500", "longer than the record"),
        ("analyse d.csv --dt 1 --column y --clock trading", "--clock and --time-zone"),
        ("analyse d.csv --dt 1 --diffusion C", "needs --drift"),
        ("analyse d.csv -o d.csv", "it is the input"),
        ("analyse d.csv -o soft.html", "it is the input"),
        ("analyse d.csv --json hard.json", "it is the input"),
        ("analyse d.csv -o a --json ./a", "Both outputs"),
        ("analyse d.csv -o no/where.html", "folder does not exist"),
        ("coefficients feller q=1 --tau 1", "Unknown parameter"),
        ("coefficients feller a --tau 1", "not like a=0.1"),
        ("coefficients ou a=-1 --tau 1", "Give --range or --x0"),
        ("simulate ou -n 2.5 --dt 1", "whole number"),
        ("simulate ou -n 9 --dt 1 --seed -1", "seed"),
        ("new-plugin ../up", "name"),
        ("check nothing", "Unknown process"),
        ("frobnicate", "invalid choice"),
    ],
)
def test_a_users_error_is_one_line_and_changes_no_file(run, rng, line, words):
    x = rng.normal(size=50)
    pd.DataFrame({"x": [*x[1:], -9999], "y": x, "flat": 1}).to_csv("d.csv", index=False)
    os.symlink("d.csv", "soft.html")
    os.link("d.csv", "hard.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(line)
    assert done.status != 0
    assert (done.out, len(done.err.splitlines())) == ("", 1)
    assert words in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_new_plugin_writes_once(run):
    assert "kmtoolkit check logistic" in run("new-plugin logistic").out
    assert Path("kmtoolkit-logistic/pyproject.toml").exists()
    assert run("new-plugin logistic").status == 1


def test_check_shows_faults_and_load_failures(run, monkeypatch):
    wrong = km.Process("wrong", -km.x, 1, {}, formulas=[km.Formula(1, "exact", -2 * km.x)])
    failure = "Plugin 'entry' was not loaded: ImportError"
    registry = Registry({"wrong": wrong, "ou": km.process("ou")}, {"entry": failure})
    monkeypatch.setattr(km, "processes", lambda: registry)
    assert run("check ou").status == 0
    for name, words in {"wrong": "formula", "entry": failure, "its_process": failure}.items():
        done = run(f"check {name}")
        assert (done.status, words in done.err) == (1, True)
