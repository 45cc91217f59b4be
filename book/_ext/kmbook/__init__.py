"""The book's Sphinx extension. It turns plain notebooks into pages, and writes generated pages."""

import os
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx


def _drop_repeated_script(app: Sphinx, page: str, template: str, context: Any, tree: Any) -> None:
    # sphinx-thebe declares its constants twice, which throws on every page. It is not used here.
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body')}".lower()
    ]


def _keep_tags_outermost(app: Sphinx, tree: nodes.document) -> None:
    """Sphinx puts an equation of several lines inside `split`, where TeX allows no tag."""
    for node in tree.findall(nodes.math_block):
        if r"\tag" in node.astext() and not node["nowrap"]:
            node["nowrap"] = node["no-wrap"] = True
            node[:] = [nodes.Text(rf"\[{node.astext()}\]")]


def _link_repository(app: Sphinx, config: Any) -> None:
    """On GitHub, point the source and Binder buttons at the repository that is being built."""
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        config.html_theme_options.update(
            repository_url=f"https://github.com/{repository}",
            repository_branch=os.environ.get("GITHUB_SHA", "main"),
            use_repository_button=True,
            launch_buttons={
                "binderhub_url": "https://mybinder.org",
                "notebook_interface": "jupyterlab",
            },
        )


def setup(app: Sphinx) -> dict[str, Any]:
    from kmbook import api, bibliography, catalogue, generated, glossary, pages, paper, search

    for part in (pages, generated, catalogue, bibliography, api, glossary, paper, search):
        part.setup(app)
    app.connect("config-inited", _link_repository)
    app.connect("doctree-read", _keep_tags_outermost)
    app.connect("html-page-context", _drop_repeated_script, priority=900)
    return {"parallel_read_safe": False, "parallel_write_safe": True}
