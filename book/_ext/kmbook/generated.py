"""The parts of Markdown pages that are written by code, between two comments.

The build writes them afresh. refresh.py also stores a plain form in the page itself, so that the
page is complete in JupyterLab and on a code host.
"""

import re
from pathlib import Path

from sphinx.application import Sphinx

from kmbook import bibliography, catalogue

BOOK = Path(__file__).resolve().parents[2]
_BLOCK = re.compile(r"<!-- generated: (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def _validation(for_site: bool) -> str:
    """The sections of the validation page, or links to their files."""
    parts = []
    for path in sorted(BOOK.glob("reference/validation/*.md")):
        text = path.read_text(encoding="utf-8")
        title = text.partition("\n")[0].lstrip("# ")
        link = f"- [{title}](validation/{path.name})"
        parts.append(text.replace("](../", "](") if for_site else link)
    return "\n".join(parts)


_WRITERS = {
    "bibliography": bibliography.entries,
    "catalogue": catalogue.table,
    "validation": _validation,
}


def filled(page: str, for_site: bool) -> str:
    """The text of a page with its generated parts brought up to date."""

    def write(block: re.Match[str]) -> str:
        content = _WRITERS[block[1]](for_site).strip()
        return f"<!-- generated: {block[1]} -->\n\n{content}\n\n<!-- end -->"

    return _BLOCK.sub(write, page)


def _fill(app: Sphinx, name: str, source: list[str]) -> None:
    if _BLOCK.search(source[0]):
        app.env.note_reread()
        source[0] = filled(source[0], for_site=True)


def setup(app: Sphinx) -> None:
    app.connect("source-read", _fill)
