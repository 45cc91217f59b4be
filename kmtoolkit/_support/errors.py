"""The exceptions and warnings that a user can meet."""

from collections.abc import Iterable
from difflib import get_close_matches


class KMError(Exception):
    """Base of every error that a user can cause."""


class InputError(KMError, ValueError):
    """An argument, a process or a data set cannot be used as given."""


class UnknownName(InputError, KeyError):
    """A look-up failed. It is a KeyError too, so that mappings keep their protocol."""

    def __init__(self, what: str, name: object, known: Iterable[str]) -> None:
        known = list(known)
        same_letters = [k for k in known if k.lower() == str(name).lower()]
        begun = [k for k in known if len(str(name)) > 1 and k.lower().startswith(str(name).lower())]
        close = same_letters or begun[:3] or get_close_matches(str(name), known, n=3, cutoff=0.5)
        hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
        super().__init__(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(known)}.")
        self._arguments = (what, name, known)

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), self._arguments


class BadTimes(InputError):
    """Times that cannot be used. `positions` lets a reader of files name the rows."""

    def __init__(self, template: str, *positions: int) -> None:
        self.template, self.positions = template, positions
        super().__init__(self.naming("position", positions))

    def naming(self, word: str, places: Iterable[int]) -> str:
        """The message, with the places called by `word`."""
        return self.template.replace("@", " and ".join(f"{word} {place}" for place in places))

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.template, *self.positions)


class NotAvailable(KMError):
    """The quantity does not exist for this process, or this method cannot compute it."""


class NoSteadyState(NotAvailable):
    """The process has no stationary density at these parameter values."""


class PluginWarning(UserWarning):
    """A plugin could not be loaded. The others still work."""
