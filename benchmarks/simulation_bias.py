"""The bias of `km.simulate` at its default step.

    python benchmarks/simulation_bias.py [--millions 4] [--only NAME ...] [--scheme taylor]

Bias is in units of the sampling error of a million points, so the aim is a figure below 1. The
measurement has noise of its own, 1/sqrt(millions) in each figure, which the last line allows for.
No process uses its exact sampler. Most take half a CPU minute, but with ``--scheme taylor``, which
tabulates no interval, those with a wall or a jump in D1 or D2 take far longer.
"""

import argparse
import time
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

import kmtoolkit as km

x, r, s = km.x, *sp.symbols("r s", real=True)
HALF_LINE, UNIT = sp.Interval(0, sp.oo), sp.Interval(0, 1)
ORDERS = (1, 2, 4)


def own(drift, diffusion, domain=sp.S.Reals, **values):
    return km.Process("own", drift, diffusion, values, domain=domain)


# Each process has a time over which it changes much: its relaxation time, within a well.
CASES = {
    "ou": (km.process("ou"), 1),
    "feller": (km.process("feller"), 10),
    "hull_white": (km.process("hull_white"), 1),
    "hull_white, A = 0.8": (km.process("hull_white", A=0.8), 1),
    "quadratic_noise": (km.process("quadratic_noise"), 1),
    "quadratic_noise, b < B": (km.process("quadratic_noise", b=0.3, A=0, B=1, C=0), 1),
    "three_halves": (km.process("three_halves"), 1),
    "three_halves, C = 0.5": (km.process("three_halves", C=0.5), 1),
    "cubic": (km.process("cubic"), 5),
    "cubic, C = 0.1": (km.process("cubic", C=0.1), 2),
    "cubic, C = 1e-4": (km.process("cubic", C=1e-4), 5),
    "power_drift": (km.process("power_drift"), 1.5),
    "power_drift, n = 0": (km.process("power_drift", n=0), 0.3),
    "power_drift, n = 0.5": (km.process("power_drift", n=0.5), 0.5),
    "power_drift, n = 5": (km.process("power_drift", n=5), 3),
    "logistic": (own(x * (1 - x), s * x**2, HALF_LINE, s=0.3), 1),
    "Wright-Fisher, reachable ends": (own(r * (1 - 2 * x), s * x * (1 - x), UNIT, r=0.2, s=0.5), 1),
    "tanh": (own(-sp.tanh(5 * x), s, s=0.5), 1),
    "asymmetric well": (own(x - x**3 + 0.2, s * (1 + x**2), s=0.15), 1),
    "3/2, quadratic drift": (own(x * (1 - x), s * x**3, HALF_LINE, s=0.1), 1),
    "reflecting wall": (own(-r, s, HALF_LINE, r=1, s=0.5), 1),
    "D2 = sqrt(x)": (own(0.5 - x, s * sp.sqrt(x), HALF_LINE, s=0.5), 1),
    "jump in D2": (own(-x, sp.Piecewise((s, x < 0), (1, True)), s=0.2), 1),
    "sharp bend": (own(-sp.tanh(100 * x), s, s=0.5), 1),
    "jump_ou": (km.process("jump_ou"), 1),
}


def endpoints(p, scheme, rng, x0, tau):
    return km.simulate(p, 2, tau, rng=rng, x0=x0, paths=10**6, scheme=scheme).values[:, 1]


def coefficient_bias(p, tau, millions, draw):
    """The bias of D~1, D~2 and D~4, from a central and an outlying start."""
    found = []
    for x0 in km.stationary(p).quantile([0.3, 0.97]):
        theory = km.coefficients(p, x0, tau, orders=(1, 2, 4, 8))
        moment = {k: float(theory[k] * tau * sp.factorial(k)) for k in theory.orders}
        sums = np.zeros(len(ORDERS))
        for _ in range(millions):
            jump = draw(x0, tau) - x0
            square = jump * jump
            sums += jump.mean(), square.mean(), (square * square).mean()
        for k, total in zip(ORDERS, sums, strict=True):
            error = np.sqrt((moment[2 * k] - moment[k] ** 2) / 1e6)
            if np.isfinite(error):
                found.append((total / millions - moment[k]) / error)
    return found


def density_bias(p, tau, millions, draw):
    """The change in the share of paths below a quantile of the steady state."""
    shares = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    levels, below = km.stationary(p).quantile(shares), np.zeros(len(shares))
    starts = km.stationary(p).quantile((np.arange(10**5) + 0.5) / 1e5).repeat(10)
    for _ in range(millions):
        ends = draw(starts, tau)
        below += [np.mean(ends < level) / millions for level in levels]
    return list((below - shares) / np.sqrt(shares * (1 - shares) / 1e6))


def exposure_bias(millions):
    """With linear drift the correlation is exponential, which fixes the variance of a mean."""
    print("\nthe variance of a mean over a = 1 times      0.1      1      3")
    rng = np.random.default_rng(0)
    for p in (km.process("ou"), km.process("feller", a=1), km.process("jump_ou")):
        steady, found = km.stationary(p), []
        for u in (0.1, 1, 3):
            options = {"paths": millions * 500_000, "rng": rng, "sensor": km.Sensor(exposure=u)}
            squares = (km.simulate(p, 2, u, **options).values - steady.mean) ** 2
            expected = steady.std**2 * 2 * (u + np.expm1(-u)) / u**2
            found.append((squares.mean() - expected) / (squares.std() / 1e3))
        print(f"{p.name:42}" + "".join(f"{figure:7.2f}" for figure in found), flush=True)


def bias(millions, only, scheme):
    print(f"{'the largest, in':30} D~k at T/50  T/8     T  density at 3T  seconds per 1e6 at T")
    figures = []
    for seed, (name, (p, scale)) in enumerate(CASES.items()):
        if any(part in name for part in only):
            p = replace(p, sampler=None)
            draw = partial(endpoints, p, scheme, np.random.default_rng(seed))
            found = [coefficient_bias(p, scale / part, millions, draw) for part in (50, 8, 1)]
            found.append(density_bias(p, 3 * scale, millions, draw))
            figures += [figure for group in found for figure in group]
            cost = seconds(km.simulate, p, 10**6, scale, scheme=scheme)
            row = "{:30} {:11.2f} {:4.2f} {:5.2f} {:14.2f} {:21.2f}"
            print(row.format(name, *(max(map(abs, f), default=0) for f in found), cost), flush=True)
    square, noise = np.mean(np.square(figures)), 1 / millions
    print(
        f"{len(figures)} figures, the largest {np.abs(figures).max():.2f}. Root mean square "
        f"{square**0.5:.2f}: noise {noise**0.5:.2f}, bias {max(square - noise, 0) ** 0.5:.2f}"
    )


def seconds(function, *args, **options):
    """The least CPU time of three calls, summed over threads."""
    times = []
    for _ in range(3):
        began = time.process_time()
        function(*args, **options)
        times.append(time.process_time() - began)
    return min(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--millions", type=int, default=4, help="paths behind each figure")
    parser.add_argument(
        "--only", nargs="+", default=[""], help="parts of the names of the processes to run"
    )
    parser.add_argument("--scheme", default="auto", choices=["auto", "taylor"])
    arguments = parser.parse_args()
    bias(arguments.millions, arguments.only, arguments.scheme)
    if arguments.only == [""]:
        exposure_bias(arguments.millions)
