"""Explorers under a reader's hands, in a saved page."""

import json
import subprocess
import threading

import numpy as np
import pytest
from kmbook import browser
from playwright.sync_api import expect

import kmtoolkit as km

pytestmark = pytest.mark.site


def view(scene, a, b, c):
    x = np.linspace(0, 1)
    for _ in range(2):
        scene.panel("x", "y", ylim=(0, 9)).line(x, a + b * x + c * x**2, "curve", toggle="curve")
    scene.readout("sum", a + b + c)


@pytest.fixture
def saved(page, tmp_path):
    sliders = dict.fromkeys("abc", km.Slider([1, 2, 3], 1))
    km.Explorer(view, one_at_a_time=True, **sliders).save(tmp_path / "page.html")
    faults = browser.visit(page, (tmp_path / "page.html").as_uri(), tmp_path.as_uri())
    yield page
    assert faults == []


def test_the_keyboard_works_every_control(saved):
    for keys, total in (("Tab End", 5), ("Tab ArrowRight", 6), ("Tab End", 7)):
        for key in keys.split():
            saved.keyboard.press(key)
        expect(saved.locator(".km-readouts")).to_have_text(f"sum {total}")
    expect(saved.get_by_role("slider", name="b")).to_have_attribute("aria-valuetext", "1")
    saved.keyboard.press("Tab")
    saved.keyboard.press("Space")
    expect(saved.locator(".km-axes .km-theory").first).to_be_hidden()


def test_panels_stack_on_a_phone(saved):
    def lefts():
        return {panel.bounding_box()["x"] for panel in saved.locator(".km-panel").all()}

    assert len(lefts()) == 2
    saved.set_viewport_size({"width": browser.MAX_WIDTH, "height": 844})
    assert len(lefts()) == 1


def test_the_checks_notice_a_faulty_page(page, tmp_path):
    dead = km.Explorer(lambda scene, a: scene.panel().line([0, 1], [0, 1]), a=km.Slider([1, 2]))
    (tmp_path / "site").mkdir()
    (tmp_path / "site/page.html").write_text(
        f'<meta charset="utf-8"><article>{dead.to_html()}<img src="../outside.png">'
        '<span class="math">x</span><p style="color:#ddd;width:900px">faint</p>'
        '<div class="math" style="overflow:hidden"><p style="width:900px">long</p></div>'
        "<script>throw Error('oops')</script></article>",
        encoding="utf-8",
    )
    faults = browser.visit(
        page, (tmp_path / "site/page.html").as_uri(), f"{tmp_path.as_uri()}/site"
    )
    faults += browser.content_faults(page) + browser.legibility_faults(page)
    faults += browser.phone_faults(page)
    kinds = ("outside request", "oops", "maths", "no alt", "not change", "faint", "wide", "cut off")
    for kind in kinds:
        assert any(kind in fault for fault in faults), kind


def test_the_sliders_move_in_firefox(firefox, tmp_path):
    # Playwright drives only its own build of Firefox, so the page works its controls itself.
    report = f"""<script>const waiting = setInterval(() => {{
      if (!document.querySelector("[data-ready]")) return;
      clearInterval(waiting);
      const faults = ({browser.DEAD_CONTROLS})();
      document.querySelector("input").value = 2;
      document.querySelector("input").dispatchEvent(new Event("input", {{ bubbles: true }}));
      const curve = document.querySelector(".km-axes .km-theory").getBoundingClientRect();
      const readout = document.querySelector(".km-readouts b").textContent;
      dump("\\nREPORT " + JSON.stringify([faults, readout, curve.width > 100]) + "\\n");
    }}, 50)</script>"""
    explorer = km.Explorer(view, **dict.fromkeys("abc", km.Slider([1, 2, 3], 1)))
    page = tmp_path / "page.html"
    page.write_text(f'<meta charset="utf-8">{explorer.to_html()}{report}', encoding="utf-8")
    (tmp_path / "user.js").write_text(
        'user_pref("browser.dom.window.dump.enabled", true);\n'
        'user_pref("network.dns.disabled", true);\n'  # It must call none of its services.
    )
    command = [firefox, "--headless", "--no-remote", "--profile", tmp_path, page.as_uri()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(120, process.terminate)
        watchdog.start()
        line = next((line for line in process.stdout if line.startswith("REPORT ")), "null")
        watchdog.cancel()
        process.terminate()
    assert json.loads(line.removeprefix("REPORT ")) == [[], "5", True]
