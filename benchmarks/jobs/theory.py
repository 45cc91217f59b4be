"""Finite-time coefficients of orders 1 to 4. The error is the largest, over an order's largest."""

import math

import numpy as np
from scipy.integrate import quad
from scipy.linalg import expm

import kmtoolkit as km
from jobs import Job, Trial, nudged

ORDERS, TAU, EDGE = (1, 2, 3, 4), 5.0, 0.8
CELLS = np.linspace(-EDGE, EDGE, 800)
STARTS = np.arange(200, 600, 2)


def _cubic(round_):
    return km.process("cubic", a=-0.1, b=1, C=nudged(0.0025, round_))


def _from_kernel(kernel, ends, starts):
    jumps = ends - starts[:, None]
    return {k: (kernel * jumps**k).sum(axis=1) / (math.factorial(k) * TAU) for k in ORDERS}


def _collocated(p, starts, size=160):
    """The truth for both contenders, by a third method: Chebyshev collocation."""
    chebyshev = np.polynomial.chebyshev
    nodes = chebyshev.chebpts2(size)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, size - 1))
    slope = chebyshev.chebvander(nodes, size - 2) @ chebyshev.chebder(to_series) / EDGE
    x = EDGE * nodes
    # The flow points inwards at both ends, where paths never arrive: the noise is dropped there.
    noise = np.pad(p.D2(x[1:-1]), 1)
    generator = p.D1(x)[:, None] * slope + noise[:, None] * (slope @ slope)
    kernel = chebyshev.chebvander(starts / EDGE, size - 1) @ to_series @ expm(TAU * generator)
    return _from_kernel(kernel, x, starts)


def _worst(found, truth):
    return max(np.abs(found[k] - truth[k]).max() / np.abs(truth[k]).max() for k in ORDERS)


def ours(round_):
    p, x0 = _cubic(round_), CELLS[STARTS]
    return Trial(
        lambda: km.coefficients(p, x0, TAU, orders=ORDERS), lambda c: _worst(c, _collocated(p, x0))
    )


def dense(round_):
    p, x0, width = _cubic(round_), CELLS[STARTS], CELLS[1] - CELLS[0]
    spread, push = p.D2(CELLS) / width**2, p.D1(CELLS) / (2 * width)
    generator = np.diag((spread + push)[:-1], 1) + np.diag((spread - push)[1:], -1)
    generator -= np.diag(generator.sum(axis=1))
    return Trial(
        lambda: expm(TAU * generator),
        lambda kernel: _worst(_from_kernel(kernel[STARTS], CELLS, x0), _collocated(p, x0)),
    )


def linear(round_):
    p, x0 = km.process("feller", B=nudged(0.25, round_)), np.linspace(1, 30, 1000)
    return Trial(
        lambda: km.coefficients(p, x0, TAU, orders=ORDERS),
        lambda c: _worst(c, km.coefficients(p, x0, TAU, orders=ORDERS, method="numerical")),
    )


def _crossing_by_quadrature(noise):
    def outer(y):
        def inner(z):
            return math.exp(((y * y - 1) ** 2 - (z * z - 1) ** 2) / (4 * noise))

        return quad(inner, -3, y, epsabs=0, points=[-1])[0]

    return quad(outer, -1, 1, epsabs=0)[0] / noise


def passage(round_):
    noise = nudged(0.25 / 30, round_)
    p = km.process("cubic", a=-1, b=1, C=noise)
    return Trial(
        lambda: km.passage_time(p, -1, 1), lambda t: abs(t / _crossing_by_quadrature(noise) - 1)
    )


def nested_quadrature(round_):
    return Trial(lambda: _crossing_by_quadrature(nudged(0.25 / 30, round_)))


JOBS = [
    Job(
        "passage_time: a barrier of 30 C", {"kmtoolkit": passage, "nested quad": nested_quadrature}
    ),
    Job("coefficients: cubic, 200 points", {"kmtoolkit": ours, "expm of 800 cells": dense}, 10),
    Job("coefficients: feller, 1,000 points", {"kmtoolkit": linear}),
]
