import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

import kmtoolkit as km
from kmtoolkit._analyse import models
from kmtoolkit._cli import main
from kmtoolkit._report import figures
from kmtoolkit._report.glossary import GLOSSARY


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_the_page_is_complete_self_contained_and_keeps_names_as_text(
    rng, tmp_path, capsys, monkeypatch
):
    name, file = r"<i>$\oops{{ 7 }}$</i>", tmp_path / "<u>a&b.csv"
    x = lfilter([1], [1, -0.6], rng.normal(size=3000))
    x[5] = -9999
    np.savetxt(file, x, header=name, comments="")
    options = ["--dt", "1", "--missing", "-9999", "--exact", "--processes", "ou", "feller"]
    assert main(["analyse", str(file), *options, "-o", str(tmp_path / "r.html")]) == 0
    headline = capsys.readouterr().out.splitlines()[0]
    page = Page((tmp_path / "r.html").read_text())
    assert "returns to" in headline and headline in page.text
    assert f"{name} in {file.name}" in page.text
    # Whatever is folded is lost in print.
    assert not {"script", "u", "details"} & {tag for tag, _ in page.tags}
    links = {attrs[k] for _, attrs in page.tags for k in ("src", "href") if k in attrs}
    places = {f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs}
    assert all(link.startswith("data:") for link in links - places) and "#km-markov" in links
    assert sum(tag == "img" and bool(attrs["alt"]) for tag, attrs in page.tags) == 15
    for words in ("1 of 3,000 samples are missing", "deterministic limit", "Candidates left out"):
        assert words in page.text
    assert not re.search(r"could not|\binf\b|\bnan\b", page.text)
    prose, code = page.text.split("The same in Python")
    assert "km." not in prose
    monkeypatch.chdir(tmp_path)
    exec(code.split("Made by")[0].strip(), found := {})
    assert found["a"].summary.headline == headline


def test_a_second_process_draws_the_same_page(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("a.csv", lfilter([1], [1, -0.6], rng.normal(size=500)))
    line = ["analyse", "a.csv", "--dt", "1", "--exact", "--processes", "ou", "-o"]
    subprocess.run([sys.executable, "-m", "kmtoolkit", *line, "two.html"], check=True)
    main([*line, "one.html"])
    one, two = (Page(Path(name).read_text()) for name in ("one.html", "two.html"))
    assert (one.text, len(one.tags)) == (two.text, len(two.tags))


def test_no_label_is_cut_off(rng, monkeypatch):
    monkeypatch.setattr(figures, "_data_url", lambda figure: figure)
    e = km.estimate(km.Series(1e-3 * rng.normal(size=500), 1))
    for figure in figures.panels(2, e):
        figure.draw_without_rendering()
        drawn = figure.get_tightbbox()
        assert min(drawn.min) >= 0
        assert np.all(drawn.max <= figure.get_size_inches())


def test_independent_samples_lie_on_their_limit_and_get_no_rate(rng, tmp_path):
    a = km.analyse(km.Series(rng.gamma(4, size=20_000), 0.5), "ou")
    (limit,), e = a.limits, a.estimate
    for k in (1, 2, 3):
        scores = (e[k] - np.interp(e.x0, limit.x0, limit[k])) / e.errors[k]
        assert np.nanmean(scores**2) < 2
    a.save(tmp_path / "a.json")
    numbers = strict((tmp_path / "a.json").read_text())
    assert numbers["fit"] is numbers["fits"][0]["values"]["a"] is None
    assert set(numbers["reconstruction"]["drift"]) == {None}


def test_a_part_that_fails_is_reported_and_the_rest_go_on(rng, monkeypatch, tmp_path):
    monkeypatch.setattr(models, "compare", lambda *_, **__: 1 / 0)
    monkeypatch.setattr(figures, "images", lambda sizes, _: ["#"] * len(sizes))
    times = np.cumsum(rng.geometric(0.1, 500))
    values = lfilter([1], [1, -0.97], rng.normal(size=9999))[times]
    a = km.analyse(km.Series(values, times=times, sensor=km.Sensor()))
    text = Page(a._repr_html_()).text
    assert "ZeroDivisionError" in text and "share no interval" in text
    assert a.reconstruction.identified
    (tmp_path / "r.html").write_text("mine")
    for _ in range(2):
        a.save(tmp_path / "r.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.html", "r.html.1.bak"]
    assert a._repr_html_() in (tmp_path / "r.html").read_text()


def test_the_terms_are_in_the_words_of_the_books_glossary():
    book = Path(__file__).parents[2] / "book/reference/glossary.md"
    words = " ".join(book.read_text("utf-8").split())
    assert [term for term, meaning in GLOSSARY.items() if meaning not in words] == []
