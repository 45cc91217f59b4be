"""What a route of the theory hands back."""

from dataclasses import dataclass, field

from kmtoolkit._support.checks import Floats


@dataclass(frozen=True)
class Answer:
    """Moments by order, at the valid starting points."""

    method: str
    values: dict[int, Floats]
    problems: list[str] = field(default_factory=list)
    errors: dict[int, Floats] | None = None
