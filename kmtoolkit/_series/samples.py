"""Values of any size and numeric type, read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmtoolkit._support.checks import Floats
from kmtoolkit._support.threads import cores

BLOCK = 2**19
_MAX_THREADS = 8
_BYTES_IN_FLIGHT = 2**25
_MERGED_AT_ONCE = 16


@dataclass(frozen=True)
class Block:
    """The samples from `start` to `stop`, with a margin: ``values[0]`` is sample `offset`."""

    values: Floats
    offset: int
    start: int
    stop: int


def as_floats(raw: NDArray[Any], missing: Sequence[float]) -> Floats:
    """Return contiguous floats with NaN for missing values; `raw` itself if it is that already."""
    values = np.ascontiguousarray(np.ma.getdata(raw), dtype=float)
    if np.ma.is_masked(raw):
        values = np.where(np.ma.getmaskarray(raw), np.nan, values)
    for code in missing:
        # In single precision -99.99 is another number than in double.
        with np.errstate(over="ignore"):
            stored = float(raw.dtype.type(code)) if raw.dtype.kind == "f" else code
        if (found := values == stored).any():
            values = np.where(found, np.nan, values)
    return read_only(values)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view that cannot be written to. The array itself stays as it was."""
    view = array.view()
    view.flags.writeable = False
    return view


class Samples:
    """One-dimensional arrays, in memory or mapped from disk, laid end to end."""

    lazy = False

    def __init__(self, pieces: Sequence[Any], missing: Sequence[float] = ()) -> None:
        self.pieces, self.missing = pieces, tuple(missing)
        self.ends = np.cumsum([0, *map(len, pieces)])
        self.size = int(self.ends[-1])

    def read(self, start: int, stop: int) -> Floats:
        """The samples from `start` to `stop`."""
        parts = [
            as_floats(np.asanyarray(self.pieces[i][part]), self.missing)
            for i, part in self._cover(start, stop)
        ]
        return parts[0] if len(parts) == 1 else read_only(np.concatenate(parts))

    def reduce[T](
        self, work: Callable[[Block], T], merge: Callable[[T, T], T], margin: int = 0
    ) -> T:
        """Apply `work` to each block and merge the results in order.

        The blocks depend on the data alone, so the thread count cannot change the result.
        """
        return _Job(work, merge, margin, 0, 0, self.size).run(self, min(cores(), _MAX_THREADS))

    def _cover(self, start: int, stop: int) -> Iterator[tuple[int, slice]]:
        first = int(np.searchsorted(self.ends, start, side="right")) - 1
        for i in range(first, int(np.searchsorted(self.ends, stop))):
            yield i, slice(max(start - int(self.ends[i]), 0), stop - int(self.ends[i]))


class DaskSamples(Samples):
    """A Dask array, reduced chunk by chunk on whichever scheduler is active."""

    lazy = True

    def __init__(self, array: Any, missing: Sequence[float] = ()) -> None:
        super().__init__([array], missing)

    def reduce[T](
        self, work: Callable[[Block], T], merge: Callable[[T, T], T], margin: int = 0
    ) -> T:
        from dask import delayed

        (array,) = self.pieces
        chunks = array.to_delayed()
        layout = Samples([range(length) for length in array.chunks[0]])
        tasks = []
        for start, stop in zip(layout.ends[:-1].tolist(), layout.ends[1:].tolist(), strict=True):
            if stop > start:
                low, high = max(start - margin, 0), min(stop + margin, self.size)
                parts = [
                    chunks[i] if layout.ends[i] == start else chunks[i][part]
                    for i, part in layout._cover(low, high)
                ]
                job = _Job(work, merge, margin, low, start, stop)
                tasks.append(delayed(job.run)(delayed(Samples)(parts, self.missing)))
        while len(tasks) > 1:
            groups = range(0, len(tasks), _MERGED_AT_ONCE)
            tasks = [delayed(reduce)(merge, tasks[i : i + _MERGED_AT_ONCE]) for i in groups]
        return tasks[0].compute()


@dataclass(frozen=True)
class _Job:
    """The reduction from `start` to `stop`, given samples that begin at `offset`."""

    work: Callable[[Block], Any]
    merge: Callable[[Any, Any], Any]
    margin: int
    offset: int
    start: int
    stop: int

    def run(self, samples: Samples, threads: int = 1) -> Any:
        length = max(BLOCK, 2 * self.margin)

        def one(start: int) -> Any:
            stop = min(start + length, self.stop)
            low = max(start - self.margin, self.offset)
            high = min(stop + self.margin, self.offset + samples.size)
            values = samples.read(low - self.offset, high - self.offset)
            return self.work(Block(values, low, start, stop))

        starts = range(self.start, self.stop, length)
        threads = min(threads, len(starts), _BYTES_IN_FLIGHT // (8 * length))
        if threads <= 1:
            return reduce(self.merge, map(one, starts))
        with ThreadPoolExecutor(threads) as pool:
            # A short queue keeps memory flat, and Ctrl-C prompt.
            return reduce(self.merge, pool.map(one, starts, buffersize=2 * threads))
