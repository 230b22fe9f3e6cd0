"""Runs batches through a row of stages on several threads.

A batch stays on one thread, and so in that core's cache. A stage with state takes batches in turn, which makes every
result independent of the number of threads.
"""

import contextlib
import functools
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import TypeVar

from rnaduck.reads.rows import Scratch

Batch = TypeVar("Batch")
Turn = Callable[[str], contextlib.AbstractContextManager[None]]


class CancelledError(Exception):
    """The work was stopped because something else failed."""


class Cores:
    """The threads that all libraries of one command share, and the signal that stops them."""

    def __init__(self, count: int) -> None:
        self.count = count
        # Files that are spooled take turns at two cores each, since every one under way fills temporary space.
        self.spooling = threading.Semaphore((count + 1) // 2)
        self._free = count
        self._queue: deque[object] = deque()
        self._changed = threading.Condition()
        self._cancelled = False

    @contextlib.contextmanager
    def one(self) -> Iterator[None]:
        self._take()
        try:
            self.check()
            yield
        finally:
            self._give_back()

    @contextlib.contextmanager
    def spare(self, is_needless: Callable[[], bool]) -> Iterator[None]:
        """A core that no call of `one` waits for; or none, if by the time that one is freed there is no need."""
        with self._changed:
            self._changed.wait_for(lambda: self._free > len(self._queue) or is_needless())
            is_taken = self._free > len(self._queue)
            self._free -= is_taken
        try:
            yield
        finally:
            if is_taken:
                self._give_back()

    @contextlib.contextmanager
    def after_others(self) -> Iterator[None]:
        """For the holder of a core: lets those go first that wait in `one`."""
        if self._queue:
            self._give_back()
            self._take()
        yield

    def check(self) -> None:
        if self._cancelled:
            raise CancelledError

    def cancel(self) -> None:
        self._cancelled = True

    def _take(self) -> None:
        with self._changed:
            self._queue.append(place := object())
            try:
                self._changed.wait_for(lambda: self._free > self._queue.index(place))
            finally:
                self._queue.remove(place)
            self._free -= 1

    def _give_back(self) -> None:
        with self._changed:
            self._free += 1
            self._changed.notify_all()


class Backlog:
    """Slow work that a stage leaves for after its turn, so that other batches need not wait. It is done in order."""

    def __init__(self) -> None:
        self._jobs: deque[Callable[[], None]] = deque()
        self._working = threading.Lock()

    def add(self, job: Callable[[], None]) -> None:
        self._jobs.append(job)

    def work_off(self) -> None:
        if self._jobs:
            with self._working:
                while self._jobs:
                    self._jobs.popleft()()


def run_stages(
    cores: Cores,
    threads: int,
    next_batch: Callable[[Scratch], Batch | None],
    process: Callable[[Batch, Turn, Scratch], None],
) -> None:
    """`process` puts each stage with state under `with turn(name)`, and must enter the same ones for every batch.

    The caller has a core of its own. Helpers get only cores that no other file wants, since two threads on a file
    wait for each other, and two files do not.
    """
    turns = _Turns()
    taking = threading.Lock()
    tickets = iter(range(2**63))
    ended = threading.Event()

    def work(core: Callable[[], contextlib.AbstractContextManager[None]]) -> None:
        scratch = Scratch()
        try:
            while not ended.is_set():
                with core():
                    with taking:
                        cores.check()
                        batch, ticket = None if ended.is_set() else next_batch(scratch), next(tickets)
                    if batch is None:
                        break
                    process(batch, lambda stage: turns.take(stage, ticket), scratch)  # noqa: B023
        except BaseException as failure:
            turns.fail(failure)
        ended.set()

    spare = functools.partial(cores.spare, ended.is_set)
    helpers = [threading.Thread(target=work, args=[spare], daemon=True) for _ in range(threads - 1)]
    with cores.one():
        for thread in helpers:
            thread.start()
        work(cores.after_others)
    for thread in helpers:
        thread.join()
    if turns.failures:
        raise turns.failures[0]


class _Turns:
    def __init__(self) -> None:
        self.failures: list[BaseException] = []
        self._served: defaultdict[str, int] = defaultdict(int)
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def take(self, stage: str, ticket: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._served[stage] == ticket or self.failures)
            if self.failures:
                raise CancelledError
        yield
        with self._changed:
            self._served[stage] += 1
            self._changed.notify_all()

    def fail(self, failure: BaseException) -> None:
        with self._changed:
            self.failures.append(failure)
            self._changed.notify_all()
