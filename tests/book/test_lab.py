"""A lecturer changes a chapter's parameters in a real JupyterLab, and runs it."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from kmbook import cells, running
from playwright.sync_api import expect

pytestmark = [pytest.mark.site, pytest.mark.xdist_group("lab")]  # They share one session.

CHAPTER = Path(__file__).resolve().parents[2] / "book/chapters/06_feller.ipynb"
CELLS = running.read(CHAPTER).cells
RATE = 0.2  # The chapter has a = 0.1. The relaxation time is 1 / a.
PATIENCE = 180_000  # Milliseconds.


def tagged(tag):
    return [number for number, cell in enumerate(CELLS) if tag in cells.tags(cell)]


@pytest.fixture(scope="module")
def server(chromium, tmp_path_factory):
    """The address and token of a private JupyterLab on loopback, with its update checks off."""
    home = tmp_path_factory.mktemp("lab")
    shutil.copy(CHAPTER, home)
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(home / name) for name in folders}
    environment |= {"JUPYTER_TOKEN": secrets.token_hex(), "KMTOOLKIT_STATIC": "0"}
    # By default, cells that are off the screen are not in the page, where a test could see them.
    settings = home / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
    ]
    with (home / "lab.log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        process = subprocess.Popen(command, cwd=home, env=environment, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not any(home.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html")):
            starting = process.poll() is None and time.monotonic() < deadline
            assert starting, (home / "lab.log").read_text()
            time.sleep(0.1)
        (record,) = home.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
        port = json.loads(record.read_text())["port"]
        yield f"http://127.0.0.1:{port}", environment["JUPYTER_TOKEN"]
    finally:
        process.terminate()
        process.wait(60)


def cell(page, number):
    return page.locator(".jp-Notebook .jp-Cell").nth(number)


def type_rate(page, rate):
    (number,) = tagged("parameters")
    source, count = re.subn(r"(?m)^(a\b[\w, ]* = )[\d.]+", rf"\g<1>{rate}", CELLS[number].source)
    assert count == 1
    editor = cell(page, number).locator(".cm-content")
    editor.press("ControlOrMeta+a")
    page.keyboard.insert_text(source)
    return editor


@pytest.fixture(scope="module")
def lab(server, chromium):
    """The chapter, after a change of the rate and Run All."""
    address, token = server
    page = chromium.new_page(viewport={"width": 1400, "height": 900})
    page.set_default_timeout(PATIENCE)
    page.route(re.compile(f"^(?!{re.escape(address)})"), lambda route: route.abort())
    page.goto(f"{address}/lab/tree/{CHAPTER.name}?token={token}")
    page.get_by_text("| Idle").wait_for()
    type_rate(page, RATE)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    waiting = page.locator(".jp-InputPrompt", has_text="*")
    waiting.first.wait_for(state="attached")
    expect(waiting).to_have_count(0, timeout=PATIENCE)
    yield page
    page.close()


def test_a_changed_chapter_runs_to_its_end(lab):
    assert lab.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
    figures = sum(c.source.startswith(cells.CAPTION) for c in CELLS)
    expect(lab.locator(".jp-OutputArea :is(img, .km-explorer)")).to_have_count(figures)
    last = max(n for n, c in enumerate(CELLS) if c.cell_type == "code")
    assert f"[{CELLS[last].execution_count}]" in cell(lab, last).text_content()


def test_solutions_and_secrets_stay_shut_until_asked_for(lab):
    assert len(tagged("solution")) >= 3 and tagged("secret")
    for number in tagged("solution"):
        assert cell(lab, number).locator(".jp-RenderedMarkdown").inner_text().strip() == "Solution"
    for number in tagged("secret"):
        first, *rest = filter(None, CELLS[number].source.splitlines())
        shown = cell(lab, number).inner_text()
        assert first.startswith("#") and not any(line in shown for line in rest)
    solution = cell(lab, tagged("solution")[0])
    solution.locator("summary").click()
    expect(solution.locator("pre").first).to_be_visible()


def test_an_explorer_follows_the_change_and_then_keeps_to_one_process(lab):
    explorer = lab.locator(".km-explorer").first
    slider = explorer.locator(".widget-slider", has_text="τ").first
    readout = explorer.locator(".km-readouts span", has_text="τ / relaxation time").locator("b")
    curve = explorer.locator(".km-axes .km-theory").first

    def rate_after(key):
        before = readout.inner_text()
        slider.locator(".noUi-handle").press(key)
        expect(readout).not_to_have_text(before, timeout=PATIENCE)
        return float(readout.inner_text()) / float(slider.locator(".widget-readout").inner_text())

    start = curve.get_attribute("d")
    assert rate_after("ArrowRight") == pytest.approx(RATE, rel=0.01)
    assert curve.get_attribute("d") != start

    prompt = cell(lab, *tagged("parameters")).locator(".jp-InputPrompt")
    count = prompt.inner_text()
    type_rate(lab, 2 * RATE).press("Control+Enter")
    expect(prompt).not_to_have_text(re.compile(rf"\*|{re.escape(count)}"), timeout=PATIENCE)
    for key in ("ArrowRight", "ArrowLeft", "ArrowLeft"):  # A new position, then visited ones.
        assert rate_after(key) == pytest.approx(RATE, rel=0.01)
    assert curve.get_attribute("d") == start


def test_a_checkbox_hides_its_curve(lab):
    editor = cell(lab, *tagged("parameters")).locator(".cm-content")
    editor.press("ControlOrMeta+End")
    lab.keyboard.insert_text("\nkm.explore('ou')")
    editor.press("Control+Enter")
    explorer = cell(lab, *tagged("parameters")).locator(".km-explorer")
    limit = explorer.locator(".km-axes .km-independent").first
    expect(limit).to_be_visible(timeout=PATIENCE)
    explorer.get_by_label("independence limit").uncheck()
    expect(limit).to_be_hidden(timeout=PATIENCE)
