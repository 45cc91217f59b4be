"""A scene as HTML. It is the one renderer, for live widgets and for static pages alike.

Curves are SVG stretched to fit and all text is HTML, so text keeps its size at any width.
"""

from collections.abc import Collection, Iterator
from functools import cache
from html import escape
from importlib.resources import files

import numpy as np
from matplotlib.path import Path

from kmtoolkit._explore.controls import MAX_TOGGLES, Controls
from kmtoolkit._explore.scale import SIZE, Scale
from kmtoolkit._explore.scene import Mark, Panel, Scene
from kmtoolkit._plot.canvas import palette
from kmtoolkit._support.checks import Floats

# The ignore classes stop MathJax from reading a label's dollar signs as maths.
CLASSES = "km-explorer tex2jax_ignore mathjax_ignore"

_MARGIN = 20  # Strokes run this far past the frame, so that their ends are out of sight.
_BAND_REACH = 20 * SIZE  # A band's corners are pulled in to here, which barely tilts its edges.
_TOLERANCE = 0.35  # A point that bends a curve by less than this is dropped: it is under a pixel.
_CROWD = 120  # More markers than this overlap, and are drawn smaller.
_KEYS = {"markers": "M13 6h0", "band": "M0 1h26v10H0z"}


def asset(name: str) -> str:
    """The text of a file that ships beside this one."""
    return (files(__package__) / name).read_text(encoding="utf-8")


@cache
def style() -> str:
    """The style element that a picture needs."""
    colours = "".join(f".km-c{i}{{--km-hue:{colour}}}" for i, colour in enumerate(palette()))
    hidden = ",".join(f'[data-off~="{i}"] [data-toggle="{i}"]' for i in range(MAX_TOGGLES))
    return f"<style>{asset('explorer.css')}{colours}{hidden}{{display:none!important}}</style>"


def picture(body: str, controls: Controls, off: Collection[str]) -> str:
    """The picture's element, with the marks of unticked checkboxes hidden."""
    hidden = " ".join(str(i) for i, toggle in enumerate(controls.toggles) if toggle in off)
    return f'<div class="km-picture" data-off="{hidden}">{body}</div>'


def pieces(scene: Scene, controls: Controls) -> list[str]:
    """The HTML in pieces, cut so that most recur in other scenes and can be stored once."""
    for panel in scene.panels:  # The panels' checkboxes come before those of the marks.
        controls.tie(panel.toggle)
    found = ['<div class="km-readouts">']
    for label, value in scene.readouts:
        found.append(f"<span>{escape(label)} <b>{escape(value)}</b></span>")
    found.append('</div><div class="km-panels">')
    for panel in scene.panels:
        found.extend(_panel(panel, controls))
    found.append(f'</div><div class="km-legend">{_legend(scene, controls)}</div>')
    found.extend(f'<p class="km-note">{escape(note)}</p>' for note in scene.notes)
    return found


def _legend(scene: Scene, controls: Controls) -> str:
    entries: dict[tuple[str, str | None], dict[str, None]] = {}
    for mark in (mark for panel in scene.panels for mark in panel.marks if mark.label):
        key = f'<path class="{_classes(mark)}" d="{_KEYS.get(mark.kind, "M1 6h24")}"/>'
        entries.setdefault((str(mark.label), mark.toggle), {})[key] = None
    return "".join(
        f'<span{controls.tie(toggle)}><svg viewBox="0 0 26 12" aria-hidden="true">'
        f"{''.join(keys)}</svg>{escape(label)}</span>"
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


def _panel(panel: Panel, controls: Controls) -> Iterator[str]:
    leading = [mark for mark in panel.marks if mark.rescale]
    widths = [mark.x for mark in (panel.marks if panel.keep_in_view else leading or panel.marks)]
    heights = [y for mark in leading for y in _heights(mark)]
    only_markers = {mark.kind for mark in leading} - {"hline"} == {"markers"}
    across = Scale(panel.xlim, panel.xlog, widths, snap=only_markers)
    up = Scale(panel.ylim, panel.ylog, [*heights, np.array(panel.keep_in_view)], snap=True)
    (xticks, xfactor), (yticks, yfactor) = across.ticks(), up.ticks()

    name = escape(f"{panel.ylabel} against {panel.xlabel}")
    yield (
        f'<div class="km-panel"{controls.tie(panel.toggle)}><div class="km-heading">'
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
            yield f'<path class="{classes}"{controls.tie(mark.toggle)} d="{path}"/>'
    remark = f'<span class="km-remark">{escape(panel.remark)}</span>' if panel.remark else ""
    xlabel = escape(str(panel.xlabel)) + xfactor
    yield f'</svg>{remark}</div><div class="km-xlabel">{xlabel}</div></div>'


def _paths(mark: Mark, across: Scale, up: Scale) -> Iterator[tuple[str, str]]:
    """The classes and the SVG path of each stroke of a mark."""
    x = across.place(mark.x)
    y, *others = (SIZE - up.place(height) for height in _heights(mark))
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
        if mark.other is not None:
            # An infinite error spans the panel. With no bar, the point would look exact.
            low, high = (
                np.where(np.isinf(mark.other), edge, end)[seen]
                for edge, end in zip(ends[::-1], others, strict=True)
            )
            yield f"km-bar km-{mark.colour}", _bars(x[seen], low, high)
        path = "".join(f"M{a:.0f} {b:.0f}h0" for a, b in zip(x[seen], y[seen], strict=True))
    crowded = " km-crowded" if mark.kind == "markers" and x.size > _CROWD else ""
    yield _classes(mark) + crowded, path


def _bars(x: Floats, low: Floats, high: Floats) -> str:
    low = np.nan_to_num(low, nan=SIZE)  # On a logarithmic scale a bar may reach below zero.
    low, high = np.clip([low, high], -_MARGIN, SIZE + _MARGIN)
    bars = zip(x, low, high, strict=True)
    return "".join(
        f"M{at:.0f} {start:.0f}V{end:.0f}" for at, start, end in bars if np.isfinite(end)
    )


def _band(x: Floats, low: Floats, high: Floats) -> str:
    edges = np.flatnonzero(np.diff(np.isfinite(x + low + high), prepend=False, append=False))
    outlines = []
    for start, stop in edges.reshape(-1, 2):
        part = slice(start, stop)
        around = np.r_[x[part], x[part][::-1]], np.r_[low[part], high[part][::-1]]
        across, up = np.clip(around, -_BAND_REACH, _BAND_REACH)
        outlines.append(_curve(across, up, clip=False))
    return "".join(f"{outline}z" for outline in outlines if outline)


def _curve(x: Floats, y: Floats, clip: bool = True) -> str:
    """A polyline without its gaps, its parts out of view, and the points that add nothing."""
    path = Path(np.column_stack([x, y]))
    path.should_simplify, path.simplify_threshold = True, _TOLERANCE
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
