"""The rows of `diff_splice`: what all methods share, around each one's own test."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..comparison import plan_comparison
from ..errors import InputError, choose_method
from ..experiment import Experiment, Mask, Table
from ..matrix import EXON_SEPARATOR
from ..method import Exons, Request, SpliceTest, Tests
from ..normalization import deseq2_size_factors
from ..testing import Method, empty_rows, mean_counts, rows_to_test, scale_rows, spread

METHODS = {
    "edger": Method("edger.splicing:edger_splice"),
    "dexseq": Method("dexseq:dexseq_test", deseq2_size_factors, prefilter=False, whole_counts=True),
    "voom": Method("voom_splice:voom_splice"),
}

_ALONE = "the gene has only one exon with enough counts, so there is nothing to compare it with"


def diff_splice(experiment: Experiment, method: str, level: str, prefilter: bool | None, **question: Any) -> Table:
    chosen = choose_method(method, METHODS)
    if str(level).lower() not in ("gene", "exon"):
        raise InputError(f"level := takes 'gene' or 'exon', not {level!r}.")
    comparison = plan_comparison(experiment.sheet, experiment.settings, experiment.warn, **question)
    if comparison.contrasts.shape[1] > 1 and chosen is not METHODS["dexseq"]:
        raise InputError(
            f"With '{method}', diff_splice() tests one coefficient, but reduced := leaves out several. "
            "Compare two levels, or use the method 'dexseq'."
        )
    gene_ids, exon_ids, genes = _split_ids(experiment.gene_ids)
    experiment = replace(experiment, gene_ids=gene_ids, exon_ids=exon_ids)
    tested = rows_to_test(experiment, comparison, chosen, prefilter)
    per_gene = np.bincount(genes[tested], minlength=genes[-1] + 1)
    if np.count_nonzero(per_gene > 1) < 2:
        raise InputError(
            "Fewer than two genes have several exons with enough counts, so variances cannot be estimated. "
            "Check that exon_id names the exons within each gene_id."
        )
    scaled, exons = scale_rows(experiment, tested, chosen), Exons(np.unique(genes[tested], return_inverse=True)[1])
    test: SpliceTest = chosen.load()
    tests = test(scaled, exons, Request(comparison, 0, experiment.warn, empty_rows(tested, chosen, prefilter)))
    alone, seen = exons.per_gene == 1, np.asarray(experiment.counts.any(axis=1))
    if level.lower() == "exon":
        columns = ("log2fc", "stat", "pvalue", "padj")
        return {
            "gene_id": gene_ids,
            "exon_id": exon_ids,
            "mean_count": mean_counts(experiment, scaled.size_factors),
            **spread(_noting(tests.exons, alone[exons.genes]), columns, tested, seen=seen),
        }
    columns, seen = ("stat", "pvalue", "padj", "simes"), np.asarray(np.bincount(genes, seen) > 0)
    return {
        "gene_id": list(dict.fromkeys(gene_ids)),
        "exons": per_gene.astype(np.float64),
        **spread(_noting(tests.genes, alone), columns, per_gene > 0, seen=seen),
    }


def _split_ids(rows: list[str]) -> tuple[list[str], list[str], NDArray[np.intp]]:
    """Each row's gene and exon, and the number of its gene."""
    if not rows:
        raise InputError(
            "There are no exon counts for the sheet's samples. Load reads with an annotation, or a matrix with "
            "--exon-counts, or name a relation of sample_id, gene_id, exon_id and count with source :=."
        )
    parts = [row.partition(EXON_SEPARATOR) for row in rows]
    gene_ids, exon_ids = [part[0] for part in parts], [part[2] for part in parts]
    if "" in exon_ids:
        raise InputError(f"A row of gene '{gene_ids[exon_ids.index('')]}' has no exon_id. Name the exon, or drop it.")
    numbers = {gene: number for number, gene in enumerate(dict.fromkeys(gene_ids))}
    return gene_ids, exon_ids, np.fromiter(map(numbers.__getitem__, gene_ids), np.intp, len(rows))


def _noting(tests: Tests, alone: Mask) -> Tests:
    return replace(tests, notes={**tests.notes, _ALONE: alone})
