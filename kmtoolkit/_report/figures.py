"""Results as images inside the page. Each panel is its own, so that a phone can stack them."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kmtoolkit._analyse.analysis import Results
from kmtoolkit._analyse.limits import ORDERS
from kmtoolkit._plot import diagnosis, plot
from kmtoolkit._plot.canvas import house_style

type Figures = dict[str, list[str]]

PANEL = (4.3, 3.2)
WIDE = (8.8, 2.9)


def figures(a: Results, parts: Iterable[str] | None = None) -> Figures:
    """The images of each part of the report that has something to draw."""
    found = {}
    for part in _DRAWINGS if parts is None else parts:
        a._progress(f"Drawing the {part}")
        found[part] = a._attempt(f"{part} figure", partial(_DRAWINGS[part], a)) or []
    return found


def _series(a: Results) -> list[str]:
    """The whole record, a close-up and the distribution."""
    drawn = [a.series] if a.baseline is None or a.shift else [a.series, a.baseline]
    return panels([WIDE, PANEL, PANEL], *drawn)


def _estimate(a: Results) -> list[str]:
    found = a.estimate is not None and np.isfinite(a.estimate[1]).any()
    return panels([PANEL] * len(ORDERS), a.estimate, a.limits) if found else []


def _reconstruction(a: Results) -> list[str]:
    found = a.reconstruction is not None and a.reconstruction.identified
    return panels([PANEL] * 2, a.reconstruction) if found else []


_DRAWINGS: dict[str, Callable[[Results], list[str]]] = {
    "series": _series,
    "fit": lambda a: panels([PANEL] * 2, a.fit) if a.fit else [],
    "reconstruction": _reconstruction,
    "estimate": _estimate,
    "diagnosis": lambda a: panels([PANEL] * diagnosis.PANELS, a.diagnosis),
}


def panels(sizes: list[tuple[float, float]], *results: Any) -> list[str]:
    """What `plot` draws of `results`, as a data URL for each panel."""
    # Matplotlib's remarks on fonts and empty axes are no use to the reader.
    with house_style(), warnings.catch_warnings(action="ignore"):
        sheets = [Figure(size, layout="constrained") for size in sizes]
        plot(*results, ax=[figure.add_subplot() for figure in sheets])
        return [_data_url(figure) for figure in sheets]


def _data_url(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None}, transparent=True)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
