"""The examples in the README and the manual run as they are written."""

import re
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]


MANUAL = [
    p for p in sorted(ROOT.glob("book/reference/*.md")) if "```python" in p.read_text("utf-8")
]


def run(page):
    names = {"__name__": "example"}
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        exec(compile(block, page.name, "exec"), names)
    plt.close("all")
    return names


def test_the_readme_example_does_what_its_comments_say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = run(ROOT / "README.md")
    naive, exact, fit = names["naive"], names["exact"], names["fit"]
    assert capsys.readouterr().out.startswith("coarse\n")
    assert np.nanmean(((naive[1] - exact[1]) / naive.errors[1]) ** 2) < 2
    for name, true in names["p"].parameters.items():
        assert abs(fit.values[name] - true) < 3 * fit.errors[name] < 0.045 * abs(true)
    assert (
        plt.imread("recovered.png").shape == plt.imread(ROOT / "book/_static/recovered.png").shape
    )


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.stem)
def test_the_examples_of_a_page_run_without_a_warning(page, tmp_path, monkeypatch, recwarn):
    monkeypatch.chdir(tmp_path)
    assert "km" in run(page)
    assert [str(warning.message) for warning in recwarn] == []


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md"])
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./]+)\)", (ROOT / page).read_text("utf-8"))
    assert targets and [target for target in targets if not (ROOT / target).exists()] == []


def test_contributing_shows_the_layers_that_lint_enforces_and_only_files_that_exist():
    text = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    table = text[text.index("| module | job |") : text.index("## One call")]
    shown = [
        " | ".join(re.findall(r"`(\w+)`", row)) for row in re.findall(r"^\| (`.*?) \|", table, re.M)
    ]
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert shown == settings["tool"]["importlinter"]["contracts"][0]["layers"]
    files = re.findall(r"`([\w/]+\.py)`", text[text.index("## One call") : text.index("## Checks")])
    paths = [ROOT / "kmtoolkit" / (name if "/" in name else f"_fit/{name}") for name in files]
    assert len(paths) > 20 and all(path.exists() for path in paths)
