"""Writes one library on several threads. The work is cut up by size alone, so threads never change the bytes."""

import contextlib
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rnaduck.simulator import bam, bgzf, fastq, truth
from rnaduck.simulator.genome import Integers
from rnaduck.simulator.library import Library
from rnaduck.simulator.records import Records
from rnaduck.simulator.sorting import Sorter, by_position

Job = TypeVar("Job")
Result = TypeVar("Result")


class _Batch(NamedTuple):
    tallies: Integers
    records: int
    origins: pa.Table | None
    encoded: list[bytes]
    """What to append to each file."""
    run: Records | None
    """Or else, the records to sort."""


def write_library(
    library: Library, paths: list[Path], origins: Path | None, threads: int, advance: Callable[[float], object]
) -> tuple[Integers, int]:
    """Return the true counts and the number of records. `advance` is told of the fragments done."""
    world, settings = library.world, library.world.settings
    sorting = settings.format == "bam" and settings.sort

    def make(serials: range) -> _Batch:
        reads, placements = library.placements(serials)
        records = placements.reshape(-1)
        if settings.format == "fastq":
            encoded = [fastq.encode(world, library.key, reads, mate) for mate in range(settings.mates)]
        else:
            encoded = [b"" if sorting else bam.encode(world, library.key, records)]
        return _Batch(
            truth.tally(world, reads, placements),
            reads.size if settings.format == "fastq" else records.size,
            truth.origins(world, library.key, reads, placements) if origins else None,
            encoded,
            by_position(records) if sorting else None,
        )

    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in paths]
        sorter = Sorter(stack.enter_context(tempfile.TemporaryFile(dir=paths[0].parent)), len(library.batches))
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        if settings.format == "bam":
            files[0].write(bam.header(world))
        tallies, records, parquet = np.zeros((), np.int64), 0, None
        for serials, batch in zip(library.batches, _in_order(pool, threads, make, library.batches), strict=True):
            tallies, records = tallies + batch.tallies, records + batch.records
            if batch.origins is not None:
                parquet = parquet or stack.enter_context(pq.ParquetWriter(origins, batch.origins.schema))
                parquet.write_table(batch.origins)
            if batch.run is not None:
                sorter.add(batch.run)
            for file, encoded in zip(files, batch.encoded, strict=True):
                file.write(encoded)
            advance(len(serials) / (2 if sorting else 1))
        if sorting:
            pieces = sorter.pieces
            for encoded in _in_order(
                pool, threads, lambda at: bam.encode(world, library.key, sorter.piece(at)), pieces
            ):
                files[0].write(encoded)
                advance(settings.fragments / 2 / len(pieces))
        for file in files:
            file.write(bgzf.END)
    return tallies, records


def _in_order(
    pool: ThreadPoolExecutor, ahead: int, work: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[Result]:
    """Like `pool.map`, but with only a few results in memory."""
    pending: deque[Future[Result]] = deque()
    for job in jobs:
        pending.append(pool.submit(work, job))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
