"""`estimate`: from a series to its finite-time coefficients."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmtoolkit._coefficients import Coefficients
from kmtoolkit._estimate import bins as binning
from kmtoolkit._estimate import regime
from kmtoolkit._estimate.errors import MIN_COUNT, ErrorModel
from kmtoolkit._estimate.sums import Summation, Sums
from kmtoolkit._series import Series, as_series
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import InputError

type _ByOrder = dict[int, Floats]

MAX_ORDER = 16
MAX_LAG = 10**6
_NOTABLE_DRIFT_SHARE = 0.05  # A tenth of a relaxation time, where `diagnose` also says coarse.


def estimate(
    series: Series,
    lag: int = 1,
    orders: int | Iterable[int] = (1, 2),
    bins: int | ArrayLike | None = None,
) -> Coefficients:
    """Estimate ``D~k(x0, tau) = <(x(t + tau) - x(t))^k | x(t) = x0> / (k! tau)`` in bins of x0.

    These are the coefficients at the finite ``tau = lag * dt``. They are the drift and the
    diffusion only if tau is short; `km.fit` and `km.reconstruct` undo its effect.

    Parameters
    ----------
    series
        A regularly sampled `Series`. Memory-mapped and Dask arrays are read block by block.
    lag
        The interval in samples, up to a million. Every pair is used, overlapping or not.
    orders
        The k wanted, up to 16.
    bins
        Edges, or a number of bins up to 10,000. A number of bins spans the whole range, with
        widths that grow where the data thin out. The default number grows with the data.

    Returns
    -------
    Coefficients
        ``e[k]``, ``e.errors[k]`` and ``e.counts`` for each bin, with ``e.x0`` the mean of its
        starting points. A bin with too few pairs is NaN. ``e[k]`` plus or minus 1.96 errors
        is a 95% interval for the true D~k at ``e.x0``. The errors are infinite for an order
        that heavy tails leave unknown.

    Examples
    --------
    >>> s = km.simulate("feller", n=10**5, dt=5, rng=0)
    >>> km.estimate(s, orders=(1, 2, 4), bins=30).to_frame()
    """
    lag = checks.whole("lag", lag, 1, MAX_LAG)
    wanted = tuple(checks.whole("order", k, 1, MAX_ORDER) for k in checks.orders(orders))
    series = as_series(series)
    summation = _plan(series, lag, max(wanted), binning.checked(bins))
    sums = _summed(series, summation)
    if not sums.counts.any():
        raise InputError(_why_no_pairs(series, summation, sums))
    with np.errstate(all="ignore"):
        return _coefficients(series, summation, sums, wanted)


def _summed(series: Series, summation: Summation) -> Sums:
    return series._samples.reduce(summation, Sums.merge, margin=summation.lag)


def _plan(series: Series, lag: int, highest_order: int, bins: Any) -> Summation:
    if series.dt is None:
        raise InputError(
            "The times are irregular, so the pairs of samples share no interval tau at which to "
            "estimate. Use km.fit or km.reconstruct, which take each interval as it is. If the "
            "times only jitter about a fixed interval, give it with dt=."
        )
    if lag >= (longest := np.diff(series.starts).max()):
        raise InputError(f"lag = {lag} leaves no pairs: the longest run has {longest} samples.")
    found = series._survey
    if found.low == found.high:
        raise InputError(f"The series is constant at {found.low:g}: there is nothing to estimate.")
    if not 1e-280 < found.high - found.low < 1e280:
        raise InputError(f"The values run from {found.low:g} to {found.high:g}. Rescale them.")
    if not isinstance(bins, np.ndarray):
        bins = binning.balanced_edges(found, bins or binning.default_count(found.present))
    spread = np.ptp(np.quantile(found.sample, [0.01, 0.99])) or found.high - found.low
    # A power of two rescales without rounding.
    scale = 2.0 ** -math.frexp(spread)[1]
    covers_all = bins[0] <= found.low and found.high <= bins[-1]
    grid = binning.Bins(bins, found)
    return Summation(grid, lag, highest_order, scale, series.starts, series.period, covers_all)


def _why_no_pairs(series: Series, summation: Summation, sums: Sums) -> str:
    if not sums.outside:
        return f"Every pair at lag = {summation.lag} touches a missing value. Try another lag."
    edges, found = summation.bins.edges, series._survey
    return (
        f"No pair starts within the bins, {edges[0]:g} to {edges[-1]:g}. The values run from "
        f"{found.low:g} to {found.high:g}: move the edges."
    )


def _coefficients(
    series: Series, summation: Summation, sums: Sums, orders: tuple[int, ...]
) -> Coefficients:
    tau, scale, bins = summation.lag * (series.dt or np.nan), summation.scale, summation.bins
    offsets = sums.position()[0]
    scaled_x0 = (bins.anchors - np.median(bins.anchors)) * scale + offsets
    higher = replace(summation, highest_order=3 * max(orders))
    model = ErrorModel(sums, scaled_x0, summation.lag, partial(_summed, series, higher))
    filled, spreads = model.filled, {k: model.errors(k) for k in {1, *orders}}

    def coefficient(k: int, moment: Any) -> Any:
        exponent = -k * (math.frexp(scale)[1] - 1)
        return np.where(filled, np.ldexp(moment / (math.factorial(k) * tau), exponent), np.nan)

    values = {k: coefficient(k, sums.power(k)[0]) for k in orders}
    errors = {k: coefficient(k, spreads[k]) for k in orders}
    problems, notes = list(series.problems), [*series.notes, *_left_out(series, summation, sums)]
    if not filled.any():
        problems.append(
            f"No bin has {MIN_COUNT} independent pairs. Use fewer bins, a shorter lag or more data."
        )
    problems += _range_problems(model, values, errors, spreads)
    if regime.look_independent(sums, scaled_x0):
        problems.append(
            f"Samples tau = {tau:g} apart look independent. These coefficients then reflect only "
            "the distribution of the values: D1 has slope -1/tau whatever the dynamics, and no "
            "time scale can be had."
        )
    elif (share := regime.drift_share(sums, spreads[1])) > _NOTABLE_DRIFT_SHARE:
        notes.append(
            f"The sampling is coarse: the mean step alone makes up {share:.0%} of D2, so these "
            "finite-tau coefficients differ from the true drift and diffusion. km.fit and "
            "km.reconstruct correct for that."
        )
    middles = np.nan_to_num(bins.edges[:-1] / 2 + bins.edges[1:] / 2, posinf=np.nan, neginf=np.nan)
    return Coefficients(
        x0=np.where(sums.counts > 0, bins.anchors + offsets / scale, middles),
        tau=tau,
        values=values,
        method="estimate",
        problems=tuple(problems),
        errors=errors,
        counts=sums.counts.astype(np.int64),
        edges=bins.edges,
        time_unit=series.time_unit,
        notes=tuple(notes),
    )


def _range_problems(
    model: ErrorModel, values: _ByOrder, errors: _ByOrder, spreads: _ByOrder
) -> Iterator[str]:
    """The orders that floats cannot hold, or heavy tails leave unknown."""
    too_small = [k for k in values if np.any((errors[k] < 1e-307) & (spreads[k] > 0))]
    unknown = [k for k in values if model.unknown(k)]
    sizes = {k: values[k] + (0 if k in unknown else errors[k]) for k in values}
    too_large = [k for k in values if not np.isfinite(sizes[k][model.filled]).all()]
    if lost := too_small + too_large:
        yield f"Order {min(lost)} leaves the floating-point range. Rescale the data."
    if unknown:
        yield (
            f"The increments have heavy tails. From order {min(unknown)} up, a few large ones "
            "carry the mean, so this record cannot tell the coefficient, or whether it exists: its "
            "errors are infinite. Record for longer, or look for faulty readings with km.diagnose."
        )


def _left_out(series: Series, summation: Summation, sums: Sums) -> list[str]:
    possible = int(np.maximum(np.diff(series.starts) - summation.lag, 0).sum())
    reasons = {
        "touch a missing value": possible - int(sums.counts.sum()) - sums.outside,
        "start outside the bins": sums.outside,
    }
    return [
        f"{count:,} of {possible:,} pairs {reason} and were left out."
        for reason, count in reasons.items()
        if count
    ]
