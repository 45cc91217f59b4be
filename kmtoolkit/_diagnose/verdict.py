"""The findings in plain words."""

import numpy as np

from kmtoolkit._diagnose.findings import RESOLVED_BELOW, Findings
from kmtoolkit._diagnose.significance import MARKOV_LEVEL, STRICT_LEVEL, passes
from kmtoolkit._diagnose.timescale import LEAST_CORRELATION_TIMES
from kmtoolkit._series.units import duration
from kmtoolkit._support.wording import p_text


def _time(found: Findings, value: float) -> str:
    return duration(float(f"{value:.3g}"), found.record.series.time_unit)


def problems(found: Findings) -> tuple[str, ...]:
    """One sentence for each reason to doubt an analysis as a stationary diffusion."""
    basic = (_independence, _shape, _levels, _pile)
    checks = (*basic, _return, _change, _memory, _noise, _jumps, _rounding)
    return tuple(sentence for check in checks if (sentence := check(found)))


def _independence(found: Findings) -> str | None:
    return found.dependence.problem if found.regime in ("independent", "too few") else None


def _shape(found: Findings) -> str | None:
    link = found.dependence
    if found.steps.noiseless:
        return "Each value follows exactly from the one before, so there is no noise to estimate."
    if link.anticorrelated:
        return (
            f"Successive samples are anticorrelated ({link.monotone:.2f}), "
            "which no one-dimensional diffusion can be."
        )
    if link.not_monotone:
        return (
            "Successive samples are dependent but hardly correlated, as in a nonlinear map or a "
            "series of returns, and unlike a one-dimensional diffusion."
        )
    return None


def _levels(found: Findings) -> str | None:
    if not found.ties.discrete:
        return None
    return (
        f"The series takes only {found.ties.levels} distinct values, too few to show a drift "
        "and a diffusion. Record it with more digits, or model it as a chain of states."
    )


def _pile(found: Findings) -> str | None:
    if found.ties.discrete or not found.ties.share:
        return None
    return (
        f"{found.ties.share:.0%} of the values are exactly {found.ties.pile:g}, as with a "
        "saturated sensor, padding or an absorbing wall. If they are not real readings, declare "
        f"them with missing={found.ties.pile:g}."
    )


def _return(found: Findings) -> str | None:
    if found.acf.returns or found.regime == "independent":
        return None
    count = found.record.tau * found.record.pairs / found.acf.time
    seen = "shows no clear return to a mean"
    if 1 <= count <= LEAST_CORRELATION_TIMES:
        seen = f"spans only about {count:.2g} correlation times"
    return (
        f"The record {seen}: it is too short to fix the drift, or it is not stationary "
        "(a random walk or a trend)."
    )


def _change(found: Findings) -> str | None:
    return " ".join(found.change.problems) or None


def _memory(found: Findings) -> str | None:
    memory = found.memory
    if passes(memory.p, MARKOV_LEVEL) is not False:
        return None
    if memory.sizes_cluster:
        how = "large steps come in clusters"
    elif memory.z < -2.5:
        how = "a step tends to continue the last, as with inertia, oscillation or averaged data"
    elif memory.z > 2.5:
        how = "a step tends to undo the last"
    else:
        how = "earlier values help to predict the next"
    return f"The series is not Markov (Chapman-Kolmogorov test, {p_text(memory.p)}): {how}."


def _noise(found: Findings) -> str | None:
    if not found.noise:
        return None
    return (
        f"There are signs of measurement noise, of standard deviation about {found.noise:.2g}, "
        "or of a hidden fast variable. Either inflates D2 and the relaxation rate at short lags."
    )


def _jumps(found: Findings) -> str | None:
    if not found.jumps_p < STRICT_LEVEL:
        return None
    if np.isnan(found.pawula.p):
        return (
            f"The steps look different backwards in time ({p_text(found.jumps_p)}), which those of "
            "a one-dimensional diffusion never do: jumps are the usual cause."
        )
    if found.pawula.outlier:
        return (
            f"A step of {found.pawula.outlier:.0f} standard deviations is too long for a diffusion "
            f"(Pawula check, {p_text(found.pawula.p)}): the series has rare jumps or outliers."
        )
    return (
        f"The fourth coefficient is {found.pawula.ratio:.3g} times what finite tau explains "
        f"(Pawula check, {p_text(found.pawula.p)}): the series has jumps or outliers."
    )


