import json

import pytest

pytestmark = pytest.mark.install

BUILT_IN = ["ou", "feller", "hull_white", "quadratic_noise", "three_halves", "cubic", "power_drift"]
USE = """
import json
import numpy as np
series = km.read("series.csv")
noise = 1.5 * np.random.default_rng(0).standard_normal(len(series))
fit = km.fit("feller", series.with_values(series.flat + noise))
km.explore(fit.process, parameters={}).save("explorer.html")
print(json.dumps([dict(fit.values), dict(fit.errors)]))
"""
JUMPING = """
import kmtoolkit as km

@km.hookimpl
def km_processes():
    return [km.Process("kicked", -km.x**3, 0.5, {}, jumps=km.Jumps(rate=2, size=1))]
"""
ITS_PROJECT = """
[project]
name = "kicked"
version = "1"
entry-points.kmtoolkit.kicked = "kicked"
"""
CONTENTS = """
import sys
from importlib import metadata, util
assert km.__file__.startswith(sys.prefix)
print(*metadata.files("kmtoolkit"))
print(*(name for name in ("sphinx", "jupyter_book", "jupyterlab", "dask") if util.find_spec(name)))
"""


@pytest.fixture(params=["from_wheel", "from_git"])
def environment(request):
    return request.getfixturevalue(request.param)


def test_the_package_is_whole_and_brings_no_toolchain(environment):
    files, toolchain = environment.python(CONTENTS).splitlines()
    assert not toolchain
    for name in ("kmtoolkit/py.typed", "kmtoolkit/paper.mplstyle", "licenses/LICENSE"):
        assert name in files


def test_the_processes_are_listed(environment):
    rows = environment.run("kmtoolkit", "processes").splitlines()
    assert {row.split()[0].rstrip(",") for row in rows if row} >= set(BUILT_IN)


def test_a_series_is_fitted_explored_and_reported(environment):
    environment.run(
        "kmtoolkit",
        "simulate",
        "feller",
        "-n",
        "3000",
        "--dt",
        "5",
        "--seed",
        "0",
        "-o",
        "series.csv",
    )
    values, errors = json.loads(environment.python(USE))
    for name, truth in {"a": 0.1, "b": 1, "B": 0.25}.items():
        assert abs(values[name] - truth) < 4 * errors[name] < 1.5 * truth
    environment.run("kmtoolkit", "analyse", "series.csv", "-o", "report.html")
    explorer, report = (
        (environment.folder / f"{name}.html").read_text("utf-8") for name in ("explorer", "report")
    )
    assert "<svg" in explorer and 'type="range"' in explorer
    assert "feller" in report and "</html>" in report


def test_a_plugin_with_jumps_is_found_and_has_a_fourth_coefficient(environment, tmp_path):
    (tmp_path / "kicked.py").write_text(JUMPING)
    (tmp_path / "pyproject.toml").write_text(ITS_PROJECT)
    code = "print(km.coefficients(km.process('kicked'), [0.0], 1e-4, orders=(4,))[4][0])"
    # The rate times the fourth moment of a jump, over 4!.
    assert float(environment.install(tmp_path).python(code)) == pytest.approx(0.25, rel=0.01)
