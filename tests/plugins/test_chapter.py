import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def read(path):
    return (ROOT / path).read_text("utf-8")


def test_the_chapter_shows_the_example_package_word_for_word():
    cells = json.loads(read("book/chapters/20_adding_a_process.ipynb"))["cells"]
    chapter = "\n".join("".join(cell["source"]) for cell in cells)
    _, *blocks = re.split(r"\n\n+(?=\S)", read("plugins/example/kmtoolkit_gompertz.py").strip())
    for block in blocks:
        for piece in block.splitlines() if block.startswith("import") else [block]:
            assert piece in chapter
    assert (
        re.search(r"\[project\.entry.*\n.*", read("plugins/example/pyproject.toml"))[0] in chapter
    )
