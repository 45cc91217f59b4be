"""One description of a result, shown as text in a terminal and as HTML in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape


def _cell(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Table:
    """A title, rows under a header, and remarks below them. Every cell is plain text."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    remarks: Sequence[str] = ()

    def text(self) -> str:
        rows = [[_cell(value) for value in row] for row in (self.header, *self.rows) if row]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]
        return "\n".join([self.title, *lines, *self.remarks])

    def html(self) -> str:
        def line(tag: str, row: Sequence[object]) -> str:
            cells = (f'<{tag} style="text-align:left">{escape(_cell(v))}</{tag}>' for v in row)
            return f"<tr>{''.join(cells)}</tr>" if row else ""

        body = "".join(line("td", row) for row in self.rows)
        table = f"<table><thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks)
        # The ignore classes stop MathJax 2 and 3 from reading a user's dollar signs as maths.
        return (
            '<div class="km-table tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
            f"<p><strong>{escape(self.title)}</strong></p>{table if body else ''}{remarks}</div>"
        )


class Displayed:
    """Mixin for results. Dataclasses that use it pass ``repr=False``."""

    def _table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


def problem_lines(problems: Sequence[str]) -> list[str]:
    """Remarks for a table, one a problem."""
    return [f"Problem: {problem}" for problem in problems]
