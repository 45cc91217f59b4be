"""Says what a series does, in its own units."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from kmtoolkit._analyse.analysis import Results
from kmtoolkit._analyse.models import is_linear
from kmtoolkit._analyse.shift import average, measured
from kmtoolkit._analyse.words import Answer, Labels
from kmtoolkit._diagnose.words import moment, named_parts
from kmtoolkit._fit.derive import Derived
from kmtoolkit._fit.result import Fit
from kmtoolkit._process import Process
from kmtoolkit._support.errors import KMError
from kmtoolkit._support.wording import listed
from kmtoolkit._theory.passage import passage_time
from kmtoolkit._theory.stationary import stationary

# Under a lower barrier, in units of the noise, two wells look like one broad one.
_LEAST_BARRIER = 0.3
# The noise is said to depend on the value if the kicks differ by this factor across the readings.
_NOTABLE_RATIO = 1.25


class Behaviour:
    """The `sentences` that describe a series, the first a headline, and the `answers` in them."""

    def __init__(self, results: Results) -> None:
        self.results, self.labels = results, Labels.of(results.series)
        self.answers: list[Answer] = []
        self.low, self.middle, self.high = np.nanquantile(
            results.fluctuations.flat, [0.05, 0.5, 0.95]
        )
        baseline, fit = results.baseline, results.fit
        self.course = listed(named_parts(results.series, baseline.form)) if baseline else ""
        motion: list[str] = []
        if fit:
            with suppress(KMError):
                motion = self._walk(fit) if results.wanders else self._settled(fit)
        self.shows_motion = bool(motion) or (results.wanders and results.diagnosis.recoverable)
        headline, *rest = motion or self._scatter()
        self.sentences = [headline, *self._changes(), *rest]
        if fit:
            self.sentences += [*self._jumps(fit), *self._noise(fit)]

    @property
    def _subject(self) -> str:
        name = self.labels.name
        return f"Apart from {self.course}, {name.replace('The ', 'the ')}" if self.course else name

    def _say(self, what: str, quantity: Derived, unit: str | None = None) -> Answer:
        self.answers.append(Answer(what, quantity, self.labels.unit if unit is None else unit))
        return self.answers[-1]

    def _level(self, fit: Fit, function: Callable[[Process], float]) -> Derived:
        """A level of the process, on the scale of the readings."""
        q, baseline = fit.derive(function), fit.baseline
        if baseline and baseline.level_error:
            return measured(
                q.value + baseline.level, float(np.hypot(q.error, baseline.level_error))
            )
        return q

    def _settled(self, fit: Fit) -> list[str]:
        """One usual level and the time to return to it, or several and the time between hops."""
        name, linear = self.labels.name, is_linear(fit.process)
        if not linear and self._has_two_wells(fit):
            return self._switching(fit)
        level = self._level(fit, _resting_level if linear else lambda p: stationary(p).mean)
        time = fit.derive(_return_time if linear else lambda p: stationary(p).relaxation_time)
        if not (level.known and time.known and 0 < time.value < np.inf):
            return []
        usual = self._say("Usual level", level)
        back = self._say("Return time", time, self.labels.time_units)
        return [
            f"{name} follows {self.course} around an average of {usual}, and returns to that "
            f"course in about {back}."
            if self.course
            else f"{name} returns to {usual} in about {back}.",
            "Chance keeps pushing the series away, and it is pulled back. The return time is how "
            "long two thirds of a departure take to fade, on average.",
            self._spread(),
        ]

    def _has_two_wells(self, fit: Fit) -> bool:
        steady = stationary(fit.process)
        wells, margin = steady.wells, (self.high - self.low) / 2
        seen = (wells > self.low - margin) & (wells < self.high + margin)
        if len(wells) != 2 or not seen.all():
            return False
        barrier = steady.potential(steady.barriers[0]) - steady.potential(wells).max()
        return bool(barrier > _LEAST_BARRIER)

    def _switching(self, fit: Fit) -> list[str]:
        def well(i: int) -> Callable[[Process], float]:
            return lambda p: stationary(p).wells[i]

        def stay(i: int) -> Callable[[Process], float]:
            return lambda p: passage_time(p, well(i)(p), well(-1 - i)(p))

        lower = self._say("Lower level", self._level(fit, well(0)))
        upper = self._say("Upper level", self._level(fit, well(-1)))
        said = [f"{self._subject} switches between two levels, {lower} and {upper}."]
        unit = self.labels.time_units
        if fit.process.jumps:
            time = fit.derive(lambda p: 2 * stationary(p).relaxation_time)
            stays = f"about {self._say('Typical stay at one level', time, unit)} at each"
        elif (up := fit.derive(stay(0))).known:
            below = self._say("Average stay at the lower level", up, unit)
            above = self._say("Average stay at the upper level", fit.derive(stay(-1)), unit)
            stays = f"{below} at the lower level, and {above} at the upper one"
        else:
            return [*said, "How long it stays at each cannot be known from these readings."]
        return [*said, f"On average it stays {stays}. The switches come at random, with no rhythm."]

    def _walk(self, fit: Fit) -> list[str]:
        tau, labels = self.results.diagnosis.tau, self.labels
        step = fit.derive(lambda p: np.sqrt(2 * tau * p._as_diffusion.D2(self.middle)))
        said = self._wandering(step)
        push = fit.derive(lambda p: p.D1(self.middle))
        if self.results.candidates is None and push.known and np.prod(push.interval) > 0:
            unit = f"{labels.unit} per {labels.time_unit}".strip()
            said.append(f"On average it changes by {self._say('Average change', push, unit)}.")
        return said

    def _wandering(self, step: Derived) -> list[str]:
        span = self.labels.span(self.results.diagnosis.tau)
        size = self._say(f"Typical change in {span}", step)
        return [
            f"{self._subject} wanders like a random walk, by typically {size} in {span}.",
            "It shows no clear return to any usual level, so no such level and no return time can "
            "be given. Its changes add up: in 100 times as long, it moves about 10 times as far.",
        ]

    def _scatter(self) -> list[str]:
        """What can be said with no model of the motion."""
        results, name = self.results, self.labels.name
        if results.wanders and results.diagnosis.recoverable:
            steps = np.subtract(*results.fluctuations.transitions()[1::-1])
            square = average(steps**2)
            size = measured(np.sqrt(square.value), square.error / (2 * np.sqrt(square.value)))
            return self._wandering(size)
        level = self._say("Average", average(results.fluctuations.flat))
        moves = f"follows {self.course} around" if self.course else "scatters around"
        memory = {
            "independent": ", and no reading says anything about the next.",
            "too few": ", and the readings are too few to tell how it moves.",
        }.get(results.diagnosis.regime, ".")
        return [
            f"{name} {moves} {level}{memory}",
            "How fast it moves or returns cannot be known from these readings.",
            self._spread(),
        ]

    def _spread(self) -> str:
        width, rough = self.high - self.low, self.labels.rough
        if self.course:
            return f"Nine readings in ten lie within {rough(width / 2)} of that course."
        which = "Before its shift, nine" if self.results.shift else "Nine"
        ends = (rough(end, width / 4) for end in (self.low, self.high))
        return f"{which} readings in ten lie between {' and '.join(ends)}."

    def _changes(self) -> list[str]:
        said, baseline, series = [], self.results.baseline, self.results.series
        if shift := self.results.shift:
            size = self._say("Shift of level", shift.size)
            said.append(
                f"At {moment(series, shift.place)} its level shifts for good, by {size}. The other "
                "levels given here are those before the shift."
            )
        if baseline:
            names = named_parts(series, baseline.form)
            for name, pair in zip(names, baseline.parts().values(), strict=False):
                name = name.removeprefix("a ")
                if "trend" in name:
                    rise = self._say("Trend, from first reading to last", measured(*pair))
                    said.append(f"The {name} adds {rise} from the first reading to the last.")
                else:
                    height = self._say(f"Height of the {name}", measured(*pair))
                    said.append(f"The {name} is {height} high, from its trough to its peak.")
        return said

    def _jumps(self, fit: Fit) -> list[str]:
        if not fit.process.jumps:
            return []
        wait = fit.derive(lambda p: 1 / p.jump_law(self.middle)[0])
        size = fit.derive(lambda p: np.hypot(*p.jump_law(self.middle)[1:]))
        if not (wait.known and size.known):
            return ["It also makes sudden jumps, whose number and size these readings cannot tell."]
        return [
            "It also makes sudden jumps at random times: on average one every "
            f"{self._say('Time between jumps', wait, self.labels.time_units)}, with a typical size "
            f"of {self._say('Size of a jump', size)}."
        ]

    def _noise(self, fit: Fit) -> list[str]:
        ends = np.clip([self.low, self.high], *fit.process.bounds)
        low, high = np.sqrt(np.abs(fit.process.D2(ends)))
        if not 0 < _NOTABLE_RATIO * min(low, high) < max(low, high):
            return []
        rough, calm = ("high", "low") if high > low else ("low", "high")
        return [
            f"It is more restless when {rough}: its random changes are then about "
            f"{max(low, high) / min(low, high):.2g} times as large as when it is {calm}."
        ]


def _return_time(p: Process) -> float:
    slope = float(p._as_diffusion.D1(_inside(p), 1))
    return -1 / slope if slope < 0 else np.inf


def _resting_level(p: Process) -> float:
    """Where a linear drift is zero."""
    return _inside(p) + _return_time(p) * float(p._as_diffusion.D1(_inside(p)))


def _inside(p: Process) -> float:
    return float(np.clip(0, *p.bounds))
