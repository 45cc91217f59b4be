import pickle
from dataclasses import replace

import pytest

import kmtoolkit as km

BUILT_IN = {"ou", "feller", "hull_white", "quadratic_noise", "three_halves", "cubic", "power_drift"}


def plugin(body, hook="km_processes()", marker="@km.hookimpl"):
    """Source whose fifth line is `body`."""
    imports = "import dataclasses, sympy as sp, kmtoolkit as km"
    return f"{imports}\nx, a = km.x, sp.Symbol('a', real=True)\n{marker}\ndef {hook}:\n    {body}\n"


def returning(name):
    return f"return [km.Process({name!r}, -a * x, 1, {{a: 2}})]"


def test_the_built_in_processes_load_without_complaint():
    assert set(km.processes()) >= BUILT_IN and not km.processes().problems


def test_a_plugin_may_return_or_yield_several_processes(install):
    install("listed", plugin(returning("first")))
    install("yielded", plugin("yield from (km.Process(n, -x, 1, {}) for n in ('second', 'third'))"))
    assert {"first", "second", "third"} <= set(km.processes())
    assert km.process("first", a=3).D1(1) == -3 and "first" in repr(km.processes())


def test_a_hook_may_build_on_other_processes(install):
    install("early", plugin("return [dataclasses.replace(km.process('late'), name='a')]"))
    install("late", plugin("return [dataclasses.replace(km.process('ou', C=7), name='late')]"))
    assert km.process("a").parameters["C"] == 7 and not km.processes().problems


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", r"No module named 'no_such_module'.*plugin_bad\.py, line 1"),
        ("def broken(:", r"SyntaxError.*plugin_bad\.py, line 1"),
        ("raise SystemExit('leaving')", "SystemExit: leaving"),
        (plugin(returning("p"), "km_process()"), "'km_process'.*must be called km_processes"),
        (plugin(returning("p"), marker=""), "no function km_processes marked with @km.hookimpl"),
        (plugin(returning("p"), "km_processes(config)"), "config"),
        (plugin("1 / 0"), r"ZeroDivisionError.*plugin_bad\.py, line 5"),
        (plugin("pass"), r"list of km\.Process, not the NoneType"),
        (plugin("return km.Process('p', -x, 1, {})"), r"list of km\.Process, not the Process"),
        (plugin("return ['p']"), r"list of km\.Process, not the list \['p'\]"),
        (plugin("return [km.Process('p', -a * x, 1, {})]"), "undeclared symbol a.*line 5"),
        (
            plugin("return [km.Process('p', -a * x, 1, {a: -1}, constraints=[a > 0])]"),
            "constraint a > 0, but a = -1.*line 5",
        ),
    ],
)
def test_a_broken_plugin_is_named_and_spoils_no_other(install, source, cause):
    install("bad", source)
    install("good", plugin(returning("good")))
    message = rf"(?s)Plugin 'bad' \(package plugin-bad\).*{cause}"
    with pytest.warns(km.PluginWarning, match=message) as warnings:
        found = km.processes()
    assert {*BUILT_IN, "good"} <= set(found) and "p" not in found and "bad" not in found
    assert found.problems == (str(warnings[0].message),) and "plugin-bad" in repr(found)
    with pytest.raises(km.InputError, match=message):
        km.process("bad")
    for name in ("bad", "p"):
        with pytest.raises(km.testing.CheckFailed, match=message):
            km.testing.check_process(name)


def test_a_repeated_name_names_both_plugins_and_keeps_ours(install):
    ours = km.process("ou")
    install("copy", plugin(returning("ou") + " + [km.Process('other', -x, 1, {})]"))
    with pytest.warns(km.PluginWarning, match="plugin-copy.* repeats .*'ou'.*package kmtoolkit"):
        assert km.process("ou") == ours and "other" in km.processes()


def test_ctrl_c_while_loading_loses_no_plugin(install, monkeypatch):
    stop = "import os\nif os.environ.pop('INTERRUPT', 0): raise KeyboardInterrupt\n"
    install("slow", stop + plugin(returning("slow")))
    monkeypatch.setenv("INTERRUPT", "1")
    with pytest.raises(KeyboardInterrupt):
        km.processes()
    assert "slow" in km.processes()


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("feler", {}, "Did you mean 'feller'"),
        ("OU", {}, "Did you mean 'ou'"),
        ("hull-white", {}, "Did you mean 'hull_white'"),
        ("zzz", {}, "Choose from: .*cubic"),
        ("cubic", {"c": 1}, "Did you mean 'C'"),
        ("feller", {"B": -1}, "constraint B >= 0, but B = -1"),
        (3, {}, "or the name of one"),
    ],
)
def test_a_wrong_name_or_value_gets_a_suggestion(name, values, message):
    with pytest.raises(km.InputError, match=message) as caught:
        km.process(name, **values)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_every_built_in_process_has_a_title_that_the_list_shows():
    assert all(p.title and p.title in repr(km.processes()) for p in km.processes().values())


@pytest.mark.parametrize(("alias", "name", "noise"), [("vasicek", "ou", 1), ("cir", "feller", 3)])
def test_finance_finds_its_names_and_parameters(alias, name, noise):
    assert km.process(alias) == km.process(name) and alias not in list(km.processes())
    p = km.process(alias, kappa=2, theta=0.05, sigma=0.1)
    assert (p.D1(3), p.D2(3)) == pytest.approx((2 * (0.05 - 3), 0.1**2 * noise / 2))
    expected = {"kappa": 4, "theta": 0.05, "sigma": 0.1}
    assert dict(p.with_parameters(kappa=4).derived_values) == pytest.approx(expected)
    with pytest.raises(km.InputError, match="not some of each"):
        km.process(alias, kappa=2, b=1)
    with pytest.raises(km.InputError, match=r"sigma = -0\.1"):
        km.process(alias, sigma=-0.1)


def test_a_plugin_cannot_take_an_alias(install):
    install("copy", plugin(returning("cir")))
    with pytest.warns(km.PluginWarning, match="repeats .*'cir'"):
        assert km.process("cir").name == "feller"


def test_closed_forms_do_not_outlive_a_change_of_jumps():
    ou, jumps = km.process("ou"), km.Jumps(1, 1)
    for p in (replace(ou, jumps=jumps), replace(km.process("jump_ou"), jumps=None)):
        assert (p.formulas, p.sampler, p.log_density) == ((), None, None)
    assert replace(ou, jumps=jumps, sampler=print).sampler is print
    assert replace(km.process("jump_ou"), name="other").sampler
