"""Reads a column of text as numbers, however they are spelt."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from kmtoolkit._read.cells import MISSING_WORDS
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

_PLAIN = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity|nan)"
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:(?:[{0}]\d\d)*[{0}]\d{{3}})+"
# A comma that cannot be separating thousands.
DECIMAL_COMMA = r"-?(?:0,\d+|\d+,(?:\d\d?|\d{4,}))"
_SPACES = " '’\u00a0\u202f"


@dataclass(frozen=True)
class Spelling:
    """The decimal mark if it is known, the mark seen elsewhere in the file, and missing words."""

    decimal: str | None = None
    likely: str | None = None
    missing: Sequence[str] = ()


def bad_cell(cells: pd.Series, wrong: pd.Series, complaint: str) -> InputError:
    """An error that names the first of the `wrong` cells."""
    row = wrong.idxmax()
    cell = cells[row] if cells.index.is_unique else cells.iloc[wrong.argmax()]
    return InputError(f"row {row}, column {cells.name!r}: {cell!r:.60} {complaint}")


def absent(cells: pd.Series, spelling: Spelling) -> pd.Series:
    """Which cells say that there is no value."""
    return cells.str.lower().isin([*MISSING_WORDS, *(w.strip().lower() for w in spelling.missing)])


def to_numbers(cells: pd.Series, spelling: Spelling, optional: bool = False) -> Floats:
    """Return floats, with NaN where a value is missing. Only `optional` ones can be left out."""
    text = cells.mask(absent(cells, spelling), "nan")
    if spelling.decimal is None and _points_may_group(text.head(200)):
        spelling = replace(spelling, likely=",")
    if "," not in (spelling.decimal, spelling.likely):
        with suppress(pa.ArrowInvalid):
            return _cast(text)
    elif spelling.decimal != "." and text.head(200).str.fullmatch(DECIMAL_COMMA).any():
        # Swapping the marks makes a point fail, so that the slow way below can name it.
        with suppress(pa.ArrowInvalid):
            return _cast(text.str.replace(".", "_", regex=False).str.replace(",", ".", regex=False))
    text = _undress(cells, text.str.lower())
    point = spelling.decimal or _decimal_mark(cells, text, spelling.likely)
    separators = _SPACES + ("," if point == "." else ".")
    grouped = text.str.fullmatch(_GROUPED.format(separators) + rf"(?:[{point}]\d*)?")
    text = text.mask(grouped, text.str.replace(f"[{separators}]", "", regex=True))
    wrong = text.str.contains(separators[-1], regex=False)
    text = text.str.replace(",", ".", regex=False)
    if (stray := ~text.str.fullmatch(_PLAIN)).any():
        remedy = f", or leave it out with missing={cells[stray].iloc[0]!r:.60}" if optional else ""
        raise bad_cell(cells, stray, f"is not a number. Correct it{remedy}.")
    if wrong.any():
        raise bad_cell(cells, wrong, f"does not have the decimal mark {point!r}. Correct it.")
    return _cast(text)


def _points_may_group(text: pd.Series) -> bool:
    """Whether these are like 985 and 1.250, which neither fixed nor shortest decimals give."""
    bare, grouped = text.str.fullmatch(r"-?\d{1,3}"), text.str.fullmatch(_GROUPED.format("."))
    alike = (bare | grouped | (text == "nan")).all()
    return bool(alike and text[bare].str.len().max() > 2 and text[grouped].str.endswith("0").any())


def _cast(text: pd.Series) -> Floats:
    return np.asarray(pa.array(text).cast(pa.float64()))


def _undress(cells: pd.Series, text: pd.Series) -> pd.Series:
    """Remove currency and per cent signs, and write every kind of minus in the one way."""
    percent = text.str.endswith("%")
    if percent.any() and (bare := ~percent & (text != "nan")).any():
        odd = bare if bare.sum() < percent.sum() else percent
        raise bad_cell(cells, odd, "is on another scale: only some values have a % sign.")
    for pattern, replacement in (
        ("[ \u00a0\u202f]?[$€£¥%][ \u00a0\u202f]?", ""),
        ("[−–]", "-"),
        (r"^\((.*)\)$", r"-\1"),
        (r"^(.*\d)-$", r"-\1"),
        (r"([\d.])d([-+]?\d)", r"\1e\2"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _decimal_mark(cells: pd.Series, text: pd.Series, likely: str | None) -> str:
    evidence, doubtful = {}, {}
    for mark, other in (".,", ",."):
        last = text.str.contains(rf"[{mark}][^.,]*$")
        thousands = text.str.fullmatch(_GROUPED.format(mark))
        twice = text.str.fullmatch(rf"[-+]?\d+(?:[{other}]\d{{2,3}}){{2,}}")
        evidence[mark], doubtful[mark] = (last & ~thousands).sum() + twice.sum(), thousands
    if any(evidence.values()):
        return max(evidence, key=lambda mark: evidence[mark])
    # With nothing but forms like 1,234, the mark may as well separate thousands.
    for mark, thousands in doubtful.items():
        if thousands.any() and (mark == "," or likely == ","):
            # Fixed decimals would leave no number without the mark.
            if likely == "," and not text.str.fullmatch(r"[-+]?\d+").any():
                return mark
            raise bad_cell(
                cells,
                thousands,
                f"is ambiguous. Give decimal={mark!r} if {mark!r} is the decimal mark, or "
                f"decimal={'.,'.replace(mark, '')!r} if it separates thousands.",
            )
    return "."
