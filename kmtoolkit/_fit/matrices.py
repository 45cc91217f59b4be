"""Inverses and square roots of covariances, whose rows may have wildly different units.

A root of a covariance is any matrix with ``root @ root.T`` equal to it.
"""

import numpy as np

from kmtoolkit._support.checks import Floats

# An eigenvalue below this is rounding.
_NOTHING = 1e-12


def _scales(matrix: Floats) -> Floats:
    return np.sqrt(np.maximum(np.diag(matrix), 1e-150))


def inverse(matrix: Floats) -> Floats:
    """The inverse of a symmetric matrix, without its null space."""
    scales = np.outer(_scales(matrix), _scales(matrix))
    return np.linalg.pinv(matrix / scales, rtol=_NOTHING, hermitian=True) / scales


def square_root(covariance: Floats) -> Floats:
    scales = _scales(covariance)
    sizes, axes = np.linalg.eigh(covariance / np.outer(scales, scales))
    return scales[:, None] * axes * np.sqrt(np.maximum(sizes, 0))


def inverse_root(curvature: Floats, directions: Floats) -> Floats:
    """A root of the inverse of a `curvature`, within the span of orthonormal `directions`."""
    sizes, axes = np.linalg.eigh(directions.T @ curvature @ directions)
    return directions @ axes / np.sqrt(np.maximum(sizes, _NOTHING))


def compact(root: Floats) -> Floats:
    """A root of the same covariance with no more columns than rows."""
    return np.linalg.qr(root.T, mode="r").T
