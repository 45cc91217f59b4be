"""How far successive samples are from independence, with or without a linear correlation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, xlogy

from kmtoolkit._diagnose.markov import whitened_sums
from kmtoolkit._diagnose.record import Record, once_per_series, ranks, wrap
from kmtoolkit._diagnose.significance import STRICT_LEVEL
from kmtoolkit._series import Series
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.statistics import legendre_scores, sidak

# Samples count as independent only if their correlation is surely below this. They are then at
# least 1.4 relaxation times apart, and sampling more often is the right advice.
INDEPENDENT_BELOW = 0.25
_SURELY = 2.58  # Standard errors, for a chance of 0.5% on each side.
_MODES = 4
# Most series are plainly dependent in a few pairs. Only the others need a closer look.
_LOOKS = (2048, 30_000, 500_000)
_PLAIN_LEVEL = 1e-12
_ENTROPY_PAIRS = 50_000
_CHUNK = 2**14


@dataclass(frozen=True)
class Independence:
    """Whether successive samples are "dependent", "independent", or "too few" to tell.

    `monotone` is their rank correlation, and its size is surely below `bound`. The slowest mode of
    a diffusion is monotone and does not oscillate, so its samples are never `anticorrelated`, nor
    dependent in a way that is `not_monotone`.
    """

    p: float = np.nan
    pairs: int = 0
    monotone: float = 0.0
    bound: float = 1.0
    anticorrelated: bool = False
    not_monotone: bool = False

    @property
    def verdict(self) -> str:
        if self.p < STRICT_LEVEL:
            return "dependent"
        return "independent" if self.bound < INDEPENDENT_BELOW else "too few"

    @property
    def advice(self) -> str:
        if self.verdict == "too few":
            return (
                "The samples are too few to tell whether each depends on the one before: "
                "record for longer."
            )
        return "Sample more often." if self.verdict == "independent" else ""

    @property
    def problem(self) -> str | None:
        if self.verdict == "dependent":
            return None
        if self.verdict == "too few":
            return f"{self.advice} Their correlation could be as high as {self.bound:.2g}."
        return (
            "Each sample is as good as independent of the one before (their correlation is below "
            f"{self.bound:.2g}), so no time scale can be had from them. {self.advice}"
        )


@once_per_series
def independence(series: Series) -> Independence:
    """Test successive samples for independence. Finding no dependence does not yet show it."""
    for most in _LOOKS:
        found = _independence(Record(series, most=most))
        if found.p < _PLAIN_LEVEL or series.size <= most:
            break
    return found


def _independence(record: Record) -> Independence:
    n = record.size
    if n <= _MODES:
        return Independence(pairs=n)
    circular = record.period is not None
    before, after = ranks(record.now), ranks(record.next, seed=1)
    parts = (slice(i, i + _CHUNK) for i in range(0, n, _CHUNK))
    # Under independence these correlations are independent Gaussians of variance 1 / n.
    modes = (
        np.sum([_modes(before[i], circular).T @ _modes(after[i], circular) for i in parts], 0) / n
    )
    squares = n * modes**2
    leading = 2 if circular else 1
    first = squares.diagonal()[:leading].sum()
    chances = [chdtrc(leading, first), chdtrc(_MODES**2 - leading, squares.sum() - first)]
    monotone, margin = float(modes.diagonal()[:leading].mean()), 3 / np.sqrt(n)
    linear = 0.0
    if len(record.series.starts) > 2 and not circular and record.now.std() * record.next.std():
        # Ranks hide how far out runs were released. With one end ranked, any tails are safe.
        leverage = np.corrcoef(record.now, after)[0, 1]
        chances.append(chdtrc(1, n * leverage**2))
        monotone, linear = max(monotone, leverage), np.corrcoef(record.now, record.next)[0, 1]
    p = sidak(*chances)
    # Fisher's transformation makes the error of a correlation independent of its size.
    bound = np.tanh(np.arctanh(min(abs(monotone), 0.999)) + _SURELY / np.sqrt(n - 3))
    anticorrelated = bool(p < STRICT_LEVEL and monotone < -margin)
    beyond_monotone = np.linalg.norm(modes, 2) - 2 * max(abs(monotone), linear)
    not_monotone = bool(p < STRICT_LEVEL and beyond_monotone > margin)
    return Independence(p, n, monotone, float(bound), anticorrelated, not_monotone)


def relative_entropy(record: Record) -> float:
    """The mutual information of successive samples, in nats."""
    few = slice(None, None, -(-record.size // _ENTROPY_PAIRS))
    before, after = ranks(record.now[few]), ranks(record.next[few], seed=1)
    return _mutual_information(before, after, record.period is not None)


def reversibility(record: Record) -> float:
    """Test the detailed balance that every diffusion on a line has in its steady state.

    The terms of a reversible diffusion are anticorrelated, so the test errs on the safe side.
    """
    restarts = np.count_nonzero(np.isnan(record.at(-1))) - 1
    # A circle can carry a current, and so can many runs that relax from their starts.
    if record.series.period or 1000 * restarts**2 > record.size:
        return np.nan
    both = ranks(np.concatenate([record.now, record.next]))
    # In Gaussian scores the tails, where jumps land, keep their weight.
    z0, z1 = np.split(np.clip(ndtri(both), -3.0, 3.0), 2)
    terms = np.array([z0 * z1 * (z1 - z0), z0 * z1 * (z1**2 - z0**2)])
    return float(chdtrc(len(terms), np.sum(whitened_sums(terms) ** 2)))


def _modes(uniform: Floats, circular: bool) -> Floats:
    """Orthonormal functions of a uniform variable, slowest first."""
    if circular:
        angles = 2 * np.pi * np.outer(uniform, np.arange(1, _MODES // 2 + 1))
        return np.sqrt(2) * np.stack([np.cos(angles), np.sin(angles)], -1).reshape(-1, _MODES)
    return legendre_scores(uniform, _MODES)


def _mutual_information(before: Floats, after: Floats, circular: bool) -> float:
    """That of a reference with the same correlation, plus the binned divergence from it.

    Plain binning saturates once a step is shorter than a bin. Here the bins hold the step.
    """
    n = len(before)
    bins = max(2, round(0.8 * n ** (1 / 3)))
    if circular:
        step = wrap(after - before, 1.0) + 0.5
        edges = np.concatenate([[0], np.quantile(step, np.arange(1, bins) / bins), [1]])
        reference = 0.0
    else:
        z0, z1 = ndtri(before), ndtri(after)
        rho = np.clip(z0 @ z1 / (z0 @ z0), -1 + 1e-12, 1 - 1e-12)
        step = ndtr((z1 - rho * z0) / np.sqrt(1 - rho**2))
        # Narrower bins in the middle and in the tails, where non-Gaussian steps collect.
        edges = ndtr(np.concatenate([[-np.inf], np.linspace(-3, 3, bins + 1)[1:-1], [np.inf]]))
        reference = -np.log1p(-(rho**2)) / 2
    cells = (before * bins).astype(int) * bins + np.searchsorted(edges[1:-1], step)
    share = np.bincount(cells, minlength=bins**2).reshape(bins, bins) / n
    expected = share.sum(axis=1, keepdims=True) * np.maximum(np.diff(edges), 1 / n**2)
    bias = (np.count_nonzero(share) - bins) / (2 * n)
    return max(0.0, float(reference + xlogy(share, share / expected).sum() - bias))
