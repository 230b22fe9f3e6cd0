-- Counts made comparable between samples, for plots: tests need the raw counts. One row per sample and gene.
-- The methods of norm_factors divide by the size factor, 'quantile' gives all samples one distribution (Bolstad et al.
-- 2003), and 'vst' is DESeq2's blind variance-stabilising transformation, on a log2 scale.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO normalized(
    method := 'tmm', log_cpm := FALSE, offsets := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_matrix AS MATERIALIZED (
    SELECT
        answer.texts['sample_id'] AS sample_ids,
        answer.texts['gene_id'] AS gene_ids,
        answer.numbers['value'] AS cells,
        len(answer.texts['gene_id']) AS genes
    FROM _rna_apply(
        'normalized', { 'method': method, 'log_cpm': log_cpm }, source, sheet, study, offsets := offsets
    ) AS answer
)

SELECT
    unnest(flatten(list_transform(matrix.sample_ids, lambda id: repeat([id], matrix.genes)))) AS sample_id,
    unnest(repeat(matrix.gene_ids, len(matrix.sample_ids))) AS gene_id,
    unnest(matrix.cells) AS value
FROM _rna_matrix AS matrix;

COMMENT ON MACRO TABLE normalized IS  -- noqa: PRS
'One row per sample and gene: value, the count made comparable between samples. For plots, not for tests.';
