"""Adds three tests to each notebook that nbval runs, in nbval's own kernel.

They run its solutions, then its checks in tests/book/checks, and then the whole notebook again with
other parameters. One kernel serves them all, so the imports and the compiling are paid for once.
"""

import itertools
import sys
from pathlib import Path

import pytest
from nbformat.v4 import output_from_msg

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "book/_ext"))

from kmbook import running, solutions  # noqa: E402

IN_KERNEL = ROOT / "tests/book/in_kernel.py"
OUTPUTS = ("stream", "display_data", "execute_result")


class InKernel(pytest.Item):
    def execute(self, code):
        """Run code in the notebook's kernel, and return its outputs."""
        messages = []
        reply = self.parent.kernel.kc.execute_interactive(code, output_hook=messages.append)
        if reply["content"]["status"] != "ok":
            pytest.fail("\n".join(reply["content"]["traceback"]), pytrace=False)
        return [output_from_msg(m) for m in messages if m["msg_type"] in OUTPUTS]

    def reportinfo(self):
        return self.path, 0, f"{self.path.name}::{self.name}"


class Solutions(InKernel):
    def runtest(self):
        notebook = solutions.unfolded(running.read(self.path))
        for cell in notebook.cells:
            if cell.cell_type == "code" and solutions.is_solution(cell):
                cell.outputs = self.execute(cell.source)
        if differences := solutions.outdated(notebook):
            pytest.fail("\n\n".join(differences), pytrace=False)


class Call(InKernel):
    """Calls the function of in_kernel.py that has this test's name."""

    def runtest(self):
        function = f"__import__('runpy').run_path({str(IN_KERNEL)!r})[{self.name!r}]"
        self.execute(f"{function}({str(self.path)!r})")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    extended = []
    for parent, group in itertools.groupby(items, lambda item: item.parent):
        if parent.path.suffix != ".ipynb":
            extended += group
        else:
            extended += [
                Call.from_parent(parent, name="prepare"),
                *group,
                Solutions.from_parent(parent, name="solutions"),
                Call.from_parent(parent, name="as_written"),
                Call.from_parent(parent, name="with_other_parameters"),
            ]
    items[:] = extended
