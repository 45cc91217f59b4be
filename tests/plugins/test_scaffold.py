import json
import runpy
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import kmtoolkit as km
from kmtoolkit._authoring.scaffold import new_plugin

ROOT = Path(__file__).parents[2]


def test_a_new_plugin_passes_its_tests_and_its_notebook_runs(tmp_path, install):
    folder = new_plugin("My-well2", tmp_path)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["kmtoolkit"].items()
    assert folder.name == project["name"] == f"kmtoolkit-{name}" == "kmtoolkit-My-well2"
    install("new", (folder / f"{module}.py").read_text("utf-8"))
    found = runpy.run_path(folder / f"tests/test_{module}.py")
    assert [test() for key, test in found.items() if key.startswith("test_")] == [None, None]
    names = {}
    for cell in json.loads((folder / f"{name}.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec(cell["source"], names)
    plt.close("all")
    assert names["p"] == km.process(name)


def test_the_jumps_that_a_new_plugin_offers_pass_the_check(tmp_path, install):
    source = (new_plugin("leaping", tmp_path) / "kmtoolkit_leaping.py").read_text("utf-8")
    install("leaping", source.replace("# jumps=", "jumps="))
    report = km.testing.check_process("leaping")
    assert "jumps" in report.checks and not report.problems


def test_nothing_is_overwritten(tmp_path):
    readme = new_plugin("well", tmp_path) / "README.md"
    readme.write_text("mine")
    with pytest.raises(km.InputError, match="already exists"):
        new_plugin("well", tmp_path)
    assert readme.read_text() == "mine"


@pytest.mark.parametrize(
    "name",
    ["", "2wells", "a b", "../up", "a/b", "well_", "é", "a\n", "x" * 61, "ou", "CIR", "Hull-White"],
)
def test_an_unusable_name_is_refused_and_nothing_is_written(name, tmp_path):
    with pytest.raises(km.InputError, match=r"cannot name a plugin|is taken"):
        new_plugin(name, tmp_path)
    assert not any(tmp_path.iterdir())


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(km.InputError, match=r"Cannot write .*kmtoolkit-well"):
        new_plugin("well", tmp_path / "file")


def test_the_example_is_packaged_as_the_scaffold_would(tmp_path):
    if "gompertz" in km.processes():
        pytest.skip("The example is installed, so its name is taken.")
    written = new_plugin("gompertz", tmp_path) / "pyproject.toml"
    assert written.read_text() == (ROOT / "plugins/example/pyproject.toml").read_text()
