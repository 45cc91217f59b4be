"""The verdict and its model, written out."""

from kmtoolkit._analyse.analysis import Results
from kmtoolkit._analyse.meanings import formula, parameter_rows
from kmtoolkit._analyse.verdict import Verdict
from kmtoolkit._fit.result import Fit
from kmtoolkit._support.display import Table
from kmtoolkit._support.wording import listed


def model_title(fit: Fit) -> str:
    """Such as "Ornstein-Uhlenbeck process, called ou here"."""
    title = fit.process.title
    renamed = title and title.lower() != fit.name.replace("_", " ")
    return f"{title}, called {fit.name} here" if renamed else title or fit.name


def rivals(results: Results) -> str:
    """A sentence on the other processes that fit about as well as the quoted one, if any do."""
    if results.wanders or not (results.comparison and results.fit):
        return ""
    others = [f.process.title or f.name for f in results.comparison._tied if f is not results.fit]
    return (
        f"It is the simplest of several that fit about equally well. The others: {listed(others)}."
        if others
        else ""
    )


def as_text(results: Results, v: Verdict) -> str:
    """The verdict for a terminal."""

    def bullets(title: str, lines: tuple[str, ...]) -> str:
        return "\n".join([title, *(f"- {line}" for line in lines)])

    parts = [
        "\n".join([v.headline, " ".join(v.findings)]),
        bullets(f"How far to trust it: {v.rating} {v.trust}", v.cautions),
        bullets("Allowed for:", v.allowances) if v.allowances else "",
        f"What to do next: {v.advice}",
    ]
    if (fit := results.fit) and v.level != "stop":
        p = fit.process
        title = (
            f"The model: {model_title(fit)}. {rivals(results)}".strip()
            + f"\nIts average push (drift) is {formula(p.drift)}, and the strength of its random "
            f"kicks (diffusion) is {formula(p.diffusion)}, where x is the value."
        )
        parts.append(Table(title, rows=parameter_rows(fit)).text())
    return "\n\n".join(filter(None, parts))
