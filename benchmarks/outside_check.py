"""`km.fit` on the daily ten-year Treasury rate that ships in pymle-diffusion.

Run as ``.venv-bench/bin/python benchmarks/outside_check.py``, after ``make bench``. The judge is
pymle's own exact density, so it shares no code with the fit. The second fit is denied the closed
form. The exit status is 1 if either fit falls short of the known maximum.
"""

import dataclasses
import sys

import numpy as np
from pymle.core.TransitionDensity import ExactDensity
from pymle.data.loader import load_10yr_CMrate
from pymle.models.CIR import CIR

import kmtoolkit as km

DT = 1 / 252
KNOWN = np.array([0.0412, 5.02, 0.4340])
SLACK = 1e-3


def pymle_loglik(parameters, rates):
    model = CIR()
    model.params = np.array(parameters)
    return np.log(ExactDensity(model)(rates[:-1], rates[1:], 0, DT)).sum()


def main():
    # The known maximum is that of the record without its last day.
    rates = load_10yr_CMrate()["Rate"].to_numpy(float)[:-1]
    series = km.Series(rates, DT, time_unit="year", sensor=km.Sensor())
    feller = km.process("feller")
    peak = pymle_loglik(KNOWN, rates)
    print("| | kappa | mu | sigma | log-likelihood | the same by pymle |\n" + "|---" * 6 + "|")
    print("| known maximum | {:.4f} | {:.2f} | {:.4f} | | {:.3f} |".format(*KNOWN, peak))
    reached = True
    for process in (feller, dataclasses.replace(feller, log_density=None)):
        fit = km.fit(process, series)
        a, b, noise = fit.values.values()
        found = a, b / a, np.sqrt(2 * noise)
        judged = pymle_loglik(found, rates)
        row = "| km.fit, {} | {:.4f} | {:.2f} | {:.4f} | {:.3f} | {:.3f} |"
        print(row.format(fit.method, *found, fit.loglik, judged))
        reached &= judged > peak - SLACK
    print(f"\n{fit}")
    return 0 if reached else 1


if __name__ == "__main__":
    sys.exit(main())
