"""The steady state of a process."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmtoolkit._process import Process
from kmtoolkit._registry import process as resolve
from kmtoolkit._support import checks
from kmtoolkit._support.checks import Floats
from kmtoolkit._support.display import Displayed, Table, problem_lines
from kmtoolkit._support.errors import InputError, NotAvailable
from kmtoolkit._theory.density import StationaryDensity
from kmtoolkit._theory.hierarchy import closed_hierarchy
from kmtoolkit._theory.jump_density import JumpDensity
from kmtoolkit._theory.landscape import crossings
from kmtoolkit._theory.mixing import Mixing
from kmtoolkit._theory.passage import time_between
from kmtoolkit._theory.rates import slowest_rates

MAX_RATES = 40
MAX_DRAWS = 10**8


class Stationary(Displayed):
    """The steady state, from `km.stationary`. Methods take numbers or arrays.

    Attributes
    ----------
    process
        The process that it belongs to.
    """

    def __init__(self, process: Process) -> None:
        self.process = process
        self._density = (JumpDensity if process.jumps else StationaryDensity)(process)
        self._rates: dict[int, Floats] = {}

    def pdf(self, x: ArrayLike) -> Any:
        """The density; zero outside the domain."""
        return self._density.pdf(checks.reals("x", x))[()]

    def potential(self, x: ArrayLike) -> Any:
        """Minus the log of the density: the landscape in which the process moves.

        Heights are in units of the noise. For a constant D2 = C, they are those of the potential
        of the drift divided by C. It is inf outside the domain.
        """
        return self._density.potential(checks.reals("x", x))[()]

    @cached_property
    def _extrema(self) -> tuple[Floats, Floats]:
        density, (low, high) = self._density, self.process.bounds
        with np.errstate(all="ignore"):
            points = density.survey()
            places = crossings(density.slope, points)
            signs = np.sign(density.slope(points))
        signs = signs[np.abs(signs) == 1]
        if not len(signs):
            return places, places
        # A density that rises towards a wall has a well there. Wells and barriers then alternate.
        places = np.r_[[low][: int(signs[0] < 0)], places, [high][: int(signs[-1] > 0)]]
        places = places[np.isfinite(places)]
        return places[::2], places[1::2]

    @property
    def wells(self) -> Floats:
        """Where the potential has its minima, the levels at which the process lingers, rising."""
        return self._extrema[0].copy()

    @property
    def barriers(self) -> Floats:
        """Where the potential has its maxima: ``barriers[i]`` lies between wells i and i + 1.

        The height above the well below is ``potential(barriers[i]) - potential(wells[i])``.
        """
        return self._extrema[1].copy()

    def cdf(self, x: ArrayLike) -> Any:
        """The probability of a value below `x`."""
        return self._density.cdf(checks.reals("x", x))[()]

    def quantile(self, q: ArrayLike) -> Any:
        """The value below which a share `q` of the probability lies."""
        shares = checks.reals("q", q)
        if not np.all((shares >= 0) & (shares <= 1)):
            raise InputError(f"q must lie between 0 and 1, not {q!r:.80}.")
        return self._density.quantile(shares)[()]

    def sample(self, n: int, rng: int | np.random.Generator | None = None) -> Floats:
        """Draw `n` independent values."""
        count = checks.whole("n", n, 0, MAX_DRAWS)
        return self._density.quantile(np.random.default_rng(rng).random(count))

    def moment(self, k: int, about: float = 0.0) -> float:
        """The average of ``(x - about)**k``; inf if it does not exist (see `problems`)."""
        order = checks.whole("k", k, 0, checks.MAX_ORDER)
        return self._density.moment(order, checks.number("about", about))

    @cached_property
    def mean(self) -> float:
        """The mean."""
        return self._density.median + self.moment(1, self._density.median)

    @cached_property
    def std(self) -> float:
        """The standard deviation."""
        return math.sqrt(self.moment(2, self.mean)) if math.isfinite(self.mean) else math.inf

    def rates(self, n: int = 1) -> Floats:
        """The `n` slowest non-zero relaxation rates, in rising order.

        Where the discrete rates run out, the rest are the edge of the continuous spectrum.
        """
        count = checks.whole("n", n, 1, MAX_RATES)
        if count not in self._rates:
            density = self._density
            self._rates[count] = (
                density.slowest_rates(count)
                if isinstance(density, JumpDensity)
                else slowest_rates(density, count)
            )
        return self._rates[count].copy()

    @property
    def relaxation_time(self) -> float:
        """One over the slowest rate; inf if relaxation is slower than any exponential."""
        rate = float(self.rates(1)[0])
        return 1 / rate if rate else math.inf

    def barrier_rate(self, top: float = 0.0, side: str = "above") -> float:
        """The corrected Eq. 50: one over the mean time to reach `top` from the end of the domain.

        `side` is ``"above"`` or ``"below"``, for the end that the path starts from. For a
        symmetric double well this is a lower bound on the slowest rate, and tends to it as the
        barrier grows. It is zero from a natural end, which a path takes forever to leave.
        """
        self.process.refuse_jumps("barrier_rate")
        upper = checks.choice("side", side, ("below", "above")) == "above"
        level, (low, high) = checks.number("top", top), self.process.bounds
        if not low < level < high:
            raise InputError(f"top = {level:g} must lie inside the domain, {low:g} to {high:g}.")
        return 1 / time_between(self.process, high if upper else low, level)

    @cached_property
    def _mixing(self) -> Mixing:
        return Mixing(self._density, float(self.rates(1)[0]), math.isfinite(self.std))

    def autocorrelation(self, tau: ArrayLike) -> Any:
        """The correlation coefficient of x(t) and x(t + tau): 1 at tau = 0."""
        times = _intervals(tau)
        if not math.isfinite(self.std):
            raise NotAvailable(
                f"{self.process.name!r} has an infinite variance at these parameters, so no "
                "autocorrelation. Use relative_entropy(tau), or weaken the noise."
            )
        if closed_hierarchy(self.process):
            return np.exp(self.process._as_diffusion.D1(0.0, 1) * times)[()]
        source = self._density if isinstance(self._density, JumpDensity) else self._mixing
        return source.autocorrelation(times.ravel()).reshape(times.shape)[()]

    def relative_entropy(self, tau: ArrayLike, x0: float | None = None) -> Any:
        """The Kullback-Leibler divergence of P(x, tau | x0) from the steady state, in nats.

        Without `x0` it is averaged over stationary starting points, which makes it the mutual
        information between two samples a time `tau` apart. It is zero at independence.
        """
        self.process.refuse_jumps("relative_entropy")
        times = _intervals(tau)
        start = None if x0 is None else checks.number("x0", x0)
        values = [self._mixing.relative_entropy(t, start) for t in times.ravel()]
        return np.reshape(values, times.shape)[()]

    def missing_moments(self, orders: tuple[int, ...]) -> tuple[str, ...]:
        """Why any of these moments is infinite, or is only a plateau."""
        decay = min((e.decay for e in self._density.ends if math.isinf(e.position)), default=np.inf)
        missing = [k for k in orders if k >= decay]
        if not missing:
            return ()
        reason = (
            f"Stationary moments of order {math.ceil(decay)} and above do not exist: the density "
            f"falls only as |x|^-{decay + 1:.4g}."
        )
        if plateau := [k for k in missing if math.isfinite(self.moment(k, self._density.median))]:
            reason += (
                f" That tail is too light to be seen, so up to order {max(plateau)} the value "
                "given is the plateau, which does not depend on a cut-off."
            )
        return (reason,)

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """Which moments up to the eighth do not exist, and whether a slowest rate is lacking."""
        found = self.missing_moments(tuple(range(1, 9)))
        if min(end.continuum for end in self._density.ends) == 0:
            found += ("The rates reach down to zero: relaxation is slower than any exponential.",)
        return found

    def _table(self) -> Table:
        negligible = abs(self.mean) < 1e-12 * self.std < math.inf  # Only rounding is left of it.
        try:
            relaxation: float | str = self.relaxation_time
        except NotAvailable:
            relaxation = "not resolved"
        rows: list[list[object]] = [
            ["mean", 0.0 if negligible else self.mean],
            ["standard deviation", self.std],
            ["relaxation time", relaxation],
        ]
        return Table(f"Steady state of {self.process.name}", (), rows, problem_lines(self.problems))


def _intervals(tau: ArrayLike) -> Floats:
    times = checks.reals("tau", tau)
    if not np.all(np.isfinite(times) & (times >= 0)):
        raise InputError(f"tau must be finite and not negative, not {tau!r:.80}.")
    return times


_cached = lru_cache(maxsize=16)(Stationary)


def stationary(process: Process | str) -> Stationary:
    """Return the steady state: its density, moments, relaxation rates and memory.

    Raises
    ------
    NoSteadyState
        If the probability escapes, is absorbed, or has no noise to spread it.
    """
    return _cached(resolve(process))
