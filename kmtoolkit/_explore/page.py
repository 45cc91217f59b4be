"""An explorer without a kernel: every setting drawn in advance, and a script to choose one."""

import base64
import itertools
import json
import math
import zlib
from functools import cache
from html import escape
from importlib.resources import files

from kmtoolkit._plot.canvas import palette
from kmtoolkit._support.errors import InputError
lazy from kmtoolkit._explore.explorer import Explorer

MAX_SETTINGS = 20_000
MAX_TOGGLES = 40

# The ignore classes stop MathJax from reading a label's dollar signs as maths.
CLASSES = "km-explorer tex2jax_ignore mathjax_ignore"


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


@cache
def style() -> str:
    """The style element of both forms."""
    colours = "".join(f".km-c{i}{{--km-hue:{colour}}}" for i, colour in enumerate(palette()))
    hidden = ",".join(f'[data-off~="{i}"] [data-toggle="{i}"]' for i in range(MAX_TOGGLES))
    return f"<style>{_asset('explorer.css')}{colours}{hidden}{{display:none!important}}</style>"


def _settings(explorer: Explorer) -> list[tuple[int, ...]]:
    sliders = list(explorer.sliders.values())
    grids = [[list(slider.kept) for slider in sliders]]
    if explorer.one_at_a_time and len(sliders) > 2:
        grids = [
            [list(s.kept) if i in (0, free) else [s.start] for i, s in enumerate(sliders)]
            for free in range(1, len(sliders))
        ]
    count = sum(math.prod(map(len, grid)) for grid in grids)
    if count > MAX_SETTINGS:
        raise InputError(
            f"These sliders have {count:,} settings, and a page holds at most {MAX_SETTINGS:,}. "
            "Use fewer values, a stride, or one_at_a_time=True."
        )
    # The first slider runs fastest, which keeps like pictures together for the compressor.
    return list(dict.fromkeys(s[::-1] for grid in grids for s in itertools.product(*grid[::-1])))


def _controls(explorer: Explorer) -> str:
    rows = []
    for label, slider in zip(explorer.labels, explorer.sliders.values(), strict=True):
        text = escape(slider.texts[slider.start])
        rows.append(
            f'<label class="km-slider"><span>{escape(label)}</span><b aria-hidden="true">{text}</b>'
            f'<input type="range" autocomplete="off" min="0" max="{len(slider.kept) - 1}" '
            f'value="{slider.kept.index(slider.start)}" aria-valuetext="{text}"></label>'
        )
    boxes = "".join(
        f'<label><input type="checkbox" autocomplete="off"{" checked" * (t not in explorer.off)}>'
        f"{escape(str(t))}</label>"
        for t in explorer.toggles
    )
    hint = ""
    if explorer.one_at_a_time and len(rows) > 2:
        hint = (
            '<p class="km-hint">On this page the first slider works with one other at a time. '
            "In a running notebook they all move freely.</p>"
        )
    return (
        f'<div class="km-sliders">{"".join(rows)}</div><div class="km-toggles">{boxes}</div>{hint}'
    )


def picture(explorer: Explorer, body: str, off: set[str]) -> str:
    """The picture's element, with the marks of unticked checkboxes hidden."""
    hidden = " ".join(str(i) for i, toggle in enumerate(explorer.toggles) if toggle in off)
    return f'<div class="km-picture" data-off="{hidden}">{body}</div>'


def fragment(explorer: Explorer) -> str:
    """The whole explorer. Its first picture shows even where scripts do not run."""
    sliders = explorer.sliders.values()
    settings = _settings(explorer)
    first = "".join(explorer._pieces([slider.start for slider in sliders]))
    pool: dict[str, int] = {}
    pictures = {}
    for setting in settings:
        key = ",".join(str(s.kept.index(i)) for s, i in zip(sliders, setting, strict=True))
        pictures[key] = [pool.setdefault(piece, len(pool)) for piece in explorer._pieces(setting)]
    texts = [[slider.texts[i] for i in slider.kept] for slider in sliders]
    data = json.dumps(
        {"pool": list(pool), "pictures": pictures, "texts": texts}, separators=(",", ":")
    )
    packed = base64.b64encode(zlib.compress(data.encode(), 9)).decode()
    return (
        f'{style()}<div class="{CLASSES}" role="group" aria-label="{escape(explorer.alt)}" '
        f'data-settings="{len(settings)}" data-packed="{packed}">{_controls(explorer)}'
        f"{picture(explorer, first, explorer.off)}</div><script>{_asset('explorer.js')}</script>"
    )
