"""The truth, as tables. Positions start at 1 and include both ends."""

import numpy as np
import pyarrow as pa

from rnaduck.simulator.genome import Floats, Integers
from rnaduck.simulator.reads import name, trace
from rnaduck.simulator.records import Records, in_chunks
from rnaduck.simulator.retention import mean_retention
from rnaduck.simulator.world import Source, World


def genes(world: World) -> pa.Table:
    columns = {column: world.annotation.genes[column] for column in ("gene_id", "gene_name", "biotype")}
    members = {member.gene: member for member in world.members}
    by_gene = [members.get(gene) for gene in range(len(world.annotation.genes))]
    return pa.table(
        {
            **columns,
            "share": world.expression.shares,
            "log2fc": world.expression.log2_fold_changes,
            "dispersion": world.expression.dispersions,
            "family": pa.array([member and member.family + 1 for member in by_gene], pa.int64()),
            "role": pa.array([member and member.role for member in by_gene], pa.string()),
        }
    )


def families(world: World) -> pa.Table:
    members, chains = world.members, world.chains
    own = np.array([member.chain for member in members], np.int64)
    starts, ends = chains.starts[chains.first_block[own]], chains.ends[chains.first_block[own + 1] - 1]
    return pa.table(
        {
            "family": pa.array([member.family + 1 for member in members], pa.int64()),
            "role": pa.array([member.role for member in members], pa.string()),
            "identity": pa.array([member.identity for member in members], pa.float64()),
            **_loci(world, own, starts, ends),
        }
    )


def origins(world: World, key: int, reads: Records, placements: Records) -> pa.Table:
    """One row for each fragment: what it came from, and the stretch of the genome that its reads cover."""
    paths = (trace(world, chunk) for chunk in in_chunks(reads.reshape(-1), world.settings.read_length))
    starts, ends = np.concatenate([(path.starts, path.ends) for path in paths], axis=1).reshape(2, *reads.shape)
    failed = starts[:, -1] == ends[:, -1]
    starts[failed, -1], ends[failed, -1] = starts[failed, 0], ends[failed, 0]
    chains = reads["origin"][:, 0].astype(np.int64)
    return pa.table(
        {
            "read_name": name(key, reads[:, 0]).to_arrow(),
            "source": pa.array([source.name.lower() for source in Source]).take(world.sources[chains]),
            **_loci(world, chains, np.minimum(starts[:, 0], starts[:, -1]), np.maximum(ends[:, 0], ends[:, -1])),
            "placements": placements["hits"][:, 0][placements["hit"][:, 0] <= 1].astype(np.int32),
        }
    )


def tally(world: World, reads: Records, placements: Records) -> Integers:
    """For each gene, the fragments of its transcripts, those of them with one placement, and those of its introns."""
    chains = reads["origin"][:, 0]
    unique = placements["origin"][:, 0][placements["hits"][:, 0] == 1]
    kinds = ((chains, Source.TRANSCRIPT), (unique, Source.TRANSCRIPT), (chains, Source.INTRON))
    size = len(world.annotation.genes)
    return np.stack(
        [np.bincount(world.genes[some[world.sources[some] == kind]], minlength=size) for some, kind in kinds]
    )


def counts(world: World, sample: str, tallies: Integers) -> pa.Table:
    gene_ids = world.annotation.genes["gene_id"]
    columns = dict(zip(("count", "unique_count", "intronic_count"), tallies, strict=True))
    return pa.table({"sample_id": pa.repeat(sample, len(gene_ids)), "gene_id": gene_ids, **columns})


def degradation(world: World, sample: str, half_points: Floats) -> pa.Table:
    gene_ids = world.annotation.genes["gene_id"]
    columns = {
        "half_point": pa.array(half_points, mask=half_points == 0),
        "di": 1 - mean_retention(world.settings.decay, half_points),
    }
    return pa.table({"sample_id": pa.repeat(sample, len(gene_ids)), "gene_id": gene_ids, **columns})


def _loci(world: World, chains: Integers, starts: Integers, ends: Integers) -> dict[str, pa.Array]:
    genes, transcripts = world.genes[chains], world.transcript_keys[chains]
    foreign = world.sources[chains] == Source.FOREIGN
    contigs, offsets = world.genome.locate(starts)
    return {
        "gene_id": world.annotation.genes["gene_id"].take(pa.array(genes, mask=genes < 0)),
        "transcript_id": world.annotation.transcripts["transcript_id"].take(
            pa.array(transcripts, mask=transcripts < 0)
        ),
        "chrom": pa.array(world.genome.names).take(pa.array(contigs, mask=foreign)),
        "start": pa.array(offsets + 1, mask=foreign),
        "stop": pa.array(offsets + ends - starts, mask=foreign),
        "strand": pa.array(["+", "-"]).take(pa.array(world.chains.reverse[chains].astype(np.int8), mask=foreign)),
    }
