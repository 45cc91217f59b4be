"""Rough drifts and diffusions from the data alone, for a search to start from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from kmtoolkit._likelihood.transitions import Transitions, bins_of
from kmtoolkit._support.checks import Floats

# A bin needs this many transitions to give a slope or a variance.
_FILLED = 8
# The share of a deviation that is taken to be lost in one step, at least and at most. At 0 and at 1
# the correction for the interval would have no value.
_DECAY = (1e-9, 0.9)


class Pilot(NamedTuple):
    """A drift and diffusion at some points, with each point's share of the data and of the time."""

    points: Floats
    drift: Floats
    diffusion: Floats
    shares: Floats
    time: Floats


def pilots(data: Transitions) -> Iterator[Pilot]:
    """Two estimates that fail on different data."""
    yield _binned(data)
    if len((ranked := _ranked(data)).points):
        yield ranked


def _binned(data: Transitions) -> Pilot:
    """Binned coefficients, corrected for tau as if the drift were linear."""
    steps, w, tau = data.x1 - data.x0, data.weights, data.tau
    bins = bins_of(data.x0, w)
    counts, time = (np.bincount(bins, terms).astype(float) for terms in (w, w * tau))
    points = np.bincount(bins, w * tau * (data.x0 - data.extent.centre)) / time + data.extent.centre
    drift = np.bincount(bins, w * steps) / time
    offset, rest = data.x0 - points[bins], steps - tau * drift[bins]
    slopes = np.bincount(bins, w * offset * rest) / (
        np.bincount(bins, w * tau * offset**2) + 1e-300
    )
    rest -= tau * offset * np.where(np.bincount(bins) >= _FILLED, slopes, 0)[bins]
    # Neighbours lend a little, since one bin that is low by chance would get a huge weight.
    squares, exposure = (
        np.convolve(sums, [0.1, 1, 0.1])[1:-1] for sums in (np.bincount(bins, w * rest**2), time)
    )
    diffusion = squares / (2 * exposure)
    rich = (np.bincount(bins) >= _FILLED) & (diffusion > 1e-12 * diffusion.max())
    if rich.any():
        diffusion = np.interp(points, points[rich], diffusion[rich])
    else:
        diffusion[:] = w @ steps**2 / (2 * time.sum())

    centred = data.x0 - np.average(data.x0, weights=w)
    decay = np.clip(np.nan_to_num(-(w * centred) @ steps / (w @ centred**2)), *_DECAY)
    drift *= -np.log1p(-decay) / decay
    diffusion *= -2 * np.log1p(-decay) / (decay * (2 - decay))
    return Pilot(points, _smoothed(points, drift, time), diffusion, counts / data.count, time)


def _smoothed(points: Floats, values: Floats, weights: Floats) -> Floats:
    """Local straight lines through a few bins, so that noise is not taken for a sharp step."""
    if len(points) < 8:
        return values
    index = np.arange(len(points))
    near = weights * np.exp(-(((index - index[:, None]) * 12 / len(points)) ** 2) / 2)
    near /= near.sum(axis=1, keepdims=True)
    offsets = points - (near @ points)[:, None]
    slopes = (near * offsets) @ values / (near * offsets**2).sum(axis=1)
    return near @ values + slopes * np.diag(offsets)


def _ranked(data: Transitions) -> Pilot:
    """The diffusion whose normal scores are an Ornstein-Uhlenbeck process.

    It rests on ranks, so neither heavy tails nor a pile-up at a wall can mislead it.
    """
    width = 0.5 if data.count > 300 else 0.8
    scores = width * np.arange(-5, 6)
    scores = scores[ndtr(-np.abs(scores)) * data.count >= 0.4]
    values, weights = np.append(data.x0, data.x1), np.tile(data.weights, 2)
    levels = np.quantile(values, ndtr(scores), weights=weights, method="inverted_cdf")
    start, end = np.split(np.interp(values, levels, scores), 2)
    decay = np.clip(np.average((end - start) ** 2, weights=data.weights) / 2, *_DECAY)
    rate = -np.log1p(-decay) / np.average(data.tau, weights=data.weights)
    down, up, middle = np.diff(levels)[:-1], np.diff(levels)[1:], scores[1:-1]
    drift = rate * ((up - down) / width**2 - middle * (up + down) / (2 * width))
    diffusion = rate * up * down / width**2
    kept = diffusion > 0
    shares = np.exp(-(middle[kept] ** 2) / 2)
    return Pilot(levels[1:-1][kept], drift[kept], diffusion[kept], shares / shares.sum(), shares)
