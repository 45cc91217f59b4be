"""Checks stay out of the readers' notebooks, and every notebook has some."""

import ast
from pathlib import Path

import pytest
from kmbook import cells, running, solutions

BOOK = Path(__file__).resolve().parents[2] / "book"
CHECKS = Path(__file__).with_name("checks")
NOTEBOOKS = sorted([*BOOK.glob("*.ipynb"), *BOOK.glob("[a-z]*/*.ipynb")])


def test_each_notebook_has_a_file_of_checks():
    assert {path.stem for path in CHECKS.glob("*.py")} == {path.stem for path in NOTEBOOKS}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_reader_meets_no_assertion(path):
    for cell in solutions.unfolded(running.read(path)).cells:
        if cell.cell_type == "code":
            assert not any(
                isinstance(node, ast.Assert) for node in ast.walk(ast.parse(cell.source))
            )


@pytest.mark.parametrize("path", sorted(BOOK.glob("chapters/*.ipynb")), ids=lambda path: path.stem)
def test_a_chapter_has_one_cell_of_parameters_and_is_tried_with_others(path):
    assert sum("parameters" in cells.tags(cell) for cell in running.read(path).cells) == 1
    assert "\nCHANGES = " in (CHECKS / f"{path.stem}.py").read_text(encoding="utf-8")
