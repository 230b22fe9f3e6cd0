"""A sample's depth along the genome, as runs. It is summed up from steps: where, and by how much, it changes."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rnaduck.catalog import script
from rnaduck.database import Connection
from rnaduck.errors import RnaduckError

Integers = NDArray[np.integer[Any]]
Steps = tuple[Integers, Integers]  # where, and by how much

# A place on the genome is one number: the chromosome's rank, and below it the position.
_POSITION_BITS = 32
_POSITION = (1 << _POSITION_BITS) - 1
_LENGTHS = """
    SELECT coalesce(c.chrom, c.name), max(c.length)
    FROM _rna.contigs AS c
    INNER JOIN _rna.read_libraries AS l USING (library_key)
    WHERE l.sample_id = ?
    GROUP BY ALL
    ORDER BY 1
"""
_RUNS = "SELECT gene_key, start, stops, depths FROM _rna.coverage_runs WHERE sample_id = ?"
_STORED_ROWS_PER_BATCH = 10_000
_RECORDS_PER_BATCH = 500_000
_SCHEMA = pa.schema(
    {"chrom": pa.dictionary(pa.int8(), pa.string()), "start": pa.uint32(), "end": pa.uint32(), "depth": pa.int32()}
)


class Depths(NamedTuple):
    lengths: dict[str, int]  # of the chromosomes, by name
    runs: pa.Table  # chrom, start, end, depth: sorted, from 0, and without those of no depth


class _Bins(NamedTuple):
    """All genes' exon bins on one axis, each gene from its 5' end as in `coverage`."""

    gene: Integers
    edges: Integers  # on the axis
    left: Integers  # the place on the genome
    is_reversed: NDArray[np.bool_]


def counted_depths(connection: Connection, sample: str, strand: str | None) -> Depths:
    """The view `coverage`, put back on the genome. Overlapping genes add up."""
    lengths = _chromosome_lengths(connection, sample)
    table = connection.sql(script("exports/gene_axes")).to_arrow_table()
    gene, start, stop, is_reversed = (table[name].to_numpy() for name in ("gene_key", "start", "stop", "is_reversed"))
    edges = np.concatenate([[0], np.cumsum(stop - start + 1)])
    bins = _Bins(gene, edges, _chromosome_origins(table["chrom"], lengths) + start - 1, is_reversed)
    batches = connection.sql(_RUNS, params=[sample]).to_arrow_reader(_STORED_ROWS_PER_BATCH)
    return _sum_steps((_steps_of_runs(rows, bins, strand) for rows in batches), lengths)


def _steps_of_runs(rows: pa.RecordBatch, bins: _Bins, strand: str | None) -> Steps:
    edges = bins.edges
    origins = edges[np.searchsorted(bins.gene, rows["gene_key"].to_numpy())]
    runs_per_row = pc.list_value_length(rows["stops"]).to_numpy()
    ends = np.repeat(origins, runs_per_row) + pc.list_flatten(rows["stops"]).to_numpy()
    starts = np.roll(ends, 1)
    starts[np.cumsum(runs_per_row) - runs_per_row] = origins + rows["start"].to_numpy() - 1
    depth = pc.list_flatten(rows["depths"]).to_numpy()

    # A run is cut into a piece for each bin that it reaches.
    first_bin = np.searchsorted(edges, starts, side="right") - 1
    pieces = (np.searchsorted(edges, ends) - first_bin) * (depth > 0)
    if strand:
        pieces *= bins.is_reversed[first_bin] == (strand == "-")
    run, in_bin = _expand(first_bin, pieces)
    low, high = np.maximum(starts[run], edges[in_bin]), np.minimum(ends[run], edges[in_bin + 1])
    left = bins.left[in_bin] + np.where(bins.is_reversed[in_bin], edges[in_bin + 1] - high, low - edges[in_bin])
    return np.concatenate([left, left + high - low]), np.concatenate([depth[run], -depth[run]])


def aligned_depths(connection: Connection, sample: str, strand: str | None, *, unique: bool) -> Depths:
    """The aligned bases of the sample's primary records. Mates that overlap count twice."""
    libraries = "SELECT DISTINCT has_alignments, strand FROM _rna.read_libraries WHERE sample_id = ?"
    facts = connection.execute(libraries, [sample]).fetchall()
    if not all(has_alignments for has_alignments, _ in facts):
        raise RnaduckError(f"Sample '{sample}' was loaded with --no-alignments, so only --reads counted is at hand.")
    protocols = {protocol for _, protocol in facts}
    if strand and protocols not in ({"forward"}, {"reverse"}):
        raise RnaduckError(f"Sample '{sample}' is unstranded, or its files differ in strand. Drop --strand.")
    read_1_reversed = strand and (strand == "-") == (protocols == {"forward"})
    parameters = {"sample": sample, "only_unique": unique, "read_1_reversed": read_1_reversed}
    lengths = _chromosome_lengths(connection, sample)
    batches = connection.sql(script("exports/track_records"), params=parameters).to_arrow_reader(_RECORDS_PER_BATCH)
    return _sum_steps((_steps_of_records(records, lengths) for records in batches), lengths)


