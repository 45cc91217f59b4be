"""Writes a new plugin: an installable package with a working process, a test and a notebook."""

import re
import shutil
from importlib.resources import files
from pathlib import Path
from string import Template

from kmtoolkit._registry import processes
from kmtoolkit._support.errors import InputError

# What suits a package, a module and an entry point at once.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*")
_LONGEST = 60
_TAKEN = "plugins"  # The built-in processes are the module kmtoolkit_plugins.


def new_plugin(name: str, parent: str | Path = ".") -> Path:
    """Write the package ``kmtoolkit-NAME`` inside `parent`, and return its folder."""
    if not isinstance(name, str) or len(name) > _LONGEST or not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r:.80} cannot name a plugin. Use up to {_LONGEST} ASCII letters and digits, "
            "starting with a letter, with - or _ between words, as in 'triple_well'."
        )
    folder = Path(parent, f"kmtoolkit-{name}")
    if folder.exists() or folder.is_symlink():
        raise InputError(f"{folder} already exists. Move it away, or choose another name.")
    installed = (word for p in processes().values() for word in (p.name, *p.aliases))
    if _plain(name) in {_TAKEN, *map(_plain, installed)}:
        raise InputError(f"The name {name!r} is taken by what is installed. Choose another.")
    module = f"kmtoolkit_{_plain(name)}"
    targets = {
        "pyproject": "pyproject.toml",
        "readme": "README.md",
        "process": f"{module}.py",
        "test": f"tests/test_{module}.py",
        "notebook": f"{name}.ipynb",
    }
    try:
        folder.mkdir(parents=True)
        try:
            (folder / "tests").mkdir()
            for template, target in targets.items():
                text = (files(__name__) / "templates" / f"{template}.txt").read_text("utf-8")
                filled = Template(text).substitute(name=name, module=module)
                (folder / target).write_text(filled, "utf-8")
        except BaseException:
            shutil.rmtree(folder)
            raise
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}. Try another folder.") from None
    return folder


def _plain(name: str) -> str:
    """Package installers ignore case, and tell no hyphen from an underscore."""
    return name.lower().replace("-", "_")
