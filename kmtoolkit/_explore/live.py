"""An explorer under a kernel: ipywidgets controls, and each setting drawn when it is asked for."""

from functools import lru_cache
from html import escape

import ipywidgets as widgets

from kmtoolkit._explore import page
lazy from kmtoolkit._explore.explorer import Explorer


def widget(explorer: Explorer) -> widgets.VBox:
    """The sliders, the checkboxes and the picture, in that order."""
    sliders = [
        widgets.SelectionSlider(
            options=[(text, i) for i, text in enumerate(slider.texts)],
            value=slider.start,
            description=label,
            style={"description_width": "initial"},
        )
        for label, slider in zip(explorer.labels, explorer.sliders.values(), strict=True)
    ]
    boxes = widgets.Box(layout={"flex_flow": "row wrap"})
    picture = widgets.HTML()

    @lru_cache(maxsize=512)
    def body(positions: tuple[int, ...]) -> str:
        return "".join(explorer._pieces(positions))

    def show(content: str) -> None:
        for toggle in explorer.toggles[len(boxes.children) :]:
            ticked = toggle not in explorer.off
            box = widgets.Checkbox(ticked, description=str(toggle), indent=False)
            box.layout.width, box.layout.margin = "auto", "2px 16px 2px 2px"
            box.observe(redraw, "value")
            boxes.children += (box,)
        off = {t for t, box in zip(explorer.toggles, boxes.children, strict=True) if not box.value}
        picture.value = page.picture(explorer, content, off)

    def redraw(_: object) -> None:
        try:
            show(body(tuple(slider.value for slider in sliders)))
        except Exception as error:  # Jupyter would hide it in the log and keep a stale picture.
            show(f'<p class="km-note">{escape(f"{type(error).__name__}: {error}")}</p>')

    show(body(tuple(slider.value for slider in sliders)))
    for slider in sliders:
        slider.observe(redraw, "value")
    controls = widgets.Box(sliders).add_class("km-live-sliders")
    style = widgets.HTML(page.style(), layout={"display": "none"})
    whole = widgets.VBox([controls, boxes, picture, style])
    for name in page.CLASSES.split():
        whole.add_class(name)
    return whole
