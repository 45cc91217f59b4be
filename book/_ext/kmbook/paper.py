"""Leads from the map of the paper to the very place where each equation and figure is explained.

The map's links, such as ``[Eq. 45](../chapters/08_cubic.ipynb)``, name only a chapter, which is
what JupyterLab can follow. The build finds the place in that chapter, and points the link and the
site's search at it.
"""

import re
from functools import cache
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

from kmbook import search

logger = logging.getLogger(__name__)

MAP = "book/reference/equations"
_SOURCE = Path(__file__).resolve().parents[2] / "reference/equations.md"
_LINK = re.compile(r"\[(Eq|Fig)\. (\d+)\]\(\.\./(chapters/\w+)\.ipynb\)")
_SPELLED = {"Eq": "equation", "Fig": "figure"}


@cache
def links() -> list[tuple[str, str, str]]:
    """The kind ("Eq" or "Fig"), number and chapter of everything on the map."""
    return _LINK.findall(_SOURCE.read_text(encoding="utf-8"))


def anchor(kind: str, number: str) -> str:
    return f"paper-{kind.lower()}-{number}"


def place(tree: nodes.Element, kind: str, number: str) -> nodes.Element | None:
    """The equation with this tag or the figure's caption; else the first paragraph to name it."""
    if kind == "Eq":
        best = nodes.math_block, rf"\\tag\{{[^}}]*\b{number}\b"
    else:
        best = nodes.paragraph, rf"^Figure [\d.]+ The paper.s\sFig\.\s{number}\b"
    # "Eqs. 27 and 29" names both. "Eqs. 19 to 29" only says what a chapter covers.
    named = nodes.paragraph, rf"\b{kind}s?\.\s(\d+(,|\sand)\s)*{number}\b(?!\sto\s\d)"
    covered = nodes.paragraph, rf"\b{kind}s\.\s(\d+\sto\s)?{number}\b"
    for node_type, pattern in (best, named, covered):
        for node in tree.findall(node_type):
            if re.search(pattern, node.astext()):
                return node
    return None


def _queries(kind: str, number: str) -> list[str]:
    words = (f"{kind}.", kind, _SPELLED[kind])
    return [f"{kind}.{number}", *(f"{w} {n}" for w in words for n in (number, f"({number})"))]


def _mark_places(app: Sphinx, tree: nodes.document) -> None:
    page = app.env.docname
    for kind, number, chapter in links():
        if page != f"book/{chapter}":
            continue
        if (node := place(tree, kind, number)) is None:
            logger.warning(f"The map of the paper expects {kind}. {number} here.", location=page)
            continue
        name = anchor(kind, number)
        marks = [search.entry(_queries(kind, number), name), nodes.target(ids=[name])]
        node.parent.insert(node.parent.index(node), marks)


def _point_links(app: Sphinx, tree: nodes.document, page: str) -> None:
    if page == MAP:
        for link in tree.findall(nodes.reference):
            if named := re.fullmatch(r"(Eq|Fig)\. (\d+)", link.astext()):
                link["refuri"] = f"{link['refuri'].partition('#')[0]}#{anchor(*named.groups())}"


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _mark_places)
    app.connect("doctree-resolved", _point_links)
