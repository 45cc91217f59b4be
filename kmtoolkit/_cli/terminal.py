"""Messages for the person at the terminal. They go to standard error, apart from the results."""

import re
import shutil
import sys
import textwrap
import time

from kmtoolkit._support.progress import QUIET_SECONDS

_SWITCHES = {
    "dayfirst=True": "--day-first",
    "dayfirst=False": "--month-first",
    "sensor=km.Sensor() in km.Series or km.read, or with --exact": "--exact",
    "sensor=km.Sensor(noise=...)": "--noise",
    "sensor=km.Sensor()": "--exact",
    "leave out sensor=": "leave out --noise, --exposure and --exact",
    "km.diagnose(s).cleaned leaves them out.": "They were left out.",
    "age=True": "--age",
    "age=False": "--no-age",
    "time=() to km.read, or an array to km.Series,": "--no-time",
    "missing='inf'": "--missing=inf",
    "missing=()": "--keep-all",
    "missing=float('inf')": "--missing inf",
    "missing=float('-inf')": "--missing=-inf",
    "Thinning by k =": "Thinning by",
    "Use a smaller k.": "Use a smaller --thin.",
    "dt=, or times=": "--dt",
    "km.fit or km.reconstruct": "the fits or the reconstruction",
    "km.fit and km.reconstruct": "The fits and the reconstruction",
    " of km.estimate": "",
}
_OPTION = re.compile(
    r"(?<![\w(])(column|time|dt|missing|encoding|decimal|sheet|run|period|x0|step|scheme|method"
    r"|time_format|time_zone|time_unit|clock)"
    r"=(?=([-\w'\"])?)"
)


def with_flags(message: str) -> str:
    """Reword the library's advice, such as ``missing=-9999``, for the command line."""
    for keyword, flag in _SWITCHES.items():
        message = message.replace(keyword, flag)
    return _OPTION.sub(lambda m: f"--{m[1].replace('_', '-')}{' ' if m[2] else ''}", message)


def say(message: str) -> None:
    """Print a line in place of the status."""
    status("")
    if message:
        print(message, file=sys.stderr)


def status(message: str) -> None:
    """Show what is going on until the next message. A log file does not get it."""
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(f"\r{message:{width}.{width}}", end="\r", file=sys.stderr, flush=True)


class Progress:
    """Like `status`, but a log file gets a line too, every few seconds at most."""

    def __init__(self) -> None:
        self._due = time.monotonic()

    def __call__(self, message: str) -> None:
        status(f"{message} ...")
        if not sys.stderr.isatty() and time.monotonic() >= self._due:
            self._due = time.monotonic() + QUIET_SECONDS
            say(f"{message} ...")


def wrapped(text: str) -> str:
    """Paragraphs broken to a terminal's width. For a pipe they stay on one line each."""
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns - 1, 100)
    return "\n".join(
        textwrap.fill(line, width, subsequent_indent="  " * line.startswith("- "))
        for line in text.splitlines()
    )
