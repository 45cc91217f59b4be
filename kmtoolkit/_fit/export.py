"""A fit as a table for a paper, and as plain values for a file."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from kmtoolkit._support import checks
from kmtoolkit._support.wording import interval_text, with_error

_HEADER = ("part", "parameter", "value", "95% interval", "unit")
_LATEX_WORDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


@dataclass(frozen=True)
class Row:
    """One quantity. An error of 0 means fixed, and inf unknown. `unit` maps names to powers."""

    name: str
    value: float
    error: float
    interval: tuple[float, float]
    unit: Mapping[str, float]
    part: str = ""

    def cells(self) -> tuple[str, str]:
        """The value with its error, and the interval."""
        if not self.error:
            return f"{self.value:g} (fixed)", ""
        known = self.error < math.inf
        value = with_error(self.value, self.error) if known else "unknown"
        return value, interval_text(*self.interval, self.error)


def table_text(rows: Sequence[Row], style: str) -> str:
    latex = checks.choice("style of table", style, ("markdown", "latex")) == "latex"
    cells, lay_out = (_latex_cells, _latex) if latex else (_markdown_cells, _markdown)
    lines = [_HEADER, *map(cells, rows)]
    return lay_out(lines if rows and rows[0].part else [line[1:] for line in lines])


def symbol_text(name: str) -> str:
    """The name, as a Greek letter if it spells one."""
    return sp.pretty(sp.Symbol(name), use_unicode=True) if name.isalpha() else name


def _markdown_cells(row: Row) -> tuple[str, ...]:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))

    raised = str.maketrans("-.0123456789", "⁻·⁰¹²³⁴⁵⁶⁷⁸⁹")
    unit = (
        escaped(n) + ("" if p == 1 else f"{p:g}".translate(raised)) for n, p in row.unit.items()
    )
    return escaped(row.part), escaped(symbol_text(row.name)), *row.cells(), " ".join(unit)


def _markdown(lines: Sequence[Sequence[str]]) -> str:
    header, *body = lines
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *body])


def _latex_text(text: str) -> str:
    one_line = " ".join(text.split())
    return re.sub(r"[\\~^<>|&%$#_{}]", lambda m: _LATEX_WORDS.get(m[0], "\\" + m[0]), one_line)


def _latex_cells(row: Row) -> tuple[str, ...]:
    def numbers(text: str) -> str:
        text = re.sub(r"-?\d[\d.]*(e[-+]\d+)?", r"$\g<0>$", text).replace("$ ± $", r" \pm ")
        return re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text)

    symbol = row.name.isidentifier()
    name = f"${sp.latex(sp.Symbol(row.name))}$" if symbol else _latex_text(row.name)
    unit = (_latex_text(n) + ("" if p == 1 else f"$^{{{p:g}}}$") for n, p in row.unit.items())
    # The braces keep a name that starts with [ or * from being read as part of the line break.
    return f"{{{_latex_text(row.part)}}}", name, *map(numbers, row.cells()), r"\,".join(unit)


def _latex(lines: Sequence[Sequence[str]]) -> str:
    header, *body = (" & ".join(c) + r" \\" for c in [list(map(_latex_text, lines[0])), *lines[1:]])
    opening, rule = rf"\begin{{tabular}}{{{'l' * len(lines[0])}}}", r"\hline"
    return "\n".join([opening, rule, header, rule, *body, rule, r"\end{tabular}"])


def plain(value: Any) -> Any:
    """Dicts, lists, strings, numbers and None. JSON has no NaN or infinity, so those are None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
