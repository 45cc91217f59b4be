"""The sensor, the clock and the parts of a series."""

import numpy as np
import pandas as pd
import pytest

import kmtoolkit as km

X = np.sin(np.arange(1000.0))


@pytest.mark.parametrize(
    ("sensor", "times", "message"),
    [
        ({"noise": -1}, [0, 1, 2], "cannot be negative"),
        ({"noise": "interval"}, [0, 1, 2], "finite real number"),
        ({"exposure": "all"}, [0, 1, 2], "or 'interval'"),
        ({"exposure": 1.5}, [0, 1, 2], "longer than the interval 1 "),
        ({"exposure": 1}, [0, 1.7, 2.3], "longer than the interval 0.6"),
    ],
)
def test_impossible_sensors_are_refused(sensor, times, message):
    with pytest.raises(km.InputError, match=message):
        km.Series([1, 2, 3], times=times, sensor=km.Sensor(**sensor))


def test_the_sensor_stays_with_the_series():
    assert km.Series(X, 0.5).sensor == km.Sensor(None, None)
    s = km.Series(X, 0.5, sensor=km.Sensor(0.1, "interval"))
    assert s.thin(4).sensor == km.Sensor(0.1, 0.5)
    for other in (km.Series(s, 1), s.between(3, 9), s.with_values(-X)):
        assert other.sensor == s.sensor


def test_parts_stay_on_the_clock_of_the_whole():
    s = km.Series(X, 0.1)
    part = s.between(0.3, 50).thin(2).between(end=0.9)
    np.testing.assert_allclose(part.flat_times, [0.3, 0.5, 0.7])
    assert part.values.tolist() == X[3:9:2].tolist()
    parts = s.split(4)
    assert list(parts) == ["0 to 24.9", "25 to 49.9", "50 to 74.9", "75 to 99.9"]
    np.testing.assert_array_equal([part.values for part in parts.values()], X.reshape(4, -1))


@pytest.mark.parametrize(("frequency", "year"), [("D", 365.25), ("MS", 12), ("B", 365.25 * 5 / 7)])
def test_dates_go_onto_the_clock(frequency, year):
    column = pd.Series(X, pd.date_range("2001-01-01", periods=1000, freq=frequency))
    s = km.Series(column)
    assert s.duration("year") == pytest.approx(year, rel=2e-3)
    np.testing.assert_allclose(s.time_of(column.index), np.arange(1000))
    assert s.between("2002", "2003").values.tolist() == column["2002"].tolist()


def test_an_empty_part_is_an_error():
    s = km.Series(np.where(abs(np.arange(1000) - 500) < 200, np.nan, X), 1)
    with pytest.raises(km.InputError, match=r"from 2000 to the end has no.*from 0 to 999"):
        s.between(2000)
    with pytest.raises(km.InputError, match="part 3 of 5 has no"):
        s.split(5)
    with pytest.raises(km.InputError, match="no dates"):
        s.between("2020")
