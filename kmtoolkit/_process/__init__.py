"""A process as a frozen value. It imports no solver."""

from kmtoolkit._process.formulas import FORMULA_KINDS, Formula
from kmtoolkit._process.jumps import Jumps
from kmtoolkit._process.parameters import Parameters
from kmtoolkit._process.process import Process

__all__ = ["FORMULA_KINDS", "Formula", "Jumps", "Parameters", "Process"]
