"""Checks of a series that assume no model. The fits share `changes` and `independence`."""

from kmtoolkit._diagnose.changes import Changes, changes
from kmtoolkit._diagnose.dependence import Independence, independence
from kmtoolkit._diagnose.diagnosis import Diagnosis, diagnose

__all__ = ["Changes", "Diagnosis", "Independence", "changes", "diagnose", "independence"]
