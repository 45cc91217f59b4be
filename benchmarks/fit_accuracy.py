"""Bias, spread and coverage of `km.fit` over many simulated records.

Run as ``python benchmarks/fit_accuracy.py [paper|others|independence] [SEEDS]``. The seeds count
up from 0. Each cell has a figure for each parameter. The bias is in standard errors, coverage is
that of value ± 1.96 errors, and "flagged" counts the fits that report a problem.
"""

import sys

import numpy as np
import sympy as sp
from scipy.integrate import cumulative_trapezoid
from scipy.linalg import eigh_tridiagonal

import kmtoolkit as km

x = km.x
a, b, c, d, k, m, s, w = sp.symbols("a b c d k m s w", real=True)
HALF_LINE = sp.Interval.open(0, sp.oo)

FELLER = km.process("feller", a=0.1, b=1, B=0.25)
CUBIC = km.process("cubic", a=-0.1, b=1, C=0.0025)
NOISY_CUBIC = CUBIC.with_parameters(C=0.1)
PAPER = {FELLER: (0.01, 1, 20), CUBIC: (0.05, 5, 50), NOISY_CUBIC: (0.05, 0.5, 5)}


def foreign(name, drift, diffusion, values, positive, domain=sp.S.Reals):
    constraints = [symbol > 0 for symbol in positive]
    return km.Process(name, drift, diffusion, values, constraints=constraints, domain=domain)


LOGISTIC = foreign(
    "logistic", a * x * (1 - x / k), s * x**2, {a: 1, k: 50, s: 0.1}, (a, k, s), HALF_LINE
)
WRIGHT_FISHER = foreign(
    "Wright-Fisher",
    a * (1 - x) - b * x,
    s * x * (1 - x),
    {a: 0.3, b: 0.8, s: 0.5},
    (a, b, s),
    sp.Interval(0, 1),
)
TANH = foreign("tanh drift", -k * sp.tanh(x / w), c, {k: 1, w: 1, c: 0.5}, (w, c))
WELLS = foreign(
    "uneven wells", m + a * x - b * x**3, c + d * x**2, {m: 0.1, a: 1, b: 1, c: 0.2, d: 0.1}, (b, c)
)
FINANCE = foreign(
    "3/2, quadratic drift", k * x * (m - x), s * x**3, {k: 22, m: 0.05, s: 9}, (k, m, s), HALF_LINE
)
WASHBOARD = foreign("no steady state", m - k * sp.sin(x), c, {m: 0.5, k: 1, c: 0.4}, (c,))

# A process and the interval, which is near its relaxation time.
OTHERS = [
    (km.process("ou"), 1),
    (FELLER.with_parameters(B=3), 10),
    (km.process("hull_white"), 1),
    (km.process("quadratic_noise"), 1),
    (km.process("three_halves"), 1),
    (km.process("power_drift"), 1),
    (LOGISTIC, 1),
    (WRIGHT_FISHER, 1),
    (TANH, 2),
    (WELLS, 1),
    (FINANCE, 0.5),
    (WASHBOARD, 1),
]


def chain(p, cells, tau):
    """The steady state and transition matrix of a finite-volume chain, by eigenvectors."""
    potential = cumulative_trapezoid(p.D1(cells) / p.D2(cells), cells, initial=0)
    weight = np.exp(potential - potential.max())
    mass = weight / p.D2(cells) * np.gradient(cells)
    flow = np.sqrt(weight[1:] * weight[:-1]) / np.diff(cells)
    leaving = (np.append(flow, 0) + np.append(0, flow)) / mass
    rates, modes = eigh_tridiagonal(-leaving, flow / np.sqrt(mass[1:] * mass[:-1]))
    joint = np.sqrt(mass)[:, None] * modes
    joint = joint * np.exp(rates * tau) @ joint.T
    return joint / mass.sum(), joint / mass[:, None]


