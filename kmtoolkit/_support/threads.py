"""How many threads a job may use."""

import os


def cores() -> int:
    """As many as ``NUMBA_NUM_THREADS`` says, or else all that this process may run on."""
    # Asking numba itself would import it, which many jobs can do without.
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(int(asked) if asked.isdecimal() else os.process_cpu_count() or 1, 1)
