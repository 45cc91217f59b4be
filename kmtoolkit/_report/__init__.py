"""The whole analysis of one series, as a verdict, a self-contained page and JSON."""

from kmtoolkit._analyse.analysis import SIGNATURE, analyse
from kmtoolkit._analyse.verdict import verdict
from kmtoolkit._report.numbers import json
from kmtoolkit._report.page import html

__all__ = ["SIGNATURE", "analyse", "html", "json", "verdict"]
