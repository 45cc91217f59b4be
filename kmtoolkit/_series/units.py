"""Units of time."""

from kmtoolkit._support.errors import InputError, UnknownName

DAY = 86400.0
YEAR = 365.25 * DAY
TRADING_DAY = "trading day"

SECONDS = {
    "nanosecond": 1e-9,
    "microsecond": 1e-6,
    "millisecond": 1e-3,
    "second": 1.0,
    "minute": 60.0,
    "hour": 3600.0,
    "day": DAY,
    "week": 7 * DAY,
    "month": YEAR / 12,
    "quarter": YEAR / 4,
    "year": YEAR,
}
TRADING_DAYS = {TRADING_DAY: 1, "day": 1, "week": 5, "month": 21, "quarter": 63, "year": 252}

_SHORT = {
    "ns": "nanosecond",
    "us": "microsecond",
    "µs": "microsecond",
    "ms": "millisecond",
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "hr": "hour",
    "d": "day",
    "w": "week",
    "y": "year",
    "yr": "year",
}


def label(unit: object) -> str | None:
    """Check a unit given by the user. For times that are plain numbers, any word will do."""
    if unit is not None and not (isinstance(unit, str) and unit.strip()):
        raise InputError(f"time_unit must be a word such as 'second' or 'year', not {unit!r}.")
    return unit


def recognise(word: str) -> str | None:
    """The full name of a unit, which may be abbreviated or in the plural."""
    word = word.strip().lower()
    names = (_SHORT.get(spelling, spelling) for spelling in (word, word.removesuffix("s")))
    return next((name for name in names if name in SECONDS or name == TRADING_DAY), None)


def length(unit: str, known: dict[str, float] | dict[str, int]) -> float:
    """The length of a unit that must be one of the `known`."""
    if (name := recognise(unit)) not in known:
        raise UnknownName("time unit", unit, known)
    return known[str(name)]


def duration(value: float, unit: str | None) -> str:
    """A length of time in words, such as "3 months"."""
    number, unit = f"{value:.4g}", recognise(unit or "") or unit
    plural = number != "1" and (unit in SECONDS or unit == TRADING_DAY)
    return f"{number} {unit or ''}{'s' * plural}".strip()


def natural(seconds: float) -> str:
    """The largest unit, up to a day, that fits into a step."""
    fitting = [unit for unit, size in SECONDS.items() if size <= min(1.05 * seconds, DAY)]
    return fitting[-1] if fitting else "nanosecond"
