"""Reading a long text file."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import kmtoolkit as km
from jobs import Job, Trial

DAY_FIRST = "%d/%m/%Y %H:%M"


def record(round_):
    path = Path(tempfile.mkdtemp(), "record.csv")
    times = pd.date_range(f"{2001 + round_}", periods=10**6, freq="min", name="Date")
    values = np.random.default_rng(round_).normal(size=len(times)).round(5)
    pd.Series(values, times, name="x").to_csv(path, date_format=DAY_FIRST)
    return path


def ours(round_):
    path = record(round_)
    return Trial(lambda: km.read(path))


def with_pandas(round_):
    path = record(round_)
    return Trial(lambda: pd.read_csv(path, parse_dates=["Date"], date_format=DAY_FIRST))


JOBS = [
    Job(
        "read: 1e6 rows with day-first dates",
        {"kmtoolkit": ours, "pandas, told the format": with_pandas},
        2,
    )
]
