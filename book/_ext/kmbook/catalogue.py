"""Writes the catalogue from the registry: a table, and a page for each installed process."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import sympy as sp
from sphinx.application import Sphinx

import kmtoolkit as km
from kmbook.browser import MAX_DATA
from kmbook.markdown import plain

FOLDER = "book/reference/processes"
KINDS = {
    "exact": ("Exact coefficients", "auto"),
    "weak_noise": ("Weak noise", "weak_noise"),
    "deterministic": ("Deterministic limit", "deterministic"),
    "independent": ("Independence limit", "independent"),
}
_LINE = 22  # The operations that fit across the page.
_X0 = sp.Symbol("x_0")


def slugs() -> dict[str, str]:
    """The name of each process, by the name of its page."""
    found: dict[str, str] = {}
    for name in km.processes():
        slug = re.sub(r"[^a-z0-9]", "_", name.lower()).strip("_") or "process"
        found[f"{slug}_{len(found)}" if slug in found else slug] = name
    return found


def _title(p: km.Process) -> str:
    return plain(p.title or p.name)


def table(for_site: bool) -> str:
    """A row for each process. Their own pages exist only on the site."""
    rows = ["| process | name | drift $D_1$ | diffusion $D_2$ | what it is |", "|---" * 5 + "|"]
    for slug, name in slugs().items():
        p = km.process(name)
        # A bar would end the table's cell.
        drift, noise = (sp.latex(e).replace("|", r"\vert ") for e in (p.drift, p.diffusion))
        link = f"[{_title(p)}](processes/{slug}.md)" if for_site else _title(p)
        names = ", ".join(map(plain, (name, *p.aliases)))
        cells = (link, names, f"${drift}$", f"${noise}$", plain(p.description))
        rows.append(f"| {' | '.join(cells)} |")
    return "\n\n".join(["\n".join(rows), *map(plain, km.processes().problems)])


def _worth_a_name(expr: sp.Expr) -> sp.Expr | None:
    """The part whose recurrence costs most or, failing that, the sum that overfills a line."""
    counts = Counter(e for e in sp.preorder_traversal(expr) if isinstance(e, sp.Expr))
    saving = {e: (n - 1) * (sp.count_ops(e) - 1) for e, n in counts.items()}
    if sp.count_ops(expr) > 40 and max(saving.values()) >= 5:
        return max(saving, key=saving.__getitem__)
    crowded = (term for term in sp.Add.make_args(expr) if sp.count_ops(term) > _LINE + 8)
    sums = (e for term in crowded for e in sp.preorder_traversal(term) if e.is_Add)
    return max(sums, key=sp.count_ops, default=None)


def _shortened(expr: sp.Expr) -> tuple[sp.Expr, list[tuple[sp.Symbol, sp.Expr]]]:
    """Name parts of a long expression, and of those parts, until each fits the page."""
    parts, names = [expr], []
    for place, _ in enumerate(parts):
        while len(names) < 9 and (part := _worth_a_name(parts[place])) is not None:
            names.append(sp.Dummy(f"u_{len(names) + 1}"))
            parts[:] = [*(e.xreplace({part: names[-1]}) for e in parts), part]
    return parts[0], list(zip(names, parts[1:], strict=True))


def _equation(order: int, expr: sp.Expr) -> Iterator[str]:
    folded = sp.piecewise_fold(expr)
    if not isinstance(folded, sp.Piecewise):
        yield from _display(order, expr)
        return
    for branch, condition in folded.args:
        case = sp.latex(condition.xreplace({km.x: _X0}))
        yield "Otherwise:" if condition is sp.true else f"If ${case}$:"
        yield from _display(order, branch)


def _broken(expr: sp.Expr) -> str:
    """A sum in TeX, with a new line before each term that would overfill the last."""
    text, used = "", 0
    for term in expr.as_ordered_terms():
        latex, size = sp.latex(term), sp.count_ops(term) + 1
        if text and used + size > _LINE:
            text, used = text + r" \\ &", 0
        text += latex if not text or latex.startswith("-") else f" + {latex}"
        used += size
    return text


def _display(order: int, expr: sp.Expr) -> Iterator[str]:
    factor = sp.factorial(order) * km.tau
    if sp.count_ops(expr) < _LINE or not (expr * factor).is_Add:
        factor = sp.S.One
    short, named = _shortened((expr * factor).xreplace({km.x: _X0}))
    left = rf"{'' if factor == 1 else sp.latex(factor)} \tilde D_{{{order}}}"
    yield f"$$\n\\begin{{aligned}} {left} ={{}} & {_broken(short)} \\end{{aligned}}\n$$"
    if named:
        lines = r" \\ ".join(f"{sp.latex(u)} ={{}} & {_broken(part)}" for u, part in named)
        yield f"with\n\n$$\n\\begin{{aligned}} {lines} \\end{{aligned}}\n$$"


def _formulas(p: km.Process, kind: str) -> Iterator[str]:
    supplied = {f.order: (f.expr, f.source) for f in p.formulas if f.kind == kind}
    if kind == "weak_noise" and not supplied:
        return
    for order in {1, 2} - set(supplied):
        with suppress(km.KMError):
            supplied[order] = km.formula(p, order, kind), "Derived from the drift and diffusion"
    title, method = KINDS[kind]
    yield f"## {title}"
    if not supplied:
        yield f'No closed form is known. `km.coefficients` gives numbers with `method="{method}"`.'
    for order, (expr, source) in sorted(supplied.items()):
        yield f"**Order {order}**" + (f" ({plain(source)})" if source else "")
        yield from _equation(order, expr)


def _facts(p: km.Process) -> Iterator[str]:
    values = (
        f"${sp.latex(p.symbols[n])} = {sp.latex(sp.Float(v, 6))}$" for n, v in p.parameters.items()
    )
    yield f"- **Defaults:** {', '.join(values) or 'it has no parameters'}"
    yield f"- **Name in code:** {' or '.join(map(plain, (p.name, *p.aliases)))}"
    if p.jumps:
        rate, size, mean = map(sp.latex, (p.jumps.rate, p.jumps.size, p.jumps.mean))
        yield (
            f"- **Jumps:** $dJ$ is zero except at jumps, which come at the rate ${rate}$. Their "
            f"lengths are Gaussian, with mean ${mean}$ and standard deviation ${size}$"
        )
    if p.derived:
        usual = (f"${sp.latex(sp.Symbol(n))} = {sp.latex(e)}$" for n, e in p.derived.items())
        yield f"- **Also written with:** {', '.join(usual)}"
    if p.constraints:
        yield f"- **Constraints:** {', '.join(f'${sp.latex(c)}$' for c in p.constraints)}"
    if p.domain.has(sp.Piecewise):
        ends = (f"{end:g}".replace("inf", "∞") for end in p.bounds)
        yield f"- **Domain:** it depends on the parameters; at the defaults, {' to '.join(ends)}"
    else:
        yield f"- **Domain:** ${sp.latex(p.domain)}$"
    try:
        lower, upper = km.boundaries(p)
        yield f"- **Ends, at the defaults:** {lower.kind} below and {upper.kind} above"
        st = km.stationary(p)
        yield (
            f"- **Steady state, at the defaults:** mean {round(st.mean, 10) + 0:.3g}, standard "
            f"deviation {st.std:.3g}, relaxation time {st.relaxation_time:.3g}"
        )
    except km.NoSteadyState:
        yield "- **Steady state, at the defaults:** there is none"
    except km.KMError as error:
        yield f"- **Steady state, at the defaults:** {plain(error)}"
    for reference in p.references:
        yield f"- **Source:** {plain(reference)}"


def _explorer(p: km.Process) -> str:
    try:
        html = km.explore(p).to_html()
        if len(html) > MAX_DATA:  # Too many parameters for one page.
            html = km.explore(p, parameters={}).to_html()
    except km.KMError as error:
        return f"No explorer can be drawn: {plain(error)}"
    caption = (
        "The finite-τ coefficients in colour, with the intrinsic ones (solid), the independence "
        "limit (dashed) and the deterministic limit (dotted). The axes follow the sliders."
    )
    figure = f'<figure class="km-figure">{html}<figcaption>{caption}</figcaption></figure>'
    fence = "`" * max(8, *(len(run) + 1 for run in re.findall("`*", figure)))
    return f"{fence}{{raw}} html\n{figure}\n{fence}"


def _langevin(p: km.Process) -> str:
    drift = rf"\left({sp.latex(p.drift)}\right) dt"
    noise = rf"\sqrt{{{sp.latex(2 * p.diffusion)}}}\, dW" + (" + dJ" if p.jumps else "")
    gap = r"\\ &" if sp.count_ops(p.drift) + sp.count_ops(p.diffusion) > _LINE / 3 else ""
    return rf"\begin{{aligned}} dx ={{}} & {drift} {gap} + {noise} \end{{aligned}}"


def page(p: km.Process) -> str:
    """The process's page, in MyST."""
    parts = [
        f"# {_title(p)}",
        plain(p.description),
        f"$$\n{_langevin(p)}\n$$",
        "\n".join(_facts(p)),
        "## Explore",
        f"````python\nkm.explore({p.name!r})\n````",
        _explorer(p),
        *(part for kind in KINDS for part in _formulas(p, kind)),
    ]
    return "\n\n".join(parts) + "\n"


def _reserve_pages(app: Sphinx, config: Any) -> None:
    """Sphinx reads only files, so each process gets an empty one, which `_fill` writes over."""
    folder = Path(app.srcdir, FOLDER)
    if not folder.with_name("catalogue.md").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / ".gitignore").write_text("*\n")
    for slug in slugs():
        (folder / f"{slug}.md").write_text("The book's build writes this page.\n")


def _fill(app: Sphinx, name: str, source: list[str]) -> None:
    if name.startswith(f"{FOLDER}/"):
        source[0] = page(km.process(slugs()[Path(name).name]))


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _reserve_pages)
    app.connect("source-read", _fill)