def _steps_of_records(records: pa.RecordBatch, lengths: dict[str, int]) -> Steps:
    """Each distinct CIGAR is parsed once."""
    cigars = records["cigar"].dictionary_encode()
    operations = pc.split_pattern(pc.replace_substring_regex(cigars.dictionary, r"(\D)", r"\1 "), " ")
    texts, cigar = pc.list_flatten(operations), pc.list_parent_indices(operations)
    on_genome = pc.match_substring_regex(texts, "[MDN=X]")
    texts, cigar = texts.filter(on_genome), cigar.filter(on_genome).to_numpy()
    bases = pc.utf8_slice_codeunits(texts, 0, -1).cast(pa.int64()).to_numpy()
    before = np.cumsum(bases) - bases
    before -= before[np.searchsorted(cigar, cigar)]
    is_block = pc.match_substring_regex(texts, "[M=X]").to_numpy(zero_copy_only=False)
    first_blocks = np.searchsorted(cigar[is_block], np.arange(len(operations) + 1))

    own = cigars.indices.to_numpy()
    record, block = _expand(first_blocks[own], np.diff(first_blocks)[own])
    starts = _chromosome_origins(records["chrom"], lengths) + records["start"].to_numpy() - 1
    left = starts[record] + before[is_block][block]
    return np.concatenate([left, left + bases[is_block][block]]), np.repeat([1, -1], len(left))


def _expand(firsts: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """Ranges, laid end to end: for each of their numbers, which range it is of, and the number itself."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (firsts - (np.cumsum(counts) - counts))[owner]


def _chromosome_lengths(connection: Connection, sample: str) -> dict[str, int]:
    return dict(connection.execute(_LENGTHS, [sample]).fetchall())


def _chromosome_origins(chroms: pa.Array | pa.ChunkedArray, lengths: dict[str, int]) -> Integers:
    """A chromosome that the sample's files lack has no depth either, so its rank does not matter."""
    ranks = pc.index_in(chroms, pa.array(lengths, pa.string())).fill_null(0)
    return np.asarray(ranks.to_numpy(), np.int64) << _POSITION_BITS


def _sum_steps(batches: Iterable[Steps], lengths: dict[str, int]) -> Depths:
    """A chromosome at a time, which takes a fraction of the memory."""
    by_rank: dict[int, list[Steps]] = defaultdict(list)
    for places, steps in batches:
        order = np.argsort(places, kind="stable")
        distinct = np.flatnonzero(np.diff(places[order], prepend=-1))
        places, steps = places[order[distinct]], np.add.reduceat(steps[order], distinct).astype(np.int32)
        ranks, positions = places >> _POSITION_BITS, (places & _POSITION).astype(np.uint32)
        for first, end in itertools.pairwise(np.flatnonzero(np.diff(ranks, prepend=-1, append=-1))):
            by_rank[ranks[first]].append((positions[first:end], steps[first:end]))
    runs = [
        _runs_of(chrom, length, *map(np.concatenate, zip(*by_rank.pop(rank), strict=True)))
        for rank, (chrom, length) in enumerate(lengths.items())
        if rank in by_rank
    ]
    return Depths(lengths, pa.Table.from_batches(runs, _SCHEMA))


def _runs_of(chrom: str, length: int, positions: Integers, steps: Integers) -> pa.RecordBatch:
    order = np.argsort(positions, kind="stable")
    # A read may hang over a chromosome's end, but a track may not.
    positions, depth = np.minimum(positions[order], length), np.cumsum(steps[order])
    is_last_there = np.diff(positions, append=-1) != 0
    positions, depth = positions[is_last_there], depth[is_last_there]
    changes = np.diff(depth, prepend=0) != 0
    positions, depth = positions[changes], depth[changes]
    covered = np.flatnonzero(depth)
    chroms = pa.DictionaryArray.from_arrays(np.zeros(len(covered), np.int8), [chrom])
    return pa.record_batch([chroms, positions[covered], positions[covered + 1], depth[covered]], schema=_SCHEMA)
