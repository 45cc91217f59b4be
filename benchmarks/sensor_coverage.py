"""How often 95% intervals hold the truth through an undeclared sensor, and how wide they are.

python benchmarks/sensor_coverage.py SIZE RECORDS [PROCESS ...]

Every record has a path of its own. Noise is in standard deviations of x, and exposure in intervals.
"""

import sys
import time
from pathlib import Path

import numpy as np

import kmtoolkit as km

sys.path.append(str(Path(__file__).parents[1] / "tests" / "reference"))
import recordings

CASES = {
    "ou": ("ou", {"a": 1, "b": 0, "C": 0.5}, (0.01, 0.2, 1, 2)),
    "feller": ("feller", {"a": 1, "b": 2, "B": 0.5}, (0.05, 0.5)),
    "cubic": ("cubic", {"a": -1, "b": 1, "C": 0.3}, (0.05, 0.5)),
    "logistic": (km.model("x*(r - k*x)", "B*x**2"), {"r": 1, "k": 1, "B": 0.2}, (0.3,)),
}
SENSORS = [(0, 0), (0.05, 0), (0.5, 0), (0, 0.25), (0, 1), (0.25, 0.5), (0.25, 1), (0.5, 1)]


def measure(name, dt, size, records):
    process, truth, _ = CASES[name]
    rows = {sensor: [] for sensor in SENSORS}
    for seed in range(records):
        for number, (noise, exposure) in enumerate(SENSORS):
            rng = np.random.default_rng([seed, size, number, round(100 * dt)])
            table = recordings.path(name, truth, np.full(size, dt), rng, steps=8 + round(8 * dt))
            values = recordings.readings(table, rng, noise * table[:, -1].std(), exposure)
            started = time.process_time()
            fit = km.fit(process, km.Series(values, dt=dt))
            seconds = time.process_time() - started
            ends = np.array([fit.interval(key) for key in truth])
            true = np.array(list(truth.values()))
            errors = np.array([fit.errors[key] for key in truth])
            z = (np.array([fit.values[key] for key in truth]) - true) / errors
            held = (ends[:, 0] <= true) & (true <= ends[:, 1])
            relative = errors / np.where(true, np.abs(true), 1)
            rows[noise, exposure].append([*held, *z, *relative, bool(fit.problems), seconds])
    return {sensor: np.array(found) for sensor, found in rows.items()}


def main(size, records, names):
    print("process dt noise exposure | held, % | mean z | median error, % | problems, % | seconds")
    for name in names or CASES:
        everything = []
        for dt in CASES[name][2]:
            for (noise, exposure), rows in measure(name, dt, size, records).items():
                held, z, relative, rest = np.split(rows, [3, 6, 9], axis=1)
                everything.append(held)
                parts = [
                    f"{name} {dt} {noise:<4} {exposure:<4}",
                    " ".join(f"{100 * share:3.0f}" for share in held.mean(axis=0)),
                    " ".join(f"{mean:5.2f}" for mean in np.nanmean(z, axis=0)),
                    " ".join(f"{100 * error:5.1f}" for error in np.median(relative, axis=0)),
                    f"{100 * rest[:, 0].mean():3.0f}",
                    f"{np.median(rest[:, 1]):.2f}",
                ]
                print(" | ".join(parts), flush=True)
        print(f"{name}: {np.mean(everything):.1%} of all intervals hold the truth")


if __name__ == "__main__":
    main(int(float(sys.argv[1])), int(sys.argv[2]), sys.argv[3:])
