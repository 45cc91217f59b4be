"""The ``kmtoolkit`` command. Nothing heavy is imported until the arguments are parsed."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from kmtoolkit._cli import terminal
from kmtoolkit._cli.arguments import parser
from kmtoolkit._support.errors import KMError, PluginWarning


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = parser().parse_args(argv)
    # Called from another program, whose main module a second process would run again, start none.
    arguments.standalone = argv is None
    if arguments.command is None:
        parser().print_help()
        return 0
    try:
        from kmtoolkit._cli import commands

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: terminal.say(f"Warning: {message}")
            if arguments.command in ("processes", "check"):
                # These two report broken plugins themselves.
                warnings.simplefilter("ignore", PluginWarning)
            status = getattr(commands, arguments.command.replace("-", "_"))(arguments)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        terminal.say("Interrupted.")
        return 130
    except (KMError, OSError, MemoryError) as error:
        message = terminal.with_flags(str(error)) or "out of memory."
        # A mistake in a formula is pointed at on lines of its own.
        message = message if "^" in message else " ".join(message.splitlines())
        terminal.say(f"kmtoolkit: error: {message}")
        return 1
