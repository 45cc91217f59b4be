import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmtoolkit as km

VALUES = np.round(1200 * np.sin(np.arange(40) + 0.5), 2)
DATES = pd.date_range("1999-12-10", periods=40)


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "data.csv").write_bytes(text.encode())
        return km.read(tmp_path / "data.csv", **options)

    return from_text


def text(row="{d:%Y-%m-%d},{v}", header="Date,Rate", dates=DATES):
    rows = [row.format(d=d, v=v, i=i) for i, (d, v) in enumerate(zip(dates, VALUES, strict=True))]
    return "\n".join([header, *rows] if header else rows) + "\n"


CLEAN = text()
LINES = CLEAN.splitlines()
AS_SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": 'Rates of the 5" bank, daily\nStation,12\nMade,2024-01-01\n\n' + CLEAN,
    "comments": "# a, b; c\n" + "\n".join([*LINES[:9], "# paused, twice, here", *LINES[9:]]),
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "footer": CLEAN + "Total,17.5\n\nSource: a bank\n",
    "units row": text(header="Date,Rate\n,[%]"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": text("  {d:%Y-%m-%d} {v:12.2f}", "  Date     Interest rate"),
    "aligned commas": text("{d:%d/%m/%Y} {v}", "Date Rate").replace(".", ","),
    "spaced with clock": text("{d:%Y-%m-%d %H:%M:%S} {v}", "time value"),
    "from R": '"Date" "Rate"\n'
    + "".join(f'"{i}" {row.replace(",", " ")}\n' for i, row in enumerate(LINES[1:], 1)),
    "padded": CLEAN.replace(",", " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "no header": text(header=None),
    "newest first": "\n".join([LINES[0], *LINES[:0:-1]]),
    "row numbers and a site": text("{i},{d:%Y-%m-%d},North Pier,7,{v}", ",Date,Site,Depth,Rate"),
    "thousands": text('{d:%d/%m/%Y},"${v:,.2f}"').replace("-", "−"),
    "year, month, day": text("{d.year},{d:%b},{d.day},{v}", "Year,Month,Day,Rate"),
    "date and clock apart": text("{d:%Y-%m-%d},12:30,{v}", "Date,Time,Rate"),
    "serial dates": text("400{i:02d},{v}"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(read, form):
    s = read(AS_SAVED[form])
    np.testing.assert_array_equal(s.values, VALUES)
    assert (s.dt, s.time_unit) == (1, "day")


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%Y/%m/%d",
        "%Y%m%d",
        "%d-%b-%y",
        "%d %B %Y",
        "%b %d, %Y",
        "%d%b%Y",
        "%A, %B %d, %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S+02:00",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_spellings_of_days(read, spelling):
    s = read(text(f'"{{d:{spelling}}}",{{v}}'))
    np.testing.assert_array_equal(s.to_frame()["time"], DATES)


@pytest.mark.parametrize(
    "spelling",
    [
        "{d:%Y-%m}",
        "{d:%Y%m}",
        "{d:%b %Y}",
        "{d:%b-%y}",
        "{d:%m/%Y}",
        "{d:%YM%m}",
        "{d.year}Q{d.quarter}",
        "Q{d.quarter} {d.year}",
        "{d:%d.%m.%y}",
    ],
)
def test_spellings_of_months_and_quarters(read, spelling):
    dates = pd.date_range("1964-01-01", periods=40, freq="QS")
    s = read(text(spelling + ",{v}", dates=dates), time_unit="year")
    np.testing.assert_array_equal(s.to_frame()["time"], dates)
    assert s.dt == 0.25


def test_times_of_day_run_on_past_midnight(read):
    s = read(
        text("{d:%H:%M},{v}", dates=pd.date_range("2020-01-01 23:00", periods=40, freq="5min"))
    )
    np.testing.assert_array_equal(s.values, VALUES)
    assert (s.dt, s.time_unit) == (5, "minute")


def test_ambiguous_days_need_the_option(read):
    file = "date,x\n01/01/2020,1\n01/02/2020,2\n01/03/2020,4\n"
    with pytest.raises(km.InputError, match=r"row 3.*'01/02/2020' is ambiguous.*dayfirst"):
        read(file)
    assert [read(file, dayfirst=d).time_unit for d in (True, False)] == ["month", "day"]


def test_ambiguous_commas_need_the_option(read):
    for file in ('x\n"1,234"\n"2,345"\n', "1,234\n1,345\n"):
        with pytest.raises(km.InputError, match="decimal="):
            read(file, dt=1)
        assert read(file, dt=1, decimal=",").values[0] == 1.234
    assert read('x\n"1,234"\n"2,345"\n', dt=1, decimal=".").values[0] == 1234
    assert read("x\n1,25\n-0,5\n3\n", dt=1).values.tolist() == [1.25, -0.5, 3]


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("t,x\n0,1\n\n1,oops\n2,3\n", {}, "row 4, column 'x': 'oops' is not a number"),
        ("t,x\n0,oops\n1,2\n2,3\n3,3\n", {}, "row 2, column 'x'"),
        ("t,x\n0,1\n1,2\n2,3\n3,oops\n", {}, "row 5, column 'x'"),
        ("x\n#DIV/0!\n1\n2\n", {"dt": 1}, "row 2"),
        ("x\n1\n2\n3\noops\n", {"dt": 1}, "row 5"),
        ("t,x\n0,1\n1,2\n1,3\n", {}, "Duplicate time 1 at row 3 and row 4"),
        ("t,x\n0,1\n,2\n2,3\n", {}, "row 3 is missing"),
        ("t,x\n0,1.5\n1,2,5\n2,3.5\n3,1.5\n", {}, "row 3 has more cells"),
        ("t a b\n0 1 2\n1 3\n2 4 5\n3 1 1\n", {"column": "a"}, "row 3 lacks a cell"),
        ("t;x\n0;1,5\n1;2.5\n2;3,5\n", {}, "row 3.*decimal mark"),
        ("t,x\n0,1%\n1,0.02\n2,3%\n", {}, "row 3.*% sign"),
        ("t,x\n0,1\n1,inf\n", {}, "row 3.*infinite"),
        ('t,x\n0,1\n1,"2\n2,3\n', {}, "quotation mark in row 3"),
        (CLEAN.replace("1999-12-13", "1999-13-12"), {}, "row 5.*not a valid date"),
        (CLEAN.replace("1999-12-13", "May"), {}, "row 5.*not a valid date"),
        ("d,x\n13/01/2020,1\n14/01/2020,2\n01/15/2020,3\n", {}, "row 4.*day, then month"),
        ("t,a,b\n0,1,2\n1,3,4\n", {}, "'a', 'b'. Choose one with column="),
        ("t,a,a\n0,1,2\n1,3,4\n", {"column": "a"}, "Give the position"),
        (CLEAN, {"column": "Rats"}, "Did you mean 'Rate'"),
        (CLEAN, {"column": "Date", "time": "Date"}, "both"),
        (CLEAN, {"encoding": "klingon"}, "unknown"),
        ("x\n1\n2\n", {}, "time=, or give dt="),
        ("Date,Rate\n", {}, "no column of numbers"),
        ("1.5,2.5,3.5\n", {"dt": 1}, "one row"),
        ("", {}, "empty"),
    ],
)
def test_faults_are_located(read, file, options, message):
    with pytest.raises(km.InputError, match=f"data.csv: .*{message}"):
        read(file, **options)


def test_missing_values_keep_their_place(read):
    s = read("t,x\n0,1\n1,\n2,NA\n3,.\n4,-9999\n5,broken\n7,2\n", missing=[-9999, "broken"])
    np.testing.assert_array_equal(s.values, [1, *[np.nan] * 6, 2])
    for word in ('""', "#N/A"):
        np.testing.assert_array_equal(read(f"x\n1\n{word}\n2\n", dt=1).values, [1, np.nan, 2])


def test_names_say_the_unit_and_the_direction_of_time(read):
    file = "Time (s),a,B\n0,1,5\n30,2,7\n60,3,6\n"
    assert (
        read(file, column="b").values.tolist() == read(file, column=2).values.tolist() == [5, 7, 6]
    )
    assert (read(file, column="b").dt, read(file, column="b").time_unit) == (30, "second")
    assert read(file, column="b", time="time", time_unit="min").dt == 0.5
    ages = read("Age (ka),x\n0,1\n2,2\n4,4\n")
    assert (ages.values.tolist(), ages.time_unit) == ([4, 2, 1], "ka")
    assert read("timestamp,x\n1700000000,1\n1700001800,2\n", time_unit="hour").dt == 0.5


def test_dt_beside_times_keeps_their_order_and_gaps(read):
    s = read("\n".join([LINES[0], *LINES[:3:-1], *LINES[2:0:-1]]), dt=0.25)
    np.testing.assert_array_equal(s.values, np.where(np.arange(40) == 2, np.nan, VALUES))
    assert s.dt == 0.25
    assert len(read("Year,x\n1990,1\n1990,2\n1991,3\n1991,5\n", dt=0.5)) == 4


def test_a_column_may_label_runs(read):
    s = read("who,t,x\na,0,1\nb,0,5\na,1,2\nb,1,6\n", run="who")
    assert s.values.tolist() == [[1, 2], [5, 6]]


def test_the_encoding_is_asked_for_and_not_guessed(tmp_path):
    (tmp_path / "a.csv").write_text("t,°C\n0,1\n1,2\n", encoding="cp1252")
    with pytest.raises(km.InputError, match="encoding="):
        km.read(tmp_path / "a.csv")
    assert km.read(tmp_path / "a.csv", encoding="cp1252").name == "°C"


def test_binary_formats(tmp_path):
    frame = pd.DataFrame({"Date": DATES, "Rate": VALUES})
    frame.set_index("Date").to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"About": ["daily rates"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    np.save(tmp_path / "a.npy", np.column_stack([np.arange(40), VALUES]))
    for name in ("a.parquet", "a.XLSX", "a.npy"):
        s = km.read(tmp_path / name)
        assert (s.values.tolist(), s.dt) == (VALUES.tolist(), 1)
        (tmp_path / name).write_text("spoilt")
        with pytest.raises(km.InputError, match=f"{name}: it is not"):
            km.read(tmp_path / name)
    with pytest.raises(km.InputError, match="Cannot read"):
        km.read(tmp_path / "absent.csv")


@given(
    st.lists(st.floats(-1e30, 1e30), min_size=3, max_size=9),
    st.sampled_from(" ,;\t"),
    st.booleans(),
)
def test_what_numpy_writes_is_read_back_exactly(tmp_path_factory, values, delimiter, header):
    path = tmp_path_factory.mktemp("savetxt") / "a.txt"
    table = np.column_stack([np.arange(len(values)) / 10, values])
    np.savetxt(path, table, delimiter=delimiter, header=f"t{delimiter}x" if header else "")
    s = km.read(path, column="x" if header else 1)
    assert (s.values.tolist(), s.dt) == (values, 0.1)
