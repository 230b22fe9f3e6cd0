-- Runs compare_methods and scores it. One row per comparison and method, in the order given.
-- The first comparison is the truth of de_metrics: in a titration, that of the two pure sources.
-- Where the sheet has proportions, fold changes are held against the mixture model. rmse takes the model from all
-- samples. The left_out columns take it from the samples outside the comparison, so that estimate and prediction share
-- no library; they are NULL if those have fewer than two proportions.
-- Reads: _rna_compared, mixture_rmse
CREATE OR REPLACE TEMP MACRO score_methods(
    comparisons, methods, test := 'de', fdr := 0.05, proportion := NULL, variable := NULL, design := NULL,
    min_cpm := NULL, min_samples := NULL, offsets := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_tested AS MATERIALIZED (
    SELECT *
    FROM _rna_compared(
        {
            'comparisons': comparisons, 'methods': methods, 'test': test, 'variable': variable, 'design': design,
            'min_cpm': min_cpm, 'min_samples': min_samples, 'proportion': proportion
        },
        test, offsets, source, sheet, study
    )
),

_rna_order AS (
    SELECT DISTINCT comparison, method, test_index
    FROM _rna_tested
),

-- A comparison may be written either way round. Its proportions say which, so that all signs can be compared.
_rna_oriented AS (
    SELECT comparison, method, gene_id, padj, if(p < q, -log2fc, log2fc) AS log2fc
    FROM _rna_tested
),

_rna_first_comparison AS (  -- noqa: ST03
    SELECT *
    FROM _rna_oriented
    WHERE comparison = (SELECT arg_min(asked.comparison, asked.test_index) FROM _rna_order AS asked)
),

_rna_predictable AS (  -- noqa: ST03
    SELECT *
    FROM _rna_tested
    WHERE p IS NOT NULL
),

_rna_whole_fit AS (  -- noqa: ST03
    SELECT gene_id, m, bounded
    FROM _rna_tested
    WHERE test_index = 0
),

_rna_left_out_fits AS (  -- noqa: ST03
    SELECT comparison, gene_id, left_out_m AS m, left_out_bounded AS bounded
    FROM _rna_tested
    WHERE left_out_m IS NOT NULL
        AND method = (SELECT arg_min(asked.method, asked.test_index) FROM _rna_order AS asked)
)

SELECT
    calls.*,
    whole.rmse,
    left_out.rmse AS left_out_rmse,
    left_out.median_error AS left_out_median_error,
    if(left_out.genes > 0, left_out.bounded_genes, NULL) AS left_out_bounded_genes,
    left_out.rmse_without_bounded AS left_out_rmse_without_bounded
FROM _rna_order AS asked
INNER JOIN de_metrics('_rna_oriented', '_rna_first_comparison', fdr := fdr) AS calls
    ON asked.comparison = calls.comparison AND asked.method = calls.method
LEFT JOIN mixture_rmse('_rna_predictable', '_rna_whole_fit') AS whole
    ON asked.comparison = whole.comparison AND asked.method = whole.method
LEFT JOIN mixture_rmse('_rna_predictable', '_rna_left_out_fits') AS left_out
    ON asked.comparison = left_out.comparison AND asked.method = left_out.method
ORDER BY asked.test_index;

COMMENT ON MACRO TABLE score_methods IS  -- noqa: PRS
'One row per comparison and method: de_metrics against the first comparison, and the error of the fold changes.';
