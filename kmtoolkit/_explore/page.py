"""An explorer without a kernel: every setting drawn in advance, and a script to choose one."""

import base64
import itertools
import json
import math
import zlib
from html import escape

from kmtoolkit._explore import markup
from kmtoolkit._explore.controls import Controls, Draw, Setting
from kmtoolkit._explore.slider import Slider
from kmtoolkit._support.errors import InputError

MAX_SETTINGS = 20_000  # A few minutes of drawing, and a page of a few megabytes.
_HINT = (
    '<p class="km-hint">On this page the first slider works with one other at a time. '
    "In a running notebook they all move freely.</p>"
)


def _settings(sliders: list[Slider], in_pairs: bool) -> list[Setting]:
    grids = [[list(slider.kept) for slider in sliders]]
    if in_pairs:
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


def _slider(slider: Slider) -> str:
    label, text = escape(str(slider.label)), escape(slider.texts[slider.start])
    return (
        f'<label class="km-slider"><span>{label}</span><b aria-hidden="true">{text}</b>'
        f'<input type="range" autocomplete="off" min="0" max="{len(slider.kept) - 1}" '
        f'value="{slider.kept.index(slider.start)}" aria-valuetext="{text}"></label>'
    )


def _checkbox(toggle: str, ticked: bool) -> str:
    state = " checked" if ticked else ""
    return f'<label><input type="checkbox" autocomplete="off"{state}>{escape(str(toggle))}</label>'


def _packed(draw: Draw, controls: Controls, settings: list[Setting]) -> str:
    """Every picture, as a list of numbered pieces, compressed for explorer.js."""
    pool: dict[str, int] = {}
    pictures = {}
    for setting in settings:
        key = ",".join(str(s.kept.index(i)) for s, i in zip(controls.sliders, setting, strict=True))
        pieces = markup.pieces(draw(setting), controls)
        pictures[key] = [pool.setdefault(piece, len(pool)) for piece in pieces]
    texts = [[slider.texts[i] for i in slider.kept] for slider in controls.sliders]
    data = {"pool": list(pool), "pictures": pictures, "texts": texts}
    compressed = zlib.compress(json.dumps(data, separators=(",", ":")).encode(), 9)
    return base64.b64encode(compressed).decode()


def fragment(draw: Draw, controls: Controls, alt: str, one_at_a_time: bool) -> str:
    """The whole explorer. Its first picture shows even where scripts do not run."""
    in_pairs = one_at_a_time and len(controls.sliders) > 2
    settings = _settings(controls.sliders, in_pairs)
    first = "".join(markup.pieces(draw(controls.start), controls))
    packed = _packed(draw, controls, settings)
    boxes = "".join(_checkbox(toggle, toggle not in controls.off) for toggle in controls.toggles)
    return (
        f'{markup.style()}<div class="{markup.CLASSES}" role="group" aria-label="{escape(alt)}" '
        f'data-settings="{len(settings)}" data-packed="{packed}">'
        f'<div class="km-sliders">{"".join(map(_slider, controls.sliders))}</div>'
        f'<div class="km-toggles">{boxes}</div>{_HINT if in_pairs else ""}'
        f"{markup.picture(first, controls, controls.off)}</div>"
        f"<script>{markup.asset('explorer.js')}</script>"
    )
