"""One definition of an interactive figure, shown live under a kernel or as a static page."""

import copy
import inspect
import os
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import Any

lazy import IPython.display

from kmtoolkit._explore import page
from kmtoolkit._explore.controls import Controls, Setting
from kmtoolkit._explore.scene import Scene
from kmtoolkit._explore.slider import Slider
from kmtoolkit._explore.snapshot import snapshot
from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError, KMError
lazy from kmtoolkit._explore import live

STATIC = "KMTOOLKIT_STATIC"


class Explorer:
    """A figure with sliders: live widgets in Jupyter, and a self-contained page anywhere else.

    Parameters
    ----------
    view
        ``view(scene, **values)`` draws one setting of the sliders on an empty `Scene`. If it
        raises a `KMError`, as for a broken constraint, the message is shown for that setting.
    off
        The checkboxes that start unticked. A checkbox is made for each `toggle` that `view` names.
    alt
        A description for readers who cannot see the figure.
    one_at_a_time
        A page without a kernel holds every setting in advance. With this option it pairs the
        first slider with one other at a time, and moving another sends the rest back to the start.
    **sliders
        A `Slider` for each argument of `view`.

    Notes
    -----
    All labels are plain text. With the environment variable ``KMTOOLKIT_STATIC=1`` a notebook
    shows the static form, which is how the book is built.

    Examples
    --------
    >>> def view(scene, a):
    ...     t = np.linspace(0, 5, 100)
    ...     scene.panel("t", "correlation", ylim=(0, 1)).line(t, np.exp(-a * t))
    ...     scene.readout("relaxation time", 1 / a)
    >>> km.Explorer(view, a=km.Slider.log(0.1, 10, label="rate a"))
    """

    def __init__(
        self,
        view: Callable[..., object],
        /,
        *,
        off: Iterable[str] = (),
        alt: str = "",
        one_at_a_time: bool = False,
        **sliders: Slider,
    ) -> None:
        if not callable(view):
            raise InputError(f"An explorer needs a function view(scene, ...), not {view!r:.80}.")
        if not sliders:
            raise InputError("An explorer needs a slider, as in tau=km.Slider.log(0.1, 10).")
        for name, slider in sliders.items():
            if not isinstance(slider, Slider):
                raise InputError(f"{name} must be a km.Slider, not {slider!r:.80}.")
        try:
            inspect.signature(view).bind(None, **sliders)
        except TypeError as error:
            raise InputError(
                f"The function must take a scene and the sliders {', '.join(sliders)}: {error}."
            ) from None
        self.view, self.sliders, self.one_at_a_time = view, sliders, one_at_a_time
        self.off = {off} if isinstance(off, str) else set(off)
        self.labels = [str(slider.label or name) for name, slider in sliders.items()]
        self.alt = alt or f"Interactive figure with sliders for {', '.join(self.labels)}"

    def scene(self, **values: Any) -> Scene:
        """What `view` draws at these values. Sliders that are not named stay at their start."""
        for name in values:
            checks.choice("slider", name, self.sliders)
        start = {name: slider.values[slider.start] for name, slider in self.sliders.items()}
        scene = Scene()
        try:
            self.view(scene, **start | values)
        except KMError as error:
            if start | values == start:  # At the start it is the author's mistake, not a lesson.
                raise
            scene.note(str(error))
        return scene

    def _draw(self, setting: Setting) -> Scene:
        chosen = zip(self.sliders.items(), setting, strict=True)
        return self.scene(**{name: slider.values[i] for (name, slider), i in chosen})

    def _controls(self) -> Controls:
        return Controls([slider.labelled(name) for name, slider in self.sliders.items()], self.off)

    def widget(self) -> Any:
        """The live form, as an ipywidgets box. It keeps the global values that `view` sees now."""
        frozen = copy.copy(self)
        frozen.view = snapshot(self.view)
        return live.widget(frozen._draw, self._controls())

    def to_html(self) -> str:
        """An HTML fragment that holds every setting, and needs no kernel, file or network."""
        return page.fragment(self._draw, self._controls(), self.alt, self.one_at_a_time)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_html` as a complete page."""
        document = (
            '<!doctype html>\n<html lang="en" class="km-page"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{escape(self.alt)}</title>{self.to_html()}</html>\n"
        )
        try:
            Path(path).expanduser().write_text(document, encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another.") from None

    def __repr__(self) -> str:
        return (
            f"Explorer with sliders for {', '.join(self.labels)}. Run it in Jupyter to move them."
        )

    def _ipython_display_(self) -> None:
        if os.environ.get(STATIC) == "1":
            bundle = {"text/html": self.to_html()}
        else:
            bundle = self.widget()._repr_mimebundle_()
        IPython.display.display(bundle | {"text/plain": repr(self)}, raw=True)
