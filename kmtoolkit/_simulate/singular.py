"""Where the derivatives of drift and diffusion cannot be trusted."""

from functools import lru_cache, partial

import numpy as np
import sympy as sp

from kmtoolkit._process import Process
from kmtoolkit._support.expressions import x
from kmtoolkit._theory.landscape import at_an_end, sign_changes


@lru_cache(maxsize=256)
def singular_points(p: Process) -> tuple[float, ...]:
    """The kinks and the divisions by zero inside the domain.

    Beside a harmless 0/0, as in sin(x)/x, the derivatives are all rounding error.
    """
    parts = sp.Tuple(*p._parts)
    divisors = {e.base for e in parts.atoms(sp.Pow) if e.base.has(x) and e.exp.is_negative}
    divisors |= {sp.cos(e.args[0]) for e in parts.atoms(sp.tan)}
    zeros = [sign_changes(p, partial(p.evaluate, divisor)) for divisor in divisors]
    found, (low, high) = np.concatenate([[], *zeros]), p.bounds
    if not np.isfinite(p.D1(0) + p.D2(0)):
        found = np.r_[0.0, found[np.abs(found) > 1e-15]]  # 1 - exp(x) is zero that far out.
    inside = (low < found) & (found < high) & ~at_an_end(p, found)
    return tuple(sorted({*p.kinks, *found[inside].tolist()}))
