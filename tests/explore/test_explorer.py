import base64
import json
import re
import zlib

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

import kmtoolkit as km
from kmtoolkit._explore.scale import SIZE, Scale
from kmtoolkit._explore.text import number_text

T = np.linspace(0, 5, 2000)


def decay(scene, a, height=1):
    panel = scene.panel("t", "y", xlim=(0, 5), ylim=(0, 2))
    panel.line(T, height * np.exp(-a * T), "decay")
    panel.hline(1, "level", toggle="level")
    scene.readout("time", 1 / a)


def pictures(explorer):
    packed = re.search(r'data-packed="([^"]*)"', explorer.to_html())[1]
    data = json.loads(zlib.decompress(base64.b64decode(packed)))
    return {key: "".join(data["pool"][i] for i in ids) for key, ids in data["pictures"].items()}


def strokes(html, selector=".km-axes .km-theory"):
    """The corners of each stroke, as fractions of the panel from its lower left."""
    path = BeautifulSoup(html, "html.parser").select_one(selector)["d"]
    steps = (np.reshape(re.findall(r"-?\d+", s), (-1, 2)).astype(int) for s in path.split("M")[1:])
    return [np.cumsum(step, axis=0) / SIZE * [1, -1] + [0, 1] for step in steps]


def drawn(draw, **panel):
    explorer = km.Explorer(lambda scene, a: draw(scene.panel(**panel)), a=km.Slider([1, 2]))
    return pictures(explorer)["0"]


def test_every_setting_is_drawn_to_within_a_pixel():
    found = pictures(km.Explorer(decay, a=km.Slider([0.5, 4]), height=km.Slider([1, 1.5, 2])))
    assert len(found) == 6
    for key, html in found.items():
        a, height = (0.5, 4)[int(key[0])], (1, 1.5, 2)[int(key[2])]
        (points,) = strokes(html)
        error = np.interp(T, 5 * points[:, 0], 2 * points[:, 1]) - height * np.exp(-a * T)
        assert np.max(np.abs(error / 2) / np.hypot(1, 2.5 * a * height * np.exp(-a * T))) < 0.002
        assert len(points) < 100 and f"<b>{1 / a:g}</b>" in html


def test_live_and_static_pictures_are_the_same():
    explorer = km.Explorer(decay, a=km.Slider([1, 2, 3]), off="level")
    controls, boxes, picture, _ = explorer.widget().children
    controls.children[0].value = 2
    assert pictures(explorer)["2"] in picture.value and 'data-off="0"' in picture.value
    boxes.children[0].value = True
    assert 'data-off=""' in picture.value


def test_showing_it_live_draws_one_setting_and_gives_stable_text(monkeypatch):
    shown, calls = [], []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle))
    monkeypatch.delenv("KMTOOLKIT_STATIC", raising=False)
    explorer = km.Explorer(lambda scene, a: calls.append(a), a=km.Slider(range(50), 7))
    explorer._ipython_display_()
    assert calls == [7] and "application/vnd.jupyter.widget-view+json" in shown[0]
    monkeypatch.setenv("KMTOOLKIT_STATIC", "1")
    explorer._ipython_display_()
    assert set(calls) == set(range(50)) and set(shown[1]) == {"text/html", "text/plain"}
    assert shown[0]["text/plain"] == shown[1]["text/plain"]


def test_stride_and_one_at_a_time_cut_the_settings():
    sliders = {"t": km.Slider(range(10), 4, stride=3), **dict.fromkeys("uvw", km.Slider(range(5)))}
    seen = set()
    explorer = km.Explorer(
        lambda _, **v: seen.add(tuple(v.values())), one_at_a_time=True, **sliders
    )
    assert len(pictures(explorer)) == len(seen) == 3 * (1 + 3 * 4)
    assert {setting[0] for setting in seen} == {1, 4, 7}


def test_a_broken_constraint_is_a_message_and_a_bug_is_an_error():
    explorer = km.Explorer(lambda _, C: km.process("ou", C=C), C=km.Slider([-1, 1], 1))
    assert "needs the constraint" in pictures(explorer)["0"]
    buggy = km.Explorer(decay, a=km.Slider([0, 1], 1))
    with pytest.raises(ZeroDivisionError):
        buggy.to_html()
    controls, _, picture, _ = buggy.widget().children
    controls.children[0].value = 0
    assert "ZeroDivisionError" in picture.value


def test_gaps_rows_and_logarithms():
    x = np.arange(7.0)
    gappy = [1, 10, np.nan, 10, 100, -1, np.inf]
    first, second = strokes(drawn(lambda p: p.line(x, gappy), ylog=True, ylim=(1, 100)))
    assert np.allclose([*first[:, 1], *second[:, 1]], [0, 0.5, 0.5, 1])
    assert len(strokes(drawn(lambda p: p.line(x, [x, 2 * x, -x], style="theory")))) == 3


