"""A scene as HTML. It is the one renderer, for live widgets and for static pages alike.

Curves are SVG stretched to fit and all text is HTML, so text keeps its size at any width.
"""

from collections.abc import Callable, Iterator
from html import escape

import numpy as np
from matplotlib.path import Path

from kmtoolkit._explore.axis import SIZE, Axis
from kmtoolkit._explore.scene import Mark, Panel, Scene
from kmtoolkit._support.checks import Floats

# Gives the attribute that ties an element to the checkbox of that name.
Switch = Callable[[str | None], str]

_MARGIN = 20
_KEYS = {"markers": "M13 6h0", "band": "M0 1h26v10H0z"}


def pieces(scene: Scene, switch: Switch) -> list[str]:
    """The HTML in pieces, cut so that most recur in other scenes and can be stored once."""
    for panel in scene.panels:  # The panels' checkboxes come before those of the marks.
        switch(panel.toggle)
    found = ['<div class="km-readouts">']
    for label, value in scene.readouts:
        found.append(f"<span>{escape(label)} <b>{escape(value)}</b></span>")
    found.append('</div><div class="km-panels">')
    for panel in scene.panels:
        found.extend(_panel(panel, switch))
    found.append(f'</div><div class="km-legend">{_legend(scene, switch)}</div>')
    found.extend(f'<p class="km-note">{escape(note)}</p>' for note in scene.notes)
    return found


def _legend(scene: Scene, switch: Switch) -> str:
    entries: dict[tuple[str, str | None], dict[str, None]] = {}
    for mark in (mark for panel in scene.panels for mark in panel.marks if mark.label):
        key = f'<path class="{_classes(mark)}" d="{_KEYS.get(mark.kind, "M1 6h24")}"/>'
        entries.setdefault((str(mark.label), mark.toggle), {})[key] = None
    return "".join(
        f'<span{switch(toggle)}><svg viewBox="0 0 26 12" aria-hidden="true">{"".join(keys)}</svg>'
        f"{escape(label)}</span>"
        for (label, toggle), keys in entries.items()
    )


def _classes(mark: Mark) -> str:
    return f"km-{mark.style} km-{mark.colour}"


def _heights(mark: Mark) -> list[Floats]:
    if mark.other is None:
        return [mark.y]
    if mark.kind == "band":
        return [mark.y, mark.other]
    return [mark.y, mark.y - mark.other, mark.y + mark.other]


def _panel(panel: Panel, switch: Switch) -> Iterator[str]:
    leading = [mark for mark in panel.marks if mark.rescale]
    widths = [mark.x for mark in (panel.marks if panel.keep_in_view else leading or panel.marks)]
    heights = [y for mark in leading for y in _heights(mark)]
    dotted = any(mark.kind == "markers" for mark in leading) and all(
        mark.kind in ("markers", "hline") for mark in leading
    )
    across = Axis(panel.xlim, panel.xlog, widths, snap=dotted)
    up = Axis(panel.ylim, panel.ylog, [*heights, np.array(panel.keep_in_view)], snap=True)
    (xticks, xfactor), (yticks, yfactor) = across.ticks(), up.ticks()

    name = escape(f"{panel.ylabel} against {panel.xlabel}")
    yield (
        f'<div class="km-panel"{switch(panel.toggle)}><div class="km-heading">'
        f"<span>{escape(str(panel.ylabel))}{yfactor}</span><span>{escape(str(panel.title))}</span>"
        f'</div><div class="km-axes" role="img" aria-label="{name}">'
    )
    yield "".join(f'<i class="km-x" style="left:{at / SIZE:.1%}">{t}</i>' for at, t in xticks)
    yield "".join(f'<i class="km-y" style="bottom:{at / SIZE:.1%}">{t}</i>' for at, t in yticks)
    grid = [f"M{at:.0f} 0v{SIZE}" for at, _ in xticks]
    grid += [f"M0 {SIZE - at:.0f}h{SIZE}" for at, _ in yticks]
    yield (
        f'<svg viewBox="0 0 {SIZE} {SIZE}" preserveAspectRatio="none">'
        f'<path class="km-grid" d="{"".join(grid)}"/>'
    )
    for mark in panel.marks:
        for classes, path in _paths(mark, across, up):
            yield f'<path class="{classes}"{switch(mark.toggle)} d="{path}"/>'
    remark = f'<span class="km-remark">{escape(panel.remark)}</span>' if panel.remark else ""
    xlabel = escape(str(panel.xlabel)) + xfactor
    yield f'</svg>{remark}</div><div class="km-xlabel">{xlabel}</div></div>'


