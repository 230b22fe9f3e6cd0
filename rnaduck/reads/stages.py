"""Runs batches through a row of stages on several threads.

A batch stays on one thread, and so in that core's cache. A stage with state takes batches in turn, which makes every
result independent of the number of threads.
"""

import contextlib
import threading
from collections import defaultdict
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
        self._free = threading.Semaphore(count)
        self._cancelled = False

    @contextlib.contextmanager
    def one(self) -> Iterator[None]:
        with self._free:
            if self._cancelled:
                raise CancelledError
            yield

    def cancel(self) -> None:
        self._cancelled = True


def run_stages(
    cores: Cores,
    threads: int,
    next_batch: Callable[[Scratch], Batch | None],
    process: Callable[[Batch, Turn, Scratch], None],
) -> None:
    """`process` puts each stage with state under `with turn(name)`, and must enter the same ones for every batch."""
    turns = _Turns()
    taking = threading.Lock()
    tickets = iter(range(2**63))

    def work() -> None:
        scratch = Scratch()
        try:
            while not turns.failures:
                with cores.one():
                    with taking:
                        batch, ticket = next_batch(scratch), next(tickets)
                    if batch is None:
                        return
                    process(batch, lambda stage: turns.take(stage, ticket), scratch)  # noqa: B023
        except BaseException as failure:
            turns.fail(failure)

    helpers = [threading.Thread(target=work, daemon=True) for _ in range(threads - 1)]
    for thread in helpers:
        thread.start()
    work()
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
