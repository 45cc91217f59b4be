"""Ranks processes on one series."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax
lazy import pandas as pd

from kmtoolkit import _registry
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.recording import Recording
from kmtoolkit._fit.result import Fit
from kmtoolkit._fit.screen import Contest, Outranked
from kmtoolkit._fit.stages import fit_family
from kmtoolkit._process import Process
from kmtoolkit._series import Baseline, Series
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError, KMError, NotAvailable, UnknownName
from kmtoolkit._support.progress import steps
from kmtoolkit._support.wording import listed

# A lead of 6 in BIC is odds of 20 to 1.
CLEAR_LEAD = 6.0


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Displayed, Sequence[Fit]):
    """Fits to one series, lowest BIC first. Index it by rank or by name.

    Of many candidates, only those that can win are fitted in full at once. The others are fitted
    when they are asked for: by name, by a loop over all, or by `to_frame` or `weights`.

    Attributes
    ----------
    contenders
        The fits that were made at once, lowest BIC first. All that tie with the best are here.
    outranked
        The candidates that cannot win, by name. Each has its ``process``, the ``reason``, and how
        far it is ``behind`` in BIC, roughly.
    excluded
        Why each candidate that cannot hold the data was left out, by name.
    """

    contenders: tuple[Fit, ...]
    outranked: Mapping[str, Outranked]
    excluded: Mapping[str, str]
    _recording: Recording
    _later: dict[str, Fit] = field(default_factory=dict, init=False)

    @cached_property
    def fits(self) -> tuple[Fit, ...]:
        """Every fit, lowest BIC first."""
        later = []
        for name in self.outranked:
            with suppress(KMError):
                later.append(self[name])
        return tuple(sorted([*self.contenders, *later], key=lambda fit: fit.bic))

    def __len__(self) -> int:
        return len(self.contenders) + len(self.outranked)

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.best if key == 0 and self.contenders else self.fits[key]
        name = next((p.name for p in self._processes if key in p.aliases), key)
        if name in self.outranked and name not in self._later:
            self._later[name] = fit_family(Family(self.outranked[name].process), self._recording)
        for fit in (*self.contenders, *self._later.values()):
            if fit.name == name:
                return fit
        if key in self.excluded:
            raise NotAvailable(self.excluded[key])
        raise UnknownName("candidate", key, [p.name for p in self._processes])

    @property
    def _processes(self) -> list[Process]:
        return [f.process for f in self.contenders] + [o.process for o in self.outranked.values()]

    @property
    def series(self) -> Series:
        """The data."""
        return self._recording.series

    @property
    def best(self) -> Fit:
        """The fit with the lowest BIC."""
        if not self.contenders:
            raise NotAvailable(" ".join([self.verdict, *self.excluded.values()]))
        return self.contenders[0]

    @property
    def time_unit(self) -> str | None:
        """The unit of time that rates are given in."""
        return self.series.time_unit

    @property
    def weights(self) -> tuple[float, ...]:
        """Each fit's probability by BIC, supposing that one of them is true."""
        return bic_weights([fit.bic for fit in self.fits])

    @property
    def _tied(self) -> list[Fit]:
        """The fits that BIC cannot tell from the best, which is among them."""
        return [fit for fit in self.contenders if fit.bic < self.best.bic + CLEAR_LEAD]

    def _doubt(self) -> str | None:
        if not self.contenders:
            return "None of the candidates can hold these data."
        best = self.best
        if all(fit.rejected for fit in self.contenders):
            return (
                "None of the candidates fits: the data reject even the best, "
                f"{_named(best.process)}. {best.differences[0]}"
            )
        if best.wanders:
            return (
                "The series wanders like a random walk: the data show no pull towards any level, "
                "so they cannot choose among the candidates' drifts."
            )
        close = [fit.process for fit in self._tied]
        if len(close) > 1:
            return (
                f"The data cannot separate {listed(map(_named, close))}: they favour none of these "
                f"over another by as much as {np.exp(CLEAR_LEAD / 2):.0f} to 1."
            )
        if best.rejected:
            return (
                f"{_named(best.process)} ranks first, but the data reject it. {best.differences[0]}"
            )
        return None

    @property
    def verdict(self) -> str:
        """The outcome in plain words."""
        if doubt := self._doubt():
            return doubt
        best = self.best
        title = f" [{best.process.title}]" if best.process.title else ""
        rivals = [(fit.bic - best.bic, fit.process) for fit in self.contenders[1:]]
        rivals += [(one.behind, one.process) for one in self.outranked.values() if one.behind > 0]
        if self.outranked and not rivals:
            return (
                f"{best.name} is the best candidate{title}. The data do not reject it, and they do "
                "not call for jumps."
            )
        if not rivals:
            return f"{best.name} is the only candidate left{title}, and the data do not reject it."
        behind, rival = min(rivals, key=lambda pair: pair[0])
        odds = np.exp(min(behind, 100) / 2)
        lead = "more than 1,000" if odds > 1000 else f"about {float(f'{odds:.1g}'):,.0f}"
        return (
            f"{best.name} is the best candidate{title}. The data favour it over the next, "
            f"{_named(rival)}, by {lead} to 1, and do not reject it."
        )

    @property
    def problems(self) -> tuple[str, ...]:
        """Why there is no clear winner, and the problems of the best fit."""
        own = [f"{fit.name}: {problem}" for fit in self.contenders[:1] for problem in fit.problems]
        return tuple(filter(None, [self._doubt(), *own]))

    def to_frame(self) -> pd.DataFrame:
        """A row for each candidate. Those left out come last, with the reason as their problem."""
        rows: list[dict[str, Any]] = [
            {
                "process": fit.name,
                "parameters": fit.parameter_count,
                "loglik": fit.loglik,
                "bic": fit.bic,
                "delta_bic": fit.bic - self.best.bic,
                "weight": weight,
                "goodness": fit.goodness,
                "problems": " ".join(fit.problems),
            }
            for fit, weight in zip(self.fits, self.weights, strict=True)
        ]
        rows += [{"process": name, "problems": why} for name, why in self.excluded.items()]
        figures = ["parameters", "loglik", "bic", "delta_bic", "weight", "goodness"]
        return pd.DataFrame(rows, columns=["process", *figures, "problems"])

    def _table(self) -> Table:
        header = ["process", "parameters", "log-likelihood", "ΔBIC", "weight", "goodness of fit"]
        rough = {name: one.behind for name, one in self.outranked.items() if one.behind > 0}
        weights = bic_weights(
            [*(fit.bic - self.best.bic for fit in self.contenders), *rough.values()]
        )
        rows = [
            [
                fit.name,
                fit.parameter_count,
                f"{fit.loglik:.1f}",
                f"{fit.bic - self.best.bic:.1f}",
                f"{weight:.3f}",
                "rejected" if fit.rejected else f"p = {fit.goodness:.2g}",
            ]
            for fit, weight in zip(self.contenders, weights, strict=False)
        ]
        for (name, behind), weight in zip(rough.items(), weights[len(rows) :], strict=True):
            count = len(self.outranked[name].process.parameters) + self.best.parameter_count
            about = f"about {float(f'{behind:.2g}'):,.0f}"
            rows.append(
                [name, count - len(self.best.free), "", about, f"{weight:.3f}", "not tested"]
            )
        remarks = [f"Left out {name}: {why}" for name, why in self.excluded.items()]
        remarks += [
            f"Not fitted {name}: {one.reason}"
            for name, one in self.outranked.items()
            if name not in rough
        ]
        remarks += self._recording.notes[len(self.series.notes) :]
        remarks += problem_lines([p for p in self.problems if p != self.verdict])
        return Table(self.verdict, header if rows else (), rows, remarks)


