"""Writes the bibliography page from references.bib, and points citations at its entries."""

import re
from pathlib import Path

from pybtex.database import Entry, parse_file
from pybtex.richtext import Text
from sphinx.application import Sphinx

from kmbook.markdown import plain

SOURCE = Path(__file__).resolve().parents[2] / "references.bib"

# Sphinx knows an entry by a label of its own, and not by the anchor that Jupyter follows.
_CITATION = re.compile(r"\]\([./\w]*bibliography\.md#([\w:-]+)\)")


def _text(latex: str) -> str:
    return plain(Text.from_latex(latex).render_as("text"))


def _entry(entry: Entry) -> str:
    fields = {name.lower(): _text(value) for name, value in entry.fields.items()}
    people = entry.persons.get("author") or entry.persons["editor"]
    authors = "; ".join(_text(str(person)) for person in people).replace("; others", " et al.")
    source = fields.get("journal") or fields.get("booktitle")
    where = [
        f"*{source}* {fields.get('volume', '')}".strip() if source else "",
        fields.get("pages"),
        "edition" in fields and f"{fields['edition']} edition",
        *(fields.get(name) for name in ("publisher", "howpublished", "note")),
    ]
    links = [
        f"[{label}{fields[name]}](<{prefix}{entry.fields[name]}>)"
        for name, label, prefix in (
            ("doi", "doi:", "https://doi.org/"),
            ("eprint", "arXiv:", "https://arxiv.org/abs/"),
            ("url", "", ""),
        )
        if name in fields
    ]
    title = fields["title"] if source else f"*{fields['title']}*"
    parts = [f"**{authors}** ({fields['year']})", title, ", ".join(filter(None, where)), *links]
    return ". ".join(filter(None, parts))


def entries(for_site: bool) -> str:
    """Every entry as a paragraph, with an anchor that Sphinx or Jupyter understands."""
    anchor = "(cite-{})=\n" if for_site else '<a id="{}"></a>'
    found = sorted(parse_file(SOURCE).entries.items())
    return "\n\n".join(anchor.format(key) + _entry(entry) for key, entry in found)


def _point_citations(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = _CITATION.sub(r"](#cite-\1)", source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _point_citations, priority=600)
