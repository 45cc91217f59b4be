import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import kmtoolkit as km

X = np.linspace(1, 25, 25)


def theory(tau, method="auto", orders=(1, 2), **parameters):
    return km.coefficients(km.process("feller", **parameters), X, tau, orders, method)


def as_estimate(c):
    errors = {k: np.full(X.shape, 0.01) for k in c.orders}
    return replace(c, method="estimate", errors=errors, time_unit="day")


def line_of(ax, values, marked=False):
    (line,) = (
        line
        for line in ax.lines
        if np.array_equal(np.asarray(line.get_ydata(), float), values)
        and (line.get_linestyle() == "None") == marked
    )
    return line


def labels(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_each_order_has_a_panel_that_holds_its_values():
    c = theory(5, orders=(1, 2, 4))
    figure = km.plot(c)
    assert len(figure.axes) == 3
    for ax, k in zip(figure.axes, c.orders, strict=True):
        assert np.array_equal(line_of(ax, c[k]).get_xdata(), X)
        assert ax.get_ylim()[0] < c[k].min() and c[k].max() < ax.get_ylim()[1]
        assert f"{{{k}}}" in ax.get_ylabel()


@pytest.mark.parametrize(
    ("method", "solid", "black"),
    [
        ("intrinsic", True, True),
        ("independent", False, True),
        ("deterministic", False, True),
        ("exact", True, False),
        ("weak_noise", False, False),
    ],
)
def test_the_visual_code(method, solid, black):
    (line,) = km.plot(theory(5, method, orders=2)).axes[0].lines
    assert (line.get_linestyle() == "-", line.get_color() == "black") == (solid, black)


def test_an_estimate_shares_the_colour_of_the_theory_at_its_tau():
    fine, coarse = theory(1), theory(20)
    figure = km.plot([as_estimate(fine), as_estimate(coarse)], coarse, fine)
    ax = figure.axes[1]
    pairs = [{line_of(ax, c[2], m).get_color() for m in (True, False)} for c in (fine, coarse)]
    assert [len(pair) for pair in pairs] == [1, 1] and pairs[0] != pairs[1]
    assert labels(figure) == ["τ = 1 day", "τ = 20 day"]
    bars = np.array(ax.containers[0].lines[2][0].get_segments())
    assert np.allclose(bars[:, 1, 1] - bars[:, 0, 1], 0.02)


def test_results_at_one_tau_are_told_apart_by_order_or_by_keys():
    weak, strong = theory(5, B=0.1), theory(5, B=1)
    ax = km.plot(weak, strong).axes[1]
    assert line_of(ax, weak[2]).get_color() != line_of(ax, strong[2]).get_color()
    figure = km.plot({"weak": (as_estimate(weak), weak), "strong": strong}, km.process("feller"))
    assert labels(figure) == ["weak", "strong", "intrinsic"]
    truth = figure.axes[1].lines[-1]
    assert np.allclose(truth.get_ydata(), 0.25 * truth.get_xdata())


def test_a_huge_limit_does_not_flatten_the_curves():
    c = theory(0.01)
    low, high = km.plot(c, theory(0.01, "independent")).axes[0].get_ylim()
    assert high - low < 2 * np.ptp(c[1])


def test_the_inset_is_logarithmic_and_covers_no_data():
    c = theory(5)
    drift, diffusion = km.plot(c, inset=True).axes
    (inset,) = diffusion.child_axes
    assert not drift.child_axes and (inset.get_xscale(), inset.get_yscale()) == ("linear", "log")
    diffusion.figure.draw_without_rendering()
    points = diffusion.transData.transform(np.column_stack([X, c[2]]))
    assert inset.get_tightbbox().count_contains(points) == 0
    assert np.array_equal(inset.lines[0].get_ydata(), c[2])


def test_xlim_crops_the_vertical_range_too():
    c = theory(20)
    ax = km.plot(as_estimate(c), xlim=(5, 15)).axes[1]
    assert ax.get_xlim() == (5, 15)
    assert c[2][4:15].max() < ax.get_ylim()[1] < c[2].max() / 2


def test_a_missing_moment_is_said():
    c = replace(theory(5), values={2: np.full(X.shape, np.inf)})
    assert "infinite" in km.plot(c, inset=2).axes[0].texts[0].get_text()


def test_unsorted_and_single_points_are_drawn():
    line = km.plot(km.coefficients("ou", [[2, -1], [0, 1]], 1)).axes[0].lines[0]
    assert list(line.get_xdata()) == [-1, 0, 1, 2]
    assert km.plot(km.coefficients("ou", 1, 1)).axes[0].lines[0].get_marker() != "None"


def test_it_draws_where_it_is_told_and_changes_no_settings():
    before = dict(mpl.rcParams)
    figure, axes = plt.subplots(1, 2)
    assert km.plot(theory(5), ax=axes) is figure and axes[0].get_legend()
    bare = Figure()
    assert km.plot(theory(5), ax=bare) is bare and plt.get_fignums() == [figure.number]
    assert len(pickle.loads(pickle.dumps(bare)).axes) == 2
    assert dict(mpl.rcParams) | {"backend": 0} == before | {"backend": 0}


def test_threads_leave_the_settings_as_they_were():
    c, before = theory(5), dict(mpl.rcParams)
    with ThreadPoolExecutor(3) as pool:
        figures = list(pool.map(lambda _: km.plot(c, ax=Figure()), range(9)))
    assert dict(mpl.rcParams) == before
    assert not any(figure.axes[1].spines["top"].get_visible() for figure in figures)


def test_labels_are_never_read_as_mathtext():
    c = replace(as_estimate(theory(5)), time_unit=r"$\oops$")
    figure, svg = km.plot(c, {r"US$ \per $": theory(1)}), io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    assert r"τ = 5 $\oops$" in svg.getvalue() and r"US$ \per $" in svg.getvalue()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: km.plot(), "Nothing to draw"),
        (lambda: km.plot(X), "km.Series"),
        (lambda: km.plot(theory(1), orders=3), "order 3"),
        (lambda: km.plot(theory(1), inset=4), "order 4"),
        (lambda: km.plot(theory(1), xlim=(2, 1)), "rising"),
        (lambda: km.plot(theory(1), ax=Figure().add_subplot()), "2 panels"),
        (lambda: km.plot(km.Series(X, 1), theory(1)), "apart"),
    ],
)
def test_mistakes_are_named_and_leave_no_figure_open(call, message):
    with pytest.raises(km.InputError, match=message):
        call()
    assert not plt.get_fignums()
