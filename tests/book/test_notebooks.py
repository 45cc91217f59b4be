"""The notebooks as they are committed. nbval itself runs them, as `pytest --nbval book`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from kmbook import cells, running, solutions
from nbformat.v4 import new_code_cell, new_notebook

import kmtoolkit as km

ROOT = Path(__file__).resolve().parents[2]
BOOK = ROOT / "book"
NOTEBOOKS = sorted([*BOOK.glob("*.ipynb"), *BOOK.glob("[a-z]*/*.ipynb")])
# The template for the reader's own file teaches nothing new, so it sets no exercises.
CHAPTERS = [p for p in NOTEBOOKS if p.parent.name == "chapters" and "your_own_data" not in p.name]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def code(path):
    return [cell for cell in running.read(path).cells if cell.cell_type == "code"]


@each(NOTEBOOKS)
def test_nbval_has_something_to_compare(path):
    # nbval passes any cell whose count is null, and any that is marked to be ignored.
    assert [cell.execution_count for cell in code(path)] == list(range(1, len(code(path)) + 1))
    assert not re.search("nbval[-_]", path.read_text(encoding="utf-8"), re.IGNORECASE)
    assert any(o.output_type == "stream" for cell in code(path) for o in cell.outputs)


@each(NOTEBOOKS)
def test_only_text_is_stored(path):
    outputs = [output for cell in code(path) for output in cell.outputs]
    assert all(kind.startswith("text/") for o in outputs for kind in o.get("data", {}))
    assert not any(o.output_type == "error" or o.get("name") == "stderr" for o in outputs)
    assert path.stat().st_size < 150_000, "Run book/_ext/refresh.py on it."


@each(CHAPTERS)
def test_a_chapter_has_an_explorer_and_three_solved_exercises(path):
    texts = [o.get("data", {}).get("text/plain", "") for cell in code(path) for o in cell.outputs]
    assert any(text.startswith("Explorer with sliders") for text in texts)

    def letter(cell):
        if "solution" in cells.tags(cell):
            return "c" if cell.cell_type == "code" else "s"
        return "E" if re.search(r"^\*\*Exercise \d", cell.source, re.MULTILINE) else "."

    outline = "".join(map(letter, solutions.unfolded(running.read(path)).cells))
    assert outline.count("E") == len(re.findall(r"E\.*s*c", outline)) >= 3


def test_every_page_is_in_the_contents():
    parts = yaml.safe_load((ROOT / "_toc.yml").read_text())["parts"]
    listed = {chapter["file"] for part in parts for chapter in part["chapters"]}
    pages = [*BOOK.glob("chapters/*.ipynb"), *BOOK.glob("reference/*.*")]
    assert listed == {f"book/{p.parent.name}/{p.stem}" for p in pages if p.is_file()}


def test_the_api_page_lists_every_public_name():
    page = (BOOK / "reference/api.md").read_text(encoding="utf-8")
    assert set(km.__all__) <= set(re.findall(r":: (?:kmtoolkit\.)?(\w+)", page))


def test_a_figure_shows_once_however_the_cell_ends():
    sources = [
        "import kmtoolkit as km\nc = km.coefficients('ou', [0, 1], 1, orders=1)\nkm.plot(c)",
        "figure = km.plot(c)",
        "import matplotlib.pyplot as plt\nkm.plot(c, ax=plt.subplots()[1])",
        "km.plot(c)\nplt.show()",
    ]
    done = running.run(new_notebook(cells=list(map(new_code_cell, sources))), for_site=False)
    assert [["image/png" in o.data for o in cell.outputs] for cell in done.cells] == [[True]] * 4


def test_a_wrong_formula_in_a_plugin_fails_nbval(tmp_path):
    shutil.copytree(ROOT / "plugins/kmtoolkit_plugins", tmp_path / "kmtoolkit_plugins")
    plugin = tmp_path / "kmtoolkit_plugins/feller.py"
    source = plugin.read_text(encoding="utf-8")
    plugin.write_text(source.replace("second / (2 * tau)", "second / tau"), encoding="utf-8")
    assert plugin.read_text(encoding="utf-8") != source
    chapter = shutil.copy(BOOK / "chapters/06_feller.ipynb", tmp_path)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-x", chapter],
        env={k: v for k, v in os.environ.items() if k != "MPLBACKEND"}
        | {"PYTHONPATH": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result.stdout + result.stderr
    assert re.search("Cell outputs differ|AssertionError", result.stdout)
    assert re.search(r"1 failed, \d+ passed", result.stdout)
