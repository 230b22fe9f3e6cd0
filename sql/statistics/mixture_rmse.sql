-- How far the log2fc of `result` lies from what `fit`, a result of fit_mixture, predicts for the proportion p over q.
-- One row, or one for each `comparison` and `method` of `result`. Without p and q, `result` has them as columns.
-- The two are matched by gene, and by `comparison` if both have it. Genes without a log2fc or a fit are left out.
-- A fit that extrapolates may hold some m at a bound, and those few can make up most of the rmse. So it is also given
-- without them, beside the median absolute error.
-- Reads: _rna_input
CREATE OR REPLACE TEMP MACRO mixture_rmse(result, fit, p := NULL, q := NULL) AS TABLE
WITH _rna_estimates AS (
    SELECT
        COLUMNS(lambda name: lower(name) IN ('comparison', 'method', 'gene_id', 'p', 'q')),  -- noqa: PRS
        if(
            count(*) = 1, any_value(log2fc),
            error('The result has several rows for a gene. Tell them apart by a column comparison or method.')
        ) AS log2fc
    FROM _rna_input('result', result, NULL, NULL, needed := ['gene_id', 'log2fc'])
    GROUP BY ALL
    UNION ALL BY NAME
    SELECT NULL::DOUBLE AS p, NULL::DOUBLE AS q
    WHERE FALSE
),

_rna_ratios AS (
    SELECT
        COLUMNS(lambda name: lower(name) IN ('comparison', 'gene_id')),
        any_value(bounded) AS bounded,
        if(count(*) = 1, any_value(m), error('The fit has several rows for a gene. Keep those of one kit.')) AS m
    FROM _rna_input('fit', fit, NULL, NULL, needed := ['gene_id', 'm', 'bounded'])
    GROUP BY ALL
),

_rna_errors AS (
    SELECT
        *,
        log2fc - predicted_log2fc(
            m,
            coalesce(p, estimate.p, error('mixture_rmse needs the proportions p and q of the two groups.')),
            coalesce(q, estimate.q, error('mixture_rmse needs the proportions p and q of the two groups.'))
        ) AS deviation
    FROM _rna_estimates AS estimate
    NATURAL LEFT JOIN _rna_ratios
)

SELECT * EXCLUDE (paired)
FROM (
    SELECT
        COLUMNS(lambda name: lower(name) IN ('comparison', 'method', 'paired')),
        count(deviation) AS genes,
        sqrt(avg(deviation * deviation)) AS rmse,
        median(abs(deviation)) AS median_error,
        count(deviation) FILTER (bounded) AS bounded_genes,
        sqrt(avg(deviation * deviation) FILTER (NOT bounded)) AS rmse_without_bounded
    FROM (SELECT *, TRUE AS paired FROM _rna_errors)
    GROUP BY ALL
)
ORDER BY ALL;

COMMENT ON MACRO TABLE mixture_rmse IS  -- noqa: PRS
'The error of log2fc against the prediction of fit_mixture: rmse, also without bounded genes, and the median.';
