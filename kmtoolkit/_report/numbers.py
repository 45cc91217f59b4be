"""An analysis as strict JSON, in which whatever is not finite is null."""

import dataclasses
from collections.abc import Sequence
from json import dumps
from typing import Any

from kmtoolkit import __version__
from kmtoolkit._analyse.analysis import Results
from kmtoolkit._analyse.verdict import Verdict
from kmtoolkit._coefficients import Coefficients
from kmtoolkit._diagnose import Diagnosis
from kmtoolkit._fit.compare import bic_weights
from kmtoolkit._fit.export import plain
from kmtoolkit._fit.result import Fit
from kmtoolkit._support.output import SIGNATURE


def json(numbers: dict[str, Any]) -> str:
    return dumps(numbers, indent=1, allow_nan=False) + "\n"


def content(a: Results, v: Verdict) -> dict[str, Any]:
    """Every number of the analysis."""
    s, c, r = a.series, a.comparison, a.reconstruction
    answers = [{"what": x.what, "unit": x.unit, **vars(x.quantity)} for x in v.answers]
    numbers = {
        "generator": f"{SIGNATURE} {__version__}",
        "file": None,  # The command line fills it in.
        "verdict": vars(v) | {"answers": answers, "process": a.fit and a.fit.name},
        "fit": a.fit and a.fit.to_dict(),
        "series": _fields(s, "name size dt time_unit period notes problems")
        | {"runs": len(s.starts) - 1, "missing": s.size - s._survey.present},
        "estimate": a.estimate and _coefficients(a.estimate),
        "limits": {limit.method: _coefficients(limit) for limit in a.limits},
        "diagnosis": _diagnosis(a.diagnosis),
        "fits": _fits(c.contenders) if c else [],
        "outranked": {name: vars(o) | {"process": name} for name, o in c.outranked.items()}
        if c
        else {},
        "excluded": {} if c is None else c.excluded,
        "reconstruction": r
        and _fields(r, "identified support loglik problems") | r.to_frame().to_dict("list"),
        "failures": a.failures,
    }
    return plain(numbers)


def _fields(result: object, names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names.split()}


def _diagnosis(d: Diagnosis) -> dict[str, Any]:
    public = {k: v for k, v in vars(d).items() if not k.startswith("_") and k != "cleaned"}
    parts = {k: vars(v) for k, v in public.items() if dataclasses.is_dataclass(v)}
    return public | parts | {"problems": d.problems}


def _coefficients(c: Coefficients) -> dict[str, Any]:
    return _fields(c, "tau problems notes") | c._columns()


def _fits(fits: Sequence[Fit]) -> list[dict[str, Any]]:
    weights = bic_weights([fit.bic for fit in fits])
    return [_fit(fit, weight) for fit, weight in zip(fits, weights, strict=True)]


def _fit(fit: Fit, weight: float) -> dict[str, Any]:
    """Less than `Fit.to_dict`, whose intervals take too long to give for every candidate."""
    return {
        "process": fit.name,
        "drift": str(fit.process.drift),
        "diffusion": str(fit.process.diffusion),
        # The frame leaves out a value that the data cannot tell.
        "values": fit.to_frame().set_index("parameter")["value"].to_dict(),
        "weight": weight,
        **_fields(fit, "errors free covariance loglik bic count goodness rejected"),
        **_fields(fit, "independent ratios lower_bounds problems"),
    }
