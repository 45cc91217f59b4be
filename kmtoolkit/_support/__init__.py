"""Helpers that know nothing of diffusions: checks, display, expressions, numba and errors."""
