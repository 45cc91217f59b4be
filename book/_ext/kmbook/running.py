"""Runs a notebook in a fresh kernel of this Python."""

import os
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode


def run(notebook: NotebookNode, for_site: bool) -> NotebookNode:
    """Fill in the outputs. The folder is empty, as it is for a reader who downloads the file."""
    environment = os.environ | {"KMTOOLKIT_STATIC": str(int(for_site)), "OPENBLAS_NUM_THREADS": "1"}
    environment["TQDM_DISABLE"] = "1"  # A progress bar would count as a warning.
    environment.pop("MPLBACKEND", None)
    arguments = ["--HistoryManager.enabled=False", "--log-level=ERROR"]
    if for_site:
        arguments += ["--InlineBackend.figure_formats=retina", "--ext=narrow_figures"]
        paths = [str(Path(__file__).parents[1]), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(
            notebook,
            kernel_name="python3",
            timeout=900,
            startup_timeout=180,
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
            extra_arguments=arguments,
        )
        return client.execute(cwd=folder, env=environment)


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)
