"""An analysis as strict JSON, in which whatever is not finite is null."""

import dataclasses
import math
from collections.abc import Mapping
from json import dumps
from typing import Any

import numpy as np

from kmtoolkit import __version__
from kmtoolkit._analyse.analysis import SIGNATURE, Analysis
from kmtoolkit._analyse.verdict import verdict
from kmtoolkit._coefficients import Coefficients
from kmtoolkit._fit.result import Fit


def json(a: Analysis) -> str:
    """Every number of the analysis."""
    v, s, c, r = verdict(a), a.series, a.comparison, a.reconstruction
    content = {
        "generator": f"{SIGNATURE} {__version__}",
        "file": a.source,
        "verdict": _fields(v, "level headline findings cautions")
        | {"process": v.model and v.model.name},
        "series": _fields(s, "name size dt time_unit period notes problems")
        | {"runs": len(s.starts) - 1, "missing": s.size - s._survey.present},
        "estimate": a.estimate and _coefficients(a.estimate),
        "limits": {limit.method: _coefficients(limit) for limit in a.limits},
        "diagnosis": a.diagnosis and dataclasses.asdict(a.diagnosis),
        "fits": [_fit(fit, weight) for fit, weight in zip(c, c.weights, strict=True)] if c else [],
        "excluded": {} if c is None else c.excluded,
        "reconstruction": r
        and _fields(r, "identified lag support loglik problems") | r.to_frame().to_dict("list"),
        "failures": a.failures,
    }
    return dumps(_plain(content), indent=1, allow_nan=False) + "\n"


def _fields(result: object, names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names.split()}


def _coefficients(c: Coefficients) -> dict[str, Any]:
    return _fields(c, "tau problems notes") | c._columns()


def _fit(fit: Fit, weight: float) -> dict[str, Any]:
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


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
