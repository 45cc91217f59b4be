"""A process as a frozen value. It imports no solver."""

from kmtoolkit._process.process import FORMULA_KINDS, Formula, Parameters, Process

__all__ = ["FORMULA_KINDS", "Formula", "Parameters", "Process"]
