"""Moments of the step between two readings that are means over an exposure.

With y the first reading and d the step, <exp(i k y) d^n> follows from the propagator alone: take
each mean over M moments in time, and multiply by a phase at each (Feynman and Kac). The results
are extrapolated in M. Transforming back from k to y then gives <d^n> times the density of y.
"""

import math

import numpy as np
from numpy.polynomial import legendre
from scipy.linalg import expm
from scipy.special import erfc, factorial

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.errors import NotAvailable
from kmtoolkit._theory.answer import Answer
from kmtoolkit._theory.density import StationaryDensity
from kmtoolkit._theory.landmarks import with_landmarks
from kmtoolkit._theory.mesh import towards_steep_walls, with_layers
from kmtoolkit._theory.operators import DEGREE, Operators
from kmtoolkit._theory.panels import NODES, quadrature, romberg

_DOUBTFUL, _USELESS = 5, 50  # Past so many allowed differences a value is flagged, and withheld.
_FINENESS = (0.75, 1.0, 1.5, 2.25, 3.4, 5.0)  # Each solution is checked against the one before.
_WAVES = 14.0  # The highest wave number, times the width of the narrowest peak in the readings.
_ELEMENT = 2.2  # The length of an element, in widths of that peak.
_RARE = 1e-4  # Readings with so small a share of the peak density are not worth refining for.
_EMPTY = 1e-11  # The share of the mass, and of the highest moment, that is cut off.
_BUDGET = 6e9  # Multiplications in a solution, after which no finer one is tried.
_MOST_ELEMENTS, _MOST_WAVES, _MOST_RELAXATIONS = 40, 300, 64
_HALVINGS = 4  # The values of M that are extrapolated.


def exposed_moments(
    density: StationaryDensity,
    readings: Floats,
    tau: float,
    orders: tuple[int, ...],
    noise: float,
    exposure: float,
    tolerance: float,
) -> Answer:
    """<(next reading - reading)^k>, refined until two solutions agree."""
    top = max(*orders, 2)
    allowed = math.sqrt(tolerance)  # A finer solution has up to twice the digits of a cruder one.
    flagged, useless = min(_DOUBTFUL * allowed, 0.05), min(_USELESS * allowed, 0.1)
    problem = _Exposure(density, readings, tau, top, noise, exposure)
    k = np.arange(top + 1)[:, None]
    with np.errstate(all="ignore"):
        values = problem.solved(_FINENESS[0])[0]
        for fineness in _FINENESS[1:]:
            cruder, (values, share) = values, problem.solved(fineness)
            errors = np.abs(values - cruder)
            size = np.abs(values) + 0.1 * (k % 2) * np.abs(values[2]) ** (k / 2)
            relative = np.where(share > 0, np.nan_to_num(errors / size, nan=np.inf), np.inf)
            if relative[list(orders)][:, share > _RARE].max(initial=0) <= allowed:
                break
            if problem.work > _BUDGET:
                break
    problems = []
    if doubtful := np.count_nonzero((relative[list(orders)] > flagged).any(axis=0)):
        problems.append(
            f"At {doubtful} of {len(readings)} points the values through the exposure are not "
            f"good to {flagged:.1%}, and those worse than {useless:.0%} are NaN. Such readings "
            "hardly ever occur, or lie very near a wall. Keep x0 where the data are."
        )
    values = np.where(relative < useless, values, np.nan)
    return Answer(
        "numerical", {n: values[n] for n in orders}, problems, {n: errors[n] for n in orders}
    )


