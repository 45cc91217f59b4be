"""Parameters of a process from a series: `fit`, `compare`, `forecast` and `invert_linear_drift`.

Start reading at fit.py, and go on to stages.py. One fit passes through these files:

recording      takes the baseline off (baseline, regression, level), and prepares the steps
family         the process with some parameters left free, as functions of a vector theta
objective      the log-likelihood of theta, term by term
search         where to climb from (start, pilot), and when to try again; gives an `Estimate`
optimise       one climb, in the coordinates of scaling
sensor_search  goes on from there through a sensor (sensor, ridge, sensor_notes)
assess         tests the model (residuals, misfit), and collects the problems
uncertainty    the errors and intervals (robust, short_record, independence, profile)
result         the `Fit` that the user gets, with its answers (derive, export, units)

compare ranks several processes, with screen. joint fits several series, with pooling.
"""
