"""Checks of a series that assume no model."""

from kmtoolkit._diagnose.diagnosis import Diagnosis, diagnose

__all__ = ["Diagnosis", "diagnose"]
