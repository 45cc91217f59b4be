"""False alarms and power of km.diagnose.

Run as ``python benchmarks/diagnose_calibration.py [samples] [seeds] [word]``. Only the cases whose
name matches the regular expression `word` are run. Each figure is the percentage of seeds with
that finding.
"""

import re
import sys
import time

import numpy as np
import pandas as pd
import sympy as sp
from scipy.signal import lfilter

import kmtoolkit as km


def autoregression(rng, n, *weights, kicks=None):
    kicks = rng.normal(size=n + 2000) if kicks is None else kicks
    return lfilter([1.0], [1.0, *(-w for w in weights)], kicks)[-n:]


def ou(rng, n, tau):
    return autoregression(rng, n, np.exp(-tau)) * np.sqrt(-np.expm1(-2 * tau))


def simulated(name, tau, **values):
    def make(rng, n):
        process = km.process(name, **values) if isinstance(name, str) else name
        return km.simulate(process, n, tau, rng=rng)

    return make


def irregular(rng, n, tau, bursts=False):
    gaps = rng.exponential(tau, n) * (np.where(np.arange(n) // 50 % 2, 0.2, 1.8) if bursts else 1)
    keep, values = np.exp(-gaps), rng.normal(size=n)
    for i in range(1, n):
        values[i] = keep[i] * values[i - 1] + np.sqrt(1 - keep[i] ** 2) * values[i]
    return km.Series(values, times=np.cumsum(gaps))


def relaxing(rng, n):
    kicks = np.sqrt(1 - np.exp(-0.2)) * rng.normal(size=(n // 20, 20))
    kicks[:, 0] = 3
    return km.Series(lfilter([1.0], [1.0, -np.exp(-0.1)], kicks), 0.1)


def jumping(rng, n, tau, size=5.0, share=0.02):
    jumps = size * rng.normal(size=n + 2000) * np.sqrt(rng.poisson(share, n + 2000))
    return autoregression(rng, n, np.exp(-tau), kicks=rng.normal(size=n + 2000) + jumps)


def rare_hops(rng, n, hops):
    """A double well, tuned by Kramers' rate so that the record holds about this many hops."""
    tau = 0.25
    noise = 0.25 / np.log(np.sqrt(2) / (2 * np.pi) * n * tau / hops + np.e)
    return km.simulate(km.process("cubic", a=-1, b=1, C=noise), n, tau, x0=1, rng=rng).values


def dated(values):
    return km.Series(pd.Series(values, pd.date_range("1800-01-01", periods=len(values))))


def falling_rate(rng, n):
    values, keep = rng.normal(size=n), np.exp(-np.linspace(0.3, 0.1, n))
    for i in range(1, n):
        values[i] += keep[i] * values[i - 1]
    return values


def arch(rng, n):
    values = rng.normal(size=n)
    for i in range(1, n):
        values[i] *= np.sqrt(1 + 0.5 * values[i - 1] ** 2)
    return values


TILTED = km.Process("tilted", km.x - km.x**3 + 0.15, 0.15 * (1 + km.x**2 + km.x / 2), {})
BOUNDED = km.Process("bounded", 0.5 - km.x, km.x * (1 - km.x) / 2, {}, domain=sp.Interval(0, 1))
WELLS = {"a": -0.1, "b": 1}
DIFFUSIONS = {
    **{f"OU, tau {t}": lambda r, n, t=t: ou(r, n, t) for t in (0.01, 0.2, 1, 3)},
    **{f"Feller, tau {t}": simulated("feller", t, a=0.1, b=1, B=0.25) for t in (0.5, 10)},
    **{f"Feller b < B, tau {t}": simulated("feller", t, a=1, b=0.3, B=1) for t in (0.05, 0.3, 1)},
    **{f"two wells, tau {t}": simulated("cubic", t, **WELLS, C=0.0025) for t in (0.3, 2, 5, 50)},
    **{f"deep wells, tau {t}": simulated("cubic", t, **WELLS, C=0.0006) for t in (2, 4, 30)},
    **{f"hops, tau {t}": simulated("cubic", t, a=-2, b=0.5, C=0.7) for t in (1, 2, 4)},
    **{f"tilted wells, tau {t}": simulated(TILTED, t) for t in (0.05, 0.4, 2)},
    **{f"Hull-White, tau {t}": simulated("hull_white", t, a=1, b=1, A=0.7) for t in (0.05, 0.5)},
    **{
        f"heavy tails, tau {t}": simulated("quadratic_noise", t, a=1, b=0, A=0.7, B=0, C=1)
        for t in (0.05, 0.3, 0.6)
    },
    **{f"3/2, tau {t}": simulated("three_halves", t, a=1, b=1, C=0.3) for t in (0.05, 0.5)},
    **{f"kinked, tau {t}": simulated("power_drift", t, h=1, n=0.2, C=1) for t in (0.1, 1)},
    "bounded, tau 0.1": simulated(BOUNDED, 0.1),
    "rounded to 0.2 steps": lambda r, n: np.round(ou(r, n, 0.125), 1),
    "rounded to 0.6 steps": lambda r, n: np.round(ou(r, n, 0.125) / 3, 1),
    "rounded to 3 steps": lambda r, n: np.round(ou(r, n, 0.005) / 3, 1),
    "30% missing": lambda r, n: np.where(r.random(n) < 0.3, np.nan, ou(r, n, 0.2)),
    "irregular, tau 0.1": lambda r, n: irregular(r, n, 0.1),
    "irregular in bursts": lambda r, n: irregular(r, n, 0.5, bursts=True),
    "runs of 20 from x = 3": relaxing,
    "angle": lambda r, n: km.Series(np.cumsum(r.normal(5, 30, n)) % 360, 1, period=360),
    **{f"OU, {k} relaxation times": lambda r, n, k=k: ou(r, n, k / n) for k in (10, 40)},
    **{f"wells, about {k} hops": lambda r, n, k=k: rare_hops(r, n, k) for k in (1, 4, 20)},
    "random walk": lambda r, n: np.cumsum(r.normal(size=n)),
    "random walk with drift": lambda r, n: np.cumsum(r.normal(0.2, 1, n)),
    "growing price": lambda r, n: np.exp(np.cumsum(r.normal(3 / n, n**-0.5, n))),
    "runs of random walks": lambda r, n: np.cumsum(r.normal(size=(n // 20, 20)), axis=1),
    "dated OU, weekdays only": lambda r, n: dated(
        np.where(np.arange(n) % 7 < 5, ou(r, n, 0.1), np.nan)
    ),
    "dated random walk": lambda r, n: dated(np.cumsum(r.normal(size=n))),
    "white noise": lambda r, n: r.normal(size=n),
    "white Cauchy noise": lambda r, n: r.standard_cauchy(n),
}
OTHERS = {
    "sensor noise 0.3, tau 0.1": lambda r, n: ou(r, n, 0.1) + 0.3 * r.normal(size=n),
    "sensor noise 0.1, tau 0.1": lambda r, n: ou(r, n, 0.1) + 0.1 * r.normal(size=n),
    "sensor noise 0.5, tau 1": lambda r, n: ou(r, n, 1) + 0.5 * r.normal(size=n),
    "AR(2) 1.2, -0.4": lambda r, n: autoregression(r, n, 1.2, -0.4),
    "AR(2) 0.5, 0.2": lambda r, n: autoregression(r, n, 0.5, 0.2),
    **{f"jumps, tau {t}": lambda r, n, t=t: jumping(r, n, t) for t in (0.05, 0.5, 1)},
    "small jumps, tau 0.1": lambda r, n: jumping(r, n, 0.1, 2, 0.05),
    "one outlier of 10 deviations": lambda r, n: ou(r, n, 0.1) + 10 * (np.arange(n) == n // 3),
    "ARCH": arch,
    "means, tau 0.2": lambda r, n: ou(r, 20 * n, 0.01).reshape(n, 20).mean(axis=1),
    "means, tau 1": lambda r, n: ou(r, 20 * n, 0.05).reshape(n, 20).mean(axis=1),
    "noisy random walk": lambda r, n: np.cumsum(r.normal(size=n)) + 2 * r.normal(size=n),
    "noisy wells, about 4 hops": lambda r, n: rare_hops(r, n, 4) + 0.3 * r.normal(size=n),
    "noisy OU, 40 relaxation times": lambda r, n: ou(r, n, 40 / n) + 0.5 * r.normal(size=n),
    "cycle of 0.5 deviations": lambda r, n: ou(r, n, 0.5) + 0.5 * np.sin(np.arange(n) / 7),
    "cycle of 10 deviations": lambda r, n: ou(r, n, 0.1) + 10 * np.sin(30 * np.arange(n) / n),
    "rate falls to a third": falling_rate,
    "trend of 2 deviations": lambda r, n: ou(r, n, 0.5) + np.linspace(0, 2, n),
    "level shifts by 1 deviation": lambda r, n: ou(r, n, 0.5) + (np.arange(n) > n // 2),
    "noise grows by half": lambda r, n: ou(r, n, 0.5) * np.linspace(1, 1.5, n),
}
FINDINGS = {
    "p<0.05": lambda d: d.markov_p < 0.05,
    "p<0.01": lambda d: d.markov is False,
    "memory": lambda d: d.other_memory,
    "jumps": lambda d: d.jumps is True,
    "faulty": lambda d: len(d.faulty) > 0,
    "noise": lambda d: d.measurement_noise > 0,
    "means": lambda d: "averaging" in d.findings,
    "trend": lambda d: bool(d.baseline and d.baseline.trend),
    "cycle": lambda d: bool(d.baseline and d.baseline.periods),
    "shift": lambda d: d.shift is not None,
    "change": lambda d: "change" in d.findings,
    "short": lambda d: d.stationary is None,
    "indep.": lambda d: d.regime == "independent",
}


def as_unknown(data):
    """A series whose sensor is not declared, as a user's would be."""
    if not isinstance(data, km.Series):
        return km.Series(data, 1.0, missing=())
    return km.Series(data.values, data.dt, missing=()) if data.sensor.exact else data


def study(cases, n, seeds, word):
    rows, seconds = [], []
    for index, (name, make) in enumerate(cases.items()):
        if not re.search(word, name):
            continue
        found = []
        for seed in range(seeds):
            data = make(np.random.default_rng([index, seed]), n)
            series = as_unknown(data)
            start = time.process_time()
            diagnosis = km.diagnose(series)
            seconds.append(time.process_time() - start)
            found.append([finding(diagnosis) for finding in FINDINGS.values()])
        rows.append(100 * np.mean(found, axis=0))
        print(f"{name:30}" + "".join(f"{share:7.0f}" for share in rows[-1]), flush=True)
    if rows:
        print(f"{'mean':30}" + "".join(f"{share:7.2f}" for share in np.mean(rows, axis=0)))
        print(f"median CPU time {np.median(seconds):.3f} s\n")


def main(samples="10000", seeds="100", word=""):
    print(f"{samples + ' samples':30}" + "".join(f"{name:>7}" for name in FINDINGS))
    for cases in (DIFFUSIONS, OTHERS):
        study(cases, int(float(samples)), int(seeds), word)


if __name__ == "__main__":
    main(*sys.argv[1:])
