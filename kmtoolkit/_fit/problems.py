"""Reasons not to take a fit at face value, each as a sentence with its remedy."""

from collections.abc import Iterator

import numpy as np

from kmtoolkit._diagnose import independence
from kmtoolkit._fit.optimise import Maximum
from kmtoolkit._fit.short_record import DRIFT_NEEDED
from kmtoolkit._fit.uncertainty import Uncertainty
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.wording import listed, with_error

# A value within this many standard errors of a limit is on it.
_TOUCHING = 1e-3


def what_is_unknown(uncertainty: Uncertainty, series: Series) -> Iterator[str]:
    """What the data in `series` cannot tell."""
    family = uncertainty.coordinates.family
    own = np.array([name in family.process.parameters for name in family.free], dtype=bool)
    names = np.array(family.free, dtype=object)
    if len(redundant := names[uncertainty.redundant & own]):
        yield (
            f"The data cannot tell {', '.join(redundant)}: other values make these steps just as "
            "likely. Fix one of them with fixed=."
        )
    if timeless := uncertainty.timeless:
        sentences = [_why_no_time_scale(series, listed(names[timeless.lost & own]))]
        if timeless.ratios:
            ratios = (f"{k} = {with_error(*pair)}" for k, pair in timeless.ratios.items())
            sentences.append(f"Only ratios are known: {', '.join(ratios)}.")
        if rate := timeless.lower_bounds.get("relaxation rate"):
            sentences.append(f"The relaxation rate is at least {rate:.2g} (a 95% lower bound).")
        often = independence(series).verdict == "independent"
        yield " ".join([*sentences, "Sample more often." if often else "Record for longer."])
    short = uncertainty.short
    if short and short.strength < DRIFT_NEEDED:
        yield (
            "The record is too short to fix the drift, which is only "
            f"{np.sqrt(short.strength):.1f} standard errors from none at all. So short a record "
            "overstates the pull: quote the 95% intervals, which allow for that, and not value ± "
            "error. Record for longer: sampling more often does not help."
        )


def _why_no_time_scale(series: Series, lost: str) -> str:
    if independence(series).verdict == "independent":
        cause = "Successive samples are as good as independent"
    else:
        cause = "The samples are too few to tell how fast the series forgets"
    return f"{cause}, so the time scale is unknown, and with it {lost}."


def search_problems(top: Maximum, root: Floats) -> Iterator[str]:
    """What went wrong in the search. `root` is a square root of the covariance of theta."""
    if not top.converged:
        yield (
            "The search did not converge, so these values may not be the best. The model may "
            "not suit the data, or may have more parameters than they can fix."
        )
    slacks, slopes = top.family.slacks(top.theta, np.zeros(0))
    touching = slacks < _TOUCHING * np.linalg.norm(slopes @ root, axis=1)
    # An extra parameter at its end is no problem: a sensor may well have no noise.
    for i, limit in enumerate(top.family.limits):
        if i in top.binding or touching[i]:
            yield (
                f"The fit is at the limit of the constraint {limit}, where errors are only "
                "rough. A simpler model, or another, may suit the data better."
            )
    if any(i >= len(slacks) for i in top.binding):
        yield "The fit is at a limit: the noise vanishes at the data's edge. Errors are rough."
