"""Parameters of a process from a series: `fit`, `compare` and `invert_linear_drift`."""
