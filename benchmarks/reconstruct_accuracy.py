"""Accuracy, band coverage and speed of km.reconstruct.

Run as ``python benchmarks/reconstruct_accuracy.py [samples] [seeds] [word]``. Only the cases whose
name holds `word` are run. An error is the root mean square of the difference from the true curve
over the data, divided by that of the true curve. Coverage is the share of the data's values at
which the 95% band holds the true curve. The word ``sensor`` picks series whose sensor is not
declared, and the word ``derive`` measures the intervals of derived quantities instead.
"""

import sys
import time

import numpy as np
import sympy as sp

import kmtoolkit as km

x = km.x
FELLER = km.process("feller", a=0.1, b=1, B=0.25)
WELLS = km.process("cubic", a=-0.1, b=1, C=0.0025)
TILTED = km.Process("tilted", x - x**3 + 0.15, 0.15 * (1 + x**2 + x / 2), {})
HALF_LINE = sp.Interval.open(0, sp.oo)
CASES = {
    "Feller, tau 10": (FELLER, 10),
    "cubic C 0.0025, tau 5": (WELLS, 5),
    "cubic C 0.1, tau 2": (WELLS.with_parameters(C=0.1), 2),
    "OU, tau 0.01": (km.process("ou", a=1, b=0, C=1), 0.01),
    "OU, tau 4": (km.process("ou", a=1, b=0, C=1), 4),
    "cubic C 0.0025, tau 50": (WELLS, 50),
    "deep wells, tau 20": (WELLS.with_parameters(C=0.0006), 20),
    "tilted wells, tau 1": (TILTED, 1),
    "tilted wells, tau 6": (TILTED, 6),
    "tilted wells, irregular": (TILTED, None),
    "Student tails, tau 0.5": (km.process("quadratic_noise", a=1, b=0, A=0.4, B=0, C=1), 0.5),
    "Hull-White, tau 1": (km.process("hull_white", a=1, b=1, A=0.3), 1),
    "Feller b < B, tau 0.5": (km.process("feller", a=1, b=0.4, B=1), 0.5),
    "3/2, tau 0.5": (km.process("three_halves", a=1, b=1, C=0.1), 0.5),
    "kinked, tau 1": (km.process("power_drift", h=1, n=0.5, C=1), 1),
    "logistic, tau 0.5": (km.Process("logistic", x - x**2, 0.3 * x**2, {}, domain=HALF_LINE), 0.5),
    "Wright-Fisher, tau 0.5": (
        km.Process("wright_fisher", 0.6 - x, x * (1 - x) / 3, {}, domain=sp.Interval(0, 1)),
        0.5,
    ),
    "wall at 273, nanoseconds": (
        km.Process(
            "shifted", 1e9 * (273.8 - x), 1e9 * (x - 273), {}, domain=sp.Interval(273, sp.oo)
        ),
        5e-10,
    ),
    "tanh drift, tau 1": (km.Process("tanh", -sp.tanh(2 * x), sp.S.Half, {}), 1),
    "ripples, tau 0.3": (
        km.Process("ripples", sp.sin(3 * x) - x / 2, 0.5 + sp.cos(x) / 5, {}),
        0.3,
    ),
}


OU, DOUBLE_WELL = km.process("ou", a=1, b=0, C=1), km.process("cubic", a=-1, b=1, C=0.3)
# The sensor comes last. It is used to simulate, and then kept from the reconstruction.
CASES |= {
    "sensor: wells, both": (DOUBLE_WELL, 0.5, km.Sensor(0.2, "interval")),
    "sensor: wells, half": (DOUBLE_WELL, 0.5, km.Sensor(0.15, 0.25)),
    "sensor: wells, exact": (DOUBLE_WELL, 0.5, km.Sensor()),
    "sensor: OU 0.02, noise": (OU, 0.02, km.Sensor(0.5)),
    "sensor: OU 1, means": (OU, 1, km.Sensor(0, "interval")),
    "sensor: Feller, noise": (FELLER, 3, km.Sensor(1.5)),
}
DERIVED = {
    "passage time": lambda p: km.passage_time(p, 1, -1),
    "drift at 0.5": lambda p: p.D1(0.5),
    "diffusion at 1": lambda p: p.D2(1.0),
}


def sample(process, tau, n, seed, sensor=None):
    if sensor:
        return km.Series(km.simulate(process, n, tau, rng=seed, sensor=sensor).values, tau)
    if tau:
        return km.simulate(process, n, tau, rng=seed)
    # Keeping one sample in ten at random gives nearly exponential intervals.
    fine = km.simulate(process, 10 * n, 0.05, rng=seed)
    kept = np.flatnonzero(np.random.default_rng(seed).random(10 * n) < 0.1)
    return km.Series(fine.values[kept], times=0.05 * kept, missing=(), sensor=km.Sensor())


def measure(process, series):
    start = time.process_time()
    result = km.reconstruct(series)
    seconds = time.process_time() - start
    at = series.flat[:: len(series.flat) // 20_000 + 1]
    errors, coverage = [], []
    for truth, curve, band in (
        (process.D1(at), result.drift(at), result.drift_band(at)),
        (process.D2(at), result.diffusion(at), result.diffusion_band(at)),
    ):
        error = 100 * np.linalg.norm(curve - truth) / np.linalg.norm(truth)
        errors.append(error if result.identified else np.inf)
        coverage.append(100 * np.mean((band[0] <= truth) & (truth <= band[1])))
    return *errors, *coverage, seconds, bool(result.problems)


def derived_coverage(samples, seeds):
    for name, process in ("OU", OU), ("double well", DOUBLE_WELL):
        truths = np.array([function(process) for function in DERIVED.values()])
        held = []
        for seed in range(seeds):
            result = km.reconstruct(km.simulate(process, samples, 0.5, rng=seed))
            low, high = np.transpose([result.derive(f).interval for f in DERIVED.values()])
            held.append((low < truths) & (truths < high))
        shares = zip(DERIVED, np.mean(held, axis=0), strict=True)
        print(f"{name}:", ", ".join(f"{what} {share:.0%}" for what, share in shares), flush=True)


def main(samples="100000", seeds="10", word=""):
    if word == "derive":
        return derived_coverage(int(float(samples)), int(seeds))
    titles = "D1 median", "worst", "D2 median", "worst", "D1 cover", "D2 cover", "CPU s", "problems"
    print(f"{samples + ' samples, in %':26}" + "".join(f"{title:>10}" for title in titles))
    for name, (process, tau, *sensor) in CASES.items():
        if word in name:
            runs = (
                sample(process, tau, int(float(samples)), seed, *sensor)
                for seed in range(int(seeds))
            )
            d1, d2, in1, in2, seconds, doubted = np.array([measure(process, s) for s in runs]).T
            row = [f(errors) for errors in (d1, d2) for f in (np.median, np.max)]
            row += [in1.mean(), in2.mean(), np.median(seconds), 100 * doubted.mean()]
            print(f"{name:26}" + "".join(f"{value:10.1f}" for value in row), flush=True)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
