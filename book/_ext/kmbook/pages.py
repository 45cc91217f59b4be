"""Runs the notebooks side by side while Sphinx reads, and hands each over with its outputs."""

import os
import re
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import nbformat
from nbclient.exceptions import CellExecutionError
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import ExtensionError
from sphinx.util import logging

from kmbook import cells, pictures, running, solutions

logger = logging.getLogger(__name__)


class Notebooks:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(min(os.process_cpu_count() or 1, 4))
        self.runs: dict[str, Future[nbformat.NotebookNode]] = {}

    def start(self, app: Sphinx, env: BuildEnvironment, names: list[str]) -> None:
        for name in names:
            path = Path(env.doc2path(name))
            if path.suffix == ".ipynb":
                notebook = solutions.unfolded(running.read(path))
                self.runs[name] = self.pool.submit(running.run, notebook, for_site=True)
        names.sort(key=lambda name: name in self.runs)  # Read the other pages in the meantime.

    def hand_over(self, app: Sphinx, name: str, source: list[str]) -> None:
        if name in self.runs:
            try:
                notebook = self.runs.pop(name).result()
            except CellExecutionError as error:
                raise ExtensionError(f"{name} failed.\n{error}") from None
            for difference in solutions.outdated(notebook):
                logger.warning(difference, location=name)
            chapter = re.match(r"0*(\d*)", Path(name).name)
            page = cells.for_page(
                notebook, chapter[1] if chapter else "", lambda m: logger.warning(m, location=name)
            )
            pictures.add_narrow_forms(page, name, Path(app.outdir))
            source[0] = nbformat.writes(page)

    def stop(self, app: Sphinx, error: Exception | None) -> None:
        self.pool.shutdown(cancel_futures=True)


def setup(app: Sphinx) -> None:
    notebooks = Notebooks()
    app.connect("env-before-read-docs", notebooks.start)
    app.connect("source-read", notebooks.hand_over)
    app.connect("build-finished", notebooks.stop)
