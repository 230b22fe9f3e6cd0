-- edgeR's filterByExpr (Chen, Lun and Smyth 2016), as `prefilter` applies it. One row per gene of `source`.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO expression_filter(
    design := NULL, variable := NULL, min_count := 10, min_total := 15, source := NULL, sheet := NULL, study := NULL
) AS TABLE
SELECT
    unnest(answer.texts['gene_id']) AS gene_id,
    unnest(answer.numbers['kept']) = 1 AS kept
FROM _rna_apply(
    'expression_filter',
    { 'design': design, 'variable': variable, 'min_count': min_count, 'min_total': min_total },
    source, sheet, study
) AS answer;

COMMENT ON MACRO TABLE expression_filter IS  -- noqa: PRS
'One row per gene: kept is true if it has enough counts to test, by the rule of edgeR''s filterByExpr.';
