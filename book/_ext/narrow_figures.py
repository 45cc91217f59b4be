"""An IPython extension for the book's build: each figure is also drawn for a phone.

Shrunk to a phone's width, a figure's lettering is half its size. So a copy is laid out afresh at
that width, with its panels one above the other and each wide legend as a list.
"""

import base64
import copy
import io
from typing import Any

import matplotlib.pyplot as plt
from IPython.core.formatters import BaseFormatter
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.gridspec import SubplotSpec
from matplotlib.legend import Legend
from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea, HPacker, TextArea, VPacker

MIME_TYPE = "application/x-narrow-png"
WIDTH = 3.8  # Inches. Across a phone, 10-point text is then 13 pixels high.
_TALLEST_PANEL = 2.7  # Inches, with its labels.
_MARGIN = 0.65  # The inches that a panel's labels and title take.
_POINTS = 72  # To the inch.


def _panels(figure: Figure | SubFigure) -> list[list[Axes]]:
    """The axes of each cell of the grid, in reading order. Twins share a cell."""
    cells: dict[SubplotSpec, list[Axes]] = {}
    for ax in figure.axes:
        if ax.get_subplotspec() is not None:
            cells.setdefault(ax.get_subplotspec(), []).append(ax)
    return [cells[cell] for cell in sorted(cells, key=lambda cell: cell.num1)]


def _label_fully(panels: list[Axes]) -> None:
    """Give back the labels that panels left to their neighbours in a row or a column."""
    for ax in panels:
        place = ax.get_subplotspec()
        if place.get_gridspec().ncols == 1:
            continue
        ax.tick_params(labelleft=True, labelbottom=True)
        for other in panels:
            beside = other.get_subplotspec().rowspan == place.rowspan
            above = other.get_subplotspec().colspan == place.colspan
            if beside and ax.get_shared_y_axes().joined(ax, other) and not ax.get_ylabel():
                ax.set_ylabel(other.get_ylabel())
            if above and not ax.get_xlabel():
                ax.set_xlabel(other.get_xlabel())


def _inches(artist: Any) -> tuple[float, float]:
    box = artist.get_window_extent()
    return box.width / artist.figure.dpi, box.height / artist.figure.dpi


def _as_list(legend: Legend) -> tuple[AnchoredOffsetbox, float]:
    """The legend's keys in as many columns as fit, and the inches that they need."""
    keys, labels = legend.findobj(DrawingArea), legend.findobj(TextArea)
    title, labels = labels[: -len(keys)], labels[-len(keys) :]
    rows = [HPacker(0, 6, children=list(pair)) for pair in zip(keys, labels, strict=True)]
    widest = max(_inches(label)[0] for label in labels) + keys[0].width / _POINTS + 0.25
    count = max(int(WIDTH / widest), 1)
    length = -(-len(rows) // count)
    columns = [VPacker(0, 4, children=rows[i : i + length]) for i in range(0, len(rows), length)]
    heading = title if legend.get_title().get_text() else []
    body = VPacker(0, 4, children=[*heading, HPacker(0, 12, align="top", children=columns)])
    body.set_figure(legend.figure)
    height = _inches(body)[1] + 0.15
    box = AnchoredOffsetbox("center right", child=body, pad=0, borderpad=0, frameon=False)
    box.set_in_layout(False)
    legend.set(visible=False, in_layout=False)
    return box, height


def _stack(figure: Figure | SubFigure) -> float:
    """Put everything in one column. Return the inches of height that this takes."""
    if figure.subfigs:  # They lie one above the other already.
        return sum(map(_stack, figure.subfigs))
    cells = _panels(figure)
    _label_fully([cell[0] for cell in cells])
    rows: list[tuple[Any, float]] = [_as_list(legend) for legend in figure.legends]
    figure.legends.clear()
    for cell in cells:
        width, height = _inches(cell[0])
        for legend in filter(None, (ax.get_legend() for ax in cell)):
            # In a panel that shrinks, or outside one, a legend has lost the room that it had.
            if width > WIDTH or not cell[0].bbox.contains(*legend.get_window_extent().max):
                rows.append(_as_list(legend))
        rows.append((cell, min(height + _MARGIN, _TALLEST_PANEL)))
    # The layout shares out what the labels leave, so the ratios are those of the bare axes.
    bare = [height - _MARGIN * isinstance(content, list) for content, height in rows]
    grid = figure.add_gridspec(len(rows), 1, height_ratios=bare)
    for place, (content, _) in zip(grid, rows, strict=True):
        if isinstance(content, list):
            for ax in content:
                ax.set_subplotspec(place)
                ax.title.set_wrap(True)
        else:
            holder = figure.add_subplot(place)
            holder.set_axis_off()
            holder.add_artist(content).set_clip_on(False)
    return sum(height for _, height in rows)


def narrow(figure: Figure) -> Figure:
    """A copy of a figure that has been drawn, laid out for a phone."""
    figure = copy.deepcopy(figure)
    plt.close(figure)
    figure.set_size_inches(WIDTH, _stack(figure))
    figure.set_layout_engine("constrained")
    return figure


class NarrowFormatter(BaseFormatter):
    """Adds the narrow picture to whatever else is shown for a figure."""

    def __call__(self, shown: object) -> str | None:
        if not isinstance(shown, Figure) or not shown.axes:
            return None
        picture = io.BytesIO()
        narrow(shown).savefig(picture, format="png", dpi=200)
        return base64.b64encode(picture.getvalue()).decode()


def load_ipython_extension(shell: Any) -> None:
    shell.display_formatter.formatters[MIME_TYPE] = NarrowFormatter()
