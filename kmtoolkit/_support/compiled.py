"""The decorators that compile the toolkit's inner loops with numba."""

import numba

kernel = numba.njit(cache=True, error_model="numpy", nogil=True)
inlined = numba.njit(cache=True, error_model="numpy", inline="always")
