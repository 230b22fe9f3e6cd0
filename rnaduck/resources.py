"""Threads, memory and a cluster's workers: what the process may use, and how that is shared out."""

import contextlib
import dataclasses
import functools
import importlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import duckdb

from rnaduck.errors import RnaduckError
from rnaduck.udfs import threads as pool
from rnaduck.udfs.machine import allowed_cores, allowed_memory

_MB = 10**6
# Python, the kernels and a human annotation; and each file that is being read.
_BASE, _LANE = 600 * _MB, 400 * _MB
# Left to itself DuckDB would keep gigabytes of what it has written, and be no faster for it.
_USUAL_FOR_WRITING, _LEAST_FOR_WRITING = 512 * _MB, 256 * _MB


@dataclass(frozen=True)
class Resources:
    threads: int
    memory: int | None  # bytes for the whole process; None if only the machine limits it
    memory_is_given: bool = False
    client: Any = None  # of dask.distributed

    def most_lanes(self) -> int:
        """How many files fit into memory at once."""
        if self.memory is None:
            return self.threads
        return max(1, min(self.threads, (self.memory - _BASE - _USUAL_FOR_WRITING) // _LANE))

    def memory_for_writing(self, lanes: int) -> int:
        """DuckDB's share, beside this many files that are being read."""
        if self.memory is None:
            return _USUAL_FOR_WRITING
        # DuckDB's limit covers its buffers, not all that it allocates.
        rest = max((self.memory - _BASE - lanes * _LANE) * 2 // 3, min(self.memory, _LEAST_FOR_WRITING))
        return rest if self.memory_is_given else min(rest, _USUAL_FOR_WRITING)


_in_use: Resources | None = None


def current(threads: int | None = None, memory: str | None = None) -> Resources:
    """What is given here, else to `using`, else what the container or the batch system allows."""
    resources = _in_use or Resources(allowed_cores(), allowed_memory())
    if threads is not None:
        if threads < 1:
            raise RnaduckError(f"The number of threads must be at least 1, not {threads}.")
        resources = dataclasses.replace(resources, threads=threads)
    if memory:
        resources = dataclasses.replace(resources, memory=_bytes_of(memory), memory_is_given=True)
    return resources


@contextlib.contextmanager
def with_cluster(resources: Resources, scheduler: Any) -> Iterator[Resources]:
    if scheduler is None:
        yield resources
        return
    from rnaduck.cluster import connected

    with connected(scheduler) as client:
        yield dataclasses.replace(resources, client=client)


@contextlib.contextmanager
def using(*, threads: int | None = None, memory: str | None = None, scheduler: Any = None) -> Iterator[None]:
    """Limit rnaduck in the whole process, or give it a Dask cluster, for the studies that are opened in this block.

    Args:
        threads: how many cores DuckDB, the kernels and BLAS use together.
        memory: for the process, such as `4GB`.
        scheduler: a `dask.distributed` client or cluster, or a scheduler's address, for `load` and `degnorm`.

    >>> with rnaduck.using(threads=4, memory="8GB"), rnaduck.connect("study.duckdb") as db:
    ...     db.sql("FROM degnorm()").pl()
    """
    global _in_use
    before, resources = _in_use, current(threads, memory)
    with contextlib.ExitStack() as stack:
        if threads is not None:
            stack.enter_context(pool.resized(threads))
            stack.enter_context(_one_blas_thread())
        if scheduler is not None:
            from rnaduck.cluster import map_in_order

            resources = stack.enter_context(with_cluster(resources, scheduler))
            stack.enter_context(pool.on_workers(functools.partial(map_in_order, resources.client)))
        _in_use = resources
        try:
            yield
        finally:
            _in_use = before


def limit_queries(connection: duckdb.DuckDBPyConnection) -> None:
    """DuckDB gets half of the memory; the rest is for the matrices that the fits work on."""
    resources = current()
    if resources.threads < connection.execute("SELECT current_setting('threads')").fetchall()[0][0]:
        connection.execute("SET threads = ?", [resources.threads])
    if resources.memory:
        share = max(resources.memory // 2, min(resources.memory, _LEAST_FOR_WRITING))
        connection.execute("SET memory_limit = ?", [f"{share}B"])


@contextlib.contextmanager
def writing(connection: duckdb.DuckDBPyConnection, threads: int, memory: int | None) -> Iterator[None]:
    """DuckDB's settings while samples are added."""
    # Nearly all that is written is integers, for which trying every compression would take a third longer.
    wanted = {"threads": str(threads), "force_compression": "bitpacking"}
    # Placements and classes are read back in their order, and DuckDB's own advice on memory is to give that up.
    wanted["preserve_insertion_order"] = "true"
    if memory:
        wanted["memory_limit"] = f"{memory}B"
    before = {name: str(connection.execute("SELECT current_setting(?)", [name]).fetchall()[0][0]) for name in wanted}
    try:
        _set(connection, wanted)
        yield
    finally:
        with contextlib.suppress(duckdb.FatalException):  # which would hide the error that caused it
            _set(connection, before)


def _set(connection: duckdb.DuckDBPyConnection, settings: Mapping[str, str]) -> None:
    for name, value in settings.items():
        connection.execute(f"SET {name} = ?", [value])


def _bytes_of(memory: str) -> int:
    with duckdb.connect(config={"threads": 1}) as parser:
        [(size,)] = parser.execute("SELECT try(parse_formatted_bytes(?))", [str(memory)]).fetchall()
    if not size:
        raise RnaduckError(f"'{memory}' is not an amount of memory. Write it as 2GB or 500MB.")
    return int(size)


def _one_blas_thread() -> contextlib.AbstractContextManager[Any]:
    """Work is spread over the cores by gene, so BLAS's own threads would come on top."""
    from threadpoolctl import threadpool_limits

    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        importlib.import_module("scipy.linalg")  # Only a library that is loaded can be limited.
    limits: contextlib.AbstractContextManager[Any] = threadpool_limits(1)
    return limits