def test_a_band_encloses_its_area():
    html = drawn(lambda p: p.band(T, 0, np.exp(-T)), ylim=(0, 1))
    x, y = strokes(html, ".km-axes .km-band")[0].T
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 * 5 == pytest.approx(1, abs=0.02)


def test_error_bars_span_one_error_each_way():
    html = drawn(lambda p: p.markers([1, 2], [5, 5], errors=[1, np.nan]), xlim=(0, 4), ylim=(0, 10))
    assert 'd="M250 600V400"' in html and 'd="M250 500h0M500 500h0"' in html


def test_text_stays_text(tmp_path):
    name = '<u title="$x$">&amp;</u></script>'

    def view(scene, a):
        scene.panel(name, name, title=name).line([0, 1], [0, 1], name, toggle=name)
        scene.readout(name, name)
        scene.note(name)

    km.Explorer(view, a=km.Slider([name, name], label=name), alt=name).save(tmp_path / "e.html")
    page = BeautifulSoup((tmp_path / "e.html").read_text(encoding="utf-8"), "html.parser")
    root = page.select_one(".km-explorer")
    assert not page.find("u") and root["aria-label"] == name and root.text.count(name) == 10


@given(st.floats(-1e6, 1e6), st.floats(1e-6, 1e6), st.integers(-200, 200), st.booleans())
def test_an_axis_holds_its_data_and_its_ticks_tell_the_truth(start, width, exponent, log):
    data = np.array([start, start + width]) * 10.0**exponent
    data = np.abs(data) + 10.0 ** (exponent - 6) if log else data
    axis = Scale((None, None), log, [data], snap=True)
    assert np.all((axis.place(data) >= 0) & (axis.place(data) <= SIZE))
    ticks, factor = axis.ticks()

    def read(text):
        powers = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-")
        return float(re.sub("^10(?=[⁻⁰¹²³⁴-⁹])", "1e", text).translate(powers))

    scale = read(factor.strip(" (×)")) if factor else 1
    assert 2 <= len(ticks) <= 8
    for at, text in ticks:
        assert axis.place(read(text) * scale) == pytest.approx(at, abs=1)


def test_numbers_read_as_people_write_them():
    values = [0.012345, -2.0, 1234.5, 10_000, 6e-13, 1e7, np.inf, np.nan, "word"]
    expected = ["0.0123", "−2", "1230", "10,000", "6×10⁻¹³", "10⁷", "∞", "undefined", "word"]
    assert [number_text(value) for value in values] == expected


def test_a_log_slider_keeps_its_ends_and_its_start():
    slider = km.Slider.log(0.0025, 200, 30, value=5.25)
    assert (slider.values[0], slider.values[slider.start], slider.values[-1]) == (0.0025, 5.25, 200)
    assert np.all(np.diff(km.Slider.log(1, 1.1, 50).values) > 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: km.Slider(0, 10), "Slider.linear"),
        (lambda: km.Slider([1]), "at least 2"),
        (lambda: km.Slider(["a", "b"], "c"), "cannot start"),
        (lambda: km.Slider.log(0, 1), "above zero"),
        (lambda: km.Explorer(decay), "needs a slider"),
        (lambda: km.Explorer(decay, a=(0, 1)), "km.Slider"),
        (lambda: km.Explorer(decay, rate=km.Slider([1, 2])), "rate"),
        (lambda: drawn(lambda p: p.line([1, 2], [1, 2, 3])), "shapes"),
        (lambda: drawn(lambda p: p.line([1], [1]), ylog=True, ylim=(0, 1)), "positive"),
        (lambda: km.Explorer(decay, a=km.Slider([1, 2])).save("no/such/dir.html"), "Cannot write"),
        (
            lambda: km.Explorer(decay, a=(s := km.Slider(range(999))), height=s).to_html(),
            "998,001 settings",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(km.InputError, match=message):
        call()


NOTEBOOK = """
import functools

a, rates = 1, {"b": 10}
helpers = [lambda: 100 * a]

@functools.cache
def power(n):
    return a * power(n - 1) if n else 1

def view(scene, n):
    scene.readout("all", sum(power(k) for k in [n]) + rates["b"] + helpers[0]())
"""


def test_a_live_explorer_keeps_the_values_that_it_was_shown_with():
    names = {}
    exec(NOTEBOOK, names)
    explorer = km.Explorer(names["view"], n=km.Slider([1, 2, 3], 1))
    controls, _, picture, _ = explorer.widget().children
    exec("a = 2; rates['b'] = 20", names)
    controls.children[0].value = 2
    assert "<b>111</b>" in picture.value
    assert "<b>222</b>" in explorer.widget().children[2].value


def test_a_curve_spans_its_panel_and_its_label_can_name_its_checkbox():
    html = drawn(
        lambda p: p.curve(np.log10, "log", toggle=True), xlim=(1, 100), xlog=True, ylim=(0, 2)
    )
    assert np.allclose(strokes(html)[0], [[0, 0], [1, 1]]) and 'data-toggle="0"' in html
    with pytest.raises(km.InputError, match="both ends"):
        drawn(lambda p: p.curve(np.sin))
