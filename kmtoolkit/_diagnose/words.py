"""Small pieces of the sentences of a diagnosis."""

from kmtoolkit._series import Series
from kmtoolkit._series.baseline import Baseline
from kmtoolkit._series.units import duration, recognise

_CYCLES = {"day": "a daily cycle", "week": "a weekly cycle", "year": "a yearly cycle"}


def amount(value: float) -> str:
    """A rough size, to two digits and with no exponent unless it is extreme."""
    return f"{float(f'{value:.2g}'):,.10g}"


def time_span(series: Series, length: float, digits: int = 3) -> str:
    """A length of time with the series' unit, such as "2.5 hours"."""
    length, unit = float(f"{length:.{digits}g}"), series.time_unit
    if unit is None:
        return duration(length, "time unit" if length == 1 else "time units")
    return duration(length, recognise(unit) or unit)


def moment(series: Series, place: int) -> str:
    """The time of a place in `Series.flat` as the user knows it: a date or a number."""
    label = series.to_frame()["time"].iloc[place]
    return f"time {label:.8g}" if isinstance(label, float) else str(label).removesuffix(" 00:00:00")


def named_parts(series: Series, baseline: Baseline) -> list[str]:
    """Such as "a trend" and "a yearly cycle"."""
    cycles = [
        _CYCLES.get(period, f"a cycle of one {period}")
        if isinstance(period, str)
        else f"a cycle of period {time_span(series, period, 4)}"
        for period in baseline.periods
    ]
    trend = "a curved trend" if baseline.trend > 1 else "a trend"
    return [trend, *cycles] if baseline.trend else cycles


def as_code(baseline: Baseline) -> str:
    """What to type to get this baseline."""
    arguments = {"trend": baseline.trend, "periods": list(baseline.periods)}
    return f"km.Baseline({', '.join(f'{k}={v}' for k, v in arguments.items() if v)})"
