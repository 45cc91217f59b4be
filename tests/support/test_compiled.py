"""The cache on disk never gives a stale answer, and never stops a run."""

import importlib
import sys
import tempfile

import numpy as np
import pytest

from kmtoolkit._support.compiled import vectorised

HEADER = "from kmtoolkit._support.compiled import inlined, kernel\n"
HELPER = HEADER + "OFFSET = {offset}\n@inlined\ndef scaled(x):\n    return {factor} * x\n"
LOOP = HEADER + "from a_helper import OFFSET, scaled\n@kernel\ndef run(x):\n"
LOOP += "    return scaled(x) + OFFSET\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write a kernel and its helper into two files, and import them as a new run would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "a_loop.py").write_text(LOOP)

    def load(factor=2, offset=0, remark=""):
        (tmp_path / "a_helper.py").write_text(HELPER.format(factor=factor, offset=offset) + remark)
        importlib.invalidate_caches()
        run = importlib.import_module("a_loop").run
        result = run(10)
        del sys.modules["a_loop"], sys.modules["a_helper"]
        return result, bool(run.stats.cache_hits)

    return load


def test_the_cache_follows_functions_and_constants_from_other_files(load):
    assert load() == (20, False)
    assert load(remark="UNUSED = 1") == (20, True)
    assert load(factor=3) == (30, False)
    assert load(factor=3, offset=1) == (31, False)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_file_is_replaced(load, tmp_path, pattern):
    load()
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:40])
    assert [load(), load()] == [(20, False), (20, True)]


def test_no_writable_folder_is_needed(load, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # How numba tries a folder.
    assert [load(), load()] == [(20, False), (20, False)]


def test_a_vectorised_sum_keeps_nan_and_infinity():
    @vectorised
    def total(values):
        result = 0.0
        for value in values:
            result += value
        return result if np.isfinite(result) else -1.0

    assert [total(np.r_[np.ones(99), last]) for last in (1, np.nan, np.inf)] == [100, -1, -1]
