"""Files in the layouts that data services, instruments, R and pandas write."""

import numpy as np
import pandas as pd
import pytest

import kmtoolkit as km

N = 48
X = np.round(20 + np.sin(np.arange(N) ** 2), 3)
DAYS = pd.date_range("2020-12-01", periods=N)
WEEKDAYS = pd.bdate_range("2020-12-01", periods=N)
HOURS = pd.date_range("2020-12-31", periods=N, freq="h")
SECONDS = pd.date_range("2020-12-31 10:00:30", periods=N, freq="s")
TENTHS = np.arange(N) / 10


def rows(header, row, times=TENTHS):
    lines = (row.format(i=i, j=i + 50, t=t, x=X[i], y=-X[i]) for i, t in enumerate(times))
    return header + "\n" * bool(header) + "\n".join(lines) + "\n"


def read(tmp_path, text, **options):
    (tmp_path / "data.txt").write_text(text, encoding="utf-8")
    return km.read(tmp_path / "data.txt", **options)


YFINANCE = rows("Price,Close,Low\nTicker,A,A\nDate,,", "{t:%Y-%m-%d},{x},{y}", WEEKDAYS)
CAMPBELL = '"TOA5","Hut","12"\n"TIMESTAMP","RECORD","Air"\n"TS","RN","Deg C"\n"","","Avg"'
BUOY = "#YY MM DD hh mm WDIR WTMP\n#yr mo dy hr mn degT degC"
MONTHS = "Year," + ",".join(pd.date_range("2000", periods=12, freq="MS").strftime("%b"))
YEARS = "\n".join(",".join(map(str, [1990 + k, *X[12 * k : 12 * k + 12]])) for k in range(4))

# The text, the options, and the interval with its unit.
SOURCES = {
    "yfinance": (YFINANCE, {"column": "Close", "time": "Date"}, 1, "trading day"),
    "Campbell logger": (rows(CAMPBELL, '"{t}",{i},{x}', SECONDS), {}, 1, "second"),
    "column named #": (rows('"Hut"\n"#","Date","C"', "{j},{t},{x}", HOURS), {}, 1, "hour"),
    "xvg": (rows('# run\n@TYPE xy\n@ view 0.15, 0.85\n@ s0 "x"', " {t} {x}"), {}, 0.1, None),
    "PLUMED": (rows("#! FIELDS time a b\n#! SET a", " {t} {x} {y}"), {"column": "a"}, 0.1, None),
    "buoy": (rows(BUOY, "{t:%Y %m %d %H %M} {j} {x}", HOURS), {"column": "WTMP"}, 1, "hour"),
    "a row a year": (f"{MONTHS}\n{YEARS}\n", {}, 1, "month"),
    "day of year": (rows("Year,DOY,x", "{t:%Y,%j},{x}", DAYS), {}, 1, "day"),
    "day of year and hour": (rows("Year,DOY,Hour,x", "{t:%Y,%j,%H},{x}", HOURS), {}, 1, "hour"),
    "date and hour": (rows("date,hour,x", "{t:%Y-%m-%d},{t.hour},{x}", HOURS), {}, 1, "hour"),
    "digits to the second": (rows("date,x", "{t:%Y%m%d%H%M%S},{x}", SECONDS), {}, 1, "second"),
    "digits and a clock": (rows("date,x", "{t:%Y%m%d %H:%M},{x}", HOURS), {}, 1, "hour"),
    "Unix time": (rows("time,x", "17000{j}000,{x}"), {"time_unit": "s"}, 1000, "s"),
    "milliseconds since boot": (
        rows("timestamp (ms),x", "5000{j}000,{x}"),
        {},
        1000,
        "millisecond",
    ),
    "R, a subset": (rows('"t" "x" "y"', '"{j}" {t} {x} {y}'), {"column": "x"}, 0.1, None),
    "R, unquoted": (rows("t\tx\ty", "{j}\t{t}\t{x}\t{y}"), {"column": "x"}, 0.1, None),
    "R, dated": (rows('"x" "y"', '"{t:%Y-%m-%d}" {x} {y}', DAYS), {"column": "x"}, 1, "day"),
    "unnamed flags": (rows("Date,x", "{t:%Y-%m-%d},{x},OK", DAYS), {"column": "x"}, 1, "day"),
    "pandas, no names": (pd.DataFrame(np.c_[TENTHS, X]).to_csv(index=False), {}, 0.1, None),
    "pandas, one column": (pd.Series(X).to_csv(index=False), {"dt": 2}, 2, None),
    "pandas, numbered": (pd.DataFrame(np.c_[X, -X]).to_csv(), {"column": "0", "dt": 2}, 2, None),
    "pandas, float index": (pd.Series(X, TENTHS, name="x").to_csv(), {}, 0.1, None),
    "pandas, durations": (pd.Series(X, HOURS - HOURS[0], name="x").to_csv(), {}, 1, "hour"),
    "two floats, no header": (rows("", "{t:.3f},{x}", 10 + TENTHS), {}, 0.1, None),
    "header repeated": (rows("t,x", "{t},{x}").replace("\n2.0,", "\nt,x\n2.0,"), {}, 0.1, None),
    "T is a temperature": (rows("T,x", "{y},{x}"), {"column": "x", "dt": 2}, 2, None),
    "min is a minimum": (rows("min,x", "{y},{x}"), {"column": "x", "dt": 2}, 2, None),
    "stamps too coarse": (rows("time,x", "{t},{x}", SECONDS.repeat(4)[:N]), {"dt": 2}, 2, None),
}


