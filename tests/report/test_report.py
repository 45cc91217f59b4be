import dataclasses
import json
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy.signal import lfilter

import kmtoolkit as km
from kmtoolkit import _report
from kmtoolkit._analyse import analysis
from kmtoolkit._cli import main
from kmtoolkit._report import figures


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def analysed(series):
    return _report.analyse(series, "a.csv", [km.process("ou")], lambda _: None)


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_the_page_is_complete_self_contained_and_keeps_names_as_text(
    rng, tmp_path, capsys, monkeypatch
):
    name, file = r"<i>$\oops{{ 7 }}$</i>", tmp_path / "<u>a&b.csv"
    x = lfilter([1], [1, -0.6], rng.normal(size=3000))
    x[5] = -9999
    np.savetxt(file, x, header=name, comments="")
    options = ["--dt", "1", "--missing", "-9999", "--processes", "ou", "feller"]
    assert main(["analyse", str(file), *options, "-o", str(tmp_path / "r.html")]) == 0
    assert capsys.readouterr().out.startswith("The data agree with the ou process.")
    page = Page((tmp_path / "r.html").read_text())
    sections = [attrs["id"] for tag, attrs in page.tags if tag == "section"]
    assert " ".join(sections) == "verdict series coefficients diagnosis fits reconstruction python"
    assert f"{name} in {file.name}" in page.text
    assert not {"script", "u"} & {tag for tag, _ in page.tags}
    links = [attrs[k] for _, attrs in page.tags for k in ("src", "srcset", "href") if k in attrs]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert sum(tag == "img" and bool(attrs["alt"]) for tag, attrs in page.tags) == 13
    for words in ("1 of 3,000 samples are missing", "deterministic limit", "Candidates left out"):
        assert words in page.text
    assert "could not" not in page.text
    prose, code = page.text.split("The same in Python")
    assert "km." not in prose
    monkeypatch.chdir(tmp_path)
    exec(code.split("d = km.diagnose")[0].strip(), found := {})
    np.testing.assert_array_equal(found["s"].values, np.where(x == -9999, np.nan, x))


def test_no_label_is_cut_off(rng, monkeypatch):
    monkeypatch.setattr(figures, "_data_url", lambda figure: figure)
    e = km.estimate(km.Series(1e-3 * rng.normal(size=500), 1))
    for figure in figures.panels(2, e):
        figure.draw_without_rendering()
        drawn = figure.get_tightbbox()
        assert min(drawn.min) >= 0
        assert np.all(drawn.max <= figure.get_size_inches())


def test_independent_samples_lie_on_their_limit_and_get_no_rate(rng):
    a = analysed(km.Series(rng.gamma(4, size=20_000), 0.5))
    assert (_report.verdict(a).level, _report.verdict(a).model) == ("stop", None)
    (limit,), e = a.limits, a.estimate
    for k in (1, 2, 3):
        scores = (e[k] - np.interp(e.x0, limit.x0, limit[k])) / e.errors[k]
        assert np.nanmean(scores**2) < 2
    numbers = strict(_report.json(a))
    assert numbers["fits"][0]["values"]["a"] is None
    assert set(numbers["reconstruction"]["drift"]) == {None}


def test_an_oscillation_is_not_passed_as_a_diffusion(rng):
    a = analysed(km.Series(lfilter([1], [1, -1.5, 0.8], rng.normal(size=2000)), 1))
    assert _report.verdict(a).level == "stop"
    assert "not Markov" in _report.verdict(a).text()


def test_of_processes_that_fit_alike_the_simplest_is_quoted(rng):
    s = km.Series(lfilter([1], [1, -0.7], rng.normal(size=1000)), 1)
    fits = km.compare(["power_drift", "ou"], s)
    for order in (fits.fits, fits.fits[::-1]):
        a = analysis.Analysis("a.csv", s, None, diagnosis=km.diagnose(s))
        a.comparison = dataclasses.replace(fits, contenders=order)
        found = _report.verdict(a)
        assert (found.level, found.model.name) == ("sound", "ou")
        assert "several" in found.headline


def test_few_samples_or_few_values_are_not_called_usable(rng):
    x = lfilter([1], [1, -0.5], rng.normal(size=1000))
    assert _report.verdict(analysed(km.Series(x[:100], 1))).level == "caution"
    assert _report.verdict(analysed(km.Series(x > 0, 1))).level == "stop"


def test_a_part_that_fails_is_reported_and_the_rest_go_on(rng, monkeypatch):
    monkeypatch.setattr(analysis, "compare", lambda *_: 1 / 0)
    monkeypatch.setattr("kmtoolkit._report.page.panels", lambda count, *_, **__: ["#"] * count)
    times = np.cumsum(rng.geometric(0.1, 500))
    a = analysed(km.Series(lfilter([1], [1, -0.97], rng.normal(size=9999))[times], times=times))
    text = Page(_report.html(a, str, "")).text
    assert "ZeroDivisionError" in text
    assert "share no interval" in text
    assert strict(_report.json(a))["reconstruction"]["identified"]
