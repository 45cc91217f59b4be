"""Shows that a long job is moving, once it has run for a while and if a person may be looking."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

QUIET_SECONDS = 3.0


def watched() -> bool:
    """Whether a person may be looking: a terminal or a notebook, and not a log."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def steps(description: str) -> Iterator[Callable[..., None]]:
    """Gives a function to call after each step of a job whose length is not known.

    It may be given the name of the next step.
    """
    if not watched():
        yield lambda *_: None
        return
    line = "{desc}: step {n}, {elapsed}"
    with tqdm(desc=description, bar_format=line, delay=QUIET_SECONDS, leave=False) as bar:

        def tick(name: str = description) -> None:
            bar.set_description_str(name, refresh=False)
            bar.update()

        yield tick
