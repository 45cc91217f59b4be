import re

import narrow_figures
import numpy as np
import pytest
import sympy as sp
from docutils import nodes
from kmbook import bibliography, catalogue, cells, glossary, paper, search, solutions
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from matplotlib.text import Text
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from pybtex.database import parse_string

import kmtoolkit as km


def picture(**metadata):
    image = new_output("display_data", {"image/png": ""})
    return new_code_cell("draw()", outputs=[image], metadata=metadata)


def rewritten(*given):
    warnings = []
    return cells.for_page(new_notebook(cells=list(given)), "4", warnings.append).cells, warnings


def test_figures_are_numbered_and_solutions_fold():
    solution = {"tags": ["solution"]}
    found, warnings = rewritten(
        picture(),
        new_markdown_cell("**Figure.** First. <!-- alt: A\nline. -->\n\nProse."),
        new_markdown_cell("**Solution.** Draw it.", metadata=solution),
        picture(**solution),
        new_markdown_cell("**Figure.** Second. <!-- alt: Two lines. -->", metadata=solution),
    )
    text = " ".join(" ".join(cell.source for cell in found).split())
    assert not warnings and "alt:" not in text
    assert re.search(r"Figure 4\.1.*<summary> Solution </summary>.*Figure 4\.2.*</details>$", text)
    assert "First. </figcaption></figure> Prose." in text
    assert found[1].metadata.mystnb["image"]["alt"] == "A line."


@pytest.mark.parametrize(
    "given",
    [
        [picture()],
        [picture(), new_markdown_cell("**Figure.** No alt text.")],
        [new_markdown_cell("**Figure.** Of nothing.")],
    ],
)
def test_a_missing_caption_or_alt_text_is_a_warning(given):
    assert len(rewritten(*given)[1]) == 1


def test_a_new_plugin_gets_a_page_and_its_text_stays_text(monkeypatch):
    description = "Costs $5 <u>or</u> *more* | [less](x)"
    p = km.Process("My walk", 1 - km.x, sp.Rational(1, 2), {}, description=description)
    registry = type(km.processes())({p.name: p}, {})
    monkeypatch.setattr(km, "processes", lambda: registry)
    monkeypatch.setattr(km, "process", registry.get)
    page = catalogue.page(p)
    assert "processes/my_walk.md" in catalogue.table(for_site=True) and "data-packed" in page
    assert sp.latex(km.formula(p, 1).subs(km.x, sp.Symbol("x_0"))) in page
    (inline,) = (t for t in MarkdownIt().parse(page.split("\n\n")[1]) if t.type == "inline")
    assert [(part.type, part.content) for part in inline.children] == [("text", description)]


def test_naming_the_parts_of_a_long_formula_keeps_its_value():
    formula = km.formula("cubic", 2, "weak_noise")
    short, named = catalogue._shortened(formula)
    assert named and sp.count_ops(short) < sp.count_ops(formula)
    values = {s: 0.3 + 0.1 * i for i, s in enumerate(sorted(formula.free_symbols, key=str))}
    assert float(short.subs(named * len(named)).subs(values)) == pytest.approx(formula.subs(values))


def test_a_bibliography_entry_reads_as_text():
    source = (
        r"@article{k, author={Queir{\'o}s, S.}, title={{K}M}, journal={J}, year=2010, doi={1/a}}"
    )
    entry = bibliography._entry(parse_string(source, "bibtex").entries["k"])
    assert entry == "**Queirós, S.** (2010). KM. *J*. [doi:1/a](<https://doi.org/1/a>)"


def test_a_solution_folds_into_one_cell_and_its_code_is_held_to_what_it_printed():
    solution = {"tags": ["solution"]}
    four = new_output("stream", text="4\n")
    draft = [
        new_markdown_cell("**Solution.** Add.", metadata=solution),
        new_code_cell("print(2 + 2)", outputs=[four], metadata=solution),
        picture(**solution),
        new_markdown_cell("So it is four.", metadata=solution),
    ]
    folded = solutions.folded(new_notebook(cells=draft))
    (cell,) = folded.cells
    assert cell.source.startswith(solutions.OPENING) and "```text\n4\n```" in cell.source
    again = solutions.unfolded(folded)
    assert [cell.source for cell in again.cells] == ["Add.", *(cell.source for cell in draft[1:])]
    assert len(solutions.outdated(again)) == 1
    again.cells[1].outputs = [four]
    assert solutions.outdated(again) == []


def test_only_the_first_use_of_a_term_is_linked_and_the_longest_wins():
    seen = set()
    pieces = glossary.first_uses("Linear\ndrifts are drifts; a drift is not adrift as well.", seen)
    linked = [(words, term.heading) for words, term in pieces if term]
    assert linked == [("Linear\ndrifts", "Linear drift"), ("drifts", "Drift")]
    assert glossary.first_uses("The drift.", seen) == [("The drift.", None)]


def test_the_glossary_is_in_order_and_its_tooltips_are_plain_text():
    headings = [term.heading.lower() for term in glossary.terms()]
    assert headings == sorted(headings)
    assert len(headings) == glossary._SOURCE.read_text(encoding="utf-8").count("\n## ")
    assert not any(re.search(r"[$`*\[]", term.summary) for term in glossary.terms())


def test_an_equation_is_found_by_its_tag_or_else_where_it_is_discussed():
    texts = ["We cover Eqs. 4 to 9.", "Eqs. 7, 8 and 9 follow from Eq. 45.", "So does Eq. 4."]
    tagged = nodes.math_block(text=r"x \tag{8}")
    tree = nodes.section("", *(nodes.paragraph(text=text) for text in texts), tagged)
    found = [paper.place(tree, "Eq", number) for number in ("4", "8", "9", "3")]
    assert found == [tree[2], tagged, tree[1], None]


def test_search_words_lead_to_pages_that_exist():
    root = glossary._SOURCE.parents[2]
    written = (page for page in search.keywords() if not page.startswith(catalogue.FOLDER))
    assert [page for page in written if not any(root.glob(f"{page}.*"))] == []


def test_a_figure_for_a_phone_stacks_its_panels_and_leaves_the_original_alone():
    figure = Figure(figsize=(7.2, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    left.set_ylabel("height")
    figure.legend(right.plot(np.eye(6)), [f"a long label, number {n}" for n in range(6)], ncols=6)
    figure.draw_without_rendering()
    narrow = narrow_figures.narrow(figure)
    narrow.draw_without_rendering()
    first, second, _ = narrow.axes
    assert second.bbox.y1 < first.bbox.y0 and second.get_ylabel() == "height"
    labels = narrow.findobj(lambda text: isinstance(text, Text) and "long" in text.get_text())
    assert len(labels) == 6
    for box in (label.get_window_extent() for label in labels):
        assert box.x0 >= 0 and box.x1 <= narrow.bbox.x1 and box.y0 >= first.bbox.y1
    assert left.bbox.x1 < right.bbox.x0 and figure.legends[0].get_visible()
