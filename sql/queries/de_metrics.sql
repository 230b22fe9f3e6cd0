-- How well the calls of `result` agree with those of `truth`, such as the same method's on the pure sources of a
-- titration (Holik et al. 2017). Both name relations with gene_id and padj; a gene is called at padj < fdr.
--   sensitivity      the number of calls
--   recovery         the share of truth's calls that are called again
--   inconsistency    the share of the calls that truth lacks
--   sign_agreement   the share of the calls in both whose log2fc has one sign
-- One row, or one for each `comparison` and `method` if `result` has those columns. If `truth` has `method`, each
-- method is held against itself. With `exon_id`, exons are counted. A share of nothing is NULL.
-- A method that calls every gene scores perfectly on the first three.
CREATE OR REPLACE MACRO de_metrics(result, truth, fdr := 0.05) AS TABLE
WITH _rna_result AS (
    SELECT
        COLUMNS(lambda name: lower(name) IN ('comparison', 'method', 'gene_id', 'exon_id', 'log2fc')),  -- noqa: PRS
        coalesce(padj::DOUBLE < fdr, FALSE) AS called
    FROM (
        SELECT COLUMNS(_rna_having(*, ['gene_id', 'padj'], 'result', result))  -- noqa: PRS
        FROM query_table(result)
    )
    UNION ALL BY NAME
    SELECT NULL::DOUBLE AS log2fc
    WHERE FALSE
),

_rna_truth AS (
    SELECT
        COLUMNS(lambda name: lower(name) IN ('method', 'gene_id', 'exon_id', 'log2fc')),
        coalesce(padj::DOUBLE < fdr, FALSE) AS called
    FROM (
        SELECT COLUMNS(_rna_having(*, ['gene_id', 'padj'], 'truth', truth))  -- noqa: PRS
        FROM query_table(truth)
    )
    UNION ALL BY NAME
    SELECT NULL::DOUBLE AS log2fc
    WHERE FALSE
),

_rna_calls AS (
    SELECT
        * EXCLUDE (log2fc, called),
        TRUE AS paired,
        any_value(sign(log2fc)) AS direction,
        CASE
            WHEN NOT coalesce(fdr > 0 AND fdr <= 1, FALSE) THEN error('fdr := takes a number above 0 and up to 1.')
            WHEN count(*) = 1 THEN any_value(called)
            ELSE error(format(
                'The result has several rows for gene ''{}''. Tell them apart by a column comparison or method.',
                any_value(gene_id)
            ))
        END AS called
    FROM _rna_result
    GROUP BY ALL
),

_rna_true_calls AS (
    SELECT
        * EXCLUDE (log2fc, called),
        any_value(sign(log2fc)) AS true_direction,
        CASE
            WHEN count(*) = 1 THEN any_value(called)
            ELSE error(format(
                'The truth has several rows for gene ''{}''. Keep those of one comparison.', any_value(gene_id)
            ))
        END AS is_true
    FROM _rna_truth
    GROUP BY ALL
),

_rna_true_totals AS (
    SELECT COLUMNS(lambda name: lower(name) IN ('method', 'paired')), count(*) FILTER (is_true) AS true_calls
    FROM (SELECT *, TRUE AS paired FROM _rna_true_calls)
    GROUP BY ALL
),

-- NATURAL joins match by method and exon where both sides have them. An empty result still gets its row.
_rna_tallies AS (
    SELECT
        COLUMNS(lambda name: lower(name) IN ('comparison', 'method', 'true_calls')),
        count(*) FILTER (called) AS calls,
        count(*) FILTER (called AND is_true) AS shared,
        avg((direction = true_direction)::INTEGER) FILTER (called AND is_true) AS sign_agreement
    FROM (
        SELECT *
        FROM _rna_calls
        NATURAL FULL JOIN _rna_true_totals
        NATURAL LEFT JOIN _rna_true_calls
        WHERE called IS NOT NULL OR NOT EXISTS (SELECT 1 FROM _rna_result)
    )
    GROUP BY ALL
)

SELECT
    * EXCLUDE (true_calls, calls, shared, sign_agreement),
    calls AS sensitivity,
    shared / nullif(true_calls, 0) AS recovery,
    CASE
        WHEN true_calls IS NULL AND calls > 0 AND EXISTS (SELECT 1 FROM _rna_true_totals)
            THEN error('The truth lacks a method of the result. Add it, or drop the truth''s column method.')
        ELSE (calls - shared) / nullif(calls, 0)
    END AS inconsistency,
    sign_agreement
FROM _rna_tallies
ORDER BY ALL;

COMMENT ON MACRO TABLE de_metrics IS  -- noqa: PRS
'The calls of one result against those of another: sensitivity, recovery, inconsistency and sign_agreement.';