def _rounding(found: Findings) -> str | None:
    if found.steps.record.lag == 1 or found.ties.discrete:
        return None
    return (
        "The values are rounded more coarsely than a typical step, which inflates D2 at short "
        f"lags. The tests used a lag of {found.steps.record.lag}; use at least that for estimates."
    )


def verdict(found: Findings) -> str:
    """A short paragraph: the sampling, the kind of process, and what to do next."""
    return " ".join(filter(None, [_sampling(found), *_behaviour(found), _advice(found)]))


def _sampling(found: Findings) -> str:
    tau, time = _time(found, found.record.tau), found.acf.time
    if found.regime == "independent":
        return f"Samples taken {tau} apart look independent: only the steady state can be known."
    if found.regime == "too few":
        return found.dependence.advice
    against = "the correlation does not decay within the record"
    if np.isnan(time):
        against = "no correlation time can be measured"
    elif np.isfinite(time):
        against = f"the correlation time is about {_time(found, time)}"
    if found.tau_ratio > max(2 * found.record.tau / time, RESOLVED_BELOW):
        fast = _time(found, found.record.tau / found.tau_ratio)
        against += f", with a faster relaxation in about {fast}"
    kind = "resolves the dynamics" if found.regime == "resolved" else "is coarse"
    return f"The sampling {kind}: tau is {tau} and {against}."


def _behaviour(found: Findings) -> list[str]:
    markov = passes(found.memory.p, MARKOV_LEVEL)
    doubts = {
        "is not Markov": markov is False,
        "shows signs of measurement noise": found.noise,
        "has jumps or outliers": _jumps(found),
        "is not stationary": _change(found),
        "has no noise": found.steps.noiseless,
        "does not depend on its past as a diffusion does": _shape(found)
        and not found.steps.noiseless,
        "takes only a few values": _levels(found),
        "piles up at one value": _pile(found),
        "is coarsely rounded": _rounding(found),
        "is too short to fix the drift, or not stationary": _return(found) and not _change(found),
    }
    said = []
    if listed := [doubt for doubt, present in doubts.items() if present]:
        said.append(
            "The series " + " and ".join(filter(None, [", ".join(listed[:-1]), listed[-1]]))
        )
    elif markov and found.regime != "independent":
        untested = ", but jumps cannot be ruled out" if np.isnan(found.jumps_p) else ""
        said.append(f"Nothing speaks against a Markov diffusion{untested}")
    if markov is None and not found.steps.noiseless:
        said.append("The data cannot tell whether it is Markov")
    if listed and (trend := _rate_trend(found)):
        said.append(trend)
    if found.relaxing:
        said.append("The runs start away from the steady state, which does not bias the estimates")
    return [f"{sentence}." for sentence in said]


def _rate_trend(found: Findings) -> str | None:
    """An Ornstein-Uhlenbeck process relaxes at the same rate at every lag."""
    rates, lags = found.acf.rates, found.acf.lags
    last = np.count_nonzero(np.isfinite(rates)) - 1
    if last < 1 or not found.acf.returns or 0.75 < rates[last] / rates[0] < 1 / 0.75:
        return None
    return (
        f"Its relaxation rate {'falls' if rates[last] < rates[0] else 'rises'} with lag, from "
        f"{rates[0]:.2g} at a lag of {_time(found, lags[0])} to {rates[last]:.2g} at "
        f"{_time(found, lags[last])}"
    )


def _advice(found: Findings) -> str:
    if found.regime == "independent":
        return "To learn the dynamics, sample more often."
    if not found.recoverable:
        return "No drift and diffusion can be recovered from it."
    if any(check(found) for check in (_memory, _jumps, _change, _pile)):
        return "A drift and a diffusion fitted to it are at best an approximation at this lag."
    if _return(found):
        return "D2 can be estimated, but D1 needs a longer record."
    if _rounding(found):
        return f"Estimate at a lag of {found.steps.record.lag} or more."
    if not found.record.series.dt:
        return "The times are irregular: use km.fit or km.reconstruct, which take each interval."
    if found.regime == "resolved":
        return "The plain estimates of km.estimate are close to the true coefficients."
    return "The plain estimates are biased: use km.fit or km.reconstruct, which allow for tau."
