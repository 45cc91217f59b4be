"""Finds the highest maximum of the likelihood: where to climb from, and when to try again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from kmtoolkit._fit.family import Family
from kmtoolkit._fit.optimise import Ascent, Summit
from kmtoolkit._fit.scaling import Gauge
from kmtoolkit._fit.start import fallbacks, starts
from kmtoolkit._likelihood.density import FINAL
from kmtoolkit._likelihood.loglik import Likelihood
from kmtoolkit._likelihood.observations import Observations
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

type Trial = tuple[Floats, Likelihood]

# The gain still expected by a climb that could find no step uphill.
STALLED = 1e-3


class Search:
    """The search for one family on one series."""

    def __init__(self, family: Family, observations: Observations) -> None:
        self._family, self._observations = family, observations
        self._data = observations.reduced.off_walls(family.walls)
        self._seen = self._data[self._data.weights > 0]
        self._gauge = Gauge(self._seen, family.walls)
        self._ascent = Ascent(family, self._data, self._gauge)

    def run(self) -> tuple[Summit, Likelihood]:
        """The maximum with its observed information, and the full data's likelihood there."""
        summit = self._highest()
        full = self._observations.full.off_walls(self._family.walls)
        reduced = len(full) > len(self._data)
        if reduced and not self._ascent.spent and self._blurred(summit.frame.theta):
            self._data, self._ascent = full, Ascent(self._family, full, self._gauge)
            summit = self._highest(summit.frame.theta)
        if summit.converged and summit.likelihood.error * np.sqrt(full.count) > 0.01:
            # The quick density's error could move the values by part of a standard error.
            theta = summit.frame.theta
            finer = Likelihood(self._family.dynamics(theta), self._data, FINAL)
            if finer.error < summit.likelihood.error / 3:
                summit = self._ascent.climb(theta, finer)
        curvature = self._ascent.observed(summit.frame, summit.likelihood, summit.curvature)
        summit = replace(summit, curvature=curvature)
        final = Likelihood(self._family.dynamics(summit.frame.theta), full, FINAL)
        # A difference of the square root of the count could move the values by a standard error.
        moved = abs(final.loglik - summit.likelihood.loglik) / np.sqrt(full.count)
        if moved > 0.01 and np.isfinite(final.loglik) and summit.gain < 1 and summit.frame.size:
            return self._ascent.polish(summit, final)
        return summit, final

    def _blurred(self, theta: Floats) -> bool:
        """Whether the coefficients have features that are narrower than the reduction's cells."""
        low, high = np.quantile(self._gauge.points, [0.1, 0.9])
        points = np.linspace(low, high, 80)
        table = np.vstack(
            [self._family.shape(theta, points), self._family.jacobian(theta, points).T]
        )
        rows = table.reshape(-1, len(points))
        return bool((np.abs(np.diff(rows, 4)).max(axis=1) > 0.3 * np.abs(rows).max(axis=1)).any())

    def _highest(self, *known: Floats) -> Summit:
        trials = self._ranked([*known, *starts(self._family, self._seen, self._gauge)])
        trials = trials or self._ranked(fallbacks(self._family, self._gauge))
        if not trials:
            extent = self._data.extent
            raise InputError(
                f"No parameter values were found at which {self._family.process.name!r} has noise "
                f"(D2 > 0) and a density over the data's range, {extent.low:g} to {extent.high:g}. "
                "Choose another process, or check any fixed values."
            )
        summit = self._explore(trials[0])
        # A climb that stalls, and does not settle, may be on a false summit.
        if summit.gain > STALLED:
            for trial in (
                self._ranked(islice(fallbacks(self._family, self._gauge), 1)) + trials[1:2]
            ):
                if summit.gain > STALLED and not self._ascent.spent:
                    summit = _higher(summit, self._explore(trial))
        return summit

    def _ranked(self, thetas: Iterable[Floats]) -> list[Trial]:
        """Those that give the data a likelihood, best first."""
        allowed = filter(self._family.allows, thetas)
        trials = [(t, Likelihood(self._family.dynamics(t), self._data)) for t in allowed]
        return sorted((trial for trial in trials if np.isfinite(_height(trial))), key=_height)[::-1]

    def _explore(self, trial: Trial) -> Summit:
        """Climb, and climb again if the summit was only a flat with higher ground beyond."""
        summit = self._ascent.climb(*trial)
        top = summit.likelihood.loglik
        found = [trial for path in _ways_out(summit) for trial in self._walk(path, top)]
        if found and _height(best := max(found, key=_height)) > top + 0.05:
            return self._ascent.climb(*best)
        if summit.frame.size < len(self._family.free):
            # From the far rim of the flat, the other parameters can move as well.
            for rim in [trial for trial in found if _height(trial) > top - 2][-1:]:
                return _higher(summit, self._ascent.climb(*rim))
        return summit

    def _walk(self, path: Iterable[Floats], top: float) -> Iterator[Trial]:
        """The points of a path, until it has clearly fallen away."""
        for theta in path:
            trials = self._ranked([theta])
            if not trials or _height(trials[0]) < top - 5:
                return
            top = max(top, _height(trials[0]))
            yield trials[0]


def _height(trial: Trial) -> float:
    return trial[1].loglik


def _higher(*summits: Summit) -> Summit:
    return max(summits, key=lambda summit: summit.likelihood.loglik + summit.converged / 10)


def _ways_out(summit: Summit) -> Iterator[Iterable[Floats]]:
    """Paths off the two kinds of flat on which a climb can end."""
    frame = summit.frame
    # Every process that is fast enough forgets its start alike.
    if frame.size and frame.scaling(1, 1)[1] < 0.5:
        yield map(frame.slowed, 2.5 ** np.arange(1, 30))
    # A width or an exponent loses its effect when it is far too large or small.
    sizes, axes = np.linalg.eigh(summit.information)
    errors = np.linalg.norm(frame.basis @ axes / np.sqrt(np.maximum(sizes, 1e-12)), axis=1)
    for i, value in enumerate(frame.theta):
        vague = frame.size < len(frame.theta) or errors[i] > abs(value) / 3
        if vague and i not in frame.family.linear:
            yield from (frame.along(i, factor) for factor in (2.0, 0.5))
