"""Results as images inside the page. Each panel is its own, so that a phone can stack them."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kmtoolkit._analyse.analysis import Results
from kmtoolkit._analyse.limits import ORDERS
from kmtoolkit._plot import diagnosis, plot
from kmtoolkit._plot.canvas import house_style
from kmtoolkit._plot.series import value_label

type Figures = dict[str, list[str]]

PANEL = (4.3, 3.2)
WIDE = (8.8, 2.9)


def figures(a: Results, parts: Iterable[str] | None = None) -> Figures:
    """The images of each part of the report that has something to draw."""
    found = {}
    for part in PARTS if parts is None else parts:
        a._progress(f"Drawing the {part}")
        found[part] = a._attempt(f"{part} figure", partial(PARTS[part], a)) or []
    return found


def _series(a: Results) -> list[str]:
    """The whole record with any baseline, a close-up and the distribution."""
    drawn = [a.series, a.baseline] if a.baseline and not a.shift else [a.series]
    return images([WIDE, PANEL, PANEL], lambda ax: plot(*drawn, ax=ax))


def _estimate(a: Results) -> list[str]:
    def draw(axes: list[Axes]) -> None:
        plot(a.estimate, a.limits, ax=axes)
        for ax in axes:
            ax.set_xlabel(value_label(a.series) + " − baseline" * bool(a.baseline))

    found = a.estimate is not None and np.isfinite(a.estimate[1]).any()
    return images([PANEL] * len(ORDERS), draw) if found else []


def _reconstruction(a: Results) -> list[str]:
    found = a.reconstruction is not None and a.reconstruction.identified
    return panels(2, a.reconstruction) if found else []


PARTS: dict[str, Callable[[Results], list[str]]] = {
    "series": _series,
    "fit": lambda a: panels(2, a.fit) if a.fit else [],
    "reconstruction": _reconstruction,
    "estimate": _estimate,
    "diagnosis": lambda a: panels(diagnosis.PANELS, a.diagnosis),
}


def panels(count: int, *results: Any) -> list[str]:
    """What `plot` draws of `results`, as a data URL for each of its `count` panels."""
    return images([PANEL] * count, lambda ax: plot(*results, ax=ax))


def images(sizes: list[tuple[float, float]], draw: Callable[[list[Axes]], object]) -> list[str]:
    # Matplotlib's remarks on fonts and empty axes are no use to the reader.
    # Typesetting each tick as mathematics would take half of all the time.
    plain_ticks: Any = {
        "axes.formatter.use_mathtext": False,
        "figure.constrained_layout.use": False,
    }
    with house_style(), rc_context(plain_ticks), warnings.catch_warnings(action="ignore"):
        sheets = [Figure(size) for size in sizes]
        draw([figure.add_subplot() for figure in sheets])
        for figure in sheets:
            # Laid out once and for all, a figure is drawn once and not twice.
            figure.tight_layout(pad=0.6)
            figure.set_layout_engine(None)
        return [_data_url(figure) for figure in sheets]


def _data_url(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None}, transparent=True)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
