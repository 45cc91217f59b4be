"""Which processes are fitted, and which of the fits is quoted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from kmtoolkit import _registry
from kmtoolkit._fit.compare import Comparison, compare
from kmtoolkit._fit.fit import fit
from kmtoolkit._fit.result import Fit
from kmtoolkit._process import Jumps, Process
from kmtoolkit._series import Baseline, Sensor, Series
from kmtoolkit._support.errors import KMError
from kmtoolkit._support.expressions import x
from kmtoolkit._theory.stationary import stationary

# One random walk in a hundred seems to relax this many times in its record (Dickey and Fuller).
_RELAXATIONS_BY_CHANCE = 20


def ranked(
    candidates: Sequence[Process] | None,
    series: Series,
    baseline: Baseline | None,
    jumps: bool | None,
    progress: Callable[[str], None],
) -> Comparison:
    """Rank the candidates. If the series has `jumps`, the best one without them is given some."""
    if candidates is None:
        installed = _registry.processes().values()
        candidates = [p for p in installed if jumps is not False or not p.jumps]
    progress("Fitting the candidate processes")
    run = partial(compare, baseline=baseline, progress=lambda name: progress(f"Fitting {name}"))
    smooth = [p for p in candidates if not p.jumps]
    # Only the shape of the drift and of the noise is wanted here, so the sensor is left out.
    if jumps and (shapes := len(smooth) > 1 and run(smooth, series.with_sensor(Sensor()))):
        smooth = [simplest_good(shapes).process]
    if not jumps or len(smooth) != 1:
        return run(candidates, series)
    jumping, (plain,) = [p for p in candidates if p.jumps], smooth
    if not any((p.drift, p.diffusion) == (plain.drift, plain.diffusion) for p in jumping):
        jumping.append(_with_jumps(plain))
    return run([plain, *jumping], series)


def _with_jumps(p: Process) -> Process:
    rate, size = sp.symbols("jump_rate jump_size", real=True)
    return replace(
        p,
        name=f"{p.name}_with_jumps",
        title=f"{p.title or p.name}, with jumps",
        aliases=(),
        jumps=Jumps(rate, size),
        parameters={**{p.symbols[k]: v for k, v in p.parameters.items()}, rate: 1.0, size: 1.0},
    )


def simplest_good(comparison: Comparison) -> Fit:
    """Chance orders the fits that are tied, so take the simplest that the data do not reject."""

    def complexity(fit: Fit) -> tuple[bool, int, int]:
        operations = fit.process.drift.count_ops() + fit.process.diffusion.count_ops()
        return fit.rejected, len(fit.free), operations

    return min(comparison._tied, key=complexity)


def wanders(comparison: Comparison, unsettled: bool) -> bool:
    """Whether a random walk would do as well. `unsettled` says that the diagnosis suspects it."""
    best = simplest_good(comparison)
    if best.independent:
        return False
    if best.wanders:
        return True
    process, series = best.process._as_diffusion, best.fluctuations
    if unsettled and is_linear(process):
        length = best.count * np.mean(series.transitions()[2])
        return bool(-process.D1(np.nanmean(series.flat), 1) * length < _RELAXATIONS_BY_CHANCE)
    if unsettled:
        with suppress(KMError):
            return len(stationary(process).wells) < 2
    return unsettled


def is_linear(process: Process) -> bool:
    return not process.intrinsic(1).diff(x).has(x)


def as_random_walk(best: Fit) -> Fit:
    """The fit with the same noise, and a steady push in place of any pull towards a level."""
    p, push = best.process, sp.Symbol("mu", real=True)
    noise = sp.Tuple(p.diffusion, *(p.jumps.parts if p.jumps else ())).free_symbols - {x}
    walk = Process(
        "random_walk",
        # Where the noise grows in proportion to the value, as for prices, so does the push.
        push * x if p.diffusion.subs(x, 0) == 0 else push,
        p.diffusion,
        {push: 0.0} | {symbol: p.parameters[symbol.name] for symbol in sorted(noise, key=str)},
        jumps=p.jumps,
        constraints=[limit for limit in p.constraints if limit.free_symbols <= noise],
        domain=None if p.domain.free_symbols else p.domain,
        title="Random walk" + " with jumps" * bool(p.jumps),
        description="Random kicks that add up, with nothing to pull the series back.",
    )
    return fit(walk, best.series, baseline=best.baseline.form if best.baseline else None)
