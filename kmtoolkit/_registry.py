"""Finds processes through the ``kmtoolkit`` entry points, so that a bad plugin spoils no other."""

import threading
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import pluggy

from kmtoolkit._process import Process
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError, PluginWarning, UnknownName

GROUP = "kmtoolkit"
_LOADING = threading.RLock()

hookimpl = pluggy.HookimplMarker(GROUP)


class Hooks:
    """The whole contract between the toolkit and a plugin."""

    @staticmethod
    @pluggy.HookspecMarker(GROUP)
    def km_processes() -> Sequence[Process]:
        """Return a list of the plugin's processes."""
        return []


class Registry(Displayed, Mapping[str, Process]):
    """The installed processes by name. Each also answers to its aliases, which are not listed.

    Attributes
    ----------
    failures
        Why each broken plugin was left out, by the name of its entry point.
    """

    def __init__(self, processes: Mapping[str, Process], failures: Mapping[str, str]) -> None:
        self._processes = dict(processes)
        self._aliases: dict[str, Process] = {}
        self._owners: dict[str, str] = {}
        self.failures = dict(failures)

    @property
    def problems(self) -> tuple[str, ...]:
        """A message for each broken plugin."""
        return tuple(self.failures.values())

    def __getitem__(self, name: str) -> Process:
        known = self._processes | self._aliases
        if name in known:
            return known[name]
        error = UnknownName("process", name, known)
        if name in self.failures:
            error.args = (self.failures[name],)
        raise error

    def __iter__(self) -> Iterator[str]:
        return iter(self._processes)

    def __len__(self) -> int:
        return len(self._processes)

    def _add(self, entry: EntryPoint) -> None:
        plugin, messages = f"{entry.name!r} (package {_package(entry)})", []
        try:
            loaded = _load(entry)
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            loaded = []
            messages.append(f"Plugin {plugin} was not loaded: {kind}{error}{_where(error, entry)}")
        for p in loaded:
            if p.name in self._owners:
                messages.append(
                    f"Plugin {plugin} repeats the process name {p.name!r} of plugin "
                    f"{self._owners[p.name]}, which is kept. Rename the process."
                )
            else:
                self._processes[p.name], self._owners[p.name] = p, plugin
                # A copy made with dataclasses.replace still has the aliases of its original.
                for alias in (alias for alias in p.aliases if alias not in self._owners):
                    self._aliases[alias], self._owners[alias] = p, plugin
        for message in messages:
            self.failures[entry.name] = f"{self.failures.get(entry.name, '')} {message}".strip()
            warnings.warn(message, PluginWarning, stacklevel=3)

    def _table(self) -> Table:
        rows = []
        for name, p in self.items():
            names = ", ".join([name, *(alias for alias, q in self._aliases.items() if q is p)])
            defaults = ", ".join(f"{k}={v:g}" for k, v in p.parameters.items())
            rows.append([names, p.title, p.drift, p.diffusion, defaults])
        header = ["name", "title", "D1", "D2", "defaults"]
        return Table("Installed processes", header, rows, problem_lines(self.problems))


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _where(error: BaseException, entry: EntryPoint) -> str:
    """The last line of the plugin's own code that ran."""
    top = entry.module.partition(".")[0]
    places = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == top
    ]
    return places[-1] if places else ""


def _load(entry: EntryPoint) -> list[Process]:
    # A manager for each plugin: pluggy stops at the first one that raises.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    manager.register(entry.load(), name=entry.name)
    try:
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise InputError(f"{error}. The hook must be called km_processes.") from None
    if not manager.hook.km_processes.get_hookimpls():
        raise InputError("it has no function km_processes marked with @km.hookimpl.")
    (result,) = manager.hook.km_processes() or [None]
    if isinstance(result, Iterator):
        result = list(result)
    if not isinstance(result, list | tuple) or not all(isinstance(p, Process) for p in result):
        raise InputError(
            f"km_processes must return a list of km.Process, not the {type(result).__name__} "
            f"{result!r:.80}."
        )
    return list(result)


@cache
def _installed() -> tuple[Registry, Iterator[EntryPoint]]:
    """The registry, and the plugins that it has yet to load."""
    # Our own distribution goes first, so that installing a plugin never changes a name's meaning.
    entries = sorted(entry_points(group=GROUP), key=lambda e: (_package(e) != GROUP, _package(e)))
    return Registry({}, {}), iter(entries)


def processes() -> Registry:
    """Return the installed processes: a mapping from name to `Process`, shown as a table.

    A plugin that cannot be loaded gives a `PluginWarning` and an entry in ``problems``.
    """
    with _LOADING:
        # A hook that builds on another process comes back here, and finds all but its own.
        registry, waiting = _installed()
        try:
            for entry in waiting:
                registry._add(entry)
        except BaseException:
            _installed.cache_clear()  # Ctrl-C must not leave a plugin out for good.
            raise
    return registry


def process(name: str | Process, /, **parameters: float) -> Process:
    """Return an installed process, with any parameter values given in place of its defaults.

    Examples
    --------
    >>> km.process("feller", a=0.1, b=1, B=0.25)
    >>> km.process("cir", kappa=0.5, theta=0.04, sigma=0.1)
    """
    if not isinstance(name, str | Process):
        raise InputError(f"Expected a km.Process or the name of one, not {name!r:.80}.")
    found = name if isinstance(name, Process) else processes()[name]
    return found.with_parameters(**parameters) if parameters else found
