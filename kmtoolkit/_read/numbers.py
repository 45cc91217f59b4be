"""Reads a column as numbers, with a point or a comma for the decimal mark."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from kmtoolkit._read.cells import MISSING_WORDS, is_text
from kmtoolkit._read.readings import Reading, allowed, bad_cell, settle
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

_PLAIN = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:(?:[{0}]\d\d)*[{0}]\d{{3}})+"
_SPACES = " '’\u00a0\u202f"
# Currency and per cent signs go, and every kind of minus and exponent is written in one way.
_DRESS = (
    ("[ \u00a0\u202f]?[$€£¥%][ \u00a0\u202f]?", ""),
    ("[−–]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"([\d.])d([-+]?\d)", r"\1e\2"),
)


@dataclass(frozen=True)
class Spelling:
    """The decimal mark if it was given, the one that the file speaks for, and missing words."""

    decimal: str | None = None
    usual: str | None = "."
    missing: Sequence[str] = ()

    def absent(self, cells: pd.Series) -> pd.Series:
        """Which cells say that there is no value."""
        return cells.str.lower().isin([*MISSING_WORDS, *(w.strip().lower() for w in self.missing)])


def usual_mark(cells: pd.Series, delimiter: str | None) -> str | None:
    """The decimal mark that a sample of a table's cells shows, or else that its style implies."""
    decimals = r"-?(?:(?:0|\d{{4,}})[{0}]\d+|\d+[{0}](?:\d\d?|\d{{4,}}))"
    shown = [mark for mark in ".," if cells.str.fullmatch(decimals.format(mark)).any()]
    if len(shown) == 1:
        return shown[0]
    continental = delimiter == ";" or cells.str.match(r"\d\d?\.\d\d?\.\d\d").any()
    # Neither fixed nor shortest decimals would write 985 beside 1.250.
    mixed = cells.str.fullmatch(r"\d{3}").any() and cells.str.fullmatch(r"\d\.\d\d0").any()
    doubtful = delimiter != "," and (shown or continental or mixed)
    return None if doubtful or cells.str.contains(r"\d,\d{3}").any() else "."


def to_numbers(cells: pd.Series, spelling: Spelling) -> Floats:
    """Return numbers, with NaN where a value is missing."""
    if not is_text(cells):
        if cells.dtype.kind not in "fiub":
            raise InputError(f"column {cells.name!r} holds {cells.dtype}. Choose one of numbers.")
        return cells.to_numpy(float, na_value=np.nan)
    present = ~spelling.absent(cells).to_numpy()
    text = cells if present.all() else cells[present]
    percent = text.str.endswith("%")
    if 0 < percent.sum() < len(text):
        odd = percent if percent.mean() < 0.5 else ~percent
        raise bad_cell(text, odd, "is on another scale: only some values have a % sign.")
    readings = [
        Reading(partial(_parse, mark), mark, f"decimal={mark!r}", mark == spelling.usual)
        for mark in spelling.decimal or ".,"
    ]
    values = np.full(len(cells), np.nan)
    values[present] = settle(text, allowed(text, readings), _complaint)[1]
    return values


def _complaint(reading: Reading, cell: str) -> str:
    if not _parse(".,".replace(reading.meaning, ""), pd.Series([cell])).hasnans:
        return f"does not have the decimal mark {reading.meaning!r}. Correct it."
    return f"is not a number. Correct it, or leave it out with missing={cell!r:.60}."


def _parse(mark: str, text: pd.Series) -> pd.Index:
    other = ".,".replace(mark, "")
    with suppress(pa.ArrowInvalid):
        # Where the mark is a comma, a point must fail.
        return _cast(text if mark == "." else text.str.replace(".", "_").str.replace(",", "."))
    text = text.str.lower()
    for pattern, replacement in _DRESS:
        text = text.str.replace(pattern, replacement, regex=True)
    grouped = text.str.fullmatch(_GROUPED.format(_SPACES + other) + rf"(?:[{mark}]\d*)?")
    text = text.mask(grouped, text.str.replace(f"[{_SPACES}{other}]", "", regex=True))
    text = text.mask(text.str.contains(other, regex=False)).str.replace(",", ".")
    return _cast(text.where(text.str.fullmatch(_PLAIN)))


def _cast(text: pd.Series) -> pd.Index:
    return pd.Index(np.asarray(pa.array(text).cast(pa.float64())))
