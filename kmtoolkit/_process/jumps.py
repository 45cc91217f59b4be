"""Sudden jumps, which any process may have beside its drift and diffusion."""

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from kmtoolkit._process.formulas import expression
from kmtoolkit._support.errors import InputError


@dataclass(frozen=True)
class Jumps:
    """Jumps at random times, each of a Gaussian length.

    Each part is a number, or a sympy expression in the parameters and in `km.x`, the value just
    before the jump. A jump that would leave the domain is mirrored back at its end.

    Parameters
    ----------
    rate
        The mean number of jumps in a unit of time.
    size
        The standard deviation of a jump.
    mean
        The mean of a jump.

    Examples
    --------
    >>> dataclasses.replace(km.process("cubic"), jumps=km.Jumps(rate=0.1, size=0.3))
    """

    rate: sp.Expr
    size: sp.Expr
    mean: sp.Expr = 0

    def __post_init__(self) -> None:
        for name in ("rate", "size", "mean"):
            value = expression(f"The {name} of the jumps", getattr(self, name))
            if value.is_number and not value.is_real:
                raise InputError(f"The {name} of the jumps must be finite and real, not {value}.")
            if name != "mean" and value.is_negative:
                raise InputError(
                    f"The {name} of the jumps cannot be negative, but is {getattr(self, name)}. "
                    "For jumps that go down, give a negative mean."
                )
            object.__setattr__(self, name, value)

    @property
    def parts(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """The rate, the size and the mean."""
        return self.rate, self.size, self.mean

    def coefficient(self, order: int) -> sp.Expr:
        """What the jumps add to the intrinsic coefficient D_k: ``rate * <jump^k> / k!``."""
        return _coefficient(self, order)


@lru_cache(maxsize=1024)
def _coefficient(jumps: Jumps, order: int) -> sp.Expr:
    terms = (
        jumps.mean ** (order - 2 * j)
        * (jumps.size**2 / 2) ** j
        / (sp.factorial(j) * sp.factorial(order - 2 * j))
        for j in range(order // 2 + 1)
    )
    return jumps.rate * sum(terms)
