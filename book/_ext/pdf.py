"""Print the built book as one PDF, with contents, page numbers and working links.

python book/_ext/pdf.py                    writes _build/book.pdf; `make pdf` builds the book first
python book/_ext/pdf.py --no-solutions     leaves out the solutions of the exercises

The pages are joined into one HTML document, so that every link between them stays in the PDF.
"""

import argparse
import io
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from html import escape
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag
from kmbook import browser
from playwright.sync_api import Browser, sync_playwright
from pypdf import PdfReader, PdfWriter

BUILD = Path(__file__).resolve().parents[2] / "_build"
FRONT = "book/index.html"

type Contents = list[tuple[str, str, str]]  # The part, title and file of each page.


def _read(path: Path) -> BeautifulSoup:
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def _contents(front: BeautifulSoup) -> Iterator[tuple[str, str, str]]:
    """The pages in the order of the site's sidebar."""
    for link in front.select("nav.bd-links a.reference"):
        caption = link.find_previous(class_="caption-text")
        page = urljoin(FRONT, link["href"].removesuffix("#"))
        yield caption.text if caption else "", link.text.strip(), page


def _name(page: str, anchor: str = "") -> str:
    """An identifier that is unique in the joined document."""
    return re.sub(r"[^\w.-]", "-", f"{page.removesuffix('.html')}--{unquote(anchor)}")


def _article(site: Path, page: str, pages: Collection[str], solutions: bool) -> Tag:
    """A page's content, with its links and pictures made to work in the joined document."""
    article = _read(site / page).article
    for unwanted in article.select(".toctree-wrapper, .headerlink, picture source"):
        unwanted.decompose()
    for dropdown in article.select(".km-dropdown"):
        dropdown["open"] = ""
        if "km-solution" in dropdown["class"] and not solutions:
            dropdown.extract()
    for element in article.select("[id]"):
        element["id"] = _name(page, element["id"])
    for image in article.select("img"):
        image["src"] = urljoin((site / page).as_uri(), image["src"])
    for link in article.select("a[href]"):
        target = urlsplit(urljoin(page, link["href"]))
        if target.scheme:
            continue
        if target.path in pages:
            link["href"] = f"#{_name(target.path, target.fragment)}"
        else:
            link.unwrap()  # A file on this machine is of no use to whoever is handed the PDF.
    article.name, article.attrs = "div", {"class": f"km-sheet km-{Path(page).stem}"}
    article["id"] = _name(page)
    return article


def _opening(title: str, contents: Contents) -> str:
    lines, last = [f'<div class="km-contents"><h1>{escape(title)}</h1>'], ""
    for part, heading, page in contents:
        if part != last:
            lines.append(f"<p>{escape(last := part)}</p>")
        depth = page.count("/")
        lines.append(f'<a href="#{_name(page)}" data-depth="{depth}">{escape(heading)}<b></b></a>')
    return "\n".join([*lines, "</div>"])


def joined(site: Path, solutions: bool) -> tuple[str, Contents]:
    """The whole book as one page of HTML that belongs beside the front page, and its contents."""
    front = _read(site / FRONT)
    contents = list(_contents(front))
    title = contents[0][1]
    front.title.string = title
    # The theme's scripts look for a sidebar, and the book's fit a screen. Only the maths is needed.
    for script in front.head.select("script"):
        if "mathjax" not in str(script).lower():
            script.decompose()
    front.head.append(front.new_tag("link", rel="stylesheet", href="../_static/pdf.css"))
    pages = [page for _, _, page in contents]
    articles = [_article(site, page, pages, solutions) for page in pages]
    # Each explorer brings the same style and script, and each copy would restyle the whole book.
    shared = {
        str(e.extract()): None for article in articles for e in article.select("style, script")
    }
    body = "".join([_opening(title, contents), *map(str, articles), *shared])
    # It stays hidden until the maths is set, which would otherwise lay it out again and again.
    return (
        f'<!doctype html><html lang="en" data-theme="light">{front.head}<body class="bd-content">'
        f'<article class="bd-article" hidden>{body}</article></body></html>'
    ), contents


def _first_pages(pdf: bytes, contents: Contents) -> dict[str, int]:
    """The index of the PDF page on which each page of the site begins."""
    reader = PdfReader(io.BytesIO(pdf))
    places = {name.lstrip("/"): place for name, place in reader.named_destinations.items()}
    return {
        page: reader.get_destination_page_number(places[_name(page)]) for _, _, page in contents
    }


def _with_bookmarks(pdf: bytes, contents: Contents, first: Mapping[str, int]) -> PdfWriter:
    writer = PdfWriter(io.BytesIO(pdf), incremental=True)
    parents = {"": None}
    for part, heading, page in contents:
        if part not in parents:
            parents[part] = writer.add_outline_item(title=part, page_number=first[page])
        writer.add_outline_item(title=heading, page_number=first[page], parent=parents[part])
    return writer


def write(chromium: Browser, site: Path, path: Path, solutions: bool = True) -> None:
    """Print the book that is built in `site` to `path`."""
    html, contents = joined(site, solutions)
    whole = (site / FRONT).with_name("whole-book.html")
    whole.write_text(html, encoding="utf-8")
    page = chromium.new_page()
    page.set_default_timeout(0)
    try:
        if faults := browser.visit(page, whole.as_uri(), site.as_uri()):
            sys.exit("\n".join(["The joined book does not load:", *faults]))
        page.locator("article").evaluate("(book) => { book.hidden = false; book.offsetHeight; }")
        page.evaluate("document.fonts.ready")
        # Chromium cannot refer to a page's number, so a first printing finds the numbers out.
        first = _first_pages(page.pdf(prefer_css_page_size=True), contents)
        page.locator(".km-contents b").evaluate_all(
            "(cells, indices) => cells.forEach((cell, i) => (cell.textContent = indices[i] + 1))",
            list(first.values()),
        )
        _with_bookmarks(page.pdf(prefer_css_page_size=True), contents, first).write(path)
    finally:
        page.close()
        whole.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--no-solutions", action="store_true", help="leave out the solutions")
    arguments = parser.parse_args()
    if not (BUILD / "html" / FRONT).exists():
        parser.error("the book is not built; run `make pdf`")
    path = BUILD / ("book-without-solutions.pdf" if arguments.no_solutions else "book.pdf")
    with sync_playwright() as playwright:
        write(browser.launch(playwright), BUILD / "html", path, not arguments.no_solutions)
    print(f"{path}: {len(PdfReader(path).pages)} pages")


if __name__ == "__main__":
    main()
