"""Figures, axes and legends in the house style, shared by every kind of plot."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import as_file, files
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.legend_handler import HandlerTuple
lazy import matplotlib.pyplot as plt

from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError

LINES: dict[str, dict[str, Any]] = {
    "theory": {"linestyle": "-", "linewidth": 1.6, "zorder": 3},
    "expansion": {"linestyle": (0, (5, 1.4, 1, 1.4)), "linewidth": 1.6, "zorder": 3},
    "intrinsic": {"linestyle": "-", "linewidth": 1.8, "zorder": 2},
    "independent": {"linestyle": (0, (4, 2.5)), "linewidth": 1.3, "zorder": 3.5},
    "deterministic": {"linestyle": (0, (1, 1.8)), "linewidth": 1.7, "zorder": 3.5},
}

BAND: dict[str, Any] = {"alpha": 0.2, "linewidth": 0}
# The size of a legend's text, the second in points.
_LETTERS_IN_INCH, _LINE_HEIGHT = 13.5, 14
# Matplotlib's settings are global, so only one thread at a time may borrow them.
_SETTINGS = threading.RLock()


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `plot`, as the user gave them."""

    orders: Any
    inset: Any
    log: Any
    xlim: Any
    ax: Any

    @property
    def window(self) -> tuple[float, float] | None:
        """`xlim` as two numbers, if it was given."""
        if self.xlim is None:
            return None
        ends = checks.reals("xlim", self.xlim)
        if ends.shape != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
            raise InputError(
                f"xlim must be two rising numbers, such as (0, 30), not {self.xlim!r}."
            )
        return ends[0], ends[1]


@cache
def _style() -> dict[Any, Any]:
    with as_file(files("kmtoolkit") / "paper.mplstyle") as path:
        return dict(mpl.rc_params_from_file(path, use_default_template=False))


@contextmanager
def house_style() -> Iterator[None]:
    """The book's style, for the length of a `with` block."""
    # rc_context would also undo the interactive mode that a notebook's first figure turns on.
    with _SETTINGS:
        before = {key: mpl.rcParams[key] for key in _style()}
        mpl.rcParams.update(_style())
        try:
            yield
        finally:
            mpl.rcParams.update(before)


def palette() -> list[str]:
    """The colours of the house style."""
    return [entry["color"] for entry in _style()["axes.prop_cycle"]]


def colour(index: int | None) -> str:
    """The palette's colour at `index`, and black for None."""
    return "black" if index is None else palette()[index % len(palette())]


def markers(index: int) -> dict[str, Any]:
    """How estimates look. Shapes repeat what the colours say, for print in grey."""
    shape = {"marker": "os^Dv<>p"[index % 8], "markersize": 3.8, "markerfacecolor": "white"}
    return {"color": colour(index), "linestyle": "none", "markeredgewidth": 1, "zorder": 4, **shape}


def literal(text: object) -> str:
    """A name from the user's data, safe from being read as mathtext."""
    return str(text).replace("$", r"\$")


def borrowed(target: Any) -> bool:
    """Whether the user gave axes to draw into, so that the figure around them is not ours."""
    return target is not None and not isinstance(target, FigureBase)


def alone[T](results: Sequence[T], what: str) -> T:
    """The one result, of a kind that shares its figure with no other."""
    if len(results) > 1:
        raise InputError(f"{what} fills its figure. Plot the other results apart.")
    return results[0]


