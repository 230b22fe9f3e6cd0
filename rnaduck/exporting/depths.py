"""A sample's depth along the genome, as runs. It is summed up from steps: where, and by how much, it changes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rnaduck.catalog import script
from rnaduck.database import Connection
from rnaduck.errors import RnaduckError

Longs = NDArray[np.int64]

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
_RUNS = "SELECT gene_key, start, stops, depths FROM _rna.coverage_runs WHERE sample_id = ? ORDER BY gene_key, start"


class Depths(NamedTuple):
    lengths: dict[str, int]  # of the chromosomes, by name
    runs: pa.Table  # chrom, start, end, depth: sorted, from 0, and without those of no depth


def counted_depths(connection: Connection, sample: str, strand: str | None) -> Depths:
    """The view `coverage`, put back on the genome. Overlapping genes add up."""
    lengths = _chromosome_lengths(connection, sample)
    bins = connection.sql(script("exports/gene_axes")).to_arrow_table()
    gene, start, stop, is_reversed = (bins[name].to_numpy() for name in ("gene_key", "start", "stop", "is_reversed"))
    # All genes lie on one axis, each from its 5' end as in `coverage`.
    edges = np.concatenate([[0], np.cumsum(stop - start + 1, dtype=np.int64)])
    rows = connection.sql(_RUNS, params=[sample]).to_arrow_table()
    origins = edges[np.searchsorted(gene, rows["gene_key"].to_numpy())]
    runs_per_row = pc.list_value_length(rows["stops"]).to_numpy()
    run_ends = np.repeat(origins, runs_per_row) + pc.list_flatten(rows["stops"]).to_numpy()
    run_starts = np.roll(run_ends, 1)
    run_starts[np.cumsum(runs_per_row) - runs_per_row] = origins + rows["start"].to_numpy() - 1
    depth = pc.list_flatten(rows["depths"]).to_numpy()
    run_starts, run_ends, depth = (column[depth > 0] for column in (run_starts, run_ends, depth))

    # A run is cut into a piece for each bin that it reaches.
    first_bin = np.searchsorted(edges, run_starts, side="right") - 1
    pieces = np.searchsorted(edges, run_ends) - first_bin
    run = np.repeat(np.arange(len(depth)), pieces)
    bin_ = np.arange(len(run)) + np.repeat(first_bin - (np.cumsum(pieces) - pieces), pieces)
    if strand:
        on_strand = is_reversed[bin_] == (strand == "-")
        run, bin_ = run[on_strand], bin_[on_strand]
    low = np.maximum(run_starts[run], edges[bin_])
    width = np.minimum(run_ends[run], edges[bin_ + 1]) - low
    low -= edges[bin_]
    left = np.where(is_reversed[bin_], stop[bin_] - low - width, start[bin_] - 1 + low)
    left += _chromosome_origins(bins["chrom"], lengths)[bin_]
    return _sum_steps(np.concatenate([left, left + width]), np.concatenate([depth[run], -depth[run]]), lengths)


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
    steps = connection.sql(script("exports/aligned_steps"), params=parameters).to_arrow_table()
    lengths = _chromosome_lengths(connection, sample)
    places = _chromosome_origins(steps["chrom"], lengths) + steps["place"].to_numpy()
    return _sum_steps(places, steps["step"].to_numpy(), lengths)


def _chromosome_lengths(connection: Connection, sample: str) -> dict[str, int]:
    return dict(connection.execute(_LENGTHS, [sample]).fetchall())


def _chromosome_origins(chroms: pa.ChunkedArray, lengths: dict[str, int]) -> Longs:
    """A chromosome that the sample's files lack has no depth either, so its rank does not matter."""
    ranks = pc.index_in(chroms, pa.array(lengths, pa.string())).fill_null(0)
    return np.asarray(ranks.to_numpy(), np.int64) << _POSITION_BITS


def _sum_steps(places: Longs, steps: Longs, lengths: dict[str, int]) -> Depths:
    # A read may hang over a chromosome's end, but a track may not.
    places = np.minimum(
        places, (places & ~_POSITION) + np.array([*lengths.values()], np.int64)[places >> _POSITION_BITS]
    )
    order = np.argsort(places, kind="stable")
    places, depth = places[order], np.cumsum(steps[order])
    is_last_at_place = np.diff(places, append=-1) != 0
    places, depth = places[is_last_at_place], depth[is_last_at_place]
    changes = np.diff(depth, prepend=0) != 0
    places, depth = places[changes], depth[changes]
    covered = np.flatnonzero(depth)
    runs = {
        "chrom": pa.DictionaryArray.from_arrays((places[covered] >> _POSITION_BITS).astype(np.int32), list(lengths)),
        "start": places[covered] & _POSITION,
        "end": places[covered + 1] & _POSITION,
        "depth": depth[covered],
    }
    return Depths(lengths, pa.table(runs))
