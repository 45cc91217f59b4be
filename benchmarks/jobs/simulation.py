"""Paths of the cubic: by Euler's scheme at one step for everyone, and by our default scheme."""

from functools import cache, partial

import numpy as np
import sympy as sp

import kmtoolkit as km
from jobs import Job, Trial, nudged

STEP, KEPT, START, TAU = 0.01, 100, 0.3, 5.0


def _process(round_):
    return km.process("cubic", a=-0.1, b=1, C=nudged(0.1, round_))


def _error(p):
    """Of the mean square over all samples but the first 20, against the steady state's."""
    return lambda x: abs(np.mean(np.square(x)[..., 20:]) / km.stationary(p).moment(2) - 1)


def ours(paths, samples, round_):
    p = _process(round_)
    options = {"paths": paths, "x0": START, "step": STEP, "scheme": "euler", "rng": round_}
    return Trial(lambda: km.simulate(p, samples, KEPT * STEP, **options).values, _error(p))


@cache
def _diffrax(samples):
    """Its fastest form: no stored Brownian path, no adjoint, and one compilation."""
    import diffrax
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    times = np.arange(samples) * KEPT * STEP

    def path(key, a, b, noise):
        terms = diffrax.MultiTerm(
            diffrax.ODETerm(lambda t, x, _: -a * x - b * x**3),
            diffrax.ControlTerm(
                lambda t, x, _: jnp.sqrt(2 * noise), diffrax.UnsafeBrownianPath((), key)
            ),
        )
        options = {"saveat": diffrax.SaveAt(ts=times), "adjoint": diffrax.ForwardMode()}
        return diffrax.diffeqsolve(
            terms, diffrax.Euler(), 0, times[-1], STEP, START, max_steps=None, **options
        ).ys

    return jax.jit(path), jax.jit(jax.vmap(path, (0, None, None, None)))


def peer(paths, samples, round_):
    import jax

    p = _process(round_)

    def run():
        one, many = _diffrax(samples)
        keys = jax.random.split(jax.random.key(round_), paths)
        values = map(float, p.parameters.values())
        return np.asarray(one(keys[0], *values) if paths == 1 else many(keys, *values))

    return Trial(run, _error(p))


def normals(count, round_):
    room = np.ones(count)
    return Trial(lambda: np.random.default_rng(round_).standard_normal(out=room))


def _bias(p, values):
    """Of D~2 at TAU, averaged over the steady state."""
    steady = km.stationary(p)
    return (
        np.mean(np.diff(values) ** 2) / (2 * steady.std**2 * (1 - steady.autocorrelation(TAU))) - 1
    )


@cache
def _step_for_a_thousandth():
    """Euler's bias is in proportion to its step, so a long step shows it above the noise."""
    p, long = km.process("cubic"), 0.2
    run = km.simulate(p, 10**6, TAU, paths=20, scheme="euler", step=long, rng=0)
    return long * 1e-3 / abs(_bias(p, run.values))


def at_equal_bias(euler, round_):
    p = km.process("cubic", C=nudged(0.0025, round_))
    options = {"scheme": "euler", "step": _step_for_a_thousandth()} if euler else {}
    return Trial(
        lambda: km.simulate(p, 10**6, TAU, rng=round_, **options).values,
        lambda values: abs(_bias(p, values)),
    )


x, noise = km.x, sp.Symbol("noise", real=True)
HALF_LINE = sp.Interval(0, sp.oo)
# Drift, diffusion and domain. Each relaxes in about one unit of time.
HARD = {
    "a reflecting wall": (-1, noise, HALF_LINE),
    "a wall where D2 = sqrt(x)": (0.5 - x, noise * sp.sqrt(x), HALF_LINE),
    "a jump in D2": (-x, sp.Piecewise((noise / 10, x < 0), (noise, True)), sp.S.Reals),
}


def hard(name, round_):
    drift, diffusion, domain = HARD[name]
    p = km.Process(name, drift, diffusion, {noise: nudged(0.5, round_)}, domain=domain)
    return Trial(lambda: km.simulate(p, 10**6, 1, rng=round_).values, _error(p))


JOBS = [
    Job(
        "simulate: Euler, one path of 2e6 steps",
        {
            "kmtoolkit": partial(ours, 1, 20_001),
            "diffrax": partial(peer, 1, 20_001),
            "NumPy's normals alone": partial(normals, 2_000_000),
        },
        100,
    ),
    Job(
        "simulate: Euler, 1,000 paths of 5e4 steps",
        {"kmtoolkit": partial(ours, 1000, 501), "diffrax": partial(peer, 1000, 501)},
        8,
    ),
    Job(
        "simulate: 1e6 samples, bias under 0.1%",
        {"kmtoolkit": partial(at_equal_bias, False), "our Euler": partial(at_equal_bias, True)},
        10,
    ),
    *(
        Job(
            f"simulate: 1e6 samples, {name}",
            {"kmtoolkit": partial(hard, name), "the cubic": partial(at_equal_bias, False)},
            1 / 10,
        )
        for name in HARD
    ),
]
