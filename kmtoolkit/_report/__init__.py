"""The whole analysis of one series, as a verdict, a self-contained page and JSON."""

from kmtoolkit._report.analyse import Analysis, analyse

__all__ = ["Analysis", "analyse"]
