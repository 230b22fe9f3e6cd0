-- Counts without the loci that only look expressed, as a `source` for `de`. One row per sample and gene, zeros too.
-- A spurious gene has 0. Its fragments go to the surviving loci where they have a placement, or else a rescued one,
-- and EM shares out those that fit several. A gene without an edge in `sharing_graph` keeps its `counts`.
-- `loci` names a relation with gene_id and spurious, such as a stored result of `spurious_genes`, which is the default.
-- Reads: _rna_input, _rna_spurious
CREATE OR REPLACE TEMP MACRO reassigned_counts(
    loci := NULL, fasta := NULL, unannotated := TRUE, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_no_loci AS (  -- noqa: ST03
    SELECT NULL::VARCHAR AS gene_id, FALSE AS spurious
),

_rna_flagged AS MATERIALIZED (
    SELECT if(loci IS NULL, NULL, coalesce(list(_rna_locus.gene_id::VARCHAR), [])) AS ids
    FROM _rna_input('loci', coalesce(loci, '_rna_no_loci'), 'spurious_loci', study) AS _rna_locus
    WHERE _rna_locus.spurious
),

_rna_found AS MATERIALIZED (
    SELECT
        answer.texts,
        answer.numbers,
        len(answer.texts['gene_id']) AS genes,
        len(answer.texts['sample_id']) AS samples
    FROM _rna_spurious(
        { 'name': 'reassigned_counts', 'flagged': (SELECT flagged.ids FROM _rna_flagged AS flagged) },
        fasta, unannotated, sheet, study
    ) AS answer
)

SELECT
    unnest(flatten(list_transform(answer.texts['sample_id'], lambda id: repeat([id], answer.genes)))) AS sample_id,
    unnest(repeat(answer.texts['gene_id'], answer.samples)) AS gene_id,
    unnest(answer.numbers['count']) AS count
FROM _rna_found AS answer;

COMMENT ON MACRO TABLE reassigned_counts IS  -- noqa: PRS
'Counts with the fragments of spurious loci given back to their sources: sample_id, gene_id, count.';
