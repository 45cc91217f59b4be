import numpy as np

CHANGES = {"vix_since": 2016, "sea_since": 1970, "bills_since": 1985, "true_rate": 0.2}


def check_the_records_and_their_diagnoses(bills, vix, sea, diagnoses):
    assert (len(bills), len(vix), len(sea)) == (203, 1259, 732) and vix.time_unit == "trading day"
    expected = [{"jumps", "change"}, {"baseline", "averaging"}, {"wandering", "averaging"}]
    assert [set(d.findings) for d in diagnoses.values()] == expected


def check_the_sampling_of_the_vix(slopes, readouts, pull):
    assert slopes[20] < slopes[1] / 2 and round(1 / slopes[20]) == 45 and round(1 / slopes[1]) == 20
    shown = readouts(k=40)
    assert shown["naive slope"] < shown["predicted"] < pull / 2 and round(1 / pull) == 20


def follow_the_readouts(vix, vix_since, readouts, rates):
    assert vix.dates[0].year == vix_since
    assert np.isclose(readouts(k=10)["τ / relaxation time"], 10 * rates[1], rtol=0.01)


def check_the_jumps_of_the_vix(vix, steps, smooth, jumpy):
    assert str(vix.dates[steps.argmax() + 1].date()) == "2018-02-05"
    assert 2 < np.exp(steps.max()) < 2.2 and round(steps.max() / steps.std()) == 9
    assert smooth.bic - jumpy.bic > 200 and jumpy.rejected
    assert 2 < 1 / jumpy.values["rate"] < 6 and jumpy.values["mean"] > 2 * jumpy.errors["mean"]
    assert jumpy.values["C"] < smooth.values["C"] / 2
    assert any("spells" in sentence for sentence in jumpy.differences)


def check_the_sea(stages):
    alone, seasonal, averaged = stages.values()
    assert (
        alone.values["C"] > 5 * seasonal.values["C"]
        and alone.bic > seasonal.bic > averaged.bic + 10
    )
    assert all(averaged.values[k] > 1.5 * seasonal.values[k] for k in "aC")
    assert [round(1 / f.values["a"]) for f in (averaged, seasonal)] == [7, 11]


def check_the_autocorrelations(curves, lags):
    rho, low, high = curves["sea anomaly"]
    peak = 36 + rho[36:].argmax()
    assert np.all((low < rho)[:6] & (rho < high)[:6]) and np.any(rho < np.minimum(low, 0))
    assert (
        lags[rho < 0][0] in (12, 13) and 44 < lags[peak] < 56 and abs(rho[peak] - high[peak]) < 0.04
    )
    rho, low, high = curves["ln VIX"]
    assert np.any(rho > high) and np.all(rho[20:] > (low + high)[20:] / 2)


def check_the_interest_rate(cir, bills):
    naive, averaged = cir.values()
    low, high = averaged.interval("a")
    assert round(averaged.values["B"] / naive.values["B"], 1) == 1.5 and averaged.rejected
    assert low < 0 < high and (low + high) / 2 < averaged.values["a"]
    assert abs(bills.dates[np.abs(np.diff(bills.values)).argmax()].year - 1980) <= 1


def follow_the_length_of_the_record_matters(found, true_rate):
    quarterly, weekly, long = found.values()
    assert abs(weekly.std() / quarterly.std() - 1) < 0.15 and long.std() < quarterly.std() / 4
    assert 0.07 < quarterly.mean() - true_rate < 0.12
    assert np.isclose(long.std(), np.sqrt(2 * true_rate / 650), rtol=0.15)


def check_the_exercises(excess, line, warming):
    assert excess[20] > 0 > excess[4] and line.slope > 5 * line.stderr
    rise, error = warming.baseline.parts()["trend, first to last"]
    assert error > 4 * line.stderr and 0 < rise < 2 * error
