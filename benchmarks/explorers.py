"""How fast `km.explore` redraws, live and in a saved page, and how much data the page holds.

A live time is the CPU time from a move to a new setting until its picture is sent. Static times
include the browser's layout.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import kmtoolkit as km

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "book/_ext"))
from kmbook import browser

REDRAWS = """() => {
  const slider = document.querySelector("input"), times = [];
  for (let i = 0; i < 100; i++) {
    const started = performance.now();
    slider.value = i % (Number(slider.max) + 1);
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    document.body.offsetHeight;
    times.push(performance.now() - started);
  }
  return times;
}"""


def live_times(name):
    sliders, _, picture, _ = km.explore(name).widget().children
    times, shown = [], []
    picture.observe(lambda _: shown.append(time.process_time()), "value")
    for slider in sliders.children:
        start = slider.value
        for position in range(0, len(slider.options), 2):
            shown.clear()
            started = time.process_time()
            slider.value = position
            if position != start:
                times += [1e3 * (end - started) for end in shown]
        slider.value = start
    return times


def main():
    print("process          live ms (median, worst, ratio)  static ms (median)  export s  data KB")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = browser.launch(playwright).new_page()
        for name in km.processes():
            live, path, started = live_times(name), Path(folder, "page.html"), time.process_time()
            km.explore(name).save(path)
            export = time.process_time() - started
            browser.visit(page, path.as_uri(), Path(folder).as_uri())
            size = browser.data_size(path.read_text(encoding="utf-8")) / 1000
            print(
                f"{name:16} {np.median(live):15.0f} {max(live):6.0f} "
                f"{max(live) / np.median(live):7.1f}"
                f"{np.median(page.evaluate(REDRAWS)):19.1f} {export:9.1f} {size:8.0f}"
            )


if __name__ == "__main__":
    main()
