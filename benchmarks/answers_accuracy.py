"""How often intervals hold the truth: short records, baselines, parts, answers and wrong models.

Usage: python benchmarks/answers_accuracy.py short|silent|baseline|parts|answers|wrong [seeds]

The `ou` and `feller` series are drawn here from their exact laws, and the double well by small
Euler steps, so that none comes from the toolkit's own simulator.
"""

import sys
from functools import partial

import numba
import numpy as np
from scipy.signal import lfilter
from scipy.stats import linregress

import kmtoolkit as km

TRUTHS = {
    "ou": {"a": 1, "b": 0, "C": 1},
    "feller": {"a": 1, "b": 4, "B": 1},
    "cubic": {"a": -1, "b": 1, "C": 0.2},
}


def ou(n, dt, rng):
    kept, kicks = np.exp(-dt), rng.standard_normal(n)
    kicks[1:] *= np.sqrt(1 - kept**2)
    return lfilter([1], [1, -kept], kicks)


def feller(n, dt, rng):
    """A sum of eight squared Ornstein-Uhlenbeck processes has b / B = 4."""
    return sum(ou(n, dt / 2, rng) ** 2 for _ in range(8)) / 2


@numba.njit
def cubic(n, dt, rng):
    steps = int(np.ceil(dt / 0.002))
    x, h, values = 1.0, dt / steps, np.empty(n)
    for i in range(-int(50 / dt), n):
        for _ in range(steps):
            x += (x - x**3) * h + np.sqrt(0.4 * h) * rng.standard_normal()
        values[max(i, 0)] = x
    return values


def draw(name, n, dt, seed):
    return {"ou": ou, "feller": feller, "cubic": cubic}[name](n, dt, np.random.default_rng(seed))


def exact(values, dt):
    return km.Series(values, dt, sensor=km.Sensor())


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def shares(rows):
    return " / ".join(f"{100 * share:.0f}" for share in np.atleast_1d(np.mean(rows, axis=0)))


def covered(fit):
    return [holds(fit.interval(name), truth) for name, truth in TRUTHS[fit.name].items()]


