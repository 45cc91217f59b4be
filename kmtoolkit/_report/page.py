"""Fills the report's template."""

import re
from collections.abc import Callable

import jinja2
import numpy as np
from markupsafe import Markup, escape

from kmtoolkit import __version__
from kmtoolkit._analyse.analysis import Results
from kmtoolkit._analyse.meanings import formula, parameter_rows
from kmtoolkit._analyse.text import model_title, rivals
from kmtoolkit._analyse.verdict import Verdict
from kmtoolkit._analyse.words import Labels
from kmtoolkit._report.figures import Figures
from kmtoolkit._report.glossary import GLOSSARY
from kmtoolkit._support.output import SIGNATURE
from kmtoolkit._support.wording import p_text

_TERM = re.compile(rf"\b({'|'.join(GLOSSARY)})\b", re.IGNORECASE)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("kmtoolkit._report", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def report(
    a: Results,
    verdict: Verdict,
    drawn: Figures,
    source: str = "",
    reading: str = "",
    reword: Callable[[str], str] = str,
) -> str:
    """The report as one element, with its own style, no script and no request.

    `reading` is the Python that gives the series from the file named `source`, and `reword`
    adapts the library's advice to the command line.
    """
    return _TEMPLATES.get_template("report.html").render(
        a=a,
        verdict=verdict,
        figures=drawn,
        source=source,
        reading=reading,
        reword=reword,
        title=_title(a, source),
        facts=_facts(a),
        checks=_checks(a),
        glossary=GLOSSARY,
        version=__version__,
        **{f.__name__: f for f in (formula, linked, model_title, p_text, parameter_rows, rivals)},
    )


def document(a: Results, body: str, source: str = "") -> str:
    """A whole page around the report."""
    return _TEMPLATES.get_template("document.html").render(
        generator=f"{SIGNATURE} {__version__}", title=_title(a, source), body=Markup(body)
    )


def _title(a: Results, source: str) -> str:
    return " in ".join(filter(None, [a.series.name, source])) or "a series"


def linked(text: str) -> Markup:
    """The text, with each technical term leading to its meaning at the foot of the page."""

    def link(term: re.Match[str]) -> str:
        return f'<a class="term" href="#km-{term[0].lower().replace(" ", "-")}">{term[0]}</a>'

    return Markup(_TERM.sub(link, str(escape(text))))


def _facts(a: Results) -> dict[str, str]:
    s, found = a.series, a.series._survey
    facts = {
        "Readings": f"{found.present:,}",
        "Missing": f"{s.size - found.present:,}",
        "Time between readings": Labels.of(s).span(s.dt) if s.dt else "irregular",
        "Values": _span(found.low, found.high),
    }
    if len(s.starts) > 2:
        facts["Runs"] = f"{len(s.starts) - 1:,}"
    if s.dates is not None:
        facts["Dates"] = s.timeline.span()
    return facts


def _span(low: float, high: float) -> str:
    digits = 4 + max(int(np.log10(max(abs(low), abs(high)) / (high - low))), 0)
    return f"{low:.{digits}g} to {high:.{digits}g}".replace("-", "−")


def _checks(a: Results) -> list[tuple[str, str]]:
    """The technical checks that have a number to show, each with it."""
    rows = []
    for check, value, p, finding in a.diagnosis.to_frame().itertuples(index=False):
        shown = [f"{value:.3g}"] * bool(np.isfinite(value)) + [p_text(p)] * bool(np.isfinite(p))
        if shown and check not in ("sampling interval", "correlation time"):
            rows.append((check, f"{', '.join(shown)} ({finding})"))
    return rows
