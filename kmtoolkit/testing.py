"""For the authors of plugins: `check_process` holds a process against the generic routes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

lazy import pandas as pd

from kmtoolkit._authoring import definition, formulas, transitions
from kmtoolkit._authoring.trials import Check, trials
from kmtoolkit._process import Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._registry import processes
from kmtoolkit._support.display import Displayed, Table
from kmtoolkit._support.errors import KMError, UnknownName
from kmtoolkit._support.expressions import derivative

__all__ = ["CheckFailed", "CheckReport", "check_process"]


class CheckFailed(KMError, AssertionError):
    """`check_process` found faults. ``faults`` holds a sentence for each."""

    def __init__(self, name: str, faults: tuple[str, ...]) -> None:
        super().__init__(name, faults)
        self.name, self.faults = name, faults

    def __str__(self) -> str:
        count = f"{len(self.faults)} fault{'s' * (len(self.faults) > 1)}"
        return "\n- ".join([f"{self.name!r} has {count}:", *self.faults])


@dataclass(frozen=True, repr=False)
class CheckReport(Displayed):
    """What `check_process` looked at, in a process without faults.

    Attributes
    ----------
    name
        The process's name.
    checks
        The finding for each part, by the part's name.
    problems
        The parts that could not be checked, and why. Empty when all were.
    """

    name: str
    checks: dict[str, str]
    problems: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each part, with columns ``part, finding``."""
        return pd.DataFrame(self.checks.items(), columns=["part", "finding"])

    def _table(self) -> Table:
        title = f"No fault found in {self.name!r}"
        return Table(title, ["part", "finding"], list(self.checks.items()), self.problems)


def check_process(process: Process | str) -> CheckReport:
    """Check a process's definition, and hold all that it supplies against drift and diffusion.

    Formulas, the sampler and the density are tried at several starting points and intervals, at
    the process's parameter values and at a second set nearby. The result is deterministic.

    Parameters
    ----------
    process
        A `Process`, or the name of an installed one.

    Returns
    -------
    CheckReport
        What was checked.

    Raises
    ------
    CheckFailed
        Lists every fault and where it is. It is both a `KMError` and an `AssertionError`.

    Examples
    --------
    >>> km.testing.check_process("feller")
    """
    try:
        p = resolve(process)
    except UnknownName as error:
        # A plugin with an undeclared symbol or a bad default never got as far as the registry.
        if failures := processes().problems:
            faults = (str(error),) if process in processes().failures else (str(error), *failures)
            raise CheckFailed(str(process), faults) from None
        raise
    checks = list(_checks(p))
    if faults := tuple(f"{c.part}: {c.text}" for c in checks if c.verdict == "fault"):
        raise CheckFailed(p.name, faults)
    return CheckReport(
        p.name,
        {c.part: c.text for c in checks if c.verdict == "sound"},
        tuple(f"Not checked: {c.part}. {c.text}" for c in checks if c.verdict == "unchecked"),
    )


def _checks(p: Process) -> Iterator[Check]:
    basics = list(definition.check(p))
    yield from basics
    if any(check.verdict == "fault" for check in basics):
        return  # Without a sound drift and diffusion there is nothing to compare with.
    cases = trials(p)
    yield from definition.describe(cases[0])
    supplied = [*formulas.check(cases), *transitions.check(cases)]
    if any(check.verdict == "fault" for check in supplied):
        yield from _convention(p)  # First, since it would be the cause of all the rest.
    yield from supplied


def _convention(p: Process) -> Iterator[Check]:
    """See whether the faults go away when the equation is read as another book would mean it."""
    readings: list[tuple[str, str, Any]] = [
        ("diffusion", "sigma, but must be D2 = sigma**2 / 2", p.diffusion**2 / 2),
        ("diffusion", "sigma**2, but must be D2 = sigma**2 / 2", p.diffusion / 2),
        ("drift", "Stratonovich's, but must be Itô's", p.drift + derivative(p.diffusion) / 2),
    ]
    for part, mistake, meant in readings:
        other = replace(p, **{part: meant})
        if other == p or any(c.verdict == "fault" for c in definition.check(other)):
            continue
        cases = trials(other)
        verdicts = {c.verdict for c in (*formulas.check(cases), *transitions.check(cases))}
        if verdicts == {"sound"}:
            text = f"it looks like {mistake}. With {part} = {meant} everything agrees."
            yield Check(part, "fault", text)
            return