def _named(process: Process) -> str:
    return f"{process.name} [{process.title}]" if process.title else process.name


def bic_weights(bics: Sequence[float]) -> tuple[float, ...]:
    """The probability of each model, supposing that one of them is true."""
    return tuple(softmax(-np.array(bics) / 2).tolist()) if bics else ()


def compare(
    candidates: Iterable[str | Process] | None,
    series: Series,
    *,
    baseline: Baseline | None = None,
    progress: Callable[[str], object] | None = None,
) -> Comparison:
    """Fit several processes to a series, and rank them by BIC.

    Every likelihood is a density of the same transitions, so the figures are comparable.

    Parameters
    ----------
    candidates
        Processes or their names. None stands for all that are installed.
    series
        The data.
    baseline
        A trend and cycles that lie under the process. All candidates share the fitted one.
    progress
        Is called with the name of each candidate as work on it begins.

    Examples
    --------
    >>> c = km.compare(["ou", "feller", "cubic"], s)
    >>> c[0].name, c.verdict
    """
    processes = _candidates(candidates)
    if isinstance(series, Mapping):
        raise InputError("compare takes one series. Compare the candidates on each part in turn.")
    recording = Recording(series, baseline, jumps=any(p.jumps for p in processes))
    with steps("Comparing") as tick:
        contest = Contest(recording, progress or (lambda name: tick()))
        contest.run(processes)
    outranked, excluded = frozendict(contest.outranked), frozendict(contest.excluded)
    return Comparison(tuple(contest.fits), outranked, excluded, recording)


def _candidates(candidates: Any) -> list[Process]:
    if isinstance(candidates, str | Process):
        candidates = [candidates]
    if isinstance(candidates, Series) or not isinstance(candidates, Iterable | None):
        raise InputError('Give the candidates first, as in km.compare(["ou", "feller"], series).')
    processes: dict[str, Process] = {}
    for candidate in _registry.processes() if candidates is None else candidates:
        process = _registry.process(candidate)
        first = processes.setdefault(process.name, process)
        if _equations(first) != _equations(process):
            raise InputError(f"Two different candidates are called {first.name!r}. Rename one.")
    if not processes:
        raise InputError("There are no candidates. Name some, or pass None for all installed.")
    return list(processes.values())


def _equations(process: Process) -> tuple[object, ...]:
    return process.drift, process.diffusion, process.jumps, process.domain
