"""An explorer under a kernel: ipywidgets controls, and each setting drawn when it is asked for."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from html import escape

import ipywidgets as widgets

from kmtoolkit._explore import markup
from kmtoolkit._explore.controls import Controls, Draw, Setting


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off the garbage collector. With sympy loaded, one sweep lasts as long as ten pictures."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def widget(draw: Draw, controls: Controls) -> widgets.VBox:
    """The sliders, the checkboxes and the picture, in that order."""
    sliders = [
        widgets.SelectionSlider(
            options=[(text, i) for i, text in enumerate(slider.texts)],
            value=slider.start,
            description=str(slider.label),
            style={"description_width": "initial"},
        )
        for slider in controls.sliders
    ]
    boxes = widgets.Box(layout={"flex_flow": "row wrap"})
    picture = widgets.HTML()

    @lru_cache(maxsize=512)
    def body(setting: Setting) -> str:
        return "".join(markup.pieces(draw(setting), controls))

    def show(content: str) -> None:
        for toggle in controls.toggles[len(boxes.children) :]:
            ticked = toggle not in controls.off
            box = widgets.Checkbox(ticked, description=str(toggle), indent=False)
            box.layout.width, box.layout.margin = "auto", "2px 16px 2px 2px"
            box.observe(redraw, "value")
            boxes.children += (box,)
        off = {t for t, box in zip(controls.toggles, boxes.children, strict=True) if not box.value}
        picture.value = markup.picture(content, controls, off)

    @_uninterrupted()
    def redraw(_: object) -> None:
        try:
            show(body(tuple(slider.value for slider in sliders)))
        except Exception as error:  # Jupyter would hide it in the log and keep a stale picture.
            show(f'<p class="km-note">{escape(f"{type(error).__name__}: {error}")}</p>')

    show(body(controls.start))
    for slider in sliders:
        slider.observe(redraw, "value")
    row = widgets.Box(sliders).add_class("km-live-sliders")
    style = widgets.HTML(markup.style(), layout={"display": "none"})
    whole = widgets.VBox([row, boxes, picture, style])
    for name in markup.CLASSES.split():
        whole.add_class(name)
    return whole
