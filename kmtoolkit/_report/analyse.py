"""`analyse`, and what it returns."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from kmtoolkit import _registry
from kmtoolkit._analyse.analysis import Results
from kmtoolkit._analyse.text import as_text
from kmtoolkit._analyse.verdict import Verdict, verdict
from kmtoolkit._process import Process
from kmtoolkit._report import numbers
from kmtoolkit._series import Baseline, Series, as_series
from kmtoolkit._support import checks
from kmtoolkit._support.errors import InputError
from kmtoolkit._support.output import SIGNATURE, Destination
from kmtoolkit._support.progress import steps
lazy from kmtoolkit._report import figures, page


class Analysis(Results):
    """What a series does, how far to trust that, and the evidence. A notebook shows the report.

    Attributes
    ----------
    fit
        The `Fit` that the verdict quotes, with the sensor, baseline and jumps that were found.
        None if the readings cannot show how the series moves.
    series, cleaned
        The data, and the data as they were fitted: without faulty readings or a shift of level.
    diagnosis, comparison, estimate, reconstruction
        What `diagnose`, `compare`, `estimate` and `reconstruct` give. The last two are worked out
        when they are first used, and leave out any baseline.
    failures
        Why a part is None, under its name.
    """

    @cached_property
    def summary(self) -> Verdict:
        """The verdict in parts: ``headline``, ``answers``, ``level``, ``cautions``, ``advice``."""
        return verdict(self)

    @cached_property
    def verdict(self) -> str:
        """What the series does, how far to trust that and what to do next, in plain words."""
        return as_text(self, self.summary)

    def to_dict(self) -> dict[str, Any]:
        """Every number, as plain values for `json.dump`. What is unknown or infinite is None."""
        return numbers.content(self, self.summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one HTML page or, if `path` ends in ``.json``, the numbers.

        An earlier report is replaced. Any other file in the way is kept as ``NAME.1.bak``.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"save needs a file's path, such as 'report.html', not {path!r:.80}.")
        target = Destination(os.fspath(path))
        as_json = target.path.suffix.lower() == ".json"
        text = numbers.json(self.to_dict()) if as_json else page.document(self, self._report)
        target.write([text], replaces=SIGNATURE)

    @cached_property
    def _report(self) -> str:
        with steps("Drawing") as self._progress:
            return page.report(self, self.summary, figures.figures(self))

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        return self._report


def analyse(
    series: Series,
    candidates: Iterable[str | Process] | None = None,
    *,
    baseline: Baseline | None = None,
) -> Analysis:
    """Say what a series does, in its own units and in plain words, as ``kmtoolkit analyse`` does.

    The series is diagnosed first. Whatever that finds (faulty readings, a sensor, a trend, cycles,
    a shift of level, jumps) is allowed for in the fits, and the verdict says so.

    Parameters
    ----------
    series
        A `Series` with at least 20 pairs of successive values.
    candidates
        The processes to try, or their names. The default is all that are installed.
    baseline
        The trend and cycles to fit, in place of those that are found. ``km.Baseline()`` is none.

    Examples
    --------
    >>> a = km.analyse(km.read("level.csv"))
    >>> print(a.verdict)
    >>> a.save("report.html")
    """
    if isinstance(series, str | os.PathLike):
        raise InputError(f"analyse needs a Series. Give km.read({os.fspath(series)!r}).")
    with steps("Analysing") as progress:
        analysis = Analysis(as_series(series), _processes(candidates), baseline, progress)
        _ = analysis.verdict
    return analysis


def _processes(candidates: Any) -> list[Process] | None:
    if candidates is None:
        return None
    if not (found := [_registry.process(c) for c in checks.several(candidates)]):
        raise InputError("There are no candidates. Name some, or pass None for all installed.")
    return found
