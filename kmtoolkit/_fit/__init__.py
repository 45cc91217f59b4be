"""Parameters of a process from a series: `fit`, `compare` and `invert_linear_drift`.

Start reading at fit.py. A fit passes through these files:

family         the process with some parameters left free, as functions of a vector theta
objective      the log-likelihood of theta, term by term
search         where to climb from (start, pilot), and when to try again; gives an `Estimate`
optimise       one climb, in the coordinates of scaling
uncertainty    the errors, and what the data cannot tell (independence, problems)
residuals      the tests of the model
result         the `Fit` that the user gets
"""
