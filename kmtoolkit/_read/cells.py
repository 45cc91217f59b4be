"""What the text in a cell looks like."""

import re
from collections.abc import Callable

import pandas as pd

from kmtoolkit._read.readings import spread

_SIGNS = ("", ".", "-", "--", "---", "–", "—", "?")
_WORDS = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "missing")
MISSING_WORDS = _SIGNS + _WORDS

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
CLOCK = r"(?:\d+ days? )?\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m)?"
DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:"
    r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}|\d{8}t\d{4,6}z?|\d{8}(?=[ t]\d+:)"
    rf"|(?:{_DAY}[-/ ]?(?:of )?)?{MONTH},?[-/ ]?(?:{_DAY},?[-/ ](?:{CLOCK} )?)?(?:\d\d){{1,2}}"
    rf"|\d{{4}}[-/ ]?{MONTH}(?:[-/ ]?\d\d?)?"
    r"|\d{4}(?:[-/]|[-: ]?[mq])\d\d?|(?:q\d[-/ ]?|\d\d?[-/])\d{4}"
    rf")(?:(?:t|,? +){CLOCK}(?: ?(?:z|utc|gmt))?(?: ?[-+]\d\d:?(?:\d\d)?)?)?"
)
_NUMBER = (
    r"[-+−–(]?[$€£¥]? ?[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+"
    r"|[1-9]\d{0,2}([.,'’ \u00a0\u202f])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,]\d*)?)"
    r"(?:[ed][-+−]?\d+)?\s?[%$€£¥]?[-)]?|[-+]?inf(?:inity)?"
)
_IS_NUMBER = re.compile(_NUMBER, re.IGNORECASE)
_IS_TIME = re.compile(f"{DATE}|{CLOCK}", re.IGNORECASE)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS


def is_number(cell: str) -> bool:
    return bool(_IS_NUMBER.fullmatch(cell)) and not is_time(cell)


def is_time(cell: str) -> bool:
    """Whether this is a date or a time of day."""
    return bool(_IS_TIME.fullmatch(cell))


def is_value(cell: str) -> bool:
    return bool(_IS_NUMBER.fullmatch(cell)) or is_time(cell)


def is_text(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype)


def holds(kind: Callable[[str], bool], cells: pd.Series) -> bool:
    """Whether the column mostly holds what `is_number` or `is_time` accepts."""
    if not is_text(cells):
        return (cells.dtype.kind in "fiub") == (kind is is_number)
    sample = [cell for cell in spread(cells).tolist() if not is_missing(cell)]
    return bool(sample) and 2 * sum(map(kind, sample)) >= len(sample)
