-- The empirical distribution of a relation's p-values. Where no gene changes it should follow the diagonal: above
-- that are false positives, and below it power is lost. One row per distinct p-value. NULL or NaN is no test.
CREATE OR REPLACE MACRO pvalue_ecdf(relation, pvalues := 'pvalue') AS TABLE
WITH _rna_steps AS (
    SELECT _rna_test[pvalues]::DOUBLE AS threshold, count(*) AS tests
    FROM (
        SELECT COLUMNS(_rna_having(*, [pvalues], 'relation', relation))  -- noqa: PRS
        FROM query_table(relation)
    ) AS _rna_test
    WHERE NOT isnan(_rna_test[pvalues]::DOUBLE)
    GROUP BY ALL
)

SELECT
    s.threshold AS pvalue,
    (sum(s.tests) OVER up_to)::BIGINT AS tests,
    sum(s.tests) OVER up_to / sum(s.tests) OVER () AS share
FROM _rna_steps AS s
WINDOW up_to AS (ORDER BY s.threshold)
ORDER BY s.threshold;

COMMENT ON MACRO TABLE pvalue_ecdf IS -- noqa: PRS
'One row per distinct p-value of a relation: the number and the share of tests with one as small.';
