"""Works on several files at once, and hands on the results in order."""

import contextlib
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from rnaduck import resources
from rnaduck.reads.stages import Cores

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each lane takes a few hundred megabytes. A second one fills the cores while the first does what only one thread can.
_MOST_LANES = 4


def make_cores(threads: int | None) -> Cores:
    return Cores(resources.current(threads).threads)


def count_lanes(allowed: resources.Resources) -> int:
    return min(allowed.most_lanes(), _MOST_LANES)


def total_size(paths: Sequence[Path]) -> int | None:
    """For the progress bar; None if there is a pipe among them."""
    return sum(path.stat().st_size for path in paths) if all(path.is_file() for path in paths) else None


@contextlib.contextmanager
def in_lanes(
    work: Callable[[Job], Result], jobs: Sequence[Job], cores: Cores, lanes: int | None = None
) -> Iterator[Iterator[Result]]:
    """The results. Work stays only a little ahead of their use, and stops when the block is left."""
    lanes = lanes or count_lanes(resources.current(cores.count))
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