@pytest.mark.parametrize("source", SOURCES)
def test_the_values_and_the_interval_are_found(tmp_path, source):
    text, options, dt, unit = SOURCES[source]
    s = read(tmp_path, text, **options)
    np.testing.assert_array_equal(s.values, X)
    assert (s.dt, s.time_unit) == (pytest.approx(dt), unit)


def test_a_day_may_end_at_24_00(tmp_path):
    lines = [f"2020-01-0{1 + i // 24},{i % 24 + 1:02}:00,{x}" for i, x in enumerate(X)]
    s = read(tmp_path, "\n".join(["date,time,x", *lines]))
    assert (s.values.tolist(), s.dt) == (X.tolist(), 1)


def test_data_that_start_with_0_1_keep_their_first_row(tmp_path):
    s = read(tmp_path, "0,1\n" + rows("", "{t},{x}", 0.1 + TENTHS).replace(",20.", ",1."))
    assert (len(s), s.values[0]) == (N + 1, 1)


def test_dropped_frames_are_gaps(tmp_path):
    text = rows("frame,x,y", "{t},{x},{y}", np.delete(np.arange(N + 2), [5, 6]))
    s = read(tmp_path, text, column="x", dt=0.04)
    assert np.flatnonzero(np.isnan(s.values)).tolist() == [5, 6]


@pytest.mark.parametrize("order", [np.arange(N), np.arange(N).reshape(4, -1).T.ravel()])
def test_dt_does_not_glue_separate_records_together(tmp_path, order):
    table = pd.DataFrame({"t": np.arange(N) % 12, "x": X, "track": np.arange(N) // 12})
    text = table.iloc[order].to_csv(index=False)
    with pytest.raises(km.InputError, match=r"Duplicate time.*run="):
        read(tmp_path, text, column="x", dt=0.5)
    s = read(tmp_path, text, column="x", dt=0.5, run="track")
    np.testing.assert_array_equal(s.values, X.reshape(4, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t\tx\n0\t1.250\n1\t985\n2\t2.937\n", "row 2.*ambiguous"),
        ("Date,x\n2020-01-01,1,25\n2020-01-02,2,50\n", "more cells than the header"),
        ("Sequence,Volt\n0,1.5\n1,2.5\n2,0.5\n", "give dt="),
        (f"{MONTHS}\n{YEARS}\n".replace(str(X[14]), "****"), r"row 3.*'\*\*\*\*' is not a number"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(km.InputError, match=message):
        read(tmp_path, text)


def test_a_unit_that_only_labels_the_times_says_so(tmp_path):
    assert "not converted" in read(tmp_path, rows("t,x", "{t},{x}"), time_unit="hour").notes[1]


def test_an_array_saved_as_t_and_x_is_not_two_runs(tmp_path):
    np.save(tmp_path / "a.npy", [TENTHS, X])
    assert km.read(tmp_path / "a.npy", dt=0.1).values.tolist() == X.tolist()
    np.save(tmp_path / "b.npy", [X, X])
    assert km.read(tmp_path / "b.npy", dt=0.1).values.shape == (2, N)
