"""Runs a kernel over blocks of paths in threads, while this thread watches for Ctrl-C."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack

import numba
import numpy as np
lazy from tqdm import tqdm

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.progress import QUIET_SECONDS, watched

_MOST_BLOCKS = 64
_LEAST_WORK = 1e5  # Steps in a block: about a millisecond, which repays handing it to a thread.
_CACHE_LINE = 16  # In int64s: counters that share a line would slow each other's threads.


def fill(
    out: Floats, kernel: Callable[..., int], plan: tuple, work: float, rng: np.random.Generator
) -> tuple[int, int] | None:
    """Call ``kernel(block, control, rng, *plan)`` on blocks of rows, each with its own `rng`.

    The blocks depend on the job alone, of about `work` steps, and never on the threads.
    Returns the row and column at which the first lost path stopped, if there is one.
    """
    paths, n = out.shape
    count = int(min(paths, _MOST_BLOCKS, 1 + work / _LEAST_WORK))
    firsts = [paths * block // count for block in range(count + 1)]
    controls = np.zeros((count, _CACHE_LINE), np.int64)
    seed = rng.integers(2**63, size=3).tolist()

    def run(block: int) -> int:
        own = np.random.Generator(np.random.SFC64([block, *seed]))  # NumPy's fastest generator.
        lost = kernel(out[firsts[block] : firsts[block + 1]], controls[block], own, *plan)
        if lost >= 0:
            controls[block:, 1] = 1  # Earlier blocks go on, so the same path is always reported.
        return lost

    kernel(out[:0], controls[0], rng, *plan)  # Compiles here, where Ctrl-C can interrupt it.
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool, ExitStack() as stack:  # type: ignore[attr-defined]
        stack.callback(controls[:, 1].fill, 1)
        began, bar = time.monotonic(), None
        futures = [pool.submit(run, block) for block in range(count)]
        while True:
            done, waiting = wait(futures, 0.1, FIRST_EXCEPTION)
            results = [future.result() for future in futures if future in done]
            if not waiting:
                break
            samples = int(controls[:, 0].sum())
            if bar is not None:
                bar.update(samples - bar.n)
            elif time.monotonic() - began > QUIET_SECONDS and watched():
                options = {"desc": "Simulating", "unit": " samples", "unit_scale": True}
                bar = tqdm(total=paths * (n - 1), initial=samples, leave=False, **options)
                stack.enter_context(bar)
    lost = (first * n + i for first, i in zip(firsts, results, strict=False) if i >= 0)
    return next((divmod(index, n) for index in lost), None)
