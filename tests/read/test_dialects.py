"""Random series, written in random dialects, come back as they were or bring a question."""

import numpy as np
import pandas as pd

import kmtoolkit as km

DAY = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%y-%m-%d", "%d-%m-%y", "%m/%d/%y"]
DAY += ["%y/%m/%d", "%d.%m.%y", "%Y%m%d", "%d %b %Y", "%b %d, %Y", "%d-%b-%y", "%Y/%m/%d"]
# Each frequency, in days, and the ways to write its times.
CLOCKS = {
    "10s": (1 / 8640, [f"{day} %H:%M:%S" for day in DAY] + ["%Y%m%d%H%M%S", "%H:%M:%S"]),
    "15min": (1 / 96, [f"{day} {clock}" for day in DAY for clock in ("%H:%M", "%I:%M %p")]),
    "D": (1, DAY),
    "7D": (7, DAY),
    "MS": (365.25 / 12, [*DAY, "%Y-%m", "%Y%m", "%Y.%m", "%b %Y", "%b-%y", "%m/%Y", "%YM%m"]),
}


def written(rng):
    """A file's text, the values in it, their interval in days, and the options that settle it."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    frequency, size = pick(*CLOCKS), pick(14, 40, 150)
    start = pd.Timestamp("1975-01-01") + pd.Timedelta(days=int(rng.integers(20_000)))
    times = pd.date_range(start, periods=size, freq=frequency)
    digits, delimiter, time_format = pick(0, 2, 3), pick(*",;\t|"), pick(*CLOCKS[frequency][1])
    values = np.round(pick(1, 3000) * (pick(0, 5) + 0.4 * rng.normal(size=size)), digits) + 0.0
    decimal = "." if delimiter == "," else pick(*".,")
    grouping = pick("", ",") if delimiter == ";" else ""
    marks = str.maketrans(".,", ",.") if decimal == "," else {}
    cells = [f"{value:{grouping}.{digits}f}".translate(marks) for value in values]
    rows = [[time, cell] for time, cell in zip(times.strftime(time_format), cells, strict=True)]
    if pick(True, False):
        values[7], rows[7][1] = np.nan, pick("", "NA", "#N/A")
    if pick(True, False):
        values[4] = np.nan
        del rows[4]
    rows = (
        pick([], [["Date", "Level"]], [["A title"], [], ["Date", "Level"]]) + rows[:: pick(1, -1)]
    )
    rows += pick([], [["END", str(size)]], [[], ["Source: a logger"]])
    quoted = pick(True, False) or delimiter in time_format
    lines = [delimiter.join(f'"{cell}"' if quoted else cell for cell in row) for row in rows]
    options = {"decimal": decimal, "time_format": time_format}
    return pick("\n", "\r\n").join(lines), values, CLOCKS[frequency][0], options


def test_the_same_series_comes_back_or_a_question_that_leads_to_it(tmp_path, rng, count=60):
    path, questions = tmp_path / "a.csv", 0
    for _ in range(count):
        text, values, dt, options = written(rng)
        path.write_text(text, newline="")
        try:
            s = km.read(path, time_unit="day", missing=())
        except km.InputError as error:
            assert "is ambiguous. Give" in str(error), text[:200]
            questions += 1
            s = km.read(path, time_unit="day", missing=(), **options)
        np.testing.assert_array_equal(s.values, values, text[:200])
        assert np.isclose(s.dt, dt, rtol=1e-9), text[:200]
    assert questions < count / 4
