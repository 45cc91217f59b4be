"""Numbers that several parts of the toolkit share."""

# A 95% interval reaches this many standard errors to each side.
Z95 = 1.959964
# Its multiples cover (0, 1) evenly, and cannot fall in step with a season or with runs.
GOLDEN = (5**0.5 - 1) / 2
