-- The rows of a relation, with one more column: `adjusted`, from their p-values. A NULL is no test.
-- `method` is one of p_adjust's, 'qvalue' or 'local_fdr'. With `per`, each value of that column is a family of tests.
-- Reads: _rna_call, _rna_input
CREATE OR REPLACE TEMP MACRO adjust_pvalues(
    relation, method := 'bh', pvalues := 'pvalue', per := NULL, study := NULL
) AS TABLE
WITH _rna_families AS (
    SELECT list({ 'test': _rna_test, 'p': _rna_test[pvalues]::DOUBLE }) AS tests
    FROM _rna_input('relation', relation, NULL, study, needed := [pvalues, per]) AS _rna_test
    GROUP BY if(per IS NULL, NULL, _rna_test[coalesce(per, pvalues)])
),

_rna_adjusted AS (
    SELECT
        unnest(family.tests)['test'] AS test,
        unnest(_rna_call(
            'adjust_pvalues', [list_transform(family.tests, lambda member: member['p'])], { 'method': method }
        )) AS adjusted
    FROM _rna_families AS family
)

SELECT
    unnest(tested.test),  -- noqa: AL03
    tested.adjusted
FROM _rna_adjusted AS tested
ORDER BY tested.adjusted ASC NULLS LAST, tested.test[pvalues]::DOUBLE ASC, tested.test ASC;

COMMENT ON MACRO TABLE adjust_pvalues IS  -- noqa: PRS
'A relation with the column adjusted added: its p-values adjusted as by p_adjust, or by the method qvalue or local_fdr.';
