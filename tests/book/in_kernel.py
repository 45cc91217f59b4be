"""Runs a notebook's checks. book/conftest.py calls this in the notebook's kernel."""

import inspect
import json
import os
import runpy
import traceback
from pathlib import Path

from IPython import get_ipython

lazy import kmtoolkit as km

CHECKS = Path(__file__).with_name("checks")


def prepare(path):
    # Rendering is most of a figure's cost. nbval ignores images, and the build draws them.
    get_ipython().display_formatter.formatters["image/png"].enabled = False
    # On a busy machine a progress bar would appear in a cell's output, and fail the comparison.
    os.environ["TQDM_DISABLE"] = "1"
    # nbval keeps no history, so IPython's own Out holds only the latest value of a cell.
    shown = get_ipython().user_ns["_shown"] = []
    get_ipython().events.register("post_run_cell", lambda done: shown.append(done.result))


def as_written(path):
    _run_checks(path, ("check_", "follow_"))


def with_other_parameters(path):
    """Do as a lecturer does: edit the cell of parameters, and run all the cells again."""
    changes = _checks(path).get("CHANGES")
    if changes is None:
        return
    shell = get_ipython()
    given = {name for name, value in _parameters(path).items() if value is not None}
    assert given <= changes.keys(), "CHANGES must name every parameter."
    before = _drawn(_explorers()[-1].scene())
    for cell in _code(path):
        shell.run_cell(_source(cell)).raise_error()
        if _is_parameters(cell):
            shell.user_ns.update(changes)
    explorer = _explorers()[-1]
    assert _drawn(explorer.scene()) != before, "The explorer ignores the parameters."
    for name, slider in explorer.sliders.items():
        for end in (0, -1):
            assert explorer.scene(**{name: slider.values[end]}).panels
    _run_checks(path, ("follow_",), changes)


def _run_checks(path, prefixes, changes=None):
    names = get_ipython().user_ns
    for name, value in (changes or _parameters(path)).items():
        assert names[name] == value, f"A later cell overwrites the parameter {name}."
    if explorers := _explorers():
        names = names | {"explorer": explorers[-1], "readouts": _reader(explorers[-1])}
    checks = [check for name, check in _checks(path).items() if name.startswith(prefixes)]
    assert checks, f"{Path(path).name} has no check that starts with {' or '.join(prefixes)}."
    failures = []
    for check in checks:
        try:
            check(*(names[name] for name in inspect.signature(check).parameters))
        except Exception:
            failures.append(traceback.format_exc())
    assert not failures, "\n".join(failures)


def _reader(explorer):
    def readouts(**sliders):
        """The read-outs at a setting, by label, as numbers wherever they are numbers."""
        return {label: _number(text) for label, text in explorer.scene(**sliders).readouts}

    return readouts


def _number(text):
    try:
        return float(text.replace("−", "-").replace(",", ""))
    except ValueError:
        return text


def _drawn(scene):
    marks = [mark for panel in scene.panels for mark in panel.marks]
    return scene.readouts, [(mark.x.tobytes(), mark.y.tobytes()) for mark in marks]


def _explorers():
    return [shown for shown in get_ipython().user_ns["_shown"] if type(shown) is km.Explorer]


def _checks(path):
    return runpy.run_path(str(CHECKS / f"{Path(path).stem}.py"))


def _code(path):
    cells = json.loads(Path(path).read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def _source(cell):
    return "".join(cell["source"])


def _is_parameters(cell):
    return "parameters" in cell["metadata"].get("tags", [])


def _parameters(path):
    values = {}
    for cell in filter(_is_parameters, _code(path)):
        exec(_source(cell), {}, values)
    return values
