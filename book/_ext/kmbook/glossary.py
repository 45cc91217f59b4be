"""Links the first use of each term on a page to its entry in the glossary."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

PAGE = "book/reference/glossary"
_SOURCE = Path(__file__).resolve().parents[2] / "reference/glossary.md"
_ENTRY = re.compile(r"^## (.+)\n(?:<!-- link: (.+) -->\n)?\n((?s:.+?)\.)\s", re.MULTILINE)
_NOT_PROSE = (nodes.reference, nodes.literal, nodes.math, nodes.raw, nodes.thead, addnodes.desc)


@dataclass(frozen=True)
class Term:
    """An entry: its heading, the phrases that lead to it, and its first sentence."""

    heading: str
    phrases: tuple[str, ...]
    summary: str


@cache
def terms() -> list[Term]:
    return [
        Term(heading, tuple((phrases or heading).lower().split(", ")), " ".join(summary.split()))
        for heading, phrases, summary in _ENTRY.findall(_SOURCE.read_text(encoding="utf-8"))
    ]


@cache
def _pattern() -> re.Pattern[str]:
    """Group `n` matches the `n`-th of `_phrases`, alone or in the plural."""
    groups = (
        "({})".format(re.escape(phrase).replace(r"\ ", r"\s+").replace("'", "['’]"))
        for phrase, _ in _phrases()
    )
    return re.compile(rf"(?<![\w-])(?:{'|'.join(groups)})s?(?![\w-])", re.IGNORECASE)


@cache
def _phrases() -> list[tuple[str, Term]]:
    """The longest first, so that "linear drift" wins over "drift"."""
    pairs = ((phrase, term) for term in terms() for phrase in term.phrases)
    return sorted(pairs, key=lambda pair: -len(pair[0]))


def first_uses(text: str, seen: set[Term]) -> list[tuple[str, Term | None]]:
    """`text` in pieces, with a term beside each that is its first use. Adds these to `seen`."""
    pieces: list[tuple[str, Term | None]] = []
    done = 0
    for match in _pattern().finditer(text):
        _, term = _phrases()[match.lastindex - 1]
        if term not in seen:
            seen.add(term)
            pieces += [(text[done : match.start()], None), (match[0], term)]
            done = match.end()
    return [*pieces, (text[done:], None)]


def _is_prose(text: nodes.Text) -> bool:
    ancestors, node = [], text
    while node := node.parent:
        ancestors.append(node)
    in_paragraph = any(isinstance(node, nodes.paragraph) for node in ancestors)
    # A link in the title of a dropdown would take the click that is meant to open it.
    in_summary = any(_opens_summary(node.previous_sibling()) for node in ancestors[:2])
    return in_paragraph and not in_summary and not any(isinstance(a, _NOT_PROSE) for a in ancestors)


def _opens_summary(node: nodes.Node | None) -> bool:
    return isinstance(node, nodes.raw) and node.astext().rstrip().endswith("<summary>")


def _link(app: Sphinx, tree: nodes.document, page: str) -> None:
    if page in (PAGE, "book/reference/bibliography") or PAGE not in app.env.all_docs:
        return

    def piece(words: str, term: Term | None) -> nodes.Node:
        if term is None:
            return nodes.Text(words)
        anchor = nodes.make_id(term.heading)
        link = make_refnode(app.builder, page, PAGE, anchor, nodes.Text(words), term.summary)
        link["classes"].append("km-term")
        return link

    seen: set[Term] = set()
    for text in list(filter(_is_prose, tree.findall(nodes.Text))):
        text.parent.replace(text, [piece(*found) for found in first_uses(text.astext(), seen)])


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", _link)
