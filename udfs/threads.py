"""One pool of threads for all queries, and the flag that stops a computation between its steps."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from .machine import allowed_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]
far_map: Mapper | None = None  # `map` on a cluster's workers, while there is one

_BLOCK_CELLS = 100_000  # a block's temporary arrays then stay in the cache


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(allowed_cores())


_pool: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # a forked child has none of the threads


@contextlib.contextmanager
def resized(threads: int) -> Iterator[None]:
    global _pool
    before, _pool = _pool, ThreadPoolExecutor(threads)  # Its threads end once nothing refers to it.
    try:
        yield
    finally:
        _pool = before


@contextlib.contextmanager
def on_workers(mapper: Mapper) -> Iterator[None]:
    global far_map
    before, far_map = far_map, mapper
    try:
        yield
    finally:
        far_map = before


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on the pool, for functions that release the GIL and do not themselves use the pool."""
    flag = cancelled.get()

    def step(item: Item) -> Result:
        if flag and flag.is_set():
            raise CancelledError("The query was cancelled.")
        return function(item)

    return list(_pool.map(step, items))


def gene_blocks(genes: int, cells_per_gene: int) -> list[slice]:
    """Runs of genes. They do not depend on the number of threads, so neither does rounding."""
    size = max(1, _BLOCK_CELLS // cells_per_gene)
    return [slice(start, start + size) for start in range(0, genes, size)]
