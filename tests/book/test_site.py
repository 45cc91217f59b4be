"""The built book, in Chromium."""

import re
import threading
from functools import cache, partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlencode, urlsplit

import pdf
import pytest
from bs4 import BeautifulSoup
from kmbook import browser, catalogue, running
from markdown_it import MarkdownIt
from playwright.sync_api import expect
from pypdf import PdfReader

pytestmark = pytest.mark.site

ROOT = Path(__file__).resolve().parents[2]
CHAPTERS = ROOT / "book/chapters"
PARSER = "html.parser"
SOURCES = sorted(
    path.relative_to(ROOT)
    for pattern in ("*.ipynb", "chapters/*.ipynb", "reference/*.ipynb", "reference/*.md")
    for path in (ROOT / "book").glob(pattern)
)
PAGES = [
    *(source.with_suffix(".html").as_posix() for source in SOURCES),
    # One template makes all the pages of the catalogue, so a third of them stand for the rest.
    *(f"{catalogue.FOLDER}/{slug}.html" for slug in sorted(catalogue.slugs())[::3]),
]


@pytest.fixture(scope="module")
def served(site):
    """The site below the root of a loopback server, as it lies on GitHub Pages."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}"
        server.shutdown()


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_from_a_folder_and_reads_on_a_dark_phone(page, site, name):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": browser.MAX_WIDTH, "height": 844})
    faults = browser.visit(page, (site / name).as_uri(), site.as_uri())
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"
    found = browser.content_faults(page) + browser.phone_faults(page)
    assert found + browser.legibility_faults(page) + faults == []
    if catalogue.FOLDER not in name:  # A plugin's formulas can be of any length.
        assert browser.scrolling_equations(page) == []
    assert browser.data_size((site / name).read_text(encoding="utf-8")) < browser.MAX_DATA


def test_a_reader_finds_the_way_on_a_static_host(page, served):
    faults = browser.visit(page, f"{served}/book/index.html", served)
    assert browser.content_faults(page) + browser.legibility_faults(page) == []
    page.goto(f"{served}/")
    page.wait_for_url("**/book/index.html")
    page.goto(f"{served}/search.html?q=Pawula")
    page.locator("#search-results a[href*='06_feller']").first.click()
    page.wait_for_selector(".km-explorer[data-ready]")
    page.set_viewport_size({"width": browser.MAX_WIDTH, "height": 844})
    page.locator(".primary-toggle:visible").click()
    page.locator("a:visible", has_text="Catalogue of processes").first.click()
    page.wait_for_url("**/catalogue.html")
    assert faults == []


SEARCHES = {
    "Eq. 45": "08_cubic.html#paper-eq-45",
    "equation 4": "01_langevin.html#paper-eq-4",
    "Fig. 3": "08_cubic.html#paper-fig-3",
    "Vasicek": "processes/ou.html",
    "CIR": "processes/feller.html",
    "Ornstein": "processes/ou.html",
    "Excel": "reference/data.html",
    "confidence interval": "reference/fitting.html",
    "half-life": "04_linear_drift.html",
    "detrend": "reference/changing.html",
}


def test_a_search_finds_the_right_page_among_its_first_three(page, served):
    missed = {}
    # The search fetches every page that it finds, only to quote from it.
    page.route("**/book/**", lambda route: route.fulfill(body=""))
    for query, target in SEARCHES.items():
        page.goto(f"{served}/search.html?{urlencode({'q': query})}")
        page.get_by_text("Search finished").wait_for()
        links = page.locator("#search-results li > a").all()[:3]
        found = [link.get_attribute("href") for link in links]
        if not any(target in address for address in found):
            missed[query] = found
    assert missed == {}


def test_the_map_of_the_paper_leads_into_a_dropdown(page, site):
    chapter = BeautifulSoup((site / "book/chapters/05_quadratic_noise.html").read_bytes(), PARSER)
    anchor = chapter.select_one(".km-dropdown span[id^='paper-eq']:has(+ .math)")["id"]
    number = anchor.removeprefix("paper-eq-")
    page.goto((site / "book/reference/equations.html").as_uri())
    page.get_by_role("link", name=f"Eq. {number}", exact=True).click()
    equation = page.locator(f"#{anchor} ~ .math mjx-container").first
    expect(equation).to_be_in_viewport(timeout=60_000)
    assert f"({number})" in equation.text_content()


def test_a_term_leads_to_the_glossary_once_a_page(site):
    article = BeautifulSoup((site / "book/chapters/06_feller.html").read_bytes(), PARSER)
    targets = [link["href"] for link in article.select("a.km-term")]
    assert "../reference/glossary.html#drift" in targets and len(targets) == len(set(targets))
    assert not article.select(":is(h1, h2, summary, code, a) a.km-term")


def test_a_downloaded_notebook_links_to_the_site(page, served):
    page.goto(f"{served}/book/chapters/13_choosing_a_model.html")
    with page.expect_download() as download:
        page.locator("a[href$='.ipynb']").dispatch_event("click")
    got, source = map(running.read, (download.value.path(), CHAPTERS / "13_choosing_a_model.ipynb"))
    assert [c for c in got.cells if c.cell_type == "code"] == [
        c for c in source.cells if c.cell_type == "code"
    ]
    tokens = MarkdownIt().parseInline(
        " ".join(c.source for c in got.cells if c.cell_type == "markdown")
    )
    links = {t.attrs["href"] for t in tokens[0].children if t.type == "link_open"}
    local = {link for link in links if not link.startswith("https://")}
    assert local and all(link.startswith(served) and page.request.get(link).ok for link in local)


def test_printing_from_the_dark_theme_gives_dark_ink(page, site):
    page.emulate_media(color_scheme="dark")
    browser.visit(page, (site / "book/chapters/05_quadratic_noise.html").as_uri(), site.as_uri())
    curve, figure = page.locator(".km-axes .km-intrinsic").first, page.locator("article img").first
    expect(curve).to_have_css("stroke", "rgb(238, 241, 244)")
    page.emulate_media(media="print")
    expect(curve).to_have_css("stroke", "rgb(22, 25, 29)")
    expect(figure).to_have_css("filter", "none")
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    assert browser.legibility_faults(page) == []
    page.emulate_media(media="screen")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_pdf_has_contents_page_numbers_and_links(chromium, site, tmp_path, monkeypatch):
    # Three pages show it as well as the whole book, which takes a minute to print.
    every, wanted = pdf._contents, ("index", "04_linear_drift", "glossary")
    monkeypatch.setattr(
        pdf, "_contents", lambda front: (c for c in every(front) if Path(c[2]).stem in wanted)
    )
    pdf.write(chromium, site, tmp_path / "book.pdf")
    book = PdfReader(tmp_path / "book.pdf")
    number = int(re.search(r"Glossary\s*(\d+)", book.pages[0].extract_text())[1])
    lines = book.pages[number - 1].extract_text().splitlines()
    assert "Glossary" in lines and str(number) in lines
    assert book.get_destination_page_number(book.outline[-1][-1]) == number - 1
    links = [link.get_object() for sheet in book.pages for link in sheet.get("/Annots", [])]
    inner = {link["/Dest"] for link in links if "/Dest" in link}
    assert "/book-reference-glossary--drift" in inner and inner <= set(book.named_destinations)
    assert all(link["/A"]["/URI"].startswith("https://") for link in links if "/A" in link)


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.targets, self.anchors = set(), {""}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.targets |= {value for key, value in attributes if key in ("href", "src")}
        self.anchors |= {value for key, value in attributes if key == "id"}


def test_no_link_is_dead(site):
    read, dead = cache(Links), []
    for name in PAGES:
        for link in map(urlsplit, read(site / name).targets):
            if link.scheme:
                continue
            target = ((site / name).parent / unquote(link.path or Path(name).name)).resolve()
            if not target.is_file() or (
                link.fragment and unquote(link.fragment) not in read(target).anchors
            ):
                dead.append(f"{name}: {link.geturl()}")
    assert dead == []


def test_a_download_is_the_notebook_that_nbval_ran(site):
    for source in (source for source in SOURCES if source.suffix == ".ipynb"):
        html = (site / source.with_suffix(".html")).read_text(encoding="utf-8")
        link = re.search(r'href="([^"]*\.ipynb)"', html)[1]
        assert (site / source.parent / link).read_bytes() == (ROOT / source).read_bytes()
