"""The conclusion of an analysis, for the top of the page and for the terminal."""

from dataclasses import dataclass

from kmtoolkit._analyse.analysis import Analysis
from kmtoolkit._fit.result import Fit
from kmtoolkit._support.display import Table

# With fewer, a correlation of 0.15 between successive steps is under 2.6 standard errors.
_FEW_PAIRS = 300


@dataclass(frozen=True)
class Verdict:
    """`level` is "sound", "caution" or "stop". `model` is the fit to quote, if any deserves it."""

    level: str
    headline: str
    findings: tuple[str, ...]
    model: Fit | None
    cautions: tuple[str, ...]

    def text(self) -> str:
        parts = [self.headline, "\n".join(self.findings)]
        if self.model:
            table = self.model._table()
            title = f"{table.title}: {equations(self.model)}"
            parts.append(Table(title, table.header, table.rows).text())
        parts.append("\n".join(f"Problem: {caution}" for caution in self.cautions))
        return "\n\n".join(filter(None, parts))


def equations(fit: Fit) -> str:
    return f"D1 = {fit.process.drift}, D2 = {fit.process.diffusion}"


def verdict(a: Analysis) -> Verdict:
    """Weigh the diagnosis and the fits."""
    d, best = a.diagnosis, a.best
    findings = [d.verdict if d else f"No diagnosis was possible. {a.failures['diagnosis']}"]
    if a.independent:
        headline = "The samples are independent: no drift or diffusion can be recovered."
        return Verdict("stop", headline, tuple(findings), None, a.series.problems)
    findings.append(
        f"No process was fitted. {a.failures['fits']}"
        if a.comparison is None
        else a.comparison.verdict
    )
    model = best if best and not best.rejected else None
    level, headline = _judge(a, model)
    cautions = [*a.series.problems, *(d.problems if d else ())]
    if (quoted := model or a.reconstruction) and (model or level != "stop"):
        cautions += quoted.problems
    return Verdict(level, headline, tuple(findings), model, tuple(dict.fromkeys(cautions)))


def _judge(a: Analysis, model: Fit | None) -> tuple[str, str]:
    d = a.diagnosis
    if a.series.problems:
        return "stop", "The values look like a wrapped angle: declare its period first."
    if d is None:
        return "caution", "The record cannot be checked, so take the results as rough."
    if not d.recoverable:
        return "stop", "No drift and diffusion can be recovered from these data."
    if d.markov is False or d.jumps or d.stationary is False:
        return "stop", "This is not a simple diffusion: any drift and diffusion are approximations."
    if d.problems or (model and model.problems):
        return "caution", "The data fix the dynamics only in part."
    if model is None:
        advice = "no candidate fits: use the reconstruction" if a.drift_source else "none was found"
        return "caution", f"The data look like a diffusion, but {advice}."
    if d.pairs < _FEW_PAIRS:
        return "caution", "The record is short: the errors are wide, and the checks are weak."
    if len(a.tied) > 1:
        return "sound", f"The data agree with several processes. The simplest is {model.name}."
    return "sound", f"The data agree with the {model.name} process."
