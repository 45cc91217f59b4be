"""Results as images inside the page. Each panel is its own, so that a phone can stack them."""

import base64
import io
import warnings
from typing import Any

from matplotlib.figure import Figure

from kmtoolkit._plot import plot
from kmtoolkit._plot.canvas import house_style

PANEL = (4.3, 3.2)
WIDE = (8.8, 2.9)


def panels(count: int, *results: Any, size: tuple[float, float] = PANEL) -> list[str]:
    """What `plot` draws of `results`, as a data URL for each of its `count` panels."""
    # Matplotlib's remarks on fonts and empty axes are no use to the reader.
    with house_style(), warnings.catch_warnings(action="ignore"):
        figures = [Figure(size, layout="constrained") for _ in range(count)]
        plot(*results, ax=[figure.add_subplot() for figure in figures])
        return [_data_url(figure) for figure in figures]


def _data_url(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None}, transparent=True)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
