"""Columns that parse in several ways give the right series, or a question that leads to it."""

import numpy as np
import pandas as pd
import pytest

import kmtoolkit as km

N = 400
X = np.round(np.sin(np.arange(N) ** 2), 4)
DAYS = pd.date_range("2015-01-01", periods=N)
MONTHS = pd.date_range("1871-01-01", periods=N, freq="MS")
QUARTERS = pd.date_range("1871-01-01", periods=N, freq="QS")
COUNT = np.arange(N)


@pytest.fixture
def read(tmp_path):
    def from_rows(header, rows, **options):
        (tmp_path / "f.csv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        return km.read(tmp_path / "f.csv", **options)

    return from_rows


def timed(stamps):
    return [f"{stamp},{x}" for stamp, x in zip(stamps, X, strict=False)]


WATCH = [f"{i // 60:02}:{i % 60:02}" for i in COUNT]
# The column's name, its cells, the options, and the interval with its unit.
TIMES = {
    "mm:ss by name": ("Time (mm:ss)", WATCH, {}, 1, "second"),
    "mm:ss as told": ("Time", WATCH, {"time_format": "%M:%S"}, 1, "second"),
    "mm:ss past the hour": ("mm:ss", [f"{i // 2}:{i % 2 * 3}0" for i in COUNT], {}, 30, "second"),
    "mm:ss that start again": ("mm:ss", [f"{i % 60}:00" for i in COUNT], {}, 1, "minute"),
    "mm:ss.f": ("Time", [f"00:{i / 10:04.1f}" for i in COUNT], {}, 100, "millisecond"),
    "time of day": ("Time", [f"{8 + i // 60}:{i % 60:02}" for i in COUNT], {}, 1, "minute"),
    "year.month": ("Date", MONTHS.strftime("%Y.%m"), {}, 1, "month"),
    "October as .1": ("Year", MONTHS.strftime("%Y.%m").astype(float), {}, 1, "month"),
    "January as .1": ("t", [f"{d.year}.{d.month}" for d in MONTHS], {}, 1, "month"),
    "year.quarter": ("Date", [f"{d.year}.{d.quarter}" for d in QUARTERS], {}, 3, "month"),
    "hundredths of a year": ("Year", np.round(1871.01 + COUNT / 100, 2), {}, 0.01, "year"),
    "yy-mm-dd": ("Date", DAYS.strftime("%y-%m-%d"), {}, 1, "day"),
    "yy/mm/dd": ("Date", DAYS.strftime("%y/%m/%d"), {}, 1, "day"),
    "yy.mm.dd": ("Date", DAYS.strftime("%y.%m.%d"), {}, 1, "day"),
    "dd-mm-yy": ("Date", DAYS.strftime("%d-%m-%y"), {}, 1, "day"),
    "yymmdd": ("Date", DAYS.strftime("%y%m%d"), {}, 1, "day"),
    "ddmmyyyy as numbers": ("Date", DAYS.strftime("%d%m%Y").astype(int), {}, 1, "day"),
    "firsts of months": ("Date", MONTHS.strftime("%d/%m/%Y"), {}, 1, "month"),
    "order by name": ("Date (mm/dd/yy)", DAYS[:9].strftime("%m/%d/%y"), {}, 1, "day"),
    "two centuries": ("Date", QUARTERS[:N].strftime("%d-%b-%y"), {}, 3, "month"),
    "month.year": ("Date", MONTHS.strftime("%m.%Y"), {}, 1, "month"),
    "days with no year": ("Date", DAYS[:50].strftime("%b %d"), {}, 1, "day"),
    "offsets": ("t", [f"2024-01-31T10:00:{i:02}.5-0530" for i in range(60)], {}, 1, "second"),
    "clock, then date": ("Time,Date", [f"{d:%H:%M,%Y%m%d}" for d in DAYS], {}, 1, "day"),
    "ordinals": ("Date", ["1st May 2020", "2nd May 2020", "3rd May 2020"], {}, 1, "day"),
    "ms like months": ("time_ms", 200010 + 100 * COUNT[:90], {}, 100, "millisecond"),
    "s like days": ("t (s)", 20240101 + COUNT[:20], {}, 1, "second"),
    "Unix ns": ("timestamp", 17 * 10**17 + 1000 * COUNT, {}, 1, "microsecond"),
    "plain ns": ("t_ns", 17 * 10**17 + 100 * COUNT, {}, 100, "nanosecond"),
    "ns converted": ("t_ns", 17 * 10**17 + 100 * COUNT, {"time_unit": "us"}, 0.1, "us"),
    "Unix s with µs": ("time", [f"1700000000.{i:06}" for i in COUNT], {}, 1, "microsecond"),
    "Unix as told": ("t", 10**8 + 60 * COUNT, {"time_format": "unix"}, 1, "minute"),
    "numbers as told": ("date", 20240101 + COUNT[:9], {"time_format": "number"}, 1, None),
    "ISO weeks": ("Date", DAYS.strftime("%G-W%V-%u"), {"time_format": "%G-W%V-%u"}, 1, "day"),
    "hhmmss": (
        "time",
        [int(t.replace(":", "")) for t in WATCH],
        {"time_format": "%H%M%S"},
        1,
        "second",
    ),
    "fractions": (
        "Date",
        [f"31/01/2024 10:00:{i / 8:06.3f}" for i in COUNT],
        {},
        125,
        "millisecond",
    ),
}


@pytest.mark.parametrize("case", TIMES)
def test_the_reading_that_is_left_is_taken(read, case):
    name, stamps, options, dt, unit = TIMES[case]
    s = read(f"{name},x", timed(stamps), **options)
    np.testing.assert_array_equal(s.values, X[: len(stamps)])
    assert (s.dt, s.time_unit) == (pytest.approx(dt), unit)


@pytest.mark.parametrize(
    ("name", "stamps", "remedy", "dt"),
    [
        ("Time", WATCH, {"time_format": "%M:%S"}, 1),
        ("time", 200010 + 100 * COUNT[:90], {"time_format": "number"}, 100),
        ("Date", DAYS[:20].strftime("%y-%m-%d"), {"time_format": "%y-%m-%d"}, 1),
        ("Age (days)", COUNT, {"age": False}, 1),
        ("age", COUNT, {"age": False}, 1),
    ],
)
def test_if_several_are_left_the_question_names_the_way_through(read, name, stamps, remedy, dt):
    ((option, value),) = remedy.items()
    with pytest.raises(km.InputError, match=f"{option}={value!r}"):
        read(f"{name},x", timed(stamps))
    s = read(f"{name},x", timed(stamps), **remedy)
    assert (s.dt, s.values[1]) == (dt, X[1])


@pytest.mark.parametrize("name", ["yr BP", "age_calBP", "Age (b2k)", "years ago", "Year BCE"])
def test_a_name_may_say_that_time_runs_backwards(read, name):
    np.testing.assert_array_equal(read(f"{name},x", timed(COUNT)).values, X[::-1])


def test_a_mistake_does_not_turn_dates_into_numbers(read):
    stamps = DAYS.strftime("%Y%m%d").str.replace("20150228", "20150231")
    with pytest.raises(km.InputError, match=r"row 60.*not a valid date"):
        read("Date,x", timed(stamps))


def test_two_digit_years_end_before_2050(read):
    for year in (1950, 2048):
        days = pd.date_range(f"{year}-01-01", periods=N)
        assert read("Date,x", timed(days.strftime("%d/%m/%y"))).dates.equals(days)


@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
@pytest.mark.parametrize("row", ["{d:%d.%m.%Y};{x}", "{d:%Y-%m-%d};{x}", "{d:%d.%m.%Y}\t{x}"])
def test_a_mark_before_three_digits_in_every_value_is_asked_about(read, row, mark, other):
    counts = np.rint(5000 + 150 * X)
    cells = [f"{count:,.0f}".replace(",", mark) for count in counts]
    rows = [row.format(d=d, x=x) for d, x in zip(DAYS, cells, strict=True)]
    with pytest.raises(km.InputError, match=r"row 1.*ambiguous.*decimal="):
        read(rows[0], rows[1:])
    np.testing.assert_array_equal(read(rows[0], rows[1:], decimal=other).values, counts)
    # Another column settles it.
    rows = [f"{row}{row[10]}0{other}5" for row in rows]
    np.testing.assert_array_equal(read(rows[0], rows[1:], column=1).values, counts)


@pytest.mark.parametrize(("step", "jitter"), [(20, 0.5), (900, 0), (3600, 0)])
@pytest.mark.parametrize(
    ("zone", "start"),
    [("Europe/Berlin", "2024-10-26 23:30"), ("America/Denver", "2024-11-03 06:30")],
)
def test_the_repeated_autumn_hour_is_asked_about(read, rng, zone, start, step, jitter):
    seconds = step * COUNT + rng.uniform(-jitter, jitter, N)
    times = (pd.Timestamp(start, tz="UTC") + pd.to_timedelta(seconds, "s")).tz_convert(zone)
    rows = timed(times.strftime("%Y-%m-%d %H:%M:%S.%f"))
    for ordered in (rows, rows[::-1]):
        with pytest.raises(km.InputError, match=r"row .*time_zone="):
            read("Time,x", ordered)
        s = read("Time,x", ordered, time_zone=zone, time_unit="s")
        assert (s.values.tolist(), s.dt) == (X.tolist(), pytest.approx(step, rel=1e-3))


def test_records_that_overlap_are_not_shuffled_together(read, rng):
    times = np.cumsum(rng.exponential(size=(2, N // 2)), axis=1).ravel()
    with pytest.raises(km.InputError, match=r"turn back at row 202.*run="):
        read("t,x", timed(times))
    once = timed(np.sort(times))
    for rows in (once[100:] + once[:100], rng.permutation(once)):
        np.testing.assert_array_equal(read("t,x", rows).values, X)


@pytest.mark.parametrize("frequency", ["30min", "12h", "D", "B", "MS"])
def test_files_and_series_treat_zones_alike_and_frames_read_back(tmp_path, frequency):
    index = pd.date_range("2024-10-20", periods=N, freq=frequency, tz="Europe/Berlin", name="t")
    column = pd.Series(X, index, name="x").drop(index[50:60])
    column.to_csv(tmp_path / "a.csv")
    s = km.Series(column)
    frame = s.to_frame()
    frame.to_csv(tmp_path / "b.csv", index=False)
    as_text = km.Series(column.values, times=list(column.index.astype(str)))
    for other in (*map(km.read, sorted(tmp_path.iterdir())), km.Series(frame), as_text):
        assert (other.dt, other.time_unit) == (s.dt, s.time_unit)
        assert other.to_frame().astype(str).equals(frame.astype(str))


@pytest.mark.parametrize(
    "s",
    [
        km.Series(X, times=np.arange(N) * 20.0, age=True),
        km.Series(pd.Series(X, 2 * COUNT), dt=0.04),
        km.Series([X[:9], X[9:]], dt=0.1),
    ],
)
def test_frames_with_numbers_for_times_read_back(tmp_path, s):
    s.to_frame().to_csv(tmp_path / "a.csv", index=False)
    for other in (km.read(tmp_path / "a.csv"), km.Series(s.to_frame())):
        assert (other.dt, other.flat.tolist()) == (s.dt, s.flat.tolist())
        assert other.starts.tolist() == s.starts.tolist()


@pytest.mark.parametrize(
    ("opening", "row", "closing"),
    [
        ("BEGIN,TANK LEVELS", "LVL,{t:%Y%m%d%H%M%S},{x}", "END,400"),
        ("HDR,20220301000000,400", "LVL,{t:%Y%m%d%H%M%S},{x}", "FTR,400,0"),
        ("START,2022-03-01\ntime,level", "{t},{x}", "EOF,400"),
        ("400", "{t},{x}", "400"),
    ],
)
def test_opening_and_closing_records_are_left_out(read, opening, row, closing):
    times = pd.date_range("2022-03-01", periods=N, freq="10s")
    rows = [row.format(t=t, x=x) for t, x in zip(times, X, strict=True)]
    s = read(opening, [*rows, closing], **({"column": 2, "time": 1} if "LVL" in row else {}))
    assert (s.values.tolist(), s.dt, s.time_unit) == (X.tolist(), 10, "second")


@pytest.mark.parametrize("delimiter", " ,\t")
@pytest.mark.parametrize("opening", ["", "1900 1933", "Year 1 2 3 4 5 6 7 8 9 10 11 12"])
def test_a_year_a_row(read, opening, delimiter):
    rows = [[1900 + i, *X[12 * i : 12 * i + 12]] for i in range(34)]
    s = read(opening.replace(" ", delimiter), [delimiter.join(map(str, row)) for row in rows])
    assert (s.values.tolist(), s.dt, s.time_unit) == (X.tolist(), 1, "month")


@pytest.mark.parametrize("delimiter", " ,;\t")
def test_a_single_long_row(read, delimiter):
    values = np.tile(X, 50)
    row = delimiter.join(map(str, values))
    for first, rest in ((row, []), (f"x{delimiter}{row}", []), ("A title", [row])):
        np.testing.assert_array_equal(read(first, rest, dt=1).values, values)


def test_without_times_an_empty_row_is_a_gap(read, tmp_path):
    values = np.where(np.isin(COUNT, [5, 6, 90]), np.nan, X)
    pd.DataFrame({"x": values}).to_excel(tmp_path / "a.xlsx", index=False)
    cells = ["" if np.isnan(x) else str(x) for x in values]
    for s in (
        km.read(tmp_path / "a.xlsx", dt=1),
        read("x", [*cells[:9], "# a remark", *cells[9:]], dt=1),
        read("x,y", [f"{cell},{cell}" for cell in cells], column="x", dt=1),
    ):
        np.testing.assert_array_equal(s.values, values)
    np.testing.assert_array_equal(read("x\n", [f"{x}\n" for x in X], dt=1).values, X)


def test_a_quotation_may_span_lines_and_rows_keep_their_numbers(read):
    rows = ['0,1,"a, ""b""\nc"', "1,2,", "2,3,", "3,4,"]
    assert read("t,x,remark", rows).values.tolist() == [1, 2, 3, 4]
    with pytest.raises(km.InputError, match=r"row 7.*oops"):
        read("t,x,remark", [*rows, "4,oops,", "5,1,"])
