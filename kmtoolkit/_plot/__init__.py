"""Any result of the toolkit as a matplotlib figure."""

lazy from kmtoolkit._plot.kinds import plot

__all__ = ["plot"]
