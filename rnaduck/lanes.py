"""Works on several files at once, and hands on the results in order."""

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from rnaduck.errors import RnaduckError
from rnaduck.reads.stages import Cores

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each lane takes a few hundred megabytes. A second one fills the cores while the first does what only one thread can.
_MOST_LANES = 4


def make_cores(threads: int | None) -> Cores:
    if threads is None:
        return Cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    if threads < 1:
        raise RnaduckError(f"The number of threads must be at least 1, not {threads}.")
    return Cores(threads)


def total_size(paths: Sequence[Path]) -> int | None:
    """For the progress bar; None if there is a pipe among them."""
    return sum(path.stat().st_size for path in paths) if all(path.is_file() for path in paths) else None


@contextlib.contextmanager
def in_lanes(work: Callable[[Job], Result], jobs: Sequence[Job], cores: Cores) -> Iterator[Iterator[Result]]:
    """The results. Work stays only a little ahead of their use, and stops when the block is left."""
    lanes = min(cores.count, _MOST_LANES)
    with ThreadPoolExecutor(lanes) as pool:
        waiting = iter(jobs)
        started = deque(pool.submit(work, job) for job in itertools.islice(waiting, lanes + 1))

        def results() -> Iterator[Result]:
            while started:
                yield started.popleft().result()
                started.extend(pool.submit(work, job) for job in itertools.islice(waiting, 1))

        try:
            yield results()
        except BaseException:
            cores.cancel()
            pool.shutdown(cancel_futures=True)
            raise
