import numpy as np
import pytest
import sympy as sp

import kmtoolkit as km

x = km.x
r, s, off = sp.symbols("r s off", real=True)
UNIT, HALF = sp.Interval(0, 1), sp.Interval.open(0, sp.oo)
UNLIKE = [
    km.Process("logistic", r * x * (1 - x), s * x**2, {r: 1, s: 0.1}, domain=HALF),
    km.Process("wright_fisher", r * (1 - 2 * x), s * x * (1 - x), {r: 1, s: 0.5}, domain=UNIT),
    km.Process("tanh", -off * sp.tanh(x), 1, {off: 1}),
    km.Process("free", 1, 1, {}),
]


def curve(panel, style):
    (mark,) = (mark for mark in panel.marks if mark.style == style)
    return mark.x[0], mark.y[0]


@pytest.mark.parametrize("p", [*km.processes().values(), *UNLIKE], ids=lambda p: p.name)
def test_any_process_runs_from_its_intrinsic_drift_to_a_flat_one(p):
    explorer = km.explore(p)
    assert explorer.labels[1:] == [*p.parameters, "sensor noise", "exposure / τ"]
    taus = explorer.sliders["tau"].values
    fine, coarse = (explorer.scene(tau=tau).panels[0] for tau in (taus[0], taus[-1]))
    points, drift = curve(fine, "theory")
    assert np.allclose(drift, p.D1(points), atol=0.1 * np.abs(p.D1(points)).max())
    if p.name != "gbm":  # It grows for ever, and its curve with it.
        assert np.ptp(curve(coarse, "theory")[1]) <= np.ptp(drift) / 5 + 1e-9


def test_the_curves_and_the_readout_follow_the_sliders():
    scene = km.explore("ou", parameters={"a": km.Slider([1, 4])}).scene(tau=0.5, a=4)
    points, drift = curve(scene.panels[0], "theory")
    b = km.process("ou").parameters["b"]
    assert np.allclose(drift, (b / 4 - points) * (1 - np.exp(-2)) / 0.5)
    assert scene.readouts == [("τ / relaxation time", "2")]
    assert {mark.toggle for mark in scene.panels[0].marks} == {
        None,
        "intrinsic",
        "independence limit",
        "deterministic limit",
    }


def test_what_does_not_exist_is_said():
    assert 'No curve for "independence limit"' in km.explore(UNLIKE[-1]).scene().notes[0]
    explorer = km.explore("hull_white", parameters={"A": km.Slider([-1, 0.1, 0.6])})
    assert "constraint" in explorer.scene(A=-1).notes[0]
    assert any("do not exist" in note for note in explorer.scene(A=0.6).notes)


def test_the_sensor_adds_its_noise_and_averaging_takes_a_third_away():
    explorer = km.explore(km.Process("walk", 0, 1.5, {}))

    def heights(**sliders):
        marks = explorer.scene(tau=0.5, **sliders).panels[1].marks
        return {mark.label: mark.y.mean() for mark in marks if mark.style == "theory"}

    assert heights() == pytest.approx({"finite τ": 1.5})
    noisy = {"exact readings": 1.5, "through the sensor": 1.5 + 0.2**2 / 0.5}
    assert heights(noise=0.2) == pytest.approx(noisy)
    assert heights(exposure=1)["through the sensor"] == pytest.approx(1.0)


def test_a_given_sensor_is_where_the_sliders_start():
    sensor = km.Sensor(noise=0.123, exposure=70)
    explorer = km.explore("ou", sensor=sensor)
    tau = explorer.sliders["tau"].values[explorer.sliders["tau"].start]
    seen = explorer.scene().panels[1].marks[1]
    drawn = np.isfinite(seen.y)
    expected = km.coefficients("ou", seen.x[drawn], tau, 2, sensor=sensor)
    assert drawn.mean() > 0.5 and np.allclose(seen.y[drawn], expected[2])
    assert "noise" not in km.explore("ou", sensor=km.Sensor()).sliders


def test_a_parameter_may_be_called_noise():
    noise = sp.Symbol("noise", real=True)
    scene = km.explore(km.Process("walk", 0, noise, {noise: 1})).scene(noise_=2)
    assert np.allclose(curve(scene.panels[1], "theory")[1], 2)


def test_jumps_keep_the_fourth_coefficient_from_vanishing():
    scene = km.explore("jump_ou").scene(tau=1e-5, rate=0.8, size=2)
    assert np.allclose(curve(scene.panels[2], "theory")[1], 0.8 * 3 * 2**4 / 24, rtol=1e-3)


def test_an_infinite_error_is_drawn_across_the_panel():
    def view(scene, a):
        scene.panel(xlim=(0, 2), ylim=(0, 2)).markers([1], [1], errors=[np.inf])

    assert 'd="M500 1000V0"' in km.Explorer(view, a=km.Slider([1, 2])).to_html()


def test_mistakes_are_named():
    with pytest.raises(km.InputError, match="Did you mean 'C'"):
        km.explore("ou", parameters={"c": km.Slider([1, 2])})
    with pytest.raises(km.InputError, match=r"must be a km\.Slider"):
        km.explore("ou", parameters={"C": [1, 2]})
