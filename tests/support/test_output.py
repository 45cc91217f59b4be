import errno

import pytest

import kmtoolkit as km
from kmtoolkit._support.output import SIGNATURE, Destination


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failed_write_leaves_the_old_file(tmp_path, fault):
    def chunks():
        yield "half"
        raise fault

    (tmp_path / "a").write_text("old")
    with pytest.raises((KeyboardInterrupt, km.InputError)):
        Destination(str(tmp_path / "a")).write(chunks())
    assert contents(tmp_path) == {"a": "old"}


def test_only_our_own_reports_are_replaced_without_a_backup(tmp_path):
    (tmp_path / "a").write_text("thesis")
    for text in ('by "ours 1"', 'by "ours 2"', "data", "data", "more data"):
        target = Destination(str(tmp_path / "a"))
        target.write([text], replaces="ours")
    assert contents(tmp_path) == {"a": "more data", "a.1.bak": "thesis", "a.2.bak": "data"}
    assert "is now a.2.bak" in target.receipt


def test_a_file_that_only_mentions_the_command_is_kept(tmp_path):
    (tmp_path / "a").write_text(f"{SIGNATURE} data.csv")
    Destination(str(tmp_path / "a")).write(["report"], replaces=SIGNATURE)
    assert contents(tmp_path) == {"a": "report", "a.1.bak": f"{SIGNATURE} data.csv"}


def test_links_and_permissions_survive(tmp_path):
    (tmp_path / "a").touch(0o600)
    (tmp_path / "link").symlink_to("a")
    Destination(str(tmp_path / "link")).write(["new"])
    assert contents(tmp_path) == {"a": "new", "link": "new"}
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
