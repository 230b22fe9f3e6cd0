"""The rows of the table functions. Each SQL file of the same name picks up its columns."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rnaduck.database import Connection
from rnaduck.errors import RnaduckError
from rnaduck.spurious.analysis import Analysis
from rnaduck.spurious.inputs import read_bases
from rnaduck.spurious.models import read_model
from rnaduck.spurious.placements import read_fragments
from rnaduck.udfs.columns import ragged_indices
from rnaduck.udfs.errors import InputError
from rnaduck.udfs.experiment import Experiment, Floats, Mask, Table
from rnaduck.udfs.spurious import loci as k
from rnaduck.udfs.spurious import rescue
from rnaduck.udfs.spurious.alleles import ALLELE_FEATURES
from rnaduck.udfs.spurious.loci import Longs
from rnaduck.udfs.spurious.mismatches import QUALITY_CLASSES, Regions, Thresholds
from rnaduck.udfs.spurious.redistribution import redistribute
from rnaduck.udfs.threads import cancelled, parallel_map

_Columns = Mapping[str, np.typing.NDArray[Any] | Sequence[str | None]]

# As in `_rna.records`.
_READS_PER_LIBRARY = 10_000_000_000


def answer(connection: Connection, experiment: Experiment, name: str, database: str, **options: Any) -> Table:
    limits = [options.pop(option, None) for option in ("min_depth", "min_mismatches", "max_pvalue")]
    if any(not isinstance(limit, int | float | None) for limit in [*limits, options.get("threshold")]):
        raise InputError("threshold, min_depth, min_mismatches and max_pvalue must be numbers.")
    thresholds = Thresholds._make(
        usual if limit is None else limit for limit, usual in zip(limits, Thresholds(), strict=True)
    )
    fasta, unannotated = options.pop("fasta"), options.pop("unannotated")
    try:
        analysis = Analysis.of(connection, database, experiment.sample_ids, fasta, unannotated is not False, thresholds)
        columns = _TABLES[name](analysis, experiment, **options)
    except RnaduckError as error:
        raise InputError(str(error)) from None
    return {key: one.astype(np.float64) if isinstance(one, np.ndarray) else one for key, one in columns.items()}


def _spurious_genes(analysis: Analysis, _: Experiment, model: str | None, threshold: float | None) -> _Columns:
    if threshold is not None and not 0 <= threshold <= 1:
        raise RnaduckError(f"threshold must be from 0 to 1, not {threshold}.")
    scores, is_spurious = analysis.judge(read_model(Path(model) if model else None), threshold)
    survey, evidence = analysis.survey, analysis.evidence
    graph, loci, size = survey.graph, survey.loci, len(scores)
    shown = np.flatnonzero((graph.fragments > 0) | graph.is_linked)

    def of_linked(values: Floats | Longs | None) -> Floats:
        column = np.full(size, np.nan)
        column[graph.is_linked] = np.nan if values is None else values
        return column[shown]

    assistants = np.full(size, -1)
    assistants[graph.is_linked] = graph.links.targets[graph.decisive]
    mismatches = evidence.within(loci.starts, loci.stops, loci.owners, size)
    is_piled = (graph.is_linked | evidence.is_divergent) & (mismatches is not None)
    chroms, starts = survey.axis.locate(loci.starts[loci.first_exon[shown]])
    return {
        **{name: of_linked(analysis.features.get(name)) for name in (*analysis.features, *ALLELE_FEATURES)},
        "gene_id": _ids(analysis, shown),
        "assistant_id": _ids(analysis, assistants[shown]),
        "chrom": chroms,
        "start": starts,
        "stop": survey.axis.locate(loci.stops[loci.first_exon[shown + 1] - 1] - 1)[1],
        "annotated": shown < loci.genes,
        "score": scores[shown],
        "spurious": is_spurious[shown],
        "component": of_linked(_component_numbers(analysis)[graph.is_linked]),
        "fragments": graph.fragments[shown],
        "reassigned": redistribute(graph.claims, is_spurious, graph.lengths)[0][shown].round(2),
        "consistent_mismatches": np.where(is_piled, 0 if mismatches is None else mismatches, np.nan)[shown],
        "divergent": evidence.is_divergent[shown],
        "evidence": [evidence.kind],
        "lack": [evidence.lack],
    }


def _sharing_graph(analysis: Analysis, _: Experiment) -> _Columns:
    graph = analysis.survey.graph
    links = graph.links
    return {
        "gene_id": _ids(analysis, links.sources),
        "assistant_id": _ids(analysis, links.targets),
        "component": _component_numbers(analysis)[links.sources],
        "decisive": np.isin(np.arange(len(links.sources)), graph.decisive),
        "shared": graph.shared,
        "rescued": graph.rescued,
        **analysis.edge_features,
        "lack": [analysis.evidence.lack if analysis.evidence.kind == "placements" else None],
    }


def _position_map(analysis: Analysis, _: Experiment) -> _Columns:
    links, axis = analysis.survey.graph.links, analysis.survey.axis
    (chroms, starts), (other_chroms, images) = axis.locate(links.starts), axis.locate(links.images)
    return {
        "gene_id": _ids(analysis, links.sources[links.run_edges()]),
        "assistant_id": _ids(analysis, links.targets[links.run_edges()]),
        "chrom": chroms,
        "start": starts,
        "length": (links.stops - links.starts),
        "assistant_chrom": other_chroms,
        "image": images,
        "orientation": links.orientations,
    }


def _rescued_placements(analysis: Analysis, _: Experiment, gene: str) -> _Columns:
    survey, links = analysis.survey, analysis.survey.graph.links
    if gene not in survey.ids:
        raise RnaduckError(f"There is no locus '{gene}'. Give a gene_id of spurious_genes().")
    locus, samples, parts = survey.ids.index(gene), [], [np.empty((8, 0), np.int64)]
    for library in analysis.source.libraries:
        for batch in read_fragments(analysis.source, library, survey.axis, cancelled.get()):
            found = rescue.rescued_hits(batch, k.locate(batch, survey.loci), links, locus)
            parts.append(rescue.rescued_blocks(batch, links, found))
            parts[-1][0] += library.replicate * _READS_PER_LIBRARY
            samples += [library.sample_id] * parts[-1].shape[1]
    read_ids, edges, offsets, starts, lengths, steps, origins, turns = np.concatenate(parts, axis=1)
    differences = _differences(analysis, origins, starts, lengths, turns)
    chroms, starts = survey.axis.locate(starts)
    return {
        "sample_id": samples,
        "read_id": read_ids,
        "mate": offsets // k.SECOND_MATE + 1,
        "from_id": _ids(analysis, links.sources[edges]),
        "gene_id": _ids(analysis, links.targets[edges]),
        "chrom": chroms,
        "start": starts,
        "length": lengths,
        "step": steps,
        "differences": differences,
        "read_start": offsets % k.SECOND_MATE + 1,
    }


def _differences(analysis: Analysis, origins: Longs, starts: Longs, lengths: Longs, turns: Longs) -> Floats:
    """The bases of each block at which the genome differs between where it was and where it is put."""
    if analysis.fasta is None:
        return np.full(len(starts), np.nan)
    both = np.r_[origins, starts]
    regions = Regions.of(*k.merge_ranges(both, both + np.tile(lengths, 2)))
    read_bases(analysis.fasta, analysis.survey.axis, *regions)
    blocks = np.repeat(np.arange(len(starts)), lengths)
    steps, is_inverted = ragged_indices(0 * lengths, lengths), turns[blocks] < 0
    old = regions.reference[regions.places(origins)[blocks] + np.where(is_inverted, lengths[blocks] - 1 - steps, steps)]
    new = regions.reference[regions.places(starts)[blocks] + steps]
    return np.bincount(blocks, new != np.where(is_inverted, old ^ 3, old), len(starts)).astype(np.float64)


def _consistent_mismatches(analysis: Analysis, _: Experiment) -> _Columns:
    evidence, loci = _with_bases(analysis).evidence, analysis.survey.loci
    first, last = np.searchsorted(evidence.positions, [loci.starts, loci.stops])
    rows = ragged_indices(first, last - first)
    chroms, positions = analysis.survey.axis.locate(evidence.positions[rows])
    return {
        "gene_id": _ids(analysis, np.repeat(loci.owners, last - first)),
        "chrom": chroms,
        "position": positions,
        **{name: column[rows] for name, column in evidence.details.items()},
    }


def _error_rates(analysis: Analysis, _: Experiment) -> _Columns:
    rates = _with_bases(analysis).evidence.error_rates
    return {
        "sample_id": [library.sample_id for library in rates for _ in QUALITY_CLASSES],
        "path": [library.path for library in rates for _ in QUALITY_CLASSES],
        "min_quality": np.tile(QUALITY_CLASSES, len(rates)),
        "error_rate": np.array(list(rates.values())).ravel(),
    }


def _reassigned_counts(analysis: Analysis, experiment: Experiment, flagged: list[str] | None) -> _Columns:
    """Genes without an edge keep their counts. The numbers run through all genes of one sample after another."""
    survey, graph = analysis.survey, analysis.survey.graph
    numbers = {locus: number for number, locus in enumerate(survey.ids)}
    is_spurious: Mask = np.zeros(len(numbers), np.bool_)
    if flagged is None:
        is_spurious = analysis.judge(read_model(None))[1]
    else:
        is_spurious[[numbers[locus] for locus in flagged if locus in numbers]] = True
    rows = np.array([numbers[gene] for gene in experiment.gene_ids], np.int64)

    def counts_of(sample: str) -> Floats:
        return redistribute(rescue.pool(survey.claims[sample]), is_spurious, graph.lengths)[0][rows].round(2)

    moved = np.array(parallel_map(counts_of, experiment.sample_ids))
    return {
        "sample_id": experiment.sample_ids,
        "gene_id": experiment.gene_ids,
        "count": np.where((graph.is_linked | is_spurious)[rows], moved, experiment.counts.T).ravel(),
    }


def _with_bases(analysis: Analysis) -> Analysis:
    if analysis.evidence.kind == "placements":
        raise RnaduckError(f"This needs the reads' mismatches, but {analysis.evidence.lack}.")
    return analysis


def _ids(analysis: Analysis, loci: Longs) -> list[str | None]:
    ids = analysis.survey.ids
    return [ids[locus] if locus >= 0 else None for locus in loci.tolist()]


def _component_numbers(analysis: Analysis) -> Longs:
    """From 1, for the loci that have an edge."""
    graph = analysis.survey.graph
    return np.searchsorted(np.unique(graph.components[graph.is_linked]), graph.components) + 1


_TABLES: dict[str, Callable[..., _Columns]] = {
    "spurious_genes": _spurious_genes,
    "sharing_graph": _sharing_graph,
    "position_map": _position_map,
    "rescued_placements": _rescued_placements,
    "consistent_mismatches": _consistent_mismatches,
    "error_rates": _error_rates,
    "reassigned_counts": _reassigned_counts,
}
