"""Sample paths of a process."""

from kmtoolkit._simulate.run import simulate

__all__ = ["simulate"]
