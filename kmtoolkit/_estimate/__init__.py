"""Finite-time coefficients from data: bin the starting points, and average the increments."""

from kmtoolkit._estimate.estimator import estimate

__all__ = ["estimate"]
