"""Finds which of many candidates can win a comparison, and fits only those in full.

Every candidate is first fitted roughly, with the readings taken as exact. The leader is then fitted
in full. If that shows a sensor, the rough figures are not to be trusted, and each rival is tried
through the sensor on a part of the record instead.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from kmtoolkit._fit.family import Family
from kmtoolkit._fit.least_squares import LeastSquares
from kmtoolkit._fit.optimise import FisherScoring, Maximum
from kmtoolkit._fit.recording import Recording
from kmtoolkit._fit.residuals import transition_predictions
from kmtoolkit._fit.result import Fit
from kmtoolkit._fit.search import ROUGH_TOLERANCE, rough_maximum
from kmtoolkit._fit.sensor import FilterObjective
from kmtoolkit._fit.stages import fit_family
from kmtoolkit._fit.start import MARGIN
from kmtoolkit._fit.suitability import inside_domain, require_suitable
from kmtoolkit._process import Process
from kmtoolkit._support.errors import KMError

# So few candidates were each chosen for a reason, and are all fitted in full at once.
_FEW = 4
# A candidate this far behind in its rough BIC cannot tie with the best: a clear lead, and a little.
OUT_OF_REACH = 8.0
# A sensor that changes the leader's log-likelihood by less than this does not change the ranking.
_FAINT_SENSOR = 8.0
# Rivals are tried on so many readings. A better model falls this far behind there less than once in
# a hundred and fifty times.
_TRIAL_READINGS, _BEHIND_BY_CHANCE = 6000, 5.0
# On the whole record, a gain of up to this much is taken on trust.
_LAST_GAIN = 3.0
# The shares of steps with a jump, and how much wider those are, that are looked for.
_JUMP_SHARES, _JUMP_WIDTHS = np.geomspace(1e-5, 0.5, 11), (1.3, 2.0, 4.0)


@dataclass(frozen=True)
class Outranked:
    """A candidate that cannot win. `behind` is its rough distance from the best in BIC, or NaN."""

    process: Process
    behind: float
    reason: str


class Contest:
    """Candidates on one recording, sorted into `fits`, the `outranked` and the `excluded`."""

    def __init__(self, recording: Recording, progress: Callable[[str], object]) -> None:
        self._recording, self._progress = recording, progress
        self.fits: list[Fit] = []
        self.excluded: dict[str, str] = {}
        self._rough: dict[str, Maximum] = {}
        self._bics: dict[Process, float] = {}

    @property
    def outranked(self) -> dict[str, Outranked]:
        found = []
        for process, bic in self._bics.items():
            reason = "A rough fit leaves it clearly behind the best."
            if np.isnan(bic):
                reason = "The best candidate leaves no large steps for jumps to explain."
            found.append(Outranked(process, bic - self.fits[0].bic, reason))
        found.sort(key=lambda one: np.nan_to_num(one.behind, nan=np.inf))
        return {one.process.name: one for one in found}

    def _finish(self, process: Process) -> None:
        """Fit one candidate in full."""
        self._progress(process.name)
        try:
            self.fits.append(fit_family(Family(process), self._recording))
        except KMError as error:
            self.excluded[process.name] = str(error)
        self.fits.sort(key=lambda fit: fit.bic)

    def run(self, processes: Sequence[Process]) -> None:
        """Sort all the candidates. Those with jumps are fitted only if they are called for."""
        smooth = sorted((p for p in processes if not p.jumps), key=lambda p: len(p.parameters))
        jumping = [p for p in processes if p.jumps]
        with np.errstate(all="ignore"):
            if len(processes) <= _FEW and (not jumping or self._recording.series.sensor.exact):
                for process in smooth:
                    self._finish(process)
            else:
                for process in smooth:
                    self._fit_roughly(process)
                ranked = sorted(smooth, key=self._rough_bic)
                if ranked and (leader := self._ahead_of(ranked[0], jumping)):
                    jumping.remove(leader)
                    self._finish(leader)
                for process in ranked:
                    self._consider(process)
            for process in jumping:
                if self.fits and not self._leaves_room_for_jumps(self.fits[0]):
                    self._bics[process] = np.nan
                else:
                    self._consider(process)

    def _ahead_of(self, smooth: Process, jumping: list[Process]) -> Process | None:
        """A process with jumps that leads. It spares the others their slow fits to its jumps."""
        if smooth.name not in self._rough or not self._large_steps(self._rough[smooth.name]):
            return None
        for process in jumping:
            self._fit_roughly(process)
        leader = min([smooth, *jumping], key=self._rough_bic)
        return leader if leader.jumps else None

    def _fit_roughly(self, process: Process) -> None:
        self._progress(process.name)
        family, observations = self._recording.prepared(Family(process))
        rival = max((top.loglik for top in self._rough.values()), default=-np.inf)
        try:
            require_suitable(family, observations)
            # Readings outside the domain have no exact likelihood, and angles need folding.
            plain = inside_domain(family, observations) is observations and not family.period()
            if plain and (top := rough_maximum(family, observations, rival)):
                self._rough[process.name] = top
        except KMError as error:
            self.excluded[process.name] = str(error)

    def _rough_bic(self, process: Process | Fit) -> float:
        if not (top := self._rough.get(process.name)):
            return np.inf
        return len(top.theta) * np.log(self._recording.observations.count) - 2 * top.loglik

    def _consider(self, process: Process) -> None:
        if process.name in self.excluded:
            return
        behind = self._behind(process, self.fits[0]) if self.fits else 0.0
        if behind > OUT_OF_REACH:
            self._bics[process] = self.fits[0].bic + behind
        else:
            self._finish(process)

    def _behind(self, process: Process, best: Fit) -> float:
        """How far the process is sure to stay behind the best in BIC, or 0 if that is not known."""
        if {process.name, best.name} <= self._rough.keys():
            faint = abs(best.loglik - self._rough[best.name].loglik) < _FAINT_SENSOR
            if faint or not isinstance(best._uncertainty.objective, FilterObjective):
                return self._rough_bic(process) - self._rough_bic(best)
        return self._behind_through_sensor(process, best)

    def _behind_through_sensor(self, process: Process, best: Fit) -> float:
        theirs, about = best._uncertainty.objective, best._uncertainty.coordinates
        if process.jumps or not isinstance(theirs, FilterObjective):
            return 0.0
        family, _ = self._recording.prepared(Family(process))
        own = FilterObjective.of(family, theirs.sensors, theirs.readings)
        scale, rough = about.scale, self._rough.get(process.name)
        sensor = about.theta[len(about.theta) - len(own.family.extras) :]
        # It starts from the curves and the sensor of the best, if it can come near them.
        inside = (scale.points > family.walls[0]) & (scale.points < family.walls[1])
        curves, weights = about.curves[:2, inside], about.weights[:2, inside]
        alike = LeastSquares(family, scale.points[inside], curves, weights, scale.extremes)
        if not rough and len(family.linear) < len(family.free):
            return 0.0
        starts = [alike.approach(rough.theta if rough else family.defaults, MARGIN / 10, rounds=5)]
        starts += [rough.theta] if rough else []
        thetas = filter(own.family.allows, (np.append(start, sensor) for start in starts))
        trial = own.shortened(_TRIAL_READINGS)
        here = max(map(trial, thetas), key=lambda start: start.loglik, default=None)
        if here is None or not np.isfinite(here.loglik):
            return 0.0
        rival = theirs.shortened(_TRIAL_READINGS)(about.theta).loglik
        top = FisherScoring(own.family, trial, scale).climb(here, ROUGH_TOLERANCE, rival)
        share, loss = len(trial.readings) / len(own.readings), rival - top.loglik - top.gain
        if share < 1 and loss < _BEHIND_BY_CHANCE:
            # Its start is often the best itself, and one look at the slope is then enough.
            here = max(own(here.theta), own(top.theta), key=lambda start: start.loglik)
            top = FisherScoring(own.family, own, scale).climb(here, _LAST_GAIN, best.loglik)
            share, loss = 1.0, best.loglik - top.loglik - top.gain
        return 2 * loss / share + (len(top.theta) - len(about.theta)) * np.log(best.count)

    def _leaves_room_for_jumps(self, best: Fit) -> bool:
        if not (best.rejected or best.name in self._rough):
            self._fit_roughly(best.process)
        if best.rejected or best.process.jumps or best.name not in self._rough:
            return True
        return self._large_steps(self._rough[best.name])

    def _large_steps(self, top: Maximum) -> bool:
        """Whether a share of wider steps would gain half of what two parameters cost in BIC."""
        steps = self._recording.observations.reduced
        # The reduced data keep every rare step, which the tests of a long record do not.
        predictions = transition_predictions(
            top.family.dynamics(top.theta), steps, top.family.walls
        )
        squares = ndtri(np.clip(predictions.uniform, 1e-16, 1 - 1e-16)) ** 2
        gains = []
        for width in _JUMP_WIDTHS:
            shares = _JUMP_SHARES[:, None]
            narrow = 1 / (1 - shares + shares * width**2)  # So that the variance stays 1.
            parts = [(1 - shares, narrow), (shares, narrow * width**2)]
            odds = sum(w * np.exp(squares * (1 - 1 / v) / 2) / np.sqrt(v) for w, v in parts)
            gains.append(np.log(odds) @ steps.weights)
        return not np.max(gains) < np.log(steps.count) / 2