def cramer_rao(p, tau, n):
    """The least standard errors, from a chain that shares no code with the toolkit's likelihood."""
    seen = km.simulate(p, 10**6, 2, rng=0).values
    fine = np.linspace(seen.min(), seen.max(), 10**5)
    even_noise = np.cumsum(p.D2(fine) ** -0.5)
    cells = np.interp(np.linspace(even_noise[0], even_noise[-1], 1600), even_noise, fine)
    joint, steps = chain(p, cells, tau)
    likely = joint > 1e-12
    scores = []
    for name, value in p.parameters.items():
        moved = chain(p.with_parameters(**{name: value * 1.0001}), cells, tau)[1]
        scores.append(np.log(moved[likely] / steps[likely]) / (0.0001 * value))
    return np.sqrt(np.diag(np.linalg.inv(n * (scores * joint[likely]) @ np.transpose(scores))))


def trials(p, record, seeds):
    """Each fit's misses and errors, and how many report a problem."""
    misses, errors, flagged = [], [], 0
    for seed in range(seeds):
        fit = km.fit(p, record(seed))
        misses.append([fit.values[name] - value for name, value in p.parameters.items()])
        errors.append(list(fit.errors.values()))
        flagged += bool(fit.problems)
    return np.array(misses), np.array(errors), flagged


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    line(*cells)
    print("|---" * len(cells) + "|")


def each(figures, form):
    return " / ".join(format(figure, form) for figure in figures)


def summary(misses, errors, flagged, yardstick):
    held = 100 * np.mean(np.abs(misses) < 1.96 * errors, axis=0)
    bias, spread = misses.mean(axis=0) / yardstick, misses.std(axis=0, ddof=1) / yardstick
    return each(bias, "+.2f"), each(spread, ".2f"), each(held, ".1f"), flagged


def paper(seeds=200, n=10**5):
    header("process", "τ", "bound (%)", "bias", "spread / bound", "coverage (%)", "flagged")
    for p, intervals in PAPER.items():
        name, noise = list(p.parameters.items())[-1]
        for tau in intervals:
            bound = cramer_rao(p, tau, n)
            found = trials(p, lambda seed, p=p, tau=tau: km.simulate(p, n, tau, rng=seed), seeds)
            relative = each(100 * bound / np.abs(list(p.parameters.values())), ".1f")
            line(f"{p.name}, {name} = {noise:g}", tau, relative, *summary(*found, bound))


def others(seeds=100, n=10**4):
    def regular(p, tau):
        x0 = 0 if p is WASHBOARD else None
        return lambda seed: km.simulate(p, n, tau, rng=seed, x0=x0)

    def irregular(seed):
        times = np.random.default_rng(seed).uniform(0, 5 * n, n)
        ticks = np.unique(np.round(times / 0.05).astype(int))
        path = km.simulate(CUBIC, ticks[-1] + 1, 0.05, rng=seed).values
        return km.Series(path[ticks], times=0.05 * ticks, sensor=km.Sensor())

    def runs(seed):
        return km.simulate(NOISY_CUBIC, 20, 0.5, paths=n // 20, x0=3, rng=seed)

    cases = [(p.name, p, regular(p, tau)) for p, tau in OTHERS]
    cases += [("cubic, random times", CUBIC, irregular), ("cubic, runs from 3", NOISY_CUBIC, runs)]
    header("process", "bias", "spread / stated error", "coverage (%)", "flagged")
    for label, p, record in cases:
        misses, errors, flagged = trials(p, record, seeds)
        line(label, *summary(misses, errors, flagged, np.median(errors, axis=0)))


def independence(seeds=200, n=10**4):
    """As memory fades, a fit should either hold the truth or give a bound that does."""
    p = km.process("ou", a=1, b=0, C=1)

    def holds(fit):
        if fit.independent:
            return fit.lower_bounds["a"] < 1
        return abs(fit.values["a"] - 1) < 1.96 * fit.errors["a"]

    header("a τ", "called independent (%)", "the bound or interval holds a (%)")
    for tau in (2, 3, 3.5, 4, 5, 10):
        fits = [km.fit(p, km.simulate(p, n, tau, rng=seed)) for seed in range(seeds)]
        shares = np.mean([(fit.independent, holds(fit)) for fit in fits], axis=0)
        line(tau, *(f"{100 * share:.1f}" for share in shares))


if __name__ == "__main__":
    for table in (paper, others, independence):
        if sys.argv[1:2] in ([], [table.__name__]):
            table(*map(int, sys.argv[2:]))
            print()