def header(*names):
    print(f"| {' | '.join(names)} |\n|{'---|' * len(names)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def short(seeds):
    header("process", "length", "samples", "interval (%)", "± (%)", "unflagged and wrong (%)")
    cases = [("ou", length, 500) for length in (2, 5, 10, 25, 50, 200)]
    cases += [("ou", 5, 25), ("ou", 100, 100), ("feller", 5, 500), ("feller", 20, 500)]
    for name, length, n in [*cases, ("cubic", 40, 500)]:
        fits = [km.fit(name, exact(draw(name, n, length / n, s), length / n)) for s in seeds]
        plain = [
            [abs(f.values[k] - truth) < 1.96 * f.errors[k] for k, truth in TRUTHS[name].items()]
            for f in fits
        ]
        silent = [not (f.problems or right[0]) for f, right in zip(fits, plain, strict=True)]
        row(name, length, n, shares([covered(f) for f in fits]), shares(plain), shares(silent))


def silent(seeds):
    """The last column of `short` for `ou` from least squares, for thousands of seeds."""
    header("length", "unflagged and wrong (%)")
    for length in (10, 20, 25, 30, 50, 100):
        dt = length / 500
        paths = [draw("ou", 500, dt, seed) for seed in seeds]
        lines = [linregress(path[:-1], path[1:]) for path in paths]
        kept, scatter = np.array([(line.slope, line.stderr) for line in lines]).T
        rate, error = -np.log(kept) / dt, scatter / (kept * dt)
        strength = np.abs(rate) * length / 2
        bias = np.sqrt(np.maximum(1.5**2 / strength - 0.2**2, 0))
        wrong = np.abs(rate - 1) > 1.96 * error * np.hypot(1, bias)
        row(length, f"{100 * np.mean(wrong & (strength > 20)):.1f}")


def baseline(seeds):
    header("process", "samples", "trend", "cycle", "parameters (%)", "baseline (%)", "flagged (%)")
    for name, n, trend, cycle in [
        ("ou", 3000, 3, 0),
        ("ou", 3000, 0, 0.5),
        ("ou", 3000, 3, 10),
        ("feller", 3000, 3, 0),
        ("feller", 3000, 0, 3),
        ("cubic", 3000, 3, 0),
        ("cubic", 3000, 0, 3),
    ]:
        dt, spread = 0.25, 2 if name == "feller" else 1
        times, period = dt * np.arange(n), min(91.3, n * dt / 3)
        wave = np.sin(2 * np.pi * times / period) + 0.3 * np.cos(4 * np.pi * times / period)
        # `ou` takes the mean of the trend as its own, so there the trend is centred.
        under = spread * (trend * (times / times[-1] - 0.5 * (name == "ou")) + cycle * wave)
        form = km.Baseline(trend=int(trend > 0), periods=[period] if cycle else [])
        fits = [km.fit(name, exact(draw(name, n, dt, s) + under, dt), baseline=form) for s in seeds]
        at = slice(None, None, n // 29)
        near = [abs(f.baseline(times[at]) - under[at]) / f.baseline.error(times[at]) for f in fits]
        right, flagged = np.ravel(near) < 1.96, [bool(f.problems) for f in fits]
        row(name, n, trend, cycle, *map(shares, ([covered(f) for f in fits], right, flagged)))


def parts(seeds):
    header("parts", "samples in each", "rates", "intervals (%)", "said to differ (%)")
    for n, rates in [(1000, [1, 1]), (250, [1] * 6), (1000, [1, 0.5]), (1000, [1, 0.8, 0.6, 0.4])]:
        found, differ = [], []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            data = {i: exact(ou(n, 0.2 * a, rng) / np.sqrt(a), 0.2) for i, a in enumerate(rates)}
            joint = km.fit("ou", data, shared=["C"])
            found.append(covered(joint[0]))
            differ.append(joint.differ)
        row(len(rates), n, ", ".join(map(str, rates)), shares(found), shares(differ))


def answers(seeds):
    header("process", "samples", "passage time (%)", "90% forecast (%)")
    for name, n, start, target in [("ou", 200, 0, 2), ("ou", 5000, 0, 2), ("cubic", 2000, -1, 1)]:
        passage = partial(km.passage_time, start=start, target=target)
        truth = passage(km.process(name, **TRUTHS[name]))
        found, inside = [], []
        for seed in seeds:
            values = draw(name, n + 4000, 0.25, seed)
            fit = km.fit(name, exact(values[:n], 0.25))
            found.append(holds(fit.derive(passage).interval, truth))
            # The later values are those that follow each later visit to the start.
            later = values[n + 8 :][np.abs(values[n:-8] - start) < 0.05]
            low, high = km.forecast(fit, start, 2.0).quantile([0.05, 0.95])
            inside.append(np.mean((low < later) & (later < high)))
        row(name, n, shares(found), shares(inside))


def wrong(seeds):
    """`ou` fitted to series with the same mean step and mean square step, but of another kind."""
    header("steps", "rejected (%)", "a / b / C (%)", "error of C over a true model's")
    n, kept = 5000, np.exp(-0.25)
    kinds = {
        "heavy tails": lambda rng: rng.standard_t(6, n) / np.sqrt(1.5),
        "calm and wild spells": lambda rng: (
            rng.standard_normal(n) * np.exp(0.4 * ou(n, 1 / 50, rng) - 0.16)
        ),
    }
    for kind, kicks in kinds.items():
        paths = (lfilter([1], [1, -kept], kicks(np.random.default_rng(s))) for s in seeds)
        fits = [km.fit("ou", exact(path * np.sqrt(1 - kept**2), 0.25)) for path in paths]
        plain = km.fit("ou", exact(draw("ou", n, 0.25, 0), 0.25)).errors["C"]
        growth = np.median([f.errors["C"] for f in fits]) / plain
        rejected = [f.rejected for f in fits]
        row(kind, shares(rejected), shares([covered(f) for f in fits]), f"{growth:.1f}")


if __name__ == "__main__":
    study = {f.__name__: f for f in (short, silent, baseline, parts, answers, wrong)}[sys.argv[1]]
    study(range(int(sys.argv[2]) if len(sys.argv) > 2 else 200))
