"""Build one page of the book by itself, check it in Chromium, and save screenshots.

python book/_ext/preview.py book/chapters/06_feller.ipynb

Warnings are errors, as in the full build. The pages that it links to are left empty.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from kmbook import browser
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
_LINK = re.compile(r"\]\(([\w./-]+\.(?:md|ipynb))(?:#([\w:-]+))?\)")
_SCREEN = 1500
_SECTIONS = "book/reference/validation"


def _stage(page: Path, folder: Path) -> None:
    """A book of this page, and of a stand-in for each page that it links to."""
    shutil.copy(ROOT / "_config.yml", folder)
    for name in ("book/_ext", "book/_static", "book/references.bib", _SECTIONS, page):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name)
        elif (ROOT / name).exists():
            shutil.copy(ROOT / name, folder / name)
    stand_ins: dict[Path, str] = {}
    for target, anchor in _LINK.findall((ROOT / page).read_text(encoding="utf-8")):
        linked = (ROOT / page.parent / target).resolve().relative_to(ROOT)
        if not (ROOT / linked).exists():
            print(f"note: {linked} does not exist yet")
        if linked != page:
            text = stand_ins.setdefault(linked, f"# {linked.stem}\n")
            label = f"(cite-{anchor})=\n" if linked.stem == "bibliography" else ""
            if anchor and f"## {anchor}\n" not in text:
                stand_ins[linked] += f"\n{label}## {anchor}\n"
    for linked, text in stand_ins.items():
        (folder / linked).parent.mkdir(parents=True, exist_ok=True)
        (folder / linked).with_suffix(".md").write_text(text, encoding="utf-8")
    source = (folder / page).read_text(encoding="utf-8")
    source = _LINK.sub(lambda link: link[0].replace(".ipynb", ".md"), source)
    (folder / page).write_text(source, encoding="utf-8")
    others = "".join(f"- file: {linked.with_suffix('').as_posix()}\n" for linked in stand_ins)
    toc = f"format: jb-book\nroot: {page.with_suffix('').as_posix()}\n"
    if page.stem == "catalogue":
        toc += f"chapters:\n- glob: {page.parent.as_posix()}/processes/*\n{others}"
        others = ""
    (folder / "_toc.yml").write_text(toc + (f"chapters:\n{others}" if others else ""))


def _photograph(page: Any, stem: Path) -> None:
    box = page.locator("article").bounding_box()
    for number, top in enumerate(range(0, int(box["height"]), _SCREEN), 1):
        clip = {"x": max(box["x"] - 10, 0), "y": box["y"] + top, "width": box["width"] + 20}
        page.screenshot(
            path=f"{stem}-{number}.png", full_page=True, clip=clip | {"height": _SCREEN}
        )


def _inspect(built: Path, folder: Path, every_view: bool) -> list[str]:
    html = built.read_text(encoding="utf-8")
    data = browser.data_size(html)
    print(f"explorers: {re.findall(r'data-settings=.([0-9]+)', html)} settings, {data // 1000} KB")
    with sync_playwright() as playwright:
        page = browser.launch(playwright).new_page(viewport={"width": 1400, "height": 900})
        faults = browser.visit(page, built.as_uri(), folder.as_uri())
        faults += browser.content_faults(page)
        page.add_style_tag(content=".bd-header-article { position: static !important; }")
        _photograph(page, folder / "page")
        for number, explorer in enumerate(page.locator(".km-explorer").all(), 1):
            for key in ("Home", "End"):
                explorer.locator("input").first.press(key)
                explorer.screenshot(path=folder / f"explorer-{number}-{key.lower()}.png")
        faults += browser.phone_faults(page) + browser.scrolling_equations(page)
        if every_view:
            page.evaluate("scrollTo(0, 0); document.documentElement.dataset.theme = 'dark'")
            page.wait_for_timeout(500)
            _photograph(page, folder / "dark-phone")
    return faults + (["The explorers hold too much data."] if data > browser.MAX_DATA else [])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("page", type=Path, help="a notebook or Markdown file under book/")
    parser.add_argument("--phone", action="store_true", help="also save a dark, narrow view")
    arguments = parser.parse_args()
    if not arguments.page.is_file() or ROOT not in arguments.page.resolve().parents:
        parser.error(f"{arguments.page} is not a file of the book")
    page = arguments.page.resolve().relative_to(ROOT)
    folder = Path(tempfile.mkdtemp(prefix=f"preview-{page.stem}-"))
    _stage(page, folder)
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("jupyter-book"), "build", folder]
    build = subprocess.run(
        [*command, "-W", "-n", "-q", "--keep-going"], capture_output=True, text=True
    )
    built = folder / "_build/html" / page.with_suffix(".html")
    faults = [build.stderr.split("Traceback (most recent call last):\n")[0]] * bool(
        build.returncode
    )
    if not built.exists():
        sys.exit(build.stderr[-6000:])
    print(f"built {built} in {time.perf_counter() - started:.0f} s")
    faults += _inspect(built, folder, arguments.phone)
    print(*sorted(folder.glob("*.png")), sep="\n")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
