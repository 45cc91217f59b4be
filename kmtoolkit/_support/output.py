"""Writes files whole or not at all, and loses nothing that was there."""

import filecmp
import itertools
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kmtoolkit._support.errors import InputError

# It opens the page and the JSON, so that a new analysis may replace an old one.
SIGNATURE = "kmtoolkit analyse"


class Destination:
    """A file, or ``-`` for standard output. It is checked at once, before any long work."""

    def __init__(self, name: str) -> None:
        self.name, self.is_stdout = name, name in ("-", "/dev/stdout")
        # Following links keeps them links.
        self.path = Path(os.path.realpath(os.path.expanduser(name)))
        self._backup: Path | None = None
        if self.is_stdout:
            return
        if self.path.is_dir() or name.endswith(("/", os.sep)):
            raise InputError(f"Cannot write {name}: it is a folder. Name a file.")
        if not self.path.parent.is_dir():
            raise InputError(f"Cannot write {name}: its folder does not exist. Create it first.")
        if not os.access(self.path if self.path.exists() else self.path.parent, os.W_OK):
            raise InputError(f"Cannot write {name}: permission denied. Choose another place.")

    @classmethod
    def checked(
        cls, name: str | None, keep: Sequence[Path], beside: Destination | None = None
    ) -> Destination | None:
        """The destination, if one is named, and if it is no input and not the other output."""
        if name is None:
            return None
        target = cls(name)
        if not target.is_stdout and any(map(target._is, keep)):
            raise InputError(f"Cannot write {name}: it is the input file. Choose another name.")
        if beside and target._is(beside.path):
            raise InputError(f"Both outputs would go to {name}. Give them different names.")
        return target

    def _is(self, other: Path) -> bool:
        both = self.path.exists() and other.exists()
        return self.path.samefile(other) if both else self.path == other

    def write(self, chunks: Iterable[str], replaces: str | None = None) -> None:
        """Write the text. An existing file is kept as a backup, unless it bears `replaces`."""
        if self.is_stdout:
            sys.stdout.writelines(chunks)
        elif self.path.exists() and not self.path.is_file():
            with self.path.open("w", encoding="utf-8") as device:
                device.writelines(chunks)
        else:
            try:
                self._replace(chunks, replaces)
            except OSError as error:
                raise InputError(f"Cannot write {self.name}: {error.strerror}.") from None

    def _replace(self, chunks: Iterable[str], signature: str | None) -> None:
        draft = self.path.with_name(f".kmtoolkit-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("x", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            if self.path.exists():
                shutil.copymode(self.path, draft)
                if not (self._disposable(signature) or filecmp.cmp(self.path, draft, False)):
                    names = (f"{self.path.name}.{n}.bak" for n in itertools.count(1))
                    backups = map(self.path.with_name, names)
                    self._backup = next(path for path in backups if not os.path.lexists(path))
                    shutil.copy2(self.path, self._backup)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _disposable(self, signature: str | None) -> bool:
        with self.path.open("rb") as file:
            head = file.read(300)
        # A page or JSON has it in quotes. A script or a log that only names the command does not.
        return not head or (signature is not None and f'"{signature}'.encode() in head)

    @property
    def receipt(self) -> str:
        """What was written, in a sentence; nothing for standard output."""
        kept = f" The file that was there is now {self._backup.name}." if self._backup else ""
        return "" if self.is_stdout else f"Wrote {self.name}.{kept}"


def csv_chunks(blocks: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Blocks of named columns as CSV, with every digit that a number needs."""
    import pyarrow as pa
    from pyarrow import csv

    for number, columns in enumerate(blocks):
        if number == 0:
            yield ",".join(columns) + "\n"
        buffer = pa.BufferOutputStream()
        csv.write_csv(pa.table(columns), buffer, csv.WriteOptions(include_header=False))
        yield buffer.getvalue().to_pybytes().decode()
