"""Ranks processes on one series."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from kmtoolkit import _registry
from kmtoolkit._fit.family import Family
from kmtoolkit._fit.recording import Recording
from kmtoolkit._fit.result import Fit
from kmtoolkit._fit.stages import fit_family
from kmtoolkit._process import Process
from kmtoolkit._series import Baseline, Series
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError, KMError, NotAvailable, UnknownName
from kmtoolkit._support.wording import listed

# A lead of 6 in BIC is odds of 20 to 1.
CLEAR_LEAD = 6.0


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Displayed, Sequence[Fit]):
    """Fits to one series, lowest BIC first. Index it by rank or by name.

    Attributes
    ----------
    excluded
        Why each candidate that cannot hold the data was left out, by name.
    """

    fits: tuple[Fit, ...]
    excluded: Mapping[str, str]
    series: Series

    def __len__(self) -> int:
        return len(self.fits)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.fits[key]
        for fit in self.fits:
            if fit.name == key:
                return fit
        if key in self.excluded:
            raise NotAvailable(self.excluded[key])
        raise UnknownName("candidate", key, [fit.name for fit in self.fits])

    @property
    def best(self) -> Fit:
        """The fit with the lowest BIC."""
        if not self.fits:
            raise NotAvailable(" ".join([self.verdict, *self.excluded.values()]))
        return self.fits[0]

    @property
    def time_unit(self) -> str | None:
        """The unit of time that rates are given in."""
        return self.series.time_unit

    @property
    def weights(self) -> tuple[float, ...]:
        """Each fit's probability by BIC, supposing that one of them is true."""
        odds = np.exp([(self.best.bic - fit.bic) / 2 for fit in self.fits])
        return tuple((odds / odds.sum()).tolist())

    def _doubt(self) -> str | None:
        if not self.fits:
            return "None of the candidates can hold these data."
        best = self.best
        if all(fit.rejected for fit in self.fits):
            return (
                f"None of the candidates fits: the data reject even the best, {_named(best)}. "
                + best.differences[0]
            )
        if best.wanders:
            return (
                "The series wanders like a random walk: the data show no pull towards any level, "
                "so they cannot choose among the candidates' drifts."
            )
        close = [fit for fit in self.fits if fit.bic < best.bic + CLEAR_LEAD]
        if len(close) > 1:
            return (
                f"The data cannot separate {listed(map(_named, close))}: they favour none of these "
                f"over another by as much as {np.exp(CLEAR_LEAD / 2):.0f} to 1."
            )
        if best.rejected:
            return f"{_named(best)} ranks first, but the data reject it. {best.differences[0]}"
        return None

    @property
    def verdict(self) -> str:
        """The outcome in plain words."""
        if doubt := self._doubt():
            return doubt
        best = self.best
        title = f" [{best.process.title}]" if best.process.title else ""
        if len(self.fits) == 1:
            return f"{best.name} is the only candidate left{title}, and the data do not reject it."
        odds = np.exp(min(self.fits[1].bic - best.bic, 100) / 2)
        lead = "more than 1,000" if odds > 1000 else f"about {float(f'{odds:.1g}'):,.0f}"
        return (
            f"{best.name} is the best candidate{title}. The data favour it over the next, "
            f"{_named(self.fits[1])}, by {lead} to 1, and do not reject it."
        )

    @property
    def problems(self) -> tuple[str, ...]:
        """Why there is no clear winner, and the problems of the best fit."""
        own = [f"{fit.name}: {problem}" for fit in self.fits[:1] for problem in fit.problems]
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
        rows = [
            [
                fit.name,
                fit.parameter_count,
                f"{fit.loglik:.1f}",
                f"{fit.bic - self.best.bic:.1f}",
                f"{weight:.3f}",
                "rejected" if fit.rejected else f"p = {fit.goodness:.2g}",
            ]
            for fit, weight in zip(self.fits, self.weights, strict=True)
        ]
        remarks = [f"Left out {name}: {why}" for name, why in self.excluded.items()]
        remarks += problem_lines([p for p in self.problems if p != self.verdict])
        return Table(self.verdict, header if rows else (), rows, remarks)


def _named(fit: Fit) -> str:
    return f"{fit.name} [{fit.process.title}]" if fit.process.title else fit.name


def compare(
    candidates: Iterable[str | Process] | None, series: Series, *, baseline: Baseline | None = None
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

    Examples
    --------
    >>> c = km.compare(["ou", "feller", "cubic"], s)
    >>> c[0].name, c.verdict
    """
    processes = _candidates(candidates)
    if isinstance(series, Mapping):
        raise InputError("compare takes one series. Compare the candidates on each part in turn.")
    recording = Recording(series, baseline)
    fits, excluded = [], {}
    for process in processes:
        try:
            fits.append(fit_family(Family(process), recording))
        except KMError as error:
            excluded[process.name] = str(error)
    return Comparison(tuple(sorted(fits, key=lambda fit: fit.bic)), excluded, recording.series)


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
