"""Fills the report's template."""

import re
from collections.abc import Callable
from typing import Any

import jinja2
import numpy as np

from kmtoolkit import __version__
from kmtoolkit._analyse.analysis import ORDERS, SIGNATURE, Analysis
from kmtoolkit._analyse.verdict import verdict
from kmtoolkit._plot.diagnosis import PANELS
from kmtoolkit._report.figures import WIDE, panels
from kmtoolkit._series.units import duration


def html(a: Analysis, reword: Callable[[str], str], reading: str) -> str:
    """The page: one file, with no script and no request.

    `reword` adapts the library's advice, and `reading` is the Python that gives the series.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kmtoolkit._report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(reword=reword, formula=_formula)
    return environment.get_template("report.html").render(
        a=a,
        reading=reading,
        verdict=verdict(a),
        facts=_facts(a),
        figures=_figures(a),
        generator=f"{SIGNATURE} {__version__}",
        version=__version__,
    )


def _figures(a: Analysis) -> dict[str, list[str] | None]:
    e, r = a.estimate, a.reconstruction
    # The page shows the name in any script; the figure's font may not.
    unnamed = a.series._with(name=None)
    wanted: dict[str, tuple[object, Callable[[], list[str]]]] = {
        "series": (True, lambda: panels(1, unnamed, size=WIDE) + panels(1, unnamed)),
        "estimate": (e and np.isfinite(e[1]).any(), lambda: panels(len(ORDERS), e, a.limits)),
        "diagnosis": (a.diagnosis, lambda: panels(PANELS, a.diagnosis)),
        "fits": (a.best, lambda: panels(2, a.best)),
        "reconstruction": (r and r.identified, lambda: panels(2, r)),
    }
    return {
        part: a.attempt(f"{part} figure", draw) if possible else None
        for part, (possible, draw) in wanted.items()
    }


def _facts(a: Analysis) -> dict[str, str]:
    s, found = a.series, a.series._survey
    facts = {
        "Samples": f"{found.present:,}",
        "Missing": f"{s.size - found.present:,}",
        "Interval": duration(s.dt, s.time_unit) if s.dt else "irregular",
        "Values": _span(found.low, found.high),
    }
    if len(s.starts) > 2:
        facts["Runs"] = f"{len(s.starts) - 1:,}"
    if s.dates is not None:
        ends = np.datetime_as_string(s.dates[[0, -1]].tz_localize(None).to_numpy(), unit="auto")
        facts["Dates"] = " to ".join(ends).replace("T", " ")
    return facts


def _span(low: float, high: float) -> str:
    digits = 4 + max(int(np.log10(max(abs(low), abs(high)) / (high - low))), 0)
    return f"{low:.{digits}g} to {high:.{digits}g}".replace("-", "−")


def _formula(expr: Any) -> str:
    raised = str.maketrans("0123456789n", "⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ")
    text = re.sub(r"\*\*(\d+|n)(?![.\w])", lambda power: power[1].translate(raised), str(expr))
    text = re.sub(r"Abs\(([^()]*)\)", r"|\1|", text)
    return text.replace("**", "^").replace("*", " ").replace("-", "−")
