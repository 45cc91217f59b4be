"""Teaches the site's search what it cannot find in the text: numbers, and other words for things.

Sphinx's search drops numbers and knows no synonyms, but it ranks a main index entry above all else.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

import kmtoolkit as km
from kmbook import catalogue


def entry(phrases: Iterable[str], anchor: str) -> addnodes.index:
    """An invisible node that makes a search for any of `phrases` lead to `anchor` on its page."""
    return addnodes.index(entries=[("single", phrase, anchor, "main", None) for phrase in phrases])


@cache
def keywords() -> dict[str, list[str]]:
    """The phrases that lead to each page: those of search.toml, and the names of each process."""
    listed = tomllib.loads((Path(__file__).parents[1] / "search.toml").read_text(encoding="utf-8"))
    found = {f"book/{page}": phrases for page, phrases in listed.items()}
    for slug, name in catalogue.slugs().items():
        p = km.process(name)
        # A semicolon would split the entry in two.
        names = [text.replace(";", " ") for text in (p.name, *p.aliases, p.title) if text.strip()]
        found[f"{catalogue.FOLDER}/{slug}"] = names
    return found


def _add_keywords(app: Sphinx, tree: nodes.document) -> None:
    if phrases := keywords().get(app.env.docname):
        section = tree.next_node(nodes.section)
        section.append(entry(phrases, section["ids"][0]))


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _add_keywords)
