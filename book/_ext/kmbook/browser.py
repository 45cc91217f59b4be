"""What a page must be like in a browser. The preview and the tests share these checks."""

import os
import re
import shutil
from typing import Any

MAX_DATA = 400_000
MAX_WIDTH = 390

_FAULTS = r"""() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const say = (what, selector) =>
    all(selector).map((e) => `${what}: ${(e.textContent || e.outerHTML).slice(0, 80)}`);
  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("pre, code, script, style, .math, .cell_output, .km-explorer, dl.py")
    .forEach((e) => e.remove());
  return [
    ...say("broken maths", 'mjx-merror, mjx-mtext[style*="red"], .math:not(:has(mjx-container))'),
    ...say("no alt text", 'article img:is(:not([alt]), [alt=""], [alt*="_images/"])'),
    ...say("no caption", ".cell_output :is(img, .km-explorer):not(figure:has(figcaption) *)"),
    ...all("article img").filter((e) => !e.naturalWidth).map((e) => `broken image: ${e.src}`),
    ...(prose.textContent.match(/.{0,30}(\$\$|\\(frac|tilde|tau)\b|\*\*\w).{0,30}/g) || [])
      .map((text) => `raw markup: ${text}`),
  ];
}"""

DEAD_CONTROLS = """() => [...document.querySelectorAll(".km-explorer input")].flatMap((input) => {
  const root = input.closest(".km-explorer"), name = input.closest("label").textContent;
  const drawn = () => [...root.querySelectorAll(".km-panels path, .km-axes i, .km-note")]
    .filter((e) => getComputedStyle(e).display != "none" && e.closest("div").offsetParent)
    .map((e) => e.outerHTML).join();
  const set = (value) => {
    input[input.type == "range" ? "value" : "checked"] = value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    return drawn();
  };
  const [start, ...others] = input.type == "range"
    ? [input.value, 0, input.max] : [input.checked, !input.checked];
  const moved = others.map(set), first = set(start);
  return moved.some((picture) => picture != first) ? [] : [`"${name}" does not change its picture`];
})"""


# A contrast of 4.5 is what the Web Content Accessibility Guidelines ask of body text.
_LEGIBILITY = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (layers) => {
    for (const colour of ["white", ...layers]) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => (c / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const faults = new Set();
  for (const e of document.querySelectorAll("article :is(p, td, th, h1, pre, label, i, b, a)")) {
    if (!e.checkVisibility({ visibilityProperty: true }) || !e.textContent.trim()) continue;
    const behind = [], { color, fontSize } = getComputedStyle(e);
    for (let u = e; u; u = u.parentElement) behind.unshift(getComputedStyle(u).backgroundColor);
    const ratio = light([...behind, color]) / light(behind);
    if (Math.max(ratio, 1 / ratio) < 4.5) faults.add(`faint text in ${e.tagName}.${e.className}`);
    if (parseFloat(fontSize) < 11) faults.add(`tiny text in ${e.tagName}.${e.className}`);
  }
  return [...faults];
}"""

# Code may scroll, since breaking its lines would change it. Everything else has to be seen whole.
_CUT_OFF = """() => {
  const right = document.documentElement.clientWidth;
  const all = (selector) =>
    [...document.querySelectorAll(`article ${selector}`)].filter((e) => e.checkVisibility());
  const cut = (e) => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > right;
  const wide = all(":is(.math:not(.km-scrolls), table, .output pre)").filter(cut);
  const shrunk = all(".cell_output img").filter((e) => e.naturalWidth > 2.5 * e.width);
  return [
    ...wide.map((e) => `cut off on a phone: ${e.textContent.trim().slice(0, 80)}`),
    ...shrunk.map((e) => `too small for a phone: ${e.alt.slice(0, 80)}`),
  ];
}"""

# The book's script fits the page over a few frames, and pictures change to their narrow form.
_SETTLED = """async () => {
  await Promise.allSettled(document.getAnimations().map((a) => a.finished));
  for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
  await Promise.allSettled([...document.images].map((image) => image.decode()));
}"""


def data_size(html: str) -> int:
    """The bytes that a page's explorers hold."""
    return sum(map(len, re.findall(r'data-packed="([^"]*)"', html)))


def launch(playwright: Any) -> Any:
    """Chromium: the one named by $CHROMIUM, one on the path, or Playwright's own."""
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    # Without a graphics card Chromium would imitate one, which is slower than drawing directly.
    return playwright.chromium.launch(executable_path=found, args=["--disable-gpu"])


def visit(page: Any, url: str, site: str) -> list[str]:
    """Open a page with its dropdowns unfolded. Return its script errors and failed requests.

    Requests for anything outside `site` are stopped before they leave, and reported.
    """
    faults: list[str] = []

    def refuse(route: Any) -> None:
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    page.route(re.compile(f"^(?!{re.escape(site)}|data:|blob:)"), refuse)
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    page.on("console", lambda m: m.type == "error" and faults.append(f"{m.text} {m.location}"))
    page.goto(url, timeout=600_000)
    page.evaluate("() => window.MathJax?.startup?.promise")
    page.wait_for_function("!document.querySelector('.km-explorer:not([data-ready])')")
    page.evaluate("document.querySelectorAll('.km-dropdown').forEach((e) => (e.open = true))")
    return faults


def content_faults(page: Any) -> list[str]:
    """Broken maths and images, missing captions, and controls that do nothing."""
    return page.evaluate(_FAULTS) + page.evaluate(DEAD_CONTROLS)


def legibility_faults(page: Any) -> list[str]:
    """Text that is too faint or too small, in the theme that the page has now."""
    return page.evaluate(_LEGIBILITY)


def phone_faults(page: Any) -> list[str]:
    """Narrow the window to a phone's. Say what is then cut off, or scrolls without a cue."""
    page.set_viewport_size({"width": MAX_WIDTH, "height": 844})
    page.evaluate(_SETTLED)
    wide = page.evaluate(
        """() => [...document.querySelectorAll("html, .bd-article-container, .km-explorer")]
          .map((e) => e.scrollWidth - e.clientWidth)"""
    )
    too_wide = [f"{max(wide)} px too wide for a phone"] if max(wide) > 1 else []
    return too_wide + page.evaluate(_CUT_OFF)


def scrolling_equations(page: Any) -> list[str]:
    """The equations that are too wide for the window, and should be broken into lines."""
    return page.evaluate(
        """() => [...document.querySelectorAll(".km-scrolls")].map((e) =>
          `break into lines: ${MathJax.startup.document.getMathItemsWithin(e)[0].math.trim()}`)"""
    )
