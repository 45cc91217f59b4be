"""Reads series from files, and writes results to them."""

from kmtoolkit._read.reader import read

__all__ = ["read"]
