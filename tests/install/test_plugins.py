import pytest

pytestmark = pytest.mark.install

NAMES = ["gompertz", "my-well"]
USE = """
for name in ["gompertz", "my-well"]:
    series = km.simulate(km.processes()[name], 20_000, 1, rng=0)
    print(km.compare(["ou", name], series)[0].process.name)
    assert 'type="range"' in km.explore(name, parameters={}).to_html()
"""
CATALOGUE = """
import kmtoolkit as km
from kmbook import catalogue
pages = (catalogue.page(km.process(name)) for name in ["gompertz", "my-well"])
print(catalogue.table(for_site=True), *pages)
"""


def test_their_own_tests_pass(with_plugins, clone):
    tests = clone / "plugins/example/tests", "kmtoolkit-my-well/tests"
    assert "4 passed" in with_plugins.run("pytest", "--rootdir", ".", *tests)


def test_the_command_line_lists_and_checks_them(with_plugins):
    listed = with_plugins.run("kmtoolkit", "processes")
    assert all(f"\n{name} " in listed for name in NAMES)
    assert "No fault found in 'my-well'" in with_plugins.run("kmtoolkit", "check", "my-well")


def test_each_wins_a_comparison_on_its_own_series_and_has_an_explorer(with_plugins):
    assert with_plugins.python(USE).split() == NAMES


def test_the_catalogue_has_a_page_for_each(in_the_book):
    text = in_the_book(CATALOGUE)
    assert "(processes/gompertz.md)" in text and "(processes/my_well.md)" in text
    assert text.count('type="range"') >= 2 and "lognormal moments" in text


def test_an_edit_shows_at_once_and_its_mistake_is_located(with_plugins):
    module = with_plugins.folder / "kmtoolkit-my-well/kmtoolkit_my_well.py"
    source = module.read_text("utf-8")
    try:
        module.write_text(source.replace("diffusion=C,", "diffusion=C * km.tau,"), "utf-8")
        said = with_plugins.run("kmtoolkit", "check", "my-well", status=1)
    finally:
        module.write_text(source, "utf-8")
    assert "undeclared symbol tau" in said and f"{module.name}, line" in said
    assert "Traceback" not in said
