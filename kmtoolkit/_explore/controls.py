"""An explorer's sliders and checkboxes, as the live and the static form both see them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from kmtoolkit._explore.scene import Scene
from kmtoolkit._explore.slider import Slider
from kmtoolkit._support import checks

MAX_TOGGLES = 40  # The style sheet holds one rule for each.

type Setting = tuple[int, ...]  # The position of each slider.
type Draw = Callable[[Setting], Scene]


@dataclass
class Controls:
    """`toggles` names the checkboxes. It grows as scenes are drawn, since they name them."""

    sliders: list[Slider]
    off: Collection[str]
    toggles: list[str] = field(default_factory=list)

    @property
    def start(self) -> Setting:
        return tuple(slider.start for slider in self.sliders)

    def tie(self, toggle: str | None) -> str:
        """The HTML attribute that ties an element to the checkbox of this name."""
        if toggle is None:
            return ""
        if toggle not in self.toggles:
            checks.whole("The number of checkboxes", len(self.toggles) + 1, 1, MAX_TOGGLES)
            self.toggles.append(toggle)
        return f' data-toggle="{self.toggles.index(toggle)}"'
