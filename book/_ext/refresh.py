"""Run notebooks and store their text outputs and counts, which nbval then holds them to.

python book/_ext/refresh.py                                  all, and the generated lists
python book/_ext/refresh.py book/reference/catalogue.md      the generated list of one page
python book/_ext/refresh.py book/chapters/06_feller.ipynb    only these
python book/_ext/refresh.py NOTEBOOK --draft draft.py        from a jupytext percent file
"""

import argparse
import itertools
import sys
import time
from pathlib import Path

import nbformat
from kmbook import cells, generated, running, solutions
from nbclient.exceptions import CellExecutionError

BOOK = Path(__file__).resolve().parents[1]
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3", "file_extension": ".py"},
}


def stored(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """The notebook as it is committed: no images, and nothing that changes from run to run."""
    notebook.metadata = nbformat.from_dict(METADATA)
    notebook.nbformat_minor = 5
    counts = itertools.count(1)
    for number, cell in enumerate(notebook.cells):
        tags = cells.tags(cell)
        cell.id, cell.metadata = (
            f"cell-{number}",
            nbformat.from_dict({"tags": tags} if tags else {}),
        )
        if "secret" in tags:
            cell.metadata["jupyter"] = {"source_hidden": True}
        if cell.cell_type == "code":
            cell.execution_count = next(counts)  # The code of solutions no longer counts.
        for output in cell.get("outputs", []):
            if "execution_count" in output:
                output.execution_count = cell.execution_count
            if "data" in output:
                output.data = {k: v for k, v in output.data.items() if k.startswith("text/")}
                output.metadata = {}
    return notebook


def refresh(path: Path, draft: Path | None) -> None:
    if path.suffix == ".md":
        page = generated.filled(path.read_text(encoding="utf-8"), for_site=False)
        path.write_text(page, encoding="utf-8")
        return
    if draft:
        import jupytext

        notebook = jupytext.read(draft, fmt="py:percent")
    else:
        notebook = running.read(path)
    started = time.perf_counter()
    notebook = running.run(solutions.unfolded(notebook), for_site=False)
    nbformat.write(stored(solutions.folded(notebook)), path)
    print(f"{path}: {time.perf_counter() - started:.0f} s")
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if output.get("name") == "stderr":
            sys.exit(f"A cell wrote a warning, which would fail the build:\n{output.text}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("notebooks", nargs="*", type=Path)
    parser.add_argument("--draft", type=Path, help="a percent file that replaces the one notebook")
    arguments = parser.parse_args()
    if arguments.draft and len(arguments.notebooks) != 1:
        parser.error("--draft needs exactly one notebook to write")
    everything = sorted([*BOOK.glob("*.ipynb"), *BOOK.glob("[a-z]*/*.ipynb")])
    everything += BOOK.glob("reference/*.md")
    for path in arguments.notebooks or everything:
        try:
            refresh(path, arguments.draft)
        except CellExecutionError as error:
            sys.exit(f"{path} failed, and is unchanged.\n{error}")


if __name__ == "__main__":
    main()
