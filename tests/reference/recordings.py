"""Recordings that owe nothing to the toolkit: small steps of Heun's method, read by a sensor."""

import numba
import numpy as np

# The parameters of each process, in the order in which `_advance` takes them.
PARAMETERS = {
    "ou": ("a", "b", "C"),
    "feller": ("a", "b", "B"),
    "cubic": ("a", "b", "C"),
    "logistic": ("r", "k", "B"),
}
OU, FELLER, CUBIC, LOGISTIC = range(4)
QUARTERS = 4


@numba.njit(cache=True)
def _advance(kind, p, x, h, rng):
    if kind == FELLER:  # Its exact step is a Poisson mixture of gamma variables.
        kept = np.exp(-p[0] * h)
        scale = p[2] * (1 - kept) / p[0]
        return rng.gamma(p[1] / p[2] + rng.poisson(x * kept / scale), scale)
    kick = np.sqrt(2 * p[2] * h) * rng.standard_normal()
    if kind == OU:
        return ((1 - p[0] * h / 2) * x + p[1] * h + kick) / (1 + p[0] * h / 2)
    if kind == CUBIC:
        first = -p[0] * x - p[1] * x**3
        trial = x + first * h + kick
        return x + (first - p[0] * trial - p[1] * trial**3) * h / 2 + kick
    first = p[0] - p[2] - p[1] * x  # dx = x (r - k x) dt + sqrt(2 B) x dW, stepped in log x.
    trial = x * np.exp(first * h + kick)
    return x * np.exp((first + p[0] - p[2] - p[1] * trial) * h / 2 + kick)


@numba.njit(cache=True)
def _path(kind, p, rate, size, intervals, steps, x, rng):
    table = np.zeros((len(intervals), QUARTERS + 1))
    for n in range(len(intervals)):
        h = intervals[n] / (QUARTERS * steps)
        for quarter in range(QUARTERS):
            for _ in range(steps):
                before, x = x, _advance(kind, p, x, h, rng)
                if rate and rng.random() < rate * h:
                    x += size * rng.standard_normal()
                table[n, quarter] += (before + x) / (2 * steps)
        table[n, QUARTERS] = x
    return table


def path(name, values, intervals, rng, steps=8, start=None):
    """For each interval, the mean of x over each quarter of it, and then its last value."""
    p = np.array([values[key] for key in PARAMETERS[name]], dtype=float)
    jumps = float(values.get("rate", 0)), float(values.get("size", 0))
    settling = np.full(0 if start is not None else 400, max(np.mean(intervals), 0.05))
    intervals = np.concatenate([settling, intervals])
    kind, x = list(PARAMETERS).index(name), 1.0 if start is None else float(start)
    return _path(kind, p, *jumps, intervals, steps, x, rng)[len(settling) :]


def readings(table, rng, noise=0.0, exposure=0.0):
    """What a sensor shows of a `path`. The exposure is a share of the interval, in quarters."""
    quarters = round(QUARTERS * exposure)
    seen = table[:, QUARTERS - quarters : QUARTERS].mean(axis=1) if quarters else table[:, QUARTERS]
    return seen + noise * rng.standard_normal(len(seen))


def record(name, values, n, dt, seed, noise=0.0, exposure=0.0):
    rng = np.random.default_rng(seed)
    return readings(path(name, values, np.full(n, dt), rng), rng, noise, exposure)