def _paths(mark: Mark, across: Axis, up: Axis) -> Iterator[tuple[str, str]]:
    """The classes and the SVG path of each stroke of a mark."""
    x, (y, *others) = across.place(mark.x), (SIZE - up.place(h) for h in _heights(mark))
    ends = np.array([0.0, SIZE])
    if mark.kind == "line":
        rows = zip(x.reshape(-1, x.shape[-1]), y.reshape(-1, x.shape[-1]), strict=True)
        path = "".join(_curve(*row) for row in rows)
    elif mark.kind == "vline":
        path = "".join(_curve(np.full(2, at), ends) for at in x.flat)
    elif mark.kind == "hline":
        path = "".join(_curve(ends, np.full(2, at)) for at in y.flat)
    elif mark.kind == "band":
        path = _band(x.ravel(), y.ravel(), others[0].ravel())
    else:
        seen = (np.abs(x - SIZE / 2) < SIZE) & (np.abs(y - SIZE / 2) < SIZE)
        if others:
            low, high = (_near(np.nan_to_num(end, nan=SIZE)[seen]) for end in others)
            barred = np.isfinite(others[1][seen])
            bars = zip(x[seen][barred], low[barred], high[barred], strict=True)
            yield (
                f"km-bar km-{mark.colour}",
                "".join("M{:.0f} {:.0f}V{:.0f}".format(*b) for b in bars),
            )
        path = "".join(f"M{a:.0f} {b:.0f}h0" for a, b in zip(x[seen], y[seen], strict=True))
    crowded = " km-crowded" if mark.kind == "markers" and x.size > 120 else ""
    yield _classes(mark) + crowded, path


def _near(values: Floats) -> Floats:
    return np.clip(values, -_MARGIN, SIZE + _MARGIN)


def _band(x: Floats, low: Floats, high: Floats) -> str:
    edges = np.flatnonzero(np.diff(np.isfinite(x + low + high), prepend=False, append=False))
    outlines = []
    for start, stop in edges.reshape(-1, 2):
        part = slice(start, stop)
        around = np.r_[x[part], x[part][::-1]], np.r_[low[part], high[part][::-1]]
        across, up = np.clip(around, -20 * SIZE, 20 * SIZE)
        outlines.append(_curve(across, up, clip=False))
    return "".join(f"{outline}z" for outline in outlines if outline)


def _curve(x: Floats, y: Floats, clip: bool = True) -> str:
    """A polyline without its gaps, its parts out of view, and the points that add nothing."""
    path = Path(np.column_stack([x, y]))
    path.should_simplify, path.simplify_threshold = True, 0.35
    box = (-_MARGIN, -_MARGIN, SIZE + _MARGIN, SIZE + _MARGIN) if clip else None
    path = path.cleaned(remove_nans=True, clip=box, simplify=True)
    codes = np.asarray(path.codes)
    points = np.rint(np.asarray(path.vertices)[codes != Path.STOP]).astype(int)
    starts = np.flatnonzero(codes == Path.MOVETO)
    strokes = []
    for stroke in np.split(points, starts[1:]):
        # Small steps compress far better than positions do.
        steps = np.diff(stroke, axis=0)
        if text := " ".join(map(str, steps[steps.any(axis=1)].ravel().tolist())):
            strokes.append(f"M{stroke[0, 0]} {stroke[0, 1]}l{text.replace(' -', '-')}")
    return "".join(strokes)
