"""A solution is one Markdown cell that holds a ``<details>`` element.

JupyterLab keeps such a cell shut, even through Run All. Its Python fences become code cells
whenever a tool runs the notebook, and what each prints is stored under it in a text fence.
"""

import copy
import itertools
import re
from collections.abc import Iterator

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

OPENING, CLOSING = "<details><summary>Solution</summary>", "</details>"
_CODE = re.compile(
    r"^```python\n(.*?)\n```$(?:\s*^```text\n(.*?)\n```$)?", re.DOTALL | re.MULTILINE
)


def is_solution(cell: NotebookNode) -> bool:
    return "solution" in cell.metadata.get("tags", [])


def _parts(cell: NotebookNode) -> Iterator[NotebookNode]:
    body = cell.source.strip().removeprefix(OPENING).removesuffix(CLOSING)
    pieces = _CODE.split(body)
    for prose, code, stored in itertools.zip_longest(pieces[::3], pieces[1::3], pieces[2::3]):
        if prose.strip():
            yield new_markdown_cell(prose.strip(), metadata={"tags": ["solution"]})
        if code is not None:
            yield new_code_cell(code, metadata={"tags": ["solution"], "stored": stored or ""})


def unfolded(notebook: NotebookNode) -> NotebookNode:
    """A copy in which each solution is a run of Markdown and code cells."""
    notebook = copy.deepcopy(notebook)
    notebook.cells = [
        part
        for cell in notebook.cells
        for part in (_parts(cell) if cell.source.startswith(OPENING) else [cell])
    ]
    return notebook


def printed(cell: NotebookNode) -> str:
    """The text that a code cell gave, without its figures."""
    texts = []
    for output in cell.outputs:
        data = output.get("data", {})
        if output.output_type == "stream":
            texts.append(output.text)
        elif "text/plain" in data and not data["text/plain"].startswith("<Figure size"):
            texts.append(data["text/plain"] + "\n")
    return "\n".join(line.rstrip() for line in "".join(texts).rstrip().splitlines())


def outdated(notebook: NotebookNode) -> list[str]:
    """The solutions of an executed notebook that no longer print what is stored under them."""
    return [
        f"A solution printed\n{printed(cell)}\nand not the stored\n{cell.metadata.stored}"
        for cell in notebook.cells
        if "stored" in cell.metadata and printed(cell) != cell.metadata.stored
    ]


def _markdown(cell: NotebookNode) -> str:
    if cell.cell_type == "markdown":
        return cell.source
    text = printed(cell)
    return f"```python\n{cell.source}\n```" + (f"\n\n```text\n{text}\n```" if text else "")


def folded(notebook: NotebookNode) -> NotebookNode:
    """The reverse of `unfolded`, with what the code printed this time."""
    notebook, cells = copy.deepcopy(notebook), []
    for solution, run in itertools.groupby(notebook.cells, is_solution):
        if solution:
            body = "\n\n".join(map(_markdown, run)).removeprefix("**Solution.**").lstrip()
            source = f"{OPENING}\n\n{body}\n\n{CLOSING}"
            cells.append(new_markdown_cell(source, metadata={"tags": ["solution"]}))
        else:
            cells.extend(run)
    notebook.cells = cells
    return notebook