def panels(count: int, target: Any, wide: bool = False, layout: str | None = None) -> list[Axes]:
    """`count` axes: those given, new ones in the figure given, or new ones in a new figure.

    They are two abreast, unless a `layout` names them A, B, ... as in `Figure.subplot_mosaic`.
    """
    if borrowed(target):
        given = list(np.ravel(target))
        if len(given) != count or not all(isinstance(ax, Axes) for ax in given):
            raise InputError(
                f"This plot has {count} panel{'s' * (count > 1)}, so ax must be that many "
                f"matplotlib Axes or an empty Figure, not {target!r:.80}."
            )
        return given
    if target is None:
        target = plt.figure()
    columns = min(count, 2)
    rows = layout.count(";") + 1 if layout else math.ceil(count / columns)
    _set_up(target, 7.4 if columns == 2 or wide else 5.8, 2.8 * rows + 0.8 * (not wide))
    if layout:
        return [ax for _, ax in sorted(target.subplot_mosaic(layout).items())]
    grid = target.add_gridspec(rows, columns)
    return [target.add_subplot(grid[i]) for i in range(count)]


def _set_up(figure: FigureBase, width: float, height: float) -> None:
    if isinstance(figure, Figure):
        figure.set_size_inches(width, height)
        figure.set_layout_engine("constrained")


def with_row_below(target: FigureBase | None, rows: int) -> tuple[FigureBase, Axes]:
    """A subfigure for so many `rows` of panels, and one wide panel beneath it."""
    figure = plt.figure() if target is None else target
    heights = [2.8 * rows + 0.8, 2.5]
    _set_up(figure, 7.4, sum(heights))
    grid = figure.add_gridspec(2, height_ratios=heights)
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    return upper, lower.add_subplot()


def _columns(labels: Sequence[str], room: int) -> int:
    """The columns of the shortest legend that is at most `room` letters wide."""
    widths = [len(label) + 9 for label in labels]
    counts = (math.ceil(len(labels) / rows) for rows in range(1, len(labels) + 1))
    return next((n for n in counts if sum(map(max, np.array_split(widths, n))) <= room), 1)


def legend_above(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    """A legend that belongs to one panel, between it and its title."""
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    columns = _columns(labels, room=round(inches * _LETTERS_IN_INCH))
    options |= {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.1}
    ax.legend(handles, labels, ncols=columns, labelspacing=0.3, borderpad=0, **options)
    if title := ax.get_title("left"):
        ax.set_title(title, pad=8 + _LINE_HEIGHT * math.ceil(len(labels) / columns))


def legend(axes: Sequence[Axes], entries: Mapping[str, Sequence[Any]], target: Any) -> None:
    """One legend for all panels: in a spare cell or above them, so that it covers no data."""
    if not entries:
        return
    handles, labels = [tuple(group) for group in entries.values()], list(entries)
    options: dict[str, Any] = {"handler_map": {tuple: HandlerTuple(1)}, "handlelength": 2.4}
    figure: Any = axes[0].figure
    if borrowed(target):
        legend_above(axes[0], handles, labels, **options)
    elif len(axes) > 1 and len(axes) % 2:
        spare = {"loc": "center", "bbox_to_anchor": (0.77, 0.55 / math.ceil(len(axes) / 2))}
        figure.legend(handles, labels, **spare, **options).set_in_layout(False)
    else:
        columns = _columns(labels, room=90 if len(axes) > 1 else 68)
        figure.legend(handles, labels, loc="outside upper center", ncols=columns, **options)


def remark(ax: Axes, text: str) -> None:
    """Say in the middle of a panel why something is not drawn."""
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85}
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", color="0.3", bbox=box, zorder=9)


def blank(ax: Axes, reason: str) -> None:
    """Leave a panel empty, and say why."""
    ax.set(xticks=[], yticks=[])
    remark(ax, reason)


def _leave_pyplot(figure: Figure, **_: Any) -> None:
    if "inline" in mpl.get_backend():
        plt.close(figure)


def finished(axes: Sequence[Axes]) -> Figure:
    """The figure that holds the axes, set to appear once in a notebook."""
    figure: Any = axes[0].figure
    figure = figure.figure  # The root, if the axes are in a subfigure.
    # A notebook shows a cell's value and then every open figure, so being shown closes this one.
    figure._repr_mimebundle_ = partial(_leave_pyplot, figure)
    return figure
