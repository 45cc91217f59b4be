"""Each parameter of a joint fit across its parts."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kmtoolkit._fit.joint import JointFit
from kmtoolkit._plot import canvas
from kmtoolkit._support.wording import p_text

_MOST_TICKS = 8
# Names of parts with more letters than this in all are slanted.
_LETTERS_ACROSS = 32


def show(results: Sequence[Any], options: canvas.Options) -> list[Axes]:
    """A panel for each fitted parameter, with its 95% interval in each part."""
    joint: JointFit = canvas.alone(results, "A joint fit")
    fits, keys = list(joint.values()), list(joint)
    names = [name for name in fits[0].values if name in fits[0].free or name in joint.shared]
    # Parts that are named by numbers, such as temperatures, lie at those numbers.
    numbered = all(isinstance(key, Real) for key in keys)
    places = np.array(keys, dtype=float) if numbered else np.arange(len(keys))
    axes = canvas.panels(len(names), options.ax)
    look, entries = canvas.markers(0), {}
    for ax, name in zip(axes, names, strict=True):
        values = np.array(
            [fit.values[name] if fit.errors[name] < np.inf else np.nan for fit in fits]
        )
        if name in joint.shared:
            ax.set_title("shared by all parts")
            if np.isfinite(values[0]):
                ax.axhline(values[0], color=look["color"])
                ax.axhspan(*fits[0].interval(name), color=look["color"], **canvas.BAND)
                ax.margins(y=1)
        else:
            if np.isfinite(p := joint.p_values.get(name, np.nan)):
                ax.set_title(f"test of no difference: {p_text(p, 1)}")
            limits = np.array([fit.interval(name) for fit in fits])
            _intervals(ax, places, values, limits, look["color"])
            entries["value with 95% interval"] = ax.plot(places, values, **look)
        if np.isnan(values).any():
            canvas.remark(ax, f"unknown in {np.isnan(values).sum()} of {len(fits)} parts")
        margin = (np.ptp(places) or 1) / (2 * len(places))
        ax.set(ylabel=canvas.literal(name), xlim=(places.min() - margin, places.max() + margin))
        if not numbered:
            _name_ticks(ax, [canvas.literal(key) for key in keys])
    canvas.legend(axes, entries, options.ax)
    return axes


def _intervals(ax: Axes, places: Any, values: Any, limits: Any, colour: str) -> None:
    """Draw a bar for each known value. One with an open end runs off the panel."""
    known = np.isfinite(values)
    if not known.any():
        return
    finite = np.append(values[known], limits[known][np.isfinite(limits[known])])
    margin = 0.1 * (np.ptp(finite) or abs(finite[0]) or 1)
    ends = finite.min() - margin, finite.max() + margin
    ax.vlines(places[known], *np.clip(limits[known], *ends).T, color=colour, linewidth=1)
    ax.set_ylim(ends)


def _name_ticks(ax: Axes, names: list[str]) -> None:
    stride = -(-len(names) // _MOST_TICKS)
    shown = names[::stride]
    crowded = max(map(len, shown)) * len(shown) > _LETTERS_ACROSS
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(0, len(names), stride), shown, **(slant if crowded else {}))