class _Exposure:
    """The problem with its scales, to be solved at any fineness."""

    def __init__(
        self,
        density: StationaryDensity,
        readings: Floats,
        tau: float,
        top: int,
        noise: float,
        exposure: float,
    ) -> None:
        self.density, self.readings, self.top = density, readings, top
        self.gap, self.noise, self.exposure = tau - exposure, noise, exposure
        p = density.process
        # For a Gaussian, the narrowest tenth is a quarter of a standard deviation wide.
        tenths = np.diff(density.quantile(np.linspace(0.05, 0.95, 10)))
        self.width = max(4 * tenths.min(), np.median(tenths))
        pace = float((density.weights * p._as_diffusion.D2(density.points)).sum()) / self.width**2
        self.relaxations = exposure * pace
        self.blurred = math.hypot(self.width / math.sqrt(1 + self.relaxations / 2), noise)
        self.ends = _occupied(density, top, self.width)
        # The elements are short where the readings are, and where the process mostly is.
        margin, bulk = 3 * math.hypot(self.width, noise), density.quantile(np.array([0.02, 0.98]))
        low, high = min(readings.min() - margin, bulk[0]), max(readings.max() + margin, bulk[1])
        self.span, self.work = np.clip([low, high], *self.ends), 0.0

    def solved(self, fineness: float) -> tuple[Floats, Floats]:
        """Moments by order and reading, and each reading's density as a share of the peak's."""
        length = max(_ELEMENT * self.width, np.ptp(self.span) / _MOST_ELEMENTS) / fineness
        highest = _WAVES * fineness / self.blurred
        # The transform repeats itself with this period, which must keep its copies apart.
        period = (
            max(self.ends[1] - self.span[0], self.span[1] - self.ends[0])
            + 10 * self.noise
            + 60 / highest
        )
        count = min(math.ceil(highest * period / (2 * np.pi)), round(_MOST_WAVES * fineness**1.2))
        k = np.linspace(0, highest, count + 1)
        operators = Operators(self.density.process, self._mesh(length), DEGREE)
        fewest = math.ceil(fineness * (0.8 + min(self.relaxations, _MOST_RELAXATIONS)))
        self.work = len(operators.x) ** 2 * count * fewest * 2**_HALVINGS * 2 * (self.top + 1)
        if fineness == _FINENESS[0] and self.work > _BUDGET:
            raise NotAvailable(
                "The steady state spans too many scales for the coefficients to be found through "
                "an exposure. Simulate with sensor=, and use km.estimate on the result."
            )
        transform = _with_noise(self._transform(operators, k, fewest), k, self.noise)
        # A smooth cut-off keeps the ripples from a kink or a wall near it.
        transform *= erfc(16 * (k / highest - 0.75))
        transform[:, 0] /= 2
        offsets = self.readings - self.density.median
        blocks = np.array_split(offsets, len(offsets) // 4096 + 1)
        sums = np.hstack([(transform @ np.exp(-1j * np.outer(k, b))).real for b in blocks])
        low, high = self.ends + 5 * self.noise * np.array([-1, 1])
        share = (
            sums[0] / np.abs(transform[0]).sum() * (low < self.readings) * (self.readings < high)
        )
        return sums / sums[0] * factorial(np.arange(self.top + 1))[:, None], share

    def _mesh(self, length: float) -> Floats:
        """Elements of at most this length where the readings are, and growing beyond."""
        p, (low, high) = self.density.process, self.ends
        even = np.linspace(self.span[0], self.span[1], math.ceil(np.ptp(self.span) / length) + 1)
        steps = np.cumsum(length * 2.0 ** np.arange(0.5, 60))
        loose = np.r_[even, self.span[0] - steps, self.span[1] + steps]
        fixed = np.array([low, high, *(kink for kink in p.kinks if low < kink < high)])
        apart = np.abs(loose[:, None] - fixed).min(axis=1) > length / 4
        edges = np.union1d(fixed, loose[apart & (low < loose) & (loose < high)])
        edges = towards_steep_walls(p, with_landmarks(p, edges), rungs=4)
        return with_layers(p, edges, self.exposure)

    def _shares(self, operators: Operators) -> Floats:
        """The stationary mass that belongs to each node."""
        density, edges = self.density, operators.edges
        marks = np.union1d(edges, density.edges)
        marks = marks[
            (max(edges[0], density.edges[0]) <= marks)
            & (marks <= min(edges[-1], density.edges[-1]))
        ]
        points, widths = (a.ravel() for a in quadrature(marks, NODES))
        masses = np.r_[density.pdf(points) * widths, density.mass_beyond(marks)]
        points = np.r_[points, marks[[0, -1]]]
        element = (np.searchsorted(edges, points) - 1).clip(0, len(edges) - 2)
        local = 2 * (points - edges[element]) / np.diff(edges)[element] - 1
        basis = legendre.legvander(local, DEGREE) @ operators.to_terms.T
        return np.bincount(
            operators.index[element].ravel(), (basis * masses[:, None]).ravel(), len(operators.x)
        )

    def _transform(self, operators: Operators, k: Floats, fewest: int) -> np.ndarray:
        """<exp(i k y) d^n> / n! with no noise, shaped (n, k). y is taken from the median."""
        generator, x = operators.generator(), operators.x - self.density.median
        shares, top = self._shares(operators), self.top
        counts = fewest * 2 ** np.arange(_HALVINGS)[::-1]
        step, gap = (_propagator(generator, t) for t in (self.exposure / counts[0], self.gap))
        results = []
        for count in counts:
            # The powers of the first mean with its phase, forwards, and of the second, backwards.
            first = np.zeros((len(x), top + 1, len(k)), complex)
            second = np.zeros((len(x), top + 1, 1))
            first[:, 0], second[:, 0] = shares[:, None], 1
            for moment in range(count + 1):
                if moment:
                    first = np.tensordot(step.T, first.view(float), 1).view(complex)
                    second = np.tensordot(step, second, 1)
                if moment in (0, 1, count):
                    part = x / count / (2 if moment in (0, count) else 1)  # The trapezoid rule
                    adding, phase = _adding(part, top), np.exp(1j * np.outer(part, k))[:, None]
                first = (adding @ first.view(float)).view(complex) * phase
                second = adding @ second
            second = gap @ second[..., 0]
            results.append(
                [
                    sum((-1) ** j * second[:, n - j] @ first[:, j] for j in range(n + 1))
                    for n in range(top + 1)
                ]
            )
            step = step @ step
        return romberg(np.array(results[::-1]))


def _occupied(density: StationaryDensity, top: int, width: float) -> Floats:
    """The range that the process hardly ever leaves, or the walls if they are near."""
    points, walls = density.points.ravel(), np.array(density.process.bounds)
    # A moment that the steady state lacks is still finite over one interval.
    power = min([top, *(end.decay / 2 for end in density.ends if math.isinf(end.position))])
    shares = density.weights.ravel() * (1 + np.abs(points - density.median) / width) ** power
    below, above = np.cumsum(shares), np.cumsum(shares[::-1])[::-1]
    ends = points[np.minimum(below, above) > _EMPTY * below[-1]][[0, -1]]
    ends = np.clip(ends, density.median - 1e4 * width, density.median + 1e4 * width)
    return np.where(np.abs(ends - walls) < width / 100, walls, ends)


def _propagator(generator: Floats, time: float) -> Floats:
    matrix = expm(generator * time)
    matrix[np.abs(matrix) < 1e-60] = 0  # Products that underflow are very slow.
    return matrix / matrix.sum(axis=1, keepdims=True)  # Rounding must not make or lose paths.


def _adding(part: Floats, top: int) -> Floats:
    """For each node, the matrix that takes the powers s^n / n! of a sum to those of s + part."""
    lag = np.subtract.outer(np.arange(top + 1), np.arange(top + 1))
    return np.tril(part[:, None, None] ** lag.clip(0) / factorial(lag.clip(0)))


def _with_noise(transform: np.ndarray, k: Floats, noise: float) -> np.ndarray:
    """Both errors multiply <exp(i k y + z d)> by exp(noise^2 (z^2 - i k z - k^2 / 2))."""
    series = [0 * k, np.exp(-((k * noise) ** 2) / 2)]
    for n in range(1, len(transform)):
        series.append(noise**2 * (2 * series[-2] - 1j * k * series[-1]) / n)
    return np.array(
        [sum(series[j + 1] * transform[n - j] for j in range(n + 1)) for n in range(len(transform))]
    )
