"""Shows each figure of a notebook in two forms, of which the browser takes the one that fits."""

import base64
import hashlib
from html import escape
from pathlib import Path

from nbformat import NotebookNode

NARROW = "application/x-narrow-png"  # What narrow_figures.py adds to a figure's output.
_PHONE = "screen and (max-width: 560px)"


def _save(encoded: str, site: Path) -> str:
    content = base64.b64decode(encoded)
    name = f"_images/{hashlib.sha256(content).hexdigest()[:20]}.png"
    (site / name).parent.mkdir(parents=True, exist_ok=True)
    (site / name).write_bytes(content)
    return name


def add_narrow_forms(notebook: NotebookNode, page: str, site: Path) -> None:
    """Save both forms of each figure in `site`, and put HTML that offers them in its place."""
    up = "../" * page.count("/")
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if not {NARROW, "image/png"} <= output.get("data", {}).keys():
                continue
            wide, narrow = (up + _save(output.data[kind], site) for kind in ("image/png", NARROW))
            alt = cell.metadata.get("mystnb", {}).get("image", {}).get("alt", "")
            width = output.metadata["image/png"]["width"]
            output.data = {
                "text/html": f'<a href="{wide}"><picture>'
                f'<source media="{_PHONE}" srcset="{narrow}">'
                f'<img src="{wide}" alt="{escape(alt)}" width="{width}"></picture></a>'
            }
