"""Rewrites a notebook that reads well in plain Jupyter into one that reads well as a page.

A Markdown cell that starts with ``**Figure.**`` is the caption of the cell above it, and holds the
alt text as ``<!-- alt: ... -->``. Cells in a row tagged ``solution`` or ``dropdown`` fold into one
dropdown, named by the bold words that open the first.
"""

import itertools
import re
from collections.abc import Callable, Iterator

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

FOLDED = {"solution": "Solution", "dropdown": "Details"}
CAPTION = "**Figure.**"
_ALT = re.compile(r"<!--\s*alt:(.*?)-->", re.DOTALL)
_TITLE = re.compile(r"\s*\*\*(.+?)\.?\*\*", re.DOTALL)


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def _fold(cell: NotebookNode) -> str | None:
    return next((tag for tag in FOLDED if tag in tags(cell)), None)


def _is_caption(cell: NotebookNode | None) -> bool:
    return cell is not None and cell.cell_type == "markdown" and cell.source.startswith(CAPTION)


def _shown(cell: NotebookNode) -> tuple[int, int]:
    """How many images and explorers a cell shows."""
    bundles = [output.get("data", {}) for output in cell.get("outputs", [])]
    return (
        sum(any(kind.startswith("image/") for kind in bundle) for bundle in bundles),
        sum("km-explorer" in bundle.get("text/html", "") for bundle in bundles),
    )


def _figures(
    cells: list[NotebookNode], numbers: Iterator[str], warn: Callable[[str], None]
) -> Iterator[NotebookNode]:
    for before, cell, after in zip([None, *cells], cells, [*cells[1:], None], strict=False):
        images, explorers = _shown(cell)
        where = f"the cell that starts {cell.source[:50]!r}"
        if _is_caption(cell):
            if before is None or not any(_shown(before)):
                warn(f"No figure comes before {where}.")
            continue
        if not images + explorers:
            yield cell
            continue
        if after is None or not _is_caption(after) or images + explorers > 1:
            warn(f"Show one figure in {where}, and follow it with a {CAPTION} cell.")
            yield cell
            continue
        if alt := _ALT.search(after.source):
            cell.metadata["mystnb"] = {"image": {"alt": " ".join(alt[1].split())}}
        elif images:
            warn(f"The caption after {where} needs <!-- alt: what the picture shows -->.")
        text = _ALT.sub("", after.source).replace(CAPTION, f"**Figure {next(numbers)}.**", 1)
        caption, _, prose = text.partition("\n\n")
        yield new_markdown_cell('<figure class="km-figure">')
        yield cell
        yield new_markdown_cell(f"<figcaption>\n\n{caption}\n\n</figcaption></figure>\n\n{prose}")


def for_page(notebook: NotebookNode, chapter: str, warn: Callable[[str], None]) -> NotebookNode:
    """The executed notebook with its figures numbered within `chapter`, and its dropdowns."""
    numbers = (f"{chapter}.{n}".lstrip(".") for n in itertools.count(1))
    given = notebook.cells
    for cell in given:
        cell.metadata.pop("jupyter", None)
        if "secret" in tags(cell):
            cell.metadata["tags"].append("hide-input")
    notebook.cells = []
    for fold, group in itertools.groupby(given, _fold):
        cells = list(group)
        if fold is None:
            notebook.cells += _figures(cells, numbers, warn)
            continue
        title = FOLDED[fold]
        if cells[0].cell_type == "markdown" and (bold := _TITLE.match(cells[0].source)):
            title, cells[0].source = bold[1], cells[0].source[bold.end() :].lstrip()
        opening = f'<details class="km-dropdown km-{fold}"><summary>\n\n{title}\n\n</summary>'
        notebook.cells += [
            new_markdown_cell(opening),
            *_figures(cells, numbers, warn),
            new_markdown_cell("</details>"),
        ]
    return notebook
