"""Runs of equal depth: spooled to a file in any order, and read back a few genes at a time."""

import functools
import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import threads
from ..errors import InputError, listing
from ..experiment import Floats
from ..jit import kernel

Result = TypeVar("Result")
Longs = NDArray[np.int64]

LONGEST_GENE = 50_000_000
_RUN = np.dtype([("sample", "i4"), ("start", "i4"), ("stop", "i4"), ("depth", "f4")])  # from 0, without the stop
_RUNS_PER_PAGE = 2_000_000
_RUNS_PER_READ = 500_000
_GENES_PER_READ = 8  # so that a small study keeps all cores busy too
_GENES_PER_TASK = 200  # on a cluster, where each task costs milliseconds


class Spool:
    """Pages of runs, each sorted by gene. The file is read and not mapped, so that it never counts as memory."""

    def __init__(self, gene_ids: list[str], sample_ids: list[str]) -> None:
        self.gene_ids, self.sample_ids = gene_ids, sample_ids
        self.refusal: str | None = None
        self.pages: list[Longs] = []  # for each, where in the file each gene's runs start, and where the last's end
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._waiting: list[tuple[NDArray[np.int32], NDArray[Any]]] = []
        self._waiting_runs = 0

    def add(self, genes: Longs, samples: Longs, starts: Floats, sizes: Longs, stops: Floats, depths: Floats) -> None:
        """Each row has `sizes` adjoining runs, of which the first begins at `starts`. Positions are from 1."""
        owners, runs = np.empty(len(stops), np.int32), np.empty(len(stops), _RUN)
        count, bad_row = _unpack(genes, samples, starts, sizes, stops, depths, owners, runs)
        with self._lock:
            if bad_row >= 0:
                self.refusal = (
                    f"The coverage of {self.name(genes[bad_row], samples[bad_row])} has a run that cannot be used. "
                    f"A run needs whole numbers with 1 <= start <= stop <= {LONGEST_GENE:,}, counted along the gene's "
                    "exons, and a depth that is finite and not negative."
                )
            self._waiting.append((owners[:count], runs[:count]))
            self._waiting_runs += len(stops)
            if self._waiting_runs >= _RUNS_PER_PAGE:
                self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        owners = np.concatenate([owners for owners, _ in self._waiting])
        runs = np.concatenate([runs.view(np.int64) for _, runs in self._waiting]).view(_RUN)
        self._waiting, self._waiting_runs = [], 0
        runs, edges = _by_gene(owners, runs, len(self.gene_ids))
        self.pages.append(edges + self._file.tell() // _RUN.itemsize)
        try:
            self._file.write(runs.view(np.uint8).data)
            self._file.flush()
        except OSError as error:
            self.refusal = f"Cannot spool the coverage to {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR."

    def read(self, firsts: Longs, ends: Longs) -> NDArray[Any]:
        """These stretches of the file, one after another."""
        size = _RUN.itemsize
        stretches = zip(firsts.tolist(), ends.tolist(), strict=True)
        parts = [os.pread(self._file.fileno(), (end - first) * size, first * size) for first, end in stretches]
        return np.frombuffer(b"".join(parts), _RUN)

    def name(self, gene: int, sample: int) -> str:
        return f"gene '{self.gene_ids[gene]}' in sample '{self.sample_ids[sample]}'"


class Curves:
    """The coverage of some of a spool's genes and samples. Both must be in the spool's order."""

    def __init__(self, spool: Spool, gene_ids: list[str], sample_ids: list[str]) -> None:
        spool.flush()
        if spool.refusal:
            raise InputError(spool.refusal)
        self._spool = spool
        self._genes, self._samples = _places(gene_ids, spool.gene_ids), _places(sample_ids, spool.sample_ids)
        self._rows = np.full(len(spool.sample_ids), -1)
        self._rows[self._samples] = np.arange(len(sample_ids))
        self._edges = np.array(spool.pages or [np.zeros(len(spool.gene_ids) + 1, np.int64)])

    def map(self, function: Callable[[Floats, Floats], Result]) -> list[Result]:
        """Calls a function with each gene's depths, samples by runs from the 5' end, and their widths.

        It runs on all cores, or on a cluster's workers if there is one.
        """
        on_group = functools.partial(_map_genes, function, self._rows)
        if threads.far_map:
            done = threads.far_map(on_group, map(self._read, self._groups(_GENES_PER_TASK)))
        else:
            done = threads.parallel_map(lambda genes: on_group(self._read(genes)), self._groups(_GENES_PER_READ))
        if overlap := next((group.overlap for group in done if group.overlap), None):
            raise InputError(
                f"The coverage of {self._spool.name(*overlap)} has runs that overlap. "
                "It needs one depth for each base: drop the repeats, or add them up."
            )
        covered = np.array([group.covered for group in done])
        if bare := [self._spool.sample_ids[sample] for sample in self._samples[~covered.any(axis=0)]]:
            raise InputError(
                f"These samples have counts but no coverage: {listing(bare)}. Check that the coverage spells samples "
                "and genes as the source does, or leave them out of the sheet."
            )
        return [result for group in done for result in group.results]

    def _groups(self, most_genes: int) -> list[Longs]:
        reads = self._edges.sum(axis=0)[self._genes] // _RUNS_PER_READ + np.arange(len(self._genes)) // most_genes
        return np.split(self._genes, np.flatnonzero(np.diff(reads)) + 1)

    def _read(self, genes: Longs) -> "_Group":
        edges = self._edges[:, genes[0] : genes[-1] + 2]
        runs, sizes = self._spool.read(edges[:, 0], edges[:, -1]), edges[:, -1] - edges[:, 0]
        return _Group(genes, runs, np.ascontiguousarray((edges + (np.cumsum(sizes) - edges[:, -1])[:, None]).T))


class _Group(NamedTuple):
    genes: Longs
    runs: NDArray[Any]
    edges: Longs  # for each gene from the first on, where its runs of each page start


class _Done(NamedTuple):
    results: list[Any]
    covered: NDArray[np.bool_]  # for each sample
    overlap: tuple[int, int] | None = None  # a gene and sample whose runs overlap


def _map_genes(function: Callable[[Floats, Floats], Any], rows: Longs, group: _Group) -> _Done:
    done, first = _Done([], np.zeros(rows.max() + 1, np.bool_)), int(group.genes[0])
    for gene in group.genes.tolist():
        firsts, ends = group.edges[gene - first], group.edges[gene - first + 1]
        depths, widths, overlapping = _side_by_side(group.runs, firsts, ends, rows, done.covered)
        if overlapping >= 0:
            return done._replace(overlap=(gene, overlapping))
        done.results.append(function(depths, widths))
    return done


def _places(some: list[str], among: list[str]) -> Longs:
    places = {name: place for place, name in enumerate(among)}
    return np.array([places[name] for name in some], np.int64)


@kernel
def _unpack(
    genes: Longs,
    samples: Longs,
    starts: Floats,
    sizes: Longs,
    stops: Floats,
    depths: Floats,
    owners: NDArray[np.int32],
    runs: NDArray[Any],
) -> tuple[int, int]:
    """Keeps the runs that have depth. Returns their number, and the first row that is not valid, or -1."""
    count = given = 0
    for row in range(len(genes)):
        start = starts[row] - 1
        for _ in range(sizes[row]):
            stop, depth = stops[given], depths[given]
            is_whole = start == np.floor(start) and stop == np.floor(stop)
            if not (0 <= start < stop <= LONGEST_GENE and is_whole and 0 <= depth < 1e30):
                return count, row
            owners[count], run = genes[row], runs[count]
            run["sample"], run["start"], run["stop"], run["depth"] = samples[row], start, stop, depth
            count, given, start = count + (run["depth"] > 0), given + 1, stop
    return count, -1


@kernel
def _by_gene(owners: NDArray[np.int32], runs: NDArray[Any], genes: int) -> tuple[NDArray[Any], Longs]:
    edges = np.zeros(genes + 2, np.int64)
    for gene in owners:
        edges[gene + 2] += 1
    edges, ordered = np.cumsum(edges), np.empty_like(runs)
    for index, gene in enumerate(owners):
        ordered[edges[gene + 1]] = runs[index]
        edges[gene + 1] += 1
    return ordered, edges[:-1]


@kernel
def _side_by_side(
    runs: NDArray[Any], firsts: Longs, ends: Longs, rows: Longs, covered: NDArray[np.bool_]
) -> tuple[Floats, Floats, int]:
    """Cuts one gene's runs wherever any sample's depth changes. The last result is a sample that overlaps, or -1."""
    length = 1
    for page in range(len(firsts)):
        for run in runs[firsts[page] : ends[page]]:
            length = max(length, run["stop"])
    columns = np.zeros(length + 1, np.int32)
    for page in range(len(firsts)):
        for run in runs[firsts[page] : ends[page]]:
            if rows[run["sample"]] >= 0:
                columns[run["start"]] = columns[run["stop"]] = 1
    columns[0] = columns[length] = 1
    cuts = np.flatnonzero(columns)
    widths = np.empty(len(cuts) - 1)
    for column in range(len(widths)):
        widths[column], columns[cuts[column + 1]] = cuts[column + 1] - cuts[column], column + 1
    columns[0] = 0
    depths = np.zeros((len(covered), len(widths)))
    for page in range(len(firsts)):
        for run in runs[firsts[page] : ends[page]]:
            row = rows[run["sample"]]
            if row >= 0:
                covered[row] = True
                for column in range(columns[run["start"]], columns[run["stop"]]):
                    if depths[row, column] > 0:
                        return depths, widths, int(run["sample"])
                    depths[row, column] = run["depth"]
    return depths, widths, -1
