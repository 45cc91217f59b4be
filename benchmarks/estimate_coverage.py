"""How often the 95% intervals of `km.estimate` hold the theory at the bin's mean.

Run as ``python benchmarks/estimate_coverage.py [SEEDS]``. "Outer" is the two lowest and the two
highest bins that have a value. The last two columns are for D4: the share of the estimates in which
heavy tails made its errors infinite, and its coverage in the others.
"""

import sys

import numpy as np

import kmtoolkit as km

ORDERS = (1, 2, 4)
OU = km.process("ou", a=1, b=0, C=1)
FELLER = km.process("feller", a=0.1, b=1, B=0.25)
CUBIC = km.process("cubic", a=-0.1, b=1, C=0.01)

# A label, the process, the samples, dt, the lag and the bins.
CASES = [
    ("ou", OU, 500, 0.3, 1, None),
    ("ou", OU, 20_000, 1, 1, 50),
    ("ou", OU, 20_000, 0.02, 10, 20),
    ("ou", OU, 50_000, 0.1, 40, 20),
    ("ou, even edges", OU, 20_000, 0.1, 5, np.linspace(-4, 4, 21)),
    ("ou", OU, 200_000, 0.5, 1, 8),
    ("feller", FELLER, 20_000, 5, 1, 50),
    ("feller", FELLER, 20_000, 0.5, 10, None),
    ("feller, b < B", FELLER.with_parameters(B=2), 20_000, 5, 1, None),
    ("cubic", CUBIC, 20_000, 2, 1, None),
    ("cubic", CUBIC, 20_000, 0.5, 10, None),
    ("hull_white, A = a/10", km.process("hull_white", a=1, b=1, A=0.1), 20_000, 0.5, 1, None),
    ("hull_white, A = 0.4 a", km.process("hull_white", a=1, b=1, A=0.4), 20_000, 1, 1, None),
    ("hull_white, A = 0.4 a", km.process("hull_white", a=1, b=1, A=0.4), 1000, 1, 1, None),
    ("hull_white, A = 0.8 a", km.process("hull_white", a=1, b=1, A=0.8), 20_000, 1, 1, None),
    ("quadratic_noise, A = 0.3 a", km.process("quadratic_noise", A=0.3), 20_000, 1, 1, None),
    ("jump_ou", km.process("jump_ou"), 20_000, 0.1, 1, None),
]


def coverage(p, n, dt, lag, bins, seeds):
    every, outer, known = [], [], []
    for seed in range(seeds):
        e = km.estimate(km.simulate(p, n, dt, rng=seed), lag, ORDERS, bins)
        filled = np.isfinite(e[1])
        c = km.coefficients(p, e.x0[filled], e.tau, ORDERS)
        held = np.array([abs(e[k][filled] - c[k]) < 1.96 * e.errors[k][filled] for k in ORDERS])
        every.append(held)
        outer.append(held[:, [0, 1, -2, -1]])
        if np.isfinite(e.errors[4]).any():
            known.append(held[-1])
    shares = (100 * np.concatenate(held, axis=1).mean(axis=1) for held in (every, outer))
    columns = [" / ".join(f"{share:.1f}" for share in row) for row in shares]
    if_known = f"{100 * np.concatenate(known).mean():.1f}" if known else ""
    return *columns, f"{100 - 100 * len(known) / seeds:.0f}", if_known


def main(seeds=200):
    print("| process | samples | dt | lag | bins | all: D1 / D2 / D4 | outer | unknown | rest |")
    print("|---" * 9 + "|")
    for label, p, n, dt, lag, bins in CASES:
        count = "default" if bins is None else bins if np.isscalar(bins) else len(bins) - 1
        row = (label, f"{n:,}", dt, lag, count, *coverage(p, n, dt, lag, bins, seeds))
        print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
