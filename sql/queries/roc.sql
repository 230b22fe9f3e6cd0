-- The ROC curve of a test. `relation` has a p-value for each gene, and a truth: whether the gene changes.
-- One row per distinct p-value, for calling all genes up to it; the curve starts from the origin.
-- A gene with a NULL truth is left out. Those with a NULL or NaN p-value are called last, in a row of their own.
CREATE OR REPLACE MACRO roc(relation, pvalues := 'pvalue', truth := 'changed') AS TABLE
WITH _rna_steps AS (
    SELECT
        nullif(_rna_test[pvalues]::DOUBLE, 'NaN') AS threshold,
        count(*) FILTER (_rna_test[truth]::BOOLEAN) AS positives,
        count(*) FILTER (NOT _rna_test[truth]::BOOLEAN) AS negatives
    FROM (
        SELECT COLUMNS(_rna_having(*, [pvalues, truth], 'relation', relation))  -- noqa: PRS
        FROM query_table(relation)
    ) AS _rna_test
    WHERE _rna_test[truth] IS NOT NULL
    GROUP BY ALL
)

SELECT
    s.threshold AS pvalue,
    sum(s.negatives) OVER called / nullif(sum(s.negatives) OVER (), 0) AS false_positive_rate,
    sum(s.positives) OVER called / nullif(sum(s.positives) OVER (), 0) AS true_positive_rate,
    sum(s.negatives) OVER called / sum(s.positives + s.negatives) OVER called AS false_discovery_rate
FROM _rna_steps AS s
WINDOW called AS (ORDER BY s.threshold ASC NULLS LAST)
ORDER BY s.threshold ASC NULLS LAST;

COMMENT ON MACRO TABLE roc IS -- noqa: PRS
'One row per distinct p-value of a relation: the rates of false and true positives, against its column changed.';
