"""Drift and diffusion from data, with no model given."""

from kmtoolkit._reconstruct.reconstruct import reconstruct
from kmtoolkit._reconstruct.result import Reconstruction

__all__ = ["Reconstruction", "reconstruct"]
